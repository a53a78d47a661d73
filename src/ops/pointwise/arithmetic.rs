//! Arithmetic on two or more operands.

use super::{LEFT, RIGHT, X, binary, broadcast_type, formula, plan_aligned};
use crate::math::{self, add, div, mul, sub};
use crate::primitive::functions::{
    self, ATAN2, COMPLEX, FLOOR_DIV, FLOOR_MOD, MAXIMUM, MINIMUM, MUL, POW, REM, SUB, TRUNC_DIV,
};
use crate::primitive::{Function, Point};
use crate::{AttrDef, AttrKind, Attrs, Grad, Input, OpDef, OpError, OpResult, Signature, Value};
use stepfold_tensor::DType::{Complex64, Complex128, Float32, Float64, Int32};
use stepfold_tensor::Scalar::Int;
use stepfold_tensor::{DTypes, Scalar, TensorType};

const ROW_AND_COLUMN: &[&str] = &["[[10],\n [20]]", "[1, 2, 3]"];
const SIGNED_PAIRS: &[&str] = &["[[7],\n [-7]]", "[2, -2]"];
const CONTESTS: &[&str] = &["[[1, 5, nan],\n [4, 2, 9]]", "3"];
const WITH_ZEROS: &[&str] = &["[0, 0, 2, 3]", "[0, 5, 4, 0]"];

pub static OPS: &[OpDef] = &[
    ADD,
    OpDef { name: "Add", ..ADD }.help("Adds y to x, cell by cell: an older name for AddV2."),
    binary("Sub", DTypes::NUMBER, SUB)
        .help("Subtracts y from x, cell by cell.")
        .shown_on(Float32, ROW_AND_COLUMN)
        .derivative(|g| g.signed_dy()),
    binary("Mul", DTypes::NUMBER, MUL)
        .help("Multiplies x by y, cell by cell.")
        .shown_on(Float32, ROW_AND_COLUMN)
        .commuting()
        .derivative(|g| g.chain(g.other())),
    DIV,
    OpDef { name: "Div", ..DIV }
        .help("Divides x by y, cell by cell. An integer quotient is cut towards zero.")
        .shown_on(Int32, SIGNED_PAIRS),
    quotient("TruncateDiv", TRUNC_DIV).help("Divides x by y and rounds towards zero, as C does.").flat(),
    quotient("FloorDiv", FLOOR_DIV).help("Divides x by y and rounds down, as Python's // does.").flat(),
    quotient("FloorMod", FLOOR_MOD)
        .help("Gives the remainder of x by y with the sign of y, as Python's % does.")
        .derivative(|g| if g.wrt == 0 { g.dy() } else { g.dy() * -g.x().op("FloorDiv", &[g.y()]) }),
    REMAINDER,
    OpDef { name: "Mod", ..REMAINDER },
    binary("Pow", DTypes::NUMBER, POW)
        .saturating()
        .help("Raises x to the power y, cell by cell.")
        .shown_on(Float32, &["[[4],\n [-4],\n [0]]", "[2, 0.5, 0]"])
        .derivative(power_gradient),
    binary("Maximum", DTypes::REAL, MAXIMUM)
        .help("Keeps the larger of x and y, cell by cell. A NaN always wins.")
        .shown_on(Float32, CONTESTS)
        .commuting()
        .derivative(|g| to_the_winner(g, "GreaterEqual")),
    binary("Minimum", DTypes::REAL, MINIMUM)
        .help("Keeps the smaller of x and y, cell by cell. A NaN always wins.")
        .shown_on(Float32, CONTESTS)
        .commuting()
        .derivative(|g| to_the_winner(g, "LessEqual")),
    binary(
        "SquaredDifference",
        DTypes::NUMBER,
        formula("|{x} − {y}|²", |p| {
            let difference = sub(p.x, p.y).to(p.dtype);
            mul(difference, math::conj(difference))
        }),
    )
    .help("Squares the distance between x and y, cell by cell.")
    .shown_on(Float32, &["[[1, 5, 3],\n [4, 2, 9]]", "[2, 3, 6]"])
    .commuting()
    .derivative(|g| g.signed_dy() * 2.0 * (g.x() - g.y())),
    binary("MulNoNan", DTypes::INEXACT, formula("{x} × {y}", |p| unless_zero(p.y, mul(p.x, p.y))))
        .help("Multiplies x by y, but gives 0 wherever y is 0, even if x is infinite or NaN.")
        .shown_on(Float32, &["[2, inf, nan, 0]", "[3, 0, 0, inf]"])
        .remarking(|p| shortcut(p, "y", p.y, mul(p.x, p.y)))
        .derivative(|g| if g.wrt == 0 { g.dy().op("MulNoNan", &[g.y()]) } else { g.x().op("MulNoNan", &[g.dy()]) }),
    binary("DivNoNan", DTypes::INEXACT, formula("{x} / {y}", |p| unless_zero(p.y, div(p.x, p.y))))
        .help("Divides x by y, but gives 0 wherever y is 0.")
        .shown_on(Float32, WITH_ZEROS)
        .remarking(|p| shortcut(p, "y", p.y, div(p.x, p.y)))
        .derivative(|g| quotient_gradient(g, "DivNoNan")),
    binary("Xdivy", DTypes::INEXACT, formula("{x} / {y}", |p| unless_zero(p.x, div(p.x, p.y))))
        .help("Divides x by y, but gives 0 wherever x is 0.")
        .shown_on(Float32, WITH_ZEROS)
        .remarking(|p| shortcut(p, "x", p.x, div(p.x, p.y)))
        .derivative(|g| match g.wrt {
            0 => g.dy() * is_nonzero(g.x()).op("Xdivy", &[g.y()]),
            _ => g.dy() * (-g.x()).op("Xdivy", &[g.y().square()]),
        }),
    binary("Xlogy", DTypes::INEXACT, formula("{x} × log({y})", |p| unless_zero(p.x, mul(p.x, math::log(p.y)))))
        .help("Multiplies x by log(y), but gives 0 wherever x is 0, as entropy needs.")
        .shown_on(Float32, WITH_ZEROS)
        .remarking(|p| shortcut(p, "x", p.x, mul(p.x, math::log(p.y))))
        .derivative(|g| g.dy() * if g.wrt == 0 { g.y().then("Log") } else { g.x().op("Xdivy", &[g.y()]) }),
    binary("Xlog1py", DTypes::INEXACT, formula("{x} × log(1 + {y})", |p| unless_zero(p.x, mul(p.x, math::log1p(p.y)))))
        .help("Multiplies x by log(1 + y), but gives 0 wherever x is 0.")
        .shown_on(Float32, &["[0, 2, 3]", "[-1, 4, -1]"])
        .remarking(|p| shortcut(p, "x", p.x, mul(p.x, math::log1p(p.y))))
        .derivative(|g| g.dy() * if g.wrt == 0 { g.y().then("Log1p") } else { g.x().op("Xdivy", &[g.y() + 1.0]) }),
    OpDef {
        inputs: &[Input::data("y", "y", "The height of each point."), Input::data("x", "x", "How far right it is.")],
        ..binary("Atan2", DTypes::FLOAT, ATAN2)
    }
    .help("Finds the angle of the point (x, y), from -π to π.")
    .shown_on(Float32, &["[[1],\n [-1]]", "[1, 0, -1]"])
    .derivative(|g| g.other() * (g.signed_dy() / (g.x().square() + g.y().square()))),
    OpDef {
        inputs: &[Input::data("real", "Real", "The real parts."), Input::data("imag", "Imaginary", "The other parts.")],
        types: |signature| {
            Ok(vec![broadcast_type(signature, if signature.dtype(0) == Float64 { Complex128 } else { Complex64 })?])
        },
        ..binary("Complex", DTypes::of(&[Float32, Float64]), COMPLEX)
    }
    .help("Makes complex numbers from their real and imaginary parts.")
    .shown_on(Float32, ROW_AND_COLUMN)
    .derivative(|g| g.dy().then(if g.wrt == 0 { "Real" } else { "Imag" })),
    OpDef {
        inputs: &[Input { is_list: true, ..Input::tensor("inputs", "Tensors of one shape.") }],
        types: |signature| Ok(vec![signature.common_type(0..signature.operands.len())?]),
        ..binary(
            "AddN",
            DTypes::NUMBER,
            formula("{sum}", |p| p.all[1..].iter().fold(p.x, |sum, &x| add(sum.to(p.dtype), x))),
        )
    }
    .help("Adds any number of tensors of one shape, from first to last.")
    .shown_on(Float32, &["[1, 2, 3]", "[10, 20, 30]", "[100, 200, 300]"])
    .without_broadcasting()
    .derivative(|g| g.dy()),
    OpDef {
        inputs: &[X, Input::data("bias", "Bias", "One number for each channel.")],
        attrs: &[AttrDef::new("data_format", AttrKind::Choice(&["NHWC", "NCHW"], Some("NHWC")), CHANNELS_AT)],
        types: biased_type,
        plan: |args| {
            let leads = vec![0, channel_axis(&args.attrs, args.inputs[0].rank())];
            plan_aligned(args, leads)
        },
        ..binary("BiasAdd", DTypes::NUMBER, functions::ADD)
    }
    .help("Adds one number to each channel.")
    .shown_on(Float32, &["[[1, 2, 3],\n [4, 5, 6]]", "[10, 20, 30]"])
    .without_broadcasting()
    .derivative(|g| if g.wrt == 0 { g.dy() } else { g.twin("BiasAddGrad", &[g.dy()]) }),
    OpDef {
        inputs: &[
            Input { name: "t", ..X },
            Input { name: "clip_value_min", symbol: "low", label: "Low", help: "The least result.", ..LEFT },
            Input { name: "clip_value_max", symbol: "high", label: "High", help: "The greatest result.", ..RIGHT },
        ],
        ..binary(
            "ClipByValue",
            DTypes::REAL,
            formula("clip({x}, {y}, {z})", |p| math::maximum(math::minimum(p.x, p.all[2]), p.y)),
        )
    }
    .help("Holds each element between a low and a high bound.")
    .shown_on(Float32, &["[-5, 0.5, 2, 9]", "0", "3"])
    .derivative(|g| {
        let (below, above) = (g.x().op("Less", &[g.y()]), g.x().op("Greater", &[g.inputs[2]]));
        g.dy().only_where([below.op("LogicalOr", &[above]).then("LogicalNot"), below, above][g.wrt])
    }),
];

const CHANNELS_AT: &str = "Where the channels lie: on the last axis (NHWC), or on axis 1 (NCHW).";

const ADD: OpDef = binary("AddV2", DTypes::NUMBER, functions::ADD)
    .help("Adds y to x, cell by cell.")
    .shown_on(Float32, ROW_AND_COLUMN)
    .commuting()
    .derivative(|g| g.dy());

const DIV: OpDef = OpDef { dtypes: DTypes::NUMBER, ..quotient("RealDiv", functions::DIV) }
    .help("Divides x by y, cell by cell.")
    .shown_on(Float32, &["[[6],\n [0],\n [-1]]", "[3, 0]"])
    .derivative(|g| quotient_gradient(g, "RealDiv"));

const REMAINDER: OpDef = quotient("TruncateMod", REM)
    .help("Gives the remainder of x by y with the sign of x, as C's % does.")
    .derivative(|g| if g.wrt == 0 { g.dy() } else { g.dy() * -g.x().op("TruncateDiv", &[g.y()]) });

const fn quotient(name: &'static str, function: Function) -> OpDef {
    binary(name, DTypes::REAL, function).shown_on(Int32, SIGNED_PAIRS).dividing()
}

pub fn channel_axis(attrs: &Attrs, rank: usize) -> usize {
    if attrs.text("data_format") == "NCHW" { 1 } else { rank - 1 }
}

fn biased_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let bias = signature.of_rank(1, 1)?[0];
    let mut ty = signature.ty(0).clone();
    if let Some(dims) = &mut ty.dims {
        if dims.len() < 2 {
            return Err(signature.misshapen(0, "at least 2 axes"));
        }
        let axis = channel_axis(&signature.attrs, dims.len());
        dims[axis] = match (dims[axis], bias) {
            (Some(channels), Some(bias)) if channels != bias => {
                let message =
                    format!("bias has size {bias}, but axis {axis} of x has size {channels}. Make them equal.");
                return Err(OpError::input(1, message));
            }
            (channels, bias) => channels.or(bias),
        };
    }
    Ok(vec![ty])
}

fn unless_zero(guard: Scalar, value: Scalar) -> Scalar {
    if guard.as_bool() { value } else { Int(0) }
}

fn shortcut(p: &Point, name: &str, guard: Scalar, plain: Scalar) -> Option<String> {
    let matters = !guard.as_bool() && plain.as_bool();
    matters.then(|| format!("{name} is zero, so the result is 0 where the plain formula gives {}.", p.show(plain)))
}

fn is_nonzero(x: Value) -> Value {
    x.op("NotEqual", &[x.number(0.0)]).cast(x.dtype())
}

fn quotient_gradient<'t>(g: &Grad<'t>, divide: &str) -> Value<'t> {
    let over_y = |value: Value<'t>| value.op(divide, &[g.y().conj()]);
    if g.wrt == 0 { over_y(g.dy()) } else { g.dy() * over_y(over_y(-g.x().conj())) }
}

fn power_gradient<'t>(g: &Grad<'t>) -> Value<'t> {
    let (x, y) = (g.x().conj(), g.y().conj());
    if g.wrt == 0 {
        return g.dy() * y * x.op("Pow", &[y - 1.0]);
    }
    // Where x has no logarithm, TensorFlow takes it to be 0.
    let has_logarithm = x.op(if x.dtype().is_complex() { "NotEqual" } else { "Greater" }, &[x.number(0.0)]);
    g.chain(g.result()) * has_logarithm.op("SelectV2", &[x, x.number(1.0)]).then("Log")
}

/// On a tie, x takes all of the gradient.
fn to_the_winner<'t>(g: &Grad<'t>, x_wins_if: &str) -> Value<'t> {
    let (x_wins, zero) = (g.x().op(x_wins_if, &[g.y()]), g.dy().number(0.0));
    x_wins.op("SelectV2", &if g.wrt == 0 { [g.dy(), zero] } else { [zero, g.dy()] })
}
