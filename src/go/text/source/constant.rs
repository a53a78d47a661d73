//! Go's constants, to 127 bits for integers and to float64 for the others.

use crate::ssa::GoType;
use stepfold_tensor::{DType, Scalar};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    Bool(bool),
    Int(i128),
    Float(f64),
}

use Constant::*;

impl Constant {
    pub fn parse(literal: &str) -> Option<Constant> {
        let digits = literal.replace('_', "").to_ascii_lowercase();
        let prefixed = [("0x", 16), ("0b", 2), ("0o", 8)]
            .into_iter()
            .find_map(|(p, radix)| Some((digits.strip_prefix(p)?, radix)));
        match prefixed {
            Some((digits, radix)) => i128::from_str_radix(digits, radix).ok().map(Int),
            None if digits.contains(['.', 'e']) => digits.parse().ok().filter(|x: &f64| x.is_finite()).map(Float),
            None => i128::from_str_radix(&digits, if digits.starts_with('0') { 8 } else { 10 }).ok().map(Int),
        }
    }

    /// `math.MaxInt32`, `math.Pi` and the like, without the `math.`.
    pub(crate) fn of_math(name: &str) -> Option<Constant> {
        let range = |prefix| GoType::scalar(&name.strip_prefix(prefix)?.to_ascii_lowercase())?.dtype()?.integer_range();
        match name {
            "Pi" => Some(Float(std::f64::consts::PI)),
            "E" => Some(Float(std::f64::consts::E)),
            "MaxFloat32" => Some(Float(f32::MAX.into())),
            "MaxFloat64" => Some(Float(f64::MAX)),
            _ => range("Min").map(|(least, _)| least).or(range("Max").map(|(_, most)| most)).map(Int),
        }
    }

    pub(crate) fn default_type(self) -> GoType {
        match self {
            Bool(_) => GoType::of_dtype(DType::Bool),
            Int(_) => GoType::Scalar { name: "int", dtype: DType::Int64 },
            Float(_) => GoType::of_dtype(DType::Float64),
        }
    }

    pub fn integer(self) -> Option<i128> {
        match self {
            Int(n) => Some(n),
            Float(x) if x.fract() == 0.0 && x.abs() < 1e38 => Some(x as i128),
            _ => None,
        }
    }

    fn scalar(self) -> Scalar {
        match self {
            Bool(b) => Scalar::Bool(b),
            Int(n) => Scalar::Int(n),
            Float(x) => Scalar::Float(x),
        }
    }

    /// The constant as a value of `dtype`, if that can represent it. A constant is never -0.
    pub fn to(self, dtype: DType) -> Option<Constant> {
        match self {
            Bool(_) => (dtype == DType::Bool).then_some(self),
            _ if dtype == DType::Bool => None,
            _ if dtype.is_float() => Some(self.scalar().to(dtype).as_f64() + 0.0).filter(|x| x.is_finite()).map(Float),
            _ => dtype
                .integer_range()
                .zip(self.integer())
                .filter(|((low, high), n)| (low..=high).contains(&n))
                .map(|(_, n)| Int(n)),
        }
    }

    /// As an auxint of a constant of `bits` bits.
    pub fn aux_int(self, bits: u32) -> i64 {
        match self {
            Bool(b) => b.into(),
            Int(n) => (n as i64) << (64 - bits) >> (64 - bits),
            Float(x) => x.to_bits() as i64,
        }
    }

    /// `None` when the operator does not apply, or the result is too large.
    pub fn binary(self, operator: &str, other: Constant) -> Option<Constant> {
        let order = self.scalar().compare(other.scalar());
        let count = || u32::try_from(other.integer()?).ok();
        Some(match (operator, self, other) {
            ("&&", Bool(a), Bool(b)) => Bool(a && b),
            ("||", Bool(a), Bool(b)) => Bool(a || b),
            ("==" | "!=", Bool(a), Bool(b)) => Bool((a == b) == (operator == "==")),
            (_, Bool(_), _) | (_, _, Bool(_)) => return None,
            ("==", ..) => Bool(order?.is_eq()),
            ("!=", ..) => Bool(order?.is_ne()),
            ("<", ..) => Bool(order?.is_lt()),
            ("<=", ..) => Bool(order?.is_le()),
            (">", ..) => Bool(order?.is_gt()),
            (">=", ..) => Bool(order?.is_ge()),
            ("<<", ..) => Int(self.integer()?.checked_mul(2i128.checked_pow(count()?)?)?),
            (">>", ..) => Int(self.integer()? >> count()?.min(127)),
            (_, Int(a), Int(b)) => Int(match operator {
                "+" => a.checked_add(b)?,
                "-" => a.checked_sub(b)?,
                "*" => a.checked_mul(b)?,
                "/" => a.checked_div(b)?,
                "%" => a.checked_rem(b)?,
                "&" => a & b,
                "|" => a | b,
                "^" => a ^ b,
                "&^" => a & !b,
                _ => return None,
            }),
            _ => {
                let (a, b) = (self.scalar().as_f64(), other.scalar().as_f64());
                let results = [("+", a + b), ("-", a - b), ("*", a * b), ("/", a / b)];
                Float(results.into_iter().find(|(known, x)| *known == operator && x.is_finite())?.1)
            }
        })
    }
}
