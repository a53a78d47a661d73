//! The ops that cut tensors, join them, and put borders round them.

use super::arguments::{Arguments, Known, if_known, known};
use super::rows::{MANY, alike, choice, int, ints, of_same_rank, op, optional, shaped, usually};
use super::terms::{Inputs, Terms};
use crate::hlo::same_size;
use crate::table::Types;
use stepfold_base::limits::MAX_RESULTS;
use stepfold_ops::primitive::{Border, Join, Pad, Primitive, Widths, functions as f};
use stepfold_ops::{Class, Lowered, Lowering, OpDef, OpResult, Signature, results};
use stepfold_tensor::{DType, DTypes, Dim, Layout, TensorType};

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.Slice", 3..=5, Class::Layout, "The cells from starts up to ends, steps apart, along some axes.", (|site| of_same_rank(site, slice_dims(site)), slice)),
    op("onnx.Concat", 1..=MANY, Class::Layout, "Joins tensors end to end along an axis.", (|site| shaped(site, joined_dims(site, &Vec::from_iter(0..site.operands.len()))), |op| op.as_primitive(Primitive::Join(Join { axis: op.signature.own_axis()? })))).attrs(&[int("axis")]),
    op("onnx.Split", 1..=2, Class::Layout, "Cuts a tensor into parts along an axis.", (split_types, split)).attrs(&[usually("axis", 0), ints("split"), optional("num_outputs")]),
    op("onnx.Pad", 2..=4, Class::Layout, "Puts a border round a tensor. A negative width cuts cells off.", (|site| of_same_rank(site, pad_dims(site)), pad)).attrs(&[choice("mode", &["constant", "reflect", "edge", "wrap"])]),
    op("onnx.CenterCropPad", 2..=2, Class::Layout, "Cuts or pads a tensor to a shape, about its centre.", (|site| of_same_rank(site, centred_dims(site)), centre)).attrs(&[ints("axes")]),
    op("onnx.Trilu", 1..=2, Class::Layout, "Keeps the upper or lower triangle of each matrix, and zeroes the rest.", (|site| alike(site, check_triangle(site)), triangle)).attrs(&[usually("upper", 1)]),
];

fn sliced_axes(site: &Signature) -> Known<Vec<usize>> {
    let axes = match site.operand_of(3) {
        Some(operand) => site.known_ints(operand)?,
        None => (0..site.partly_known_ints(1)?.len() as i64).collect(),
    };
    Ok(site.distinct_axes(&axes, site.ranked(0)?.len())?)
}

struct Cut {
    start: usize,
    step: i64,
    count: usize,
}

/// The cut along the sliced axis number `at` of `count`, whose size is `size`.
fn cut(site: &Signature, at: usize, count: usize, size: Dim) -> Known<Cut> {
    let setting = |name, operand| -> Known<i64> {
        let listed = site.partly_known_ints(operand)?;
        site.require_len(name, listed.len(), count)?;
        known(listed[at])
    };
    let step = site.operand_of(4).map_or(Ok(1), |operand| setting("steps", operand))?;
    site.require(step != 0, || "cannot have a step of 0".to_owned())?;
    let (start, end) = (setting("starts", 1)?, setting("ends", 2)?);
    let size = known(size)? as i128;
    let placed = |at: i64, low: i128, high| (i128::from(at) + if at < 0 { size } else { 0 }).max(low).min(high);
    let (start, span) = if step > 0 {
        (placed(start, 0, size), placed(end, 0, size) - placed(start, 0, size))
    } else {
        (placed(start, 0, size - 1), placed(start, 0, size - 1) - placed(end, -1, size - 1))
    };
    let count = (span.max(0) as u64).div_ceil(step.unsigned_abs()) as usize;
    Ok(Cut { start: if count == 0 { 0 } else { start as usize }, step, count })
}

fn slice_dims(site: &Signature) -> Known<Vec<Dim>> {
    let mut dims = site.ranked(0)?.to_vec();
    let axes = sliced_axes(site)?;
    for (at, &axis) in axes.iter().enumerate() {
        dims[axis] = if_known(cut(site, at, axes.len(), dims[axis]))?.map(|cut| cut.count);
    }
    Ok(dims)
}

fn slice(op: &mut Lowering) -> Lowered {
    let mut layout = Layout::contiguous(&op.shapes[0]);
    let axes = sliced_axes(op.signature)?;
    for (at, &axis) in axes.iter().enumerate() {
        let Cut { start, step, count } = cut(op.signature, at, axes.len(), Some(layout.shape[axis]))?;
        layout = layout.slice(axis, start, step, count);
    }
    op.operands[0].view(layout).into_result()
}

/// The sizes of these operands, of which there is at least one, end to end along `axis`.
pub fn joined_dims(site: &Signature, operands: &[usize]) -> Known<Vec<Dim>> {
    site.require_alike(operands.iter().copied(), DTypes::ALL)?;
    let rank = known(operands.iter().find_map(|&operand| site.ty(operand).rank()))?;
    let joined = site.axis_among(site.attrs.int("axis"), rank)?;
    let mut dims = site.of_rank(operands[0], rank)?;
    for &operand in &operands[1..] {
        for (axis, size) in site.of_rank(operand, rank)?.into_iter().enumerate() {
            dims[axis] = match axis == joined {
                true => site.sum(dims[axis], size)?,
                false => same_size(site, dims[axis], size, "the axes that it does not join")?,
            };
        }
    }
    Ok(dims)
}

/// The size of each part of an axis of size `whole`.
fn parts(site: &Signature, whole: Dim) -> OpResult<Vec<Dim>> {
    let asked = site.optional_int("num_outputs")?;
    let count = asked.unwrap_or(site.declared.len().max(1) as i64);
    site.require((1..=MAX_RESULTS as i64).contains(&count), || format!("cannot have num_outputs = {count}"))?;
    let count = count as usize;
    let Some(listed) = if_known(site.attr_or_input("split", 1))? else { return Ok(vec![None; count]) };
    if !listed.is_empty() {
        let total: i128 = listed.iter().copied().map(i128::from).sum();
        site.require(whole.is_none_or(|whole| whole as i128 == total), || {
            format!("has parts that add up to {total}, but its axis has size {}", whole.unwrap_or(0))
        })?;
        return listed.into_iter().map(|size| site.dim(size.into()).map(Some)).collect();
    }
    let Some(whole) = whole.filter(|_| asked.is_some()) else {
        return Ok(vec![site.share(whole, count, "its axis")?; count]);
    };
    let most = whole.div_ceil(count);
    Ok((0..count).map(|part| Some(whole.saturating_sub(part.saturating_mul(most)).min(most))).collect())
}

fn split_types(site: &Signature) -> Types {
    let Some(axis) = if_known(site.own_axis())? else { return Ok(vec![site.ty(0).clone(); parts(site, None)?.len()]) };
    let part = |size| {
        let mut dims = site.known_dims(0).to_vec();
        dims[axis] = size;
        TensorType::ranked(site.dtype(0), dims)
    };
    Ok(parts(site, site.known_dims(0)[axis])?.into_iter().map(part).collect())
}

fn split(op: &mut Lowering) -> Lowered {
    let axis = op.signature.own_axis()?;
    let mut end = 0;
    results(op.outputs.iter().map(|(_, sizes)| {
        end += sizes[axis];
        op.operands[0].sliced(axis, end - sizes[axis], sizes[axis])
    }))
}

fn pad_widths(site: &Signature) -> Known<Vec<Widths>> {
    let rank = site.ranked(0)?.len();
    let axes = match site.operand_of(3) {
        Some(operand) => site.distinct_axes(&site.known_ints(operand)?, rank)?,
        None => (0..rank).collect(),
    };
    let pads = site.known_ints(1)?;
    site.require_len("pads", pads.len(), 2 * axes.len())?;
    let mut widths = vec![Widths::default(); rank];
    for (at, &axis) in axes.iter().enumerate() {
        widths[axis] = Widths::new(pads[at], pads[axes.len() + at]);
    }
    Ok(widths)
}

fn pad_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_alike([0, 2], DTypes::ALL)?;
    site.operand_of(2).map_or(Ok(()), |fill| site.require_single(fill))?;
    let padded = |(widths, size): (Widths, &Dim)| Ok(size.map(|size| site.dim(widths.padded(size))).transpose()?);
    pad_widths(site)?.into_iter().zip(site.ranked(0)?).map(padded).collect()
}

fn pad(op: &mut Lowering) -> Lowered {
    let x = op.operands[0];
    let widths = pad_widths(op.signature)?;
    let border = match op.signature.attrs.text("mode") {
        "reflect" => Border::Reflect,
        "edge" => Border::Edge,
        "wrap" => Border::Wrap,
        _ => {
            let fill = op.input(2).unwrap_or_else(|| x.number(0.0));
            return x.apply(Primitive::Pad(Pad { widths, border: Border::Constant }), &[fill]).into_result();
        }
    };
    // The border repeats what is left once cells are cut off.
    let side = |keep: fn(i64, i64) -> i64| {
        widths.iter().map(|own| Widths::new(keep(own.before, 0), keep(own.after, 0))).collect()
    };
    x.padded(side(i64::min), 0.0).apply(Primitive::Pad(Pad { widths: side(i64::max), border }), &[]).into_result()
}

fn centred_dims(site: &Signature) -> Known<Vec<Dim>> {
    let mut dims = site.ranked(0)?.to_vec();
    let axes = site.axes_or_all(&site.attrs.ints("axes"), dims.len())?;
    let sizes = site.listed_sizes(1)?;
    site.require_len("shape", sizes.len(), axes.len())?;
    axes.into_iter().zip(sizes).for_each(|(axis, size)| dims[axis] = size);
    Ok(dims)
}

fn centre(op: &mut Lowering) -> Lowered {
    let widths = |(&from, &to): (&usize, &usize)| {
        let gained = to as i64 - from as i64;
        Widths::new(gained / 2, gained - gained / 2)
    };
    op.operands[0].padded(op.shapes[0].iter().zip(op.shape()).map(widths).collect(), 0.0).into_result()
}

fn check_triangle(site: &Signature) -> Known<()> {
    site.require_alike([1], DTypes::INTEGER)?;
    site.operand_of(1).map_or(Ok(()), |diagonal| site.require_single(diagonal))?;
    site.at_least_rank(0, 2).map(drop)
}

fn triangle(op: &mut Lowering) -> Lowered {
    let matrix = &op.shape()[op.shape().len() - 2..];
    let above = op.positions(DType::Int64, matrix, 1)? - op.positions(DType::Int64, matrix, 0)?;
    let diagonal = op.input(1).map_or_else(|| above.number(0.0), |k| k.cast(DType::Int64).reshape(&[]));
    let side = if op.signature.is_set("upper") { &f::GREATER_EQUAL } else { &f::LESS_EQUAL };
    op.operands[0].only_where(above.map(side, &[diagonal])).into_result()
}
