//! Batch normalisation, as the specification spells it out in simpler ops.

use super::super::def::Results;
use super::super::site::{Site, integers, number};
use super::super::{AttrSpec, Checked, DialectOp, Kind, Meaning};
use super::layout::one_axis;
use super::{int, other_axes};
use stepfold_ops::{Class, Operand};
use stepfold_tensor::TensorType;

const fn batch_norm(
    name: &'static str,
    operands: usize,
    class: Class,
    help: &'static str,
    recipe: fn(&Site) -> Results,
) -> DialectOp {
    const ATTRS: &[AttrSpec] = &[AttrSpec::new("epsilon", Kind::Float(0.0)), int("feature_index")];
    DialectOp::new(name, operands, help, Meaning::Recipe(recipe)).class(class).attrs(ATTRS)
}

#[rustfmt::skip]
pub(in super::super) static OPS: &[DialectOp] = &[
    batch_norm("stablehlo.batch_norm_inference", 5, Class::Pointwise, "Normalises each feature by a given mean and variance, then scales and shifts it.", inference),
    batch_norm("stablehlo.batch_norm_training", 3, Class::PointwiseReduction, "Normalises each feature by its own mean and variance, and returns those too.", training),
    batch_norm("stablehlo.batch_norm_grad", 5, Class::PointwiseReduction, "The gradients of batch_norm_training for its operand, scale and offset.", gradient),
];

struct Features<'a> {
    site: &'a Site<'a>,
    /// The shape under which a vector of features broadcasts against the operand.
    spread: Operand,
    other_axes: Operand,
}

impl<'a> Features<'a> {
    fn of(site: &'a Site<'a>) -> Checked<Self> {
        let rank = site.dims(0).len();
        let axis = one_axis(site, "feature_index", rank)?;
        let spread = integers(&(0..rank).map(|at| if at == axis { -1 } else { 1 }).collect::<Vec<_>>());
        let others: Vec<i64> = other_axes(rank, &[&[axis]]).into_iter().map(|axis| axis as i64).collect();
        Ok(Features { site, spread, other_axes: integers(&others) })
    }

    /// `op` on a tensor and a vector of features.
    fn with(&self, op: &str, x: &Operand, features: &Operand) -> Checked<Operand> {
        self.site.apply(op, &[x, &self.site.apply("tf.Reshape", &[features, &self.spread])?])
    }

    fn over_batch(&self, op: &str, x: &Operand) -> Checked<Operand> {
        self.site.apply(op, &[x, &self.other_axes])
    }

    fn deviation(&self, variance: &Operand) -> Checked<Operand> {
        let epsilon = self.site.attrs.get("epsilon").and_then(|epsilon| epsilon.as_float()).unwrap_or(0.0);
        self.site.apply("tf.Sqrt", &[&self.site.apply("tf.AddV2", &[variance, &number(self.site.dtype(0), epsilon)])?])
    }

    fn normalised(&self, mean: &Operand, variance: &Operand) -> Checked<Operand> {
        self.with("tf.RealDiv", &self.with("tf.Sub", &self.site.operands[0], mean)?, &self.deviation(variance)?)
    }

    fn output(&self, mean: &Operand, variance: &Operand) -> Checked<Operand> {
        let scaled = self.with("tf.Mul", &self.normalised(mean, variance)?, &self.site.operands[1])?;
        self.with("tf.AddV2", &scaled, &self.site.operands[2])
    }
}

/// The result types alone, for an operand of unknown rank.
fn unranked(site: &Site, results: usize) -> Option<Results> {
    site.ty(0).dims.is_none().then(|| Ok(vec![TensorType::unranked(site.dtype(0)).into(); results]))
}

fn inference(site: &Site) -> Results {
    unranked(site, 1).unwrap_or_else(|| Ok(vec![Features::of(site)?.output(&site.operands[3], &site.operands[4])?]))
}

fn training(site: &Site) -> Results {
    unranked(site, 3).unwrap_or_else(|| {
        let (features, x) = (Features::of(site)?, &site.operands[0]);
        let mean = features.over_batch("tf.Mean", x)?;
        let variance = features.over_batch("tf.Mean", &features.with("tf.SquaredDifference", x, &mean)?)?;
        Ok(vec![features.output(&mean, &variance)?, mean, variance])
    })
}

fn gradient(site: &Site) -> Results {
    unranked(site, 3).unwrap_or_else(|| {
        let (features, [scale, mean, variance, cotangent]) =
            (Features::of(site)?, [1, 2, 3, 4].map(|at| &site.operands[at]));
        let normalised = features.normalised(mean, variance)?;
        let weighted = site.apply("tf.Mul", &[cotangent, &normalised])?;
        let centred = features.with("tf.Sub", cotangent, &features.over_batch("tf.Mean", cotangent)?)?;
        let through_variance = features.with("tf.Mul", &normalised, &features.over_batch("tf.Mean", &weighted)?)?;
        let factor = site.apply("tf.RealDiv", &[scale, &features.deviation(variance)?])?;
        let of_operand = features.with("tf.Mul", &site.apply("tf.Sub", &[&centred, &through_variance])?, &factor)?;
        Ok(vec![of_operand, features.over_batch("tf.Sum", &weighted)?, features.over_batch("tf.Sum", cotangent)?])
    })
}
