//! What exp, log, tanh, sigmoid and erf *are* in float32, and exp and tanh in float64. The steps call the very routines
//! that the kernels do. Each has no branch that the compiler cannot turn into a choice between lanes, so it makes SIMD
//! of a loop over them. The polynomials are minimax fits, and the tests measure each routine's error.

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E};

use crate::number::Number;

/// Adding this to a small float32 rounds it to a whole number, which is then in the lowest bits.
const ROUNDER: f32 = (3 << 22) as f32;
const WIDE_ROUNDER: f64 = (3u64 << 51) as f64;
/// ln 2 in two parts. The first is short enough that its multiples are exact.
const LN_2: [f32; 2] = [22713.0 / 32768.0, 1.428_606_8e-6];

/// The coefficients start with the constant term.
#[inline(always)]
fn polynomial<W: Number, const N: usize>(x: W, coefficients: [W; N]) -> W {
    (0..N - 1).rev().fold(coefficients[N - 1], |sum, at| sum.times(x).plus(coefficients[at]))
}

/// A routine in two halves, which a kernel takes in two passes over a block. A processor keeps more elements under way
/// along two short chains of instructions than along one long one.
pub(crate) trait Halved<W: Number> {
    fn first(x: W) -> (W, W);
    fn second(x: W, halfway: (W, W)) -> W;

    #[inline(always)]
    fn of(x: W) -> W {
        Self::second(x, Self::first(x))
    }

    /// Writes the routine's value at each `x - shift`.
    #[inline(never)]
    fn of_block(values: &mut [W], x: &[W], shift: W) {
        let mut spare = [W::ZERO; 512];
        for (values, x) in values.chunks_mut(spare.len()).zip(x.chunks(spare.len())) {
            for ((value, spare), &x) in values.iter_mut().zip(&mut spare).zip(x) {
                (*value, *spare) = Self::first(x.minus(shift));
            }
            for ((value, &spare), &x) in values.iter_mut().zip(&spare).zip(x) {
                *value = Self::second(x.minus(shift), (*value, spare));
            }
        }
    }
}

/// What is left of x after a whole multiple of ln 2, and a number whose lowest bits hold that multiple plus `bias`.
#[inline(always)]
fn split_exponent(x: f32, bias: f32) -> (f32, f32) {
    let rounded = x * LOG2_E + (ROUNDER + bias);
    let power = rounded - (ROUNDER + bias);
    (x - power * LN_2[0] - power * LN_2[1], rounded)
}

#[inline(always)]
fn exp_near_zero(r: f32) -> f32 {
    let square = r * r;
    let low = polynomial(r, [0.499_999_94, 0.166_665_21]);
    let high = polynomial(r, [0.041_668_277, 0.008_368_687, 0.001_381_982_4]);
    1.0 + (r + square * (low + square * high))
}

pub(crate) struct Exp;

impl Halved<f32> for Exp {
    #[inline(always)]
    fn first(x: f32) -> (f32, f32) {
        split_exponent(x.or_greater(-105.0).or_less(89.0), 254.0)
    }

    #[inline(always)]
    fn second(_: f32, (r, rounded): (f32, f32)) -> f32 {
        // In two factors, the power of two may be one that no float32 holds.
        let half = rounded.to_bits() >> 1 << 23;
        exp_near_zero(r) * f32::from_bits(half) * f32::from_bits((rounded.to_bits() << 23).wrapping_sub(half))
    }
}

/// [`Exp`] with fewer instructions, for x no further from 0 than [`MildExp::REACH`].
pub(crate) struct MildExp;

impl MildExp {
    pub const REACH: f32 = 86.0;
}

impl Halved<f32> for MildExp {
    #[inline(always)]
    fn first(x: f32) -> (f32, f32) {
        split_exponent(x, 0.0)
    }

    #[inline(always)]
    fn second(_: f32, (r, rounded): (f32, f32)) -> f32 {
        f32::from_bits(exp_near_zero(r).to_bits().wrapping_add(rounded.to_bits() << 23))
    }
}

pub fn exp(x: f32) -> f32 {
    Exp::of(x)
}

#[inline(always)]
pub fn log(x: f32) -> f32 {
    let is_subnormal = x < f32::MIN_POSITIVE;
    let normal = if is_subnormal { x * (1 << 23) as f32 } else { x };
    // x is 2 to a whole power, times 1 + f, which lies between √½ and √2.
    let whole = normal.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let f = f32::from_bits(normal.to_bits().wrapping_sub((whole as u32) << 23)) - 1.0;
    let power = (whole - if is_subnormal { 23 } else { 0 }) as f32;
    // log(1 + f) is 2 atanh(s).
    let s = f / (2.0 + f);
    let series = s * s * polynomial(s * s, [0.666_667_76, 0.399_775_8, 0.298_709_42]);
    let half_square = 0.5 * f * f;
    let finite = s * (half_square + series) + power * LN_2[1] - half_square + f + power * LN_2[0];
    let special = if x == 0.0 { f32::NEG_INFINITY } else { x.sqrt() };
    if x > 0.0 && x < f32::INFINITY { finite } else { special }
}

pub(crate) struct Tanh;

impl Halved<f32> for Tanh {
    /// exp(2|x|) as the share by which it exceeds a power of two, and that power.
    #[inline(always)]
    #[expect(clippy::approx_constant, reason = "A fitted coefficient lies near ln 2.")]
    fn first(x: f32) -> (f32, f32) {
        let exponent = x.abs().or_less(10.0) * (2.0 * LOG2_E);
        let rounded = exponent + (ROUNDER + 127.0);
        let r = exponent - (rounded - (ROUNDER + 127.0));
        let high = polynomial(r, [0.055_507_112, 0.009_671_294, 0.001_326_940_6]);
        (r * (polynomial(r, [0.693_147, 0.240_222_47]) + r * r * high), f32::from_bits(rounded.to_bits() << 23))
    }

    #[inline(always)]
    fn second(x: f32, (share, scale): (f32, f32)) -> f32 {
        let far = 1.0 - 2.0 / (scale * share + (scale + 1.0));
        let size = x.abs();
        let square = size * size;
        let low = polynomial(square, [-0.333_333_16, 0.133_327_26, -0.053_895_276]);
        let high = polynomial(square, [0.021_460_991, -0.007_671_594_6, 0.001_745_501_1]);
        let near_zero = size + size * square * (low + square * square * square * high);
        (if size < 0.75 { near_zero } else { far }).copysign(x)
    }
}

pub fn tanh(x: f32) -> f32 {
    Tanh::of(x)
}

/// In float64, since the roundings of a quotient in float32 add up to more than 2 ulps.
#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    let exponent = -f64::from(x.or_greater(-110.0).or_less(110.0));
    let rounded = exponent * std::f64::consts::LOG2_E + (WIDE_ROUNDER + 1023.0);
    let r = exponent - (rounded - (WIDE_ROUNDER + 1023.0)) * std::f64::consts::LN_2;
    let series = [1.0, 1.0, 1.0 / 2.0, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0, 1.0 / 5040.0, 1.0 / 40320.0];
    (1.0 / (1.0 + polynomial(r, series) * f64::from_bits(rounded.to_bits() << 52))) as f32
}

#[inline(always)]
pub fn erf(x: f32) -> f32 {
    const NEAR_ZERO: [f32; 7] =
        [0.128_379_17, -0.376_126_3, 0.112_836_18, -0.026_855_126, 0.005_190_734, -0.000_803_076_14, 7.920_368e-5];
    /// The logarithm of 1 - erf(1 + t).
    const TAIL: [f32; 7] =
        [-1.849_605_6, -2.638_963, -0.843_168_7, -0.041_279_294, 0.009_484_529_5, -0.001_506_127_5, 9.696_987_4e-5];
    let size = x.abs();
    let near_zero = size + size * polynomial(size * size, NEAR_ZERO);
    let far = 1.0 - MildExp::of(polynomial(size.or_less(4.0) - 1.0, TAIL));
    (if size >= 1.0 { far } else { near_zero }).copysign(x)
}

/// 2 to the power of each 128th, and what rounding that to a float64 leaves out, as a share of it.
static POWERS: [[f64; 2]; 128] = {
    /// Halves of 26 bits, whose products are exact.
    const fn halves(x: f64) -> [f64; 2] {
        let spread = x * ((1 << 27) + 1) as f64;
        let high = spread - (spread - x);
        [high, x - high]
    }
    const ROOT: [f64; 2] = [1.005_429_901_112_802_7, 9.499_186_535_455_032e-17];
    let mut powers = [[1.0, 0.0]; 128];
    let mut at = 1;
    while at < 128 {
        let [power, share] = powers[at - 1];
        let ([a, b], [c, d]) = (halves(power), halves(ROOT[0]));
        let product = power * ROOT[0];
        let rest = (a * c - product + a * d + b * c + b * d) + (power * ROOT[1] + product * share);
        let rounded = product + rest;
        powers[at] = [rounded, (product - rounded + rest) / rounded];
        at += 1;
    }
    powers
};

/// What is left of x after a whole multiple of a 128th of ln 2, and a number whose lowest bits hold that multiple.
#[inline(always)]
fn split_wide_exponent(x: f64) -> (f64, f64) {
    /// A 128th of ln 2, in two parts.
    const STEP: [f64; 2] = [0.005_415_212_348_225_395_5, -1.008_228_146_099_776_9e-13];
    const BIASED: f64 = WIDE_ROUNDER + 2046.0 * 128.0;
    let rounded = x * (128.0 * std::f64::consts::LOG2_E) + BIASED;
    let steps = rounded - BIASED;
    (x - steps * STEP[0] - steps * STEP[1], rounded)
}

/// The exponential, but for its power of two, as an entry of [`POWERS`] and the small share to add to that.
#[inline(always)]
fn wide_exp_near_one((r, rounded): (f64, f64)) -> (f64, f64) {
    let [power, share] = POWERS[rounded.to_bits() as usize % 128];
    let series = polynomial(r, [1.0 / 2.0, 1.0 / 6.0]) + r * r * polynomial(r, [1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0]);
    (power, r + (share + r * r * series))
}

impl Halved<f64> for Exp {
    #[inline(always)]
    fn first(x: f64) -> (f64, f64) {
        split_wide_exponent(x.or_greater(-746.0).or_less(710.0))
    }

    #[inline(always)]
    fn second(_: f64, halfway: (f64, f64)) -> f64 {
        let (power, share) = wide_exp_near_one(halfway);
        let steps = halfway.1.to_bits();
        let half = steps >> 8 << 52;
        (power + power * share) * f64::from_bits(half) * f64::from_bits((steps >> 7 << 52).wrapping_sub(half))
    }
}

impl Halved<f64> for Tanh {
    #[inline(always)]
    fn first(x: f64) -> (f64, f64) {
        split_wide_exponent(2.0 * x.abs().or_less(20.0))
    }

    #[inline(always)]
    fn second(x: f64, halfway: (f64, f64)) -> f64 {
        let (power, share) = wide_exp_near_one(halfway);
        let scale = power * f64::from_bits((halfway.1.to_bits() >> 7).wrapping_sub(1023) << 52);
        let grown = (scale - 1.0) + scale * share;
        // (exp(2x) - 1) / (exp(2x) + 1). Near 1, the gap to 1 is the more accurate quotient.
        let is_small = grown < 2.0;
        let quotient = if is_small { grown } else { -2.0 } / (grown + 2.0);
        (quotient + if is_small { 0.0 } else { 1.0 }).copysign(x)
    }
}

pub fn wide_exp(x: f64) -> f64 {
    Exp::of(x)
}

pub fn wide_tanh(x: f64) -> f64 {
    Tanh::of(x)
}

#[cfg(test)]
mod tests {
    use super::*;

    type Pair = (&'static str, fn(f32) -> f32, fn(f64) -> f64);

    const ROUTINES: [Pair; 5] = [
        ("exp", exp, libm::exp),
        ("log", log, libm::log),
        ("tanh", tanh, libm::tanh),
        ("sigmoid", sigmoid, |x| 1.0 / (1.0 + libm::exp(-x))),
        ("erf", erf, libm::erf),
    ];

    fn ulps(found: f32, exact: f64) -> f64 {
        let nearest = exact as f32;
        if !nearest.is_finite() || !found.is_finite() || exact == 0.0 {
            let is_same = found.to_bits() == nearest.to_bits() || (found.is_nan() && nearest.is_nan());
            return if is_same { 0.0 } else { f64::INFINITY };
        }
        let exponent = ((exact.to_bits() >> 52 & 0x7FF) as i32 - 1023).max(-126);
        libm::ldexp((f64::from(found) - exact).abs(), 23 - exponent)
    }

    fn check_every(stride: usize) {
        let specials = [0.0, -0.0, 1.0, f32::MAX, f32::MIN, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
        for (name, routine, exact) in ROUTINES {
            let all = (0..=u32::MAX).step_by(stride).map(f32::from_bits).chain(specials);
            let (error, x) =
                all.map(|x| (ulps(routine(x), exact(x.into())), x)).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
            println!("{name}: {error:.3} ulps, at {x:e}");
            assert!(error <= 2.0, "{name}({x:e}) is {error} ulps off");
        }
    }

    #[test]
    fn float32_routines_are_within_2_ulps() {
        check_every(4099);
    }

    #[test]
    #[ignore = "takes ten minutes"]
    fn float32_routines_are_within_2_ulps_everywhere() {
        check_every(1);
    }

    #[test]
    fn the_shorter_exp_has_the_same_bits() {
        for size in (0..=MildExp::REACH.to_bits()).rev().step_by(2039).map(f32::from_bits) {
            assert_eq!([size, -size].map(MildExp::of), [size, -size].map(exp), "{size:e}");
        }
    }

    /// libm's own results are up to 1 ulp off for exp, and 2 for tanh.
    #[test]
    fn float64_routines_are_close_to_libm() {
        let spread = (0..200_000u64).map(|at| f64::from_bits(at.wrapping_mul(0x9E37_79B9_7F4A_7C15)));
        let even = (-100_000..100_000).flat_map(|at| [f64::from(at) * 0.007_51, f64::from(at) * 1.37e-5]);
        for x in spread.chain(even).chain([0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN]) {
            for (found, expected, most) in [(wide_exp(x), libm::exp(x), 1), (wide_tanh(x), libm::tanh(x), 4)] {
                let is_close = found.to_bits().abs_diff(expected.to_bits()) <= most;
                assert!(is_close || (found.is_nan() && expected.is_nan()), "at {x:e}: {found:e}, not {expected:e}");
            }
        }
        assert_eq!(wide_exp(1.0), std::f64::consts::E);
    }
}
