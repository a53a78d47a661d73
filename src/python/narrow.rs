//! The narrow dtypes in scripts. An array of one can be made, moved, printed and converted, but not computed with:
//! PyTorch has few kernels for that, and ml_dtypes has rules of its own for each function.

use stepfold_ops::primitive::{Map, Primitive, functions};
use stepfold_tensor::{DType, Scalar};
use stepfold_trace::ValueId;

use crate::Library::{self, NumPy};
use crate::array::Array;
use crate::builtin::{Module, constant};
use crate::error::{Result, refuse};
use crate::interpreter::Interpreter;
use crate::numpy::{FLOAT_INFO, INTEGER_INFO};
use crate::value::Value;

pub static ML_DTYPES: Module = Module {
    name: "ml_dtypes",
    library: NumPy,
    tables: &[&[constant(
        "float8_e4m3fn|float8_e5m2|float8_e4m3fnuz|float8_e5m2fnuz|float8_e8m0fnu|float4_e2m1fn|int4|uint4",
        |_, args| Ok(Value::DType(args.name.parse().unwrap_or(DType::Int4), NumPy)),
    )]],
    classes: &[&FLOAT_INFO, &INTEGER_INFO],
    modules: &[],
};

/// The ops that only move or convert elements, beside those that are named after a dtype.
const MOVES: &str = "[ ]|[ ] =|to|type|type_as|astype|float|double|half|int|long|short|byte|array|asarray|tensor|clone|copy|\
    copy_|contiguous|detach|reshape|view|flatten|ravel|squeeze|unsqueeze|expand_dims|transpose|permute|T|t|rearrange";

/// Where ml_dtypes overflows to NaN, PyTorch stops at the largest value, in this one dtype.
pub fn saturates(library: Library, dtype: DType) -> bool {
    library == Library::PyTorch && dtype == DType::Float8E4M3FN
}

/// Converts as this library does.
pub fn cast(py: &mut Interpreter, library: Library, value: ValueId, dtype: DType) -> Result<ValueId> {
    if !saturates(library, dtype) {
        return py.cast(value, dtype);
    }
    py.apply(Primitive::Map(Map { dtype: Some(dtype), ..Map::new(&functions::SATURATING_CAST) }), &[value])
}

pub fn check_operands<'a>(op: &str, mut operands: impl Iterator<Item = &'a Array>) -> Result<()> {
    let Some(narrow) = operands.find(|array| array.dtype().is_narrow()) else { return Ok(()) };
    let name = op.rsplit('.').next().unwrap_or(op);
    if MOVES.split('|').any(|known| known == name) || name.parse::<DType>().is_ok() {
        return Ok(());
    }
    let remedy = if narrow.library() == NumPy { ".astype(np.float32)" } else { ".float()" };
    refuse!(
        "stepfold does not run {op} on {}. Convert the {} first, with {remedy}.",
        narrow.dtype(),
        narrow.library().noun()
    )
}

/// An element as ml_dtypes prints it, to six digits.
pub fn element_text(number: Scalar) -> String {
    let x = number.as_f64();
    let rounded = format!("{x:.5e}").parse::<f64>().unwrap_or(x);
    match format!("{rounded:e}").split_once('e') {
        Some((digits, exponent)) if x != 0.0 && !(1e-4..1e6).contains(&rounded.abs()) => {
            format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
        }
        _ => rounded.to_string().to_lowercase(),
    }
}
