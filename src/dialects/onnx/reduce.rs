//! Reductions, running totals and softmax.

use super::arguments::{Arguments, Known, Stop};
use super::rows::{OPSET, alike, ints, one, op, optional, shaped, usually};
use super::terms::{Inputs, Terms};
use crate::table::Types;
use stepfold_ops::primitive::{Primitive, ReduceKind, Scan, Term, functions as f};
use stepfold_ops::{AttrDef, Class, Exponentials, Lowered, Lowering, OpDef, Signature};
use stepfold_tensor::{DType, DTypes, Dim};

const KEEP_DIMS: AttrDef = usually("keepdims", 1);
const ORDERED: DTypes = DTypes::REAL.or(DTypes::BOOL);

const fn reduction(
    name: &'static str,
    dtypes: DTypes,
    doc: &'static str,
    lower: fn(&mut Lowering) -> Lowered,
) -> OpDef {
    const ATTRS: &[AttrDef] = &[ints("axes"), KEEP_DIMS, usually("noop_with_empty_axes", 0)];
    OpDef { dtypes, ..op(name, 1..=2, Class::Reduction, doc, (reduction_types, lower)) }.attrs(ATTRS)
}

const fn search(name: &'static str, doc: &'static str, lower: fn(&mut Lowering) -> Lowered) -> OpDef {
    const ATTRS: &[AttrDef] = &[usually("axis", 0), KEEP_DIMS, usually("select_last_index", 0)];
    op(name, 1..=1, Class::Reduction, doc, (|site| one(DType::Int64, search_dims(site)), lower)).attrs(ATTRS)
}

const fn running(name: &'static str, doc: &'static str, lower: fn(&mut Lowering) -> Lowered) -> OpDef {
    const ATTRS: &[AttrDef] = &[usually("exclusive", 0), usually("reverse", 0)];
    op(name, 2..=2, Class::Reduction, doc, (|site| alike(site, running_axis(site)), lower)).attrs(ATTRS)
}

const fn over_rows(name: &'static str, doc: &'static str, lower: fn(&mut Lowering) -> Lowered) -> OpDef {
    const ATTRS: &[AttrDef] = &[optional("axis"), OPSET];
    op(name, 1..=1, Class::PointwiseReduction, doc, (|site| alike(site, row_axes(site)), lower))
        .attrs(ATTRS)
        .saturating()
}

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    reduction("onnx.ReduceSum", DTypes::REAL, "Adds up along some axes.", |op| plain(op, ReduceKind::Sum)),
    reduction("onnx.ReduceProd", DTypes::REAL, "Multiplies along some axes.", |op| plain(op, ReduceKind::Prod)),
    reduction("onnx.ReduceMean", DTypes::REAL, "The mean along some axes.", |op| plain(op, ReduceKind::Mean)),
    reduction("onnx.ReduceMax", ORDERED, "The largest cell along some axes.", |op| plain(op, if op.dtype() == DType::Bool { ReduceKind::Any } else { ReduceKind::Max })),
    reduction("onnx.ReduceMin", ORDERED, "The smallest cell along some axes.", |op| plain(op, if op.dtype() == DType::Bool { ReduceKind::All } else { ReduceKind::Min })),
    reduction("onnx.ReduceL1", DTypes::REAL, "Adds up the magnitudes along some axes.", |op| op.give([op.operands[0].then(&f::ABS).total(&axes(op.signature)?)])),
    reduction("onnx.ReduceL2", DTypes::REAL, "The root of the sum of squares along some axes.", |op| op.give([as_float(op).reduce(ReduceKind::Norm, &axes(op.signature)?, true)])),
    reduction("onnx.ReduceSumSquare", DTypes::REAL, "Adds up the squares along some axes.", |op| op.give([op.operands[0].widened().square().total(&axes(op.signature)?)])),
    reduction("onnx.ReduceLogSum", DTypes::REAL, "The logarithm of the sum along some axes.", |op| op.give([as_float(op).total(&axes(op.signature)?).then(&f::LOG)])),
    reduction("onnx.ReduceLogSumExp", DTypes::REAL, "The logarithm of the sum of exponentials along some axes.", log_sum_exp),
    search("onnx.ArgMax", "The position of the largest cell along an axis.", |op| position(op, ReduceKind::ArgMax)),
    search("onnx.ArgMin", "The position of the smallest cell along an axis.", |op| position(op, ReduceKind::ArgMin)),
    running("onnx.CumSum", "The running sum along an axis.", |op| scan(op, ReduceKind::Sum)),
    running("onnx.CumProd", "The running product along an axis.", |op| scan(op, ReduceKind::Prod)),
    op("onnx.LogCumSumExp", 1..=1, Class::Reduction, "The logarithm of the running sum of exponentials along an axis.", (|site| site.require_dtype(0, DTypes::FLOAT).and(alike(site, site.own_axis())), running_log_sum_exp)).attrs(&[usually("axis", 0)]),
    over_rows("onnx.Softmax", "Turns scores into positive weights that add up to 1 along an axis.", |op| op.give([Exponentials::of(op.operands[0].widened(), &row_axes(op.signature)?).probabilities()])),
    over_rows("onnx.LogSoftmax", "The logarithm of the softmax, without overflowing on the way.", |op| op.give([log_softmax(op.operands[0].widened(), &row_axes(op.signature)?)])),
    over_rows("onnx.Hardmax", "1 at the first largest cell along an axis, and 0 elsewhere.", hardmax),
];

fn axes(site: &Signature) -> Known<Vec<usize>> {
    let listed = site.attr_or_input("axes", 1)?;
    if listed.is_empty() && site.is_set("noop_with_empty_axes") {
        return Ok(Vec::new());
    }
    let rank = site.ranked(0)?.len();
    // An axis that is named twice is reduced once.
    let mut axes = listed.iter().map(|&axis| site.axis_among(axis, rank)).collect::<Result<Vec<_>, _>>()?;
    axes.sort_unstable();
    axes.dedup();
    Ok(if axes.is_empty() { (0..rank).collect() } else { axes })
}

fn reduced_dims(site: &Signature, axes: &[usize]) -> Known<Vec<Dim>> {
    let left = |(axis, &size): (usize, &Dim)| match axes.contains(&axis) {
        true => site.is_set("keepdims").then_some(Some(1)),
        false => Some(size),
    };
    Ok(site.ranked(0)?.iter().enumerate().filter_map(left).collect())
}

fn reduction_types(site: &Signature) -> Types {
    site.require_dtype(0, site.op.dtypes)?;
    shaped(
        site,
        match axes(site) {
            Err(Stop::Unknown) if site.is_set("keepdims") => site.ranked(0).map(|dims| vec![None; dims.len()]),
            axes => axes.and_then(|axes| reduced_dims(site, &axes)),
        },
    )
}

fn plain(op: &Lowering, kind: ReduceKind) -> Lowered {
    op.operands[0].reduce(kind, &axes(op.signature)?, op.signature.is_set("keepdims")).into_result()
}

fn as_float<'b>(op: &Lowering<'_, 'b>) -> Term<'b> {
    if op.dtype().is_float() { op.operands[0].widened() } else { op.operands[0].cast(DType::Float64) }
}

fn log_sum_exp(op: &mut Lowering) -> Lowered {
    let x = as_float(op);
    let axes = axes(op.signature)?;
    let greatest = x.reduce(ReduceKind::Max, &axes, true);
    let shift = greatest
        .only_where(greatest.then(&f::IS_FINITE))
        .stage("maximum", "Finds the greatest cell, which is taken out so that exp cannot overflow.");
    let sum = (x - shift).then(&f::EXP).total(&axes).stage("sum", "Adds up the exponentials of what is left.");
    op.give([sum.then(&f::LOG) + shift])
}

fn search_dims(site: &Signature) -> Known<Vec<Dim>> {
    site.require_dtype(0, DTypes::REAL)?;
    let axis = site.own_axis()?;
    site.require(site.known_dims(0)[axis] != Some(0), || "cannot search an empty axis".to_owned())?;
    reduced_dims(site, &[axis])
}

fn position(op: &Lowering, kind: ReduceKind) -> Lowered {
    let x = op.operands[0];
    let axis = op.signature.own_axis()?;
    let keeps = op.signature.is_set("keepdims");
    if op.signature.is_set("select_last_index") {
        return ((op.shapes[0][axis] - 1) as f64 - x.flipped(axis).reduce(kind, &[axis], keeps)).into_result();
    }
    x.reduce(kind, &[axis], keeps).into_result()
}

fn running_axis(site: &Signature) -> Known<usize> {
    site.require_dtype(0, DTypes::REAL).and(site.require_dtype(1, DTypes::INDEX))?;
    Ok(site.axis_among(site.known_scalar(1)?.as_int() as i64, site.ranked(0)?.len())?)
}

fn scan(op: &Lowering, kind: ReduceKind) -> Lowered {
    let site = op.signature;
    let scan =
        Scan { kind, axis: running_axis(site)?, exclusive: site.is_set("exclusive"), reverse: site.is_set("reverse") };
    op.operands[0].apply(Primitive::Scan(scan), &[]).into_result()
}

/// Each round joins a cell with the one twice as far back as the last round did. One shift for a whole lane would lose
/// its early cells beside a large late one.
fn running_log_sum_exp(op: &mut Lowering) -> Lowered {
    let axis = op.signature.own_axis()?;
    let mut totals = op.operands[0].cast(DType::Float64);
    let distances = std::iter::successors(Some(1i64), |distance| distance.checked_mul(2));
    for distance in distances.take_while(|&distance| (distance as u64) < op.shape()[axis] as u64) {
        let earlier = totals.padded_along(axis, distance, -distance, f64::NEG_INFINITY);
        let greater = totals.map(&f::MAXIMUM, &[earlier]);
        let gain = (totals.map(&f::MINIMUM, &[earlier]) - greater).then(&f::EXP).then(&f::LOG1P);
        totals = greater.then(&f::IS_FINITE).select(greater + gain, greater);
    }
    op.give([totals])
}

fn row_axes(site: &Signature) -> Known<Vec<usize>> {
    site.require_dtype(0, DTypes::FLOAT)?;
    row_axes_in(site, site.opset())
}

/// Before opset 13 a row is all the axes from `axis` on.
pub fn row_axes_in(site: &Signature, opset: i64) -> Known<Vec<usize>> {
    let is_old = opset < 13;
    let rank = site.ranked(0)?.len();
    let axis = site.axis_among(site.optional_int("axis")?.unwrap_or(if is_old { 1 } else { -1 }), rank)?;
    Ok((axis..if is_old { rank } else { axis + 1 }).collect())
}

/// The greatest cell's exponential is 1. It is kept out of the sum, where it would round away the others if they are small.
pub fn log_softmax<'b>(x: Term<'b>, axes: &[usize]) -> Term<'b> {
    let greatest = x.reduce(ReduceKind::Max, axes, true).stage("maximum", "Finds the greatest cell along the axis.");
    let shifted = (x - greatest).stage("shifted", "Subtracts the maximum, which keeps exp from overflowing.");
    let is_other = shifted.is(&f::NOT_EQUAL, 0.0);
    let ties = is_other.then(&f::NOT).cast(x.dtype()).total(axes) - 1.0;
    let rest = (shifted.then(&f::EXP).only_where(is_other).total(axes) + ties)
        .stage("rest", "Adds up the exponentials of all the cells but the greatest.");
    (shifted - rest.then(&f::LOG1P)).stage("log weights", "Subtracts log(1 + rest) from each shifted cell.")
}

fn hardmax(op: &mut Lowering) -> Lowered {
    let axes = row_axes(op.signature)?;
    let mut row = op.shape()[axes[0]..].to_vec();
    row[axes.len()..].fill(1);
    let positions = op.indices(row.iter().product(), |at| at as i128)?.reshape(&row);
    op.give([op.operands[0].reduce(ReduceKind::ArgMax, &axes, true).map(&f::EQUAL, &[positions])])
}
