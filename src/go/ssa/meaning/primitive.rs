//! The few operations on 64-bit words that every op is built from.

/// A float primitive takes the float's width, 32 or 64, as its first operand, and floats as their bits.
/// A word that stands for memory means something only to the evaluator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    Add,
    Sub,
    Mul,
    /// The high word of the unsigned product.
    MulHigh,
    And,
    Or,
    Xor,
    /// A count of 64 or more shifts everything out, as it does for the next two.
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    /// Undefined for a divisor of 0, as are the next two.
    DivUnsigned,
    DivSigned,
    /// `high, low, divisor`. Undefined unless the quotient fits a word.
    Div128,
    Equal,
    LessUnsigned,
    /// The number of bits up to the highest one.
    Length,
    /// `test, yes, no`. The word that is not chosen may be undefined.
    If,
    /// `test, word`. Undefined when the test is 0.
    Require,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    FloatSqrt,
    FloatMulAdd,
    /// `width, mode, x`: 0 ties to even, 1 down, 2 up, 3 towards zero, 4 ties away from zero.
    FloatRound,
    FloatEqual,
    FloatLess,
    FromSigned,
    FromUnsigned,
    /// Cuts towards zero and stops at the ends of the range. NaN gives 0, as it does for the next.
    ToSigned,
    ToUnsigned,
    /// From float32 to float64. It takes no width, nor does the next.
    Widen,
    Narrow,
    /// `bits, address, memory`, zero-extended.
    Load,
    /// `bits, address, word, memory`.
    Store,
    /// `bytes, address, memory`: with zeros.
    Fill,
    /// `bytes, to, from, memory`.
    Copy,
}

use Primitive::*;

/// Those that formulas call by name, with their arities.
pub(super) const NAMED: [(&str, Primitive, usize); 28] = [
    ("mulhu", MulHigh, 2),
    ("sar", ShiftRightSigned, 2),
    ("divu", DivUnsigned, 2),
    ("divs", DivSigned, 2),
    ("div128", Div128, 3),
    ("ltu", LessUnsigned, 2),
    ("length", Length, 1),
    ("if", If, 3),
    ("require", Require, 2),
    ("fadd", FloatAdd, 3),
    ("fsub", FloatSub, 3),
    ("fmul", FloatMul, 3),
    ("fdiv", FloatDiv, 3),
    ("fsqrt", FloatSqrt, 2),
    ("fma", FloatMulAdd, 4),
    ("fround", FloatRound, 3),
    ("feq", FloatEqual, 3),
    ("flt", FloatLess, 3),
    ("froms", FromSigned, 2),
    ("fromu", FromUnsigned, 2),
    ("toint", ToSigned, 2),
    ("touint", ToUnsigned, 2),
    ("widen", Widen, 1),
    ("narrow", Narrow, 1),
    ("load", Load, 3),
    ("store", Store, 4),
    ("fill", Fill, 3),
    ("copy", Copy, 4),
];

impl Primitive {
    pub(crate) fn arity(self) -> usize {
        NAMED.iter().find(|(_, named, _)| *named == self).map_or(2, |&(.., arity)| arity)
    }

    pub(crate) fn touches_memory(self) -> bool {
        matches!(self, Load | Store | Fill | Copy)
    }

    /// `None` where the result is undefined, and for the primitives that touch memory.
    pub fn apply(self, [p, q, r, s]: [u64; 4]) -> Option<u64> {
        let float = |bits| decode(p, bits);
        Some(match self {
            Add => p.wrapping_add(q),
            Sub => p.wrapping_sub(q),
            Mul => p.wrapping_mul(q),
            MulHigh => ((u128::from(p) * u128::from(q)) >> 64) as u64,
            And => p & q,
            Or => p | q,
            Xor => p ^ q,
            ShiftLeft => p.unbounded_shl(q.min(64) as u32),
            ShiftRight => p.unbounded_shr(q.min(64) as u32),
            ShiftRightSigned => (p as i64 >> q.min(63)) as u64,
            DivUnsigned => p.checked_div(q)?,
            DivSigned => (q != 0).then(|| (p as i64).wrapping_div(q as i64))? as u64,
            Div128 => (u128::from(p) << 64 | u128::from(q)).checked_div(r.into())?.try_into().ok()?,
            Equal => (p == q).into(),
            LessUnsigned => (p < q).into(),
            Length => (64 - p.leading_zeros()).into(),
            If => [r, q][usize::from(p != 0)],
            Require => (p != 0).then_some(q)?,
            // A float64 has over twice the digits of a float32, so rounding these five twice is harmless.
            FloatAdd => encode(p, float(q) + float(r)),
            FloatSub => encode(p, float(q) - float(r)),
            FloatMul => encode(p, float(q) * float(r)),
            FloatDiv => encode(p, float(q) / float(r)),
            FloatSqrt => encode(p, libm::sqrt(float(q))),
            FloatMulAdd if p == 32 => encode(p, libm::fmaf(float(q) as f32, float(r) as f32, float(s) as f32).into()),
            FloatMulAdd => encode(p, libm::fma(float(q), float(r), float(s))),
            FloatRound => {
                let modes: [fn(f64) -> f64; 5] = [libm::rint, libm::floor, libm::ceil, libm::trunc, libm::round];
                encode(p, modes.get(usize::try_from(q).ok()?)?(float(r)))
            }
            FloatEqual => (float(q) == float(r)).into(),
            FloatLess => (float(q) < float(r)).into(),
            FromSigned if p == 32 => (q as i64 as f32).to_bits().into(),
            FromSigned => (q as i64 as f64).to_bits(),
            FromUnsigned if p == 32 => (q as f32).to_bits().into(),
            FromUnsigned => (q as f64).to_bits(),
            ToSigned => float(q) as i64 as u64,
            ToUnsigned => float(q) as u64,
            Widen => encode(64, decode(32, p)),
            Narrow => encode(32, decode(64, p)),
            Load | Store | Fill | Copy => return None,
        })
    }
}

fn decode(width: u64, bits: u64) -> f64 {
    if width == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// Hosts differ in the NaN that they compute, so every one becomes the same.
fn encode(width: u64, x: f64) -> u64 {
    match (width, x.is_nan()) {
        (32, true) => 0x7fc0_0000,
        (32, false) => (x as f32).to_bits().into(),
        (_, true) => 0x7ff8 << 48,
        (_, false) => x.to_bits(),
    }
}
