//! The short forms in which this dialect's tables are written.

use std::ops::RangeInclusive;

use super::arguments::{Arguments, Known, Stop};
use crate::table::{Functions, Types, lowered};
use stepfold_ops::{Arity, AttrDef, AttrKind, Class, Lowered, Lowering, OpDef, Signature};
use stepfold_tensor::{DType, Dim, TensorType};

pub use crate::table::{int, ints};

/// No limit on the number of inputs.
pub const MANY: usize = usize::MAX;

/// For an op whose meaning differs between opsets.
pub const OPSET: AttrDef = optional("opset");

/// `inputs` runs from the number of those that must be given to the number of all.
pub const fn op(
    name: &'static str,
    inputs: RangeInclusive<usize>,
    class: Class,
    doc: &'static str,
    functions: Functions,
) -> OpDef {
    OpDef {
        arity: Some(Arity { least: *inputs.start(), most: *inputs.end() }),
        ..lowered(name, 0, class, doc, functions)
    }
}

pub const fn usually(name: &'static str, value: i64) -> AttrDef {
    AttrDef::bare(name, AttrKind::Int(Some(value)))
}

/// ONNX stores these in float32.
pub const fn float(name: &'static str, value: f32) -> AttrDef {
    AttrDef::bare(name, AttrKind::Float(value as f64))
}

/// The first case is the default.
pub const fn choice(name: &'static str, cases: &'static [&'static str]) -> AttrDef {
    AttrDef::bare(name, AttrKind::Choice(cases, Some(cases[0])))
}

/// An attribute with no fixed default.
pub const fn optional(name: &'static str) -> AttrDef {
    AttrDef::bare(name, AttrKind::Any)
}

/// Of unknown rank if the sizes cannot be told yet.
pub fn typed(dtype: DType, dims: Known<Vec<Dim>>) -> stepfold_ops::OpResult<TensorType> {
    match dims {
        Ok(dims) => Ok(TensorType::ranked(dtype, dims)),
        Err(Stop::Unknown) => Ok(TensorType::unranked(dtype)),
        Err(Stop::Refused(error)) => Err(error),
    }
}

pub fn one(dtype: DType, dims: Known<Vec<Dim>>) -> Types {
    Ok(vec![typed(dtype, dims)?])
}

/// One result, in the dtype of the first operand.
pub fn shaped(site: &Signature, dims: Known<Vec<Dim>>) -> Types {
    one(site.dtype(0), dims)
}

/// [`shaped`] for a result that has the first operand's rank, even if its sizes cannot be told.
pub fn of_same_rank(site: &Signature, dims: Known<Vec<Dim>>) -> Types {
    match dims {
        Err(Stop::Unknown) => shaped(site, site.ranked(0).map(|dims| vec![None; dims.len()])),
        dims => shaped(site, dims),
    }
}

/// One result of the first operand's type, once `check` has passed or cannot be made.
pub fn alike<T>(site: &Signature, check: Known<T>) -> Types {
    match check {
        Err(Stop::Refused(error)) => Err(error),
        _ => Ok(vec![site.ty(0).clone()]),
    }
}

/// The lowering of an op that only gives its first operand another shape.
pub fn reshaped(op: &mut Lowering) -> Lowered {
    op.operands[0].reshape(op.shape()).into_result()
}
