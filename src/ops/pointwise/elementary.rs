//! Roots, exponentials, trigonometry and the special functions.

use std::f64::consts::{FRAC_2_SQRT_PI, SQRT_2};

use super::{binary, unary};
use crate::primitive::Function;
use crate::primitive::functions::{
    ACOS, ACOSH, ASIN, ASINH, ATAN, ATANH, COS, COSH, DIGAMMA, ERF, ERFC, ERFINV, EXP, EXPM1, LGAMMA, LOG, LOG1P,
    NDTRI, POLYGAMMA, RSQRT, SIN, SINH, SQRT, TAN, TANH, ZETA,
};
use crate::{Gradient, Input, OpDef};
use stepfold_tensor::DType::Float32;
use stepfold_tensor::DTypes;

const ANGLES: &[&str] = &["[0, 0.5235988, 1.5707964, 3.1415927]"];
const RATIOS: &[&str] = &["[-1, 0, 0.5, 1, 2]"];
const SPREAD: &[&str] = &["[-2, 0, 0.5, 3, 100]"];
const POSITIVES: &[&str] = &["[0.25, 1, 9, 0, -1]"];
const GAMMA_POINTS: &[&str] = &["[5, 1, 0.5, 0.25, -1.5, -2]"];

pub static OPS: &[OpDef] = &[
    analytic("Sqrt", POSITIVES, SQRT)
        .help("Takes the square root of each element.")
        .derivative(|g| g.result().op("SqrtGrad", &[g.dy()])),
    analytic("Rsqrt", POSITIVES, RSQRT)
        .help("Divides 1 by the square root of each element.")
        .derivative(|g| g.result().op("RsqrtGrad", &[g.dy()])),
    analytic("Exp", &["[0, 1, -1, 88, 89, -104]"], EXP)
        .saturating()
        .help("Raises e to the power of each element.")
        .derivative(|g| g.chain(g.result())),
    analytic("Expm1", &["[1e-10, 0.001, 1, -20]"], EXPM1)
        .saturating()
        .help("Gives exp(x) − 1, and stays accurate where x is tiny.")
        .derivative(|g| g.chain(g.x().then("Exp"))),
    analytic("Log", POSITIVES, LOG)
        .help("Takes the natural logarithm of each element.")
        .derivative(|g| g.chain(g.x().then("Reciprocal"))),
    analytic("Log1p", &["[1e-10, 0.001, 1, -1]"], LOG1P)
        .help("Gives log(1 + x), and stays accurate where x is tiny.")
        .derivative(|g| g.chain((1.0 + g.x()).then("Reciprocal"))),
    analytic("Sin", ANGLES, SIN)
        .help("Takes the sine of each angle, in radians.")
        .derivative(|g| g.chain(g.x().then("Cos"))),
    analytic("Cos", ANGLES, COS)
        .help("Takes the cosine of each angle, in radians.")
        .derivative(|g| g.chain(-g.x().then("Sin"))),
    analytic("Tan", ANGLES, TAN)
        .help("Takes the tangent of each angle, in radians.")
        .derivative(|g| g.chain(g.x().then("Cos").then("Reciprocal").square())),
    analytic("Asin", RATIOS, ASIN)
        .help("Finds the angle from -π/2 to π/2 whose sine is each element.")
        .derivative(|g| g.dy() * (1.0 - g.x().conj().square()).then("Rsqrt")),
    analytic("Acos", RATIOS, ACOS)
        .help("Finds the angle from 0 to π whose cosine is each element.")
        .derivative(|g| -g.dy() * (1.0 - g.x().conj().square()).then("Rsqrt")),
    analytic("Atan", &["[-1, 0, 1, 100, inf]"], ATAN)
        .help("Finds the angle from -π/2 to π/2 whose tangent is each element.")
        .derivative(|g| g.chain((1.0 + g.x().square()).then("Reciprocal"))),
    analytic("Sinh", SPREAD, SINH)
        .saturating()
        .help("Takes the hyperbolic sine of each element.")
        .derivative(|g| g.chain(g.x().then("Cosh"))),
    analytic("Cosh", SPREAD, COSH)
        .saturating()
        .help("Takes the hyperbolic cosine of each element.")
        .derivative(|g| g.chain(g.x().then("Sinh"))),
    analytic("Tanh", &["[-2, 0, 0.5, 10, 20]"], TANH)
        .saturating()
        .help("Squashes each element into the range from -1 to 1.")
        .derivative(|g| g.result().conj().op("TanhGrad", &[g.dy()])),
    analytic("Asinh", SPREAD, ASINH)
        .help("Undoes the hyperbolic sine of each element.")
        .derivative(|g| g.dy() / g.result().then("Cosh").conj()),
    analytic("Acosh", &["[1, 2, 10, 0.5]"], ACOSH)
        .help("Undoes the hyperbolic cosine of each element.")
        .derivative(|g| g.dy() / g.result().then("Sinh").conj()),
    analytic("Atanh", RATIOS, ATANH)
        .help("Undoes the hyperbolic tangent of each element.")
        .derivative(|g| g.chain((1.0 - g.x().square()).then("Reciprocal"))),
    unary("Erf", DTypes::FLOAT, ERF)
        .saturating()
        .help("Gives the error function: the area under a bell curve between -x and x.")
        .shown_on(Float32, &["[-1, 0, 0.5, 2, 5]"])
        .derivative(|g| g.dy() * FRAC_2_SQRT_PI * (-g.x().square()).then("Exp")),
    unary("Erfc", DTypes::FLOAT, ERFC)
        .saturating()
        .help("Gives 1 − erf(x), and stays accurate in the tail.")
        .shown_on(Float32, &["[-1, 0, 0.5, 2, 5]"])
        .derivative(|g| g.dy() * -FRAC_2_SQRT_PI * (-g.x().square()).then("Exp")),
    unary("Erfinv", DTypes::FLOAT, ERFINV)
        .help("Undoes the error function of each element.")
        .shown_on(Float32, RATIOS)
        .derivative(|g| g.dy() / FRAC_2_SQRT_PI * g.result().square().then("Exp")),
    unary("Ndtri", DTypes::FLOAT, NDTRI)
        .help("Finds the point below which a standard normal variable falls with each probability.")
        .shown_on(Float32, &["[0.025, 0.5, 0.975, 1, 1.5]"])
        .derivative(|g| g.dy() * (2.0 * SQRT_2 / FRAC_2_SQRT_PI) * (g.result().square() / 2.0).then("Exp")),
    unary("Lgamma", DTypes::FLOAT, LGAMMA)
        .help("Takes the logarithm of the gamma function's magnitude: log((x − 1)!) for a whole x.")
        .shown_on(Float32, GAMMA_POINTS)
        .derivative(|g| g.dy() * g.x().then("Digamma")),
    unary("Digamma", DTypes::FLOAT, DIGAMMA)
        .help("Gives the slope of Lgamma at each element.")
        .shown_on(Float32, GAMMA_POINTS)
        .derivative(|g| g.dy() * g.x().number(1.0).op("Polygamma", &[g.x()])),
    OpDef {
        inputs: &[Input::data("a", "Order", "Which derivative to take: 0, 1, 2 and so on."), super::X],
        grad: Gradient::Only(1, |g| g.dy() * (g.x() + 1.0).op("Polygamma", &[g.y()])),
        ..binary("Polygamma", DTypes::FLOAT, POLYGAMMA)
    }
    .help("Gives derivative number a of Digamma at x.")
    .shown_on(Float32, &["[[0], [1], [2]]", "[0.5, 1, 4]"]),
    OpDef {
        inputs: &[Input::data("x", "Power", "The power, above 1."), Input::data("q", "Start", "The first base.")],
        grad: Gradient::Only(1, |g| g.dy() * -g.x() * (g.x() + 1.0).op("Zeta", &[g.y()])),
        ..binary("Zeta", DTypes::FLOAT, ZETA)
    }
    .help("Adds up 1 / (q + k) to the power x, over every whole k from 0.")
    .shown_on(Float32, &["[2, 3, 4, 1]", "1"]),
];

const fn analytic(name: &'static str, example: &'static [&'static str], function: Function) -> OpDef {
    unary(name, DTypes::INEXACT, function).shown_on(Float32, example)
}
