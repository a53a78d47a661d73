//! Subscripts of every kind, to read and to write.

use stepfold_base::diagnostic::counted;
use stepfold_base::limits::MAX_RANK;
use stepfold_ops::primitive::{Bounds, Indexing, Primitive, ReduceKind};
use stepfold_tensor::{DType, Layout, shape};
use stepfold_trace::ValueId;

use super::{Access, Array, broadcast_shapes, search, shape_text, views};
use crate::Library;
use crate::error::{Error, Result, raise, refuse};
use crate::interpreter::Interpreter;
use crate::value::{Slice, Value};

/// What stands between two commas.
#[derive(Clone, Copy)]
enum Part {
    Position(i128),
    Slice(Slice),
    NewAxis,
    Ellipsis,
    Positions(ValueId),
    Mask(ValueId),
}

/// What a subscript names: a view, and the cells of it that index arrays pick.
struct Selection {
    view: Array,
    picked: Option<(Indexing, Vec<ValueId>)>,
    /// Whether NumPy gives a scalar.
    is_cell: bool,
    /// Whether NumPy gives a copy, though no index array has an axis.
    is_copy: bool,
}

pub fn out_of_range(position: i128, axis: usize, size: usize) -> Error {
    let range = match size {
        0 => "It is empty.".to_owned(),
        _ => format!("Its positions are 0 to {}.", size - 1),
    };
    Error::new("IndexError", format!("The index {position} is outside axis {axis}, which has the size {size}. {range}"))
}

fn part(py: &mut Interpreter, library: Library, value: &Value) -> Result<Part> {
    let index = match value {
        Value::None => return Ok(Part::NewAxis),
        Value::Ellipsis => return Ok(Part::Ellipsis),
        Value::Int(position) => return Ok(Part::Position(*position)),
        Value::Slice(slice) if library == Library::PyTorch && slice.step.is_some_and(|step| step < 0) => {
            raise!(IndexError, "A slice of a tensor cannot have a negative step. Use x.flip(dim).")
        }
        Value::Slice(slice) => return Ok(Part::Slice(**slice)),
        Value::Array(array) if array.rank() == 0 && array.dtype().is_integer() => {
            return Ok(Part::Position(py.item(array)?.as_int()));
        }
        Value::Array(array) => py.read(array)?,
        Value::Bool(_) | Value::List(_) | Value::Tuple(_) | Value::Range(_) => {
            let index = py.tensor_from(library, value, None)?;
            if py.size(index) == 0 { py.cast(index, DType::Int64)? } else { index }
        }
        Value::Float(number) => {
            raise!(IndexError, "An index must be an integer, and {number:?} is a float. To divide, use // and not /.")
        }
        _ => raise!(IndexError, "An index must be an integer, a slice, a list or a mask, not {}.", value.described()),
    };
    match (py.dtype(index), library) {
        (DType::Bool, _) | (DType::UInt8, Library::PyTorch) => Ok(Part::Mask(index)),
        (DType::Int64 | DType::Int32, _) => Ok(Part::Positions(index)),
        (dtype, Library::NumPy) if dtype.is_integer() => Ok(Part::Positions(index)),
        (dtype, _) => raise!(IndexError, "Indices must be int64 or bool, and these are {dtype}. Convert them first."),
    }
}

/// PyTorch takes a short list for a tuple, unless it holds only numbers.
fn parts_of(library: Library, index: &Value) -> Vec<Value> {
    let is_tuple = |items: &[Value]| items.len() < 32 && items.iter().any(|item| item.as_number().is_none());
    match index {
        Value::Tuple(tuple) => tuple.items.to_vec(),
        Value::List(items) if library == Library::PyTorch && is_tuple(&items.borrow()) => items.borrow().to_vec(),
        _ => vec![index.clone()],
    }
}

fn select(py: &mut Interpreter, array: &Array, index: &Value) -> Result<Selection> {
    let library = array.library();
    let values = parts_of(library, index);
    if values.len() > 2 * MAX_RANK {
        refuse!("The subscript has {} parts, which is too many.", values.len());
    }
    let parts = values.iter().map(|value| part(py, library, value)).collect::<Result<Vec<_>>>()?;
    let whole = array.layout();
    let rank = whole.shape.len();
    let axes_of = |part: &Part| match *part {
        Part::NewAxis | Part::Ellipsis => 0,
        Part::Mask(mask) => py.rank(mask),
        _ => 1,
    };
    let used: usize = parts.iter().map(axes_of).sum();
    if used > rank {
        let (noun, shape) = (library.noun(), shape_text(&whole.shape));
        let indices = if used == 1 { "is 1 index".to_owned() } else { format!("are {used} indices") };
        raise!(IndexError, "There {indices}, but the {noun} has the shape {shape}, with {}.", axes_in_words(rank));
    }
    if parts.iter().filter(|part| matches!(part, Part::Ellipsis)).count() > 1 {
        raise!(IndexError, "A subscript can have only one `...`.");
    }
    let mut layout = Layout { shape: Vec::new(), strides: Vec::new(), offset: whole.offset };
    let keep = |layout: &mut Layout, axes: std::ops::Range<usize>| {
        layout.shape.extend(&whole.shape[axes.clone()]);
        layout.strides.extend(&whole.strides[axes]);
    };
    // For each index array: its axis in the view, its axis in the array, and its positions.
    let mut picks: Vec<(usize, usize, ValueId)> = Vec::new();
    let mut axis = 0;
    for &part in &parts {
        let at = layout.shape.len();
        match part {
            Part::Position(position) => {
                let size = whole.shape[axis] as i128;
                if !(-size..size).contains(&position) {
                    return Err(out_of_range(position, axis, whole.shape[axis]));
                }
                layout.offset += position.rem_euclid(size) as i64 * whole.strides[axis];
                axis += 1;
            }
            Part::Slice(slice) => {
                let range = slice.positions(whole.shape[axis]);
                keep(&mut layout, axis..axis + 1);
                let start = if range.len() == 0 { 0 } else { range.start as usize };
                layout = layout.slice(at, start, range.step, range.len() as usize);
                axis += 1;
            }
            Part::NewAxis => {
                layout.shape.push(1);
                layout.strides.push(views::stride_of_new_axis(library, &whole, axis));
            }
            Part::Ellipsis => {
                keep(&mut layout, axis..axis + rank - used);
                axis += rank - used;
            }
            Part::Positions(positions) => {
                keep(&mut layout, axis..axis + 1);
                picks.push((at, axis, positions));
                axis += 1;
            }
            Part::Mask(mask) if py.rank(mask) == 0 => {
                layout.shape.push(1);
                layout.strides.push(0);
                let mask = py.reshape(mask, &[1])?;
                picks.push((at, axis, search::nonzero(py, mask)?[0]));
            }
            Part::Mask(mask) => {
                check_mask(&whole.shape, axis, &py.shape(mask))?;
                keep(&mut layout, axis..axis + py.rank(mask));
                let positions = search::nonzero(py, mask)?;
                picks.extend(positions.into_iter().enumerate().map(|(next, it)| (at + next, axis + next, it)));
                axis += py.rank(mask);
            }
        }
    }
    keep(&mut layout, axis..rank);
    let is_numpy = library == Library::NumPy;
    let is_cell = is_numpy && used == rank && parts.iter().all(|part| matches!(part, Part::Position(_)));
    let is_copy = is_numpy && values.iter().any(|value| value.as_array().is_some_and(|it| !it.is_numpy_scalar()));
    let picked = match picks.first() {
        None => None,
        Some(first) => {
            let is_together = match library {
                Library::NumPy => are_together(&parts),
                Library::PyTorch => picks.windows(2).all(|pair| pair[0].0 + 1 == pair[1].0),
            };
            Some(pick(py, library, &layout.shape, &picks, if is_together { first.0 } else { 0 })?)
        }
    };
    Ok(Selection { view: py.view_of(array, layout)?, picked, is_cell, is_copy })
}

fn axes_in_words(rank: usize) -> String {
    if rank == 1 { "1 axis".to_owned() } else { format!("{rank} axes") }
}

/// Whether no slice, `None` or `...` stands between the index arrays. NumPy counts plain integers among those.
fn are_together(parts: &[Part]) -> bool {
    let picks = |part: &Part| matches!(part, Part::Position(_) | Part::Positions(_) | Part::Mask(_));
    !parts.iter().skip_while(|part| !picks(part)).skip_while(|part| picks(part)).any(picks)
}

fn check_mask(shape: &[usize], axis: usize, mask: &[usize]) -> Result<()> {
    let Some(at) = mask.iter().zip(&shape[axis..]).position(|(own, size)| own != size) else { return Ok(()) };
    let message = format!(
        "A mask needs one flag for each position. Axis {} has {}, but the mask has {} there.",
        axis + at,
        counted(shape[axis + at], "position"),
        mask[at]
    );
    Err(Error::clash(message, [("", shape, Some(axis + at)), ("the mask", mask, Some(at))]).raised_as("IndexError"))
}

fn pick(
    py: &mut Interpreter,
    library: Library,
    shape: &[usize],
    picks: &[(usize, usize, ValueId)],
    at: usize,
) -> Result<(Indexing, Vec<ValueId>)> {
    let shapes: Vec<Vec<usize>> = picks.iter().map(|pick| py.shape(pick.2)).collect();
    let met = broadcast_shapes(&shapes).map_err(|mut error| {
        let sides = error.0.fault.clash.iter_mut().flat_map(|clash| &mut clash.sides);
        sides.zip(["one index", "another"]).for_each(|(side, name)| name.clone_into(&mut side.name));
        error.raised_as("IndexError")
    })?;
    let others = (0..shape.len()).filter(|&axis| picks.iter().all(|pick| pick.0 != axis)).map(|axis| shape[axis]);
    let cells = shape::checked_len(DType::Bool, &met.iter().copied().chain(others).collect::<Vec<_>>())?;
    let is_checked = library == Library::NumPy || cells > 0 || picks.iter().any(|pick| shape[pick.0] == 0);
    if is_checked && !met.contains(&0) {
        picks.iter().try_for_each(|&(own, axis, positions)| py.check_positions(positions, axis, shape[own], true))?;
    }
    let axes: Vec<(usize, &[usize])> = picks.iter().zip(&shapes).map(|(pick, shape)| (pick.0, &shape[..])).collect();
    let bounds = if cells == 0 { Bounds::Skip } else { Bounds::FromEnd };
    let indexing = Indexing::advanced(shape, &axes, at, bounds).map_err(stepfold_base::diagnostic::Diagnostic::from)?;
    Ok((indexing, picks.iter().map(|pick| pick.2).collect()))
}

/// `array[index]`.
pub fn get(py: &mut Interpreter, array: &Array, index: &Value) -> Result<Value> {
    py.op("[ ]", "", &[&array.into(), index], |py| {
        let Selection { view, picked, is_cell, is_copy } = select(py, array, index)?;
        py.describe(match picked {
            Some(_) => "Copies the cells of {0} that the indices pick.",
            None if is_cell => "Reads one cell of {0}.",
            None if is_copy => "Copies a part of {0}.",
            None => "Views a part of {0}. Nothing is copied, so a write to either shows in both.",
        });
        let Some((indexing, positions)) = picked else {
            let access = if is_cell { Access::Scalar } else { Access::Writable };
            return Ok(if is_cell || is_copy { py.copy_of(&view)?.with_access(access) } else { view }.into());
        };
        let operands = [vec![py.read(&view)?], positions].concat();
        // NumPy stores the picked axes first, wherever they stand in the shape.
        let mut order: Vec<usize> = (0..indexing.shape().len()).collect();
        order.sort_by_key(|&axis| indexing.base.strides[axis] != 0);
        let value = py.apply(Primitive::gather(indexing), &operands)?;
        if array.library() == Library::NumPy && !order.is_sorted() {
            return py.new_array_in_order(Library::NumPy, value, Some(order)).map(Value::Array);
        }
        py.result(array.library(), value)
    })
}

/// The slice at one position of the first axis, which it has.
pub fn row(py: &mut Interpreter, array: &Array, position: usize) -> Result<Array> {
    let view = views::select(py, array, 0, position)?;
    crate::torch::hooks::mark_piece(py, &view);
    let is_scalar = array.library() == Library::NumPy && array.rank() == 1;
    if is_scalar { Ok(py.copy_of(&view)?.with_access(Access::Scalar)) } else { Ok(view) }
}

/// `array[index] = value`.
pub fn set(py: &mut Interpreter, array: &Array, index: &Value, value: &Value) -> Result<()> {
    let sentence = "Writes {1} into the cells of {0} that the subscript names.";
    py.op("[ ] =", sentence, &[&array.into(), value, index], |py| {
        put(py, array, index, value, None).map(|()| Value::None)
    })?;
    Ok(())
}

/// Writes to the cells that a subscript names. With `combine`, each value joins what is there, as in `np.add.at`.
pub fn put(
    py: &mut Interpreter,
    array: &Array,
    index: &Value,
    value: &Value,
    combine: Option<ReduceKind>,
) -> Result<()> {
    if array.is_numpy_scalar() {
        raise!(TypeError, "A NumPy scalar cannot be changed.");
    }
    let Selection { view, picked, is_cell, .. } = select(py, array, index)?;
    py.note_written(array);
    if let (Library::PyTorch, Some(source), Some(_)) = (array.library(), value.as_array(), &picked)
        && source.dtype() != array.dtype()
        && (source.size() != 1 || !is_one_mask(index))
    {
        raise!(
            RuntimeError,
            "Through indices, {} cannot be written into {}. Convert it first.",
            source.dtype(),
            array.dtype()
        );
    }
    if is_cell && (value.is_sequence() || value.as_array().is_some_and(|it| it.rank() > 0)) {
        raise!(
            ValueError,
            "The subscript names one cell, which can hold only a number, and this is {}.",
            value.described()
        );
    }
    let (indexing, positions) = match picked {
        Some(picked) => picked,
        None if combine.is_none() => return fill(py, &view, value),
        None => (Indexing::view(Layout::contiguous(&view.shape())), Vec::new()),
    };
    let updates = fitted(py, array, value, indexing.shape())?;
    let operands = [vec![py.read(&view)?, updates], positions].concat();
    let new = py.apply(Primitive::scatter(indexing, combine), &operands)?;
    py.write(&view, new)
}

/// Whether one mask is all that picks cells, so that PyTorch fills them as `masked_fill` does.
fn is_one_mask(index: &Value) -> bool {
    let parts = parts_of(Library::PyTorch, index);
    let picks = |part: &&Value| part.is_sequence() || part.as_array().is_some_and(|it| it.rank() > 0);
    parts.iter().filter(picks).all(|part| part.as_array().is_some_and(|it| it.dtype() == DType::Bool))
        && parts.iter().filter(picks).count() == 1
}

/// `array[...] = value`.
pub fn fill(py: &mut Interpreter, array: &Array, value: &Value) -> Result<()> {
    let value = fitted(py, array, value, &array.shape())?;
    py.write(array, value)
}

/// A value in an array's dtype, broadcast to the shape of the cells that it is written to.
fn fitted(py: &mut Interpreter, target: &Array, value: &Value, shape: &[usize]) -> Result<ValueId> {
    let library = target.library();
    let is_foreign = value.is_sequence() || value.as_array().is_some_and(|it| it.library() != library && it.rank() > 0);
    if library == Library::PyTorch && is_foreign {
        raise!(TypeError, "Only a number or a tensor can be written into a tensor, and this is {}.", value.described());
    }
    let value = py.tensor_from(library, value, Some(target.dtype()))?;
    let own = py.shape(value);
    let spare = own.iter().take(own.len().saturating_sub(shape.len())).take_while(|&&size| size == 1).count();
    let value = py.reshape(value, &own[spare..])?;
    py.broadcast_to(value, shape).map_err(|error| {
        if error.0.exception.is_none() {
            return error;
        }
        let (given, wanted) = (shape_text(&own), shape_text(shape));
        let message = format!("A value of the shape {given} cannot be written into cells of the shape {wanted}.");
        let back = views::broadcast_clash(&own, shape);
        let axis = |shape: &[usize]| back.map(|back| shape.len() - back);
        Error::clash(message, [("the cells", shape, axis(shape)), ("the value", &own, axis(&own))])
    })
}
