//! Ops that combine elements along axes or within segments.

pub mod axes;
mod gradients;
pub mod l2_loss;
pub mod scan;
pub mod segment;
#[cfg(test)]
mod tests;
pub mod top_k;

use super::fold::ReduceKind;
use super::{Input, OpError, OpResult, Signature, Switch};
use stepfold_tensor::DType;

const ONE_AXIS: &str = "The axis to work along. -1 is the last.";
const TENSOR: Input = Input::tensor("input", "The elements to combine.");

const fn switches(kind: ReduceKind) -> &'static [Switch] {
    match kind {
        ReduceKind::Sum | ReduceKind::Prod | ReduceKind::Mean | ReduceKind::Norm => {
            &[Switch::Order, Switch::Accumulator, Switch::FlushToZero]
        }
        ReduceKind::Min | ReduceKind::Max => &[Switch::Order, Switch::NanInMax, Switch::FlushToZero],
        ReduceKind::ArgMin | ReduceKind::ArgMax => {
            &[Switch::Order, Switch::NanInArgmax, Switch::Tie, Switch::FlushToZero]
        }
        ReduceKind::All | ReduceKind::Any => &[Switch::Order],
    }
}

/// The dtype that the attribute `name` gives to indices along an axis of this size.
fn index_dtype(signature: &Signature, name: &'static str, size: Option<usize>) -> OpResult<DType> {
    let dtype = signature.attrs.dtype(name).unwrap_or(DType::Int64);
    match (size, dtype.integer_range()) {
        (Some(size), Some((_, greatest))) if size as i128 - 1 > greatest => {
            Err(OpError::attr(name, format!("{dtype} cannot number {size} elements. Use a wider {name}.")))
        }
        _ => Ok(dtype),
    }
}
