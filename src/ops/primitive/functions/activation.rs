//! The activation functions of neural networks.

use super::{ABS, AND, EXP, GREATER, LESS, LESS_EQUAL, when};
use crate::Attr;
use crate::math::{self, mul, routines, special};
use crate::primitive::{Function, Kernel, Point};
use stepfold_kernels::Operation;
use stepfold_tensor::Scalar::{self, Float, Int};

pub(crate) const SELU_SCALE: f64 = 1.050_700_987_355_480_5;
/// The scale times Selu's α: how far below zero Selu can go.
pub(crate) const SELU_DEPTH: f64 = 1.758_099_340_847_376_8;

pub static RELU: Function = Function::new("relu", "max({x}, 0)", |p| if math::is_negative(p.x) { Int(0) } else { p.x })
    .typed(Operation::Relu)
    .remarking(|p| when(math::is_negative(p.x), "Every negative element becomes the same 0."))
    .derivative(|g| g.x().is(&LESS_EQUAL, 0.0).select(g.dy.number(0.0), g.dy));

pub static RELU6: Function =
    Function::new("relu6", "min(max({x}, 0), 6)", |p| math::minimum(math::maximum(p.x, Int(0)), Int(6)))
        .on_floats(|x| if x <= 0.0 { 0.0 } else { x.clamp(0.0, 6.0) })
        .derivative(|g| g.dy.only_where(g.x().is(&GREATER, 0.0).map(&AND, &[g.x().is(&LESS, 6.0)])));

/// Its slope below zero is the attribute `alpha`.
pub static LEAKY_RELU: Function = Function::new("leaky_relu", "leaky_relu({x})", |p| leak(p, p.x, p.x))
    .remarking(|p| when(math::is_negative(p.x), "It is negative, so it is multiplied by alpha."))
    .derivative(|g| {
        g.x().is(&GREATER, 0.0).select(g.dy, g.dy * g.attrs.get("alpha").and_then(Attr::as_float).unwrap_or(0.0))
    });

pub static ELU: Function =
    Function::new("elu", "elu({x})", |p| if math::is_negative(p.x) { math::expm1(p.x) } else { p.x })
        .on_floats(|x| if x < 0.0 { libm::expm1(x) } else { x })
        .remarking(|p| when(math::is_negative(p.x), "Below zero the result is exp(x) − 1."))
        .derivative(|g| g.x().is(&GREATER, 0.0).select(g.dy, g.chain(g.x().then(&EXP))));

pub static SELU: Function = Function::new("selu", "selu({x})", selu)
    .remarking(|p| when(math::is_negative(p.x), "Below zero the result is about 1.758 × (exp(x) − 1)."))
    .derivative(|g| g.chain(g.x().is(&GREATER, 0.0).select(g.x().number(SELU_SCALE), SELU_DEPTH * g.x().then(&EXP))));

pub static SIGMOID: Function = Function::new("sigmoid", "1 / (1 + exp(−{x}))", |p| routines::sigmoid(p.x, p.dtype))
    .kernel(Kernel::Routine(Operation::Sigmoid, |x| math::sigmoid(Float(x)).as_f64()))
    .remarking(|p| {
        let is_saturated = p.x.is_finite() && routines::sigmoid(p.x, p.dtype).to(p.dtype) == Float(1.0);
        when(is_saturated, "The result has saturated: larger inputs round to the same 1.")
    })
    .derivative(|g| g.chain(g.result * (1.0 - g.result)));

pub static SOFTPLUS: Function = Function::new("softplus", "log(1 + exp({x}))", |p| math::real(special::softplus, p.x))
    .on_floats(special::softplus)
    .remarking(|p| {
        let overflows = p.x.is_finite() && !math::exp(p.x).to(p.dtype).is_finite();
        when(overflows, "exp(x) would overflow, so the result is found as x + log(1 + exp(−x)).")
    })
    .derivative(|g| g.chain(g.x().then(&SIGMOID)));

pub static SOFTSIGN: Function =
    Function::new("softsign", "{x} / (1 + |{x}|)", |p| math::real(|x| x / (1.0 + x.abs()), p.x))
        .derivative(|g| g.dy / (1.0 + g.x().then(&ABS)).square());

pub(crate) fn leak(p: &Point, value: Scalar, feature: Scalar) -> Scalar {
    if feature.as_f64() > 0.0 { value } else { mul(value, Float(p.setting("alpha"))) }
}

fn selu(p: &Point) -> Scalar {
    math::real(|x| if x < 0.0 { SELU_DEPTH * libm::expm1(x) } else { SELU_SCALE * x }, p.x)
}
