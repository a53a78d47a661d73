//! Sorting, and what follows from the order of the cells.

use stepfold_ops::primitive::{Function, ReduceKind, functions as f};
use stepfold_tensor::{DType, Scalar};

use super::autograd::{detached, untracked};
use super::{Along, floats, named_pair, tensor, values_and_indices};
use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::array::reduce::Reduction;
use crate::array::{search, views};
use crate::builtin::{Builtin, both, function};
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::value::Value;

pub static TABLE: &[Builtin] = &[
    both(
        "sort(input, dim|axis=-1, descending=False, *, stable=False)",
        "Sorts {0} {along}, and gives where each cell was.",
        |py, args| sorted(py, args).map(|pair| named_pair("torch.return_types.sort", pair)),
    ),
    both(
        "argsort(input, dim|axis=-1, descending=False, *, stable=False)",
        "Gives the positions that would sort {0} {along}.",
        |py, args| sorted(py, args).map(|[_, indices]| indices),
    ),
    both(
        "topk(input, k, dim|axis=-1, largest=True, sorted=True)",
        "Takes the best {k} of {0} {along}, and where they are.",
        top,
    ),
    both(
        "kthvalue(input, k, dim=-1, keepdim=False)",
        "Takes number {k} of {0} in rising order {along}, and where it is.",
        |py, args| {
            let k = args.size(py, "k")?;
            ranked(py, args, "torch.return_types.kthvalue", |_| k.wrapping_sub(1))
        },
    ),
    both(
        "median(input, dim|axis=None, keepdim|keepdims=False)",
        "Takes the middle of {0} {along}. Of two, it is the lower.",
        median,
    ),
    both(
        "quantile(input, q, dim|axis=None, keepdim|keepdims=False, *, interpolation='linear')",
        "Finds the value that the share {1} of {0} lies below, {along}.",
        quantile,
    ),
    both(
        "unique(input, sorted=True, return_inverse=False, return_counts=False, dim=None)",
        "Lists the distinct values of {0}, in rising order.",
        unique,
    ),
    both(
        "nonzero|argwhere(input, *, as_tuple=False)",
        "Lists the positions of the cells of {0} that are not 0.",
        |py, args| {
            let x = args.tensor(py, 0)?;
            if args.flag(py, 1)? {
                search::nonzero_tuple(py, PyTorch, x)
            } else {
                // PyTorch lays the result out column by column.
                let columns = search::nonzero_rows(py, x).and_then(|rows| py.permute(rows, &[1, 0]))?;
                let columns = py.new_array(PyTorch, columns)?;
                views::transpose(py, &columns).map(Value::Array)
            }
        },
    ),
    both(
        "bincount(input, weights=None, minlength=0)",
        "Counts how often each integer stands in {0}.",
        search::bincount,
    ),
    function(
        "searchsorted(sorted_sequence, input, *, right=False, side='left')",
        "Finds where each of {1} would go in {0}.",
        |py, args| insert(py, args, 0, 1),
    ),
    function(
        "bucketize(input, boundaries, *, right=False)",
        "Finds between which of {1} each cell of {0} lies.",
        |py, args| insert(py, args, 1, 0),
    ),
];

/// The values and the indices, both laid out as the input is.
fn sorted(py: &mut Interpreter, args: &Arguments) -> Result<[Value; 2]> {
    let (x, descending) = (args.tensor(py, 0)?, args.flag(py, "descending")?);
    let along = Along::of(py, args, x)?;
    let (values, indices) = py.sort(along.value, along.axis, descending)?;
    let input = args.array(py, 0)?;
    let mut result = |value| along.restore(py, value, true).and_then(|value| py.result_like(PyTorch, value, &[&input]));
    Ok([result(values)?, result(indices)?])
}

fn top(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (x, k, largest) = (args.tensor(py, 0)?, args.size(py, "k")?, args.flag(py, "largest")?);
    let along = Along::of(py, args, x)?;
    if k > along.length(py) {
        raise!(RuntimeError, "k is {k}, but dim {} has only {} cells.", along.axis, along.length(py));
    }
    let (values, indices) = py.sort(along.value, along.axis, largest)?;
    py.stage(values, "sorted", "First sorts the cells.");
    let mut first = |value| py.narrow(value, along.axis, 0, k).and_then(|value| along.restore(py, value, true));
    let (values, indices) = (first(values)?, first(indices)?);
    values_and_indices(py, "torch.return_types.topk", values, indices)
}

/// The cell at one place of the sorted order, which `place` finds from the axis's length.
fn ranked(py: &mut Interpreter, args: &Arguments, name: &'static str, place: impl Fn(usize) -> usize) -> Result<Value> {
    let x = args.tensor(py, 0)?;
    let along = Along::of(py, args, x)?;
    let length = along.length(py);
    if place(length) >= length {
        raise!(IndexError, "{} cannot find that cell among the {length} of dim {}.", args.name, along.axis);
    }
    let (values, order) = py.sort(along.value, along.axis, false)?;
    py.stage(values, "sorted", "First sorts the cells.");
    let mut indices = py.narrow(order, along.axis, place(length), 1)?;
    if args.name == "median" && py.tensor(x)?.iter().any(Scalar::is_nan) {
        indices = py.formula(&[along.value, indices], |t| {
            let is_nan = t[0].then(&f::IS_NAN);
            let first_nan = is_nan.cast(DType::UInt8).reduce(ReduceKind::ArgMax, &[along.axis], true);
            is_nan.reduce(ReduceKind::Any, &[along.axis], true).select(first_nan, t[1])
        })?;
    }
    let values = py.take_along(along.value, along.axis, indices)?;
    let keeps_axis = args.flag(py, "keepdim")?;
    let (values, indices) = (along.restore(py, values, keeps_axis)?, along.restore(py, indices, keeps_axis)?);
    values_and_indices(py, name, values, indices)
}

/// Of a value and another that stands in for it in the backward pass.
static STANDING_IN: Function = Function::new("median", "{x}", |p| p.x).derivative(|g| g.dy);

fn median(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    if !args["dim"].is_none() {
        return ranked(py, args, "torch.return_types.median", |length| length.saturating_sub(1) / 2);
    }
    let reduction = Reduction::of(py, args)?;
    let x = reduction.value;
    let middle = reduction.quantiles(py, &[0.5], "lower")?[0];
    let fixed = detached(py, middle)?;
    if fixed == middle {
        return tensor(py, middle);
    }
    // Equal cells share the gradient.
    let value = py.formula(&[x, fixed], |t| {
        let is_middle = t[0].map(&f::EQUAL, &[t[1]]);
        let count = is_middle.cast(t[0].dtype()).reduce(ReduceKind::Sum, &reduction.axes, false);
        t[1].map(&STANDING_IN, &[t[0].only_where(is_middle).reduce(ReduceKind::Sum, &reduction.axes, false) / count])
    })?;
    tensor(py, value)
}

fn quantile(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let x = floats(py, args, 0)?;
    if py.dtype(x).bytes() == 2 || args[1].as_array().is_some_and(|q| q.dtype() != py.dtype(x) && q.rank() > 0) {
        raise!(RuntimeError, "quantile needs float32 or float64, and q in the same dtype.");
    }
    args.optional_int(py, "dim")?;
    let reduction = Reduction::of(py, args)?;
    let shares = py.tensor_from(PyTorch, &args[1], Some(DType::Float64))?;
    if py.rank(shares) > 1 || args[1].is_sequence() {
        raise!(TypeError, "q must be a number, or a tensor of at most one axis.");
    }
    let method = args.choice("interpolation", &["linear", "lower", "higher", "nearest", "midpoint"])?;
    let numbers: Vec<f64> = py.tensor(shares)?.iter().map(Scalar::as_f64).collect();
    let results = reduction.quantiles(py, &numbers, method)?;
    let rows = results.into_iter().map(|result| py.flatten(result)).collect::<Result<Vec<_>>>()?;
    let joined = py.join(&rows, 0)?;
    let value = py.reshape(joined, &[py.shape(shares), reduction.shape(py)].concat())?;
    tensor(py, value)
}

fn unique(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    untracked(py, |py| {
        let x = args.tensor(py, 0)?;
        let axis = args["dim"].given().map(|_| args.axis(py, "dim", py.rank(x))).transpose()?;
        let distinct = search::unique(py, PyTorch, x, axis)?;
        let mut results = vec![tensor(py, distinct.values)?];
        for (wanted, value) in [("return_inverse", distinct.inverse), ("return_counts", distinct.counts)] {
            if args.flag(py, wanted)? {
                results.push(tensor(py, value)?);
            }
        }
        Ok(if results.len() == 1 { results.remove(0) } else { Value::tuple(results) })
    })
}

fn insert(py: &mut Interpreter, args: &Arguments, sorted: usize, values: usize) -> Result<Value> {
    let is_after = args.flag(py, "right")? || args["side"].as_str() == Some("right");
    let (sorted, values) = (args.tensor(py, sorted)?, py.tensor_from(PyTorch, &args[values], None)?);
    let positions = search::insertion_points(py, sorted, values, is_after)?;
    tensor(py, positions)
}
