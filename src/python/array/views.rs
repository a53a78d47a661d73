//! Other ways to walk the same storage.

use stepfold_base::limits::MAX_RANK;
use stepfold_tensor::{DType, Layout, shape};

use super::{Array, shape_text};
use crate::Library;
use crate::arguments::{self, Arguments};
use crate::error::{Error, Result, raise};
use crate::interpreter::Interpreter;
use crate::value::Value;

/// Whether the cells are neighbours in the storage, in row-major order.
pub fn is_row_major(layout: &Layout) -> bool {
    let mut expected = 1;
    let mut axes = layout.shape.iter().zip(&layout.strides).rev().filter(|&(&size, _)| size != 1);
    layout.is_empty()
        || axes.all(|(&size, &stride)| stride == std::mem::replace(&mut expected, stride.saturating_mul(size as i64)))
}

/// Whether two positions may be one cell of the storage, as in a broadcast or in sliding windows.
pub fn may_overlap(layout: &Layout) -> bool {
    let axes = layout.strides.iter().zip(&layout.shape).filter(|&(_, &size)| size > 1);
    let mut axes: Vec<(i64, i64)> = axes.map(|(stride, &size)| (stride.abs(), size as i64)).collect();
    axes.sort_unstable();
    let reach =
        axes.iter().try_fold(0, |reach, &(stride, size)| (stride > reach).then_some(reach + stride * (size - 1)));
    reach.is_none() && !layout.is_empty()
}

/// The axes from the longest stride to the shortest, unless that is their own order.
pub fn axis_order(layout: &Layout) -> Option<Vec<usize>> {
    let moving: Vec<usize> =
        (0..layout.shape.len()).filter(|&axis| layout.shape[axis] > 1 && layout.strides[axis] != 0).collect();
    let mut sorted = moving.clone();
    sorted.sort_by_key(|&axis| -layout.strides[axis].abs());
    let mut order: Vec<usize> = (0..layout.shape.len()).collect();
    moving.iter().zip(&sorted).for_each(|(&slot, &axis)| order[slot] = axis);
    (sorted != moving && !layout.is_empty()).then_some(order)
}

pub fn inverse(order: &[usize]) -> Vec<usize> {
    let mut inverse = vec![0; order.len()];
    order.iter().enumerate().for_each(|(at, &axis)| inverse[axis] = at);
    inverse
}

/// The stride that a new axis of size 1 gets before `axis`.
pub fn stride_of_new_axis(library: Library, layout: &Layout, axis: usize) -> i64 {
    match (library, layout.shape.get(axis)) {
        (Library::NumPy, _) => 0,
        (_, Some(&size)) => layout.strides[axis] * size as i64,
        (_, None) => 1,
    }
}

/// The sizes that a reshape asks for, with its -1 worked out.
pub fn resolve_shape(own: &[usize], wanted: &[i64]) -> Result<Vec<usize>> {
    let cells = shape::len(own) as u128;
    let unknown = wanted.iter().filter(|&&size| size == -1).count();
    if unknown > 1 {
        raise!(ValueError, "Only one size can be -1, which stands for \"the rest\".");
    }
    if let Some(size) = wanted.iter().find(|&&size| size < -1) {
        raise!(ValueError, "A size cannot be negative, and this is {size}.");
    }
    let known = wanted.iter().filter(|&&size| size >= 0).fold(1u128, |count, &size| count.saturating_mul(size as u128));
    let (own_text, wanted_text) = (shape_text(own), shape_text(wanted));
    if unknown == 1 && (known == 0 || !cells.is_multiple_of(known)) {
        raise!(
            ValueError,
            "The shape {own_text} has {cells} cells, which cannot fill {wanted_text}: {known} does not divide {cells}."
        );
    }
    let sizes: Vec<i128> =
        wanted.iter().map(|&size| if size < 0 { (cells / known) as i128 } else { size.into() }).collect();
    if unknown == 0 && known != cells {
        let message = format!("The shape {own_text} has {cells} cells, but {wanted_text} needs {known}.");
        let wanted: Vec<usize> = wanted.iter().map(|&size| size as usize).collect();
        return Err(Error::clash(message, [("", own, None), ("the new shape", &wanted, None)]));
    }
    Ok(shape::from_declared(DType::Bool, &sizes)?)
}

/// A layout that reads the same cells in the same order under another shape, if strides can do that.
pub fn reshaped(layout: &Layout, shape: &[usize]) -> Option<Layout> {
    if layout.shape == shape {
        return Some(layout.clone());
    }
    let mut result = Layout { offset: layout.offset, ..Layout::contiguous(shape) };
    if is_row_major(layout) {
        return Some(result);
    }
    // Each run of evenly spaced cells must be split among whole axes of the new shape.
    let runs = layout.merged();
    let mut axis = shape.len();
    for (&size, &stride) in runs.shape.iter().zip(&runs.strides).rev() {
        let mut covered = 1;
        while axis > 0 && (covered < size || shape[axis - 1] == 1) {
            axis -= 1;
            result.strides[axis] = stride * covered as i64;
            covered *= shape[axis];
        }
        if covered != size {
            return None;
        }
    }
    Some(result)
}

/// A view where the strides allow one, and otherwise a copy. The shape has as many cells as the array.
pub fn reshape(py: &mut Interpreter, array: &Array, shape: &[usize]) -> Result<Array> {
    if let Some(layout) = reshaped(&array.layout(), shape) {
        return py.view_of(array, layout);
    }
    let copy = py.read(array).and_then(|value| py.reshape(value, shape))?;
    let copy = py.new_array(array.library(), copy)?;
    // NumPy gives a view of its copy.
    if array.library() == Library::NumPy { py.view_of(&copy, copy.layout()) } else { Ok(copy) }
}

/// How far from the end the first size lies that does not broadcast to its counterpart.
pub fn broadcast_clash(own: &[usize], shape: &[usize]) -> Option<usize> {
    own.iter().rev().zip(shape.iter().rev()).position(|(&own, &size)| own != size && own != 1).map(|back| back + 1)
}

/// Repeats axes of size 1, and adds axes in front, with the stride 0.
pub fn broadcast(layout: &Layout, shape: &[usize]) -> Result<Layout> {
    let own = &layout.shape;
    let clash = broadcast_clash(own, shape);
    if clash.is_some() || own.len() > shape.len() {
        let reason = match clash {
            Some(back) => format!(
                "only a size of 1 can repeat, so {} cannot become {}",
                own[own.len() - back],
                shape[shape.len() - back]
            ),
            None => "it has more axes".to_owned(),
        };
        let message = format!("The shape {} does not broadcast to {}: {reason}.", shape_text(own), shape_text(shape));
        let axis = |shape: &[usize]| clash.map(|back| shape.len() - back);
        return Err(Error::clash(message, [("", own, axis(own)), ("the new shape", shape, axis(shape))]));
    }
    let lead = shape.len() - own.len();
    let stride =
        |axis: usize| axis.checked_sub(lead).filter(|&at| own[at] == shape[axis]).map_or(0, |at| layout.strides[at]);
    Ok(Layout { shape: shape.to_vec(), strides: (0..shape.len()).map(stride).collect(), offset: layout.offset })
}

pub fn broadcast_to(py: &mut Interpreter, array: &Array, shape: &[usize]) -> Result<Array> {
    py.view_of(array, broadcast(&array.layout(), shape)?)
}

/// `order` has distinct axes of the array.
pub fn permute(py: &mut Interpreter, array: &Array, order: &[usize]) -> Result<Array> {
    if order.len() != array.rank() {
        raise!(ValueError, "The new order must name all {} axes, but it names {}.", array.rank(), order.len());
    }
    py.view_of(array, array.layout().select(order))
}

/// The axes in reverse order.
pub fn transpose(py: &mut Interpreter, array: &Array) -> Result<Array> {
    permute(py, array, &(0..array.rank()).rev().collect::<Vec<_>>())
}

pub fn swap(py: &mut Interpreter, array: &Array, first: usize, second: usize) -> Result<Array> {
    let mut order: Vec<usize> = (0..array.rank()).collect();
    order.swap(first, second);
    permute(py, array, &order)
}

pub fn move_axes(py: &mut Interpreter, array: &Array, from: &[usize], to: &[usize]) -> Result<Array> {
    if from.len() != to.len() {
        raise!(ValueError, "There are {} axes to move, but {} places for them.", from.len(), to.len());
    }
    let mut others = (0..array.rank()).filter(|axis| !from.contains(axis));
    let source = |place| to.iter().position(|&it| it == place).map(|at| from[at]).or_else(|| others.next());
    let order: Vec<usize> = (0..array.rank()).filter_map(source).collect();
    permute(py, array, &order)
}

/// Adds an axis of size 1 at each of these places of the result.
pub fn unsqueeze(py: &mut Interpreter, array: &Array, axes: &[usize]) -> Result<Array> {
    let mut layout = array.layout();
    for axis in (0..layout.shape.len() + axes.len()).filter(|axis| axes.contains(axis)) {
        layout.strides.insert(axis, stride_of_new_axis(Library::PyTorch, &layout, axis));
        layout.shape.insert(axis, 1);
    }
    py.view_of(array, layout)
}

/// Drops those of these axes that have the size 1.
pub fn squeeze(py: &mut Interpreter, array: &Array, axes: &[usize]) -> Result<Array> {
    let layout = array.layout();
    let kept: Vec<usize> = (0..array.rank()).filter(|axis| layout.shape[*axis] != 1 || !axes.contains(axis)).collect();
    py.view_of(array, layout.select(&kept))
}

/// Adds axes of size 1 in front, up to this rank.
pub fn at_least(py: &mut Interpreter, array: &Array, rank: usize) -> Result<Array> {
    let axes: Vec<usize> = (0..rank.saturating_sub(array.rank())).collect();
    if axes.is_empty() { Ok(array.clone()) } else { unsqueeze(py, array, &axes) }
}

/// `count` neighbouring positions along an axis, which has them.
pub fn narrow(py: &mut Interpreter, array: &Array, axis: usize, start: usize, count: usize) -> Result<Array> {
    py.view_of(array, array.layout().slice(axis, if count == 0 { 0 } else { start }, 1, count))
}

/// One position of an axis, without that axis.
pub fn select(py: &mut Interpreter, array: &Array, axis: usize, position: usize) -> Result<Array> {
    let others: Vec<usize> = (0..array.rank()).filter(|&other| other != axis).collect();
    py.view_of(array, array.layout().slice(axis, position, 1, 1).select(&others))
}

/// Parts of these lengths along an axis, which add up to its size.
pub fn split(py: &mut Interpreter, array: &Array, axis: usize, lengths: &[usize]) -> Result<Vec<Value>> {
    let mut end = 0;
    let part = |&length: &usize| {
        end += length;
        narrow(py, array, axis, end - length, length).map(Value::Array)
    };
    lengths.iter().map(part).collect()
}

pub fn flipped(layout: Layout, axes: &[usize]) -> Layout {
    axes.iter().fold(layout, |layout, &axis| {
        let size = layout.shape[axis];
        layout.slice(axis, size.saturating_sub(1), -1, size)
    })
}

/// The cells whose positions along two axes differ by `offset`, as a last axis in place of those two.
pub fn diagonal_of(layout: &Layout, offset: i64, axes: [usize; 2]) -> Result<Layout> {
    let [rows, columns] = axes;
    if rows == columns {
        raise!(ValueError, "A diagonal needs two different axes.");
    }
    let start = [0i64.saturating_sub(offset).max(0), offset.max(0)];
    let count = (layout.shape[rows] as i64 - start[0]).min(layout.shape[columns] as i64 - start[1]).max(0);
    let mut result = layout.select(&(0..layout.shape.len()).filter(|axis| !axes.contains(axis)).collect::<Vec<_>>());
    result.shape.push(count as usize);
    result.strides.push(layout.strides[rows] + layout.strides[columns]);
    if count > 0 {
        result.offset += start[0] * layout.strides[rows] + start[1] * layout.strides[columns];
    }
    Ok(result)
}

/// Windows of `size` cells, `step` apart along an axis. Each window's cells are a new last axis.
pub fn windows_of(mut layout: Layout, axis: usize, size: usize, step: usize) -> Result<Layout> {
    let Some(room) = layout.shape[axis].checked_sub(size).filter(|_| step > 0) else {
        raise!(
            ValueError,
            "A window of {size} with a step of {step} does not fit along an axis of {}.",
            layout.shape[axis]
        )
    };
    layout.shape.push(size);
    layout.strides.push(layout.strides[axis]);
    Ok(layout.slice(axis, 0, step as i64, room / step + 1))
}

/// `(a, axis1, axis2)`.
pub fn swap_axes(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let array = args.array(py, 0)?;
    let (first, second) = (args.axis(py, 1, array.rank())?, args.axis(py, 2, array.rank())?);
    swap(py, &array, first, second).map(Value::Array)
}

/// `(a, source, destination)`.
pub fn move_axis(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let array = args.array(py, 0)?;
    let (from, to) = (args.axes(py, 1, array.rank())?, args.axes(py, 2, array.rank())?);
    move_axes(py, &array, &from, &to).map(Value::Array)
}

/// `(a)`: swaps the last two axes.
pub fn matrix_transpose(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let array = args.array(py, 0)?;
    let first = arguments::axis(args.library, -2, array.rank())?;
    swap(py, &array, first, first + 1).map(Value::Array)
}

/// `(a, axis)`.
pub fn expand_dims(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let array = args.array(py, 0)?;
    let numbers = args.ints(py, 1)?;
    let axes = arguments::axes(args.library, &numbers, (array.rank() + numbers.len()).min(MAX_RANK + 1))?;
    unsqueeze(py, &array, &axes).map(Value::Array)
}

/// `(a, offset, axis1, axis2)`.
pub fn diagonal(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let array = args.array(py, 0)?;
    let axes = [args.axis(py, 2, array.rank())?, args.axis(py, 3, array.rank())?];
    let layout = diagonal_of(&array.layout(), args.int(py, 1)?, axes)?;
    let access = if args.library == Library::NumPy { super::Access::ReadOnly } else { super::Access::Writable };
    Ok(py.view_of(&array, layout)?.with_access(access).into())
}
