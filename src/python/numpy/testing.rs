//! `np.testing`, with which course notebooks check an answer.

use stepfold_tensor::{DType, Scalar, shape};

use crate::Library::NumPy;
use crate::arguments::Arguments;
use crate::array::shape_text;
use crate::builtin::{Builtin, function};
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::value::Value;

pub static TABLE: &[Builtin] = &[
    function("assert_allclose(actual, desired, rtol=1e-7, atol=0, [equal_nan=True], err_msg='')", "", |py, args| {
        let (relative, absolute) = (args.float(py, "rtol")?, args.float(py, "atol")?);
        check(py, args, &|distance, desired| distance <= absolute + relative * desired.abs())
    }),
    function("assert_array_equal(actual, desired, err_msg='')", "", |py, args| check(py, args, &|_, _| false)),
    function("assert_almost_equal(actual, desired, decimal=7, err_msg='')", "", to_decimals),
    function("assert_array_almost_equal(actual, desired, decimal=6, err_msg='')", "", to_decimals),
];

fn to_decimals(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let allowed = 1.5 * libm::pow(10.0, -args.float(py, "decimal")?);
    check(py, args, &|distance, _| distance < allowed)
}

/// `is_near` judges two finite numbers that differ, by their distance and the desired one.
fn check(py: &mut Interpreter, args: &Arguments, is_near: &dyn Fn(f64, f64) -> bool) -> Result<Value> {
    let mut cells = |which: usize| py.tensor_from(NumPy, &args[which], None).and_then(|value| py.tensor(value));
    let (actual, desired) = (cells(0)?, cells(1)?);
    let shape = if actual.rank() == 0 { desired.shape() } else { actual.shape() };
    if desired.rank() > 0 && desired.shape() != shape {
        raise!(
            AssertionError,
            "The assertion failed: the shape is {}, and not {}.",
            shape_text(shape),
            shape_text(desired.shape())
        );
    }
    let agree = |a: Scalar, b: Scalar| {
        let is_same = a.compare(b).is_some_and(|order| order.is_eq()) || (a.is_nan() && b.is_nan());
        is_same || (a.is_finite() && b.is_finite() && is_near((a.as_f64() - b.as_f64()).abs(), b.as_f64()))
    };
    for (cell, (a, b)) in actual.broadcast(shape)?.iter().zip(desired.broadcast(shape)?.iter()).enumerate() {
        if !agree(a, b) {
            let place = shape::cell_name("actual", shape, cell);
            raise!(
                AssertionError,
                "The assertion failed: {place} is {}, and not {}.",
                a.show(DType::Float64),
                b.show(DType::Float64)
            );
        }
    }
    Ok(Value::None)
}
