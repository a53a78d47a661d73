//! Which kernel each quantised op of TFLite has, and the steps that they share.

use super::fixed_point::{Multiplier, RESCALE, RESCALE_WIDE};
use super::{Quantization, Quantized, activations, arithmetic, products, rows};
use crate::chain::Chain;
use crate::table::Results;
use stepfold_ops::{Attr, Attrs, OpResult, Site};
use stepfold_tensor::{DType, DTypes};

pub const BYTES: DTypes = DTypes::of(&[DType::Int8, DType::UInt8]);
pub const ACTIVATIONS: DTypes = BYTES.or(DTypes::of(&[DType::Int16]));
const FUSED: &str = "fused_activation_function";

/// LiteRT runs these on the stored integers, and relies on the converter to have given them one scale.
#[rustfmt::skip]
const ON_STORED: &[&str] = &[
    "arg_max", "arg_min", "batch_to_space_nd", "broadcast_to", "cast", "depth_to_space", "dynamic_update_slice", "expand_dims",
    "fill", "gather", "gather_nd", "maximum", "minimum", "mirror_pad", "pack", "padv2", "rank", "reduce_max", "reduce_min",
    "reshape", "resize_bilinear", "resize_nearest_neighbor", "reverse_v2", "select", "select_v2", "shape", "slice",
    "space_to_depth", "split", "split_v", "squeeze", "strided_slice", "tile", "topk_v2", "transpose", "unpack",
];

pub fn acts_on_stored(site: &Site) -> bool {
    ON_STORED.contains(&site.op.short_name())
}

pub fn results(op: &Quantized) -> Results {
    let name = op.site.op.short_name();
    match name {
        "quantize" => quantize(op),
        "dequantize" => op.dequantized(0).cast(op.dtype()).into_results(),
        "embedding_lookup" => embedding_lookup(op),
        "conv_2d" | "depthwise_conv_2d" | "fully_connected" | "transpose_conv" | "batch_matmul" => {
            products::product(op)
        }
        _ if !ACTIVATIONS.contains(op.site.dtype(0)) => Err(op.unsupported()),
        "add" | "sub" => arithmetic::sum(op),
        "mul" => arithmetic::product(op),
        "squared_difference" => arithmetic::squared_difference(op),
        "prelu" => arithmetic::prelu(op),
        "equal" | "not_equal" | "less" | "less_equal" | "greater" | "greater_equal" => arithmetic::comparison(op),
        "mean" | "sum" => rows::total(op),
        "softmax" => rows::softmax(op),
        "l2_normalization" => rows::l2_normalization(op),
        "max_pool_2d" => op.activated(op.without_activation(&[op.operand(0)]))?.into_results(),
        "average_pool_2d" => {
            // Float64 tells a tie from its neighbours, as the kernel's division of integers does.
            let means = op.without_activation(&[op.operand(0).cast(DType::Float64)]);
            op.activated(means.round_away())?.cast(op.dtype()).into_results()
        }
        "pad" => {
            let x = op.operand(0);
            x.with("tf.PadV2", &[&op.operand(1), &x.number(op.output()?.zero_point)], &Attrs::new()).into_results()
        }
        "space_to_batch_nd" => crate::tfl::images::space_to_batch(op.site, op.output()?.zero_point.into()),
        "concatenation" => concatenation(op),
        _ => activations::activation(op),
    }
}

/// The one scale and zero point of a tensor, in the types that LiteRT has them in.
#[derive(Clone, Copy, PartialEq)]
pub struct Affine {
    pub scale: f32,
    pub zero_point: i32,
}

impl<'s> Quantized<'s> {
    fn affine(&self, own: Option<&Quantization>) -> OpResult<Affine> {
        // No dtype that LiteRT has kernels for has a larger zero point, and sums of these cannot overflow.
        let is_usable =
            |own: &&Quantization| own.scales.len() == 1 && own.zero_points.iter().all(|n| n.unsigned_abs() <= 1 << 16);
        let own = own.filter(is_usable).ok_or_else(|| self.unsupported())?;
        Ok(Affine { scale: own.scales[0] as f32, zero_point: own.zero_points.first().map_or(0, |&n| n as i32) })
    }

    pub(super) fn input(&self, position: usize) -> OpResult<Affine> {
        self.affine(self.operand_type(position))
    }

    pub(super) fn output(&self) -> OpResult<Affine> {
        self.affine(self.result_type(0))
    }

    /// The op itself on other operands, which are not quantised.
    pub(super) fn without_activation(&self, operands: &[Chain<'s>]) -> Chain<'s> {
        let attrs = self.site.attrs.clone().with(FUSED, Attr::Str("NONE".into()));
        operands[0].with(self.site.op.name, &Vec::from_iter(&operands[1..]), &attrs)
    }

    /// The integers that stand for the numbers from `low` to `high`, as far as the result's dtype has them.
    pub(super) fn stored_range(&self, low: f32, high: f32) -> OpResult<(f64, f64)> {
        let output = self.output()?;
        let (least, greatest) = self.dtype().integer_range().ok_or_else(|| self.unsupported())?;
        let stored = |x: f32| f64::from(libm::roundf(x / output.scale)) + f64::from(output.zero_point);
        Ok((stored(low).max(least as f64), stored(high).min(greatest as f64)))
    }

    /// Holds stored integers to the range of the fused activation, and of the result's dtype.
    fn activated(&self, x: Chain<'s>) -> OpResult<Chain<'s>> {
        let (low, high) = match self.site.attrs.text(FUSED) {
            "RELU" => self.stored_range(0.0, f32::INFINITY),
            "RELU6" => self.stored_range(0.0, 6.0),
            "RELU_N1_TO_1" => self.stored_range(-1.0, 1.0),
            "TANH" => Err(self.site.fault("cannot have a fused TANH when it is quantised")),
            _ => self.stored_range(f32::NEG_INFINITY, f32::INFINITY),
        }?;
        Ok(x.clamp(low, high))
    }

    /// The result, from its distance to its zero point.
    pub(super) fn stored(&self, steps: Chain<'s>) -> Results {
        let zero_point = self.output()?.zero_point;
        let moved = if zero_point == 0 { steps } else { steps + f64::from(zero_point) };
        self.activated(moved)?.cast(self.dtype()).into_results()
    }
}

/// `x` times one multiplier, or one for each position along its last axis.
pub fn rescaled<'s>(x: Chain<'s>, multipliers: &[Multiplier]) -> Chain<'s> {
    let shape = &[multipliers.len()][..usize::from(multipliers.len() != 1)];
    let fractions = x.numbers(shape, |at| multipliers[at].fraction.into());
    let exponents = x.numbers(shape, |at| multipliers[at].exponent.into());
    x.map(if x.dtype() == DType::Int64 { &RESCALE_WIDE } else { &RESCALE }, &[&fractions, &exponents])
}

fn quantize(op: &Quantized) -> Results {
    if op.operand_type(0).is_some() {
        let ratio = f64::from(op.input(0)?.scale) / f64::from(op.output()?.scale);
        return op.stored(rescaled(op.centred(0, DType::Int32), &[Multiplier::of(ratio)]));
    }
    let own = op.result_type(0).ok_or_else(|| op.unsupported())?;
    own.check(&op.results[0])?;
    let x = op.operand(0);
    let along = op.along(0, own);
    let scales = x.numbers(&along, |at| own.scales[at]);
    let zero_points = x.numbers(&along, |at| own.zero_points[at] as f64);
    let (low, high) = own.limits(op.dtype());
    ((x / scales).round_away() + zero_points).clamp(low, high).cast(op.dtype()).into_results()
}

/// A table may be quantised though the rows that come out of it are floats.
fn embedding_lookup(op: &Quantized) -> Results {
    let ids = op.operand(0);
    let Some(own) = op.operand_type(1).filter(|_| op.result_type(0).is_none()) else {
        return op.operand(1).gather(&ids, 0).into_results();
    };
    if own.axis.is_some_and(|axis| axis > 0) || own.zero_points.iter().any(|&zero_point| zero_point != 0) {
        return op.dequantized(1).gather(&ids, 0).into_results();
    }
    let rows = op.operand(1).gather(&ids, 0).cast(op.dtype());
    let scales = rows.numbers(&op.along(1, own), |at| own.scales[at]);
    (rows * if own.axis.is_some() { scales.gather(&ids, 0) } else { scales }).into_results()
}

/// An operand with another scale is brought to the result's in float32.
fn concatenation(op: &Quantized) -> Results {
    let output = op.output()?;
    let part = |position: usize| {
        let input = op.input(position)?;
        if input == output {
            return Ok(op.operand(position));
        }
        let ratio = input.scale * (1.0 / output.scale);
        let moved =
            op.operand(position).cast(DType::Float32) * f64::from(ratio) + f64::from(-input.zero_point as f32 * ratio);
        Ok((moved.round_away() + f64::from(output.zero_point)).cast(op.dtype()))
    };
    op.without_activation(&(0..op.site.operands.len()).map(part).collect::<OpResult<Vec<_>>>()?).into_results()
}
