//! Roots, exponentials, trigonometry and the special functions.

use std::f64::consts::{FRAC_2_SQRT_PI, SQRT_2};

use super::when;
use crate::math::{self, routines, special};
use crate::primitive::{Backward, Function, Kernel, Point, Term};
use stepfold_kernels::Operation;
use stepfold_tensor::Scalar::{self, Float};

pub static SQRT: Function = Function::new("sqrt", "√{x}", |p| math::sqrt(p.x))
    .typed(Operation::Sqrt)
    .remarking(|p| outside(p, 0.0, f64::INFINITY))
    .derivative(|g| g.dy / (2.0 * g.result).conj());

pub static RSQRT: Function = Function::new("rsqrt", "1 / √{x}", |p| math::rsqrt(p.x))
    .on_floats(|x| 1.0 / libm::sqrt(x))
    .remarking(|p| outside(p, 0.0, f64::INFINITY))
    .derivative(|g| g.chain(-0.5 * g.result * g.result.square()));

pub static EXP: Function = Function::new("exp", "exp({x})", |p| routines::exp(p.x, p.dtype))
    .typed(Operation::Exp)
    .derivative(|g| g.chain(g.result));

pub static EXPM1: Function = Function::new("expm1", "exp({x}) − 1", |p| math::expm1(p.x))
    .on_floats(libm::expm1)
    .remarking(|p| when(is_lost_beside_one(p), "exp alone would round to 1, and leave 0 after the subtraction."))
    .derivative(|g| g.chain(g.x().then(&EXP)));

pub static LOG: Function = Function::new("log", "log({x})", |p| routines::log(p.x, p.dtype))
    .kernel(Kernel::Routine(Operation::Log, libm::log))
    .remarking(|p| outside(p, 0.0, f64::INFINITY))
    .derivative(|g| g.dy / g.x().conj());

pub static LOG1P: Function = Function::new("log1p", "log(1 + {x})", |p| math::log1p(p.x))
    .on_floats(libm::log1p)
    .remarking(|p| {
        when(is_lost_beside_one(p), "1 + x alone would round to 1, whose logarithm is 0.")
            .or_else(|| outside(p, -1.0, f64::INFINITY))
    })
    .derivative(|g| g.dy / (1.0 + g.x()).conj());

pub static SIN: Function =
    Function::new("sin", "sin({x})", |p| math::sin(p.x)).on_floats(libm::sin).derivative(|g| g.chain(g.x().then(&COS)));

pub static COS: Function = Function::new("cos", "cos({x})", |p| math::cos(p.x))
    .on_floats(libm::cos)
    .derivative(|g| g.chain(-g.x().then(&SIN)));

pub static TAN: Function = Function::new("tan", "tan({x})", |p| math::tan(p.x))
    .on_floats(libm::tan)
    .derivative(|g| g.chain(1.0 + g.result.square()));

pub static ASIN: Function = Function::new("asin", "asin({x})", |p| math::asin(p.x))
    .remarking(|p| outside(p, -1.0, 1.0))
    .derivative(|g| g.chain((1.0 - g.x().square()).then(&RSQRT)));

pub static ACOS: Function = Function::new("acos", "acos({x})", |p| math::acos(p.x))
    .remarking(|p| outside(p, -1.0, 1.0))
    .derivative(|g| g.chain(-(1.0 - g.x().square()).then(&RSQRT)));

pub static ATAN: Function = Function::new("atan", "atan({x})", |p| math::atan(p.x))
    .on_floats(libm::atan)
    .derivative(|g| g.dy / (1.0 + g.x().square()).conj());

pub static SINH: Function = Function::new("sinh", "sinh({x})", |p| math::sinh(p.x))
    .on_floats(libm::sinh)
    .derivative(|g| g.chain(g.x().then(&COSH)));

pub static COSH: Function = Function::new("cosh", "cosh({x})", |p| math::cosh(p.x))
    .on_floats(libm::cosh)
    .derivative(|g| g.chain(g.x().then(&SINH)));

pub static TANH: Function = Function::new("tanh", "tanh({x})", |p| routines::tanh(p.x, p.dtype))
    .typed(Operation::Tanh)
    .remarking(|p| {
        let is_saturated = p.x.is_finite() && math::abs(routines::tanh(p.x, p.dtype).to(p.dtype)) == Float(1.0);
        when(is_saturated, "The result has saturated: larger inputs round to the same value.")
    })
    .derivative(|g| g.chain(1.0 - g.result.square()));

pub static ASINH: Function =
    Function::new("asinh", "asinh({x})", |p| math::asinh(p.x)).derivative(|g| g.dy / g.result.then(&COSH).conj());

pub static ACOSH: Function = Function::new("acosh", "acosh({x})", |p| math::acosh(p.x))
    .remarking(|p| outside(p, 1.0, f64::INFINITY))
    .derivative(|g| g.dy / g.result.then(&SINH).conj());

pub static ATANH: Function = Function::new("atanh", "atanh({x})", |p| math::atanh(p.x))
    .remarking(|p| outside(p, -1.0, 1.0))
    .derivative(|g| g.dy / (1.0 - g.x().square()).conj());

pub static ERF: Function = Function::new("erf", "erf({x})", |p| routines::erf(p.x, p.dtype))
    .kernel(Kernel::Routine(Operation::Erf, libm::erf))
    .derivative(|g| g.chain(FRAC_2_SQRT_PI * (-g.x().square()).then(&EXP)));

pub static ERFC: Function = Function::new("erfc", "erfc({x})", |p| math::real(libm::erfc, p.x))
    .on_floats(libm::erfc)
    .derivative(|g| g.chain(-FRAC_2_SQRT_PI * (-g.x().square()).then(&EXP)));

pub static ERFINV: Function = Function::new("erfinv", "erfinv({x})", |p| math::real(special::erfinv, p.x))
    .remarking(|p| outside(p, -1.0, 1.0))
    .derivative(|g| g.chain(g.result.square().then(&EXP) / FRAC_2_SQRT_PI));

pub static NDTRI: Function = Function::new("ndtri", "ndtri({x})", |p| math::real(special::ndtri, p.x))
    .remarking(|p| outside(p, 0.0, 1.0))
    .derivative(|g| g.chain(2.0 * SQRT_2 / FRAC_2_SQRT_PI * (g.result.square() / 2.0).then(&EXP)));

pub static LGAMMA: Function = Function::new("lgamma", "log |Γ({x})|", |p| math::real(libm::lgamma, p.x))
    .remarking(|p| {
        reflection(p, |x, mirror| {
            let sine = p.show(Float(libm::sin(std::f64::consts::PI * (p.x.as_f64() % 2.0)).abs()));
            format!("log π − log |sin(π × {x})| − log Γ({mirror}), where the sine's size is {sine}")
        })
    })
    .derivative(|g| g.chain(g.x().then(&DIGAMMA)));

pub static DIGAMMA: Function = Function::new("digamma", "ψ({x})", |p| math::real(special::digamma, p.x))
    .remarking(|p| reflection(p, |x, mirror| format!("ψ({mirror}) − π cot(π × {x})")))
    .derivative(|g| g.chain(g.x().number(1.0).map(&POLYGAMMA, &[g.x()])));

pub static POLYGAMMA: Function = Function::new("polygamma", "polygamma({x}, {y})", |p| of_two(special::polygamma, p))
    .derivative(|g| only_by_second(g, || (g.x() + 1.0).map(&POLYGAMMA, &[g.y()])));

pub static ZETA: Function = Function::new("zeta", "ζ({x}, {y})", |p| of_two(special::zeta, p))
    .derivative(|g| only_by_second(g, || -g.x() * (g.x() + 1.0).map(&ZETA, &[g.y()])));

fn only_by_second<'b>(g: &Backward<'b>, slope: impl FnOnce() -> Term<'b>) -> Term<'b> {
    if g.wrt == 1 { g.chain(slope()) } else { g.dy.refuse("The function has no gradient in its first operand.") }
}

fn of_two(function: fn(f64, f64) -> f64, p: &Point) -> Scalar {
    Float(function(p.x.as_f64(), p.y.as_f64()))
}

fn outside(p: &Point, least: f64, greatest: f64) -> Option<String> {
    let Float(x) = p.x else { return None };
    let range = if greatest.is_finite() { format!("from {least} to {greatest}") } else { format!("from {least} up") };
    (x < least || x > greatest).then(|| format!("The function has real values only {range}."))
}

fn is_lost_beside_one(p: &Point) -> bool {
    p.x.as_bool() && math::add(p.x, Float(1.0)).to(p.dtype) == Float(1.0)
}

/// `formula` is given x and 1 − x.
fn reflection(p: &Point, formula: impl Fn(&str, &str) -> String) -> Option<String> {
    let x = p.x.as_f64();
    if special::is_pole(x) {
        return when(x.is_finite(), "The gamma function has a pole at zero and at each negative whole number.");
    }
    let formula = || formula(&p.show(p.x), &p.show(Float(1.0 - x)));
    (x < 0.5).then(|| format!("Below 0.5 the value follows by reflection: it equals {}.", formula()))
}
