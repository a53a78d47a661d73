//! Matrix products, distances and `torch.linalg`.

use stepfold_ops::primitive::{ReduceKind, functions as f};
use stepfold_tensor::Layout;

use super::reduce::{matrix_or_vector_norm, norm_of, vector_norm};
use super::{check_same_dtype, floats, tensor};
use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::array::reduce::Reduction;
use crate::array::{pointwise, products, promote, shape_text, solve, views};
use crate::builtin::{Builtin, Module, both, function};
use crate::error::{Error, Result, raise};
use crate::interpreter::{Interpreter, Operator};
use crate::value::Value;

const MULTIPLIES: &str = "Each cell is a row of {0} times a column of {1}, added up.";
const DETERMINANT: &str = "Takes the determinant of {0}.";
const INVERTS: &str = "Finds the matrix that undoes {0}.";
const MATMUL: Builtin =
    both("matmul(input, other)", MULTIPLIES, |py, args| products::matrix_product(py, PyTorch, &args[0], &args[1]));

pub static TABLE: &[Builtin] = &[
    MATMUL,
    both("mm(input, mat2)", MULTIPLIES, |py, args| of_ranks(py, args, [2, 2])),
    both("bmm(input, mat2)", "Multiplies each matrix of {0} by its own matrix of {1}.", |py, args| {
        of_ranks(py, args, [3, 3])
    }),
    both("mv(input, vec)", "Each cell is a row of {0} times {1}, added up.", |py, args| of_ranks(py, args, [2, 1])),
    both("dot(input, tensor|other)", "Multiplies {0} by {1} cell by cell, and adds up the products.", |py, args| {
        of_ranks(py, args, [1, 1])
    }),
    both("addmm(input, mat1, mat2)", "Adds {0} to the matrix product of {1} and {2}.", |py, args| {
        let product = products::matrix_product(py, PyTorch, &args[1], &args[2])?;
        pointwise::operate(py, PyTorch, Operator::Add, &args[0], &product)
    }),
    both("outer|ger(input, vec2)", "Multiplies each cell of {0} by each cell of {1}.", products::outer),
    function(
        "einsum(equation, *operands)",
        "Multiplies {1} by the letters of {equation}, and adds up along those that the result lacks.",
        products::einsum,
    ),
    function(
        "tensordot(a, b, dims=2)",
        "Multiplies {0} by {1}, and adds up along the paired axes.",
        products::tensordot,
    ),
    both("det(input)", DETERMINANT, determinant),
    both("inverse(input)", INVERTS, inverse),
    both("trace(input)", "Adds up the diagonal of {0}.", trace),
    function("cdist(x1, x2, p=2.0)", "Takes the distance from each row of {0} to each row of {1}.", distances),
];

pub static LINALG: Module = Module {
    name: "torch.linalg",
    library: PyTorch,
    tables: &[&[
        MATMUL,
        function("det(A)", DETERMINANT, determinant),
        function("inv(A)", INVERTS, inverse),
        function("solve(A, B)", "Finds the x for which {0} @ x is {1}.", |py, args| {
            floats(py, args, 0).and_then(|_| solve::solve(py, args))
        }),
        function(
            "norm(input|A, ord=None, dim|axis=None, keepdim|keepdims=False, *, dtype=None)",
            "Takes the length of {0} {along}.",
            matrix_or_vector_norm,
        ),
        function(
            "vector_norm(x, ord=2, dim|axis=None, keepdim|keepdims=False, *, dtype=None)",
            "Takes the length of {0} {along}.",
            vector_norm,
        ),
    ]],
    classes: &[],
    modules: &[],
};

/// A product that takes only these ranks, and does not broadcast.
fn of_ranks(py: &mut Interpreter, args: &Arguments, ranks: [usize; 2]) -> Result<Value> {
    let (a, b) = (args.array(py, 0)?.shape(), args.array(py, 1)?.shape());
    let shapes = format!("{{first}} has the shape {} and {{second}} has {}", shape_text(&a), shape_text(&b));
    if [a.len(), b.len()] != ranks {
        let message = format!("{shapes}, but {} needs {} and {} axes. `@` takes any.", args.name, ranks[0], ranks[1]);
        return Err(Error::clash(message, [("", &a, None), ("", &b, None)]));
    }
    if ranks == [3, 3] && a[0] != b[0] {
        let message = format!("{shapes}, but bmm needs equally many matrices, not {} and {}.", a[0], b[0]);
        return Err(Error::clash(message, [("", &a, Some(0)), ("", &b, Some(0))]));
    }
    products::matrix_product(py, PyTorch, &args[0], &args[1])
}

fn trace(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let x = args.tensor(py, 0)?;
    if py.rank(x) != 2 {
        raise!(RuntimeError, "trace needs a matrix, and this has the shape {}.", shape_text(&py.shape(x)));
    }
    let diagonal = py.view(x, views::diagonal_of(&Layout::contiguous(&py.shape(x)), 0, [0, 1])?)?;
    let diagonal = py.cast(diagonal, promote::total_for(PyTorch, py.dtype(x)))?;
    py.reduce(ReduceKind::Sum, diagonal, &[0], false).and_then(|value| tensor(py, value))
}

fn distances(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (from, to) = (floats(py, args, 0)?, floats(py, args, 1)?);
    check_same_dtype(py, args, from, to)?;
    let (mut a, mut b) = (py.shape(from), py.shape(to));
    if a.len() < 2 || b.len() < 2 || a.last() != b.last() {
        let message =
            format!("cdist needs matrices with rows of one length, but has {} and {}.", shape_text(&a), shape_text(&b));
        return Err(Error::clash(message, [&a, &b].map(|shape| ("", &shape[..], shape.len().checked_sub(1)))));
    }
    a.insert(a.len() - 1, 1);
    b.insert(b.len() - 2, 1);
    let pairs = [py.reshape(from, &a)?, py.reshape(to, &b)?];
    let value = py.map(&f::SUB, &pairs)?;
    py.stage(value, "differences", "Subtracts each row of the second from each row of the first.");
    let (reduction, order) =
        (Reduction { library: PyTorch, value, axes: vec![py.rank(value) - 1], keep_dims: false }, args.float(py, "p")?);
    norm_of(py, &reduction, order).and_then(|value| tensor(py, value))
}

fn determinant(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    floats(py, args, 0).and_then(|_| solve::determinant(py, args))
}

fn inverse(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    floats(py, args, 0).and_then(|_| solve::inverse(py, args))
}
