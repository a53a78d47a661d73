//! ONNX's ops, and ONNX Runtime's fused ones, each as a check of its types and a lowering to the primitives.
//!
//! Attributes have ONNX's names and values, so a flag is 0 or 1. Two more may be on any node. `opset` is the version of
//! its domain, and the newest if it is absent. `omitted` lists the positions of the optional inputs that are left out
//! before the last operand. An op that is made of several primitives computes short floats in float32 and rounds once,
//! unless the specification says how it rounds.

mod activation;
mod arguments;
mod attention;
mod cast;
mod convolution;
mod gguf;
mod indexing;
mod layout;
mod loss;
mod make;
mod normalization;
mod packing;
mod pointwise;
mod pool;
mod products;
mod quantize;
mod quantized_layers;
mod recurrent;
mod reduce;
mod resize;
mod rotary;
mod rows;
mod sampling;
mod selection;
mod signal;
mod slicing;
mod stateful;
mod terms;
#[cfg(test)]
mod tests;
mod transformer;

pub use cast::{code_of, dtype_of, name_of};
pub(crate) use make::listed_axes;

use crate::table::Types;
use stepfold_ops::{OpDef, OpError, Operand, Signature};
use stepfold_tensor::{Tensor, TensorType};

/// The prefixes of the ops' names.
pub(crate) const DOMAINS: &[&str] = &["onnx", "com.microsoft"];

/// What a node calls an attribute `opset` of the op's own, such as QLinearSoftmax has.
pub const OWN_OPSET: &str = "own_opset";

pub(crate) static TABLES: &[&[OpDef]] = &[
    activation::OPS,
    attention::OPS,
    cast::OPS,
    convolution::OPS,
    gguf::OPS,
    indexing::OPS,
    layout::OPS,
    loss::OPS,
    make::OPS,
    normalization::OPS,
    packing::OPS,
    pointwise::OPS,
    pool::OPS,
    products::OPS,
    quantize::OPS,
    quantized_layers::OPS,
    recurrent::OPS,
    reduce::OPS,
    resize::OPS,
    rotary::OPS,
    sampling::OPS,
    selection::OPS,
    signal::OPS,
    slicing::OPS,
    stateful::OPS,
    transformer::OPS,
];

pub(crate) fn owns(op: &OpDef) -> bool {
    DOMAINS.contains(&op.dialect())
}

/// Whether each element of the result is one of the first operand's, wherever the other operands say it goes.
pub(crate) fn moves_first_operand(op: &OpDef) -> bool {
    let names =
        ["Cast", "Expand", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Split", "Squeeze", "Unsqueeze"];
    names.contains(&op.short_name())
}

/// Results that have no cells. An empty tensor may still have a huge axis, which a lowering would lay positions along.
pub(crate) fn empty_results(op: &OpDef, types: &[TensorType]) -> Option<Vec<Operand>> {
    let empty = |ty: &TensorType| {
        let sizes = ty.shape().filter(|sizes| sizes.contains(&0))?;
        Some(Operand::from(&Tensor::from_scalars(ty.dtype, &sizes, &[]).ok()?))
    };
    owns(op).then(|| types.iter().map(empty).collect())?
}

/// A primitive's complaint does not name the op that it is a part of, and a model has hundreds.
pub(crate) fn naming(op: &OpDef, mut error: OpError) -> OpError {
    if owns(op) && !error.message.contains(op.short_name()) {
        error.message = format!("{} cannot run. {}", op.name, error.message);
    }
    error
}

/// The types of an op's results. Its operands may be of unknown rank.
pub(crate) fn types(site: &Signature) -> Types {
    let omitted = site.attrs.get("omitted").map_or(Some(Vec::new()), |positions| positions.as_ints());
    let omitted = omitted.ok_or_else(|| site.fault("needs a list of positions in omitted"))?;
    let arity = site.op.operands();
    let inputs = site.operands.len() + omitted.len();
    site.require(inputs <= arity.most, || format!("takes at most {} inputs, but has {inputs}", arity.most))?;
    let is_optional =
        |&position: &i64| arity.most != usize::MAX && (arity.least..inputs).contains(&(position as usize));
    if let Some(position) = omitted.iter().find(|position| !is_optional(position)) {
        return Err(site.fault(format!("cannot leave out input {position}")));
    }
    site.require(omitted.is_sorted_by(|a, b| a < b), || "needs rising positions in omitted".to_owned())?;
    (site.op.types)(site)
}
