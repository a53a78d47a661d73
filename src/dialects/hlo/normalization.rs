//! Batch normalisation, as the specification spells it out in simpler ops.

use super::layout::one_axis;
use super::{other_axes, same_size};
use crate::table::{Functions, Types, int, lowered};
use stepfold_ops::primitive::{ReduceKind, Term, functions};
use stepfold_ops::{Attr, AttrDef, AttrKind, Class, Lowered, Lowering, OpDef, OpResult, Signature, results};
use stepfold_tensor::{DTypes, TensorType};

const fn batch_norm(
    name: &'static str,
    operands: usize,
    class: Class,
    doc: &'static str,
    functions: Functions,
) -> OpDef {
    const ATTRS: &[AttrDef] = &[AttrDef::bare("epsilon", AttrKind::Float(0.0)), int("feature_index")];
    lowered(name, operands, class, doc, functions).attrs(ATTRS)
}

#[rustfmt::skip]
pub(crate) static OPS: &[OpDef] = &[
    batch_norm("stablehlo.batch_norm_inference", 5, Class::Pointwise, "Normalises each feature by a given mean and variance, then scales and shifts it.", (|site| types(site, 1, 5), inference)),
    batch_norm("stablehlo.batch_norm_training", 3, Class::PointwiseReduction, "Normalises each feature by its own mean and variance, and returns those too.", (|site| types(site, 3, 3), training)),
    batch_norm("stablehlo.batch_norm_grad", 5, Class::PointwiseReduction, "The gradients of batch_norm_training for its operand, scale and offset.", (|site| types(site, 3, 4), gradient)),
];

/// The operands before `vectors_end`, but for the first, have a number for each feature. So have the later results.
fn types(site: &Signature, results: usize, vectors_end: usize) -> Types {
    let (mut ty, dtype) = (site.ty(0).clone(), site.dtype(0));
    site.require_dtype(0, DTypes::FLOAT)?;
    let mut features = ty
        .rank()
        .map(|rank| one_axis(site, "feature_index", rank))
        .transpose()?
        .and_then(|axis| site.known_dims(0)[axis]);
    for operand in 1..vectors_end {
        site.require_dtype(operand, DTypes::of(&[dtype]))?;
        features =
            same_size(site, features, site.of_rank(operand, 1)?[0], &format!("the features and operand {operand}"))?;
    }
    if let Some(cotangent) = site.operands.get(vectors_end) {
        ty = ty.merge(&cotangent.ty).ok_or_else(|| site.fault(format!("needs a gradient of type ({ty})")))?;
    }
    Ok([vec![ty], vec![TensorType::ranked(dtype, vec![features]); results - 1]].concat())
}

struct Features {
    /// The shape under which a vector of features broadcasts against the operand.
    spread: Vec<usize>,
    other_axes: Vec<usize>,
    epsilon: f64,
}

impl Features {
    fn of(op: &Lowering) -> OpResult<Features> {
        let sizes = op.shape();
        let axis = one_axis(op.signature, "feature_index", sizes.len())?;
        Ok(Features {
            spread: [&sizes[axis..=axis], &vec![1; sizes.len() - axis - 1]].concat(),
            other_axes: other_axes(sizes.len(), &[&[axis]]),
            epsilon: op.signature.attrs.get("epsilon").and_then(Attr::as_float).unwrap_or(0.0),
        })
    }

    fn spread<'b>(&self, vector: Term<'b>) -> Term<'b> {
        vector.reshape(&self.spread)
    }

    fn over_batch<'b>(&self, kind: ReduceKind, x: Term<'b>) -> Term<'b> {
        x.reduce(kind, &self.other_axes, false)
    }

    fn deviation<'b>(&self, variance: Term<'b>) -> Term<'b> {
        (variance + self.epsilon).then(&functions::SQRT)
    }

    fn output<'b>(&self, op: &Lowering<'_, 'b>, centred: Term<'b>, variance: Term<'b>) -> Term<'b> {
        centred / self.spread(self.deviation(variance)) * self.spread(op.operands[1]) + self.spread(op.operands[2])
    }
}

fn inference(op: &mut Lowering) -> Lowered {
    let features = Features::of(op)?;
    features.output(op, op.operands[0] - features.spread(op.operands[3]), op.operands[4]).into_result()
}

fn training(op: &mut Lowering) -> Lowered {
    let features = Features::of(op)?;
    let mean = features.over_batch(ReduceKind::Mean, op.operands[0]);
    let centred = op.operands[0] - features.spread(mean);
    let variance = features.over_batch(ReduceKind::Mean, centred.square());
    results([features.output(op, centred, variance), mean, variance])
}

fn gradient(op: &mut Lowering) -> Lowered {
    let (features, [x, scale, mean, variance, dy]) = (Features::of(op)?, [0, 1, 2, 3, 4].map(|at| op.operands[at]));
    let deviation = features.deviation(variance);
    let normalised = (x - features.spread(mean)) / features.spread(deviation);
    let weighted = dy * normalised;
    let [mean_dy, mean_weighted] = [dy, weighted].map(|x| features.spread(features.over_batch(ReduceKind::Mean, x)));
    let of_operand = (dy - mean_dy - normalised * mean_weighted) * features.spread(scale / deviation);
    results([of_operand, features.over_batch(ReduceKind::Sum, weighted), features.over_batch(ReduceKind::Sum, dy)])
}
