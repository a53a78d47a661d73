//! The ops that call a region along whole axes: reduce, sort and map.

use super::regions::{self, by_cells};
use super::{common_dims, other_axes, picked};
use crate::table::{Types, ints, lowered};
use stepfold_ops::primitive::{Bounds, Indexing, Primitive, Reach, ReduceKind, ResultType, Sort, Term, reserved};
use stepfold_ops::{Algorithm, AttrDef, AttrKind, Class, Lowered, Lowering, OpDef, OpResult, Signature, results};
use stepfold_tensor::{DType, Dim, Layout, Scalar, Tensor, TensorType, shape};

#[rustfmt::skip]
pub(crate) static OPS: &[OpDef] = &[
    lowered("stablehlo.reduce", 2, Class::Reduction, "Combines the elements along the given axes with its region, from a starting value.", (reduce_types, reduce))
        .variadic().regions(1).attrs(&[ints("dimensions")]),
    lowered("stablehlo.sort", 1, Class::Layout, "Sorts its operands together along one axis, in the order that its region gives.", (sort_types, sort))
        .variadic().regions(1).attrs(&[AttrDef::bare("dimension", AttrKind::Int(Some(-1))), AttrDef::bare("is_stable", AttrKind::Bool(false))]),
    lowered("stablehlo.map", 1, Class::Pointwise, "Applies its region to each element.", (map_types, map)).variadic().regions(1).attrs(&[ints("dimensions")]),
];

/// Checks operands that are some inputs and then a starting value for each. Returns the inputs' shape.
pub(super) fn inputs_and_starts(site: &Signature) -> OpResult<Vec<Dim>> {
    let count = site.operands.len() / 2;
    site.require(site.operands.len() == 2 * count, || "needs one starting value for each input".to_owned())?;
    (0..count).try_for_each(|at| site.require_scalar_like(count + at, at, "a starting value"))?;
    common_dims(site, 0..count)
}

/// One result of this shape for each of the first `count` operands, in its dtype or a wider one that is stated.
pub(super) fn one_each(site: &Signature, count: usize, dims: &[Dim]) -> Types {
    let result = |at: usize| {
        let (own, stated) = (site.dtype(at), site.stated_dtype(at, site.dtype(at)));
        let kind = |dtype: DType| (dtype.is_integer(), dtype.is_float(), dtype.is_complex());
        let is_promotion = kind(own) == kind(stated) && own.bits() <= stated.bits();
        TensorType::ranked(if is_promotion { stated } else { own }, dims.to_vec())
    };
    Ok((0..count).map(result).collect())
}

fn reduce_types(site: &Signature) -> Types {
    let dims = inputs_and_starts(site)?;
    let kept = other_axes(dims.len(), &[&site.attr_axes("dimensions", dims.len())?]);
    one_each(site, site.operands.len() / 2, &picked(&dims, &kept))
}

/// The specification leaves the order open. A region that a primitive can do the work of takes that primitive's.
fn reduce<'b>(op: &mut Lowering<'_, 'b>) -> Lowered {
    let (count, sizes) = (op.outputs.len(), &op.shapes[0]);
    let mut axes = op.signature.attr_axes("dimensions", sizes.len())?;
    axes.sort_unstable();
    if let Some(kind) = regions::combiner(op, 0).filter(|_| count == 1) {
        return regions::with_start(op, 1, kind, op.operands[0].cast(op.dtype()).reduce(kind, &axes, false))
            .into_result();
    }
    if let Some(found) = best_and_index(op, &axes) {
        return results(found);
    }
    let lane = shape::len(&picked(sizes, &axes));
    let layout = Layout::contiguous(sizes).select(&[other_axes(sizes.len(), &[&axes]), axes.clone()].concat());
    if op.is_symbolic() {
        let as_lanes = |(x, (dtype, _)): (&Term<'b>, &ResultType)| {
            x.cast(*dtype).view(layout.clone()).reshape(&[shape::len(op.shape()), lane])
        };
        let lanes: Vec<Term> = op.operands.iter().zip(op.outputs).map(as_lanes).collect();
        return results(folded_in_order(op, regions::starts(op, lane)?, &lanes, lane)?);
    }
    let operands = op.inputs()?;
    let (inputs, starts) = operands.split_at(count);
    let mut args = Vec::new();
    let folded = by_cells(op.outputs, |cell, held| {
        held.clear();
        held.extend(starts.iter().map(|start| start.get(0)));
        for source in (cell * lane..(cell + 1) * lane).map(|at| layout.source(at)) {
            args.clone_from(held);
            args.extend(inputs.iter().map(|x| x.get(source)));
            op.bodies.call(0, &args, held)?;
        }
        Ok(())
    })?;
    as_folded(op, operands, folded, Primitive::reduce(ReduceKind::Sum, &axes, false))
}

/// Joins the columns of some matrices to `held`, from first to last. They are cut in halves, so that the gradient of
/// each column is not as large as the whole matrix.
fn folded_in_order<'b>(
    op: &Lowering<'_, 'b>,
    held: Vec<Term<'b>>,
    lanes: &[Term<'b>],
    len: usize,
) -> OpResult<Vec<Term<'b>>> {
    match len {
        0 => Ok(held),
        1 => op.region_on(&Vec::from_iter(held.into_iter().chain(lanes.iter().map(|x| x.reshape(op.shape()))))),
        _ => [(0, len / 2), (len / 2, len - len / 2)].into_iter().try_fold(held, |held, (start, count)| {
            let half = Layout::contiguous(&[shape::len(op.shape()), len]).slice(1, start, 1, count);
            folded_in_order(op, held, &Vec::from_iter(lanes.iter().map(|x| x.view(half.clone()))), count)
        }),
    }
}

/// Results that a region gave, from inputs that are read as `like` reads them, and from starting values.
pub(super) fn as_folded(op: &Lowering, operands: Vec<Tensor>, folded: Vec<Tensor>, like: Primitive) -> Lowered {
    let reaches = [vec![Reach::Like(like); folded.len()], vec![Reach::Batched(0)]].concat();
    results(Algorithm::settled(op, operands, folded).reaching(reaches).emit(&op.operands))
}

/// JAX's argmax or argmin, if the second operand counts along the axis and the starting values are the usual ones.
fn best_and_index<'b>(op: &Lowering<'_, 'b>, axes: &[usize]) -> Option<[Term<'b>; 2]> {
    let (kind, &[axis], sizes) = (regions::index_search(op)?, axes, &op.shapes[0]) else { return None };
    let worst = if kind == ReduceKind::ArgMax { ReduceKind::Max } else { ReduceKind::Min };
    let (positions, stride) = (op.signature.value(1)?, shape::len(&sizes[axis + 1..]));
    let counts = |(cell, position): (usize, Scalar)| position == Scalar::Int((cell / stride % sizes[axis]) as i128);
    let is_usual = sizes[axis] > 0
        && op.outputs.len() == 2
        && (0..2).all(|at| op.outputs[at].0 == op.signature.dtype(at))
        && regions::is_identity(op, 2, worst)
        && op.signature.value(3)?.get(0) == Scalar::Int(0)
        && regions::ranks_plainly(op)
        // Of equal values the region keeps the last, which the sign of a zero would show.
        && !regions::holds(op, 0, regions::is_negative_zero_or_nan)
        && positions.iter().enumerate().all(counts);
    is_usual.then(|| {
        let index = op.operands[0].reduce(kind, axes, false);
        let kept = [&sizes[..axis], &[1], &sizes[axis + 1..]].concat();
        let mut indexing = Indexing::along_axis(sizes, axis, &kept, Bounds::Refuse);
        let others = other_axes(sizes.len(), &[axes]);
        indexing.base = indexing.base.select(&others);
        indexing.indices[0].layout = Layout::contiguous(op.shape());
        [op.operands[0].apply(Primitive::gather(indexing), &[index]), index.cast(op.outputs[1].0)]
    })
}

fn sort_axis(site: &Signature) -> OpResult<usize> {
    let (axis, rank) = (site.attrs.int("dimension"), site.known_dims(0).len() as i64);
    site.require((-rank..rank).contains(&axis), || {
        format!("has the dimension {axis}, but the tensor has rank {rank}")
    })?;
    Ok(axis.rem_euclid(rank) as usize)
}

fn sort_types(site: &Signature) -> Types {
    sort_axis(site)?;
    let dims = common_dims(site, 0..site.operands.len())?;
    Ok(site.operands.iter().map(|x| TensorType::ranked(x.ty.dtype, dims.clone())).collect())
}

fn sort(op: &mut Lowering) -> Lowered {
    let (axis, sizes) = (sort_axis(op.signature)?, op.shape());
    let order = match regions::sort_direction(op) {
        Some(descending) => op.operands[0].apply(Primitive::Sort(Sort { axis, descending }), &[]),
        None => {
            let (inputs, mut args, mut answer) = (op.inputs()?, Vec::new(), Vec::new());
            let order = order_by(sizes, axis, &mut |a, b| {
                args.clear();
                args.extend(inputs.iter().flat_map(|x| [x.get(a), x.get(b)]));
                op.bodies.call(0, &args, &mut answer).map(|()| answer.first().is_some_and(|is_less| is_less.as_bool()))
            })?;
            as_order(op, inputs, order, axis)
        }
    };
    let gather = Primitive::gather(Indexing::along_axis(sizes, axis, sizes, Bounds::Refuse));
    results(op.operands.iter().map(|x| x.apply(gather.clone(), &[order])))
}

pub(crate) fn as_order<'b>(op: &Lowering<'_, 'b>, inputs: Vec<Tensor>, order: Tensor, axis: usize) -> Term<'b> {
    let lanes = Reach::Like(Primitive::Sort(Sort { axis, descending: false }));
    Algorithm::settled(op, inputs, vec![order]).reaching(vec![lanes]).emit_one(0, &op.operands)
}

/// For each place along `axis`, the position that sorting puts there. `is_less` compares two flat cells.
pub(crate) fn order_by(
    sizes: &[usize],
    axis: usize,
    is_less: &mut dyn FnMut(usize, usize) -> OpResult<bool>,
) -> OpResult<Tensor> {
    let lanes = Layout::contiguous(sizes).select(&[other_axes(sizes.len(), &[&[axis]]), vec![axis]].concat());
    let (mut order, stride) = (reserved(lanes.len())?, shape::len(&sizes[axis + 1..]));
    order.resize(lanes.len(), 0i64);
    for start in (0..lanes.len()).step_by(sizes[axis].max(1)) {
        let cells: Vec<usize> = (start..start + sizes[axis]).map(|at| lanes.source(at)).collect();
        let sorted = merge_sort(&cells, is_less)?;
        cells.into_iter().zip(sorted).for_each(|(cell, source)| order[cell] = (source / stride % sizes[axis]) as i64);
    }
    Ok(Tensor::from_vec(sizes, order)?)
}

/// Stable, and unlike the standard library's sort it is safe with a comparison that fails or is no order at all.
fn merge_sort(cells: &[usize], is_less: &mut dyn FnMut(usize, usize) -> OpResult<bool>) -> OpResult<Vec<usize>> {
    if cells.len() < 2 {
        return Ok(cells.to_vec());
    }
    let (left, right) = cells.split_at(cells.len() / 2);
    let (left, right) = (merge_sort(left, is_less)?, merge_sort(right, is_less)?);
    let (mut left, mut right, mut merged) = (&left[..], &right[..], Vec::new());
    while let (Some(&a), Some(&b)) = (left.first(), right.first()) {
        let side = if is_less(b, a)? { &mut right } else { &mut left };
        merged.extend(side.split_off_first());
    }
    Ok([&merged, left, right].concat())
}

fn map_types(site: &Signature) -> Types {
    let dims = site.ty(0).dims.as_ref().map(|_| common_dims(site, 0..site.operands.len())).transpose()?;
    Ok(vec![TensorType { dtype: site.stated_dtype(0, site.dtype(0)), dims }])
}

fn map(op: &mut Lowering) -> Lowered {
    if op.is_symbolic() {
        return results(op.region_on(&op.operands)?);
    }
    let inputs = op.inputs()?;
    let mapped = by_cells(op.outputs, |at, results| {
        op.bodies.call(0, &inputs.iter().map(|x| x.get(at)).collect::<Vec<_>>(), results)
    })?;
    results(Algorithm::settled(op, inputs, mapped).reaching(vec![Reach::Batched(op.shape().len())]).emit(&op.operands))
}
