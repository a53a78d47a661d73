//! Joining, repeating, padding and masking.

use stepfold_ops::primitive::Border;
use stepfold_tensor::{DType, Scalar};

use super::views::tuple_of;
use crate::Library::NumPy;
use crate::arguments::Arguments;
use crate::array::{Array, index, join, search, views};
use crate::builtin::{Builtin, both, constant, function, method};
use crate::class::NativeClass;
use crate::error::{Result, raise, refuse};
use crate::interpreter::Interpreter;
use crate::value::Value;

pub static TABLE: &[Builtin] = &[
    function(
        "concatenate|concat(arrays, axis=0, [out=None], *, [dtype=None])",
        "Joins {0} end to end {along}.",
        |py, args| args.arrays(py, 0).and_then(|arrays| concatenate(py, args, arrays)),
    ),
    function("append(arr, values, axis=None)", "Makes a new array of {0} followed by {1}.", |py, args| {
        let arrays = vec![args.array(py, 0)?, args.array(py, 1)?];
        concatenate(py, args, arrays)
    }),
    function(
        "stack(arrays, axis=0, [out=None], *, [dtype=None])",
        "Stacks {0} along a new axis {axis}.",
        |py, args| {
            let (arrays, axis) = (args.arrays(py, 0)?, args.int(py, 1)?);
            join::stack(py, NumPy, &arrays, axis).map(Value::Array)
        },
    ),
    function("vstack(tup)", "Lays {0} one below the other.", join::stack_by_name),
    function("hstack(tup)", "Lays {0} side by side.", join::stack_by_name),
    function("dstack(tup)", "Lays {0} one behind the other, along axis 2.", join::stack_by_name),
    function("column_stack(tup)", "Makes columns of {0}, side by side.", join::stack_by_name),
    function("block(arrays)", "Assembles one matrix from rows of blocks.", |py, args| {
        let numpy = Value::Module(&super::NUMPY);
        let rows = py.items(&args[0])?;
        let is_block =
            |item: &Value| !matches!(item, Value::List(_)) && item.as_array().is_none_or(|it| it.rank() <= 2);
        if !rows.iter().all(|row| matches!(row, Value::List(items) if items.borrow().iter().all(is_block))) {
            refuse!("stepfold's block takes a list of rows, each a list of matrices.");
        }
        let mut joined = Vec::new();
        for row in rows {
            let blocks = py
                .items(&row)?
                .into_iter()
                .map(|it| py.call_method(&numpy, "atleast_2d", [it]))
                .collect::<Result<Vec<_>>>()?;
            joined.push(py.call_method(&numpy, "hstack", [Value::list(blocks)])?);
        }
        py.call_method(&numpy, "vstack", [Value::list(joined)])
    }),
    constant("r_|c_", |py, args| {
        let joiner = py.new_instance(&JOINER);
        joiner.set("function", if args.name == "r_" { "hstack" } else { "column_stack" });
        Ok(Value::Instance(joiner))
    }),
    function("tile(A, reps)", "Lays copies of the whole of {0} side by side, {reps} times.", |py, args| {
        let (value, times) = (args.tensor(py, 0)?, args.shape(py, 1)?);
        join::tile(py, value, &times).and_then(|value| py.new_array(NumPy, value)).map(Value::Array)
    }),
    both(
        "repeat(a, repeats, axis=None)",
        "Repeats each position of {0} where it stands, {repeats} times.",
        join::repeat_each,
    ),
    function(
        "roll(a, shift, axis=None)",
        "Shifts {0} by {shift} {along}. What falls off one end comes back at the other.",
        join::roll,
    ),
    function(
        "pad(array, pad_width, mode='constant', *, constant_values=0)",
        "Puts a border round {0}, in the mode {mode}.",
        pad,
    ),
    function("insert(arr, obj, values, axis=None)", "Copies {0}, with {2} put in before the position {obj}.", insert),
    function("delete(arr, obj, axis=None)", "Copies {0} without the positions {obj}.", delete),
    function(
        "tril(m, k=0)",
        "Keeps the cells of {0} on and below a diagonal, and makes the rest zero.",
        join::triangle,
    ),
    function(
        "triu(m, k=0)",
        "Keeps the cells of {0} on and above a diagonal, and makes the rest zero.",
        join::triangle,
    ),
    function(
        "tril_indices|triu_indices(n, k=0, m=None)",
        "Lists the rows and the columns of a triangle's cells.",
        |py, args| {
            let (rows, offset) = (args.size(py, 0)?, args.int(py, 1)?);
            let columns = if args[2].is_none() { rows } else { args.size(py, 2)? };
            let mask = join::triangle_mask(py, rows, columns, offset, args.name == "tril_indices")?;
            search::nonzero_tuple(py, NumPy, mask)
        },
    ),
    function("diag_indices(n)", "Lists the rows and the columns of a diagonal's cells.", |py, args| {
        let count = args.size(py, 0)?;
        let positions = py.generate(DType::Int64, &[count], |at| Scalar::Int(at as i128))?;
        py.result(NumPy, positions).map(|positions| Value::tuple([positions.clone(), positions]))
    }),
    function("diag(v, k=0)", "Takes the diagonal of {0}.", join::diag),
    function(
        "meshgrid(*xi, indexing='xy', [sparse=False])",
        "Spreads each of {0} along its own axis of one grid.",
        |py, args| {
            let vectors = args.arrays(py, 0)?;
            let grids = join::grids(py, &vectors, args.choice("indexing", &["xy", "ij"])? == "xy")?;
            tuple_of(grids.iter().map(|grid| py.copy_of(grid)))
        },
    ),
    function("ix_(*sequences)", "Turns each list along its own axis, so that together they pick a block.", open_grid),
];

/// `np.r_[a, b]` and `np.c_[a, b]`.
static JOINER: NativeClass = NativeClass {
    name: "r_",
    base: None,
    library: NumPy,
    members: &[method("__getitem__(self, parts)", "", |py, args| {
        let parts = if let Value::Tuple(tuple) = &args[1] { tuple.items.to_vec() } else { vec![args[1].clone()] };
        let name = py.attribute(&args[0], "function").and_then(|name| py.str(&name))?;
        let most = if name == "hstack" { 1 } else { 2 };
        for part in &parts {
            if matches!(part, Value::Slice(_) | Value::Str(_)) || py.array_for(NumPy, part)?.rank() > most {
                refuse!("stepfold reads np.r_ of numbers and vectors, and np.c_ of matrices too. Use np.concatenate.");
            }
        }
        py.call_method(&Value::Module(&super::NUMPY), &name, [Value::list(parts)])
    })],
};

fn flat(py: &mut Interpreter, array: &Array) -> Result<Array> {
    views::reshape(py, array, &[array.size()])
}

fn concatenate(py: &mut Interpreter, args: &Arguments, mut arrays: Vec<Array>) -> Result<Value> {
    let axis = args.optional_int(py, "axis")?;
    if axis.is_none() {
        arrays = arrays.iter().map(|array| flat(py, array)).collect::<Result<_>>()?;
    }
    join::concatenate(py, NumPy, &arrays, axis.unwrap_or(0)).map(Value::Array)
}

/// The first argument and its `axis`. With no axis it is one row.
pub fn along_axis(py: &mut Interpreter, args: &Arguments) -> Result<(Array, usize)> {
    let array = args.array(py, 0)?;
    if args["axis"].is_none() {
        Ok((flat(py, &array)?, 0))
    } else {
        Ok((array.clone(), args.axis(py, "axis", array.rank())?))
    }
}

/// A number, a pair, or a pair for each axis, as the two numbers of each axis in turn.
fn pairs(py: &mut Interpreter, args: &Arguments, which: &str, rank: usize) -> Result<Vec<Scalar>> {
    let given = args.array(py, which)?;
    let spread = views::broadcast_to(py, &given, &[rank, 2])?;
    Ok(py.cells(&spread)?.iter().collect())
}

fn pad(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let mut value = args.tensor(py, 0)?;
    let rank = py.rank(value);
    let widths = pairs(py, args, "pad_width", rank)?;
    if widths.iter().any(|width| !matches!(width, Scalar::Int(0..=0x7fff_ffff))) {
        raise!(ValueError, "The widths of a border must be integers that are not negative.");
    }
    let widths: Vec<(i64, i64)> =
        widths.chunks(2).map(|pair| (pair[0].as_int() as i64, pair[1].as_int() as i64)).collect();
    let border = match args.choice("mode", &["constant", "edge", "reflect", "symmetric", "wrap"])? {
        "edge" => Border::Edge,
        "reflect" => Border::Reflect,
        "symmetric" => Border::Symmetric,
        "wrap" => Border::Wrap,
        _ => Border::Constant,
    };
    let fills = pairs(py, args, "constant_values", rank)?;
    if fills.iter().all(|fill| fill.identical(fills[0])) {
        let fill = (border == Border::Constant)
            .then(|| py.scalar(py.dtype(value), fills.first().copied().unwrap_or(Scalar::Int(0))));
        value = join::pad(py, value, &widths, border, fill)?;
    } else {
        for (side, &fill) in fills.iter().enumerate() {
            let mut one_side = vec![(0, 0); rank];
            one_side[side / 2] = if side % 2 == 0 { (widths[side / 2].0, 0) } else { (0, widths[side / 2].1) };
            let fill = py.scalar(py.dtype(value), fill);
            value = join::pad(py, value, &one_side, Border::Constant, Some(fill))?;
        }
    }
    py.new_array(NumPy, value).map(Value::Array)
}

fn insert(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (array, axis) = along_axis(py, args)?;
    if args[1].is_sequence() || args[1].as_array().is_some_and(|it| it.rank() > 0) {
        refuse!("stepfold's insert takes one position.");
    }
    let (size, position) = (array.shape()[axis], args.int(py, 1)?);
    if position.unsigned_abs() > size as u64 {
        return Err(index::out_of_range(position.into(), axis, size));
    }
    let at = if position < 0 { size - position.unsigned_abs() as usize } else { position as usize };
    let values = py.tensor_from(NumPy, &args[2], Some(array.dtype())).and_then(|value| py.new_array(NumPy, value))?;
    let values = views::at_least(py, &values, array.rank()).and_then(|it| views::move_axes(py, &it, &[0], &[axis]))?;
    let mut shape = array.shape();
    shape[axis] = values.shape()[axis];
    let middle = views::broadcast_to(py, &values, &shape)?;
    let parts = [views::narrow(py, &array, axis, 0, at)?, middle, views::narrow(py, &array, axis, at, size - at)?];
    join::concatenate(py, NumPy, &parts, axis as i64).map(Value::Array)
}

fn delete(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (array, axis) = along_axis(py, args)?;
    let is_kept =
        crate::array::create::filled(py, NumPy, DType::Bool, &array.shape()[axis..=axis], Scalar::Bool(true))?;
    index::put(py, &is_kept, &Value::tuple([args[1].clone()]), &Value::Bool(false), None)?;
    let kept = py.read(&is_kept).and_then(|mask| search::nonzero(py, mask))?[0];
    let value = py.read(&array).and_then(|value| py.take(value, axis, kept))?;
    py.result(NumPy, value)
}

fn open_grid(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let lists = args.arrays(py, 0)?;
    let turned = |(axis, list): (usize, &Array)| {
        if list.rank() != 1 {
            raise!(ValueError, "ix_ needs vectors.");
        }
        let value = py.read(list)?;
        let value = if list.dtype() == DType::Bool { search::nonzero(py, value)?[0] } else { value };
        let value = if list.size() == 0 { py.cast(value, DType::Int64)? } else { value };
        let shape: Vec<usize> = (0..lists.len()).map(|at| if at == axis { py.size(value) } else { 1 }).collect();
        py.reshape(value, &shape).and_then(|value| py.new_array(NumPy, value))
    };
    tuple_of(lists.iter().enumerate().map(turned))
}
