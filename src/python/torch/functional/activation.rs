//! Activation functions, and softmax.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use stepfold_ops::primitive::{Function, ReduceKind, Term, functions as f};
use stepfold_tensor::Scalar::Float;
use stepfold_trace::ValueId;

use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::array::pointwise::{self, Domain};
use crate::builtin::{Builtin, function};
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::torch::pointwise::{CLIP, keeping_first, of_numbers};
use crate::torch::{Along, floats, stage, tensor, untracked, widened};
use crate::value::Value;

pub const SOFTMAX: &str =
    "Turns {0} into positive weights that add up to 1 {along}. A greater cell gets a greater share.";
pub const LOG_SOFTMAX: &str = "Takes the logarithm of the softmax of {0} {along}, without overflowing on the way.";

pub static TABLE: &[Builtin] = &[
    function("softmax(input, dim=None, [_stacklevel=3], dtype=None)", SOFTMAX, softmax),
    function("log_softmax(input, dim=None, [_stacklevel=3], dtype=None)", LOG_SOFTMAX, softmax),
    function("relu(input, inplace=False)", "Keeps the positive cells of {0}, and puts 0 for the rest.", |py, args| {
        of_numbers(py, args, &f::RELU).and_then(|result| in_place_if_asked(py, args, result))
    }),
    function("relu6(input, inplace=False)", "Holds each cell of {0} between 0 and 6.", |py, args| {
        of_numbers(py, args, &RELU6).and_then(|result| in_place_if_asked(py, args, result))
    }),
    function("sigmoid(input)", "Squashes each cell of {0} to between 0 and 1.", |py, args| {
        pointwise::unary(py, args, &f::SIGMOID, Domain::Floats)
    }),
    function("tanh(input)", "Squashes each cell of {0} to between −1 and 1.", |py, args| {
        pointwise::unary(py, args, &f::TANH, Domain::Floats)
    }),
    function("softsign(input)", "Divides each cell of {0} by 1 plus its size.", |py, args| {
        activate(py, args, &f::SOFTSIGN, &[])
    }),
    function(
        "leaky_relu(input, negative_slope=0.01, inplace=False)",
        "Keeps the positive cells of {0}, and multiplies the rest by {negative_slope}.",
        |py, args| activate(py, args, &LEAKY_RELU, &["negative_slope"]),
    ),
    function(
        "elu(input, alpha=1.0, inplace=False)",
        "Keeps the positive cells of {0}, and bends the rest towards −{alpha}.",
        |py, args| activate(py, args, &ELU, &["alpha"]),
    ),
    function(
        "selu(input, inplace=False)",
        "Takes an ELU of {0}, scaled to keep the mean near 0 and the spread near 1.",
        |py, args| activate(py, args, &f::SELU, &[]),
    ),
    function(
        "gelu(input, approximate='none')",
        "Scales each cell of {0} by the chance that a normal draw lies below it: a smooth ReLU.",
        |py, args| {
            activate(py, args, if args.choice(1, &["none", "tanh"])? == "tanh" { &TANH_GELU } else { &GELU }, &[])
        },
    ),
    function("silu(input, inplace=False)", "Scales each cell of {0} by its own sigmoid.", |py, args| {
        activate(py, args, &SILU, &[])
    }),
    function("mish(input, inplace=False)", "Scales each cell of {0} by the tanh of its softplus.", |py, args| {
        activate(py, args, &MISH, &[])
    }),
    function(
        "softplus(input, beta=1.0, threshold=20.0)",
        "Takes log(1 + exp) of each cell of {0}: a smooth ReLU.",
        |py, args| activate(py, args, &SOFTPLUS, &["beta", "threshold"]),
    ),
    function("logsigmoid(input)", "Takes the logarithm of the sigmoid of each cell of {0}.", |py, args| {
        activate(py, args, &LOG_SIGMOID, &[])
    }),
    function(
        "hardtanh(input, min_val=-1.0, max_val=1.0, inplace=False)",
        "Holds each cell of {0} between {min_val} and {max_val}.",
        |py, args| activate(py, args, &HARD_TANH, &["min_val", "max_val"]),
    ),
];

/// The factor inside the tanh that stands in for GELU's erf, and the weight of the cube there.
const TANH_SCALE: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
const CUBE_WEIGHT: f64 = 0.044_715;

static LEAKY_RELU: Function = Function::new("leaky_relu", "leaky_relu({x}, {y})", |p| {
    Float(if p.x.as_f64() > 0.0 { p.x.as_f64() } else { p.x.as_f64() * p.y.as_f64() })
})
.derivative(|g| g.x().is(&f::GREATER, 0.0).select(g.dy, g.dy * g.y()));

static ELU: Function = Function::new("elu", "elu({x}, {y})", |p| {
    Float(if p.x.as_f64() > 0.0 { p.x.as_f64() } else { p.y.as_f64() * libm::expm1(p.x.as_f64()) })
})
.derivative(|g| g.x().is(&f::GREATER, 0.0).select(g.dy, g.chain(g.y() * g.x().then(&f::EXP))));

static GELU: Function =
    Function::new("gelu", "{x} × Φ({x})", |p| Float(gelu(p.x.as_f64()))).on_floats(gelu).derivative(|g| {
        let x = g.x();
        g.chain(0.5 * (x * -FRAC_1_SQRT_2).then(&f::ERFC) + x * (-0.5 * x.square()).then(&f::EXP) * (TANH_SCALE / 2.0))
    });

static TANH_GELU: Function =
    Function::new("gelu", "gelu({x})", |p| Float(tanh_gelu(p.x.as_f64()))).on_floats(tanh_gelu).derivative(|g| {
        let x = g.x();
        let tanh = (TANH_SCALE * (x + CUBE_WEIGHT * x * x.square())).then(&f::TANH);
        g.chain(0.5 * (1.0 + tanh + x * (1.0 - tanh.square()) * TANH_SCALE * (1.0 + 3.0 * CUBE_WEIGHT * x.square())))
    });

static SILU: Function =
    Function::new("silu", "{x} × sigmoid({x})", |p| Float(silu(p.x.as_f64()))).on_floats(silu).derivative(|g| {
        let sigmoid = g.x().then(&f::SIGMOID);
        g.chain(sigmoid * (1.0 + g.x() * (1.0 - sigmoid)))
    });

static MISH: Function =
    Function::new("mish", "{x} × tanh(softplus({x}))", |p| Float(p.x.as_f64() * libm::tanh(softplus(p.x.as_f64()))))
        .derivative(|g| {
            let tanh = g.x().then(&f::SOFTPLUS).then(&f::TANH);
            g.chain(tanh + g.x() * g.x().then(&f::SIGMOID) * (1.0 - tanh.square()))
        });

/// Of x, β and the threshold, past which it is x itself.
static SOFTPLUS: Function = Function::new("softplus", "log(1 + exp({y} × {x})) / {y}", |p| {
    let (x, beta) = (p.x.as_f64(), p.y.as_f64());
    Float(if x * beta > p.all[2].as_f64() { x } else { softplus(x * beta) / beta })
})
.derivative(|g| {
    let scaled = g.x() * g.y();
    scaled.map(&f::GREATER, &[g.operands[2]]).select(g.dy, g.chain(scaled.then(&f::SIGMOID)))
});

pub static LOG_SIGMOID: Function =
    Function::new("log_sigmoid", "log(sigmoid({x}))", |p| Float(-softplus(-p.x.as_f64())))
        .derivative(|g| g.chain((-g.x()).then(&f::SIGMOID)));

static RELU6: Function = keeping_first(&f::RELU6, |p| if p.x.as_bool() { (f::RELU6.formula.apply)(p) } else { p.x });

/// No gradient flows on a bound.
static HARD_TANH: Function = CLIP.derivative(|g| {
    let is_held = g.x().map(&f::LESS_EQUAL, &[g.y()]).map(&f::OR, &[g.x().map(&f::GREATER_EQUAL, &[g.operands[2]])]);
    g.dy.only_where(is_held.then(&f::NOT))
});

fn gelu(x: f64) -> f64 {
    0.5 * x * libm::erfc(-x * FRAC_1_SQRT_2)
}

fn tanh_gelu(x: f64) -> f64 {
    0.5 * x * (1.0 + libm::tanh(TANH_SCALE * (x + CUBE_WEIGHT * x * x * x)))
}

fn silu(x: f64) -> f64 {
    x / (1.0 + libm::exp(-x))
}

fn softplus(x: f64) -> f64 {
    x.max(0.0) + libm::log1p(libm::exp(-x.abs()))
}

/// The function's further operands are the numbers in these arguments.
fn activate(py: &mut Interpreter, args: &Arguments, function: &'static Function, settings: &[&str]) -> Result<Value> {
    let (input, x) = (args.array(py, 0)?, floats(py, args, 0)?);
    let mut operands = vec![widened(py, x)?];
    for &setting in settings {
        let number = args.float(py, setting)?;
        operands.push(py.number_like(operands[0], number));
    }
    let value = py.map(function, &operands)?;
    let value = py.cast(value, input.dtype())?;
    py.result_like(PyTorch, value, &[&input]).and_then(|result| in_place_if_asked(py, args, result))
}

pub(super) fn in_place_if_asked(py: &mut Interpreter, args: &Arguments, result: Value) -> Result<Value> {
    if !args.flag(py, "inplace")? {
        return Ok(result);
    }
    let input = args.array(py, 0)?;
    py.write_result(&input, &result).map(|()| input.into())
}

/// The greatest cell along an axis. Subtracting it changes no softmax, so no gradient needs to go through it.
fn greatest(py: &mut Interpreter, x: ValueId, axis: usize) -> Result<ValueId> {
    untracked(py, |py| py.reduce(ReduceKind::Max, x, &[axis], true))
}

fn total<'b>(x: Term<'b>, axis: usize) -> Term<'b> {
    x.reduce(ReduceKind::Sum, &[axis], true)
}

/// A softmax that is one stage of a larger op.
pub fn plain_softmax(py: &mut Interpreter, x: ValueId, axis: usize) -> Result<ValueId> {
    let greatest = greatest(py, x, axis)?;
    py.formula(&[x, greatest], |t| {
        let powers = (t[0] - t[1]).then(&f::EXP);
        powers / total(powers, axis)
    })
}

pub fn plain_log_softmax(py: &mut Interpreter, x: ValueId, axis: usize) -> Result<ValueId> {
    let greatest = greatest(py, x, axis)?;
    py.formula(&[x, greatest], |t| {
        let shifted = t[0] - t[1];
        shifted - total(shifted.then(&f::EXP), axis).then(&f::LOG)
    })
}

/// `softmax` or `log_softmax`, by the function's name.
pub fn softmax(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let x = args.tensor(py, 0)?;
    let dtype = args.dtype("dtype")?.unwrap_or(py.dtype(x));
    if !dtype.is_float() {
        raise!(
            RuntimeError,
            "{} needs floats, and this tensor is {dtype}. Convert it first, with .float().",
            args.name
        );
    }
    let mut args = args.clone();
    if args["dim"].is_none() {
        let dim = i64::from(!matches!(py.rank(x), 0 | 1 | 3));
        py.describe(format!(
            "Takes the {} of {{0}} along dim {dim}, which PyTorch picks when none is named.",
            args.name
        ));
        args.set("dim", dim.into());
    }
    let x = py.cast(x, dtype).and_then(|x| widened(py, x))?;
    let along = Along::of(py, &args, x)?;
    let (x, axis) = (along.value, along.axis);
    let greatest = greatest(py, x, axis)?;
    py.stage(greatest, "maximum", "Finds the greatest cell along the axis.");
    let sentence = "Subtracts the maximum. That changes no weight, and keeps exp from overflowing.";
    let shifted = stage(py, "shifted", sentence, &[x, greatest], |t| t[0] - t[1])?;
    let powers =
        stage(py, "exp", "Raises e to each cell, which makes it positive.", &[shifted], |t| t[0].then(&f::EXP))?;
    let sum = stage(py, "sum", "Adds up the powers along the axis.", &[powers], |t| total(t[0], axis))?;
    let value = if args.name == "softmax" {
        stage(py, "weights", "Divides each power by the sum, so that they add up to 1.", &[powers, sum], |t| {
            t[0] / t[1]
        })?
    } else {
        let sentence = "Subtracts the logarithm of the sum from each shifted cell.";
        stage(py, "log weights", sentence, &[shifted, sum], |t| t[0] - t[1].then(&f::LOG))?
    };
    let value = py.cast(value, dtype)?;
    along.restore(py, value, true).and_then(|value| tensor(py, value))
}
