//! TFLite's convolutions and matrix products with quantised weights. The sums are exact, in integers.

use super::fixed_point::{Multiplier, ROW_SCALE, ROW_ZERO_POINT};
use super::tfl::{ACTIVATIONS, rescaled};
use super::{Quantization, Quantized};
use crate::chain::Chain;
use crate::table::Results;
use stepfold_ops::OpDef;
use stepfold_tensor::DType::{Float64, Int16, Int32, Int64};
use stepfold_tensor::DTypes;

const WEIGHTS: usize = 1;

pub fn bias_position(op: &OpDef) -> Option<usize> {
    match op.name {
        "tfl.conv_2d" | "tfl.depthwise_conv_2d" | "tfl.fully_connected" => Some(2),
        "tfl.transpose_conv" => Some(3),
        _ => None,
    }
}

struct Product<'a, 's> {
    op: &'a Quantized<'s>,
    name: &'static str,
    /// The position of the activations.
    input: usize,
    bias: Option<usize>,
    weights: &'a Quantization,
}

pub fn product(op: &Quantized) -> Results {
    let name = op.site.op.short_name();
    let channel_axis = match name {
        "depthwise_conv_2d" => 3,
        "batch_matmul" => {
            op.site.known_dims(WEIGHTS).len().saturating_sub(1 + usize::from(op.site.attrs.flag("adj_y")))
        }
        _ => 0,
    };
    let weights = op.operand_type(WEIGHTS).filter(|own| own.axis.is_none_or(|axis| axis == channel_axis));
    let weights = weights.ok_or_else(|| op.unsupported())?;
    let input = if name == "transpose_conv" { 2 } else { 0 };
    let product = Product { op, name, input, bias: bias_position(op.site.op), weights };
    if op.site.dtype(input).is_float() { product.of_floats() } else { product.of_integers() }
}

impl<'s> Product<'_, 's> {
    /// The op on `x` and the weights' integers.
    fn sums(&self, x: Chain<'s>, bias: Option<Chain<'s>>) -> Chain<'s> {
        let mut operands = Vec::from_iter((0..self.op.site.operands.len()).map(|at| self.op.operand(at)));
        operands[WEIGHTS] = self.op.centred(WEIGHTS, x.dtype());
        if let Some(at) = self.bias {
            operands[at] = bias.map_or_else(|| x.number(0), |bias| bias.cast(x.dtype()));
        }
        operands[self.input] = x;
        self.op.without_activation(&operands)
    }

    fn of_integers(&self) -> Results {
        let (op, site) = (self.op, self.op.site);
        let dtype = site.dtype(self.input);
        if !ACTIVATIONS.contains(dtype) || self.bias.is_some_and(|at| !site.dtype(at).is_integer()) {
            return Err(op.unsupported());
        }
        let has_short_bias = self.bias.is_some_and(|at| site.dtype(at) == Int32 && site.ty(at).rank() > Some(0));
        let accumulator = if dtype == Int16 && !has_short_bias { Int64 } else { Int32 };
        let sums = self.sums(op.centred(self.input, accumulator), self.bias.map(|at| op.operand(at)));
        let (input, output) = (op.input(self.input)?.scale, op.output()?.scale);
        let joint = |scale: f32| f64::from(input) * f64::from(scale);
        let ratios = Vec::from_iter(self.weights.scales.iter().map(|&scale| joint(scale as f32) / f64::from(output)));
        if self.name == "fully_connected" {
            let sums = sums.cast(Float64);
            return op.stored(sums.by("tf.Mul", &sums.numbers(&[ratios.len()], |at| ratios[at])).round_away());
        }
        op.stored(rescaled(sums, &Vec::from_iter(ratios.into_iter().map(Multiplier::of))))
    }

    /// The kernel quantises each row or image of floats to int8 by its own range, as it goes.
    fn of_floats(&self) -> Results {
        let (op, site) = (self.op, self.op.site);
        let has_floats_only = op.dtype().is_float()
            && self.bias.is_none_or(|at| site.dtype(at).is_float() || site.ty(at).rank() == Some(0));
        let shape = op.results[0].shape().filter(|_| has_floats_only && DTypes::SIGNED.contains(site.dtype(WEIGHTS)));
        let shape = shape.ok_or_else(|| op.unsupported())?;
        let depth = site.known_dims(WEIGHTS).last().copied().flatten().unwrap_or(1);
        let x = op.operand(self.input);
        let (x, axes): (_, &[i64]) = match self.name {
            "fully_connected" => (x.by("tf.Reshape", &x.integers(&[-1, depth as i64])), &[-1]),
            "batch_matmul" if site.attrs.flag("adj_x") => (x, &[-2]),
            "batch_matmul" => (x, &[-1]),
            _ => (x, &[1, 2, 3]),
        };
        let (steps, mut row_scales) = if self.is_asymmetric(depth) { asymmetric(x, axes) } else { symmetric(x, axes) };
        if axes == [-2] {
            let rank = site.known_dims(0).len() as i64;
            row_scales = row_scales.transpose(&Vec::from_iter((0..rank - 2).chain([rank - 1, rank - 2])));
        }
        let sums = self.sums(steps.cast(Int32), None).cast(op.dtype());
        let scales = sums.numbers(&[self.weights.scales.len()], |at| self.weights.scales[at]);
        let scaled = (sums * (row_scales * scales)).reshape(&shape);
        let Some(bias) = self.bias else { return scaled.into_results() };
        scaled.with("tfl.add", &[&op.operand(bias).cast(op.dtype())], &site.attrs).into_results()
    }

    /// `depth` is the last size of the weights.
    fn is_asymmetric(&self, depth: usize) -> bool {
        let site = self.op.site;
        match self.name {
            "fully_connected" | "batch_matmul" => site.attrs.flag("asymmetric_quantize_inputs"),
            "conv_2d" => {
                let is_grouped = site.known_dims(0).last() != Some(&Some(depth));
                is_grouped || self.weights.scales.iter().any(|&scale| scale != self.weights.scales[0])
            }
            _ => true,
        }
    }
}

/// Whole numbers from -127 to 127, and the scale of each row.
fn symmetric<'s>(x: Chain<'s>, axes: &[i64]) -> (Chain<'s>, Chain<'s>) {
    let reach = x.then("tf.Abs").reduce("tf.Max", axes);
    let inverse = x.number(127).by("tf.DivNoNan", &reach);
    ((x * inverse).round_away().clamp(-127.0, 127.0), reach / 127.0)
}

/// The distances of int8 values from their zero point, and the scale of each row.
fn asymmetric<'s>(x: Chain<'s>, axes: &[i64]) -> (Chain<'s>, Chain<'s>) {
    let (low, high) = (x.reduce("tf.Min", axes), x.reduce("tf.Max", axes));
    let scale = low.map(&ROW_SCALE, &[&high]);
    let zero_point = low.map(&ROW_ZERO_POINT, &[&high]);
    let stored = ((x * scale.then("tf.Reciprocal")).round_away() + zero_point.clone()).clamp(-128.0, 127.0);
    (stored - zero_point, scale)
}
