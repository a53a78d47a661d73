//! Comparisons, tests, choices, and operations on bits.

use super::{LEFT, RIGHT, binary, broadcast_type, formula, plan_aligned, truth_type, unary};
use crate::cellwise::{Cells, Cellwise};
use crate::primitive::functions::{
    self, AND, BIT_AND, BIT_NOT, BIT_OR, EQUAL, GREATER, GREATER_EQUAL, IS_FINITE, IS_INF, IS_NAN, LESS, LESS_EQUAL,
    NOT, NOT_EQUAL, OR, XOR, bits, unordered,
};
use crate::primitive::{Function, Point};
use crate::{Args, AttrDef, AttrKind, Cell, Event, Grad, Input, OpDef, OpResult, Signature, Step, Typing, Value, math};
use stepfold_tensor::DType::{self, Float32, Int8, UInt8};
use stepfold_tensor::Scalar::{Bool, Int};
use stepfold_tensor::{DTypes, Scalar, TensorType};

const ODDITIES: &[&str] = &["[1, 0, inf, -inf, nan]"];
const TRUTH_TABLE: &[&str] = &["[[false],\n [true]]", "[false, true]"];
const MASKS: &[&str] = &["[12, 255, 5]", "10"];

pub static UNARY_OPS: &[OpDef] = &[
    unary("IsFinite", DTypes::FLOAT, IS_FINITE)
        .help("Says which elements are neither infinite nor NaN.")
        .shown_on(Float32, ODDITIES)
        .truth_valued(),
    unary("IsInf", DTypes::FLOAT, IS_INF)
        .help("Says which elements are infinite, with either sign.")
        .shown_on(Float32, ODDITIES)
        .truth_valued(),
    unary("IsNan", DTypes::FLOAT, IS_NAN)
        .help("Says which elements are NaN.")
        .shown_on(Float32, ODDITIES)
        .truth_valued(),
    unary("LogicalNot", DTypes::BOOL, NOT)
        .help("Turns true to false, and false to true.")
        .shown_on(DType::Bool, &["[true, false, true]"])
        .discrete(),
    unary("Invert", DTypes::INTEGER, BIT_NOT)
        .help("Flips every bit of each element.")
        .shown_on(Int8, &["[0, 5, -1, 127]"])
        .discrete(),
    OpDef {
        types: |signature| Ok(vec![signature.ty(0).with_dtype(UInt8)]),
        ..unary(
            "PopulationCount",
            DTypes::INTEGER,
            formula("ones({x})", |p| Int(p.x.to_bits(p.dtype).count_ones().into())),
        )
    }
    .help("Counts the bits that are set in each element.")
    .shown_on(Int8, &["[0, 5, 64, 127, -1]"])
    .remarking(|p| Some(format!("In binary it is {}.", bits(p, p.x))))
    .discrete(),
];

pub static OPS: &[OpDef] = &[
    equality("Equal", EQUAL).help("Says where x equals y. NaN equals nothing."),
    equality("NotEqual", NOT_EQUAL).help("Says where x differs from y. NaN differs from all."),
    comparison("Less", LESS).help("Says where x is less than y."),
    comparison("LessEqual", LESS_EQUAL).help("Says where x is at most y."),
    comparison("Greater", GREATER).help("Says where x is greater than y."),
    comparison("GreaterEqual", GREATER_EQUAL).help("Says where x is at least y."),
    OpDef {
        dtypes: DTypes::INEXACT,
        attrs: &[AttrDef::new("tolerance", AttrKind::Float(1e-5), "The largest difference that counts as equal.")],
        types: |signature| Ok(vec![signature.common_type(0..2)?.with_dtype(DType::Bool)]),
        ..comparison(
            "ApproximateEqual",
            formula("{x} ≈ {y}", |p| {
                Bool(math::abs(math::sub(p.x, p.y).to(p.dtype)).as_f64() <= p.setting("tolerance"))
            })
            .remarking(unordered),
        )
    }
    .help("Says where x and y differ by no more than the tolerance.")
    .shown_on(Float32, &["[1, 1, 1, inf]", "[1, 1.000001, 1.001, inf]"])
    .commuting(),
    binary("LogicalAnd", DTypes::BOOL, AND)
        .help("Says where both x and y are true.")
        .shown_on(DType::Bool, TRUTH_TABLE)
        .commuting()
        .discrete(),
    binary("LogicalOr", DTypes::BOOL, OR)
        .help("Says where x or y, or both, are true.")
        .shown_on(DType::Bool, TRUTH_TABLE)
        .commuting()
        .discrete(),
    bitwise("BitwiseAnd", BIT_AND).help("Keeps the bits that are set in both x and y."),
    bitwise("BitwiseOr", BIT_OR).help("Keeps the bits that are set in x or in y."),
    bitwise("BitwiseXor", XOR).help("Keeps the bits in which x and y differ."),
    shift("LeftShift", "{x} << {y}", |p| Int(p.x.as_int() << distance(p)))
        .help("Moves the bits of x up by y places, filling with zeros."),
    shift("RightShift", "{x} >> {y}", |p| Int(p.x.as_int() >> distance(p)))
        .help("Moves the bits of x down by y places. A signed x keeps its sign."),
    SELECT,
    OpDef {
        name: "Select",
        types: select_type,
        plan: |args| plan_aligned(args, vec![0; 3]),
        ..SELECT.without_broadcasting()
    }
    .help("Takes t where the condition is true and e elsewhere. A vector of conditions picks whole rows.")
    .shown_on(Float32, &["[true, false]", "[[1, 2, 3],\n [4, 5, 6]]", "[[-1, -2, -3],\n [-4, -5, -6]]"])
    .derivative(to_the_chosen),
];

const SELECT: OpDef = OpDef {
    inputs: &[
        Input {
            typing: Typing::Own(DTypes::BOOL, DType::Bool),
            ..Input::data("condition", "Condition", "Which of the two to take.")
        },
        Input { name: "t", symbol: "t", label: "If true", help: "Taken where the condition holds.", ..LEFT },
        Input { name: "e", symbol: "e", label: "If false", help: "Taken elsewhere.", ..RIGHT },
    ],
    types: |signature| Ok(vec![broadcast_type(signature, signature.dtype(1))?]),
    ..binary("SelectV2", DTypes::ALL, functions::SELECT)
}
.help("Takes t where the condition is true and e elsewhere, broadcasting all three.")
.shown_on(Float32, &["[true, false, true]", "[[1, 2, 3],\n [4, 5, 6]]", "0"])
.derivative(to_the_chosen);

fn to_the_chosen<'t>(g: &Grad<'t>) -> Value<'t> {
    let zero = if g.op.short_name() == "Select" { g.dy().then("ZerosLike") } else { g.dy().number(0.0) };
    g.x().op(g.op.short_name(), &if g.wrt == 1 { [g.dy(), zero] } else { [zero, g.dy()] })
}

fn select_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let ty = signature.common_type(1..3)?;
    let rows = |dims: &Vec<_>| TensorType::ranked(DType::Bool, dims.iter().copied().take(1).collect());
    let fits = |model: TensorType| model.merge(signature.ty(0));
    match signature.ty(0).rank() {
        None | Some(0) => Some(ty),
        Some(1) => ty.dims.as_ref().is_none_or(|dims| fits(rows(dims)).is_some()).then_some(ty),
        _ => fits(ty.with_dtype(DType::Bool)).map(|merged| merged.with_dtype(ty.dtype)),
    }
    .map(|ty| vec![ty])
    .ok_or_else(|| signature.misshapen(0, "a scalar, one condition for each row of t, or the shape of t"))
}

const fn comparison(name: &'static str, function: Function) -> OpDef {
    binary(name, DTypes::REAL, function).shown_on(Float32, &["[[1],\n [2],\n [nan]]", "[1, 2, nan]"]).truth_valued()
}

const fn equality(name: &'static str, function: Function) -> OpDef {
    const STRICT: AttrDef = AttrDef::new(
        "incompatible_shape_error",
        AttrKind::Bool(true),
        "Refuse shapes that do not broadcast, instead of calling them unequal.",
    );
    OpDef {
        dtypes: DTypes::ALL,
        attrs: &[STRICT],
        types: equality_type,
        plan: |args| match args.inputs.iter().any(|x| x.rank() > args.output_shape().len()) {
            true => Cellwise::plan(args, Box::new(Incomparable)),
            false => super::plan(args),
        },
        ..comparison(name, function).commuting()
    }
}

fn equality_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let is_known = |input| signature.ty(input).shape().is_some();
    let is_scalar = |input| signature.ty(input).rank() == Some(0);
    match truth_type(signature) {
        strict if signature.attrs.flag("incompatible_shape_error") => strict,
        Err(_) => Ok(vec![TensorType::new(DType::Bool, &[])]),
        sure if (0..2).all(is_known) || (0..2).any(is_scalar) => sure,
        _ => Ok(vec![TensorType::unranked(DType::Bool)]),
    }
}

/// The one answer for operands whose shapes do not broadcast.
struct Incomparable;

impl Cells for Incomparable {
    fn value(&self, args: &Args, _: usize, _: usize) -> Scalar {
        Bool(args.op.short_name() == "NotEqual")
    }

    fn sources(&self, _: &Args, _: usize, _: usize) -> Vec<Cell> {
        Vec::new()
    }

    fn tell(&self, _: &Args, step: &mut Step, _: Cell, value: Scalar) {
        step.note(Event::SpecialCase, &format!("They count as unequal, so the result is {}.", value.as_bool()));
    }

    fn introduce(&self, _: &Args) -> Step {
        Step::saying("The shapes of x and y do not broadcast, so no cells are compared.")
    }
}

const fn bitwise(name: &'static str, function: Function) -> OpDef {
    binary(name, DTypes::INTEGER, function).shown_on(UInt8, MASKS).commuting().discrete()
}

const fn shift(name: &'static str, text: &'static str, apply: fn(&Point) -> Scalar) -> OpDef {
    binary(name, DTypes::INTEGER, formula(text, apply))
        .shown_on(Int8, &["[[20],\n [-20]]", "[1, 3, 9]"])
        .remarking(|p| {
            let held = distance(p);
            (held != p.y.as_int()).then(|| format!("The distance is held within the dtype's width, at {held}."))
        })
        .discrete()
}

fn distance(p: &Point) -> i128 {
    p.y.as_int().clamp(0, i128::from(p.dtype.bits()) - 1)
}
