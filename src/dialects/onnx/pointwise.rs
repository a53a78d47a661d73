//! Arithmetic, logic and the elementary functions, on operands that broadcast as NumPy's do.

use super::arguments::{Arguments, Known};
use super::rows::{MANY, alike, one, op, usually};
use super::terms::{Inputs, Terms};
use crate::table::{Functions, Types};
use stepfold_ops::primitive::{Function, Point, Primitive, functions as f};
use stepfold_ops::{AttrDef, AttrKind, Class, Lowered, Lowering, OpDef, Signature};
use stepfold_tensor::{DType, DTypes, Dim, Scalar, Tensor};

const REAL: DTypes = DTypes::REAL;
const FLOAT: DTypes = DTypes::FLOAT;

/// An op that is one function of single elements.
pub const fn map(name: &'static str, operands: usize, dtypes: DTypes, function: Function, doc: &'static str) -> OpDef {
    let lower = |op: &mut Lowering| match &op.signature.op.function {
        Some(function) => op.as_primitive(Primitive::map(function)),
        None => Err(op.signature.fault("has no function")),
    };
    OpDef { function: Some(function), ..formula(name, operands, dtypes, doc, lower) }
}

/// An op whose operands share a dtype and broadcast.
pub const fn formula(
    name: &'static str,
    operands: usize,
    dtypes: DTypes,
    doc: &'static str,
    lower: fn(&mut Lowering) -> Lowered,
) -> OpDef {
    OpDef { dtypes, ..broadcasting(name, operands, doc, (types, lower)) }
}

const fn broadcasting(name: &'static str, operands: usize, doc: &'static str, functions: Functions) -> OpDef {
    OpDef { broadcasts: operands > 1, ..op(name, operands..=operands, Class::Pointwise, doc, functions) }
}

const fn of_many(name: &'static str, doc: &'static str, lower: fn(&mut Lowering) -> Lowered) -> OpDef {
    OpDef { dtypes: REAL, broadcasts: true, ..op(name, 1..=MANY, Class::Pointwise, doc, (types, lower)) }.commuting()
}

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    map("onnx.Add", 2, REAL, f::ADD, "Adds.").commuting(),
    map("onnx.Sub", 2, REAL, f::SUB, "Subtracts the second from the first."),
    map("onnx.Mul", 2, REAL, f::MUL, "Multiplies.").commuting(),
    map("onnx.Div", 2, REAL, f::DIV, "Divides. Integers round towards zero.").dividing(),
    formula("onnx.Mod", 2, REAL, "The remainder, with the sign of the second, or with fmod of the first.", modulo).attrs(&[usually("fmod", 0)]).dividing(),
    broadcasting("onnx.Pow", 2, "Raises the first to the power of the second.", (power_types, power)).saturating(),
    of_many("onnx.Max", "The largest of its operands at each place.", |op| folded(op, &f::MAXIMUM)),
    of_many("onnx.Min", "The smallest of its operands at each place.", |op| folded(op, &f::MINIMUM)),
    of_many("onnx.Sum", "Adds its operands, first to last.", |op| folded(op, &f::ADD)),
    of_many("onnx.Mean", "The mean of its operands at each place.", mean),
    map("onnx.Neg", 1, REAL, f::NEG, "Flips the sign."),
    map("onnx.Abs", 1, REAL, f::ABS, "The magnitude."),
    map("onnx.Sign", 1, REAL, f::SIGN, "-1, 0 or 1."),
    map("onnx.Floor", 1, FLOAT, f::FLOOR, "Rounds down."),
    map("onnx.Ceil", 1, FLOAT, f::CEIL, "Rounds up."),
    map("onnx.Round", 1, FLOAT, f::ROUND, "Rounds, with halves to the even number."),
    map("onnx.Reciprocal", 1, FLOAT, f::RECIPROCAL, "One over x."),
    map("onnx.Sqrt", 1, FLOAT, f::SQRT, "The square root."),
    map("onnx.Exp", 1, FLOAT, f::EXP, "e to the power of x.").saturating(),
    map("onnx.Expm1", 1, FLOAT, f::EXPM1, "exp(x) - 1, accurate near 0.").saturating(),
    map("onnx.Log", 1, FLOAT, f::LOG, "The natural logarithm."),
    map("onnx.Log1p", 1, FLOAT, f::LOG1P, "log(1 + x), accurate near 0."),
    map("onnx.Erf", 1, FLOAT, f::ERF, "The error function.").saturating(),
    map("onnx.Sin", 1, FLOAT, f::SIN, "The sine."),
    map("onnx.Cos", 1, FLOAT, f::COS, "The cosine."),
    map("onnx.Tan", 1, FLOAT, f::TAN, "The tangent."),
    map("onnx.Asin", 1, FLOAT, f::ASIN, "The angle with this sine."),
    map("onnx.Acos", 1, FLOAT, f::ACOS, "The angle with this cosine."),
    map("onnx.Atan", 1, FLOAT, f::ATAN, "The angle with this tangent."),
    map("onnx.Sinh", 1, FLOAT, f::SINH, "The hyperbolic sine.").saturating(),
    map("onnx.Cosh", 1, FLOAT, f::COSH, "The hyperbolic cosine.").saturating(),
    map("onnx.Tanh", 1, FLOAT, f::TANH, "The hyperbolic tangent.").saturating(),
    map("onnx.Asinh", 1, FLOAT, f::ASINH, "The inverse of the hyperbolic sine."),
    map("onnx.Acosh", 1, FLOAT, f::ACOSH, "The inverse of the hyperbolic cosine."),
    map("onnx.Atanh", 1, FLOAT, f::ATANH, "The inverse of the hyperbolic tangent."),
    map("onnx.Equal", 2, DTypes::ALL, f::EQUAL, "Whether the two are equal.").commuting(),
    map("onnx.Less", 2, REAL, f::LESS, "Whether the first is less than the second."),
    map("onnx.LessOrEqual", 2, REAL, f::LESS_EQUAL, "Whether the first is at most the second."),
    map("onnx.Greater", 2, REAL, f::GREATER, "Whether the first is greater than the second."),
    map("onnx.GreaterOrEqual", 2, REAL, f::GREATER_EQUAL, "Whether the first is at least the second."),
    map("onnx.IsNaN", 1, FLOAT, f::IS_NAN, "Whether x is NaN."),
    broadcasting("onnx.IsInf", 1, "Whether x is an infinity of a sign that is sought.", (is_inf_types, is_inf)).attrs(&[usually("detect_negative", 1), usually("detect_positive", 1)]),
    map("onnx.Not", 1, DTypes::BOOL, f::NOT, "True where x is false."),
    map("onnx.And", 2, DTypes::BOOL, f::AND, "Whether both are true.").commuting(),
    map("onnx.Or", 2, DTypes::BOOL, f::OR, "Whether either is true.").commuting(),
    map("onnx.Xor", 2, DTypes::BOOL, f::XOR, "Whether just one is true.").commuting(),
    map("onnx.BitwiseNot", 1, DTypes::INTEGER, f::BIT_NOT, "Flips each bit."),
    map("onnx.BitwiseAnd", 2, DTypes::INTEGER, f::BIT_AND, "And, bit by bit.").commuting(),
    map("onnx.BitwiseOr", 2, DTypes::INTEGER, f::BIT_OR, "Or, bit by bit.").commuting(),
    map("onnx.BitwiseXor", 2, DTypes::INTEGER, f::XOR, "Exclusive or, bit by bit.").commuting(),
    formula("onnx.BitShift", 2, DTypes::INTEGER, "Shifts the bits of the first by the second. To the right, it keeps the sign.", shift)
        .attrs(&[AttrDef::bare("direction", AttrKind::Choice(&["LEFT", "RIGHT"], None))]),
    broadcasting("onnx.Where", 3, "Takes the second where the first is true, and else the third.", (where_types, |op| op.as_primitive(Primitive::map(&f::SELECT)))),
    op("onnx.Clip", 1..=3, Class::Pointwise, "Holds x between a minimum and a maximum.", (|site| alike(site, check_clip(site)), clip)),
];

fn met_dims(site: &Signature) -> Known<Vec<Dim>> {
    let met =
        site.operands.iter().flat_map(|x| &x.ty.dims).try_fold(Vec::new(), |met, dims| site.broadcast(&met, dims))?;
    (0..site.operands.len()).try_for_each(|operand| site.ranked(operand).map(drop))?;
    Ok(met)
}

fn types(site: &Signature) -> Types {
    site.require_alike(0..site.operands.len(), site.op.dtypes)?;
    one(site.op.function.map_or(site.dtype(0), |function| (function.result)(site.dtype(0))), met_dims(site))
}

fn folded(op: &Lowering, function: &'static Function) -> Lowered {
    op.operands[1..].iter().fold(op.operands[0], |so_far, &next| so_far.map(function, &[next])).into_result()
}

fn mean(op: &mut Lowering) -> Lowered {
    let sum = op.operands[1..].iter().fold(op.operands[0].widened(), |sum, next| sum + next.widened());
    op.give([sum / op.operands.len() as f64])
}

fn modulo(op: &mut Lowering) -> Lowered {
    let truncates = op.signature.one_of("fmod", &[0, 1])? == 1;
    op.as_primitive(Primitive::map(if truncates { &f::REM } else { &f::FLOOR_MOD }))
}

fn power_types(site: &Signature) -> Types {
    site.require_dtype(0, REAL).and(site.require_dtype(1, REAL))?;
    one(site.dtype(0), met_dims(site))
}

fn power(op: &mut Lowering) -> Lowered {
    static TOTAL: Function = f::POW.total();
    let (base, exponent) = (op.operands[0], op.operands[1]);
    let constant = op.signature.value(1).filter(|value| value.len() == 1).map(|value| value.get(0).as_f64());
    // GELU's cube is common, and two products are much quicker than a power.
    if constant == Some(3.0) {
        let base = base.widened();
        return op.give([base.square() * base]);
    }
    let dtype = match (base.dtype(), exponent.dtype()) {
        (own, other) if own == other || constant == Some(2.0) => own,
        (own, other) if own.is_integer() && other.is_integer() => DType::Int64,
        _ => DType::Float64,
    };
    op.give([base.cast(dtype).map(&TOTAL, &[exponent.cast(dtype)])])
}

fn is_inf_types(site: &Signature) -> Types {
    site.require_dtype(0, FLOAT)?;
    Ok(vec![site.ty(0).with_dtype(DType::Bool)])
}

fn is_inf(op: &mut Lowering) -> Lowered {
    let x = op.operands[0].widened();
    match ["detect_negative", "detect_positive"].map(|flag| op.signature.is_set(flag)) {
        [true, true] => x.then(&f::IS_INF),
        [true, false] => x.is(&f::EQUAL, f64::NEG_INFINITY),
        [false, true] => x.is(&f::EQUAL, f64::INFINITY),
        [false, false] => op.constant(Tensor::scalar(DType::Bool, Scalar::Bool(false))).broadcast_to(op.shape()),
    }
    .into_result()
}

fn shift(op: &mut Lowering) -> Lowered {
    /// A distance that is negative or too long shifts every bit out.
    fn distance(p: &Point) -> u32 {
        u32::try_from(p.y.as_int()).map_or(p.dtype.bits(), |distance| distance.min(p.dtype.bits()))
    }
    static LEFT: Function = Function::new("shift_left", "{x} << {y}", |p| Scalar::Int(p.x.as_int() << distance(p)));
    static RIGHT: Function = Function::new("shift_right", "{x} >> {y}", |p| Scalar::Int(p.x.as_int() >> distance(p)));
    op.as_primitive(Primitive::map(if op.signature.attrs.text("direction") == "LEFT" { &LEFT } else { &RIGHT }))
}

fn where_types(site: &Signature) -> Types {
    site.require_dtype(0, DTypes::BOOL).and(site.require_alike([1, 2], DTypes::ALL))?;
    one(site.dtype(1), met_dims(site))
}

fn check_clip(site: &Signature) -> Known<()> {
    site.require_alike(0..3, REAL)?;
    Ok((1..site.operands.len()).try_for_each(|bound| site.require_single(bound))?)
}

fn clip(op: &mut Lowering) -> Lowered {
    let x = op.operands[0];
    match [1, 2].map(|bound| op.input(bound).map(|bound| bound.reshape(&[]))) {
        [Some(low), Some(high)] => x.map(&f::CLIP, &[low, high]),
        [Some(low), None] => x.map(&f::MAXIMUM, &[low]),
        [None, Some(high)] => x.map(&f::MINIMUM, &[high]),
        [None, None] => x,
    }
    .into_result()
}
