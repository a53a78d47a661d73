//! The special functions that libm lacks.

use std::f64::consts::{FRAC_2_SQRT_PI, PI, SQRT_2};

use libm::{erf, erfc, exp, log, pow, sqrt};

/// B₂, B₄, … B₁₆.
const BERNOULLI: [f64; 8] =
    [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0, -3617.0 / 510.0];
/// From here on, the series in those numbers reach full precision.
const ASYMPTOTIC: f64 = 16.0;
/// More than Newton's method needs from the first guesses below.
const NEWTON_STEPS: usize = 7;

/// Whether the gamma function has a pole at `x`.
pub fn is_pole(x: f64) -> bool {
    x <= 0.0 && libm::floor(x) == x
}

/// π cot(πx), reduced first so that a large `x` loses nothing.
fn pi_cot_pi(x: f64) -> f64 {
    let fraction = x - libm::rint(x);
    if fraction.abs() == 0.5 { 0.0 } else { PI / libm::tan(PI * fraction) }
}

pub fn digamma(mut x: f64) -> f64 {
    if is_pole(x) {
        return if x == 0.0 { f64::NEG_INFINITY } else { f64::NAN };
    }
    if x < 0.0 {
        return digamma(1.0 - x) - pi_cot_pi(x);
    }
    let mut skipped = 0.0;
    while x < ASYMPTOTIC {
        skipped += 1.0 / x;
        x += 1.0;
    }
    let terms = BERNOULLI.iter().enumerate().rev();
    let series = terms.fold(0.0, |sum, (k, number)| (sum + number / (2 * k + 2) as f64) / (x * x));
    log(x) - 0.5 / x - series - skipped
}

/// Hurwitz's zeta function: the sum of (q + k)⁻ˢ over k from 0.
pub fn zeta(s: f64, mut q: f64) -> f64 {
    if s == 1.0 {
        return f64::INFINITY;
    }
    if s < 1.0 || (q <= 0.0 && libm::floor(s) != s) {
        return f64::NAN;
    }
    if is_pole(q) {
        return if s % 2.0 == 0.0 { f64::INFINITY } else { f64::NAN };
    }
    if q < 0.0 {
        // The terms below zero mirror those from 1 - fraction up to -q.
        let fraction = q - libm::floor(q);
        let tail = |from: f64| if from > 0.0 { zeta(s, from) } else { f64::INFINITY };
        // The two large tails come first, since halfway between poles they may cancel.
        let sign = pow(-1.0, s);
        return (tail(fraction) + sign * tail(1.0 - fraction)) - sign * tail(1.0 - q);
    }
    let mut sum = 0.0;
    for _ in 0..2 * ASYMPTOTIC as usize {
        sum += pow(q, -s);
        q += 1.0;
    }
    let next = pow(q, -s);
    let (mut factor, mut order) = (next * s / (2.0 * q), 2.0);
    sum += pow(q, 1.0 - s) / (s - 1.0) + next / 2.0;
    for number in BERNOULLI.iter().take_while(|_| next > 0.0) {
        sum += number * factor;
        factor *= (s + order - 1.0) * (s + order) / ((order + 1.0) * (order + 2.0) * q * q);
        order += 2.0;
    }
    sum
}

/// Derivative number `order` of [`digamma`].
pub fn polygamma(order: f64, x: f64) -> f64 {
    if order == 0.0 {
        digamma(x)
    } else if order < 0.0 || libm::floor(order) != order {
        f64::NAN
    } else {
        pow(-1.0, order + 1.0) * libm::tgamma(order + 1.0) * zeta(order + 1.0, x)
    }
}

pub fn erfinv(y: f64) -> f64 {
    if y.abs() > 0.5 {
        return erfcinv(1.0 - y.abs()).copysign(y);
    }
    let improve = |x: f64, _| x - (erf(x) - y) / (FRAC_2_SQRT_PI * exp(-x * x));
    (0..NEWTON_STEPS).fold(y / FRAC_2_SQRT_PI, improve).copysign(y)
}

/// The inverse of erfc on the tail, for `q` up to 0.5. The logarithm of erfc is nearly a parabola there.
fn erfcinv(q: f64) -> f64 {
    if q == 0.0 {
        return f64::INFINITY;
    }
    let improve = |x: f64, _| {
        let tail = erfc(x);
        if tail == 0.0 { x } else { x + log(tail / q) * exp(log(tail) + x * x) / FRAC_2_SQRT_PI }
    };
    (0..NEWTON_STEPS).fold(sqrt(-log(q) - log(-PI * log(q)) / 2.0), improve)
}

/// The point below which a standard normal variable falls with probability `p`.
pub(crate) fn ndtri(p: f64) -> f64 {
    SQRT_2 * if p < 0.25 { -erfcinv(2.0 * p) } else { erfinv(2.0 * p - 1.0) }
}

pub fn softplus(x: f64) -> f64 {
    libm::log1p(exp(-x.abs())) + x.max(0.0)
}
