//! Arrays from nothing. Each function takes its dtype from the argument `dtype`, if that is given.

use stepfold_tensor::{DType, Scalar, Tensor, shape};

use super::{Array, promote};
use crate::Library;
use crate::arguments::Arguments;
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::value::Value;

pub fn filled(py: &mut Interpreter, library: Library, dtype: DType, shape: &[usize], number: Scalar) -> Result<Array> {
    py.spend(shape::checked_len(dtype, shape)? as u64 / 4)?;
    let value = py.recording.given(Tensor::scalar(dtype, number).broadcast(shape)?);
    py.new_array(library, value)
}

/// `(shape)`: zeros or ones.
pub fn constant(py: &mut Interpreter, args: &Arguments, number: i128) -> Result<Value> {
    let shape = args.shape(py, 0)?;
    let dtype = args.dtype("dtype")?.unwrap_or(args.library.default_float());
    filled(py, args.library, dtype, &shape, Scalar::Int(number)).map(Value::Array)
}

/// `(a)`: zeros or ones with the shape and the dtype of another array.
pub fn constant_like(py: &mut Interpreter, args: &Arguments, number: i128) -> Result<Value> {
    let model = args.array(py, 0)?;
    let dtype = args.dtype("dtype")?.unwrap_or(model.dtype());
    filled(py, args.library, dtype, &model.shape(), Scalar::Int(number)).map(Value::Array)
}

/// `(shape, fill_value)`, or `(a, fill_value)` for `full_like`.
pub fn full(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let model = (args.name == "full_like").then(|| args.array(py, 0)).transpose()?;
    let shape = model.as_ref().map_or_else(|| args.shape(py, 0), |model| Ok(model.shape()))?;
    let dtype = args.dtype("dtype")?.or(model.map(|model| model.dtype()));
    let fill = py.tensor_from(args.library, &args[1], dtype)?;
    if args[1].as_number().is_some() {
        let number = py.tensor(fill)?.get(0);
        return filled(py, args.library, py.dtype(fill), &shape, number).map(Value::Array);
    }
    let value = py.broadcast_to(fill, &shape)?;
    py.new_array(args.library, value).map(Value::Array)
}

/// `(start, stop, step)`, where a lone number is the stop.
pub fn arange(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (start, stop) = if args[1].is_none() { (&Value::Int(0), &args[0]) } else { (&args[0], &args[1]) };
    let start = start.given().unwrap_or(&Value::Int(0));
    let numbers = [py.number(start)?, py.number(stop)?, py.number(args[2].given().unwrap_or(&Value::Int(1)))?];
    let is_whole = numbers.iter().all(|number| !matches!(number, Scalar::Float(_)));
    let dtype = args.dtype("dtype")?.unwrap_or(if is_whole { DType::Int64 } else { args.library.default_float() });
    let [start, stop, step] = numbers.map(Scalar::as_f64);
    let count = ((stop - start) / step).ceil();
    if !count.is_finite() {
        raise!(ValueError, "A range needs finite ends, and a step that is not 0.");
    }
    if args.library == Library::PyTorch && (stop - start) * step < 0.0 {
        raise!(RuntimeError, "A step of {step} never leads from {start} to {stop}.");
    }
    let shape = shape::from_declared(dtype, &[count.max(0.0) as i128])?;
    // NumPy steps by the difference between its first two cells, as they are stored.
    let first = numbers[0].to(dtype);
    let second = Scalar::Float(start + step).to(dtype);
    let value = py.generate(dtype, &shape, |at| match args.library {
        _ if is_whole => Scalar::Int(numbers[0].as_int().wrapping_add(numbers[2].as_int().wrapping_mul(at as i128))),
        Library::NumPy => Scalar::Float(first.as_f64() + at as f64 * (second.as_f64() - first.as_f64())),
        Library::PyTorch => Scalar::Float(start + at as f64 * step),
    })?;
    py.result(args.library, value)
}

/// `(start, stop, count, endpoint)`, of which the last is found by name.
pub fn linspace(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let (start, stop, count) = (args.float(py, 0)?, args.float(py, 1)?, args.size(py, 2)?);
    let has_end = args["endpoint"].is_none() || args.flag(py, "endpoint")?;
    let ends =
        [&args[0], &args[1]].map(|end| end.as_array().filter(|_| args.library == Library::NumPy).map(Array::dtype));
    let usual =
        ends.into_iter().flatten().reduce(|a, b| promote::common(args.library, a, b)).filter(|it| it.is_float());
    let dtype = args.dtype("dtype")?.or(usual).unwrap_or(args.library.default_float());
    let step = (stop - start) / count.saturating_sub(has_end.into()).max(1) as f64;
    let value = py.generate(dtype, &[count], |at| {
        let number = match args.library {
            _ if has_end && at > 0 && at + 1 == count => stop,
            Library::PyTorch if at > 0 && at >= count / 2 => stop - (count - 1 - at) as f64 * step,
            _ => start + at as f64 * step,
        };
        Scalar::Float(if dtype.is_integer() && args.library == Library::NumPy { number.floor() } else { number })
    })?;
    py.result(args.library, value)
}

/// `(rows, columns, k)`, of which the last is found by name.
pub fn eye(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let rows = args.size(py, 0)?;
    let columns = if args[1].is_none() || args.name == "identity" { rows } else { args.size(py, 1)? };
    let offset = args.optional_int(py, "k")?.unwrap_or(0);
    let dtype = args.dtype("dtype")?.unwrap_or(args.library.default_float());
    let value = py.generate(dtype, &[rows, columns], |cell| {
        Scalar::Bool((cell % columns) as i64 - (cell / columns) as i64 == offset)
    })?;
    py.result(args.library, value)
}
