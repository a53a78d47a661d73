//! Reading and writing cells by their positions.

use stepfold_ops::primitive::{Bounds, Function, Indexing, Primitive, ReduceKind, functions as f};
use stepfold_tensor::{DType, Layout};
use stepfold_trace::ValueId;

use super::{Along, check_same_dtype, tensor};
use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::array::{broadcast_shapes, search, shape_text};
use crate::builtin::{Builtin, both};
use crate::error::{Error, Result, raise};
use crate::interpreter::Interpreter;
use crate::value::Value;

pub static TABLE: &[Builtin] = &[
    both(
        "gather(input, dim, index)",
        "Picks one cell of {0} for each cell of {2}, which gives its position along dim {dim}.",
        gather,
    ),
    both(
        "take_along_dim(input, indices, dim)",
        "Picks one cell of {0} for each cell of {1}, along dim {dim}.",
        take_along,
    ),
    both("index_select(input, dim, index)", "Copies the slices of {0} along dim {dim} that {2} names.", |py, args| {
        let x = args.tensor(py, 0)?;
        let along = Along::of(py, args, x)?;
        let positions = position_vector(py, args, &along)?;
        if along.is_scalar && py.size(positions) != 1 {
            raise!(RuntimeError, "A single number can be picked only once.");
        }
        let value = py.take(along.value, along.axis, positions)?;
        along.restore(py, value, true).and_then(|value| tensor(py, value))
    }),
    both("take(input, index)", "Picks the cells of {0} that {1} names, counting through all of them.", |py, args| {
        let (x, positions) = (args.tensor(py, 0)?, args.tensor(py, 1)?);
        let cells = py.flatten(x)?;
        py.take(cells, 0, positions).and_then(|value| tensor(py, value))
    }),
    both("masked_select(input, mask)", "Lists the cells of {0} that {1} marks.", masked_select),
    both(
        "scatter(input, dim, index, src|value)",
        "Puts {3} into {0}, at the positions along dim {dim} that {2} gives.",
        |py, args| scatter(py, args, None),
    )
    .and_in_place(),
    both(
        "scatter_add(input, dim, index, src)",
        "Adds {3} into {0}, at the positions along dim {dim} that {2} gives.",
        |py, args| args.array(py, 3).and_then(|_| scatter(py, args, Some(ReduceKind::Sum))),
    )
    .and_in_place(),
    both(
        "index_add(input, dim, index, source|tensor, *, alpha=1)",
        "Adds each slice of {3} to the slice of {0} that {2} names.",
        |py, args| put_slices(py, args, Some(ReduceKind::Sum)),
    )
    .and_in_place(),
    both(
        "index_copy(input, dim, index, source|tensor)",
        "Puts each slice of {3} in the slice of {0} that {2} names.",
        |py, args| put_slices(py, args, None),
    )
    .and_in_place(),
    both("index_fill(input, dim, index, value)", "Fills the slices of {0} that {2} names with {value}.", |py, args| {
        put_slices(py, args, None)
    })
    .and_in_place(),
];

/// The argument `index`, none of whose positions may be negative.
fn positions(py: &mut Interpreter, args: &Arguments, along: &Along) -> Result<ValueId> {
    let positions = args.tensor(py, "index")?;
    let dtype = py.dtype(positions);
    if !matches!(dtype, DType::Int64 | DType::Int32) {
        raise!(RuntimeError, "The index must be int64, and this is {dtype}. Convert it with .long().");
    }
    py.check_positions(positions, along.axis, along.length(py), false)?;
    Ok(positions)
}

fn position_vector(py: &mut Interpreter, args: &Arguments, along: &Along) -> Result<ValueId> {
    let positions = positions(py, args, along)?;
    if py.rank(positions) > 1 {
        raise!(IndexError, "The index must be a vector, and has the shape {}.", shape_text(&py.shape(positions)));
    }
    py.flatten(positions)
}

/// Raises unless the index has a tensor's rank and is nowhere longer than it, but for the axis `free`.
fn check_within(index: &[usize], shape: &[usize], free: Option<usize>) -> Result<()> {
    let too_long = (0..index.len().min(shape.len())).find(|&axis| Some(axis) != free && index[axis] > shape[axis]);
    let rule = match too_long {
        _ if index.len() != shape.len() => "They need the same number of axes".to_owned(),
        Some(axis) => {
            format!("Along dim {axis} the index may not be longer, but {} is over {}", index[axis], shape[axis])
        }
        None => return Ok(()),
    };
    let message =
        format!("{{first}} has the shape {}, and the index has {}. {rule}.", shape_text(shape), shape_text(index));
    Err(Error::clash(message, [("", shape, too_long), ("the index", index, too_long)]))
}

fn at_least_vector(py: &mut Interpreter, value: ValueId) -> Result<ValueId> {
    if py.rank(value) == 0 { py.flatten(value) } else { Ok(value) }
}

fn gather(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let x = args.tensor(py, 0)?;
    let along = Along::of(py, args, x)?;
    let given = positions(py, args, &along)?;
    let positions = at_least_vector(py, given)?;
    check_within(&py.shape(positions), &py.shape(along.value), Some(along.axis))?;
    let value = py.take_along(along.value, along.axis, positions)?;
    py.reshape(value, &py.shape(given)).and_then(|value| tensor(py, value))
}

fn take_along(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (x, positions) = (args.tensor(py, 0)?, args.tensor(py, 1)?);
    let axis = args.axis(py, "dim", py.rank(x))?;
    let (mut own, theirs) = (py.shape(x), py.shape(positions));
    if own.len() != theirs.len() {
        check_within(&theirs, &own, None)?;
    }
    own[axis] = 1;
    let positions = py.broadcast_to(positions, &broadcast_shapes(&[own, theirs])?)?;
    py.take_along(x, axis, positions).and_then(|value| tensor(py, value))
}

fn masked_select(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (x, mask) = (args.tensor(py, 0)?, args.tensor(py, 1)?);
    if py.dtype(mask) != DType::Bool {
        raise!(RuntimeError, "The mask must be bool, and this is {}.", py.dtype(mask));
    }
    let shape = broadcast_shapes(&[py.shape(x), py.shape(mask)])?;
    let mut spread = |value| py.broadcast_to(value, &shape).and_then(|value| py.flatten(value));
    let (cells, mask) = (spread(x)?, spread(mask)?);
    let positions = search::nonzero(py, mask)?[0];
    py.take(cells, 0, positions).and_then(|value| tensor(py, value))
}

/// The fourth argument: a tensor of the target's dtype, or a number, which is converted.
fn updates(py: &mut Interpreter, args: &Arguments, target: ValueId) -> Result<ValueId> {
    if args[3].as_number().is_some() {
        return py.tensor_from(PyTorch, &args[3], Some(py.dtype(target)));
    }
    let updates = args.tensor(py, 3)?;
    check_same_dtype(py, args, target, updates).map(|()| updates)
}

fn scattered(py: &mut Interpreter, args: &Arguments, primitive: Primitive, operands: [ValueId; 3]) -> Result<Value> {
    let target = args.array(py, 0)?;
    let value = py.apply(primitive, &operands)?;
    let value = py.reshape(value, &target.shape())?;
    tensor(py, value)
}

static PARTLY_USED: Function = f::COPY
    .derivative(|g| g.dy.refuse("PyTorch has a gradient for the src of a scatter only if it has the index's shape."));

fn scatter(py: &mut Interpreter, args: &Arguments, combine: Option<ReduceKind>) -> Result<Value> {
    let x = args.tensor(py, 0)?;
    let along = Along::of(py, args, x)?;
    let positions = positions(py, args, &along).and_then(|positions| at_least_vector(py, positions))?;
    let (shape, places) = (py.shape(along.value), py.shape(positions));
    check_within(&places, &shape, Some(along.axis))?;
    let mut updates = updates(py, args, x)?;
    if args[3].as_number().is_none() {
        updates = at_least_vector(py, updates)?;
        check_within(&places, &py.shape(updates), None)?;
        if places != py.shape(updates) {
            updates = py.map(&PARTLY_USED, &[updates])?;
        }
        updates = py.view(updates, Layout { shape: places.clone(), ..Layout::contiguous(&py.shape(updates)) })?;
    }
    let indexing = Indexing::along_axis(&shape, along.axis, &places, Bounds::Refuse);
    scattered(py, args, Primitive::scatter(indexing, combine), [along.value, updates, positions])
}

fn put_slices(py: &mut Interpreter, args: &Arguments, combine: Option<ReduceKind>) -> Result<Value> {
    let x = args.tensor(py, 0)?;
    let along = Along::of(py, args, x)?;
    let positions = position_vector(py, args, &along)?;
    let indexing = Indexing::take(&py.shape(along.value), along.axis, &py.shape(positions), Bounds::Refuse);
    let mut updates = updates(py, args, x)?;
    let own = py.shape(updates);
    if args.name != "index_fill" && own != indexing.shape() {
        let message = format!(
            "The source has the shape {}, but the index asks for {}.",
            shape_text(&own),
            shape_text(indexing.shape())
        );
        return Err(Error::clash(message, [("the slices", indexing.shape(), None), ("the source", &own, None)]));
    }
    if args.is_given("alpha") {
        let alpha = py.tensor_from(PyTorch, &args["alpha"], Some(py.dtype(x)))?;
        updates = py.map(&f::MUL, &[updates, alpha])?;
    }
    scattered(py, args, Primitive::scatter(indexing, combine), [along.value, updates, positions])
}
