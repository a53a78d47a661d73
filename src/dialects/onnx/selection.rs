//! The ops that pick cells by their values. But for TopK, only the values tell the result's size.

use std::cmp::Ordering;

use super::arguments::{Arguments, Known, if_known, known};
use super::rows::{of_same_rank, one, op, optional, shaped, usually};
use super::terms::{Inputs, Terms};
use crate::table::Types;
use stepfold_ops::primitive::{Bounds, Primitive, Sort, reserved};
use stepfold_ops::{Algorithm, Call, Class, Lowered, Lowering, OpDef, OpResult, Operand, Signature, results};
use stepfold_tensor::{DType, DTypes, Dim, Scalar, Tensor, TensorType, shape};

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.TopK", 2..=2, Class::Reduction, "The k largest or smallest cells along an axis, in order, and their positions.", (top_types, top)).attrs(&[usually("axis", -1), usually("largest", 1), usually("sorted", 1)]),
    op("onnx.NonZero", 1..=1, Class::Reduction, "The coordinates of the cells that are not zero, a row for each axis.", (nonzero_types, |op| results(Algorithm::new(op, nonzero).emit(&op.operands)))),
    op("onnx.Compress", 2..=2, Class::Reduction, "The slices along an axis, or else the cells, for which a condition is true.", (|site| shaped(site, compressed_dims(site)), compress)).attrs(&[optional("axis")]),
    op("onnx.Unique", 1..=1, Class::Reduction, "The distinct slices or cells, where each first is, which each is, and how often.", (unique_types, unique)).attrs(&[optional("axis"), usually("sorted", 1)]),
    op("onnx.NonMaxSuppression", 2..=5, Class::Reduction, "Picks the boxes with the best scores, and drops those that overlap a better one.", (suppression_types, |op| results(Algorithm::new(op, suppress).emit(&op.operands))))
        .attrs(&[usually("center_point_box", 0)]),
];

fn top_dims(site: &Signature) -> Known<Vec<Dim>> {
    let mut dims = site.ranked(0)?.to_vec();
    let axis = site.own_axis()?;
    let count = if_known(site.known_size(1))?;
    if let Some((count, size)) = count.zip(dims[axis]) {
        site.require(count <= size, || format!("cannot take {count} cells from an axis of size {size}"))?;
    }
    dims[axis] = count;
    Ok(dims)
}

fn top_types(site: &Signature) -> Types {
    site.require_dtype(0, DTypes::REAL).and(site.require_dtype(1, DTypes::INDEX))?;
    let values = of_same_rank(site, top_dims(site))?.remove(0);
    let positions = values.with_dtype(DType::Int64);
    site.asked_for(2, vec![values, positions])
}

fn top(op: &mut Lowering) -> Lowered {
    let x = op.operands[0];
    let axis = op.signature.own_axis()?;
    let order = x.apply(Primitive::Sort(Sort { axis, descending: op.signature.is_set("largest") }), &[]);
    let positions =
        order.stage("order", "Ranks the cells. Equal ones keep their order.").sliced(axis, 0, op.shape()[axis]);
    op.give([x.picked(axis, positions, Bounds::Refuse), positions])
}

fn true_cells(x: &Tensor) -> impl Iterator<Item = usize> {
    x.iter().enumerate().filter(|(_, cell)| cell.as_bool()).map(|(at, _)| at)
}

fn listed(positions: impl Iterator<Item = usize>, most: usize) -> OpResult<Vec<usize>> {
    let mut list = reserved(most)?;
    list.extend(positions);
    Ok(list)
}

/// ONNX Runtime takes a scalar for a vector of one cell.
fn nonzero_types(site: &Signature) -> Types {
    one(DType::Int64, Ok(vec![site.ty(0).rank().map(|rank| rank.max(1)), site.value(0).map(|x| true_cells(x).count())]))
}

fn nonzero(call: &Call) -> OpResult<Vec<Tensor>> {
    let x = &call.inputs[0];
    let count = call.shape()[1];
    let cells = listed(true_cells(x), count)?;
    call.fill(|at| {
        Scalar::Int(
            shape::unravel(x.shape(), cells[at % count]).get(at / count).map_or(0, |&position| position as i128),
        )
    })
}

/// The sizes that the op works on and its axis among them. With no `axis`, the operand is flattened.
fn lanes(site: &Signature) -> Known<(Vec<Dim>, usize)> {
    Ok(match site.optional_int("axis")? {
        Some(_) => (site.ranked(0)?.to_vec(), site.own_axis()?),
        None => (vec![site.dims(0).map(|dims| site.product(dims)).transpose()?.flatten()], 0),
    })
}

fn compressed_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_dtype(1, DTypes::BOOL).and(site.of_rank(1, 1))?;
    let (mut dims, axis) = lanes(site)?;
    dims[axis] = site.value(1).map(|condition| true_cells(condition).count());
    Ok(dims)
}

fn compress(op: &mut Lowering) -> Lowered {
    let (dims, axis) = lanes(op.signature)?;
    let kept = listed(true_cells(known(op.signature.value(1))?), op.shape()[axis])?;
    let x = op.operands[0].shaped(&Vec::from_iter(dims.into_iter().flatten()));
    x.taken(axis, op.indices(kept.len(), |at| kept[at] as i128)?, Bounds::Refuse).into_result()
}

/// The positions along the axis, in a group for each distinct slice, in the result's order.
fn equal_slices(site: &Signature) -> Known<Vec<Vec<usize>>> {
    let (dims, axis) = lanes(site)?;
    let x = known(site.value(0))?;
    let sizes = Vec::from_iter(dims.into_iter().flatten());
    let (count, inner) = (sizes[axis], shape::len(&sizes[axis + 1..]));
    let slice =
        |at: usize| (0..x.len() / count).map(move |cell| x.get((cell / inner * count + at) * inner + cell % inner));
    // NaNs come last, and count as one value.
    let by_value = |(a, b): (Scalar, Scalar)| a.compare(b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()));
    let compare = |&a: &usize, &b: &usize| {
        slice(a).zip(slice(b)).map(by_value).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    };
    let mut order = listed(0..count, count)?;
    order.sort_by(compare);
    let mut groups = Vec::from_iter(order.chunk_by(|a, b| compare(a, b).is_eq()).map(<[usize]>::to_vec));
    if !site.is_set("sorted") {
        groups.sort_unstable_by_key(|group| group[0]);
    }
    Ok(groups)
}

fn unique_types(site: &Signature) -> Types {
    site.require_dtype(0, DTypes::REAL.or(DTypes::BOOL))?;
    let count = if_known(equal_slices(site))?.map(|groups| groups.len());
    let mut size = None;
    let dims = lanes(site).map(|(mut dims, axis)| {
        size = std::mem::replace(&mut dims[axis], count);
        dims
    });
    let mut types = shaped(site, dims)?;
    types.extend([count, size, count].map(|size| TensorType::ranked(DType::Int64, vec![size])));
    site.asked_for(1, types)
}

/// Calls `compute` as the op's types are called, so that the two can share their code.
fn with_signature<T>(call: &Call, compute: impl FnOnce(&Signature) -> Known<T>) -> OpResult<T> {
    let operands = Vec::from_iter(call.inputs.iter().map(Operand::from));
    Ok(compute(&Signature { op: call.op, operands: &operands, attrs: call.attrs.clone(), declared: &[] })?)
}

fn unique(op: &mut Lowering) -> Lowered {
    fn numbering(call: &Call) -> OpResult<Vec<Tensor>> {
        let groups = with_signature(call, equal_slices)?;
        let mut numbers = vec![0; call.outputs[1].1[0]];
        for (number, group) in groups.iter().enumerate() {
            group.iter().for_each(|&position| numbers[position] = number as i64);
        }
        let each = |of: fn(&Vec<usize>) -> usize| Vec::from_iter(groups.iter().map(|group| of(group) as i64));
        Ok([each(|group| group[0]), numbers, each(Vec::len)]
            .map(|list| Tensor::int_vector(DType::Int64, &list))
            .to_vec())
    }
    let (dims, axis) = lanes(op.signature)?;
    let sizes = Vec::from_iter(dims.into_iter().flatten());
    let outputs = [op.shape()[axis], sizes[axis], op.shape()[axis]].map(|size| (DType::Int64, vec![size]));
    let lists =
        Algorithm::of(op.signature.op, op.signature.attrs.clone(), outputs.to_vec(), numbering).emit(&op.operands);
    op.give([op.operands[0].shaped(&sizes).taken(axis, lists[0], Bounds::Refuse)].into_iter().chain(lists))
}

/// The low and high ends of a box along each of its two axes.
type Extent = [[f32; 2]; 2];

/// The area that two boxes share, over that which they cover.
fn overlap(a: Extent, b: Extent) -> f32 {
    let area = |extent: Extent| (extent[0][1] - extent[0][0]).max(0.0) * (extent[1][1] - extent[1][0]).max(0.0);
    let shared = area([0, 1].map(|axis| [a[axis][0].max(b[axis][0]), a[axis][1].min(b[axis][1])]));
    if shared > 0.0 { shared / (area(a) + area(b) - shared) } else { 0.0 }
}

/// The batch, the class and the number of each box that is picked.
fn picked_boxes(site: &Signature) -> Known<Vec<[usize; 3]>> {
    let (boxes, scores) = (known(site.value(0))?, known(site.value(1))?);
    let setting = |input| {
        site.operand_of(input)
            .filter(|&at| !site.known_dims(at).contains(&Some(0)))
            .map(|at| site.known_scalar(at))
            .transpose()
    };
    let most = setting(2)?.map_or(0, |most| usize::try_from(most.as_int().max(0)).unwrap_or(usize::MAX));
    let allowed = setting(3)?.map_or(0.0, |allowed| allowed.as_f64() as f32);
    let least = setting(4)?.map(Scalar::as_f64);
    let (classes, count) = (scores.shape()[1], scores.shape()[2]);
    site.op.afford([scores.len(), most.min(count)])?;
    let extent = |number: usize| -> Extent {
        [0, 1].map(|axis| {
            let [a, b] = [axis, axis + 2].map(|at| boxes.get(4 * number + at).as_f64() as f32);
            if site.is_set("center_point_box") { [a - b / 2.0, a + b / 2.0] } else { [a.min(b), a.max(b)] }
        })
    };
    let mut picked = Vec::new();
    for row in 0..scores.len().checked_div(count).unwrap_or(0) {
        let score = |at: usize| scores.get(row * count + at).as_f64();
        let mut ranked = listed((0..count).filter(|&at| least.is_none_or(|least| score(at) > least)), count)?;
        ranked.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
        let mut kept: Vec<Extent> = Vec::new();
        for at in ranked {
            let own = extent(row / classes * count + at);
            if kept.len() < most && kept.iter().all(|&better| overlap(better, own) <= allowed) {
                kept.push(own);
                picked.push([row / classes, row % classes, at]);
            }
        }
    }
    Ok(picked)
}

fn suppression_types(site: &Signature) -> Types {
    site.require_alike([0, 1], DTypes::FLOAT).and(site.one_of("center_point_box", &[0, 1]))?;
    let [batch, _, count] = site.with_rank(1)?;
    site.require_dims(0, &[batch, count, Some(4)])?;
    one(DType::Int64, Ok(vec![if_known(picked_boxes(site))?.map(|picked| picked.len()), Some(3)]))
}

fn suppress(call: &Call) -> OpResult<Vec<Tensor>> {
    let picked = with_signature(call, picked_boxes)?;
    Ok(vec![Tensor::from_fn(DType::Int64, &[picked.len(), 3], |at| Scalar::Int(picked[at / 3][at % 3] as i128))?])
}
