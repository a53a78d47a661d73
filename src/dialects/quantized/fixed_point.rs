//! The integer arithmetic of LiteRT's kernels. Each rounding is where theirs is. A number "in Qn" is an int32 with
//! n bits before its point, and 31 - n after.

use super::tables::RECIPROCAL_16;
use stepfold_ops::primitive::{Function, Point};
use stepfold_tensor::Scalar::{self, Float, Int};

/// A real number as `fraction × 2^(exponent - 31)`.
#[derive(Clone, Copy)]
pub struct Multiplier {
    pub fraction: i32,
    pub exponent: i32,
}

impl Multiplier {
    pub fn of(real: f64) -> Multiplier {
        let (fraction, exponent) = libm::frexp(real);
        match libm::round(libm::ldexp(fraction, 31)) as i64 {
            0x8000_0000 if exponent >= -32 => Multiplier { fraction: 1 << 30, exponent: exponent + 1 },
            _ if exponent < -31 || !real.is_finite() => Multiplier { fraction: 0, exponent: 0 },
            fraction => Multiplier { fraction: fraction as i32, exponent },
        }
    }

    /// Times a power of two.
    pub fn shifted(self, bits: i32) -> Multiplier {
        Multiplier { exponent: self.exponent.saturating_add(bits), ..self }
    }

    /// It rounds twice: in the multiplication, and in the shift.
    pub fn times(self, x: i32) -> i32 {
        let lifted = x.unbounded_shl(self.exponent.max(0) as u32);
        shift_rounding(high_product(lifted, self.fraction), self.exponent.saturating_neg())
    }

    /// The fraction to 15 bits.
    pub fn short_fraction(self) -> i64 {
        ((i64::from(self.fraction) + (1 << 15)) >> 16).min(i16::MAX.into())
    }

    /// A 64-bit sum is multiplied by the short fraction, and rounded once.
    fn times_wide(self, x: i64) -> i32 {
        let shift = 15i32.saturating_sub(self.exponent).clamp(1, 62);
        (x.wrapping_mul(self.short_fraction()).wrapping_add(1 << (shift - 1)) >> shift) as i32
    }
}

/// `a × b / 2^31`, which takes Qm and Qn to Q(m + n). A half goes up.
fn high_product(a: i32, b: i32) -> i32 {
    ((i64::from(a) * i64::from(b) + (1 << 30)) >> 31).min(i32::MAX.into()) as i32
}

/// `x / 2^bits`, or `x` if `bits` is negative. A half goes away from zero.
pub fn shift_rounding(x: i32, bits: i32) -> i32 {
    let bits = bits.clamp(0, 62);
    (i64::from(x.signum()) * ((i64::from(x).abs() + (1 << bits >> 1)) >> bits)) as i32
}

fn shift_saturating(x: i32, bits: u32) -> i32 {
    x.saturating_mul(1 << bits)
}

fn in_q(bits_before: i32, real: f64) -> i32 {
    libm::round(libm::ldexp(real, 31 - bits_before)) as i32
}

/// From Q5 to Q0: a series around -1/8 for the last quarter, times a constant for each higher bit.
pub fn exp_of_negative(x: i32) -> i32 {
    const QUARTER: i32 = 1 << 24;
    if x >= 0 {
        return i32::MAX;
    }
    let within = (x & (QUARTER - 1)) - QUARTER;
    let t = shift_saturating(within, 5) + in_q(0, 0.125);
    let square = high_product(t, t);
    let cubic_terms = shift_rounding(high_product(square, square), 2) + high_product(square, t);
    let series = t + shift_rounding(high_product(cubic_terms, in_q(0, 1.0 / 3.0)) + square, 1);
    let centre = in_q(0, libm::exp(-0.125));
    let quarters = (i64::from(within) - i64::from(x)) >> 24;
    let factors = (0..7).filter(|bit| quarters >> bit & 1 == 1).map(|bit| in_q(0, libm::exp(-libm::ldexp(0.25, bit))));
    factors.fold(centre.saturating_add(high_product(centre, series)), high_product)
}

/// `1 / (1 + x)` in Q0 for `x` from 0 to 1, by three of Newton's steps in Q2.
fn reciprocal_past_one(x: i32) -> i32 {
    let half = ((i64::from(x) + i64::from(i32::MAX) + 1) / 2) as i32;
    let guess = in_q(2, 48.0 / 17.0).wrapping_add(high_product(half, in_q(2, -32.0 / 17.0)));
    let improved = |y: i32, _| {
        y.wrapping_add(shift_saturating(high_product(y, (1i32 << 29).wrapping_sub(high_product(half, y))), 2))
    };
    shift_saturating((0..3).fold(guess, improved), 1)
}

/// `1 / √x` for a whole number, by five of Newton's steps in Q3.
pub fn inverse_root(x: i32) -> Multiplier {
    if x <= 1 {
        return Multiplier { fraction: i32::MAX, exponent: 0 };
    }
    // By powers of 4, it is brought to between 2^27 and 2^29.
    let pairs = (x.leading_zeros() as i32 - 1) / 2 - 1;
    let half = shift_rounding(if pairs < 0 { x >> 2 } else { x << (2 * pairs) } >> 1, 1);
    let improved = |y: i32, _| {
        let cube = shift_saturating(high_product(high_product(y, y), y), 6);
        shift_saturating(high_product(in_q(3, 1.5), y).wrapping_sub(high_product(half, cube)), 3)
    };
    let fraction = high_product((0..5).fold(in_q(3, 1.0), improved), in_q(0, std::f64::consts::FRAC_1_SQRT_2));
    let exponent = pairs - 11;
    Multiplier { fraction: fraction << exponent.max(0), exponent: exponent.min(0) }
}

/// The functions that quantised ops are lowered to, beside the usual ones.
pub static FUNCTIONS: [&Function; 7] =
    [&RESCALE, &RESCALE_WIDE, &SHARE_8, &SHARE_16, &UNIT_LENGTH, &ROW_SCALE, &ROW_ZERO_POINT];

fn int(x: Scalar) -> i32 {
    x.as_int() as i32
}

fn multiplier(p: &Point) -> Multiplier {
    Multiplier { fraction: int(p.y), exponent: int(p.all[2]) }
}

pub static RESCALE: Function = Function::new("rescale", "round(round({x} × {y} / 2³¹) × 2^{z})", |p| {
    Int(multiplier(p).times(int(p.x)).into())
});

pub static RESCALE_WIDE: Function =
    Function::new("rescale_wide", "round({x} × round({y} / 2¹⁶) / 2¹⁵ × 2^{z})", |p| {
        Int(multiplier(p).times_wide(p.x.as_int() as i64).into())
    });

/// A power in Q0 over a sum in Q12, to as many bits as the third operand says.
pub static SHARE_8: Function = Function::new("share_8", "round({x} / 2¹² / {y} × 2^{z})", |p| {
    let sum = int(p.y).max(1);
    let headroom = sum.leading_zeros() as i32;
    let reciprocal = reciprocal_past_one((sum << headroom) & i32::MAX);
    Int(shift_rounding(high_product(reciprocal, int(p.x)), (43 - headroom).saturating_sub(int(p.all[2]))).into())
});

/// A power over a sum, both with 15 bits after the point.
pub static SHARE_16: Function = Function::new("share_16", "round({x} / {y} × 2¹⁵)", |p| {
    let sum = int(p.y).max(2);
    let headroom = sum.leading_zeros();
    let past_one = (((i64::from(sum) << (headroom - 1)) + (1 << 13)) >> 14) - (3 << 15);
    let product = i64::from(int(p.x)) * i64::from(RECIPROCAL_16.at(past_one as i32));
    Int(((product + (1 << (30 - headroom))) >> (31 - headroom)).into())
});

pub static UNIT_LENGTH: Function = Function::new("unit_length", "round({x} / √{y} × 2^{z})", |p| {
    Int(inverse_root(int(p.y)).shifted(int(p.all[2])).times(int(p.x)).into())
});

/// The least value of a row and its scale in int8, where the range is widened to hold 0.
fn row_range(p: &Point) -> (f64, f64) {
    let (low, high) = (p.x.as_f64().min(0.0), p.y.as_f64().max(0.0));
    (low, if low == high { 1.0 } else { f64::from((high - low) as f32) / 255.0 })
}

pub static ROW_SCALE: Function =
    Function::new("row_scale", "(max({y}, 0) − min({x}, 0)) / 255", |p| Float(row_range(p).1));

pub static ROW_ZERO_POINT: Function = Function::new("row_zero_point", "zero_point({x}, {y})", |p| {
    let (low, scale) = row_range(p);
    let (below, above) = (-low / scale, p.y.as_f64().max(0.0) / scale);
    // The kernel starts from the end that is nearer to 0, which decides a tie.
    Float(libm::round(if 128.0 + below < 127.0 + above { below - 128.0 } else { 127.0 - above }).clamp(-128.0, 127.0))
});
