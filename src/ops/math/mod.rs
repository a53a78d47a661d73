//! Arithmetic on single elements, shared by every dialect.
//!
//! Each function works at the widest precision and accepts every kind of [`Scalar`]. The caller rounds or wraps the
//! result with [`Scalar::to`].

pub mod complex;
pub(crate) mod routines;
pub mod special;

use std::cmp::Ordering;

use stepfold_tensor::Scalar::{self, Bool, Float, Int};
use stepfold_tensor::{Complex, DType};

fn arithmetic(
    (x, y): (Scalar, Scalar),
    int: fn(i128, i128) -> i128,
    float: fn(f64, f64) -> f64,
    complex: fn(Complex, Complex) -> Complex,
) -> Scalar {
    match (x, y) {
        (Scalar::Complex(_), _) | (_, Scalar::Complex(_)) => Scalar::Complex(complex(x.as_complex(), y.as_complex())),
        (Float(_), _) | (_, Float(_)) => Float(float(x.as_f64(), y.as_f64())),
        _ => Int(int(x.as_int(), y.as_int())),
    }
}

pub fn add(x: Scalar, y: Scalar) -> Scalar {
    arithmetic((x, y), i128::wrapping_add, |x, y| x + y, |x, y| x + y)
}

pub fn sub(x: Scalar, y: Scalar) -> Scalar {
    arithmetic((x, y), i128::wrapping_sub, |x, y| x - y, |x, y| x - y)
}

pub fn mul(x: Scalar, y: Scalar) -> Scalar {
    arithmetic((x, y), i128::wrapping_mul, |x, y| x * y, |x, y| x * y)
}

/// Integers divide towards zero. An integer divided by 0 gives -1, as in XLA.
pub fn div(x: Scalar, y: Scalar) -> Scalar {
    arithmetic((x, y), |x, y| x.checked_div(y).unwrap_or(-1), |x, y| x / y, complex::div)
}

/// The remainder with the sign of `x`. That of an integer by 0 is the integer, as in XLA.
pub fn rem(x: Scalar, y: Scalar) -> Scalar {
    arithmetic((x, y), |x, y| x.checked_rem(y).unwrap_or(x), libm::fmod, |_, _| Complex::new(f64::NAN, f64::NAN))
}

/// The remainder with the sign of `y`.
pub fn floor_mod(x: Scalar, y: Scalar) -> Scalar {
    let remainder = rem(x, y);
    if remainder.as_bool() && is_negative(remainder) != is_negative(y) { add(remainder, y) } else { remainder }
}

/// A float quotient is rounded to `dtype` before its floor is taken, as in TensorFlow.
pub fn floor_div(x: Scalar, y: Scalar, dtype: DType) -> Scalar {
    if dtype.is_inexact() { floor(div(x, y).to(dtype)) } else { div(sub(x, floor_mod(x, y)), y) }
}

/// An integer to a negative power is cut towards zero.
pub fn pow(x: Scalar, y: Scalar) -> Scalar {
    let integer_power = |base: i128, exponent: i128| {
        if exponent < 0 && base.abs() != 1 {
            return 0;
        }
        let bits = (0..u64::BITS).rev().map(|bit| exponent.unsigned_abs() >> bit & 1 == 1);
        bits.fold(1i128, |power, is_set| power.wrapping_mul(power).wrapping_mul(if is_set { base } else { 1 }))
    };
    arithmetic((x, y), integer_power, libm::pow, complex::pow)
}

/// NaN wins, and 0 is greater than -0.
pub fn maximum(x: Scalar, y: Scalar) -> Scalar {
    extreme(x, y, Ordering::Greater)
}

/// NaN wins, and -0 is less than 0.
pub fn minimum(x: Scalar, y: Scalar) -> Scalar {
    extreme(x, y, Ordering::Less)
}

fn extreme(x: Scalar, y: Scalar, better: Ordering) -> Scalar {
    let (a, b) = (x.as_complex(), y.as_complex());
    let by_parts = || b.re.total_cmp(&a.re).then(b.im.total_cmp(&a.im));
    let wins = match order(y, x) {
        Some(ordering) => ordering.then_with(by_parts) == better,
        None => !x.is_nan(),
    };
    if wins { y } else { x }
}

/// The order of `<`. Complex numbers go by their real parts, and then by their imaginary parts.
pub fn order(x: Scalar, y: Scalar) -> Option<Ordering> {
    if let (Scalar::Complex(a), Scalar::Complex(b)) = (x, y) {
        (a.re, a.im).partial_cmp(&(b.re, b.im))
    } else {
        x.compare(y)
    }
}

/// A float that an integer dtype cannot hold becomes the nearest one that it can, and NaN becomes 0.
pub(crate) fn saturated(x: Scalar, dtype: DType) -> Scalar {
    match (x, dtype.integer_range()) {
        (Float(_) | Scalar::Complex(_), Some((low, high))) if dtype != DType::Bool => Int(x.as_int().clamp(low, high)),
        _ => x,
    }
}

pub fn is_negative(x: Scalar) -> bool {
    x.as_f64() < 0.0
}

pub fn neg(x: Scalar) -> Scalar {
    match x {
        Float(x) => Float(-x),
        Scalar::Complex(z) => Scalar::Complex(-z),
        _ => Int(-x.as_int()),
    }
}

/// The magnitude, which is real for a complex number.
pub fn abs(x: Scalar) -> Scalar {
    match x {
        Float(x) => Float(x.abs()),
        Scalar::Complex(z) => Float(complex::abs(z)),
        _ => Int(x.as_int().abs()),
    }
}

/// NaN and both zeros are their own sign.
pub fn sign(x: Scalar) -> Scalar {
    match x {
        _ if !x.as_bool() => x,
        Float(x) => Float(x.signum()),
        Scalar::Complex(z) => Scalar::Complex(z / complex::abs(z)),
        _ => Int(x.as_int().signum()),
    }
}

pub fn conj(x: Scalar) -> Scalar {
    if let Scalar::Complex(z) = x { Scalar::Complex(z.conj()) } else { x }
}

pub fn not(x: Scalar) -> Scalar {
    if let Bool(x) = x { Bool(!x) } else { Int(!x.as_int()) }
}

pub fn and(x: Scalar, y: Scalar) -> Scalar {
    Int(x.as_int() & y.as_int())
}

pub fn or(x: Scalar, y: Scalar) -> Scalar {
    Int(x.as_int() | y.as_int())
}

pub fn xor(x: Scalar, y: Scalar) -> Scalar {
    Int(x.as_int() ^ y.as_int())
}

pub fn atan2(y: Scalar, x: Scalar) -> Scalar {
    Float(libm::atan2(y.as_f64(), x.as_f64()))
}

macro_rules! roundings {
    ($($name:ident: $float:path;)*) => {$(
        pub fn $name(x: Scalar) -> Scalar {
            if let Float(x) = x { Float($float(x)) } else { x }
        }
    )*};
}

roundings! {
    floor: libm::floor;
    ceil: libm::ceil;
    trunc: libm::trunc;
    round_half_even: libm::rint;
    round_half_away: libm::round;
}

macro_rules! analytic_functions {
    ($($name:ident: $real:expr;)*) => {$(
        pub fn $name(x: Scalar) -> Scalar {
            if let Scalar::Complex(z) = x { Scalar::Complex(complex::$name(z)) } else { Float($real(x.as_f64())) }
        }
    )*};
}

analytic_functions! {
    sqrt: libm::sqrt;
    exp: libm::exp;
    expm1: libm::expm1;
    log: libm::log;
    log1p: libm::log1p;
    sin: libm::sin;
    cos: libm::cos;
    tan: libm::tan;
    asin: libm::asin;
    acos: libm::acos;
    atan: libm::atan;
    sinh: libm::sinh;
    cosh: libm::cosh;
    tanh: libm::tanh;
    asinh: libm::asinh;
    acosh: |x: f64| if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    atanh: libm::atanh;
}

pub fn reciprocal(x: Scalar) -> Scalar {
    div(Int(1), x)
}

pub fn rsqrt(x: Scalar) -> Scalar {
    reciprocal(sqrt(x))
}

pub fn sigmoid(x: Scalar) -> Scalar {
    // Each form keeps its exponential below 1.
    if is_negative(x) { div(exp(x), add(Int(1), exp(x))) } else { reciprocal(add(Int(1), exp(neg(x)))) }
}

/// Applies a function of real numbers.
pub fn real(function: fn(f64) -> f64, x: Scalar) -> Scalar {
    Float(function(x.as_f64()))
}
