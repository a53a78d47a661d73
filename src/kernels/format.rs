//! How elements are stored, and converting between the ways.

use zerocopy::IntoBytes;

use crate::buffer::{Plain, typed, typed_mut};
use crate::number::{Number, with_number};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A byte that is 0 or 1.
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    F16,
    BF16,
    F32,
    F64,
    /// This many bytes, which the kernels only move.
    Opaque(u8),
}

use Format::*;

impl Format {
    #[inline]
    pub fn width(self) -> usize {
        match self {
            Bool | I8 | U8 => 1,
            I16 | U16 | F16 | BF16 => 2,
            I32 | U32 | F32 => 4,
            I64 | F64 => 8,
            Opaque(width) => width.into(),
        }
    }

    /// The working format that holds every value of this one.
    #[inline]
    pub fn working(self) -> Format {
        match self {
            Bool | I8 | I16 | U8 | U16 => I32,
            U32 => I64,
            F16 | BF16 => F32,
            other => other,
        }
    }

    #[inline]
    pub fn is_opaque(self) -> bool {
        matches!(self, Opaque(_))
    }

    pub(crate) fn is_16_bit_float(self) -> bool {
        matches!(self, F16 | BF16)
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, F16 | BF16 | F32 | F64)
    }
}

/// Writes `function` of each element. The compiler makes SIMD of it.
#[inline(never)]
fn each<A: Plain, B: Plain>(into: &mut [u8], from: &[u8], function: impl Fn(A) -> B) {
    for (slot, &x) in typed_mut::<B>(into).iter_mut().zip(typed::<A>(from)) {
        *slot = function(x);
    }
}

/// Converts as a cast does: integers wrap, floats round to nearest even, and a float stops at an integer format's
/// ends, with NaN as 0. Narrow floats round by way of float32.
pub(crate) fn convert(into: &mut [u8], to: Format, from: &[u8], stored: Format) {
    match (stored, to) {
        _ if stored == to => into.copy_from_slice(from),
        (Bool | U8, I32) => each(into, from, |x: u8| i32::from(x)),
        (I8, I32) => each(into, from, |x: i8| i32::from(x)),
        (I16, I32) => each(into, from, |x: i16| i32::from(x)),
        (U16, I32) => each(into, from, |x: u16| i32::from(x)),
        (U32, I64) => each(into, from, |x: u32| i64::from(x)),
        (F16, F32) => each(into, from, from_half),
        (BF16, F32) => each(into, from, from_brain_float),

        (I32, I64) => each(into, from, |x: i32| i64::from(x)),
        (I32, F32) => each(into, from, |x: i32| x as f32),
        (I32, F64) => each(into, from, |x: i32| f64::from(x)),
        (I64, I32 | U32) => each(into, from, |x: i64| x as i32),
        (I64, F32) => each(into, from, |x: i64| x as f32),
        (I64, F64) => each(into, from, |x: i64| x as f64),
        (F32, F64) => each(into, from, |x: f32| f64::from(x)),
        (F32, I32) => each(into, from, |x: f32| x as i32),
        (F64, F32) => each(into, from, |x: f64| x as f32),
        (F64, I64) => each(into, from, |x: f64| x as i64),
        (F64, I32) => each(into, from, |x: f64| x as i32),
        (F64, I8) => each(into, from, |x: f64| x as i8),
        (F64, I16) => each(into, from, |x: f64| x as i16),
        (F64, U8) => each(into, from, |x: f64| x as u8),
        (F64, U16) => each(into, from, |x: f64| x as u16),
        (F64, U32) => each(into, from, |x: f64| x as u32),

        (I32 | I64 | F32 | F64, Bool) => with_number!(stored, W => each(into, from, |x: W| u8::from(x != W::ZERO))),
        (I32, I8 | U8) => each(into, from, |x: i32| x as u8),
        (I32, I16 | U16) => each(into, from, |x: i32| x as u16),
        (F32, F16) => each(into, from, to_half),
        (F32, BF16) => each(into, from, |x| (nearest_brain_float(x).to_bits() >> 16) as u16),

        _ if stored != stored.working() => by_way_of(stored.working(), into, to, from, stored),
        (F32, _) => by_way_of(F64, into, to, from, stored),
        _ => by_way_of(to.working(), into, to, from, stored),
    }
}

#[inline(never)]
fn by_way_of(middle: Format, into: &mut [u8], to: Format, from: &[u8], stored: Format) {
    const AT_ONCE: usize = 256;
    assert!(!stored.is_opaque() && !to.is_opaque(), "only numbers are converted");
    let mut spare = [0u64; AT_ONCE];
    for (into, from) in into.chunks_mut(AT_ONCE * to.width()).zip(from.chunks(AT_ONCE * stored.width())) {
        let spare = &mut spare.as_mut_bytes()[..from.len() / stored.width() * middle.width()];
        convert(spare, middle, from, stored);
        convert(into, to, spare, middle);
    }
}

const SIGN: u32 = 1 << 31;
const EXPONENT: u32 = 0xFF << 23;
/// 2^112, the ratio of the ranges of float32 and float16.
const SCALE: f32 = f32::from_bits((127 + 112) << 23);
const LEAST_NORMAL_HALF: i32 = (127 - 14) << 23;

#[inline(always)]
pub(crate) fn from_half(half: i16) -> f32 {
    const HALF_EXPONENT: u32 = 0x1F << 23;
    let moved = (i32::from(half) << 13) as u32 & (SIGN | 0x0FFF_FFFF);
    let special = if moved & HALF_EXPONENT == HALF_EXPONENT { EXPONENT } else { 0 };
    f32::from_bits((f32::from_bits(moved) * SCALE).to_bits() | special)
}

#[inline(always)]
pub(crate) fn from_brain_float(bits: i16) -> f32 {
    f32::from_bits((i32::from(bits) << 16) as u32)
}

/// The size of x, and the bits of a power of two beside which a float32's last place is the float16's. Adding the two
/// therefore does the rounding.
#[inline(always)]
fn size_and_rounder(x: f32) -> (f32, i32) {
    let size = x.abs().or_less(65536.0);
    (size, ((size.to_bits() & EXPONENT) as i32).max(LEAST_NORMAL_HALF).wrapping_add(13 << 23))
}

#[inline(always)]
fn to_half(x: f32) -> u16 {
    let (size, rounder) = size_and_rounder(x);
    let steps = ((size + f32::from_bits(rounder as u32)).to_bits() as i32).wrapping_sub(rounder);
    let exponent = rounder.wrapping_sub(LEAST_NORMAL_HALF + (13 << 23)) >> 13;
    let bits = if x.is_nan() { 0x7E00 } else { steps.wrapping_add(exponent) };
    (bits as u32 | (x.to_bits() & SIGN) >> 16) as u16
}

/// The nearest float16, as a float32.
#[inline(always)]
pub(crate) fn nearest_half(x: f32) -> f32 {
    let (size, rounder) = size_and_rounder(x);
    let rounder = f32::from_bits(rounder as u32);
    // Scaled up and down again, what is too large for a float16 overflows.
    f32::from_bits(((size + rounder - rounder) * SCALE * (1.0 / SCALE)).to_bits() | x.to_bits() & SIGN)
}

#[inline(always)]
pub(crate) fn nearest_brain_float(x: f32) -> f32 {
    let bits = x.to_bits();
    let rounded = bits.wrapping_add(0x7FFF + (bits >> 16 & 1));
    f32::from_bits(if x.is_nan() { bits | 1 << 22 } else { rounded } & 0xFFFF_0000)
}

/// Rounds float32 values to the nearest that `format` holds. Any format but a 16-bit float leaves the bytes alone.
#[inline(never)]
pub(crate) fn round(values: &mut [u8], format: Format) {
    match format {
        F16 => typed_mut(values).iter_mut().for_each(|x| *x = nearest_half(*x)),
        BF16 => typed_mut(values).iter_mut().for_each(|x| *x = nearest_brain_float(*x)),
        _ => {}
    }
}
