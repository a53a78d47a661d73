//! Softmax, with all of its stages done on one run while that is in the cache.

use std::ops::Div;

use zerocopy::IntoBytes;

use crate::buffer::typed_mut;
use crate::format::convert;
use crate::lines::Lines;
use crate::number::Number;
use crate::reduce::{Least, Monoid, Sum, totals_of_pieces};
use crate::strided::pieces;
use crate::{BLOCK, Buffer, End, Format, Strided, functions};

/// Appends the maximum of each run along the last axis, the sum of its exponentials, and its probabilities, all in the
/// float format of `x`. A sum is blocked if `is_blocked`, and first to last otherwise.
pub fn softmax(results: [&mut Buffer; 3], x: &Strided, is_blocked: bool) {
    match x.format {
        Format::F64 => softmax_of::<f64>(results, x, is_blocked),
        _ => softmax_of::<f32>(results, x, is_blocked),
    }
}

trait Float: Number + Div<Output = Self> {
    /// Writes exp(x - max), where no x is above `max`.
    fn shifted_exps(exps: &mut [Self], x: &[Self], max: Self);
}

impl Float for f32 {
    #[inline(never)]
    fn shifted_exps(exps: &mut [f32], x: &[f32], max: f32) {
        // Among negative numbers, more bits mean more magnitude, and a NaN has the most.
        let mut farthest = 0;
        for (exp, x) in exps.iter_mut().zip(x) {
            farthest = farthest.max((x - max).to_bits());
            *exp = functions::exp_of_mild(x - max);
        }
        if farthest > functions::MILD.to_bits() || !max.is_finite() {
            exps.iter_mut().zip(x).for_each(|(exp, x)| *exp = functions::exp(x - max));
        }
    }
}

impl Float for f64 {
    #[inline(never)]
    fn shifted_exps(exps: &mut [f64], x: &[f64], max: f64) {
        exps.iter_mut().zip(x).for_each(|(exp, x)| *exp = functions::wide_exp(x - max));
    }
}

/// One block's exponentials. In a 16-bit format each stage is rounded, as it is when the stages are ops of their own.
struct Exponentials<W> {
    format: Format,
    values: Vec<W>,
    shifted: Vec<W>,
    narrowed: Vec<u16>,
}

impl<W: Float> Exponentials<W> {
    fn make(&mut self, x: &[W], max: W) -> &mut [W] {
        let values = &mut self.values[..x.len()];
        if self.format == W::FORMAT {
            W::shifted_exps(values, x, max);
        } else {
            let shifted = &mut self.shifted[..x.len()];
            shifted.iter_mut().zip(x).for_each(|(shifted, x)| *shifted = x.minus(max));
            round(shifted, self.format, &mut self.narrowed);
            if max.minus(max) == W::ZERO {
                W::shifted_exps(values, shifted, W::ZERO);
            } else {
                // An infinite maximum leaves NaN among the differences, which only the careful way heeds.
                values.iter_mut().zip(&*shifted).for_each(|(value, &x)| *value = if x < W::ZERO { W::ZERO } else { x });
            }
            round(values, self.format, &mut self.narrowed);
        }
        values
    }
}

fn round<W: Number>(values: &mut [W], format: Format, spare: &mut [u16]) {
    if format != W::FORMAT {
        let narrowed = spare[..values.len()].as_mut_bytes();
        convert(narrowed, format, values.as_bytes(), W::FORMAT);
        convert(values.as_mut_bytes(), W::FORMAT, narrowed, format);
    }
}

fn softmax_of<W: Float>([maxima, sums, probabilities]: [&mut Buffer; 3], x: &Strided, is_blocked: bool) {
    let last = x.shape.len() - 1;
    let (runs, length, format) = (x.walk(0..last), x.shape[last], x.format);
    let mut lines = Lines::new(x, x.walk([last]), W::FORMAT);
    let most = length.min(BLOCK);
    let mut exps =
        Exponentials { format, values: vec![W::ZERO; most], shifted: vec![W::ZERO; most], narrowed: vec![0; most] };
    let greatest = Least::<W>::towards(End::Greatest);
    for run in 0..runs.len() {
        let first = [runs.cell(x.first(), run)];
        let of_block = |block| totals_of_pieces(greatest, lines.read(first, block))[0];
        let max = greatest.enter(pieces(length, BLOCK).map(of_block).fold(W::HIGHEST, W::least));
        let mut sum = [W::ZERO];
        for block in pieces(length, BLOCK) {
            let terms = exps.make(lines.read(first, block)[0], max);
            sum[0] = match is_blocked {
                true => sum[0].plus(totals_of_pieces(Sum, [terms])[0]),
                false => terms.iter().fold(sum[0], |sum, &term| sum.plus(term)),
            };
        }
        round(&mut sum, format, &mut exps.narrowed);
        for block in pieces(length, BLOCK) {
            let terms = if length > BLOCK { exps.make(lines.read(first, block)[0], max) } else { &mut exps.values };
            if format == W::FORMAT {
                divide(typed_mut(probabilities.grow(size_of_val(terms))), terms, sum[0]);
            } else {
                terms.iter_mut().for_each(|term| *term = *term / sum[0]);
                probabilities.extend_converted(format, terms.as_bytes(), W::FORMAT);
            }
        }
        maxima.extend_converted(format, max.as_bytes(), W::FORMAT);
        sums.extend_converted(format, sum.as_bytes(), W::FORMAT);
    }
}

#[inline(never)]
fn divide<W: Float>(quotients: &mut [W], terms: &[W], divisor: W) {
    quotients.iter_mut().zip(terms).for_each(|(quotient, &term)| *quotient = term / divisor);
}
