//! Functions whose result's shape, or whose positions, depend on the numbers.

use std::cmp::Ordering;

use stepfold_ops::primitive::{Bounds, Indexing, Primitive, ReduceKind, functions as f};
use stepfold_tensor::{DType, Scalar, shape};
use stepfold_trace::ValueId;

use super::{promote, shape_text};
use crate::Library;
use crate::arguments::Arguments;
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::value::Value;

/// For each axis, the positions of the cells that are not zero.
pub fn nonzero(py: &mut Interpreter, value: ValueId) -> Result<Vec<ValueId>> {
    let tensor = py.tensor(value)?;
    let cells: Vec<usize> = (0..tensor.len()).filter(|&cell| tensor.get(cell).as_bool()).collect();
    let axes = shape::strides(tensor.shape()).into_iter().zip(tensor.shape());
    axes.map(|(stride, size)| {
        py.generate(DType::Int64, &[cells.len()], |at| Scalar::Int((cells[at] / stride % size) as i128))
    })
    .collect()
}

/// [`nonzero`] as a tuple of arrays.
pub fn nonzero_tuple(py: &mut Interpreter, library: Library, value: ValueId) -> Result<Value> {
    if library == Library::NumPy && py.rank(value) == 0 {
        raise!(ValueError, "A single number has no positions. Give it an axis first.");
    }
    let value = if py.rank(value) == 0 { py.flatten(value)? } else { value };
    let positions = nonzero(py, value)?;
    Ok(Value::tuple(positions.into_iter().map(|it| py.result(library, it)).collect::<Result<Vec<_>>>()?))
}

/// [`nonzero`] with a row for each cell.
pub fn nonzero_rows(py: &mut Interpreter, value: ValueId) -> Result<ValueId> {
    if py.rank(value) == 0 {
        let count = py.tensor(value)?.get(0).as_bool().into();
        return py.generate(DType::Int64, &[count, 0], |_| Scalar::Int(0));
    }
    let positions = nonzero(py, value)?;
    let columns = positions.into_iter().map(|it| py.reshape(it, &[py.size(it), 1])).collect::<Result<Vec<_>>>()?;
    py.join(&columns, 1)
}

/// The order of sorting, in which NaN is the greatest.
fn order(a: Scalar, b: Scalar) -> Ordering {
    a.compare(b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
}

/// The distinct slices along an axis, in ascending order.
pub struct Distinct {
    pub values: ValueId,
    /// Where each first stands.
    pub firsts: ValueId,
    /// For each slice, the number of its value.
    pub inverse: ValueId,
    pub counts: ValueId,
}

/// With no axis it runs over all the cells, and `inverse` has the value's shape.
pub fn unique(py: &mut Interpreter, library: Library, value: ValueId, axis: Option<usize>) -> Result<Distinct> {
    let inverse_shape = axis.map_or(py.shape(value), |axis| vec![py.shape(value)[axis]]);
    let value = if axis.is_none() { py.flatten(value)? } else { value };
    let axis = axis.unwrap_or(0);
    let first_axis: Vec<usize> = [axis].into_iter().chain((0..py.rank(value)).filter(|&other| other != axis)).collect();
    let tensor = py.tensor(value)?.transpose(&first_axis);
    let count = tensor.shape()[0];
    py.spend(30 * tensor.len().max(count) as u64)?;
    let width = tensor.len() / count.max(1);
    let row = |at: usize| (at * width..(at + 1) * width).map(|cell| tensor.get(cell));
    let compare = |a: usize, b: usize| {
        row(a).zip(row(b)).map(|(a, b)| order(a, b)).find(|it| it.is_ne()).unwrap_or(Ordering::Equal)
    };
    let mut sorted: Vec<usize> = (0..count).collect();
    sorted.sort_by(|&a, &b| compare(a, b));
    let is_same =
        |&a: &usize, &b: &usize| compare(a, b).is_eq() && (library == Library::NumPy || !row(a).any(Scalar::is_nan));
    let mut firsts = Vec::new();
    let mut counts = Vec::new();
    let mut inverse = vec![0; count];
    for (number, group) in sorted.chunk_by(is_same).enumerate() {
        firsts.push(group[0] as i64);
        counts.push(group.len() as i64);
        group.iter().for_each(|&at| inverse[at] = number as i64);
    }
    let firsts = py.positions(&firsts)?;
    let inverse = py.positions(&inverse)?;
    Ok(Distinct {
        values: py.take(value, axis, firsts)?,
        firsts,
        inverse: py.reshape(inverse, &inverse_shape)?,
        counts: py.positions(&counts)?,
    })
}

/// `(x, weights, minlength)`.
pub fn bincount(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let positions = args.tensor(py, 0)?;
    let positions = if py.dtype(positions) == DType::Bool || py.size(positions) == 0 {
        py.cast(positions, DType::Int64)?
    } else {
        positions
    };
    let tensor = py.tensor(positions)?;
    if tensor.rank() != 1 || !tensor.dtype().is_integer() || tensor.iter().any(|it| it.as_int() < 0) {
        raise!(ValueError, "bincount needs a vector of integers, none of which is negative.");
    }
    let bins = tensor.iter().map(|it| it.as_int() + 1).fold(args.size(py, 2)? as i128, i128::max);
    let weights = match args[1] {
        _ if args[1].is_none() || tensor.is_empty() => py.generate(DType::Int64, tensor.shape(), |_| Scalar::Int(1))?,
        _ => {
            let weights = args.tensor(py, 1)?;
            let keeps_dtype = args.library == Library::PyTorch && py.dtype(weights) == DType::Float32;
            if keeps_dtype { weights } else { py.cast(weights, DType::Float64)? }
        }
    };
    if py.shape(weights) != tensor.shape() {
        raise!(
            ValueError,
            "The weights have the shape {}, but there are {} positions.",
            shape_text(&py.shape(weights)),
            tensor.len()
        );
    }
    let shape = shape::from_declared(DType::Int64, &[bins])?;
    let zeros = py.generate(py.dtype(weights), &shape, |_| Scalar::Int(0))?;
    let places = Indexing::flat(shape[0], tensor.shape(), Bounds::Refuse);
    let value = py.apply(Primitive::scatter(places, Some(ReduceKind::Sum)), &[zeros, weights, positions])?;
    py.result(args.library, value)
}

/// For each of `values`, where it would go in a sorted vector: before its equals, or after them.
pub fn insertion_points(py: &mut Interpreter, sorted: ValueId, values: ValueId, is_after: bool) -> Result<ValueId> {
    if py.rank(sorted) != 1 {
        raise!(
            ValueError,
            "The sorted numbers must be a vector, and have the shape {}.",
            shape_text(&py.shape(sorted))
        );
    }
    let sorted: Vec<Scalar> = py.tensor(sorted)?.iter().collect();
    let values = py.tensor(values)?;
    py.spend(10 * values.len() as u64)?;
    py.generate(DType::Int64, values.shape(), |cell| {
        let (mut low, mut high) = (0, sorted.len());
        while low < high {
            let middle = low.midpoint(high);
            let order = order(sorted[middle], values.get(cell));
            if order.is_lt() || (is_after && order.is_eq()) { low = middle + 1 } else { high = middle }
        }
        Scalar::Int(low as i128)
    })
}

/// `(elements, candidates, invert)`, of which the last is found by name.
pub fn is_in(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let elements = py.tensor_from(args.library, &args[0], None)?;
    let candidates = py.tensor_from(args.library, &args[1], None)?;
    let dtype = promote::common(args.library, py.dtype(elements), py.dtype(candidates));
    let (shape, count, inverts) = (py.shape(elements), py.size(candidates), args.flag(py, "invert")?);
    let value = py.formula(&[elements, candidates], |t| {
        let column = t[0].cast(dtype).reshape(&[shape::len(&shape), 1]);
        let found = column.map(&f::EQUAL, &[t[1].cast(dtype).reshape(&[count])]).reduce(ReduceKind::Any, &[1], false);
        if inverts { found.then(&f::NOT) } else { found }.reshape(&shape)
    })?;
    py.new_array(args.library, value).map(Value::Array)
}
