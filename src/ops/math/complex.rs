//! Complex functions on libm alone, so that every target gives the same bits. The sign of a zero picks the side of a
//! branch cut.

use libm::{atan2, hypot};

use stepfold_tensor::Complex;

pub fn abs(z: Complex) -> f64 {
    hypot(z.re, z.im)
}

pub fn arg(z: Complex) -> f64 {
    atan2(z.im, z.re)
}

/// Smith's method, which does not square the divisor and so does not overflow early.
pub fn div(x: Complex, y: Complex) -> Complex {
    if y == Complex::ZERO {
        x / y.re
    } else if y.re.abs() >= y.im.abs() {
        let ratio = y.im / y.re;
        Complex::new(x.re + x.im * ratio, x.im - x.re * ratio) / (y.re + y.im * ratio)
    } else {
        let ratio = y.re / y.im;
        Complex::new(x.re * ratio + x.im, x.im * ratio - x.re) / (y.re * ratio + y.im)
    }
}

pub fn pow(x: Complex, y: Complex) -> Complex {
    if y == Complex::ZERO {
        Complex::ONE
    } else if x == Complex::ZERO && y.re > 0.0 {
        Complex::ZERO
    } else {
        exp(y * log(x))
    }
}

pub fn sqrt(z: Complex) -> Complex {
    if z == Complex::ZERO || z.im.is_infinite() {
        return Complex::new(z.im.abs(), z.im);
    }
    let larger = libm::sqrt(z.re.abs() / 2.0 + abs(z / 2.0));
    let smaller = z.im.abs() / (2.0 * larger);
    let (re, im) = if z.re >= 0.0 { (larger, smaller) } else { (smaller, larger) };
    Complex::new(re, im.copysign(z.im))
}

/// A product in which an exact zero outweighs an overflow.
fn scaled(size: f64, factor: f64) -> f64 {
    if factor == 0.0 { factor * 1f64.copysign(size) } else { size * factor }
}

pub fn exp(z: Complex) -> Complex {
    let size = libm::exp(z.re);
    Complex::new(size * libm::cos(z.im), scaled(size, libm::sin(z.im)))
}

pub fn expm1(z: Complex) -> Complex {
    let half_sine = libm::sin(z.im / 2.0);
    Complex::new(libm::expm1(z.re) * libm::cos(z.im) - 2.0 * half_sine * half_sine, exp(z).im)
}

pub fn log(z: Complex) -> Complex {
    Complex::new(libm::log(abs(z)), arg(z))
}

pub fn log1p(z: Complex) -> Complex {
    let far = log(Complex::new(1.0 + z.re, z.im));
    if abs(z) < 0.5 { Complex::new(libm::log1p(z.re * (2.0 + z.re) + z.im * z.im) / 2.0, far.im) } else { far }
}

pub fn sinh(z: Complex) -> Complex {
    Complex::new(libm::sinh(z.re) * libm::cos(z.im), scaled(libm::cosh(z.re), libm::sin(z.im)))
}

pub fn cosh(z: Complex) -> Complex {
    Complex::new(libm::cosh(z.re) * libm::cos(z.im), scaled(libm::sinh(z.re), libm::sin(z.im)))
}

pub fn tanh(z: Complex) -> Complex {
    const SATURATED: f64 = 40.0;
    let (sine, cosine) = libm::sincos(z.im);
    if z.re.abs() > SATURATED {
        return Complex::new(z.re.signum(), 4.0 * sine * cosine * libm::exp(-2.0 * z.re.abs()));
    }
    let sinh = libm::sinh(z.re);
    Complex::new(sinh * libm::cosh(z.re), sine * cosine) / (sinh * sinh + cosine * cosine)
}

fn times_i(z: Complex) -> Complex {
    Complex::new(-z.im, z.re)
}

fn over_i(z: Complex) -> Complex {
    Complex::new(z.im, -z.re)
}

pub fn sin(z: Complex) -> Complex {
    over_i(sinh(times_i(z)))
}

pub fn cos(z: Complex) -> Complex {
    cosh(times_i(z))
}

pub fn tan(z: Complex) -> Complex {
    over_i(tanh(times_i(z)))
}

/// The square roots of 1 - z and 1 + z, from which Kahan's formulas build the inverse functions without cancellation.
fn roots(z: Complex) -> (Complex, Complex) {
    (sqrt(Complex::new(1.0 - z.re, -z.im)), sqrt(Complex::new(1.0 + z.re, z.im)))
}

pub fn asin(z: Complex) -> Complex {
    let (below, above) = roots(z);
    Complex::new(atan2(z.re, (below * above).re), libm::asinh((below.conj() * above).im))
}

pub fn acos(z: Complex) -> Complex {
    let (below, above) = roots(z);
    Complex::new(2.0 * atan2(below.re, above.re), libm::asinh((above.conj() * below).im))
}

pub fn atan(z: Complex) -> Complex {
    over_i(atanh(times_i(z)))
}

pub fn asinh(z: Complex) -> Complex {
    times_i(asin(over_i(z)))
}

pub fn acosh(z: Complex) -> Complex {
    let angle = acos(z);
    Complex::new(angle.im.abs(), angle.re.copysign(z.im))
}

pub fn atanh(z: Complex) -> Complex {
    let (plus, minus) = (log1p(z), log1p(-z));
    Complex::new((plus.re - minus.re) / 2.0, (plus.im - minus.im) / 2.0)
}
