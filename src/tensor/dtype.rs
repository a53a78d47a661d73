//! The element types, and sets of them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use stepfold_base::diagnostic::{Diagnostic, listed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DType {
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Float16,
    BFloat16,
    Float32,
    Float64,
    Complex64,
    Complex128,
}

use DType::*;

impl DType {
    #[rustfmt::skip]
    pub const ALL: [DType; 15] = [
        Bool, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64,
        Float16, BFloat16, Float32, Float64, Complex64, Complex128,
    ];

    pub fn name(self) -> &'static str {
        #[rustfmt::skip]
        const NAMES: [&str; 15] = [
            "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
            "float16", "bfloat16", "float32", "float64", "complex64", "complex128",
        ];
        NAMES[self as usize]
    }

    /// The size of one element.
    pub fn bytes(self) -> usize {
        match self {
            Bool | Int8 | UInt8 => 1,
            Int16 | UInt16 | Float16 | BFloat16 => 2,
            Int32 | UInt32 | Float32 => 4,
            Int64 | UInt64 | Float64 | Complex64 => 8,
            Complex128 => 16,
        }
    }

    pub fn bits(self) -> u32 {
        self.bytes() as u32 * 8
    }

    pub fn is_integer(self) -> bool {
        DTypes::INTEGER.contains(self)
    }

    pub fn is_unsigned(self) -> bool {
        DTypes::UNSIGNED.contains(self)
    }

    pub fn is_float(self) -> bool {
        DTypes::FLOAT.contains(self)
    }

    pub fn is_complex(self) -> bool {
        DTypes::COMPLEX.contains(self)
    }

    /// Whether arithmetic in this dtype rounds.
    pub fn is_inexact(self) -> bool {
        DTypes::INEXACT.contains(self)
    }

    /// The dtype of a complex number's parts. Any other dtype is its own.
    pub fn real(self) -> DType {
        match self {
            Complex64 => Float32,
            Complex128 => Float64,
            other => other,
        }
    }

    /// The least and the greatest value of an integer dtype or of bool.
    pub fn integer_range(self) -> Option<(i128, i128)> {
        match self {
            Bool => Some((0, 1)),
            _ if self.is_unsigned() => Some((0, (1 << self.bits()) - 1)),
            _ if self.is_integer() => Some((-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1)),
            _ => None,
        }
    }

    /// The gap between 1 and the next float, or 0 for a dtype that never rounds.
    pub fn epsilon(self) -> f64 {
        self.float_fields().map_or(0.0, |(_, mantissa)| libm::ldexp(1.0, -(mantissa as i32)))
    }

    /// The widths of the exponent and of the stored fraction, for a float or for each part of a complex number.
    pub fn float_fields(self) -> Option<(u32, u32)> {
        match self.real() {
            Float16 => Some((5, 10)),
            BFloat16 => Some((8, 7)),
            Float32 => Some((8, 23)),
            Float64 => Some((11, 52)),
            _ => None,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for DType {
    type Err = Diagnostic;

    fn from_str(name: &str) -> Result<Self, Diagnostic> {
        DType::ALL
            .into_iter()
            .find(|dtype| dtype.name() == name)
            .ok_or_else(|| Diagnostic::new(format!("{name:?} is not a dtype. Use {}.", DTypes::ALL)))
    }
}

/// The dtypes that an op or an input admits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DTypes(u16);

impl DTypes {
    pub const ALL: DTypes = DTypes::of(&DType::ALL);
    pub const BOOL: DTypes = DTypes::of(&[Bool]);
    pub const SIGNED: DTypes = DTypes::of(&[Int8, Int16, Int32, Int64]);
    pub const UNSIGNED: DTypes = DTypes::of(&[UInt8, UInt16, UInt32, UInt64]);
    pub const INTEGER: DTypes = DTypes::SIGNED.or(DTypes::UNSIGNED);
    pub const INDEX: DTypes = DTypes::of(&[Int32, Int64]);
    pub const FLOAT: DTypes = DTypes::of(&[Float16, BFloat16, Float32, Float64]);
    pub const COMPLEX: DTypes = DTypes::of(&[Complex64, Complex128]);
    pub const INEXACT: DTypes = DTypes::FLOAT.or(DTypes::COMPLEX);
    pub const REAL: DTypes = DTypes::INTEGER.or(DTypes::FLOAT);
    pub const NUMBER: DTypes = DTypes::REAL.or(DTypes::COMPLEX);

    pub const fn of(dtypes: &[DType]) -> DTypes {
        match dtypes {
            [] => DTypes(0),
            [first, rest @ ..] => DTypes(1 << *first as u16).or(DTypes::of(rest)),
        }
    }

    pub const fn or(self, other: DTypes) -> DTypes {
        DTypes(self.0 | other.0)
    }

    pub const fn contains(self, dtype: DType) -> bool {
        self.0 >> dtype as u16 & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = DType> {
        DType::ALL.into_iter().filter(move |&dtype| self.contains(dtype))
    }
}

impl fmt::Display for DTypes {
    /// Such as `int32 or int64`, or `an integer or float dtype`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            DTypes::INTEGER => f.write_str("an integer dtype"),
            DTypes::REAL => f.write_str("an integer or float dtype"),
            DTypes::NUMBER => f.write_str("an integer, float or complex dtype"),
            DTypes::INEXACT => f.write_str("a float or complex dtype"),
            _ => f.write_str(&listed(self.iter(), "or")),
        }
    }
}
