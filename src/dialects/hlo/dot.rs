//! Sums of products.

use super::{other_axes, picked, same_size};
use crate::table::{Results, Types, ints, lowered, recipe};
use stepfold_ops::primitive::{Contract, Primitive, Term};
use stepfold_ops::{Attr, AttrDef, AttrKind, Attrs, Class, Lowered, Lowering, OpDef, OpResult, Signature, Site};
use stepfold_tensor::{Dim, TensorType};

pub(super) const BATCHING: [&str; 2] = ["lhs_batching_dimensions", "rhs_batching_dimensions"];
pub(super) const CONTRACTING: [&str; 2] = ["lhs_contracting_dimensions", "rhs_contracting_dimensions"];

#[rustfmt::skip]
pub(crate) static OPS: &[OpDef] = &[
    lowered("stablehlo.dot_general", 2, Class::PointwiseReduction, "Multiplies, and adds up along the contracting axes, for each batch.", (dot_types, dot_general))
        .attrs(&[ints(BATCHING[0]), ints(BATCHING[1]), ints(CONTRACTING[0]), ints(CONTRACTING[1])]),
    recipe("stablehlo.dot", 2, Class::PointwiseReduction, "The product of two vectors or matrices.", dot),
    recipe("stablehlo.einsum", 2, Class::PointwiseReduction, "Multiplies and adds up as an equation of axis letters says.", einsum).attrs(&[AttrDef::bare("einsum_config", AttrKind::Any)]),
];

/// The batching, the free and the contracting axes of one operand.
pub(super) fn dot_axes(site: &Signature, side: usize) -> OpResult<[Vec<usize>; 3]> {
    let rank = site.known_dims(side).len();
    let (batching, contracting) = (site.attr_axes(BATCHING[side], rank)?, site.attr_axes(CONTRACTING[side], rank)?);
    site.require(batching.iter().all(|axis| !contracting.contains(axis)), || {
        "both batches and contracts an axis".to_owned()
    })?;
    Ok([batching.clone(), other_axes(rank, &[&batching, &contracting]), contracting])
}

fn dot_types(site: &Signature) -> Types {
    let dims = product_dims(site, [&dot_axes(site, 0)?, &dot_axes(site, 1)?])?;
    Ok(vec![TensorType::ranked(site.stated_dtype(0, site.dtype(0)), dims)])
}

/// The sizes of the batching axes and then of the free ones, given the [`dot_axes`] of both operands.
pub(super) fn product_dims(site: &Signature, axes: [&[Vec<usize>; 3]; 2]) -> OpResult<Vec<Dim>> {
    let [left, right] = [0, 1].map(|side| axes[side].each_ref().map(|axes| picked(site.known_dims(side), axes)));
    let matched = |part: usize, what: &str| {
        site.require(left[part].len() == right[part].len(), || {
            format!("needs as many {what} on the left as on the right")
        })?;
        left[part]
            .iter()
            .zip(&right[part])
            .map(|(&a, &b)| same_size(site, a, b, &format!("its {what}")))
            .collect::<OpResult<Vec<_>>>()
    };
    matched(2, "contracting axes")?;
    Ok([matched(0, "batching axes")?, left[1].clone(), right[1].clone()].concat())
}

/// The two operands in the dtype that their products are added in: the result's, unless that is narrower.
pub(super) fn factors<'b>(op: &Lowering<'_, 'b>) -> [Term<'b>; 2] {
    let widest =
        [op.signature.dtype(0), op.signature.dtype(1), op.dtype()].into_iter().max_by_key(|dtype| dtype.bytes());
    [0, 1].map(|side| op.operands[side].cast(widest.unwrap_or(op.dtype())))
}

fn dot_general(op: &mut Lowering) -> Lowered {
    let (rank, mut next_free) = (op.shape().len(), op.signature.attrs.ints(BATCHING[0]).len());
    let mut labels = Vec::new();
    for side in 0..2 {
        let ([batching, free, contracting], mut own) = (dot_axes(op.signature, side)?, vec![0; op.shapes[side].len()]);
        for (axes, first) in [(&batching, 0), (&free, next_free), (&contracting, rank)] {
            axes.iter().zip(first..).for_each(|(&axis, label)| own[axis] = label);
        }
        next_free += free.len();
        labels.push(own);
    }
    let [left, right] = factors(op);
    left.apply(Primitive::Contract(Contract::new(labels, rank)), &[right]).cast(op.dtype()).into_result()
}

fn dot(site: &Site) -> Results {
    let last = site.known_dims(0).len() as i64 - 1;
    let attrs = Attrs::new().with(CONTRACTING[0], Attr::ints([last])).with(CONTRACTING[1], Attr::ints([0]));
    site.apply_all("stablehlo.dot_general", site.operands, &attrs, site.declared)
}

fn einsum(site: &Site) -> Results {
    let attrs = Attrs::new().with("equation", Attr::Str(site.attrs.text("einsum_config").into()));
    site.apply_all("tf.Einsum", site.operands, &attrs, site.declared)
}
