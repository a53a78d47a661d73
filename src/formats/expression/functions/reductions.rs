//! Functions that combine elements along axes.

use super::{ABSENT, Function, function, shared};
use crate::expression::arguments::{Call, Form};
use crate::expression::builder::{Aim, Builder, Built};
use crate::expression::spelling::Library;
use crate::expression::term::Term;
use stepfold_ir::Precondition;
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::{DType, Scalar};

const TOTAL: &str = "x axis dtype * keepdims";
const TORCH_TOTAL: &str = "x dim keepdim * dtype";
const PLAIN: &str = "x axis * keepdims";
const TORCH_PLAIN: &str = "x dim keepdim";
const SPREAD: &str = "x axis * ddof|correction keepdims";
const TORCH_SPREAD: &str = "x dim unbiased keepdim * correction";

#[rustfmt::skip]
pub static FUNCTIONS: &[Function] = &[
    function(("sum", TOTAL), ("sum", TORCH_TOTAL), "Sum", total),
    function(("prod", TOTAL), ("prod", TORCH_TOTAL), "Prod", total),
    function(("mean", TOTAL), ("mean", TORCH_TOTAL), "Mean", mean),
    function(("max amax", PLAIN), ("amax", TORCH_PLAIN), "Max", extreme),
    function(("min amin", PLAIN), ("amin", TORCH_PLAIN), "Min", extreme),
    function(ABSENT, ("max", "x dim|other keepdim"), "Max", extreme_with_index),
    function(ABSENT, ("min", "x dim|other keepdim"), "Min", extreme_with_index),
    function(("argmax", PLAIN), ("argmax", TORCH_PLAIN), "ArgMax", position),
    function(("argmin", PLAIN), ("argmin", TORCH_PLAIN), "ArgMin", position),
    function(("all", PLAIN), ("all", TORCH_PLAIN), "All", logical),
    function(("any", PLAIN), ("any", TORCH_PLAIN), "Any", logical),
    function(("cumsum", "x axis dtype"), ("cumsum", "x dim * dtype"), "Cumsum", scan),
    function(("cumprod", "x axis dtype"), ("cumprod", "x dim * dtype"), "Cumprod", scan),
    function(("var", SPREAD), ("var", TORCH_SPREAD), "", spread),
    function(("std", SPREAD), ("std", TORCH_SPREAD), "Sqrt", spread),
    function(("norm", "x ord axis keepdims"), ("norm", "x p dim keepdim"), "", norm),
    shared(("logsumexp", "x axis keepdims"), "", log_sum_exp),
    function(ABSENT, ("softmax", "x dim"), "Softmax", softmax),
    function(ABSENT, ("log_softmax", "x dim"), "LogSoftmax", softmax),
];

/// The axes of one reduction, as one node that all its ops share.
struct Axes {
    axes: Term,
    keeps_dims: bool,
}

impl Axes {
    fn of(builder: &mut Builder, call: &Call, x: &Term) -> Built<Axes> {
        let axes = match call.get("axis") {
            None => builder.all_axes(x, false)?,
            Some(axes) if builder.is_pytorch() && axes.items().is_some_and(<[Term]>::is_empty) => {
                return Err(call.fault("takes no empty list of dims. To reduce them all, leave dim out."));
            }
            Some(axes @ Term::Node(_)) if builder.rank(axes).is_some_and(|rank| rank > 0) => {
                let hint = "For each cell of two tensors, write maximum(x, y), minimum(x, y) or an operator.";
                return Err(call.fault(format!("takes an axis here, not a second tensor. {hint}")));
            }
            Some(axes) => axes.clone(),
        };
        Ok(Axes { axes: builder.positions(&axes)?, keeps_dims: call.flag("keepdims")? })
    }

    fn reduce(&self, builder: &mut Builder, op: &str, x: &Term) -> Built<Term> {
        self.reduce_keeping(builder, op, x, self.keeps_dims)
    }

    fn reduce_keeping(&self, builder: &mut Builder, op: &str, x: &Term, keeps_dims: bool) -> Built<Term> {
        builder.emit(op, &[x.clone(), self.axes.clone()], Attrs::new().with("keep_dims", Attr::Bool(keeps_dims)))
    }
}

/// The tensor, in the call's `dtype` or else in the one that `usual` gives for its own.
fn operand(builder: &mut Builder, call: &Call, usual: fn(Library, DType) -> DType) -> Built<Term> {
    let x = builder.array(call.need("x")?)?;
    let dtype = call.dtype(builder)?.unwrap_or(usual(builder.spelling.library, builder.dtype(&x)));
    builder.convert(&x, dtype)
}

fn as_float(library: Library, dtype: DType) -> DType {
    if dtype.is_inexact() { dtype } else { library.float() }
}

/// The tensor as floats, which in PyTorch it must be already.
fn floats(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = operand(
        builder,
        call,
        |library, dtype| if library == Library::PyTorch { dtype } else { as_float(library, dtype) },
    )?;
    match builder.dtype(&x) {
        dtype if dtype.is_inexact() => Ok(x),
        dtype if builder.is_pytorch() => Err(call.fault(format!("takes no {dtype} in PyTorch. Write x.float()."))),
        _ => Err(call.fault("needs a float dtype. For a whole number, write sum(x) // n.")),
    }
}

fn total(builder: &mut Builder, call: &Call) -> Built<Term> {
    if builder.is_pytorch() && call.op == "Prod" && call.written("dim").is_some() {
        call.int("dim")?;
    }
    let x = operand(builder, call, Library::total)?;
    Axes::of(builder, call, &x)?.reduce(builder, call.op, &x)
}

fn mean(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = floats(builder, call)?;
    Axes::of(builder, call, &x)?.reduce(builder, call.op, &x)
}

fn extreme(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = builder.array(call.need("x")?)?;
    let op = match (builder.dtype(&x), call.op) {
        (DType::Bool, "Max") => "Any",
        (DType::Bool, _) => "All",
        (_, op) => op,
    };
    let result = Axes::of(builder, call, &x)?.reduce(builder, op, &x)?;
    builder.require(&result, Precondition::NoEmptyAxis);
    if call.form == Form::Method && !builder.spelling.is_settled && call.get("axis").is_some() {
        builder.maybe_pairs.extend(result.as_node());
    }
    Ok(result)
}

/// PyTorch's `max` is three functions, told apart by its second argument.
fn extreme_with_index(builder: &mut Builder, call: &Call) -> Built<Term> {
    let (of_two, index_op) = if call.op == "Max" { ("maximum", "ArgMax") } else { ("minimum", "ArgMin") };
    match call.get("dim") {
        None if call.written("dim").is_some() => Err(call.fault("takes no dim=None in PyTorch. Leave dim out.")),
        None => extreme(builder, call),
        Some(other @ Term::Node(_)) => builder.function(of_two, &[call.need("x")?, other]),
        Some(_) => Ok(Term::Results([extreme(builder, call)?, find_position(builder, call, index_op)?].into())),
    }
}

fn position(builder: &mut Builder, call: &Call) -> Built<Term> {
    find_position(builder, call, call.op)
}

fn find_position(builder: &mut Builder, call: &Call, op: &str) -> Built<Term> {
    let x = builder.array(call.need("x")?)?;
    if builder.is_pytorch() && builder.dtype(&x) == DType::Bool && call.op == op {
        return Err(call.fault("takes no bools in PyTorch. Write x.int()."));
    }
    let (x, axis) = one_axis(builder, call, x)?;
    let attrs = Attrs::new().with("output_type", Attr::DType(builder.spelling.library.integer()));
    let mut position = builder.emit(op, &[x.clone(), axis.clone()], attrs.clone())?;
    if builder.dtype(&x).is_float() && call.form == Form::Bare && builder.aim == Aim::FewOps && !builder.is_pytorch() {
        builder.require(&position, Precondition::NoNan);
    } else if builder.dtype(&x).is_float() {
        // The first NaN wins, where the op passes over it.
        let is_nan = builder.apply("IsNan", &[&x])?;
        let has_nan = builder.apply("Any", &[&is_nan, &axis])?;
        let first_nan = builder.emit("ArgMax", &[is_nan, axis.clone()], attrs)?;
        position = builder.apply("SelectV2", &[&has_nan, &first_nan, &position])?;
    }
    match call.flag("keepdims")? {
        true if call.get("axis").is_none() => Err(call.fault("keeps a dimension only if you name the axis.")),
        true => builder.apply("ExpandDims", &[&position, &axis]),
        false => Ok(position),
    }
}

/// The tensor and the call's axis. Without an axis, the tensor is flattened.
fn one_axis(builder: &mut Builder, call: &Call, x: Term) -> Built<(Term, Term)> {
    let Some(axis) = call.get("axis") else {
        return Ok((builder.flattened(&x)?, builder.positions(&Term::int(0))?));
    };
    let axis = builder.positions(axis)?;
    if builder.rank(&axis).is_some_and(|rank| rank > 0) {
        return Err(call.fault("takes one axis, not a list."));
    }
    Ok((x, axis))
}

fn logical(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = call.need("x")?;
    let truth = builder.truth(x)?;
    let result = Axes::of(builder, call, &truth)?.reduce(builder, call.op, &truth)?;
    let keeps_dtype = builder.is_pytorch() && builder.dtype(x) == DType::UInt8;
    if keeps_dtype { builder.cast(&result, DType::UInt8) } else { Ok(result) }
}

fn scan(builder: &mut Builder, call: &Call) -> Built<Term> {
    if builder.is_pytorch() {
        call.need("dim")?;
    }
    let x = operand(builder, call, Library::total)?;
    let (x, axis) = one_axis(builder, call, x)?;
    builder.emit(call.op, &[x, axis], Attrs::new())
}

/// How many fewer than all the elements a variance is divided by.
fn correction(builder: &Builder, call: &Call) -> Built<Scalar> {
    match call.get("ddof").or(call.get("correction")) {
        Some(given) => given.as_number().ok_or_else(|| call.fault("needs its correction written out as a number.")),
        None if call.get("unbiased").is_some() => Ok(Scalar::Int(call.flag("unbiased")?.into())),
        None if call.form == Form::Method && !builder.spelling.is_settled => Err(call.fault(format!(
            "divides by n in NumPy, and by n − 1 in PyTorch. Write np.{0}(x) or torch.{0}(x), or give ddof=0 or ddof=1.",
            call.name
        ))),
        None => Ok(Scalar::Int(builder.is_pytorch().into())),
    }
}

fn spread(builder: &mut Builder, call: &Call) -> Built<Term> {
    let correction = correction(builder, call)?;
    let x = floats(builder, call)?;
    let dtype = builder.dtype(&x);
    let x = if builder.is_pytorch() && dtype.bytes() == 2 { builder.cast(&x, DType::Float32)? } else { x };
    let axes = Axes::of(builder, call, &x)?;
    let centre = axes.reduce_keeping(builder, "Mean", &x, true)?;
    let mut squares = builder.apply("SquaredDifference", &[&x, &centre])?;
    if dtype.is_complex() {
        squares = builder.apply("Real", &[&squares])?;
    }
    let variance = if correction.as_bool() {
        let cells = builder.function("size", &[&x])?;
        let cells = builder.cast(&cells, DType::Float64)?;
        let results = builder.function("size", &[&centre])?;
        let count = builder.apply("RealDiv", &[&cells, &results])?;
        let freedom = builder.apply("Sub", &[&count, &Term::Number(correction)])?;
        let freedom = builder.apply("Maximum", &[&freedom, &Term::int(0)])?;
        let freedom = builder.cast(&freedom, builder.dtype(&squares))?;
        let total = axes.reduce(builder, "Sum", &squares)?;
        builder.apply("RealDiv", &[&total, &freedom])?
    } else {
        axes.reduce(builder, "Mean", &squares)?
    };
    let result = if call.op.is_empty() { variance } else { builder.apply(call.op, &[&variance])? };
    builder.cast(&result, dtype.real())
}

fn norm(builder: &mut Builder, call: &Call) -> Built<Term> {
    let mut x = floats(builder, call)?;
    if builder.dtype(&x).is_complex() {
        x = builder.apply("ComplexAbs", &[&x])?;
    }
    let count = match call.get("axis") {
        Some(axes) => Some(axes.items().map_or(1, <[Term]>::len)),
        None => builder.rank(&x),
    };
    if call.get("axis").is_some() && !matches!(count, Some(1 | 2)) {
        return Err(call.fault("takes one axis, or two for a matrix."));
    }
    // With two axes, `ord` names a norm of matrices. PyTorch's `p` never does.
    let is_of_vectors = count == Some(1) || call.get("p").is_some();
    let order = call.get("ord").or(call.get("p")).map(|order| order.as_number().map(Scalar::as_f64));
    let axes = Axes::of(builder, call, &x)?;
    match order {
        None => axes.reduce(builder, "EuclideanNorm", &x),
        Some(Some(2.0)) if is_of_vectors => axes.reduce(builder, "EuclideanNorm", &x),
        Some(Some(1.0)) if is_of_vectors => {
            let sizes = builder.apply("Abs", &[&x])?;
            axes.reduce(builder, "Sum", &sizes)
        }
        _ => Err(call.fault(
            "takes its order before its axis, and stepfold has the orders 1 and 2 of vectors. \
             Write norm(x, axis=1) for each row's length, or spell the norm out, as in max(sum(abs(x), axis=0)).",
        )),
    }
}

fn log_sum_exp(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = operand(builder, call, as_float)?;
    let axes = Axes::of(builder, call, &x)?;
    let greatest = axes.reduce_keeping(builder, "Max", &x, true)?;
    let is_finite = builder.apply("IsFinite", &[&greatest])?;
    let shift = builder.apply("SelectV2", &[&is_finite, &greatest, &Term::int(0)])?;
    let shifted = builder.apply("Sub", &[&x, &shift])?;
    let powers = builder.apply("Exp", &[&shifted])?;
    let total = axes.reduce(builder, "Sum", &powers)?;
    let logarithm = builder.apply("Log", &[&total])?;
    let shift = if axes.keeps_dims { shift } else { axes.reduce(builder, "Max", &shift)? };
    builder.apply("AddV2", &[&logarithm, &shift])
}

fn softmax(builder: &mut Builder, call: &Call) -> Built<Term> {
    let x = floats(builder, call)?;
    builder.along(call.need("dim")?, call.op, &x)
}
