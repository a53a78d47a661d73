//! The names that libraries give to dtypes.

use stepfold_tensor::DType::{self, *};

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

/// NumPy's kind and size, such as `f4`. bfloat16 and the narrow dtypes have none.
pub fn numpy_code(dtype: DType) -> Option<String> {
    let kind = match dtype {
        BFloat16 => return None,
        _ if dtype.is_narrow() => return None,
        Bool => 'b',
        _ if dtype.is_unsigned() => 'u',
        _ if dtype.is_integer() => 'i',
        _ if dtype.is_float() => 'f',
        _ => 'c',
    };
    Some(format!("{kind}{}", dtype.bytes()))
}

pub fn from_numpy_code(code: &str) -> Option<DType> {
    DType::ALL.into_iter().find(|&dtype| numpy_code(dtype).as_deref() == Some(code))
}
