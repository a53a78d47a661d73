//! StableHLO's pure ops, as its specification defines them. Where it leaves a choice, XLA's on the CPU is taken.

pub(super) mod convolution;
pub(super) mod custom_call;
pub(super) mod dot;
pub(super) mod dynamic;
pub(super) mod fft;
pub(super) mod indexing;
pub(super) mod layout;
pub(super) mod linalg;
pub(super) mod lu;
pub(super) mod normalization;
pub(super) mod pointwise;
pub(super) mod ragged;
pub(super) mod random;
pub(super) mod reduce;
pub(super) mod regions;
pub(super) mod window;

use super::table::Types;
use stepfold_ops::{OpResult, Signature};
use stepfold_tensor::{Dim, TensorType};

/// The ops whose values depend on other devices, the host or a random state. They stay opaque.
#[rustfmt::skip]
pub(super) const OPAQUE: [&str; 22] = [
    "after_all", "all_gather", "all_reduce", "all_to_all", "async_done", "async_start", "collective_broadcast",
    "collective_permute", "collective_reduce", "create_token",
    "cross-replica-sum", "custom_call", "infeed", "outfeed", "partition_id", "recv", "reduce_scatter", "replica_id",
    "return", "rng",  "send", "set_dimension_size",
];

/// One result, in the dtype of the first operand.
fn shaped(site: &Signature, dims: Vec<Dim>) -> Types {
    Ok(vec![TensorType::ranked(site.dtype(0), dims)])
}

/// The axes below `rank` that are in none of the lists.
fn other_axes(rank: usize, lists: &[&[usize]]) -> Vec<usize> {
    (0..rank).filter(|axis| lists.iter().all(|list| !list.contains(axis))).collect()
}

pub(crate) fn picked<T: Copy>(items: &[T], axes: &[usize]) -> Vec<T> {
    axes.iter().map(|&axis| items[axis]).collect()
}

/// The one size that two axes must have. `what` names them.
pub(crate) fn same_size(site: &Signature, a: Dim, b: Dim, what: &str) -> OpResult<Dim> {
    match (a, b) {
        (Some(a), Some(b)) if a != b => {
            Err(site.fault(format!("needs {what} to match, but their sizes are {a} and {b}")))
        }
        _ => Ok(a.or(b)),
    }
}

/// All that is known of the one shape that these operands must have.
fn common_dims(site: &Signature, operands: std::ops::Range<usize>) -> OpResult<Vec<Dim>> {
    let mut common = site.ty(operands.start).clone();
    for other in operands.map(|at| site.ty(at)) {
        let (first, second) = (common.shape_in_words(), other.shape_in_words());
        let complaint = || site.fault(format!("needs operands of one shape, but got {first} and {second}"));
        common = common.merge(&other.with_dtype(common.dtype)).ok_or_else(complaint)?;
    }
    Ok(common.dims.unwrap_or_default())
}
