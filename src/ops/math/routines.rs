//! The functions that a SIMD routine defines, so that a step gives what the typed kernel does.
//!
//! A 16-bit float takes the float32 routine. Where the routine's value is what the wider one rounds to, the wider one
//! is given, so that a step can tell of an overflow or of rounding to zero.

use stepfold_kernels::functions;
use stepfold_tensor::{DType, Scalar};

fn defined(x: Scalar, dtype: DType, routine: fn(f32) -> f32, wider: Scalar) -> Scalar {
    if !dtype.is_float() || dtype == DType::Float64 {
        return wider;
    }
    let value = Scalar::Float(routine(x.as_f64() as f32).into());
    if value.identical(wider.to(DType::Float32)) { wider } else { value }
}

fn defined_in_float64(x: Scalar, routine: fn(f64) -> f64, other: fn(Scalar) -> Scalar) -> Scalar {
    if let Scalar::Float(x) = x { Scalar::Float(routine(x)) } else { other(x) }
}

pub fn exp(x: Scalar, dtype: DType) -> Scalar {
    defined(x, dtype, functions::exp, defined_in_float64(x, functions::wide_exp, super::exp))
}

pub fn tanh(x: Scalar, dtype: DType) -> Scalar {
    defined(x, dtype, functions::tanh, defined_in_float64(x, functions::wide_tanh, super::tanh))
}

pub fn log(x: Scalar, dtype: DType) -> Scalar {
    defined(x, dtype, functions::log, super::log(x))
}

pub fn sigmoid(x: Scalar, dtype: DType) -> Scalar {
    defined(x, dtype, functions::sigmoid, super::sigmoid(x))
}

pub fn erf(x: Scalar, dtype: DType) -> Scalar {
    defined(x, dtype, functions::erf, super::real(libm::erf, x))
}
