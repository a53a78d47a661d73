//! Views, and copies that only move cells.

use stepfold_tensor::{Layout, shape};

use super::{autograd, tensor};
use crate::Library::PyTorch;
use crate::arguments::{self, Arguments};
use crate::array::{Array, broadcast_shapes, index, join, shape_text, views};
use crate::builtin::{Builtin, Lowering, both, function, method, property};
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::value::Value;

const VIEWS: &str = "Reads the cells of {0}, in the same order, in another shape. Nothing is copied.";
const UNSQUEEZES: &str = "Gives {0} a new axis of size 1, as dim {dim}.";
const SQUEEZES: &str = "Drops axes of size 1 from {0}.";
const SWAPS: &str = "Swaps dims {dim0} and {dim1} of {0}. Only the strides change.";
const TRANSPOSES: &str = "Swaps the rows and columns of {0}. Only the strides change.";
const EXPANDS: &str = "Repeats the axes of size 1 of {0}, with a stride of 0. Nothing is copied.";
const PERMUTES: &str = "Puts the axes of {0} in the order {dims}. Only the strides change.";
const FLIPS: &str = "Copies {0}, reversed along the dims {dims}.";
const TILES: &str = "Lays copies of {0} side by side.";

pub static TABLE: &[Builtin] = &[
    method("view(self, *size)", VIEWS, |py, args| resized(py, args).and_then(|(x, shape)| view(py, &x, &shape))),
    method("view_as(self, other)", VIEWS, |py, args| resized_as(py, args).and_then(|(x, shape)| view(py, &x, &shape))),
    both("reshape(input, *shape)", VIEWS, |py, args| resized(py, args).and_then(|(x, shape)| reshape(py, &x, &shape))),
    method("reshape_as(self, other)", VIEWS, |py, args| {
        resized_as(py, args).and_then(|(x, shape)| reshape(py, &x, &shape))
    }),
    both("flatten(input, start_dim=0, end_dim=-1)", "Joins dims {start_dim} to {end_dim} of {0} into one.", flatten),
    both("ravel(input)", "Lays the cells of {0} out in one row.", |py, args| {
        let x = args.array(py, 0)?;
        let x = if x.is_contiguous() { x } else { py.copy_of(&x)? };
        views::reshape(py, &x, &[x.size()]).map(Value::Array)
    }),
    both("unflatten(input, dim, sizes)", "Splits dim {dim} of {0} into axes of the sizes {sizes}.", |py, args| {
        let x = args.array(py, 0)?;
        let (mut shape, axis) = (x.shape(), args.axis(py, 1, x.rank())?);
        let sizes = views::resolve_shape(&shape[axis..=axis], &args.ints(py, 2)?)?;
        shape.splice(axis..=axis, sizes);
        reshape(py, &x, &shape)
    }),
    both("unsqueeze(input, dim|axis)", UNSQUEEZES, unsqueeze),
    both("squeeze(input, *dim|axis)", SQUEEZES, squeeze),
    both("transpose|swapaxes|swapdims(input, dim0|axis0, dim1|axis1)", SWAPS, transpose),
    both("t(input)", TRANSPOSES, transpose_matrix),
    method("unsqueeze_(self, dim)", UNSQUEEZES, |py, args| in_place(py, args, unsqueeze)),
    method("squeeze_(self, *dim)", SQUEEZES, |py, args| in_place(py, args, squeeze)),
    method("transpose_(self, dim0, dim1)", SWAPS, |py, args| in_place(py, args, transpose)),
    method("t_(self)", TRANSPOSES, |py, args| in_place(py, args, transpose_matrix)),
    property(
        "T(self)",
        "Reverses the axes of {0}, so that rows become columns. Only the strides change.",
        |py, args| args.array(py, 0).and_then(|x| views::transpose(py, &x)).map(Value::Array),
    ),
    property("mT(self)", "Swaps the last two axes of {0}. Only the strides change.", |py, args| {
        if args.array(py, 0)?.rank() == 0 { Ok(args[0].clone()) } else { views::matrix_transpose(py, args) }
    }),
    both("permute(input, *dims)", PERMUTES, |py, args| {
        let x = args.array(py, 0)?;
        let order = args.axes(py, 1, x.rank())?;
        views::permute(py, &x, &order).map(Value::Array)
    }),
    both(
        "movedim|moveaxis(input, source, destination)",
        "Moves dim {source} of {0} to the place {destination}.",
        |py, args| {
            if args.array(py, 0)?.rank() == 0 { transpose(py, args) } else { views::move_axis(py, args) }
        },
    ),
    method("expand(self, *size)", EXPANDS, expand),
    function("broadcast_to(input, size)", EXPANDS, expand),
    method("expand_as(self, other)", EXPANDS, |py, args| {
        let (x, model) = (args.array(py, 0)?, args.array(py, 1)?);
        views::broadcast_to(py, &x, &model.shape()).map(Value::Array)
    }),
    both(
        "narrow(input, dim, start, length)",
        "Views {length} positions of {0} along dim {dim}, from {start} on.",
        narrow,
    ),
    both("select(input, dim, index)", "Views position {index} of {0} along dim {dim}.", |py, args| {
        let x = args.array(py, 0)?;
        let (axis, position) = (args.axis(py, 1, x.rank())?, args.int(py, 2)?);
        let size = x.shape()[axis] as i64;
        if !(-size..size).contains(&position) {
            return Err(index::out_of_range(position.into(), axis, size as usize));
        }
        views::select(py, &x, axis, position.rem_euclid(size) as usize).map(Value::Array)
    }),
    both("diagonal(input, offset=0, dim1=0, dim2=1)", "Views the diagonal of {0}.", views::diagonal),
    method("unfold(self, dimension, size, step)", "Views windows of {size} cells of {0}, {step} apart.", |py, args| {
        let x = args.array(py, 0)?;
        let layout = views::windows_of(x.layout(), args.axis(py, 1, x.rank())?, args.size(py, 2)?, args.size(py, 3)?)?;
        py.view_of(&x, layout).map(Value::Array)
    }),
    both(
        "split(tensor, split_size|split_size_or_sections, dim=0)",
        "Cuts {0} along dim {dim} into pieces, which are views.",
        split,
    ),
    both(
        "chunk(input, chunks, dim=0)",
        "Cuts {0} along dim {dim} into at most {chunks} pieces, which are views.",
        chunk,
    ),
    both("unbind(input, dim=0)", "Views each position of {0} along dim {dim} on its own.", |py, args| {
        let x = args.array(py, 0)?;
        let axis = args.axis(py, 1, x.rank())?;
        let parts = (0..x.shape()[axis]).map(|position| views::select(py, &x, axis, position).map(Value::Array));
        parts.collect::<Result<Vec<_>>>().map(|parts| pieces(py, parts))
    }),
    function("cat|concat|concatenate(tensors, dim|axis=0)", "Joins {0} end to end along dim {dim}.", |py, args| {
        let (tensors, dim) = (args.arrays(py, 0)?, args.int(py, 1)?);
        join::concatenate(py, PyTorch, &tensors, dim).map(Value::Array)
    }),
    function("stack(tensors, dim|axis=0)", "Stacks {0} along a new axis, dim {dim}.", |py, args| {
        let (tensors, dim) = (args.arrays(py, 0)?, args.int(py, 1)?);
        join::stack(py, PyTorch, &tensors, dim).map(Value::Array)
    }),
    function("vstack(tensors)", "Stacks {0} one below the other.", join::stack_by_name),
    function("hstack|column_stack(tensors)", "Lays {0} side by side.", join::stack_by_name),
    function("dstack(tensors)", "Stacks {0} along the third axis.", join::stack_by_name),
    method("repeat(self, *repeats)", TILES, tile),
    both("tile(input, *dims)", TILES, tile),
    both(
        "repeat_interleave(input, repeats, dim=None)",
        "Repeats each position of {0} before going on to the next.",
        join::repeat_each,
    ),
    both("flip(input, *dims)", FLIPS, |py, args| {
        let x = args.array(py, 0)?;
        let mut axes = args.axes(py, 1, x.rank().max(1))?;
        axes.truncate(x.rank());
        let value = py.read(&x)?;
        let value = py.view(value, views::flipped(Layout::contiguous(&x.shape()), &axes))?;
        py.result_like(PyTorch, value, &[&x])
    }),
    both("flipud|fliplr(input)", "Copies {0}, upside down or from right to left.", |py, args| {
        let x = args.array(py, 0)?;
        let axis = arguments::axis(PyTorch, (args.name == "fliplr").into(), x.rank())?;
        py.call_method(&args[0], "flip", [axis.into()])
    }),
    function("atleast_1d|atleast_2d(input)", "Gives {0} axes of size 1 in front, if it has too few.", |py, args| {
        let x = args.array(py, 0)?;
        views::at_least(py, &x, if args.name == "atleast_1d" { 1 } else { 2 }).map(Value::Array)
    }),
    function("broadcast_tensors(*tensors)", "Views {0} in the shape that they broadcast to.", |py, args| {
        let tensors = args.arrays(py, 0)?;
        let shape = broadcast_shapes(&tensors.iter().map(Array::shape).collect::<Vec<_>>())?;
        tensors
            .iter()
            .map(|x| {
                if x.shape()[..] == shape[..] { Ok(x.clone()) } else { views::broadcast_to(py, x, &shape) }
                    .map(Value::Array)
            })
            .collect::<Result<Vec<_>>>()
            .map(Value::tuple)
    }),
    both(
        "as_strided(input, size, stride, storage_offset=None)",
        "Reads the storage of {0} in the shape {size}, with the strides {stride}.",
        as_strided,
    ),
    both(
        "roll(input, shifts, dims=None)",
        "Shifts the cells of {0} by {shifts}. Those that fall off come round again.",
        join::roll,
    ),
    both("tril(input, diagonal=0)", "Keeps the lower triangle of {0}, and puts 0 above it.", join::triangle)
        .and_in_place(),
    both("triu(input, diagonal=0)", "Keeps the upper triangle of {0}, and puts 0 below it.", join::triangle)
        .and_in_place(),
    both("diag(input, diagonal=0)", "Takes the diagonal of {0}.", join::diag),
    method("fill_diagonal_(self, fill_value)", "Sets the diagonal of {0} to {fill_value}.", fill_diagonal),
    function("meshgrid(*tensors, indexing='ij')", "Spreads each of {0} along its own axis of one grid.", meshgrid),
];

fn resized(py: &mut Interpreter, args: &Arguments) -> Result<(Array, Vec<usize>)> {
    let x = args.array(py, 0)?;
    let shape = views::resolve_shape(&x.shape(), &args.ints(py, 1)?)?;
    Ok((x, shape))
}

fn resized_as(py: &mut Interpreter, args: &Arguments) -> Result<(Array, Vec<usize>)> {
    let x = args.array(py, 0)?;
    let sizes: Vec<i64> = args.array(py, 1)?.shape().iter().map(|&size| size as i64).collect();
    let shape = views::resolve_shape(&x.shape(), &sizes)?;
    Ok((x, shape))
}

fn view(py: &mut Interpreter, x: &Array, shape: &[usize]) -> Result<Value> {
    let own = x.layout();
    let Some(layout) = views::reshaped(&own, shape) else {
        raise!(
            RuntimeError,
            "view cannot read {{0}} as {}: with the shape {} and the strides {}, its cells do not lie evenly spaced in \
             that order. Use reshape, or call contiguous() first.",
            shape_text(shape),
            shape_text(&own.shape),
            shape_text(&own.strides)
        )
    };
    py.view_of(x, layout).map(Value::Array)
}

fn reshape(py: &mut Interpreter, x: &Array, shape: &[usize]) -> Result<Value> {
    let result = views::reshape(py, x, shape)?;
    if !result.shares_storage(x) {
        py.describe("Copies the cells of {0} into another shape, since no strides could read them in that order.");
    }
    Ok(result.into())
}

fn flatten(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let x = args.array(py, 0)?;
    let mut shape = if x.rank() == 0 { vec![1] } else { x.shape() };
    let (first, last) = (args.axis(py, 1, shape.len())?, args.axis(py, 2, shape.len())?);
    if first > last {
        raise!(RuntimeError, "start_dim is axis {first}, which comes after end_dim, axis {last}.");
    }
    if first == last && x.rank() > 0 {
        return Ok(x.into());
    }
    let joined = shape::len(&shape[first..=last]);
    shape.splice(first..=last, [joined]);
    reshape(py, &x, &shape)
}

fn unsqueeze(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let x = args.array(py, 0)?;
    let axis = args.axis(py, 1, x.rank() + 1)?;
    views::unsqueeze(py, &x, &[axis]).map(Value::Array)
}

fn squeeze(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let x = args.array(py, 0)?;
    let axes = if args.is_given(1) { args.axes(py, 1, x.rank().max(1))? } else { (0..x.rank()).collect() };
    views::squeeze(py, &x, &axes).map(Value::Array)
}

fn transpose(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let x = args.array(py, 0)?;
    let (first, second) = (args.axis(py, 1, x.rank().max(1))?, args.axis(py, 2, x.rank().max(1))?);
    if x.rank() == 0 { views::transpose(py, &x) } else { views::swap(py, &x, first, second) }.map(Value::Array)
}

fn transpose_matrix(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let x = args.array(py, 0)?;
    if x.rank() > 2 {
        raise!(RuntimeError, "t() is for at most 2 axes, and this tensor has {}. Name two with transpose.", x.rank());
    }
    views::transpose(py, &x).map(Value::Array)
}

fn in_place(py: &mut Interpreter, args: &Arguments, make_view: Lowering) -> Result<Value> {
    let (x, view) = (args.array(py, 0)?, make_view(py, args)?);
    let view = py.array_for(PyTorch, &view)?;
    autograd::become_view(py, &x, &view).map(|()| x.into())
}

fn expand(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let x = args.array(py, 0)?;
    let mut sizes: Vec<i128> = args.ints(py, 1)?.into_iter().map(i128::from).collect();
    for (size, own) in sizes.iter_mut().rev().zip(x.shape().into_iter().rev()).filter(|(size, _)| **size == -1) {
        *size = own as i128;
    }
    if sizes.iter().any(|&size| size < 0) {
        raise!(RuntimeError, "-1 keeps the size of an axis, so it cannot stand for a new one.");
    }
    views::broadcast_to(py, &x, &shape::from_declared(x.dtype(), &sizes)?).map(Value::Array)
}

fn as_strided(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (x, shape, strides) = (args.array(py, 0)?, args.shape(py, 1)?, args.ints(py, 2)?);
    let offset = args.optional_int(py, 3)?.unwrap_or(x.layout().offset);
    let cells = py.size(py.recording.contents(x.place().storage));
    let reach = |(&size, &stride): (&usize, &i64)| size.saturating_sub(1) as i128 * i128::from(stride);
    let last = shape.iter().zip(&strides).map(reach).sum::<i128>() + i128::from(offset);
    if shape.len() != strides.len()
        || strides.iter().chain([&offset]).any(|number| !(0..=cells as i64).contains(number))
        || last >= cells as i128
    {
        raise!(
            RuntimeError,
            "Each axis needs a stride that is not negative, and the view must stay within the storage's {cells} cells."
        );
    }
    py.view_of(&x, Layout { shape, strides, offset }).map(Value::Array)
}

fn narrow(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let x = args.array(py, 0)?;
    let (axis, start, length) = (args.axis(py, 1, x.rank())?, args.int(py, 2)?, args.size(py, 3)?);
    let size = x.shape()[axis];
    let first = usize::try_from(if start < 0 { start + size as i64 } else { start }).ok();
    let Some(first) = first.filter(|first| first.saturating_add(length) <= size) else {
        raise!(RuntimeError, "{length} positions from {start} on do not fit in an axis of {size}.")
    };
    views::narrow(py, &x, axis, first, length).map(Value::Array)
}

fn pieces(py: &Interpreter, parts: Vec<Value>) -> Value {
    parts.iter().filter_map(Value::as_array).for_each(|part| autograd::hooks::mark_piece(py, part));
    Value::tuple(parts)
}

/// Pieces of this length, and a shorter one for what is left.
fn even_lengths(py: &mut Interpreter, size: usize, length: usize) -> Result<Vec<usize>> {
    if length == 0 && size > 0 {
        raise!(RuntimeError, "Pieces of the size 0 cannot cover an axis of {size}.");
    }
    let count = size.div_ceil(length.max(1)).max(1);
    py.make_room(count)?;
    Ok((0..count).map(|piece| length.min(size - piece * length)).collect())
}

fn split(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let x = args.array(py, 0)?;
    let axis = args.axis(py, 2, x.rank())?;
    let size = x.shape()[axis];
    let lengths = match args[1].as_sequence() {
        Some(lengths) => {
            lengths.iter().map(|length| Ok(usize::try_from(py.int(length)?).unwrap_or(usize::MAX))).collect()
        }
        None => args.size(py, 1).and_then(|length| even_lengths(py, size, length)),
    }?;
    if lengths.iter().try_fold(0usize, |total, &length| total.checked_add(length)) != Some(size) {
        raise!(RuntimeError, "The sizes {} must add up to that of dim {axis}, which is {size}.", py.repr(&args[1])?);
    }
    views::split(py, &x, axis, &lengths).map(|parts| pieces(py, parts))
}

fn chunk(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let x = args.array(py, 0)?;
    let (count, axis) = (args.size(py, 1)?, args.axis(py, 2, x.rank())?);
    if count == 0 {
        raise!(RuntimeError, "There must be at least one chunk.");
    }
    let lengths = match x.shape()[axis] {
        0 => py.make_room(count).map(|()| vec![0; count])?,
        size => even_lengths(py, size, size.div_ceil(count))?,
    };
    views::split(py, &x, axis, &lengths).map(|parts| pieces(py, parts))
}

fn tile(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (x, times) = (args.tensor(py, 0)?, args.shape(py, 1)?);
    if args.name == "repeat" && times.len() < py.rank(x) {
        raise!(RuntimeError, "repeat needs a count for each of the {} axes, and has {}.", py.rank(x), times.len());
    }
    let value = join::tile(py, x, &times)?;
    tensor(py, value)
}

fn fill_diagonal(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let x = args.array(py, 0)?;
    let Layout { shape, strides, offset } = x.layout();
    if shape.len() < 2 || (shape.len() > 2 && shape.iter().any(|&size| size != shape[0])) {
        raise!(RuntimeError, "A diagonal needs a matrix, or axes of one size. The shape is {}.", shape_text(&shape));
    }
    let diagonal =
        py.view_of(&x, Layout { shape: vec![shape[0].min(shape[1])], strides: vec![strides.iter().sum()], offset })?;
    index::fill(py, &diagonal, &args[1]).map(|()| x.into())
}

fn meshgrid(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let listed = py.items(&args[0])?.first().filter(|first| first.is_sequence()).cloned();
    let vectors = super::one_or_many(py, listed.as_ref().unwrap_or(&args[0]))?;
    if vectors.iter().any(|vector| vector.rank() > 1 || vector.dtype() != vectors[0].dtype()) {
        raise!(RuntimeError, "meshgrid needs vectors of one dtype.");
    }
    arguments::axes(PyTorch, &[], vectors.len())?;
    let swaps = args.choice("indexing", &["ij", "xy"])? == "xy";
    Ok(Value::tuple(join::grids(py, &vectors, swaps)?.into_iter().map(Value::Array)))
}
