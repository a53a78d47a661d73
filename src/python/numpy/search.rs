//! Sorting, searching, counting and picking.

use stepfold_ops::primitive::{Primitive, Sort, functions as f};
use stepfold_tensor::{DType, Scalar, shape};
use stepfold_trace::ValueId;

use super::join::along_axis;
use super::views::tuple_of;
use crate::Library::NumPy;
use crate::arguments::Arguments;
use crate::array::{Array, index, join, search, shape_text, views};
use crate::builtin::{Builtin, both, function, method};
use crate::error::{Result, raise, refuse};
use crate::interpreter::{Interpreter, Prefix};
use crate::value::Value;

pub static TABLE: &[Builtin] = &[
    function(
        "sort(a, axis=-1, kind=None, [order=None], *, stable=None)",
        "Copies {0} in ascending order {along}.",
        |py, args| sorted(py, args).and_then(|value| py.result(NumPy, value)),
    ),
    method("sort(a, axis=-1, kind=None, [order=None], *, stable=None)", "Sorts {0} in place {along}.", |py, args| {
        let (array, _, value) = (args.array(py, 0)?, args.int(py, 1)?, sorted(py, args)?);
        py.write(&array, value).map(|()| Value::None)
    }),
    both(
        "argsort(a, axis=-1, kind=None, [order=None], *, stable=None)",
        "Lists the positions of {0} from its least cell to its greatest, {along}.",
        |py, args| {
            let (array, axis) = along_axis(py, args)?;
            let value = py.read(&array)?;
            py.apply(Primitive::Sort(Sort { axis, descending: false }), &[value])
                .and_then(|order| py.result(NumPy, order))
        },
    ),
    both(
        "searchsorted(a, v, side='left', [sorter=None])",
        "Finds where each of {1} would go among the sorted {0}.",
        |py, args| {
            let (sorted, values) = (args.tensor(py, 0)?, args.tensor(py, 1)?);
            let is_after = args.choice("side", &["left", "right"])? == "right";
            search::insertion_points(py, sorted, values, is_after).and_then(|value| py.result(NumPy, value))
        },
    ),
    function("digitize(x, bins, right=False)", "Finds the bin of {1} into which each of {0} falls.", |py, args| {
        let (values, bins, is_right) = (args.tensor(py, 0)?, args.tensor(py, 1)?, args.flag(py, 2)?);
        rising(py, bins)?;
        search::insertion_points(py, bins, values, !is_right).and_then(|value| py.result(NumPy, value))
    }),
    function(
        "unique(ar, return_index=False, return_inverse=False, return_counts=False, axis=None)",
        "Lists the distinct values of {0} in ascending order.",
        unique,
    ),
    function(
        "isin(element, test_elements, assume_unique=False, invert=False)",
        "Marks the cells of {0} that are among {1}.",
        search::is_in,
    ),
    function("union1d(ar1, ar2)", "Lists the distinct values that are in {0} or in {1}.", |py, args| {
        let rows = [args.array(py, 0)?, args.array(py, 1)?]
            .iter()
            .map(|it| views::reshape(py, it, &[it.size()]))
            .collect::<Result<Vec<_>>>()?;
        join::concatenate(py, NumPy, &rows, 0).and_then(|all| distinct(py, &all))
    }),
    function("intersect1d(ar1, ar2)", "Lists the distinct values that are in both {0} and {1}.", among),
    function("setdiff1d(ar1, ar2)", "Lists the distinct values of {0} that are not in {1}.", among),
    function(
        "interp(x, xp, fp)",
        "Reads off at each of {0} the straight lines through the points {1}, {2}.",
        interpolate,
    ),
    both("nonzero(a)", "Lists, for each axis, the positions at which {0} is not zero.", |py, args| {
        args.tensor(py, 0).and_then(|value| search::nonzero_tuple(py, NumPy, value))
    }),
    function("flatnonzero(a)", "Lists the positions, in one row, at which {0} is not zero.", |py, args| {
        let row = args.tensor(py, 0).and_then(|value| py.flatten(value))?;
        search::nonzero(py, row).and_then(|positions| py.result(NumPy, positions[0]))
    }),
    function("argwhere(a)", "Lists the cells of {0} that are not zero, with one row for each.", |py, args| {
        let value = args.tensor(py, 0)?;
        search::nonzero_rows(py, value).and_then(|rows| py.result(NumPy, rows))
    }),
    function(
        "bincount(x, weights=None, minlength=0)",
        "Counts how often each integer stands in {0}, or adds up its weights.",
        search::bincount,
    ),
    function(
        "histogram(a, bins=10, range=None, [density=None], [weights=None])",
        "Counts the cells of {0} in each bin, and gives the bins' edges.",
        histogram,
    ),
    both(
        "take(a, indices, axis=None, [out=None], [mode='raise'])",
        "Copies the positions {1} of {0} {along}.",
        |py, args| {
            let (array, axis) = along_axis(py, args)?;
            let (value, positions) = (py.read(&array)?, args.tensor(py, 1)?);
            let is_listed = py.size(positions) == 0 || py.dtype(positions) == DType::Bool;
            let positions = if is_listed { py.cast(positions, DType::Int64)? } else { positions };
            py.take(value, axis, positions).and_then(|value| py.result(NumPy, value))
        },
    ),
    function(
        "take_along_axis(arr, indices, axis=-1)",
        "Picks from each line of {0} {along} the positions that {1} has for it.",
        |py, args| {
            let (array, subscript) = subscript_along(py, args)?;
            index::get(py, &array, &subscript)
        },
    ),
    function(
        "put_along_axis(arr, indices, values, axis)",
        "Writes {2} into each line of {0} {along}, at the positions that {1} has for it.",
        |py, args| {
            args.int(py, "axis")?;
            let (array, subscript) = subscript_along(py, args)?;
            index::put(py, &array, &subscript, &args[2], None).map(|()| Value::None)
        },
    ),
    function(
        "unravel_index(indices, shape)",
        "Turns the flat position {0} into a position along each axis of {shape}.",
        unravel_index,
    ),
    function(
        "ravel_multi_index(multi_index, dims)",
        "Turns a position along each axis of {dims} into a flat position.",
        |py, args| {
            let shape = args.shape(py, 1)?;
            let flat = py
                .generate(DType::Int64, &shape, |cell| Scalar::Int(cell as i128))
                .and_then(|it| py.new_array(NumPy, it))?;
            let positions = args.arrays(py, 0)?;
            if positions.len() != shape.len() {
                raise!(ValueError, "There are {} positions for {} axes.", positions.len(), shape.len());
            }
            for (axis, array) in positions.iter().enumerate() {
                py.read(array).and_then(|value| py.check_positions(value, axis, shape[axis], false))?;
            }
            index::get(py, &flat, &Value::tuple(positions.into_iter().map(Value::Array)))
        },
    ),
];

fn sorted(py: &mut Interpreter, args: &Arguments) -> Result<ValueId> {
    let (array, axis) = along_axis(py, args)?;
    let value = py.read(&array)?;
    py.sort(value, axis, false).map(|(sorted, _)| sorted)
}

fn unique(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let value = args.tensor(py, 0)?;
    let axis = args["axis"].given().map(|_| args.axis(py, "axis", py.rank(value))).transpose()?;
    let distinct = search::unique(py, NumPy, value, axis)?;
    let mut results = vec![distinct.values];
    for (which, value) in [(1, distinct.firsts), (2, distinct.inverse), (3, distinct.counts)] {
        results.extend(args.flag(py, which)?.then_some(value));
    }
    if let [only] = results[..] {
        py.result(NumPy, only)
    } else {
        tuple_of(results.into_iter().map(|it| py.new_array(NumPy, it)))
    }
}

fn distinct(py: &mut Interpreter, array: &Array) -> Result<Value> {
    let value = py.read(array)?;
    search::unique(py, NumPy, value, None).and_then(|distinct| py.result(NumPy, distinct.values))
}

/// `intersect1d` or `setdiff1d`.
fn among(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let mut array = args.array(py, 0)?;
    let mut mask = search::is_in(py, args)?;
    if args.name == "setdiff1d" {
        mask = py.prefix(Prefix::Invert, &mask)?;
    } else {
        let dtype = crate::array::promote::common(NumPy, array.dtype(), args.array(py, 1)?.dtype());
        array = py.tensor_from(NumPy, &array.into(), Some(dtype)).and_then(|value| py.new_array(NumPy, value))?;
    }
    let kept = index::get(py, &array, &mask).and_then(|kept| py.array_for(NumPy, &kept))?;
    distinct(py, &kept)
}

fn rising(py: &mut Interpreter, edges: ValueId) -> Result<Vec<f64>> {
    let numbers: Vec<f64> = py.tensor(edges)?.iter().map(Scalar::as_f64).collect();
    if !numbers.is_sorted() {
        refuse!("stepfold needs these edges in ascending order.");
    }
    Ok(numbers)
}

fn interpolate(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let mut floats = |which: usize| py.tensor_from(NumPy, &args[which], Some(DType::Float64));
    let (x, knots, heights) = (floats(0)?, floats(1)?, floats(2)?);
    if py.shape(knots) != py.shape(heights) || py.size(knots) < 2 || !rising(py, knots)?.is_sorted_by(|a, b| a < b) {
        refuse!("stepfold's interp needs at least two points, with a height for each, in ascending order.");
    }
    let last = py.size(knots) - 1;
    let after = search::insertion_points(py, knots, x, true).and_then(|places| py.tensor(places))?;
    let mut values = vec![x];
    for back in [1, 0] {
        let ends = py.generate(DType::Int64, after.shape(), |cell| {
            Scalar::Int(after.get(cell).as_int().clamp(1, last as i128) - back)
        })?;
        values.extend([py.take(knots, 0, ends)?, py.take(heights, 0, ends)?]);
    }
    let value = py.formula(&values, |t| {
        let (x, [left, low, right, high]) = (t[0], [t[1], t[2], t[3], t[4]]);
        let between = low + (high - low) / (right - left) * (x.map(&f::MAXIMUM, &[left]) - left);
        x.map(&f::GREATER_EQUAL, &[right]).select(high, between)
    })?;
    py.result(NumPy, value)
}

fn histogram(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let values = args.tensor(py, 0).and_then(|value| py.tensor(value))?;
    let mut edges = args.tensor(py, 1)?;
    if py.rank(edges) == 0 {
        let (count, ends) = (args.size(py, 1)?, args[2].given().map(|_| args.tensor(py, 2)).transpose()?);
        let ends = ends.map_or(Ok(values.clone()), |ends| py.tensor(ends))?;
        if count == 0 || !ends.iter().all(Scalar::is_finite) {
            raise!(ValueError, "A histogram needs at least one bin, and a finite range.");
        }
        let end = |pick: fn(f64, f64) -> f64| ends.iter().map(Scalar::as_f64).reduce(pick);
        let (low, high) = end(f64::min).zip(end(f64::max)).unwrap_or((0.0, 1.0));
        let (low, high) = if low == high { (low - 0.5, high + 0.5) } else { (low, high) };
        let dtype = if values.dtype().is_float() { values.dtype() } else { DType::Float64 };
        let edge = |at: usize| if at == count { high } else { low + at as f64 * ((high - low) / count as f64) };
        edges = py.generate(dtype, &[count.saturating_add(1)], |at| Scalar::Float(edge(at)))?;
    }
    let bounds = rising(py, edges)?;
    let mut counts = vec![0; bounds.len().saturating_sub(1)];
    for value in values.iter().map(Scalar::as_f64) {
        let after = bounds.partition_point(|&edge| edge <= value) - usize::from(bounds.last() == Some(&value));
        after.checked_sub(1).and_then(|bin| counts.get_mut(bin)).into_iter().for_each(|count| *count += 1);
    }
    let counts = py.positions(&counts)?;
    tuple_of([counts, edges].into_iter().map(|value| py.new_array(NumPy, value)))
}

/// The array, and the subscript that has the indices along `axis` and every position along the other axes.
fn subscript_along(py: &mut Interpreter, args: &Arguments) -> Result<(Array, Value)> {
    let (array, axis) = along_axis(py, args)?;
    let (shape, indices) = (array.shape(), args.array(py, 1)?);
    if indices.rank() != shape.len() || !indices.dtype().is_integer() {
        let (own, given) = (shape_text(&shape), shape_text(&indices.shape()));
        raise!(
            ValueError,
            "The indices must be integers with as many axes as the array's {own}, and are {} of {given}.",
            indices.dtype()
        );
    }
    let part = |at: usize| {
        if at == axis {
            return Ok(indices.clone());
        }
        let own: Vec<usize> = (0..shape.len()).map(|other| if other == at { shape[at] } else { 1 }).collect();
        py.generate(DType::Int64, &own, |position| Scalar::Int(position as i128)).and_then(|it| py.new_array(NumPy, it))
    };
    Ok((array, tuple_of((0..shape.len()).map(part))?))
}

fn unravel_index(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (flat, shape) = (args.tensor(py, 0)?, args.shape(py, 1)?);
    py.check_positions(flat, 0, shape::len(&shape), false).map_err(|error| error.raised_as("ValueError"))?;
    let along = |(stride, &size): (usize, &usize)| {
        let value = py.formula(&[flat], |t| {
            let flat = t[0].cast(DType::Int64);
            flat.map(&f::FLOOR_DIV, &[flat.number(stride as f64)]).map(&f::FLOOR_MOD, &[flat.number(size as f64)])
        })?;
        py.result(NumPy, value)
    };
    Ok(Value::tuple(shape::strides(&shape).into_iter().zip(&shape).map(along).collect::<Result<Vec<_>>>()?))
}
