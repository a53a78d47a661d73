//! The ops that bring values to a common scale.

use super::arguments::{Arguments, Known, known};
use super::cast::dtype_in;
use super::rows::{OPSET, alike, float, int, ints, op, typed, usually};
use super::terms::{Inputs, Terms};
use crate::table::Types;
use stepfold_ops::primitive::{Pool, Primitive, ReduceKind, Slide, Term, functions as f};
use stepfold_ops::{AttrDef, Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::{DType, DTypes, Dim, TensorType, shape};

const NORM: Class = Class::PointwiseReduction;
const EPSILON: AttrDef = float("epsilon", 1e-5);
const STASH_TYPE: AttrDef = usually("stash_type", 1);
const LAYER: &[AttrDef] = &[usually("axis", -1), EPSILON, STASH_TYPE];
const SKIP: &[AttrDef] = &[float("epsilon", 1e-12)];

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.BatchNormalization", 5..=5, Class::PointwiseReduction, "Standardises each channel by a stored mean and variance, then scales and shifts it.", (batch_types, batch))
        .attrs(&[EPSILON, float("momentum", 0.9), usually("training_mode", 0)]),
    op("onnx.LayerNormalization", 2..=3, NORM, "Gives each row mean 0 and variance 1, then scales and shifts it.", (|site| layer_types(site, 0, 2), |op| layer(op, true))).attrs(LAYER),
    op("onnx.RMSNormalization", 2..=2, NORM, "Divides each row by its root mean square, then scales it.", (|site| layer_types(site, 1, 0), |op| layer(op, false))).attrs(LAYER),
    op("onnx.SimplifiedLayerNormalization", 2..=2, NORM, "ONNX Runtime's name for RMSNormalization.", (|site| layer_types(site, 1, 1), |op| layer(op, false))).attrs(LAYER),
    op("com.microsoft.SkipLayerNormalization", 3..=5, NORM, "Adds a skip connection and a bias, then takes LayerNormalization.", (skip_types, |op| skip(op, true))).attrs(SKIP),
    op("com.microsoft.SkipSimplifiedLayerNormalization", 3..=4, NORM, "Adds a skip connection and a bias, then takes RMSNormalization.", (skip_types, |op| skip(op, false))).attrs(SKIP),
    op("onnx.InstanceNormalization", 3..=3, NORM, "Gives each channel of each example mean 0 and variance 1, then scales and shifts it.", (|site| alike(site, groups(site)), group)).attrs(&[EPSILON]),
    op("onnx.GroupNormalization", 3..=3, NORM, "Gives each group of channels mean 0 and variance 1, then scales and shifts it.", (|site| alike(site, groups(site)), group)).attrs(&[EPSILON, int("num_groups"), STASH_TYPE, OPSET]),
    op("onnx.MeanVarianceNormalization", 1..=1, NORM, "Gives mean 0 and variance 1 along some axes.", (|site| alike(site, standardised_axes(site)), standardise)).attrs(&[ints("axes"), float("epsilon", 1e-9)]),
    op("onnx.LpNormalization", 1..=1, NORM, "Divides by the 1-norm or the 2-norm along an axis.", (|site| site.require_dtype(0, DTypes::FLOAT).and(site.one_of("p", &[1, 2])).and(alike(site, site.own_axis())), unit_length)).attrs(&[usually("axis", -1), usually("p", 2)]),
    op("onnx.LRN", 1..=1, Class::Window, "Divides each cell by a power of the squares in the channels around it.", (|site| site.require_dtype(0, DTypes::FLOAT).and(site.count("size")).and(alike(site, site.at_least_rank(0, 2))), local_response))
        .attrs(&[float("alpha", 1e-4), float("beta", 0.75), float("bias", 1.0), int("size")]),
];

/// A tensor on a common scale, with what it took.
pub struct Normalised<'b> {
    pub values: Term<'b>,
    mean: Option<Term<'b>>,
    inverse_deviation: Term<'b>,
}

impl<'b> Normalised<'b> {
    pub fn new(x: Term<'b>, axes: &[usize], epsilon: f64, centres: bool) -> Self {
        let mean = centres.then(|| x.mean(axes).stage("mean", "Finds the mean of each row."));
        let centred = mean.map_or(x, |mean| (x - mean).stage("centred", "Subtracts the mean."));
        let variance = match centres {
            true => centred.square().mean(axes).stage("variance", "Finds the mean of the centred cells' squares."),
            false => x.square().mean(axes).stage("mean square", "Finds the mean of each row's squares."),
        };
        let inverse_deviation = (variance + epsilon).then(&f::SQRT).then(&f::RECIPROCAL);
        let values = (centred * inverse_deviation)
            .stage("normalised", "Divides by the square root of that, with epsilon added so that it is never 0.");
        Normalised { values, mean, inverse_deviation }
    }
}

fn require_floats(site: &Signature) -> OpResult<()> {
    (0..site.operands.len()).try_for_each(|operand| site.require_dtype(operand, DTypes::FLOAT))
}

fn batch_types(site: &Signature) -> Types {
    require_floats(site)?;
    site.require(site.ty(0).rank() != Some(0), || "cannot normalise a scalar".to_owned())?;
    let channels = site.dims(0).and_then(|dims| dims.get(1).copied().unwrap_or(Some(1)));
    (1..5).try_for_each(|input| site.require_dims(input, &[channels]))?;
    let running = [3, 4].map(|at| site.ty(at).clone()).into_iter().filter(|_| site.is_set("training_mode"));
    site.asked_for(1, [site.ty(0).clone()].into_iter().chain(running).collect())
}

fn batch(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let x = op.operands[0].widened();
    let rank = x.rank();
    let [scale, bias, mean, variance] = [1, 2, 3, 4].map(|at| op.operands[at].cast(x.dtype()).along(1, rank));
    let others = Vec::from_iter((0..rank).filter(|&axis| axis != 1));
    let trains = site.is_set("training_mode");
    let own_mean =
        if trains { x.mean(&others).stage("mean", "Finds each channel's mean over the batch.") } else { mean };
    let centred = (x - own_mean).stage("centred", "Subtracts each channel's mean.");
    let own_variance = if trains { centred.square().mean(&others) } else { variance };
    let gain = (scale / (own_variance + site.float("epsilon")).then(&f::SQRT))
        .stage("gain", "Divides each channel's scale by its standard deviation.");
    let momentum = site.float("momentum");
    let running = [(mean, own_mean), (variance, own_variance)].into_iter();
    op.give(
        [centred * gain + bias].into_iter().chain(running.map(|(old, new)| old * momentum + new * (1.0 - momentum))),
    )
}

/// The sizes of a statistic of each row, where a row is the axes from `axis` on.
fn per_row(dims: &[Dim], axis: usize) -> Vec<Dim> {
    [&dims[..axis], &vec![Some(1); dims.len() - axis]].concat()
}

/// The result has the dtype of operand `model`, and up to `statistics` more follow it.
fn layer_types(site: &Signature, model: usize, statistics: usize) -> Types {
    require_floats(site)?;
    let rows = site.own_axis().and_then(|axis| {
        site.require_spreads(1, site.ranked(0)?).and(site.require_spreads(2, site.ranked(0)?))?;
        Ok(per_row(site.ranked(0)?, axis))
    });
    let statistic = typed(dtype_in(site, "stash_type", DType::Float32)?, rows)?;
    site.asked_for(1, [vec![site.ty(0).with_dtype(site.dtype(model))], vec![statistic; statistics]].concat())
}

fn layer(op: &mut Lowering, centres: bool) -> Lowered {
    let x = op.operands[0].widened();
    let axes = Vec::from_iter(op.signature.own_axis()?..x.rank());
    let rows = Normalised::new(x, &axes, op.signature.float("epsilon"), centres);
    let y = (rows.values * op.operands[1].cast(x.dtype())).plus(op.input(2).map(|bias| bias.cast(x.dtype())));
    op.give([Some(y), rows.mean, Some(rows.inverse_deviation)].into_iter().flatten())
}

fn skip_types(site: &Signature) -> Types {
    site.require_alike(0..5, DTypes::FLOAT)?;
    let rows = site.at_least_rank(0, 1).and_then(|dims| {
        (1..5).try_for_each(|input| site.require_spreads(input, dims))?;
        Ok(per_row(dims, dims.len() - 1))
    });
    let statistic: TensorType = typed(DType::Float32, rows)?;
    site.asked_for(1, vec![site.ty(0).clone(), statistic.clone(), statistic, site.ty(0).clone()])
}

fn skip(op: &mut Lowering, centres: bool) -> Lowered {
    let [x, skipped, scale] = [0, 1, 2].map(|at| op.operands[at].widened());
    let (shift, bias) = if centres { (op.wide(3), op.wide(4)) } else { (None, op.wide(3)) };
    let sum = (x + skipped).plus(bias).stage("sum", "Adds the skip connection, and the bias if there is one.");
    let rows = Normalised::new(sum, &[x.rank() - 1], op.signature.float("epsilon"), centres);
    let mean = rows.mean.unwrap_or_else(|| x.zeros(&rows.inverse_deviation.shape()));
    op.give([(rows.values * scale).plus(shift), mean, rows.inverse_deviation, sum])
}

/// Before opset 21, GroupNormalization has one scale and bias for each group.
fn scales_groups(site: &Signature) -> bool {
    site.attrs.get("num_groups").is_some() && site.opset() < 21
}

/// The number of groups. InstanceNormalization has one for each channel.
fn groups(site: &Signature) -> Known<usize> {
    site.require_alike(0..3, DTypes::FLOAT)?;
    let channels = site.at_least_rank(0, 2)?[1];
    let groups =
        if site.attrs.get("num_groups").is_some() { site.count("num_groups")? } else { known(channels)?.max(1) };
    site.share(channels, groups, "its channels")?;
    let scales = [if scales_groups(site) { Some(groups) } else { channels }];
    site.require_dims(1, &scales).and(site.require_dims(2, &scales))?;
    Ok(groups)
}

fn group(op: &mut Lowering) -> Lowered {
    let sizes = op.shape();
    let groups = groups(op.signature)?;
    let x = op.operands[0].widened().shaped(&[sizes[0], groups, shape::len(&sizes[1..]) / groups]);
    let mut values = Normalised::new(x, &[2], op.signature.float("epsilon"), true).values;
    if !scales_groups(op.signature) {
        values = values.shaped(sizes);
    }
    let [scale, bias] = [1, 2].map(|at| op.operands[at].widened().along(1, values.rank()));
    op.give([values * scale + bias])
}

fn standardised_axes(site: &Signature) -> Known<Vec<usize>> {
    require_floats(site)?;
    let listed = site.attrs.ints("axes");
    Ok(site.distinct_axes(if listed.is_empty() { &[0, 2, 3] } else { &listed }, site.ranked(0)?.len())?)
}

fn standardise(op: &mut Lowering) -> Lowered {
    let x = op.operands[0].widened();
    let axes = standardised_axes(op.signature)?;
    let centred = (x - x.mean(&axes)).stage("centred", "Subtracts the mean.");
    let deviation = centred.square().mean(&axes).then(&f::SQRT).stage("deviation", "Finds the standard deviation.");
    op.give([centred / (deviation + op.signature.float("epsilon"))])
}

fn unit_length(op: &mut Lowering) -> Lowered {
    let x = op.operands[0].widened();
    let axes = [op.signature.own_axis()?];
    let is_sum = op.signature.attrs.int("p") == 1;
    let length = if is_sum { x.then(&f::ABS).total(&axes) } else { x.reduce(ReduceKind::Norm, &axes, true) };
    op.give([(x / length.stage("norm", "Finds the length along the axis.")).only_where(length.is(&f::NOT_EQUAL, 0.0))])
}

fn local_response(op: &mut Lowering) -> Lowered {
    let site = op.signature;
    let x = op.operands[0].widened();
    let size = site.count("size")?;
    // A window need not reach farther than the channels do.
    let [before, after] = [(size - 1) / 2, size / 2].map(|reach| reach.min(op.shape()[1]));
    let mut slides = vec![Slide::NONE; x.rank()];
    slides[1] = Slide { before: before as i64, after: after as i64, ..Slide::new(before + after + 1, 1) };
    let squares = x.square().apply(Primitive::Pool(Pool { kind: ReduceKind::Sum, slides }), &[]);
    let base = squares.stage("squares", "Adds up the squares in the neighbouring channels.")
        * (site.float("alpha") / size as f64);
    op.give([x / (base + site.float("bias")).map(&f::POW, &[x.number(site.float("beta"))])])
}
