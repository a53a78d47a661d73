//! The dtype in which operands meet: NumPy 2's rules (NEP 50), and PyTorch's.

use stepfold_tensor::DType::{self, *};
use stepfold_tensor::Scalar;

use crate::Library;

/// How much say an operand has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// One of Python's numbers counts only by its kind.
    Number,
    /// So does a tensor with no axes in PyTorch, beside one that has some.
    NoAxes,
    Full,
}

/// Bool, integer, float, complex.
fn kind(dtype: DType) -> u8 {
    u8::from(dtype != Bool) + u8::from(dtype.is_inexact()) + u8::from(dtype.is_complex())
}

/// The dtype that one of Python's numbers has on its own.
pub fn dtype_of_number(library: Library, number: Scalar) -> DType {
    match number {
        Scalar::Bool(_) => Bool,
        Scalar::Int(number) if library == Library::NumPy && number > i64::MAX.into() => UInt64,
        Scalar::Int(_) => Int64,
        _ => library.default_float(),
    }
}

/// The float in which a function such as `sqrt` works on this dtype.
pub fn float_for(library: Library, dtype: DType) -> DType {
    match (library, dtype.bytes()) {
        _ if dtype.is_inexact() => dtype,
        (Library::PyTorch, _) | (_, 2) => Float32,
        (_, 1) => Float16,
        _ => Float64,
    }
}

/// The dtype of a sum or a product.
pub fn total_for(library: Library, dtype: DType) -> DType {
    match dtype {
        _ if dtype.is_inexact() => dtype,
        _ if dtype.is_unsigned() && library == Library::NumPy => UInt64,
        _ => Int64,
    }
}

/// The dtype for two arrays.
pub fn common(library: Library, a: DType, b: DType) -> DType {
    let (low, high) = if (kind(a), a.bytes()) <= (kind(b), b.bytes()) { (a, b) } else { (b, a) };
    if low == high || low == Bool {
        return high;
    }
    if high.is_integer() {
        let (unsigned, signed) = if low.is_unsigned() { (low, high) } else { (high, low) };
        return match unsigned.bytes() {
            _ if low.is_unsigned() == high.is_unsigned() => high,
            bytes if bytes < signed.bytes() => signed,
            1 => Int16,
            2 => Int32,
            4 => Int64,
            _ => Float64,
        };
    }
    if low.is_integer() && library == Library::PyTorch {
        return high;
    }
    let (low, part) = (float_for(library, low).real(), high.real());
    let real = match low.bytes().cmp(&part.bytes()) {
        std::cmp::Ordering::Greater => low,
        std::cmp::Ordering::Equal if low != part => Float32,
        _ => part,
    };
    if high.is_complex() { if real == Float64 { Complex128 } else { Complex64 } } else { real }
}

/// The dtype for any operands. A weaker one counts only if it is of a higher kind.
pub fn result_type(library: Library, operands: &[(DType, Strength)]) -> DType {
    let strength = |it: Strength| if library == Library::NumPy && it == Strength::NoAxes { Strength::Full } else { it };
    let group = |wanted| {
        let dtypes = operands.iter().filter(|operand| strength(operand.1) == wanted).map(|operand| operand.0);
        dtypes.reduce(|a, b| common(library, a, b))
    };
    let groups = [Strength::Full, Strength::NoAxes, Strength::Number].into_iter().filter_map(group);
    groups
        .reduce(|strong, weak| if kind(weak) > kind(strong) { weak } else { strong })
        .unwrap_or(library.default_float())
}

/// Whether a result may be written in place into an array of this dtype.
pub fn can_hold(library: Library, target: DType, result: DType) -> bool {
    let loses_sign = library == Library::NumPy && target.is_unsigned() && result.is_integer() && !result.is_unsigned();
    kind(result) <= kind(target) && !loses_sign
}
