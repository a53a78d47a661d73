//! How Go's generic ops write arithmetic in a rule.

use stepfold_rules::{Notation, Numeral};
use stepfold_tensor::{DType, DTypes};

pub struct GenericOps;

/// What ends the name of an op on this dtype, as `64F` ends `Add64F`.
fn suffix(dtype: DType) -> Option<String> {
    match dtype {
        DType::Float32 | DType::Float64 => Some(format!("{}F", dtype.bits())),
        _ => (dtype.is_integer() && dtype.bits() >= 8).then(|| dtype.bits().to_string()),
    }
}

fn constant_op(dtype: DType, is_count: bool) -> String {
    format!("Const{}", suffix(dtype).filter(|_| !is_count).unwrap_or("64".to_owned()))
}

impl Notation for GenericOps {
    fn op(&self, python: &str, operands: usize, dtype: DType, by_count: bool, in_pattern: bool) -> Option<String> {
        let (width, is_unsigned) = (suffix(dtype)?, dtype.is_unsigned());
        let count = if by_count { "64" } else { &width };
        let op = match (python, operands) {
            ("+", 2) => format!("Add{width}"),
            ("-", 2) => format!("Sub{width}"),
            ("*", 2) => format!("Mul{width}"),
            ("-", 1) => format!("Neg{width}"),
            // Python's `//` and `%` round down, as Go's do only without a sign.
            ("/" | "//", 2) if is_unsigned => format!("Div{width}u"),
            ("%", 2) if is_unsigned => format!("Mod{width}u"),
            ("/", 2) => format!("Div{width}"),
            _ if dtype.is_float() => return None,
            ("&", 2) => format!("And{width}"),
            ("|", 2) => format!("Or{width}"),
            ("^", 2) => format!("Xor{width}"),
            ("~", 1) => format!("Com{width}"),
            ("<<", 2) => format!("Lsh{width}x{count}"),
            (">>", 2) => format!("Rsh{width}{}x{count}", if is_unsigned { "U" } else { "" }),
            _ => return None,
        };
        Some(if in_pattern { op } else { format!("{op} <v.Type>") })
    }

    fn constant_pattern(&self, name: &str, dtype: DType, is_count: bool) -> String {
        format!("({} [{name}])", constant_op(dtype, is_count))
    }

    fn number_in(&self, name: &str) -> String {
        name.to_owned()
    }

    /// An op keeps its constant as a signed number of its width.
    fn equals(&self, name: &str, number: &Numeral, dtype: DType) -> Option<String> {
        let limit = 2f64.powi(dtype.bits() as i32 - 1);
        let fits = if dtype.is_float() { number.value.is_finite() } else { (-limit..limit).contains(&number.value) };
        fits.then(|| format!("{name} == {}", number.text))
    }

    fn log2(&self, number: &str) -> String {
        format!("log64(int64({number}))")
    }

    fn constant(&self, number: &str, _: Option<&str>, _: &str, dtype: DType, is_count: bool) -> String {
        let (ty, conversion) = match dtype {
            _ if is_count => ("typ.UInt64", "int64".to_owned()),
            _ if dtype.is_float() => ("v.Type", dtype.to_string()),
            _ => ("v.Type", format!("int{}", dtype.bits())),
        };
        format!("({} <{ty}> [{conversion}({number})])", constant_op(dtype, is_count))
    }

    fn fits(&self, _: &str, _: &str) -> Option<String> {
        None
    }

    /// An op's name says its width, and its sign wherever that matters.
    fn has_dtype(&self, _: &str, _: DTypes) -> Option<String> {
        None
    }
}
