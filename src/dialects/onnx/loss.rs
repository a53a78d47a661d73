//! The losses of a classifier. Scores are batch × classes × any further axes, and labels lack the classes.

use super::arguments::{Arguments, Known};
use super::reduce::log_softmax;
use super::rows::{choice, op, optional, shaped};
use super::terms::{Inputs, Terms};
use crate::table::Types;
use stepfold_ops::primitive::{Bounds, Term, functions as f};
use stepfold_ops::{AttrDef, Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DType, DTypes, Dim, Scalar, Tensor};

const ATTRS: &[AttrDef] = &[choice("reduction", &["mean", "sum", "none"]), optional("ignore_index")];

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.NegativeLogLikelihoodLoss", 2..=3, Class::PointwiseReduction, "Minus the log-probability of each label, weighted by its class.", (|site| shaped(site, loss_dims(site)), |op| op.give([loss(op, op.operands[0].widened())?]))).attrs(ATTRS),
    op("onnx.SoftmaxCrossEntropyLoss", 2..=3, Class::PointwiseReduction, "NegativeLogLikelihoodLoss of the LogSoftmax of the scores.", (cross_entropy_types, cross_entropy)).attrs(ATTRS).saturating(),
];

fn loss_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_alike([0, 2], DTypes::FLOAT).and(site.require_dtype(1, DTypes::INDEX))?;
    let mut dims = site.at_least_rank(0, 2)?.to_vec();
    site.require_dims(2, &[dims.remove(1)]).and(site.require_dims(1, &dims))?;
    Ok(if site.attrs.text("reduction") == "none" { dims } else { Vec::new() })
}

fn cross_entropy_types(site: &Signature) -> Types {
    site.asked_for(1, [shaped(site, loss_dims(site))?, vec![site.ty(0).clone()]].concat())
}

fn cross_entropy(op: &mut Lowering) -> Lowered {
    let logarithms = log_softmax(op.operands[0].widened(), &[1]);
    op.give([loss(op, logarithms)?, logarithms])
}

fn loss<'b>(op: &Lowering<'_, 'b>, logarithms: Term<'b>) -> OpResult<Term<'b>> {
    let site = op.signature;
    let mut sizes = op.shapes[0].clone();
    sizes[1] = 1;
    let labels = op.operands[1].cast(DType::Int64).shaped(&sizes);
    let ignored = site
        .optional_int("ignore_index")?
        .map(|label| op.constant(Tensor::scalar(DType::Int64, Scalar::Int(label.into()))));
    let counts = ignored.map(|ignored| labels.map(&f::NOT_EQUAL, &[ignored]));
    let counted = |x: Term<'b>| counts.map_or(x, |counts| x.only_where(counts));
    let labels = counted(labels);
    let picked =
        logarithms.picked(1, labels, Bounds::Refuse).stage("picked", "Takes the log-probability of each label.");
    let weights = op
        .wide(2)
        .map_or_else(|| picked.number(1.0).broadcast_to(&sizes), |weights| weights.taken(0, labels, Bounds::Refuse));
    let losses = counted(-picked * weights)
        .stage("losses", "Negates it, and weights it by its class. An ignored label gives 0.");
    let axes = Vec::from_iter(0..sizes.len());
    Ok(match site.attrs.text("reduction") {
        "none" => losses,
        "sum" => losses.total(&axes),
        _ => losses.total(&axes) / counted(weights).total(&axes),
    })
}
