//! The ops that read or write the cells that indices name. A negative index counts from the end.

use super::arguments::{Arguments, Known, known};
use super::rows::{alike, choice, op, shaped, usually};
use super::terms::{Inputs, Terms};
use crate::hlo::same_size;
use stepfold_ops::primitive::{Bounds, Indexing, Primitive, ReduceKind, Term, functions as f};
use stepfold_ops::{AttrDef, Class, Lowered, Lowering, OpDef, Signature};
use stepfold_tensor::{DType, DTypes, Dim, Layout, shape};

const AXIS: AttrDef = usually("axis", 0);
const REDUCTION: AttrDef = choice("reduction", &["none", "add", "mul", "max", "min", "mean"]);

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.Gather", 2..=2, Class::Layout, "The slices along an axis that the indices name.", (|site| shaped(site, gather_dims(site)), |op| op.give([op.operands[0].taken(op.signature.own_axis()?, op.operands[1], Bounds::FromEnd)]))).attrs(&[AXIS]),
    op("onnx.GatherElements", 2..=2, Class::Layout, "For each index, the cell that it names along an axis.", (|site| shaped(site, element_places(site)), |op| op.give([op.operands[0].picked(op.signature.own_axis()?, op.operands[1], Bounds::FromEnd)]))).attrs(&[AXIS]),
    op("onnx.GatherND", 2..=2, Class::Layout, "The cells or slices whose coordinates the indices list.", (|site| shaped(site, coordinate_places(site)), |op| op.as_primitive(Primitive::gather(coordinates(op))))).attrs(&[usually("batch_dims", 0)]),
    op("onnx.ScatterElements", 3..=3, Class::Layout, "Puts each update into the cell that its index names along an axis.", (|site| alike(site, check_updates(site, element_places(site))), scatter_elements)).attrs(&[AXIS, REDUCTION]),
    op("onnx.Scatter", 3..=3, Class::Layout, "The older name of ScatterElements.", (|site| alike(site, check_updates(site, element_places(site))), scatter_elements)).attrs(&[AXIS]),
    op("onnx.ScatterND", 3..=3, Class::Layout, "Puts updates into the cells or slices whose coordinates the indices list.", (|site| alike(site, check_updates(site, coordinate_places(site))), |op| scatter(op, coordinates(op)))).attrs(&[REDUCTION]),
    op("onnx.TensorScatter", 2..=3, Class::Layout, "Writes new rows into a cache, from each batch's own position on.", (|site| alike(site, check_cache(site)), write_cache)).attrs(&[usually("axis", -2), choice("mode", &["linear", "circular"])]),
    op("onnx.ReverseSequence", 2..=2, Class::Layout, "Reverses the first steps of each sequence, as many as its length.", (|site| alike(site, check_sequences(site)), reverse_sequences)).attrs(&[usually("batch_axis", 1), usually("time_axis", 0)]),
];

fn gather_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_dtype(1, DTypes::INDEX)?;
    let (dims, axis) = (site.ranked(0)?, site.own_axis()?);
    Ok([&dims[..axis], site.ranked(1)?, &dims[axis + 1..]].concat())
}

fn element_places(site: &Signature) -> Known<Vec<Dim>> {
    site.require_dtype(1, DTypes::INDEX)?;
    let (dims, indexed) = (site.ranked(0)?, site.own_axis()?);
    let places = site.of_rank(1, dims.len())?;
    let fits = |axis: usize| axis == indexed || places[axis].zip(dims[axis]).is_none_or(|(own, size)| own <= size);
    site.require((0..dims.len()).all(fits), || {
        "has indices that are larger than its data along another axis".to_owned()
    })?;
    Ok(places)
}

fn coordinate_places(site: &Signature) -> Known<Vec<Dim>> {
    site.require_dtype(1, DTypes::INDEX)?;
    let (dims, indices) = (site.ranked(0)?, site.at_least_rank(1, 1)?);
    let rows = &indices[..indices.len() - 1];
    let depth = known(indices[rows.len()])?;
    let batch = site.dim(site.attrs.int("batch_dims").into())?;
    site.require(batch <= rows.len() && batch.saturating_add(depth) <= dims.len(), || {
        format!("cannot index a tensor of rank {} by {depth} coordinates, with batch_dims = {batch}", dims.len())
    })?;
    for axis in (0..batch).filter(|&axis| dims[axis] != Some(1)) {
        same_size(site, dims[axis], rows[axis], "the batch axes of its data and its indices")?;
    }
    Ok([rows, &dims[batch + depth..]].concat())
}

fn coordinates(op: &Lowering) -> Indexing {
    let sizes = &op.shapes[0];
    let batch = op.signature.attrs.int("batch_dims") as usize;
    let mut indexing = Indexing::coordinates(&sizes[batch..], &op.shapes[1], Bounds::FromEnd);
    indexing.base.strides[..batch].copy_from_slice(&Layout::broadcast(sizes, sizes).strides[..batch]);
    indexing
}

fn check_updates(site: &Signature, places: Known<Vec<Dim>>) -> Known<()> {
    site.require_alike([0, 2], if site.attrs.text("reduction") == "mean" { DTypes::REAL } else { DTypes::ALL })?;
    Ok(site.require_dims(2, &places?)?)
}

fn scatter_elements(op: &mut Lowering) -> Lowered {
    scatter(op, Indexing::along_axis(&op.shapes[0], op.signature.own_axis()?, &op.shapes[1], Bounds::FromEnd))
}

fn scatter<'b>(op: &Lowering<'_, 'b>, indexing: Indexing) -> Lowered {
    let [x, indices, updates] = [0, 1, 2].map(|at| op.operands[at]);
    let put =
        |x: Term<'b>, updates, combine| x.apply(Primitive::scatter(indexing.clone(), combine), &[updates, indices]);
    let is_bool = op.dtype() == DType::Bool;
    let combine = match op.signature.attrs.text("reduction") {
        "add" if !is_bool => Some(ReduceKind::Sum),
        "mul" if !is_bool => Some(ReduceKind::Prod),
        "max" | "add" => Some(ReduceKind::Max),
        "min" | "mul" => Some(ReduceKind::Min),
        "mean" => {
            let wide = if op.dtype().is_float() {
                DType::Float64
            } else if op.dtype().is_unsigned() {
                DType::UInt64
            } else {
                DType::Int64
            };
            let sum = put(x.cast(wide), updates.cast(wide), Some(ReduceKind::Sum));
            let one = sum.number(1.0);
            let count = put(one.broadcast_to(op.shape()), one, Some(ReduceKind::Sum));
            return op.give([sum.map(if wide.is_float() { &f::DIV } else { &f::FLOOR_DIV }, &[count])]);
        }
        _ => None,
    };
    put(x, updates, combine).into_result()
}

fn check_cache(site: &Signature) -> Known<()> {
    site.require_alike([0, 1], DTypes::ALL).and(site.require_alike([2], DTypes::INDEX))?;
    let mut dims = site.ranked(0)?.to_vec();
    let axis = site.own_axis()?;
    site.require(axis > 0, || "cannot write along the batch axis".to_owned())?;
    dims[axis] = None;
    Ok(site.require_dims(1, &dims).and(site.require_dims(2, &dims[..1]))?)
}

fn write_cache(op: &mut Lowering) -> Lowered {
    let axis = op.signature.own_axis()?;
    let places = &op.shapes[1];
    if shape::len(places) == 0 {
        return op.operands[0].into_result();
    }
    let starts = op.input(2).map(|starts| starts.cast(DType::Int64).along(0, places.len()));
    let mut rows = op.positions(DType::Int64, places, axis)?.plus(starts);
    if op.signature.attrs.text("mode") == "circular" {
        rows = rows.map(&f::FLOOR_MOD, &[rows.number(op.shape()[axis] as f64)]);
    }
    let write = Primitive::scatter(Indexing::along_axis(op.shape(), axis, places, Bounds::Refuse), None);
    op.operands[0].apply(write, &[op.operands[1], rows]).into_result()
}

fn check_sequences(site: &Signature) -> Known<()> {
    let batch = site.one_of("batch_axis", &[0, 1])?;
    site.one_of("time_axis", &[1 - batch]).and(site.require_dtype(1, DTypes::INDEX))?;
    Ok(site.require_dims(1, &[site.at_least_rank(0, 2)?[batch as usize]])?)
}

fn reverse_sequences(op: &mut Lowering) -> Lowered {
    let time = op.signature.attrs.int("time_axis") as usize;
    let steps = op.positions(DType::Int64, op.shape(), time)?;
    let lengths = op.operands[1].cast(DType::Int64).along(1 - time, op.shape().len());
    let sources = steps.map(&f::LESS, &[lengths]).select(lengths - 1.0 - steps, steps);
    op.operands[0].picked(time, sources, Bounds::Refuse).into_result()
}
