//! Shapes, axes and parts.

use stepfold_tensor::{Layout, shape};

use crate::Library::NumPy;
use crate::arguments::{self, Arguments};
use crate::array::{Access, Array, broadcast_shapes, index, join, shape_text, views};
use crate::builtin::{Builtin, both, function, method, property};
use crate::class::NativeClass;
use crate::error::{Result, raise, refuse};
use crate::interpreter::Interpreter;
use crate::value::Value;

const RESHAPE: &str = "Reads the cells of {0} in order, and lays them out in the shape {shape}.";
const TRANSPOSE: &str = "Reorders the axes of {0}. Only the strides change, and no cell is copied.";

pub static TABLE: &[Builtin] = &[
    function("reshape(a, shape, order='C')", RESHAPE, reshape),
    method("reshape(a, *shape, order='C')", RESHAPE, reshape),
    both("ravel(a, order='C')", "Lays the cells of {0} out in one row, as a view if it can.", |py, args| {
        let array = in_order(py, args)?;
        let array = if array.is_contiguous() { array } else { py.copy_of(&array)? };
        views::reshape(py, &array, &[array.size()]).map(Value::Array)
    }),
    method("flatten(a, order='C')", "Copies the cells of {0} into one row.", |py, args| {
        let value = in_order(py, args).and_then(|array| py.read(&array))?;
        py.flatten(value).and_then(|value| py.result(NumPy, value))
    }),
    property("flat(a)", "Goes through the cells of {0} as one row.", |py, args| {
        let array = args.array(py, 0)?;
        let flat = views::reshape(py, &array, &[array.size()])?;
        Ok(if flat.shares_storage(&array) { flat } else { flat.with_access(Access::ReadOnly) }.into())
    }),
    method("view(a, [dtype=None])", "Makes another array on the storage of {0}.", |py, args| {
        args.array(py, 0).and_then(|array| py.view_of(&array, array.layout())).map(Value::Array)
    }),
    property("T(a)", "Reverses the axes of {0}, so that rows become columns. No cell is copied.", transpose),
    property("mT(a)", "Swaps the last two axes of {0}. No cell is copied.", views::matrix_transpose),
    function("transpose|permute_dims(a, axes=None)", TRANSPOSE, transpose),
    method("transpose(a, *axes)", TRANSPOSE, transpose),
    both("swapaxes(a, axis1, axis2)", "Swaps axes {axis1} and {axis2} of {0}. No cell is copied.", views::swap_axes),
    function(
        "moveaxis(a, source, destination)",
        "Moves axis {source} of {0} to the place {destination}.",
        views::move_axis,
    ),
    function("expand_dims(a, axis)", "Gives {0} a new axis of size 1 at {axis}.", views::expand_dims),
    both("squeeze(a, axis=None)", "Drops axes of size 1 from {0}.", |py, args| {
        let array = args.array(py, 0)?;
        let (shape, axes) = (array.shape(), args.axes(py, 1, array.rank())?);
        if let Some(&axis) = axes.iter().find(|&&axis| !args[1].is_none() && shape[axis] != 1) {
            raise!(ValueError, "Only an axis of size 1 can be dropped, and axis {axis} has the size {}.", shape[axis]);
        }
        views::squeeze(py, &array, &axes).map(Value::Array)
    }),
    function("atleast_1d|atleast_2d(a)", "Puts axes of size 1 in front of {0}, if it has too few.", |py, args| {
        let array = args.array(py, 0)?;
        views::at_least(py, &array, if args.name == "atleast_1d" { 1 } else { 2 }).map(Value::Array)
    }),
    function(
        "broadcast_to(array, shape)",
        "Repeats {0} to the shape {shape} without copying: the repeats have the stride 0.",
        |py, args| {
            let (array, shape) = (args.array(py, 0)?, args.shape(py, 1)?);
            Ok(views::broadcast_to(py, &array, &shape)?.with_access(Access::ReadOnly).into())
        },
    ),
    function("broadcast_arrays(*arrays)", "Repeats {0} to their common shape without copying.", |py, args| {
        let arrays = args.arrays(py, 0)?;
        let shape = broadcast_shapes(&arrays.iter().map(Array::shape).collect::<Vec<_>>())?;
        tuple_of(arrays.iter().map(|array| views::broadcast_to(py, array, &shape)))
    }),
    function("broadcast_shapes(*shapes)", "", |py, args| {
        let mut shapes = Vec::new();
        for shape in py.items(&args[0])? {
            let sizes: Vec<i128> = py.ints(&shape)?.into_iter().map(i128::from).collect();
            shapes.push(shape::from_declared(stepfold_tensor::DType::Bool, &sizes)?);
        }
        Ok(Value::shape(NumPy, &broadcast_shapes(&shapes)?))
    }),
    function("flip(m, axis=None)", "Reverses the order of {0} {along}.", |py, args| {
        let array = args.array(py, 0)?;
        let axes = args.axes(py, 1, array.rank())?;
        // NumPy indexes with `()` here, which gives a scalar and no view.
        if array.rank() == 0 {
            let value = py.read(&array)?;
            return py.result(NumPy, value);
        }
        py.view_of(&array, views::flipped(array.layout(), &axes)).map(Value::Array)
    }),
    function("flipud|fliplr(m)", "Mirrors {0}.", |py, args| {
        let array = args.array(py, 0)?;
        let axis = arguments::axis(NumPy, (args.name == "fliplr").into(), array.rank())?;
        py.view_of(&array, views::flipped(array.layout(), &[axis])).map(Value::Array)
    }),
    function("rot90(m, k=1, axes=None)", "Turns {0} anticlockwise by {k} quarter turns.", rotate),
    both("diagonal(a, offset=0, axis1=0, axis2=1)", "Views the diagonal of {0}.", views::diagonal),
    function(
        "split|array_split(ary, indices_or_sections, axis=0)",
        "Cuts {0} into parts {along}. Each is a view.",
        split,
    ),
    function("hsplit|vsplit(ary, indices_or_sections)", "Cuts {0} into parts. Each is a view.", split),
    function("shares_memory(a, b)", "", shares_memory),
    method("fill(a, value)", "Writes {1} into every cell of {0}.", |py, args| {
        args.array(py, 0).and_then(|array| index::fill(py, &array, &args[1])).map(|()| Value::None)
    }),
    function("copyto(dst, src)", "Writes {1} into {0}.", |py, args| {
        let (target, source) = (args.array(py, 0)?, args.array(py, 1)?);
        let source = views::broadcast_to(py, &source, &target.shape())?;
        py.write_result(&target, &source.into()).map(|()| Value::None)
    }),
    function("fill_diagonal(a, val, [wrap=False])", "Writes {1} along the diagonal of {0}.", |py, args| {
        let array = args.array(py, 0)?;
        let layout = array.layout();
        if array.rank() < 2 || (array.rank() > 2 && layout.shape.iter().any(|&size| size != layout.shape[0])) {
            raise!(ValueError, "fill_diagonal needs a matrix, or axes of one size.");
        }
        let shape = layout.shape.iter().min().into_iter().copied().collect();
        let diagonal =
            py.view_of(&array, Layout { shape, strides: vec![layout.strides.iter().sum()], offset: layout.offset })?;
        py.note_written(&array);
        index::fill(py, &diagonal, &args[1]).map(|()| Value::None)
    }),
    function("apply_along_axis(func1d, axis, arr, *arguments, **options)", "", apply_along_axis),
];

pub static STRIDE_TRICKS: &[Builtin] = &[
    function(
        "sliding_window_view(x, window_shape, axis=None)",
        "Views every window of {window_shape} cells of {0}. The windows share cells.",
        |py, args| {
            let (array, sizes) = (args.array(py, 0)?, args.shape(py, 1)?);
            let axes = if args[2].is_none() { (0..array.rank() as i64).collect() } else { args.ints(py, 2)? };
            if axes.len() != sizes.len() {
                raise!(
                    ValueError,
                    "The window has {} sizes for {} axes. Say which with axis.",
                    sizes.len(),
                    axes.len()
                );
            }
            let mut layout = array.layout();
            for (axis, size) in axes.into_iter().zip(sizes) {
                layout = views::windows_of(layout, arguments::axis(NumPy, axis, array.rank())?, size, 1)?;
            }
            Ok(py.view_of(&array, layout)?.with_access(Access::ReadOnly).into())
        },
    ),
    function(
        "as_strided(x, shape, strides, *, writeable=True)",
        "Walks the storage of {0} with the strides {strides}, in bytes.",
        as_strided,
    ),
];

pub fn tuple_of(arrays: impl Iterator<Item = Result<Array>>) -> Result<Value> {
    Ok(Value::tuple(arrays.map(|array| array.map(Value::Array)).collect::<Result<Vec<_>>>()?))
}

/// The array, transposed if `order` is Fortran's.
fn in_order(py: &mut Interpreter, args: &Arguments) -> Result<Array> {
    let array = args.array(py, 0)?;
    if args.choice("order", &["C", "F"])? == "F" { views::transpose(py, &array) } else { Ok(array) }
}

fn reshape(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let mut shape = views::resolve_shape(&args.array(py, 0)?.shape(), &args.ints(py, 1)?)?;
    let array = in_order(py, args)?;
    if args.text("order")? == "C" {
        return views::reshape(py, &array, &shape).map(Value::Array);
    }
    shape.reverse();
    let reversed = views::reshape(py, &array, &shape)?;
    views::transpose(py, &reversed).map(Value::Array)
}

/// `a.shape = (2, 3)`.
pub fn set_shape(py: &mut Interpreter, array: &Array, shape: &Value) -> Result<()> {
    let shape = views::resolve_shape(&array.shape(), &py.ints(shape)?)?;
    let Some(layout) = views::reshaped(&array.layout(), &shape).filter(|_| !array.is_numpy_scalar()) else {
        raise!(AttributeError, "No strides give this array the shape {} in place. Use reshape.", shape_text(&shape))
    };
    py.move_array(array, stepfold_trace::Array { layout, ..array.place() });
    Ok(())
}

fn transpose(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let array = args.array(py, 0)?;
    if args[1].is_none() || args[1].as_sequence().is_some_and(|axes| matches!(axes[..], [] | [Value::None])) {
        return views::transpose(py, &array).map(Value::Array);
    }
    let order = args.axes(py, 1, array.rank())?;
    views::permute(py, &array, &order).map(Value::Array)
}

fn rotate(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let array = args.array(py, 0)?;
    let numbers = if args[2].is_none() { vec![0, 1] } else { args.ints(py, 2)? };
    let [rows, columns] = arguments::axes(NumPy, &numbers, array.rank())?[..] else {
        raise!(ValueError, "rot90 needs two axes.")
    };
    let turns = args.int(py, 1)?.rem_euclid(4) as usize;
    let flipped =
        py.view_of(&array, views::flipped(array.layout(), [&[][..], &[columns], &[rows, columns], &[rows]][turns]))?;
    if turns % 2 == 1 { views::swap(py, &flipped, rows, columns) } else { Ok(flipped) }.map(Value::Array)
}

fn split(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let array = args.array(py, 0)?;
    let number = args.optional_int(py, "axis")?.unwrap_or((args.name == "hsplit" && array.rank() > 1).into());
    let axis = arguments::axis(NumPy, number, array.rank())?;
    let size = array.shape()[axis];
    if args[1].is_sequence() || args[1].as_array().is_some_and(|it| it.rank() > 0) || matches!(args[1], Value::Range(_))
    {
        let cuts = py.ints(&args[1])?;
        let part = |at: usize| {
            let slice = crate::value::Slice {
                start: at.checked_sub(1).map(|at| cuts[at]),
                stop: cuts.get(at).copied(),
                step: None,
            };
            let positions = slice.positions(size);
            views::narrow(py, &array, axis, positions.start as usize, positions.len() as usize).map(Value::Array)
        };
        return Ok(Value::list((0..=cuts.len()).map(part).collect::<Result<Vec<_>>>()?));
    }
    let count = args.size(py, 1)?;
    if count == 0 || (args.name != "array_split" && size % count != 0) {
        raise!(ValueError, "{size} positions cannot be cut into {count} equal parts. array_split allows unequal ones.");
    }
    py.make_room(count)?;
    let lengths: Vec<usize> = (0..count).map(|part| size / count + usize::from(part < size % count)).collect();
    views::split(py, &array, axis, &lengths).map(Value::list)
}

fn shares_memory(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (a, b) = (args.array(py, 0)?, args.array(py, 1)?);
    py.spend(10 * (a.size() as u64 + b.size() as u64))?;
    let cells = |array: &Array| {
        let layout = array.layout();
        (0..layout.len()).map(|cell| layout.source(cell)).collect::<rustc_hash::FxHashSet<_>>()
    };
    Ok((a.shares_storage(&b) && !cells(&a).is_disjoint(&cells(&b))).into())
}

fn as_strided(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (array, shape, steps) = (args.array(py, 0)?, args.shape(py, 1)?, args.ints(py, 2)?);
    if steps.len() != shape.len() {
        raise!(ValueError, "There are {} strides for {} axes.", steps.len(), shape.len());
    }
    let bytes = array.dtype().bytes() as i64;
    let cells = py.size(py.recording.contents(array.place().storage)) as i128;
    let offset = array.layout().offset;
    let spans =
        || shape.iter().zip(&steps).map(|(&size, &step)| size.saturating_sub(1) as i128 * i128::from(step / bytes));
    let reach = |side: fn(i128, i128) -> i128| spans().fold(i128::from(offset), |end, span| end + side(span, 0));
    let is_odd = |step: &i64| step % bytes != 0 || i128::from(step / bytes).abs() > cells;
    if steps.iter().any(is_odd) || reach(i128::min) < 0 || reach(i128::max) >= cells {
        refuse!("These strides leave the storage or split a cell of {bytes} bytes, so NumPy would read stray memory.");
    }
    let view =
        py.view_of(&array, Layout { shape, strides: steps.iter().map(|step| step / bytes).collect(), offset })?;
    Ok(if args.flag(py, "writeable")? { view } else { view.with_access(Access::ReadOnly) }.into())
}

fn apply_along_axis(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let array = args.array(py, 2)?;
    let axis = args.axis(py, 1, array.rank())?;
    let moved = views::move_axes(py, &array, &[axis], &[array.rank() - 1])?;
    let mut outer = moved.shape();
    let length = outer.pop().unwrap_or(0);
    let rows = views::reshape(py, &moved, &[shape::len(&outer), length])?;
    let mut results = Vec::new();
    for row in py.items(&rows.into())? {
        let arguments = [vec![row], py.items(&args[3])?].concat();
        results.push(py.call_with(&args[0], arguments, args.options.clone())?);
    }
    let joined = gathered(py, &results, &outer)?;
    let added: Vec<usize> = (outer.len()..joined.rank()).collect();
    views::move_axes(py, &joined, &added, &(axis..axis + added.len()).collect::<Vec<_>>()).map(Value::Array)
}

/// The results of a function, one for each cell of a shape, in the dtype of the first.
fn gathered(py: &mut Interpreter, results: &[Value], outer: &[usize]) -> Result<Array> {
    let whole = py.op("stack", "Puts the function's results together.", &[&Value::list(results.to_vec())], |py| {
        let arrays = results.iter().map(|result| py.array_for(NumPy, result)).collect::<Result<Vec<_>>>()?;
        let value = join::stack(py, NumPy, &arrays, 0).and_then(|stacked| py.read(&stacked))?;
        let value = py.cast(value, arrays[0].dtype())?;
        let value = py.reshape(value, &[outer, &arrays[0].shape()].concat())?;
        py.new_array(NumPy, value).map(Value::Array)
    })?;
    py.array_for(NumPy, &whole)
}

pub static VECTORIZE: NativeClass = NativeClass {
    name: "vectorize",
    base: None,
    library: NumPy,
    members: &[
        method("__init__(self, pyfunc)", "", |_, args| {
            args.instance()?.set("pyfunc", args[1].clone());
            Ok(Value::None)
        }),
        method("__call__(self, *arrays)", "", |py, args| {
            let (function, arrays) = (py.attribute(&args[0], "pyfunc")?, args.arrays(py, 1)?);
            let shape = broadcast_shapes(&arrays.iter().map(Array::shape).collect::<Vec<_>>())?;
            let spread = |array| views::broadcast_to(py, array, &shape).and_then(|it| py.cells(&it));
            let tensors = arrays.iter().map(spread).collect::<Result<Vec<_>>>()?;
            let call = |cell| py.call(&function, tensors.iter().map(|it| it.get(cell).into()).collect::<Vec<_>>());
            let results = (0..shape::len(&shape)).map(call).collect::<Result<Vec<_>>>()?;
            gathered(py, &results, &shape).map(Value::Array)
        }),
    ],
};
