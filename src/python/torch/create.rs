//! New tensors.

use stepfold_tensor::{DType, Scalar};

use super::autograd::{set_requires_grad, untracked};
use super::tensor::{check_device, converted, dtype_of_type};
use crate::Library::{NumPy, PyTorch};
use crate::arguments::Arguments;
use crate::array::{Array, create};
use crate::builtin::{Builtin, function, method};
use crate::error::{Result, raise, refuse};
use crate::interpreter::Interpreter;
use crate::value::{TupleKind, Value};

/// A function that makes a tensor, with the keywords that all such functions take.
macro_rules! maker {
    ($form:ident, $heading:literal, $sentence:literal, |$py:ident, $args:ident| $made:expr) => {
        $form(concat!($heading, ", dtype=None, device=None, requires_grad=False)"), $sentence, |$py, $args| {
            let made = untracked($py, |$py| $made)?;
            finish_new($py, $args, made)
        })
        .given()
    };
}

pub static TABLE: &[Builtin] = &[
    maker!(function, "tensor(data, *", "Makes a tensor of these numbers.", |py, args| copy(
        py,
        &args[0],
        args.dtype("dtype")?
    )),
    maker!(function, "zeros(*size", "Makes a tensor of zeros.", |py, args| sized(py, args, 0)),
    maker!(function, "ones(*size", "Makes a tensor of ones.", |py, args| sized(py, args, 1)),
    maker!(
        function,
        "empty(*size",
        "Sets room aside. PyTorch leaves whatever was there, and stepfold puts zeros.",
        |py, args| sized(py, args, 0)
    ),
    maker!(function, "full(size, fill_value, *", "Makes a tensor with {fill_value} in every cell.", |py, args| {
        create::full(py, args)
    }),
    maker!(function, "zeros_like|empty_like(input, *", "Makes zeros in the shape of {0}.", |py, args| like(
        py,
        args,
        &Value::Int(0)
    )),
    maker!(function, "ones_like(input, *", "Makes ones in the shape of {0}.", |py, args| like(
        py,
        args,
        &Value::Int(1)
    )),
    maker!(
        function,
        "full_like(input, fill_value, *",
        "Makes the shape of {0}, with {fill_value} in every cell.",
        |py, args| like(py, args, &args[1])
    ),
    maker!(
        function,
        "arange(start=None, end=None, step=1, *",
        "Counts in even steps, and stops before the end.",
        |py, args| create::arange(py, args)
    ),
    maker!(
        function,
        "linspace(start, end, steps, *",
        "Spaces {steps} numbers evenly from {start} to {end}.",
        |py, args| create::linspace(py, args)
    ),
    maker!(function, "eye(n, m=None, *", "Makes a matrix with ones on its diagonal.", |py, args| create::eye(py, args)),
    maker!(method, "new_zeros|new_empty(self, *size", "Makes zeros of the dtype of {0}.", |py, args| akin(
        py,
        args,
        &Value::Int(0)
    )),
    maker!(method, "new_ones(self, *size", "Makes ones of the dtype of {0}.", |py, args| akin(
        py,
        args,
        &Value::Int(1)
    )),
    maker!(
        method,
        "new_full(self, size, fill_value, *",
        "Fills a new tensor of the dtype of {0} with {fill_value}.",
        |py, args| akin(py, args, &args[2])
    ),
    maker!(method, "new_tensor(self, data, *", "Makes a tensor of these numbers, in the dtype of {0}.", |py, args| {
        let dtype = dtype_like(py, args)?;
        copy(py, &args[1], Some(dtype))
    }),
    function(
        "Tensor|FloatTensor|DoubleTensor|LongTensor|IntTensor|BoolTensor|ByteTensor(*data)",
        "Makes a tensor of these numbers.",
        typed,
    )
    .given(),
    function("from_numpy(ndarray)", "Views the cells of {0} as a tensor. Nothing is copied.", |py, args| {
        match &args[0] {
            Value::Array(array) if array.library() == NumPy && !array.is_numpy_scalar() => {
                shared(py, array).map(Value::Array)
            }
            other => raise!(TypeError, "from_numpy needs a NumPy array, not {}.", other.described()),
        }
    }),
    function(
        "as_tensor|asarray(data, dtype=None, device=None)",
        "Takes its numbers as a tensor, with no copy if it can.",
        as_tensor,
    )
    .given(),
];

/// Heeds `device` and `requires_grad`.
pub fn finish_new(py: &mut Interpreter, args: &Arguments, made: Value) -> Result<Value> {
    check_device(&args["device"])?;
    if let (Value::Array(tensor), true) = (&made, args.flag(py, "requires_grad")?) {
        set_requires_grad(py, tensor, true)?;
    }
    Ok(made)
}

fn copy(py: &mut Interpreter, data: &Value, dtype: Option<DType>) -> Result<Value> {
    let value = py.tensor_from(PyTorch, data, dtype)?;
    check_dtype(py.dtype(value))?;
    py.result_like(PyTorch, value, &Vec::from_iter(data.as_array()))
}

fn check_dtype(dtype: DType) -> Result<()> {
    if dtype.is_unsigned() && dtype != DType::UInt8 {
        refuse!("stepfold has no tensors of {dtype}, for which PyTorch has few ops. Convert the array to int64.");
    }
    Ok(())
}

fn sized(py: &mut Interpreter, args: &Arguments, number: i128) -> Result<Value> {
    if !args.is_given(0) {
        raise!(TypeError, "{} needs a size. For a single number, write {0}(()).", args.name);
    }
    create::constant(py, args, number)
}

fn dtype_like(py: &mut Interpreter, args: &Arguments) -> Result<DType> {
    Ok(args.dtype("dtype")?.unwrap_or(args.array(py, 0)?.dtype()))
}

fn number_in(py: &mut Interpreter, number: &Value, dtype: DType) -> Result<Scalar> {
    let number = py.number(number)?;
    py.checked_scalar(PyTorch, number, dtype).map(|_| number)
}

fn like(py: &mut Interpreter, args: &Arguments, number: &Value) -> Result<Value> {
    let (model, dtype) = (args.array(py, 0)?, dtype_like(py, args)?);
    let number = number_in(py, number, dtype)?;
    let value = py.generate(dtype, &model.shape(), |_| number)?;
    py.result_like(PyTorch, value, &[&model])
}

fn akin(py: &mut Interpreter, args: &Arguments, number: &Value) -> Result<Value> {
    let (shape, dtype) = (args.shape(py, 1)?, dtype_like(py, args)?);
    let number = number_in(py, number, dtype)?;
    create::filled(py, PyTorch, dtype, &shape, number).map(Value::Array)
}

/// `torch.Tensor([1, 2])` holds those numbers, and `torch.Tensor(1, 2)` has that shape.
fn typed(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let dtype = dtype_of_type(args.name);
    let is_size = |data: &Value| {
        matches!(data, Value::Tuple(tuple) if tuple.kind == TupleKind::Size) || data.as_number().is_some()
    };
    match &py.items(&args[0])?[..] {
        [] => copy(py, &Value::list([]), Some(dtype)),
        [Value::Array(tensor)] if tensor.library() == PyTorch => {
            refuse!("stepfold does not read {}(tensor). Use .clone(), or .to() for another dtype.", args.name)
        }
        [data] if !is_size(data) => untracked(py, |py| copy(py, data, Some(dtype))),
        _ => {
            py.describe("Sets room aside. PyTorch leaves whatever was there, and stepfold puts zeros.");
            let shape = args.shape(py, 0)?;
            create::filled(py, PyTorch, dtype, &shape, Scalar::Int(0)).map(Value::Array)
        }
    }
}

fn shared(py: &mut Interpreter, array: &Array) -> Result<Array> {
    check_dtype(array.dtype())?;
    if array.layout().strides.iter().any(|&stride| stride < 0) {
        raise!(ValueError, "A tensor cannot run backwards through its storage, as this array does. Pass its copy().");
    }
    Ok(py.array_at(PyTorch, array.place()))
}

fn as_tensor(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    check_device(&args["device"])?;
    let dtype = args.dtype("dtype")?;
    let tensor = match &args[0] {
        Value::Array(tensor) if tensor.library() == PyTorch => tensor.clone(),
        Value::Array(array) if !array.is_numpy_scalar() => shared(py, array)?,
        data => return untracked(py, |py| copy(py, data, dtype)),
    };
    match dtype.filter(|&dtype| dtype != tensor.dtype()) {
        Some(dtype) => converted(py, &tensor, dtype),
        None => Ok(tensor.into()),
    }
}
