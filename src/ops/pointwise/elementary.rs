//! Roots, exponentials, trigonometry and the special functions.

use std::f64::consts::{FRAC_2_SQRT_PI, SQRT_2};

use super::{Point, binary, unary, when};
use crate::math::{self, special};
use crate::{Gradient, Input, OpDef};
use stepfold_tensor::DType::Float32;
use stepfold_tensor::Scalar::Float;
use stepfold_tensor::{DTypes, Scalar};

const ANGLES: &[&str] = &["[0, 0.5235988, 1.5707964, 3.1415927]"];
const RATIOS: &[&str] = &["[-1, 0, 0.5, 1, 2]"];
const SPREAD: &[&str] = &["[-2, 0, 0.5, 3, 100]"];
const POSITIVES: &[&str] = &["[0.25, 1, 9, 0, -1]"];
const GAMMA_POINTS: &[&str] = &["[5, 1, 0.5, 0.25, -1.5, -2]"];

pub static OPS: &[OpDef] = &[
    analytic("Sqrt", "√{x}", POSITIVES, |p| math::sqrt(p.x))
        .help("Takes the square root of each element.")
        .remarking(|p| outside(p, 0.0, f64::INFINITY))
        .derivative(|g| g.result().op("SqrtGrad", &[g.dy()])),
    analytic("Rsqrt", "1 / √{x}", POSITIVES, |p| math::rsqrt(p.x))
        .help("Divides 1 by the square root of each element.")
        .remarking(|p| outside(p, 0.0, f64::INFINITY))
        .derivative(|g| g.result().op("RsqrtGrad", &[g.dy()])),
    analytic("Exp", "exp({x})", &["[0, 1, -1, 88, 89, -104]"], |p| math::exp(p.x))
        .saturating()
        .help("Raises e to the power of each element.")
        .derivative(|g| g.chain(g.result())),
    analytic("Expm1", "exp({x}) − 1", &["[1e-10, 0.001, 1, -20]"], |p| math::expm1(p.x))
        .saturating()
        .help("Gives exp(x) − 1, and stays accurate where x is tiny.")
        .remarking(|p| when(is_lost_beside_one(p), "exp alone would round to 1, and leave 0 after the subtraction."))
        .derivative(|g| g.chain(g.x().then("Exp"))),
    analytic("Log", "log({x})", POSITIVES, |p| math::log(p.x))
        .help("Takes the natural logarithm of each element.")
        .remarking(|p| outside(p, 0.0, f64::INFINITY))
        .derivative(|g| g.chain(g.x().then("Reciprocal"))),
    analytic("Log1p", "log(1 + {x})", &["[1e-10, 0.001, 1, -1]"], |p| math::log1p(p.x))
        .help("Gives log(1 + x), and stays accurate where x is tiny.")
        .remarking(|p| {
            when(is_lost_beside_one(p), "1 + x alone would round to 1, whose logarithm is 0.")
                .or_else(|| outside(p, -1.0, f64::INFINITY))
        })
        .derivative(|g| g.chain((1.0 + g.x()).then("Reciprocal"))),
    analytic("Sin", "sin({x})", ANGLES, |p| math::sin(p.x))
        .help("Takes the sine of each angle, in radians.")
        .derivative(|g| g.chain(g.x().then("Cos"))),
    analytic("Cos", "cos({x})", ANGLES, |p| math::cos(p.x))
        .help("Takes the cosine of each angle, in radians.")
        .derivative(|g| g.chain(-g.x().then("Sin"))),
    analytic("Tan", "tan({x})", ANGLES, |p| math::tan(p.x))
        .help("Takes the tangent of each angle, in radians.")
        .derivative(|g| g.chain(g.x().then("Cos").then("Reciprocal").square())),
    analytic("Asin", "asin({x})", RATIOS, |p| math::asin(p.x))
        .help("Finds the angle from -π/2 to π/2 whose sine is each element.")
        .remarking(|p| outside(p, -1.0, 1.0))
        .derivative(|g| g.dy() * (1.0 - g.x().conj().square()).then("Rsqrt")),
    analytic("Acos", "acos({x})", RATIOS, |p| math::acos(p.x))
        .help("Finds the angle from 0 to π whose cosine is each element.")
        .remarking(|p| outside(p, -1.0, 1.0))
        .derivative(|g| -g.dy() * (1.0 - g.x().conj().square()).then("Rsqrt")),
    analytic("Atan", "atan({x})", &["[-1, 0, 1, 100, inf]"], |p| math::atan(p.x))
        .help("Finds the angle from -π/2 to π/2 whose tangent is each element.")
        .derivative(|g| g.chain((1.0 + g.x().square()).then("Reciprocal"))),
    analytic("Sinh", "sinh({x})", SPREAD, |p| math::sinh(p.x))
        .saturating()
        .help("Takes the hyperbolic sine of each element.")
        .derivative(|g| g.chain(g.x().then("Cosh"))),
    analytic("Cosh", "cosh({x})", SPREAD, |p| math::cosh(p.x))
        .saturating()
        .help("Takes the hyperbolic cosine of each element.")
        .derivative(|g| g.chain(g.x().then("Sinh"))),
    analytic("Tanh", "tanh({x})", &["[-2, 0, 0.5, 10, 20]"], |p| math::tanh(p.x))
        .saturating()
        .help("Squashes each element into the range from -1 to 1.")
        .remarking(|p| {
            let is_saturated = p.x.is_finite() && math::abs(math::tanh(p.x).to(p.dtype)) == Float(1.0);
            when(is_saturated, "The result has saturated: larger inputs round to the same value.")
        })
        .derivative(|g| g.result().conj().op("TanhGrad", &[g.dy()])),
    analytic("Asinh", "asinh({x})", SPREAD, |p| math::asinh(p.x))
        .help("Undoes the hyperbolic sine of each element.")
        .derivative(|g| g.dy() / g.result().then("Cosh").conj()),
    analytic("Acosh", "acosh({x})", &["[1, 2, 10, 0.5]"], |p| math::acosh(p.x))
        .help("Undoes the hyperbolic cosine of each element.")
        .remarking(|p| outside(p, 1.0, f64::INFINITY))
        .derivative(|g| g.dy() / g.result().then("Sinh").conj()),
    analytic("Atanh", "atanh({x})", RATIOS, |p| math::atanh(p.x))
        .help("Undoes the hyperbolic tangent of each element.")
        .remarking(|p| outside(p, -1.0, 1.0))
        .derivative(|g| g.chain((1.0 - g.x().square()).then("Reciprocal"))),
    unary("Erf", DTypes::FLOAT, "erf({x})", |p| math::real(libm::erf, p.x))
        .saturating()
        .help("Gives the error function: the area under a bell curve between -x and x.")
        .shown_on(Float32, &["[-1, 0, 0.5, 2, 5]"])
        .derivative(|g| g.dy() * FRAC_2_SQRT_PI * (-g.x().square()).then("Exp")),
    unary("Erfc", DTypes::FLOAT, "erfc({x})", |p| math::real(libm::erfc, p.x))
        .saturating()
        .help("Gives 1 − erf(x), and stays accurate in the tail.")
        .shown_on(Float32, &["[-1, 0, 0.5, 2, 5]"])
        .derivative(|g| g.dy() * -FRAC_2_SQRT_PI * (-g.x().square()).then("Exp")),
    unary("Erfinv", DTypes::FLOAT, "erfinv({x})", |p| math::real(special::erfinv, p.x))
        .help("Undoes the error function of each element.")
        .shown_on(Float32, RATIOS)
        .remarking(|p| outside(p, -1.0, 1.0))
        .derivative(|g| g.dy() / FRAC_2_SQRT_PI * g.result().square().then("Exp")),
    unary("Ndtri", DTypes::FLOAT, "ndtri({x})", |p| math::real(special::ndtri, p.x))
        .help("Finds the point below which a standard normal variable falls with each probability.")
        .shown_on(Float32, &["[0.025, 0.5, 0.975, 1, 1.5]"])
        .remarking(|p| outside(p, 0.0, 1.0))
        .derivative(|g| g.dy() * (2.0 * SQRT_2 / FRAC_2_SQRT_PI) * (g.result().square() / 2.0).then("Exp")),
    unary("Lgamma", DTypes::FLOAT, "log |Γ({x})|", |p| math::real(libm::lgamma, p.x))
        .help("Takes the logarithm of the gamma function's magnitude: log((x − 1)!) for a whole x.")
        .shown_on(Float32, GAMMA_POINTS)
        .remarking(|p| {
            reflection(p, |x, mirror| {
                let sine = p.show(Float(libm::sin(std::f64::consts::PI * (p.x.as_f64() % 2.0)).abs()));
                format!("log π − log |sin(π × {x})| − log Γ({mirror}), where the sine's size is {sine}")
            })
        })
        .derivative(|g| g.dy() * g.x().then("Digamma")),
    unary("Digamma", DTypes::FLOAT, "ψ({x})", |p| math::real(special::digamma, p.x))
        .help("Gives the slope of Lgamma at each element.")
        .shown_on(Float32, GAMMA_POINTS)
        .remarking(|p| reflection(p, |x, mirror| format!("ψ({mirror}) − π cot(π × {x})")))
        .derivative(|g| g.dy() * g.x().number(1.0).op("Polygamma", &[g.x()])),
    OpDef {
        inputs: &[Input::data("a", "Order", "Which derivative to take: 0, 1, 2 and so on."), super::X],
        grad: Gradient::Only(1, |g| g.dy() * (g.x() + 1.0).op("Polygamma", &[g.y()])),
        ..binary("Polygamma", DTypes::FLOAT, "polygamma({x}, {y})", |p| of_two(special::polygamma, p))
    }
    .help("Gives derivative number a of Digamma at x.")
    .shown_on(Float32, &["[[0], [1], [2]]", "[0.5, 1, 4]"]),
    OpDef {
        inputs: &[Input::data("x", "Power", "The power, above 1."), Input::data("q", "Start", "The first base.")],
        grad: Gradient::Only(1, |g| g.dy() * -g.x() * (g.x() + 1.0).op("Zeta", &[g.y()])),
        ..binary("Zeta", DTypes::FLOAT, "ζ({x}, {y})", |p| of_two(special::zeta, p))
    }
    .help("Adds up 1 / (q + k) to the power x, over every whole k from 0.")
    .shown_on(Float32, &["[2, 3, 4, 1]", "1"]),
];

const fn analytic(
    name: &'static str,
    text: &'static str,
    example: &'static [&'static str],
    apply: fn(&Point) -> Scalar,
) -> OpDef {
    unary(name, DTypes::INEXACT, text, apply).shown_on(Float32, example)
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
