//! The shape in which operands meet.

use crate::{OpError, OpResult, Signature};
use stepfold_tensor::{DType, Dim, TensorType};

/// Lines two shapes up at their last axes. The error holds the two sizes that clash.
pub fn broadcast_dims(a: &[Dim], b: &[Dim]) -> Result<Vec<Dim>, (usize, usize)> {
    let rank = a.len().max(b.len());
    let at = |dims: &[Dim], axis: usize| (axis + dims.len()).checked_sub(rank).map_or(Some(1), |own| dims[own]);
    let meet = |axis| match (at(a, axis), at(b, axis)) {
        (Some(1), other) | (other, Some(1)) => Ok(other),
        (Some(a), Some(b)) if a != b => Err((a, b)),
        (a, b) => Ok(a.or(b)),
    };
    (0..rank).map(meet).collect()
}

/// The shape that all the operands broadcast to.
pub fn broadcast_type(signature: &Signature, dtype: DType) -> OpResult<TensorType> {
    let ranked = || (0..signature.operands.len()).filter_map(|input| Some((input, signature.dims(input)?)));
    let mut met = Vec::new();
    for (input, dims) in ranked() {
        met = broadcast_dims(&met, dims).map_err(|(earlier, own)| {
            let other = ranked().find(|(_, other)| broadcast_dims(other, dims).is_err()).map_or(0, |(other, _)| other);
            let message = format!(
                "{} ({}) and {} ({}) do not broadcast: size {earlier} meets size {own}. \
                 Counting from the last axis, sizes must be equal, or one of them 1.",
                signature.symbol(other),
                signature.ty(other).shape_in_words(),
                signature.symbol(input),
                signature.ty(input).shape_in_words(),
            );
            OpError::input(input, message)
        })?;
    }
    Ok(TensorType { dtype, dims: (ranked().count() == signature.operands.len()).then_some(met) })
}
