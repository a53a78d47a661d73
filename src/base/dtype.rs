//! The element types, and sets of them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, listed};
use crate::float_format::{FloatFormat, Specials};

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
    #[serde(rename = "float8_e4m3fn")]
    Float8E4M3FN,
    #[serde(rename = "float8_e5m2")]
    Float8E5M2,
    #[serde(rename = "float8_e4m3fnuz")]
    Float8E4M3FNUZ,
    #[serde(rename = "float8_e5m2fnuz")]
    Float8E5M2FNUZ,
    #[serde(rename = "float8_e8m0fnu")]
    Float8E8M0FNU,
    #[serde(rename = "float4_e2m1fn")]
    Float4E2M1FN,
    Int4,
    UInt4,
}

use DType::*;

/// What sort of number a dtype holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberKind {
    Bool,
    Signed,
    Unsigned,
    Float,
    Complex,
}

/// One dtype's facts.
struct Row {
    dtype: DType,
    name: &'static str,
    kind: NumberKind,
    bits: u32,
    /// Of a float, or of each part of a complex number.
    float_format: Option<FloatFormat>,
}

const fn whole(dtype: DType, name: &'static str, kind: NumberKind, bits: u32) -> Row {
    Row { dtype, name, kind, bits, float_format: None }
}

const fn float(dtype: DType, name: &'static str, exponent: u32, mantissa: u32) -> Row {
    float_with(Specials::Ieee, dtype, name, exponent, mantissa)
}

const fn float_with(specials: Specials, dtype: DType, name: &'static str, exponent: u32, mantissa: u32) -> Row {
    let bias = (1 << (exponent - 1)) - if matches!(specials, Specials::MinusZeroIsNan) { 0 } else { 1 };
    let format = FloatFormat { exponent_bits: exponent, fraction_bits: mantissa, bias, specials };
    Row { dtype, name, kind: NumberKind::Float, bits: format.bits(), float_format: Some(format) }
}

const fn complex(dtype: DType, name: &'static str, exponent: u32, mantissa: u32) -> Row {
    let part = float(dtype, name, exponent, mantissa);
    Row { kind: NumberKind::Complex, bits: 2 * part.bits, ..part }
}

/// In the order of [`DType`]. A dtype may be narrower than a byte.
static TABLE: [Row; 23] = [
    whole(Bool, "bool", NumberKind::Bool, 8),
    whole(Int8, "int8", NumberKind::Signed, 8),
    whole(Int16, "int16", NumberKind::Signed, 16),
    whole(Int32, "int32", NumberKind::Signed, 32),
    whole(Int64, "int64", NumberKind::Signed, 64),
    whole(UInt8, "uint8", NumberKind::Unsigned, 8),
    whole(UInt16, "uint16", NumberKind::Unsigned, 16),
    whole(UInt32, "uint32", NumberKind::Unsigned, 32),
    whole(UInt64, "uint64", NumberKind::Unsigned, 64),
    float(Float16, "float16", 5, 10),
    float(BFloat16, "bfloat16", 8, 7),
    float(Float32, "float32", 8, 23),
    float(Float64, "float64", 11, 52),
    complex(Complex64, "complex64", 8, 23),
    complex(Complex128, "complex128", 11, 52),
    float_with(Specials::HighestIsNan, Float8E4M3FN, "float8_e4m3fn", 4, 3),
    float(Float8E5M2, "float8_e5m2", 5, 2),
    float_with(Specials::MinusZeroIsNan, Float8E4M3FNUZ, "float8_e4m3fnuz", 4, 3),
    float_with(Specials::MinusZeroIsNan, Float8E5M2FNUZ, "float8_e5m2fnuz", 5, 2),
    float_with(Specials::Scale, Float8E8M0FNU, "float8_e8m0fnu", 8, 0),
    float_with(Specials::None, Float4E2M1FN, "float4_e2m1fn", 2, 1),
    whole(Int4, "int4", NumberKind::Signed, 4),
    whole(UInt4, "uint4", NumberKind::Unsigned, 4),
];

impl DType {
    pub const ALL: [DType; TABLE.len()] = {
        let mut all = [Bool; TABLE.len()];
        let mut at = 0;
        while at < all.len() {
            assert!(TABLE[at].dtype as usize == at, "the table is in the order of the enum");
            all[at] = TABLE[at].dtype;
            at += 1;
        }
        all
    };

    pub fn name(self) -> &'static str {
        TABLE[self as usize].name
    }

    pub fn kind(self) -> NumberKind {
        TABLE[self as usize].kind
    }

    /// The memory that one element takes, which is always whole bytes.
    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    pub fn bits(self) -> u32 {
        TABLE[self as usize].bits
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

    /// Whether it is a float of 8 or 4 bits, or an integer of 4.
    pub fn is_narrow(self) -> bool {
        DTypes::NARROW.contains(self)
    }

    /// Whether it is a float of fewer than 32 bits. Libraries do the arithmetic of these in float32.
    pub fn is_short_float(self) -> bool {
        self.is_float() && self.bits() < 32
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
        self.float_format().map(|format| (format.exponent_bits, format.fraction_bits))
    }

    /// The layout of a float, or of each part of a complex number.
    pub fn float_format(self) -> Option<FloatFormat> {
        TABLE[self as usize].float_format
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
pub struct DTypes(u64);

impl DTypes {
    pub const ALL: DTypes = DTypes::of(&DType::ALL);
    pub const BOOL: DTypes = DTypes::of(&[Bool]);
    pub const SIGNED: DTypes = DTypes::of_kind(NumberKind::Signed);
    pub const UNSIGNED: DTypes = DTypes::of_kind(NumberKind::Unsigned);
    pub const INTEGER: DTypes = DTypes::SIGNED.or(DTypes::UNSIGNED);
    pub const INDEX: DTypes = DTypes::of(&[Int32, Int64]);
    pub const FLOAT: DTypes = DTypes::of_kind(NumberKind::Float);
    pub const COMPLEX: DTypes = DTypes::of_kind(NumberKind::Complex);
    pub const INEXACT: DTypes = DTypes::FLOAT.or(DTypes::COMPLEX);
    pub const REAL: DTypes = DTypes::INTEGER.or(DTypes::FLOAT);
    pub const NUMBER: DTypes = DTypes::REAL.or(DTypes::COMPLEX);
    pub const NARROW: DTypes = DTypes::of(&[
        Float8E4M3FN,
        Float8E5M2,
        Float8E4M3FNUZ,
        Float8E5M2FNUZ,
        Float8E8M0FNU,
        Float4E2M1FN,
        Int4,
        UInt4,
    ]);
    /// All but the dtype of scales.
    pub const WITH_ZERO: DTypes = DTypes::ALL.without(DTypes::of(&[Float8E8M0FNU]));
    /// All but the narrow ones.
    pub const WIDE: DTypes = DTypes::ALL.without(DTypes::NARROW);

    pub const fn of(dtypes: &[DType]) -> DTypes {
        match dtypes {
            [] => DTypes(0),
            [first, rest @ ..] => DTypes(1 << *first as u16).or(DTypes::of(rest)),
        }
    }

    const fn of_kind(kind: NumberKind) -> DTypes {
        let mut members = 0;
        let mut at = 0;
        while at < TABLE.len() {
            members |= ((TABLE[at].kind as u8 == kind as u8) as u64) << at;
            at += 1;
        }
        DTypes(members)
    }

    pub const fn or(self, other: DTypes) -> DTypes {
        DTypes(self.0 | other.0)
    }

    pub const fn without(self, other: DTypes) -> DTypes {
        DTypes(self.0 & !other.0)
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
            // As advice, a list is clearer without the narrow dtypes.
            _ if self.without(DTypes::NARROW).0.count_ones() > 1 && *self != DTypes::ALL => {
                f.write_str(&listed(self.without(DTypes::NARROW).iter(), "or"))
            }
            _ => f.write_str(&listed(self.iter(), "or")),
        }
    }
}
