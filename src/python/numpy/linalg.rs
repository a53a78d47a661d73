//! Products, and `np.linalg`.

use stepfold_ops::primitive::{Border, Contract};
use stepfold_tensor::Layout;

use crate::Library::NumPy;
use crate::arguments::Arguments;
use crate::array::pointwise::{operate, operator};
use crate::array::reduce::Reduction;
use crate::array::{join, products, solve, views};
use crate::builtin::{Builtin, both, function};
use crate::error::{Result, raise, refuse};
use crate::interpreter::{Interpreter, Operator};
use crate::value::Value;

const MATMUL: Builtin =
    function("matmul(x1, x2)", "Each cell is a row of {0} times a column of {1}, added up.", |py, args| {
        operator(py, args, Operator::MatMul)
    });

pub static PRODUCTS: &[Builtin] = &[
    MATMUL,
    both("dot(a, b, [out=None])", "Each cell is a row of {0} times a column of {1}, added up.", dot),
    function("inner(a, b)", "Each cell is a row of {0} times a row of {1}, added up.", dot),
    function("vdot(a, b)", "Multiplies {0} by {1} cell by cell, and adds it all up.", |py, args| {
        let rows = [args.array(py, 0)?, args.array(py, 1)?]
            .iter()
            .map(|it| views::reshape(py, it, &[it.size()]))
            .collect::<Result<Vec<_>>>()?;
        products::matrix_product(py, NumPy, &(&rows[0]).into(), &(&rows[1]).into())
    }),
    function("outer(a, b)", "Multiplies every cell of {0} by every cell of {1}.", products::outer),
    function(
        "tensordot(a, b, axes=2)",
        "Multiplies {0} by {1}, and adds up over the paired axes {axes}.",
        products::tensordot,
    ),
    function(
        "einsum(subscripts, *operands, optimize=False)",
        "Multiplies {1} where the letters of {subscripts} match, and adds up over those that the result lacks.",
        products::einsum,
    ),
    function("kron(a, b)", "Puts a copy of {1}, scaled by the cell, in place of each cell of {0}.", kron),
    function("cross(a, b)", "Takes the vector at right angles to {0} and {1}.", cross),
    function(
        "convolve(a, v, mode='full')",
        "Slides {1}, reversed, along {0}, and adds up the products at each place.",
        convolve,
    ),
    function(
        "correlate(a, v, mode='valid')",
        "Slides {1} along {0}, and adds up the products at each place.",
        convolve,
    ),
];

pub static TABLE: &[Builtin] = &[
    MATMUL,
    function("norm(x, ord=None, axis=None, keepdims=False)", "Takes the length of {0} {along}.", norm),
    function("inv(a)", "Finds the matrix whose product with {0} is the identity.", solve::inverse),
    function("solve(a, b)", "Finds the x for which {0} @ x is {1}.", solve::solve),
    function(
        "pinv(a)",
        "Finds the matrix that comes closest to undoing {0}, in the sense of least squares.",
        solve::pseudo_inverse,
    ),
    function("det(a)", "Takes the factor by which {0} scales volumes.", solve::determinant),
    function("matrix_power(a, n)", "Multiplies {0} by itself, {n} times in all.", |py, args| {
        let array = args.array(py, 0)?;
        let size = solve::square_size(&array.shape())?;
        let power = args.int(py, 1)?;
        let factor = if power < 0 { solve::inverse(py, args)? } else { array.clone().into() };
        let identity = py.generate(array.dtype(), &array.shape(), |cell| {
            stepfold_tensor::Scalar::Bool(cell / size % size == cell % size)
        })?;
        let start = py.result(NumPy, identity)?;
        (0..power.unsigned_abs()).try_fold(start, |product, _| products::matrix_product(py, NumPy, &product, &factor))
    }),
];

/// `dot` or `inner`.
fn dot(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let arrays = [args.array(py, 0)?, args.array(py, 1)?];
    let [left, right] = [0, 1].map(|at| arrays[at].rank());
    if left == 0 || right == 0 {
        let (scale, other) = if left == 0 { (&arrays[0], &arrays[1]) } else { (&arrays[1], &arrays[0]) };
        if !py.item(scale)?.as_bool() && !py.cells(other)?.iter().all(|cell| cell.is_finite()) {
            crate::error::refuse!(
                "What {} makes of 0 times a NaN or an infinity depends on the machine. Use *.",
                args.name
            );
        }
        py.describe("Multiplies {0} by {1}, cell by cell.");
        return operate(py, NumPy, Operator::Multiply, &(&arrays[0]).into(), &(&arrays[1]).into());
    }
    let values = products::factors(py, NumPy, &arrays)?;
    let pair = (left - 1, if args.name == "inner" { right - 1 } else { right.saturating_sub(2) });
    products::contract_axes(py, values[0], values[1], &[pair]).and_then(|value| py.result(NumPy, value))
}

fn kron(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (a, b) = (args.array(py, 0)?, args.array(py, 1)?);
    let rank = a.rank().max(b.rank());
    let (a, b) = (views::at_least(py, &a, rank)?, views::at_least(py, &b, rank)?);
    let blocks = views::reshape(py, &a, &a.shape().into_iter().flat_map(|size| [size, 1]).collect::<Vec<_>>())?;
    let cells = views::reshape(py, &b, &b.shape().into_iter().flat_map(|size| [1, size]).collect::<Vec<_>>())?;
    let product = operate(py, NumPy, Operator::Multiply, &blocks.into(), &cells.into())
        .and_then(|it| py.array_for(NumPy, &it))?;
    views::reshape(py, &product, &a.shape().into_iter().zip(b.shape()).map(|(a, b)| a * b).collect::<Vec<_>>())
        .map(Value::Array)
}

fn cross(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let arrays = [args.array(py, 0)?, args.array(py, 1)?];
    if arrays.iter().any(|array| array.shape().last() != Some(&3)) {
        refuse!("stepfold's cross needs vectors of 3.");
    }
    crate::array::broadcast_shapes(&[arrays[0].shape(), arrays[1].shape()])?;
    let mut turned = Vec::new();
    for value in products::factors(py, NumPy, &arrays)? {
        for order in [[1, 2, 0], [2, 0, 1]] {
            let positions = py.positions(&order)?;
            turned.push(py.take(value, py.rank(value) - 1, positions)?);
        }
    }
    py.formula(&turned, |t| t[0] * t[3] - t[1] * t[2]).and_then(|value| py.result(NumPy, value))
}

/// `convolve` or `correlate`.
fn convolve(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let arrays = [args.array(py, 0)?, args.array(py, 1)?];
    if arrays.iter().any(|array| array.rank() > 1 || array.size() == 0) {
        raise!(ValueError, "{} needs two vectors that are not empty.", args.name);
    }
    let values = products::factors(py, NumPy, &arrays)?;
    let (signal, mut filter) = (py.flatten(values[0])?, py.flatten(values[1])?);
    let (length, taps) = (py.size(signal), py.size(filter));
    if args.name == "convolve" {
        filter = py.view(filter, views::flipped(Layout::contiguous(&[taps]), &[0]))?;
        py.stage(filter, "reversed", "Reverses the filter.");
    }
    let shorter = length.min(taps);
    // How many places of the full result are left out at its start and at its end.
    let (first, last) = match args.choice("mode", &["full", "same", "valid"])? {
        "full" => (0, 0),
        "same" if args.name == "correlate" && taps > length => (shorter / 2, (shorter - 1) / 2),
        "same" => ((shorter - 1) / 2, shorter / 2),
        _ => (shorter - 1, shorter - 1),
    };
    let zero = py.number_like(signal, 0.0);
    let padded =
        join::pad(py, signal, &[((taps - 1 - first) as i64, (taps - 1 - last) as i64)], Border::Constant, Some(zero))?;
    let windows = py.view(padded, views::windows_of(Layout::contiguous(&py.shape(padded)), 0, taps, 1)?)?;
    py.stage(windows, "windows", "Each row is what the filter covers at one place, with zeros past the ends.");
    products::contract(py, Contract::matmul(2, 1), &[windows, filter]).and_then(|value| py.result(NumPy, value))
}

fn norm(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let reduction = Reduction::of(py, args)?.in_floats(py, args.name)?;
    let axes = args.axes(py, "axis", py.rank(reduction.value))?;
    let order = if args[1].is_none() || args[1].as_str() == Some("fro") { None } else { Some(args.float(py, 1)?) };
    let value = match (order, &axes[..]) {
        (None, [_, _]) => reduction.norm(py, 2.0)?,
        (None, [_]) if args[1].is_none() => reduction.norm(py, 2.0)?,
        (None, _) if args[1].is_none() && args["axis"].is_none() => reduction.norm(py, 2.0)?,
        (Some(order), [_]) => reduction.norm(py, order)?,
        (Some(order), &[rows, columns]) if order.abs() == 1.0 || order.is_infinite() => {
            let summed = Reduction {
                axes: vec![if order.is_infinite() { columns } else { rows }],
                keep_dims: true,
                ..reduction
            };
            let sums = summed.norm(py, 1.0)?;
            Reduction { value: sums, ..reduction }.norm(py, f64::INFINITY.copysign(order))?
        }
        (Some(_), [_, _]) => {
            refuse!("This norm of a matrix needs its singular values, which stepfold does not work out. Give an axis.")
        }
        _ => raise!(
            ValueError,
            "A norm of this order is taken along one axis or two, and here there are {}.",
            axes.len()
        ),
    };
    py.result(NumPy, value)
}
