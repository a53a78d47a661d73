//! TFLite's pointwise ops on two quantised operands.

use super::Quantized;
use super::fixed_point::Multiplier;
use super::tfl::{BYTES, rescaled};
use crate::chain::Chain;
use crate::table::Results;
use stepfold_ops::OpResult;
use stepfold_tensor::DType::{Int16, Int32};

/// An operand less its zero point, with `headroom` more bits, times `factor`.
fn lifted<'s>(op: &Quantized<'s>, position: usize, headroom: u32, factor: f64) -> Chain<'s> {
    rescaled(op.centred(position, Int32) * f64::from(1 << headroom), &[Multiplier::of(factor)])
}

/// Both operands on one finer scale, and that scale.
fn aligned<'s>(op: &Quantized<'s>, headroom: u32) -> OpResult<([Chain<'s>; 2], f64)> {
    let scales = [op.input(0)?.scale, op.input(1)?.scale].map(f64::from);
    let common = 2.0 * scales[0].max(scales[1]);
    Ok(([0, 1].map(|at| lifted(op, at, headroom, scales[at] / common)), common / f64::from(1 << headroom)))
}

pub fn sum(op: &Quantized) -> Results {
    let ([a, b], scale) = aligned(op, if op.dtype() == Int16 { 15 } else { 20 })?;
    let total = if op.site.op.name == "tfl.add" { a + b } else { a - b };
    op.stored(rescaled(total, &[Multiplier::of(scale / f64::from(op.output()?.scale))]))
}

pub fn squared_difference(op: &Quantized) -> Results {
    let ([a, b], scale) = aligned(op, if op.dtype() == Int16 { 0 } else { 7 })?;
    op.stored(rescaled((a - b).then("tf.Square"), &[Multiplier::of(scale * scale / f64::from(op.output()?.scale))]))
}

fn multiplied<'s>(op: &Quantized<'s>) -> OpResult<Chain<'s>> {
    let ratio = f64::from(op.input(0)?.scale) * f64::from(op.input(1)?.scale) / f64::from(op.output()?.scale);
    Ok(rescaled(op.centred(0, Int32) * op.centred(1, Int32), &[Multiplier::of(ratio)]))
}

pub fn product(op: &Quantized) -> Results {
    op.stored(multiplied(op)?)
}

pub fn prelu(op: &Quantized) -> Results {
    let x = op.centred(0, Int32);
    let kept = rescaled(x.clone(), &[Multiplier::of(f64::from(op.input(0)?.scale) / f64::from(op.output()?.scale))]);
    op.stored(x.by("tf.Less", &x.number(0)).select(&multiplied(op)?, &kept))
}

/// The kernel compares the numbers that the operands stand for, each to a 256th.
pub fn comparison(op: &Quantized) -> Results {
    op.require_stored(BYTES)?;
    let scales = [op.input(0)?.scale, op.input(1)?.scale];
    let [a, b] = [0, 1].map(|at| lifted(op, at, 8, scales[at].into()));
    a.by(op.site.op.name, &b).into_results()
}
