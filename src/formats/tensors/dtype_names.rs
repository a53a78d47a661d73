//! The names that libraries give to dtypes.

use crate::tensor::DType::{self, *};

/// The dtype that `float32`, `tf.float32`, `torch.long`, `'<f4'` or `uint8_t` means.
pub fn from_library(name: &str) -> Option<DType> {
    let name = name.trim_matches(['\'', '"']);
    let (module, name) = name.rsplit_once('.').unwrap_or(("", name));
    let name = name.trim_end_matches("_t").trim_end_matches('_');
    name.parse().ok().or_else(|| from_numpy_code(name.trim_start_matches(['<', '>', '|', '=']))).or(match name {
        "float" if module == "torch" => Some(Float32),
        "int" if module == "torch" => Some(Int32),
        "float" | "double" => Some(Float64),
        "int" | "long" => Some(Int64),
        "half" => Some(Float16),
        "single" => Some(Float32),
        "short" => Some(Int16),
        "cfloat" => Some(Complex64),
        "complex" | "cdouble" => Some(Complex128),
        _ => None,
    })
}

/// NumPy's kind and size, such as `f4`. bfloat16 has none.
pub fn numpy_code(dtype: DType) -> Option<String> {
    let kind = match dtype {
        BFloat16 => return None,
        Bool => 'b',
        _ if dtype.is_unsigned() => 'u',
        _ if dtype.is_integer() => 'i',
        _ if dtype.is_float() => 'f',
        _ => 'c',
    };
    Some(format!("{kind}{}", dtype.bytes()))
}

/// The `descr` of a .npy file without its byte order. It may be whatever `numpy.dtype` takes, such as `d` or `int8`.
pub fn from_npy_descr(code: &str) -> Option<DType> {
    #[rustfmt::skip]
    const LETTERS: [(&str, DType); 14] = [
        ("?", Bool), ("b", Int8), ("h", Int16), ("i", Int32), ("q", Int64), ("B", UInt8), ("H", UInt16), ("I", UInt32),
        ("Q", UInt64), ("e", Float16), ("f", Float32), ("d", Float64), ("F", Complex64), ("D", Complex128),
    ];
    LETTERS.into_iter().find(|letter| letter.0 == code).map(|letter| letter.1).or_else(|| from_library(code))
}

fn from_numpy_code(code: &str) -> Option<DType> {
    DType::ALL.into_iter().find(|&dtype| numpy_code(dtype).as_deref() == Some(code))
}
