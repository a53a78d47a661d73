//! Arrays whose cells are copies of other arrays' cells: joined, repeated, rolled, padded or masked.

use stepfold_ops::primitive::{Border, Indexing, Pad, Primitive, Widths, functions as f};
use stepfold_tensor::{DType, Layout, Scalar, shape};
use stepfold_trace::ValueId;

use super::{Array, promote, shape_text, views};
use crate::Library;
use crate::arguments::{self, Arguments};
use crate::error::{Error, Result, raise};
use crate::interpreter::Interpreter;
use crate::value::Value;

/// Raises unless the arrays have one shape, but for the axis `free`.
fn check_alike(arrays: &[Array], free: Option<usize>) -> Result<()> {
    let Some(first) = arrays.first().map(Array::shape) else {
        raise!(ValueError, "There is nothing to join: the list is empty.")
    };
    for other in arrays.iter().map(Array::shape) {
        let axis = (0..first.len().min(other.len())).find(|&axis| Some(axis) != free && first[axis] != other[axis]);
        let axis = axis.filter(|_| first.len() == other.len());
        let rule = match (axis, free) {
            (None, _) if first.len() == other.len() => continue,
            (None, _) => format!("they must have equally many axes, but have {} and {}", first.len(), other.len()),
            (Some(axis), Some(free)) => {
                format!(
                    "they may differ only along axis {free}, but along axis {axis} they have {} and {}",
                    first[axis], other[axis]
                )
            }
            (Some(axis), None) => {
                format!("they must have one shape, but along axis {axis} they have {} and {}", first[axis], other[axis])
            }
        };
        let (own, theirs) = (shape_text(&first), shape_text(&other));
        let message = format!("{{first}} has the shape {own} and {{second}} has {theirs}. To be joined, {rule}.");
        return Err(Error::clash(message, [("", &first, axis), ("", &other, axis)]));
    }
    Ok(())
}

pub fn concatenate(py: &mut Interpreter, library: Library, arrays: &[Array], axis: i64) -> Result<Array> {
    let dtype = arrays.iter().fold(DType::Bool, |dtype, array| promote::common(library, dtype, array.dtype()));
    // PyTorch lets an empty vector join anything.
    let is_skipped = |array: &Array| library == Library::PyTorch && array.shape() == [0];
    let kept: Vec<Array> = arrays.iter().filter(|array| !is_skipped(array)).cloned().collect();
    let checked = if kept.is_empty() { arrays } else { &kept };
    if checked.iter().any(|array| array.rank() == 0) {
        raise!(ValueError, "A single number has no axis to be joined along. Use stack.");
    }
    let axis = checked.first().map(|first| arguments::axis(library, axis, first.rank())).transpose()?.unwrap_or(0);
    check_alike(checked, Some(axis))?;
    let mut empty = checked[0].shape();
    empty[axis] = 0;
    let read = |array: &Array| {
        let value = py.read(array).and_then(|it| py.cast(it, dtype))?;
        if is_skipped(array) { py.reshape(value, &empty) } else { Ok(value) }
    };
    let values = arrays.iter().map(read).collect::<Result<Vec<_>>>()?;
    let value = py.join(&values, axis)?;
    py.new_array(library, value)
}

pub fn stack(py: &mut Interpreter, library: Library, arrays: &[Array], axis: i64) -> Result<Array> {
    check_alike(arrays, None)?;
    let axis = arguments::axis(library, axis, arrays[0].rank() + 1)?;
    let parts = arrays.iter().map(|array| views::unsqueeze(py, array, &[axis])).collect::<Result<Vec<_>>>()?;
    concatenate(py, library, &parts, axis as i64)
}

/// `(arrays)`: `vstack`, `hstack`, `dstack` or `column_stack`, by the function's name.
pub fn stack_by_name(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let mut parts = Vec::new();
    for array in args.arrays(py, 0)? {
        parts.push(match (args.name, array.rank()) {
            ("hstack", _) => views::at_least(py, &array, 1)?,
            ("column_stack", 0 | 1) => views::reshape(py, &array, &[array.size(), 1])?,
            ("dstack", ..3) => views::at_least(py, &array, 2).and_then(|matrix| views::unsqueeze(py, &matrix, &[2]))?,
            _ => views::at_least(py, &array, 2)?,
        });
    }
    let axis = match args.name {
        "hstack" => i64::from(parts.first().is_some_and(|first| first.rank() > 1)),
        "column_stack" => 1,
        "dstack" => 2,
        _ => 0,
    };
    concatenate(py, args.library, &parts, axis).map(Value::Array)
}

/// Repeats the whole of each axis, or with `is_cellwise` each position of it, so many times.
fn repeated(py: &mut Interpreter, value: ValueId, times: &[usize], is_cellwise: bool) -> Result<ValueId> {
    let own = Layout::contiguous(&py.shape(value));
    let sizes: Vec<i128> = own.shape.iter().zip(times).map(|(&size, &times)| size as i128 * times as i128).collect();
    let shape = shape::from_declared(py.dtype(value), &sizes)?;
    let mut layout = Layout::contiguous(&[]);
    for (axis, &times) in times.iter().enumerate() {
        let mut pair = [(times, 0), (own.shape[axis], own.strides[axis])];
        pair.rotate_left(is_cellwise.into());
        for (size, stride) in pair.into_iter().filter(|&(size, _)| size != 1) {
            layout.shape.push(size);
            layout.strides.push(stride);
        }
    }
    py.spend(layout.len() as u64)?;
    let spread = py.view(value, layout)?;
    py.reshape(spread, &shape)
}

/// Lays copies of a value side by side. The shorter of its shape and `times` gains ones in front.
pub fn tile(py: &mut Interpreter, value: ValueId, times: &[usize]) -> Result<ValueId> {
    let rank = py.rank(value).max(times.len());
    let padded = |sizes: &[usize]| [&vec![1; rank - sizes.len()], sizes].concat();
    let value = py.reshape(value, &padded(&py.shape(value)))?;
    repeated(py, value, &padded(times), false)
}

/// `(a, repeats, axis)`: repeats each position. With no axis it runs over all the cells.
pub fn repeat_each(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let value = args.tensor(py, 0)?;
    if args.library == Library::PyTorch && !args[2].is_none() {
        args.axis(py, 2, py.rank(value))?;
    }
    let value = if args[2].is_none() || py.rank(value) == 0 { py.flatten(value)? } else { value };
    let axis = arguments::axis(args.library, args.optional_int(py, 2)?.unwrap_or(0), py.rank(value))?;
    let size = py.shape(value)[axis];
    let counts = args.ints(py, 1)?;
    let Ok(counts) = counts.into_iter().map(usize::try_from).collect::<Result<Vec<_>, _>>() else {
        raise!(ValueError, "A number of repeats cannot be negative.")
    };
    let value = if let [count] = counts[..] {
        let times: Vec<usize> = (0..py.rank(value)).map(|at| if at == axis { count } else { 1 }).collect();
        repeated(py, value, &times, true)?
    } else if counts.len() == size {
        py.make_room(counts.iter().fold(0, |total, &count| count.saturating_add(total)))?;
        let positions = counts.iter().zip(0..).flat_map(|(&count, position)| std::iter::repeat_n(position, count));
        let positions = py.positions(&positions.collect::<Vec<_>>())?;
        py.take(value, axis, positions)?
    } else {
        raise!(ValueError, "There are {} numbers of repeats, but axis {axis} has {size} positions.", counts.len())
    };
    py.result(args.library, value)
}

/// `(a, shift, axis)`. With no axis it runs over all the cells.
pub fn roll(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let mut value = args.tensor(py, 0)?;
    let shape = py.shape(value);
    let shifts = args.ints(py, 1)?;
    let mut axes = if args[2].is_none() { Vec::new() } else { args.ints(py, 2)? };
    if axes.is_empty() {
        value = py.flatten(value)?;
        axes.push(0);
    }
    let may_broadcast = args.library == Library::NumPy && (shifts.len() == 1 || axes.len() == 1) && !shifts.is_empty();
    if shifts.len() != axes.len() && !may_broadcast {
        raise!(ValueError, "There are {} shifts for {} axes.", shifts.len(), axes.len());
    }
    for at in 0..shifts.len().max(axes.len()) {
        let axis = arguments::axis(args.library, axes[at % axes.len()], py.rank(value))?;
        let size = py.shape(value)[axis];
        let shift = shifts[at % shifts.len()].rem_euclid(size.max(1) as i64) as usize;
        if shift > 0 {
            let parts = [py.narrow(value, axis, size - shift, shift)?, py.narrow(value, axis, 0, size - shift)?];
            value = py.join(&parts, axis)?;
        }
    }
    let value = py.reshape(value, &shape)?;
    py.new_array(args.library, value).map(Value::Array)
}

/// `widths` has the cells before and after each axis. `fill` is a scalar, for a constant border.
pub fn pad(
    py: &mut Interpreter,
    value: ValueId,
    widths: &[(i64, i64)],
    border: Border,
    fill: Option<ValueId>,
) -> Result<ValueId> {
    let widths = widths.iter().map(|&(before, after)| Widths::new(before, after)).collect();
    py.apply(Primitive::Pad(Pad { widths, border }), &[value].into_iter().chain(fill).collect::<Vec<_>>())
}

/// True on and below the diagonal at `offset`, or on and above it.
pub fn triangle_mask(
    py: &mut Interpreter,
    rows: usize,
    columns: usize,
    offset: i64,
    is_lower: bool,
) -> Result<ValueId> {
    py.generate(DType::Bool, &[rows, columns], |cell| {
        let above = (cell % columns) as i64 - (cell / columns) as i64;
        Scalar::Bool(if is_lower { above <= offset } else { above >= offset })
    })
}

/// `(a, offset)`: `tril` or `triu`, by the function's name.
pub fn triangle(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let value = args.tensor(py, 0)?;
    let (rows, columns) = match (&py.shape(value)[..], args.library) {
        (&[.., rows, columns], _) => (rows, columns),
        (&[size], Library::NumPy) => (size, size),
        (shape, _) => raise!(ValueError, "{} needs a matrix, and this has the shape {}.", args.name, shape_text(shape)),
    };
    let offset = args.int(py, 1)?;
    let mask = triangle_mask(py, rows, columns, offset, args.name == "tril")?;
    let zero = py.number_like(value, 0.0);
    let value = py.map(&f::SELECT, &[mask, value, zero])?;
    py.result(args.library, value)
}

/// `(a, offset)`: a matrix's diagonal, or the matrix with a vector on its diagonal.
pub fn diag(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let array = args.array(py, 0)?;
    let offset = args.int(py, 1)?;
    match array.shape()[..] {
        [_, _] => {
            py.describe("Takes the diagonal of {0}.");
            let view = py.view_of(&array, views::diagonal_of(&array.layout(), offset, [0, 1])?)?;
            Ok(if args.library == Library::NumPy {
                view.with_access(super::Access::ReadOnly)
            } else {
                py.copy_of(&view)?
            }
            .into())
        }
        [count] => {
            py.describe("Lays {0} along the diagonal of a matrix of zeros.");
            let size = count as i128 + i128::from(offset).abs();
            let shape = shape::from_declared(array.dtype(), &[size, size])?;
            let zeros = py.generate(array.dtype(), &shape, |_| Scalar::Int(0))?;
            let places = Indexing::view(views::diagonal_of(&Layout::contiguous(&shape), offset, [0, 1])?);
            let vector = py.read(&array)?;
            let value = py.apply(Primitive::scatter(places, None), &[zeros, vector])?;
            py.result(args.library, value)
        }
        _ => raise!(
            ValueError,
            "diag needs a vector or a matrix, and this has the shape {}.",
            shape_text(&array.shape())
        ),
    }
}

/// Each vector, spread along its own axis of one grid. With `swaps`, the first two change axes, as x and y do.
pub fn grids(py: &mut Interpreter, vectors: &[Array], swaps: bool) -> Result<Vec<Array>> {
    let axis_of = |at: usize| if swaps && at < 2 && vectors.len() > 1 { 1 - at } else { at };
    let shape: Vec<usize> = (0..vectors.len()).map(|axis| vectors[axis_of(axis)].size()).collect();
    shape::checked_len(DType::Bool, &shape)?;
    let mut grid = |(at, vector): (usize, &Array)| {
        let own: Vec<usize> = (0..shape.len()).map(|axis| if axis == axis_of(at) { shape[axis] } else { 1 }).collect();
        views::reshape(py, vector, &own).and_then(|line| views::broadcast_to(py, &line, &shape))
    };
    vectors.iter().enumerate().map(&mut grid).collect()
}
