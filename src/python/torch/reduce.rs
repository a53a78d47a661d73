//! Reductions and running totals.

use stepfold_ops::primitive::{Function, Primitive, ReduceKind, Scan, functions as f};
use stepfold_tensor::DType;
use stepfold_trace::ValueId;

use super::autograd::{detached, untracked};
use super::pointwise::{MAXIMUM, MINIMUM, of_tensors};
use super::{Along, stage, tensor, values_and_indices, widened};
use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::array::pointwise::Domain;
use crate::array::promote;
use crate::array::reduce::{self, Reduction};
use crate::builtin::{Builtin, both, function};
use crate::error::{Result, raise, refuse};
use crate::interpreter::Interpreter;
use crate::value::Value;

/// A function of `input`, `dim` and `keepdim`. `$more` has any further parameters.
macro_rules! reduction {
    ($names:literal, $more:literal, $sentence:literal, $lowering:expr) => {
        both(concat!($names, "(input, dim|axis=None, keepdim|keepdims=False", $more, ")"), $sentence, $lowering)
    };
}

pub static TABLE: &[Builtin] = &[
    reduction!("sum", ", *, dtype=None", "Adds up {0} {along}.", |py, args| reduce::reduce(py, args, ReduceKind::Sum)),
    reduction!("mean", ", *, dtype=None", "Takes the mean of {0} {along}.", |py, args| reduce::reduce(
        py,
        args,
        ReduceKind::Mean
    )),
    reduction!("prod", ", *, dtype=None", "Multiplies together {0} {along}.", |py, args| along_one(
        py,
        args,
        ReduceKind::Prod
    )),
    reduction!("nansum", ", *, dtype=None", "Adds up {0} {along}, passing over NaN.", |py, args| reduce::nan_total(
        py,
        args,
        ReduceKind::Sum
    )),
    reduction!("nanmean", "", "Takes the mean of {0} {along}, passing over NaN.", reduce::nan_mean),
    reduction!("amax", "", "Takes the greatest of {0} {along}.", |py, args| reduce::reduce(py, args, ReduceKind::Max)),
    reduction!("amin", "", "Takes the least of {0} {along}.", |py, args| reduce::reduce(py, args, ReduceKind::Min)),
    reduction!("argmax", "", "Finds where {0} is greatest {along}. The first of equals wins.", |py, args| along_one(
        py,
        args,
        ReduceKind::ArgMax
    )),
    reduction!("argmin", "", "Finds where {0} is least {along}. The first of equals wins.", |py, args| along_one(
        py,
        args,
        ReduceKind::ArgMin
    )),
    reduction!("any", "", "Asks whether any cell of {0} holds, {along}.", |py, args| reduce::reduce(
        py,
        args,
        ReduceKind::Any
    )),
    reduction!("all", "", "Asks whether every cell of {0} holds, {along}.", |py, args| reduce::reduce(
        py,
        args,
        ReduceKind::All
    )),
    reduction!("logsumexp", "", "Takes log(Σ exp) of {0} {along}, without overflowing on the way.", log_sum_exp),
    both(
        "count_nonzero(input, dim|axis=None)",
        "Counts the cells of {0} that are not 0, {along}.",
        reduce::count_nonzero,
    ),
    both(
        "max(input, dim|axis|other=None, keepdim|keepdims=False)",
        "Takes the greatest of {0} {along}.",
        |py, args| extreme(py, args, true),
    ),
    both("min(input, dim|axis|other=None, keepdim|keepdims=False)", "Takes the least of {0} {along}.", |py, args| {
        extreme(py, args, false)
    }),
    both(
        "var(input, dim|axis=None, unbiased=None, keepdim|keepdims=False, *, correction=None)",
        "Takes the variance of {0} {along}.",
        spread,
    ),
    both(
        "std(input, dim|axis=None, unbiased=None, keepdim|keepdims=False, *, correction=None)",
        "Takes the standard deviation of {0} {along}.",
        spread,
    ),
    function(
        "var_mean|std_mean(input, dim|axis=None, unbiased=None, keepdim|keepdims=False, *, correction=None)",
        "Takes the spread and the mean of {0} {along}.",
        |py, args| Ok(Value::tuple([spread(py, args)?, reduce::reduce(py, args, ReduceKind::Mean)?])),
    ),
    both(
        "norm(input, p|ord='fro', dim|axis=None, keepdim|keepdims=False, *, dtype=None)",
        "Takes the length of {0} {along}.",
        vector_norm,
    ),
    both("cumsum(input, dim|axis, *, dtype=None)", "Keeps a running sum of {0} {along}.", |py, args| {
        reduce::scan(py, args, ReduceKind::Sum)
    })
    .and_in_place(),
    both("cumprod(input, dim|axis, *, dtype=None)", "Keeps a running product of {0} {along}.", |py, args| {
        reduce::scan(py, args, ReduceKind::Prod)
    })
    .and_in_place(),
    both("cummax|cummin(input, dim)", "Keeps the best of {0} so far {along}, and where it was.", running_extreme),
    both(
        "diff(input, n=1, dim|axis=-1, prepend=None, append=None)",
        "Subtracts each cell of {0} from the next {along}.",
        reduce::diff,
    ),
];

/// A reduction that takes one dim or all of them.
fn along_one(py: &mut Interpreter, args: &Arguments, kind: ReduceKind) -> Result<Value> {
    args.optional_int(py, "dim")?;
    reduce::reduce(py, args, kind)
}

/// `max` and `min`, which mean three things.
fn extreme(py: &mut Interpreter, args: &Arguments, is_max: bool) -> Result<Value> {
    let word = if is_max { "greatest" } else { "least" };
    match &args[1] {
        Value::Bool(_) => raise!(TypeError, "{} needs a number for dim, and not True or False.", args.name),
        Value::None if args.is_given(1) || args.is_given(2) => {
            raise!(TypeError, "{} needs a number for dim here.", args.name)
        }
        Value::None => overall_extreme(py, args, if is_max { ReduceKind::Max } else { ReduceKind::Min }),
        Value::Array(other) if other.library() == PyTorch => {
            py.describe(format!(
                "Takes the {} of {{0}} and {{1}}, cell by cell.",
                if is_max { "greater" } else { "lesser" }
            ));
            of_tensors(py, args, if is_max { &MAXIMUM } else { &MINIMUM }, Domain::Any)
        }
        _ => {
            py.describe(format!("Takes the {word} of {{0}} {{along}}, and also gives where it is."));
            let x = args.tensor(py, 0)?;
            let along = Along::of(py, args, x)?;
            if along.length(py) == 0 {
                raise!(
                    IndexError,
                    "{} needs at least one cell to choose from, and dim {} is empty.",
                    args.name,
                    along.axis
                );
            }
            let ranked = if py.dtype(x) == DType::Bool { py.cast(along.value, DType::UInt8)? } else { along.value };
            let indices =
                py.reduce(if is_max { ReduceKind::ArgMax } else { ReduceKind::ArgMin }, ranked, &[along.axis], true)?;
            py.stage(indices, "indices", format!("Finds where the {word} cell is. The first of equals wins."));
            let values = py.take_along(along.value, along.axis, indices)?;
            let keeps_axis = args.flag(py, "keepdim")?;
            let (values, indices) = (along.restore(py, values, keeps_axis)?, along.restore(py, indices, keeps_axis)?);
            values_and_indices(
                py,
                if is_max { "torch.return_types.max" } else { "torch.return_types.min" },
                values,
                indices,
            )
        }
    }
}

fn overall_extreme(py: &mut Interpreter, args: &Arguments, kind: ReduceKind) -> Result<Value> {
    let mut reduction = Reduction::of(py, args)?;
    let fixed = detached(py, reduction.value)?;
    if fixed != reduction.value {
        // The other cells get a gradient of 0 even if the result's is not finite.
        reduction.value = py.formula(&[reduction.value, fixed], |t| {
            let is_best = t[1].map(&f::EQUAL, &[t[1].reduce(kind, &reduction.axes, false)]);
            is_best.map(&f::OR, &[t[1].then(&f::IS_NAN)]).select(t[0], t[1])
        })?;
    }
    reduce::reduced(py, reduction, kind, args.name, true).and_then(|value| tensor(py, value))
}

/// Of equal cells, the last is named.
fn running_extreme(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let x = args.tensor(py, 0)?;
    let along = Along::of(py, args, x)?;
    let is_max = args.name == "cummax";
    let scan = |kind| Primitive::Scan(Scan { kind, axis: along.axis, exclusive: false, reverse: false });
    let mut shape = vec![1; py.rank(along.value)];
    shape[along.axis] = along.length(py);
    let positions = py.generate(DType::Int64, &shape, |at| stepfold_tensor::Scalar::Int(at as i128))?;
    let indices = py.formula(&[along.value, positions], |t| {
        let best = t[0].apply(scan(if is_max { ReduceKind::Max } else { ReduceKind::Min }), &[]);
        let leads = t[0].map(&f::EQUAL, &[best]).map(&f::OR, &[t[0].then(&f::IS_NAN)]);
        t[1].only_where(leads).apply(scan(ReduceKind::Max), &[])
    })?;
    let values = py.take_along(along.value, along.axis, indices)?;
    let (values, indices) = (along.restore(py, values, true)?, along.restore(py, indices, true)?);
    values_and_indices(
        py,
        if is_max { "torch.return_types.cummax" } else { "torch.return_types.cummin" },
        values,
        indices,
    )
}

/// Where the root is 0, no gradient flows.
static DEVIATION: Function =
    f::SQRT.derivative(|g| (g.dy / (2.0 * g.result)).only_where(g.result.is(&f::NOT_EQUAL, 0.0)));

/// The first operand's value, whose gradient goes to the second.
static WITH_SLOPE_OF: Function = Function::new("copy", "{x}", |p| p.x).derivative(|g| g.dy);

/// A variance that divides by 0 has no true gradient. Along given axes PyTorch keeps to its usual formula, whose divisor
/// may then be negative. Over a whole tensor it gives inf, or NaN at the mean.
fn without_freedom(
    py: &mut Interpreter,
    reduction: &Reduction,
    variance: ValueId,
    freedom: Option<f64>,
) -> Result<ValueId> {
    let x = py.cast(reduction.value, py.dtype(variance))?;
    let (variance, fixed) = (detached(py, variance)?, detached(py, x)?);
    py.formula(&[variance, x, fixed], |t| {
        let centred = t[2] - t[2].reduce(ReduceKind::Mean, &reduction.axes, true);
        let slope = match freedom {
            Some(freedom) => centred * (2.0 / freedom),
            None => centred.is(&f::EQUAL, 0.0).select(centred.number(f64::NAN), centred.number(f64::INFINITY)),
        };
        t[0].map(
            &WITH_SLOPE_OF,
            &[(t[1] * slope).reduce(ReduceKind::Sum, &reduction.axes, false).reshape(&t[0].shape())],
        )
    })
}

fn spread(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let mut args = args.clone();
    if let Value::Bool(_) = args["dim"] {
        args.set("unbiased", args["dim"].clone());
        args.set("dim", Value::None);
    }
    let correction = match (args["unbiased"].given(), args["correction"].given()) {
        (Some(_), Some(_)) => raise!(TypeError, "{} takes unbiased or correction, but not both.", args.name),
        (Some(unbiased), None) => py.truth(unbiased)?.into(),
        (None, Some(correction)) => py.float(correction)?,
        (None, None) => 1.0,
    };
    let reduction = Reduction::of(py, &args)?.in_floats(py, args.name)?;
    let mut variance = reduction.variance(py, correction)?;
    let freedom = reduction.count(py) as f64 - correction;
    if freedom <= 0.0 && py.torch.graph.is_tracked(variance) {
        let has_axes = args["dim"].given().is_some() && py.rank(reduction.value) > 0;
        variance = without_freedom(py, &reduction, variance, has_axes.then_some(freedom))?;
    }
    let value = if args.name.starts_with("std") { py.map(&DEVIATION, &[variance])? } else { variance };
    let value = py.cast(value, py.dtype(reduction.value))?;
    tensor(py, value)
}

/// The root of a sum of powers. Where it is 0, no gradient flows.
static ROOT: Function =
    f::POW.derivative(|g| g.chain(g.y() * g.result / g.x()).only_where(g.x().is(&f::NOT_EQUAL, 0.0)));

pub(super) fn norm_of(py: &mut Interpreter, reduction: &Reduction, order: f64) -> Result<ValueId> {
    if reduction.count(py) == 0 && (order < 0.0 || order.is_infinite()) {
        reduction.check_not_empty(py, "This norm")?;
    }
    let value = widened(py, reduction.value)?;
    let wide = Reduction { value, ..reduction.clone() };
    let norm = match order {
        0.0 | 1.0 | 2.0 | f64::INFINITY | f64::NEG_INFINITY => wide.norm(py, order)?,
        _ => py.formula(&[value], |t| {
            let powers = t[0].then(&f::ABS).map(&f::POW, &[t[0].number(order)]);
            powers.reduce(ReduceKind::Sum, &wide.axes, wide.keep_dims).map(&ROOT, &[t[0].number(1.0 / order)])
        })?,
    };
    py.cast(norm, py.dtype(reduction.value))
}

/// `(input, ord, dim, keepdim)`.
pub(super) fn vector_norm(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let reduction = Reduction::of(py, args)?.in_floats(py, args.name)?;
    let order = match &args["ord"] {
        Value::None => 2.0,
        Value::Str(_) => args.choice("ord", &["fro"]).map(|_| 2.0)?,
        order => py.float(order)?,
    };
    let value = norm_of(py, &reduction, order)?;
    tensor(py, value)
}

/// `torch.linalg.norm`, which takes two axes for a matrix.
pub(super) fn matrix_or_vector_norm(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let axes = args
        .array(py, 0)
        .and_then(|x| if args["dim"].is_none() { Ok(x.rank()) } else { Ok(args.ints(py, "dim")?.len()) })?;
    match (axes, &args["ord"]) {
        (_, Value::None) if args["dim"].is_none() => vector_norm(py, args),
        (1, order) if order.as_str().is_none() => vector_norm(py, args),
        (2, Value::None | Value::Str(_)) => vector_norm(py, args),
        (2, _) => {
            refuse!("Of the norms of a matrix, stepfold has only 'fro'. For its cells as a vector, use vector_norm.")
        }
        _ => raise!(RuntimeError, "This norm is for a vector or a matrix, and {axes} axes are named."),
    }
}

fn log_sum_exp(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    if args["dim"].is_none() {
        raise!(TypeError, "logsumexp needs a value for dim.");
    }
    let reduction = Reduction::of(py, args)?;
    let dtype = promote::float_for(PyTorch, py.dtype(reduction.value));
    let x = py.cast(reduction.value, dtype).and_then(|x| widened(py, x))?;
    let axes = &reduction.axes;
    let shift = untracked(py, |py| {
        stage(py, "maximum", "Finds the greatest cell, to keep exp from overflowing.", &[x], |t| {
            let greatest = t[0].reduce(ReduceKind::Max, axes, true);
            greatest.only_where(greatest.then(&f::IS_INF).then(&f::NOT))
        })
    })?;
    let powers = stage(py, "exp", "Subtracts the maximum, and raises e to each cell.", &[x, shift], |t| {
        (t[0] - t[1]).then(&f::EXP)
    })?;
    let total = stage(py, "sum", "Adds up the powers.", &[powers], |t| t[0].reduce(ReduceKind::Sum, axes, true))?;
    let shape = reduction.shape(py);
    let value = py.formula(&[total, shift], |t| (t[0].then(&f::LOG) + t[1]).cast(dtype).reshape(&shape))?;
    tensor(py, value)
}
