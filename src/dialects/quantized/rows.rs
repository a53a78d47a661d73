//! TFLite's quantised ops that add up along axes.

use super::Quantized;
use super::fixed_point::{Multiplier, SHARE_8, SHARE_16, UNIT_LENGTH, exp_of_negative, shift_rounding};
use super::tables::{EXP_16, looked_up};
use super::tfl::{BYTES, rescaled};
use crate::table::Results;
use stepfold_ops::Attr;
use stepfold_tensor::DType::{Int16, Int32};
use stepfold_tensor::shape;

/// A sum or a mean. A mean's division goes into the multiplier.
pub fn total(op: &Quantized) -> Results {
    let sums = op.centred(0, Int32).with("tfl.sum", &[&op.operand(1)], &op.site.attrs);
    let mut multiplier = Multiplier::of(f64::from(op.input(0)?.scale) / f64::from(op.output()?.scale));
    let [given, kept] = [op.site.ty(0), &op.results[0]].map(|ty| shape::len(&ty.shape().unwrap_or_default()));
    let terms = given.checked_div(kept).unwrap_or(0) as u64;
    if op.site.op.name == "tfl.mean" && terms > 0 {
        let shift = (terms.ilog2() as i32).min(32).min(31 + multiplier.exponent);
        multiplier.fraction = ((i64::from(multiplier.fraction) << shift) / terms as i64) as i32;
        multiplier.exponent -= shift;
    }
    op.stored(rescaled(sums, &[multiplier]))
}

pub fn softmax(op: &Quantized) -> Results {
    let beta = op.site.attrs.get("beta").and_then(Attr::as_float).unwrap_or(1.0) as f32;
    let scale = op.input(0)?.scale;
    let x = op.operand(0).cast(Int32);
    let gaps = x.reduce("tf.Max", &[-1]) - x;
    let (least, greatest) =
        op.dtype().integer_range().filter(|_| op.dtype().bits() <= 16).ok_or_else(|| op.unsupported())?;
    if op.site.dtype(0) == Int16 {
        // The table spans the exponents from -10 to 0.
        let multiplier = Multiplier::of(f64::from(scale * beta) / (10.0 / 65535.0));
        let power = |gap: i32| EXP_16.at(multiplier.times(-gap).saturating_add(32767));
        let powers = looked_up(&gaps, Int32, 0..=65535, power);
        let shares = powers.map(&SHARE_16, &[&powers.reduce("tf.Sum", &[-1])]);
        return shares.clamp(0.0, greatest as f64).cast(op.dtype()).into_results();
    }
    // An exponent has 5 bits before its point and 26 after. One that would not fit gives 0.
    let multiplier = Multiplier::of((f64::from(beta) * f64::from(scale) * f64::from(1 << 26)).min(i32::MAX.into()));
    let widest = libm::ldexp(31.0, 26 - multiplier.exponent) as i32;
    let power = |gap: i32| if gap <= widest { exp_of_negative(multiplier.times(-gap)) } else { 0 };
    let powers = looked_up(&gaps, Int32, 0..=255, power);
    // The sum has 12 bits before its point.
    let sums = looked_up(&gaps, Int32, 0..=255, |gap| shift_rounding(power(gap), 12)).reduce("tf.Sum", &[-1]);
    let shares = powers.map(&SHARE_8, &[&sums, &sums.number(op.dtype().bits())]);
    (shares + least as f64).clamp(least as f64, greatest as f64).cast(op.dtype()).into_results()
}

pub fn l2_normalization(op: &Quantized) -> Results {
    op.require_stored(BYTES)?;
    let x = op.centred(0, Int32);
    let squares = x.then("tf.Square").reduce("tf.Sum", &[-1]);
    // A result of 1 is 128. The two kernels bring that factor in at different places, and so round differently.
    let (lifted, exponent) = if op.dtype().is_unsigned() { (x * 128.0, 0) } else { (x, 7) };
    op.stored(lifted.map(&UNIT_LENGTH, &[&squares, &squares.number(exponent)]))
}
