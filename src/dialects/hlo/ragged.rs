//! CHLO's ragged product, in which one axis of the left operand is cut into groups of computed sizes.

use super::dot::{BATCHING, CONTRACTING, dot_axes, factors, product_dims};
use super::layout::one_axis;
use super::{picked, same_size};
use crate::table::{Types, ints, lowered};
use stepfold_ops::primitive::functions::{EQUAL, LESS_EQUAL};
use stepfold_ops::primitive::{Bounds, Contract, Index, Indexing, Primitive, ReduceKind, Scan, Term};
use stepfold_ops::{Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DType, DTypes, Layout, TensorType, shape};

const RAGGED: &str = "lhs_ragged_dimensions";
const GROUP: &str = "rhs_group_dimensions";

#[rustfmt::skip]
pub(crate) static OPS: &[OpDef] = &[
    lowered("chlo.ragged_dot", 3, Class::PointwiseReduction, "A matrix product for each group along one axis of the first operand.", (types, ragged_dot))
        .attrs(&[ints(BATCHING[0]), ints(BATCHING[1]), ints(CONTRACTING[0]), ints(CONTRACTING[1]), ints(RAGGED), ints(GROUP)]),
];

/// Which kind of axis is ragged, numbered as [`dot_axes`] lists them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// The groups change nothing.
    Batch,
    /// Each group of rows has a right operand of its own.
    Free,
    /// Each group of terms has a result of its own.
    Contracting,
}

struct Raggedness {
    left: [Vec<usize>; 3],
    /// Without the axis of the groups.
    right: [Vec<usize>; 3],
    group_axis: Vec<usize>,
    mode: Mode,
    /// The ragged axis's place among those of its kind.
    place: usize,
}

impl Raggedness {
    fn of(site: &Signature) -> OpResult<Raggedness> {
        let (left, mut right) = (dot_axes(site, 0)?, dot_axes(site, 1)?);
        site.attr_ints(RAGGED, 1, 0)?;
        let ragged = one_axis(site, RAGGED, site.known_dims(0).len())?;
        let is_ragged = |&mode: &Mode| left[mode as usize].contains(&ragged);
        let mode = [Mode::Batch, Mode::Free].into_iter().find(is_ragged).unwrap_or(Mode::Contracting);
        let place = left[mode as usize].iter().take_while(|&&axis| axis != ragged).count();
        site.attr_ints(GROUP, usize::from(mode == Mode::Free), 0)?;
        let group_axis = site.attr_axes(GROUP, site.known_dims(1).len())?;
        site.require(group_axis.iter().all(|axis| right[1].contains(axis)), || {
            "cannot batch or contract the axis of its groups".to_owned()
        })?;
        right[1].retain(|axis| !group_axis.contains(axis));
        Ok(Raggedness { left, right, group_axis, mode, place })
    }

    /// The left operand's axes along which the group sizes may differ.
    fn outer_axes(&self) -> Vec<usize> {
        let batching = if self.mode == Mode::Batch { &[][..] } else { &self.left[0] };
        [batching, &self.left[self.mode as usize][..self.place]].concat()
    }
}

fn types(site: &Signature) -> Types {
    let raggedness = Raggedness::of(site)?;
    site.require_dtype(2, DTypes::INTEGER)?;
    let (&groups, outer) = site.known_dims(2).split_last().ok_or_else(|| site.fault("needs a list of group sizes"))?;
    let wanted = picked(site.known_dims(0), &raggedness.outer_axes());
    site.require(outer.is_empty() || outer.len() == wanted.len(), || {
        format!("needs group sizes of rank 1 or {}", wanted.len() + 1)
    })?;
    let given = outer
        .iter()
        .copied()
        .zip(wanted)
        .chain(raggedness.group_axis.iter().map(|&axis| (groups, site.known_dims(1)[axis])));
    for (a, b) in given {
        same_size(site, a, b, "the axes of its group sizes and of its operands")?;
    }
    let mut dims = Vec::from_iter((raggedness.mode == Mode::Contracting).then_some(groups));
    dims.extend(product_dims(site, [&raggedness.left, &raggedness.right])?);
    Ok(vec![TensorType::ranked(site.stated_dtype(0, site.dtype(0)), dims)])
}

/// The group of each row or term, counted through all batches. One past the last group has none.
fn groups_of<'b>(op: &Lowering<'_, 'b>, raggedness: &Raggedness, count: usize) -> OpResult<Term<'b>> {
    let (sizes, given) = (op.operands[2].cast(DType::Int64), &op.shapes[2]);
    let ends = sizes.apply(
        Primitive::Scan(Scan { kind: ReduceKind::Sum, axis: given.len() - 1, exclusive: false, reverse: false }),
        &[],
    );
    let ragged = picked(&op.shapes[0], &raggedness.left[raggedness.mode as usize][raggedness.place..]);
    let lists = shape::len(&picked(&op.shapes[0], &raggedness.outer_axes()));
    let ends = ends.reshape(&[shape::len(&given[..given.len() - 1]), 1, 1, count]);
    let has_ended = ends.map(&LESS_EQUAL, &[op.positions(DType::Int64, &[ragged[0], 1, 1], 0)?]);
    let groups = has_ended.cast(DType::Int64).reduce(ReduceKind::Sum, &[3], false);
    Ok(groups.broadcast_to(&[lists, ragged[0], shape::len(&ragged[1..])]))
}

/// Each group's product is taken over everything, and what is not the group's own is then left out.
fn ragged_dot(op: &mut Lowering) -> Lowered {
    let (raggedness, [x, y]) = (Raggedness::of(op.signature)?, factors(op));
    let has_negative = op.signature.value(2).is_some_and(|sizes| sizes.iter().any(|size| size.as_int() < 0));
    op.signature.require(!has_negative, || "has a group of negative size".to_owned())?;
    let Raggedness { left, right, group_axis, mode, .. } = &raggedness;
    let [batches, rows, terms] = left.each_ref().map(|axes| shape::len(&picked(&op.shapes[0], axes)));
    let (columns, count) = (shape::len(&picked(&op.shapes[1], &right[1])), op.shapes[2][op.shapes[2].len() - 1]);
    let x = x.transpose(&left.concat()).reshape(&[1, batches, rows, terms]);
    let y = y.transpose(&[&group_axis[..], &right[0], &right[2], &right[1]].concat());
    let y = y.reshape(&[if *mode == Mode::Free { count } else { 1 }, batches, terms, columns]);
    let product = Primitive::Contract(Contract::matmul(4, 4));
    let result = match mode {
        Mode::Batch => x.apply(product, &[y]),
        Mode::Free => {
            let (all, places) = ([count, batches, rows, columns], [batches, rows, columns]);
            let index = Index::along(&all, 0, 0, Layout::broadcast(&[batches, rows, 1], &places));
            let indexing = Indexing { base: Layout::contiguous(&places), indices: vec![index], bounds: Bounds::Skip };
            x.apply(product, &[y]).apply(Primitive::gather(indexing), &[groups_of(op, &raggedness, count)?])
        }
        Mode::Contracting => {
            let groups = groups_of(op, &raggedness, count)?.reshape(&[batches, terms]);
            let is_own = groups.map(&EQUAL, &[op.positions(DType::Int64, &[count, 1, 1], 0)?]);
            let x = x.only_where(is_own.reshape(&[count, batches, 1, terms]));
            x.apply(product, &[y.only_where(is_own.reshape(&[count, batches, terms, 1]))])
        }
    };
    result.reshape(op.shape()).cast(op.dtype()).into_result()
}
