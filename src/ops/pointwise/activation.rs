//! The activation functions of neural networks, and the kernels that TensorFlow's gradients are written in.

use super::{binary, formula, unary};
use crate::math::{self, conj, mul, sub};
use crate::primitive::Point;
use crate::primitive::functions::{
    ELU, LEAKY_RELU, RELU, RELU6, SELU, SELU_DEPTH, SELU_SCALE, SIGMOID, SOFTPLUS, SOFTSIGN, leak,
};
use crate::{AttrDef, AttrKind, Family, Grad, Input, OpDef, Value};
use stepfold_tensor::DType::Float32;
use stepfold_tensor::Scalar::{Float, Int};
use stepfold_tensor::{DTypes, Scalar};

const FEATURES: &[&str] = &["[-5, -1, 0, 2, 7]"];
const ALPHA: AttrDef = AttrDef::new("alpha", AttrKind::Float(0.2), "The slope below zero.");

pub static OPS: &[OpDef] = &[
    unary("Relu", DTypes::REAL, RELU)
        .help("Replaces each negative element with zero.")
        .shown_on(Float32, &["[1, -1, -5, 2]"])
        .derivative(|g| g.dy().op("ReluGrad", &[g.result()])),
    unary("Relu6", DTypes::REAL, RELU6)
        .help("Holds each element between 0 and 6.")
        .shown_on(Float32, FEATURES)
        .derivative(|g| g.dy().op("Relu6Grad", &[g.result()])),
    OpDef { attrs: &[ALPHA], ..unary("LeakyRelu", DTypes::FLOAT, LEAKY_RELU) }
        .help("Keeps each positive element, and multiplies the others by alpha.")
        .shown_on(Float32, FEATURES)
        .derivative(|g| g.twin("LeakyReluGrad", &[g.dy(), g.x()])),
    unary("Elu", DTypes::FLOAT, ELU)
        .saturating()
        .help("Keeps each positive element, and bends the others smoothly towards -1.")
        .shown_on(Float32, FEATURES)
        .derivative(|g| g.dy().op("EluGrad", &[g.result()])),
    unary("Selu", DTypes::FLOAT, SELU)
        .saturating()
        .help("Scales Elu so that a layer's mean and variance tend to stay at 0 and 1.")
        .shown_on(Float32, FEATURES)
        .derivative(|g| g.dy().op("SeluGrad", &[g.result()])),
    unary("Sigmoid", DTypes::INEXACT, SIGMOID)
        .saturating()
        .help("Squashes each element into the range from 0 to 1.")
        .shown_on(Float32, &["[-4, 0, 1, 17, 20]"])
        .derivative(|g| g.result().conj().op("SigmoidGrad", &[g.dy()])),
    unary("Softplus", DTypes::FLOAT, SOFTPLUS)
        .saturating()
        .help("Gives log(1 + exp(x)): a Relu with its corner smoothed.")
        .shown_on(Float32, &["[-5, 0, 2, 100]"])
        .derivative(|g| g.dy() * g.x().then("Sigmoid")),
    unary("Softsign", DTypes::FLOAT, SOFTSIGN)
        .help("Squashes each element into the range from -1 to 1, more gently than Tanh.")
        .shown_on(Float32, FEATURES)
        .derivative(|g| g.dy().op("SoftsignGrad", &[g.x()])),
];

pub static GRADIENT_OPS: &[OpDef] = &[
    from_features("ReluGrad", "{x} × [{y} > 0]", |p| gate(p, p.y.as_f64() > 0.0))
        .help("Passes the gradient on where Relu's input was positive."),
    from_features("Relu6Grad", "{x} × [0 < {y} < 6]", |p| gate(p, p.y.as_f64() > 0.0 && p.y.as_f64() < 6.0))
        .help("Passes the gradient on where Relu6's input was between 0 and 6."),
    OpDef { attrs: &[ALPHA], ..from_features("LeakyReluGrad", "{x} × slope({y})", |p| leak(p, p.x, p.y)) }
        .help("Passes the gradient on where LeakyRelu's input was positive, and alpha times it elsewhere."),
    from_features("SoftplusGrad", "{x} × sigmoid({y})", |p| mul(p.x, math::sigmoid(p.y)))
        .saturating()
        .help("Multiplies the gradient by the slope of Softplus at its input.")
        .derivative(|g| {
            let slope = g.y().then("Sigmoid");
            if g.wrt == 0 { g.dy() * slope } else { slope.op("SigmoidGrad", &[g.dy() * g.x()]) }
        }),
    from_features("SoftsignGrad", "{x} / (1 + |{y}|)²", |p| math::div(p.x, square(Float(1.0 + p.y.as_f64().abs()))))
        .help("Multiplies the gradient by the slope of Softsign at its input.")
        .derivative(|g| match g.wrt {
            0 => g.dy().op("SoftsignGrad", &[g.y()]),
            _ => g.dy() * g.result() * -2.0 * g.y().then("Sign") / (1.0 + g.y().then("Abs")),
        }),
    from_outputs("EluGrad", |p| mul(p.x, Float(if p.y.as_f64() < 0.0 { p.y.as_f64() + 1.0 } else { 1.0 })))
        .help("Multiplies the gradient by the slope of Elu, found from its result."),
    from_outputs("SeluGrad", selu_gradient)
        .help("Multiplies the gradient by the slope of Selu, found from its result."),
    from_result("SigmoidGrad", "{y} × {x} × (1 − {x})", |p| mul(p.y, mul(p.x, sub(Int(1), p.x))))
        .help("Multiplies the gradient by the slope of Sigmoid, found from its result.")
        .derivative(|g| second_order(g, 1.0 - g.x() * 2.0)),
    from_result("TanhGrad", "{y} × (1 − {x}²)", |p| mul(p.y, sub(Int(1), square(p.x))))
        .help("Multiplies the gradient by the slope of Tanh, found from its result.")
        .derivative(|g| second_order(g, g.x() * -2.0)),
    from_result("SqrtGrad", "{y} / (2 × {x})", |p| chain(p, math::div(Float(0.5), p.x)))
        .help("Multiplies the gradient by the slope of Sqrt, found from its result.")
        .derivative(|g| second_order(g, -0.5 / g.x().square())),
    from_result("RsqrtGrad", "−{y} × {x}³ / 2", |p| chain(p, mul(mul(p.x, Float(-0.5)), square(p.x))))
        .help("Multiplies the gradient by the slope of Rsqrt, found from its result.")
        .derivative(|g| second_order(g, g.x().square() * -1.5)),
    RECIPROCAL_GRAD,
    OpDef { name: "InvGrad", ..RECIPROCAL_GRAD }.help("An older name for ReciprocalGrad."),
];

const RECIPROCAL_GRAD: OpDef = from_result("ReciprocalGrad", "−{y} × {x}²", |p| chain(p, math::neg(square(p.x))))
    .help("Multiplies the gradient by the slope of Reciprocal, found from its result.")
    .derivative(|g| second_order(g, g.x() * -2.0));

const INCOMING: Input = Input { symbol: "dy", ..Input::data("gradients", "Gradient", "The gradient of the result.") };
const FORWARD_RESULT: Input = Input::data("y", "Result", "What the forward op gave.");

/// A kernel that takes the gradient and the forward op's input. Its slope is taken to be piecewise constant.
const fn from_features(name: &'static str, text: &'static str, apply: fn(&Point) -> Scalar) -> OpDef {
    const INPUTS: &[Input] = &[INCOMING, Input::tensor("features", "What the forward op was given.")];
    OpDef { family: Family::Gradient, inputs: INPUTS, ..binary(name, DTypes::REAL, formula(text, apply)) }
        .shown_on(Float32, &["[10, 20, 30, 40]", "[-1, 0, 2, 7]"])
        .derivative(|g| if g.wrt == 0 { g.twin(g.op.short_name(), &[g.dy(), g.y()]) } else { g.y().then("ZerosLike") })
}

/// A kernel that takes the gradient and the result of Elu or Selu.
const fn from_outputs(name: &'static str, apply: fn(&Point) -> Scalar) -> OpDef {
    const INPUTS: &[Input] = &[INCOMING, Input { name: "outputs", ..FORWARD_RESULT }];
    OpDef { inputs: INPUTS, dtypes: DTypes::FLOAT, ..from_features(name, "{x} × slope({y})", apply) }
        .shown_on(Float32, &["[10, 20, 30, 40]", "[-0.9, -0.5, 0, 2]"])
        .derivative(|g| match g.wrt {
            0 => g.twin(g.op.short_name(), &[g.dy(), g.y()]),
            _ => (g.dy() * g.x()).only_where(g.y().op("Less", &[g.y().number(0.0)])),
        })
}

/// A kernel that takes the forward op's result and then the gradient.
const fn from_result(name: &'static str, text: &'static str, apply: fn(&Point) -> Scalar) -> OpDef {
    const INPUTS: &[Input] = &[FORWARD_RESULT, Input { name: "dy", ..INCOMING }];
    OpDef { family: Family::Gradient, inputs: INPUTS, ..binary(name, DTypes::INEXACT, formula(text, apply)) }
        .shown_on(Float32, &["[0.25, 0.5, 1]", "[10, 20, 30]"])
}

/// The gradient of a [`from_result`] kernel whose slope changes with the forward result at the rate `curvature`.
/// As in TensorFlow, the kernels of Sigmoid and Tanh leave conjugation to their callers.
fn second_order<'t>(g: &Grad<'t>, curvature: Value<'t>) -> Value<'t> {
    let conj =
        |value: Value<'t>| if matches!(g.op.short_name(), "SigmoidGrad" | "TanhGrad") { value } else { value.conj() };
    if g.wrt == 1 { conj(g.x()).op(g.op.short_name(), &[g.dy()]) } else { conj(g.dy()) * g.y() * conj(curvature) }
}

fn square(x: Scalar) -> Scalar {
    mul(x, x)
}

/// Where no gradient comes in, none goes out, even if the slope is infinite.
fn chain(p: &Point, slope: Scalar) -> Scalar {
    if p.y.as_bool() { mul(p.y, conj(slope)) } else { Int(0) }
}

/// A product, not a choice: an infinite gradient becomes NaN where the gate is shut, as in TensorFlow.
fn gate(p: &Point, is_open: bool) -> Scalar {
    mul(p.x, Int(is_open.into()))
}

/// At NaN this takes the other branch than EluGrad, as TensorFlow's kernels do.
fn selu_gradient(p: &Point) -> Scalar {
    mul(p.x, Float(if p.y.as_f64() >= 0.0 { SELU_SCALE } else { p.y.as_f64() + SELU_DEPTH }))
}
