//! Softmax, with all of its stages done on one run while that is in the cache.

use std::ops::Div;

use zerocopy::IntoBytes;

use crate::buffer::{filled, typed_mut};
use crate::format::round;
use crate::functions::{Exp, Halved, MildExp};
use crate::lines::Lines;
use crate::number::Number;
use crate::reduce::{Sum, totals_of_pieces};
use crate::simd::Quad;
use crate::strided::pieces;
use crate::{BLOCK, Buffer, Format, Strided};

/// Appends the maximum of each run along the last axis, the sum of its exponentials, and its probabilities, all in the
/// float format of `x`. A sum is blocked if `is_blocked`, and first to last otherwise.
pub fn softmax(results: [&mut Buffer; 3], x: &Strided, is_blocked: bool) {
    match x.format {
        Format::F32 if is_blocked && x.shape.last() <= Some(&BLOCK) => overlapped(results, x),
        Format::F64 => softmax_of::<f64>(results, x, is_blocked, |_| Exp::of_block),
        _ => softmax_of::<f32>(results, x, is_blocked, |span| match span < MildExp::REACH - 1.0 {
            true => MildExp::of_block,
            false => Exp::of_block,
        }),
    }
}

/// Writes the exponential of each x less a shift.
type ShiftedExp<W> = fn(&mut [W], &[W], W);

/// One block's exponentials. In a 16-bit format each stage is rounded, as it is when the stages are ops of their own.
struct Exponentials<W> {
    format: Format,
    values: Vec<W>,
    shifted: Vec<W>,
}

impl<W: Number> Exponentials<W> {
    fn make(&mut self, x: &[W], max: W, exp: ShiftedExp<W>) -> &mut [W] {
        let values = &mut self.values[..x.len()];
        if self.format == W::FORMAT {
            exp(values, x, max);
        } else {
            let shifted = &mut self.shifted[..x.len()];
            shifted.iter_mut().zip(x).for_each(|(shifted, x)| *shifted = x.minus(max));
            round(shifted.as_mut_bytes(), self.format);
            exp(values, shifted, W::ZERO);
            round(values.as_mut_bytes(), self.format);
        }
        values
    }
}

/// `exp_for` chooses a routine from how far apart a run's ends lie.
fn softmax_of<W: Number + Div<Output = W>>(
    [maxima, sums, probabilities]: [&mut Buffer; 3],
    x: &Strided,
    is_blocked: bool,
    exp_for: fn(W) -> ShiftedExp<W>,
) {
    let last = x.shape.len() - 1;
    let (runs, length, format) = (x.walk(0..last), x.shape[last], x.format);
    let mut lines = Lines::new(x, &x.walk([last]), W::FORMAT);
    let most = length.min(BLOCK);
    let mut exps = Exponentials { format, values: filled(most, W::ZERO), shifted: filled(most, W::ZERO) };
    for run in 0..runs.len() {
        let first = [runs.cell(x.first(), run)];
        let widen = |ends, block| widened(ends, lines.read(first, block)[0]);
        let (min, max) = pieces(length, BLOCK).fold((W::HIGHEST, W::LOWEST), widen);
        let exp = exp_for(max.minus(min));
        let mut sum = [W::ZERO];
        for block in pieces(length, BLOCK) {
            let terms = exps.make(lines.read(first, block)[0], max, exp);
            sum[0] = match is_blocked {
                true => sum[0].plus(totals_of_pieces(Sum, [terms])[0]),
                false => terms.iter().fold(sum[0], |sum, &term| sum.plus(term)),
            };
        }
        round(sum.as_mut_bytes(), format);
        for block in pieces(length, BLOCK) {
            let terms =
                if length > BLOCK { exps.make(lines.read(first, block)[0], max, exp) } else { &mut exps.values };
            if format == W::FORMAT {
                divide(probabilities.grow_by(terms.len()), terms, sum[0]);
            } else {
                terms.iter_mut().for_each(|term| *term = *term / sum[0]);
                probabilities.extend_converted(format, terms.as_bytes(), W::FORMAT);
            }
        }
        maxima.extend_converted(format, max.as_bytes(), W::FORMAT);
        sums.extend_converted(format, sum.as_bytes(), W::FORMAT);
    }
}

/// The least and the greatest of `x` and of those so far. Both are NaN if any element is.
#[inline(never)]
fn widened<W: Number>((min, max): (W, W), x: &[W]) -> (W, W) {
    let (eights, rest) = x.as_chunks::<8>();
    let mut lows = [Quad::splat(min); 2];
    let mut highs = [Quad::splat(max); 2];
    for eight in eights {
        for (at, quad) in Quad::load_several::<2>(eight).into_iter().enumerate() {
            lows[at] = lows[at].least(quad);
            highs[at] = highs[at].or_greater(quad);
        }
    }
    let least = lows[0].least(lows[1]).lanes().iter().chain(rest).fold(min, |low, &x| low.least(x));
    let greatest = highs[0].or_greater(highs[1]).lanes().iter().chain(rest).fold(max, |high, &x| high.or_greater(x));
    match least.partial_cmp(&greatest) {
        None => (W::UNRANKED, W::UNRANKED),
        // The quick comparison cannot tell which zero it is.
        _ if greatest == W::ZERO => (least, x.iter().fold(max, |high, &x| high.greatest(x))),
        _ => (least, greatest),
    }
}

#[inline(never)]
fn divide<W: Number + Div<Output = W>>(quotients: &mut [W], terms: &[W], divisor: W) {
    quotients.iter_mut().zip(terms).for_each(|(quotient, &term)| *quotient = term / divisor);
}

/// Float32 runs of one block each. The run before is divided, and the run after is searched for its ends, in the same
/// loops that make a run's exponentials. The divider, the memory and the adders then all work at once.
fn overlapped([maxima, sums, probabilities]: [&mut Buffer; 3], x: &Strided) {
    let last = x.shape.len() - 1;
    let (runs, length) = (x.walk(0..last), x.shape[last]);
    let count = runs.len();
    let mut lines = Lines::new(x, &x.walk([last]), Format::F32);
    let mut exps = filled(length, 0.0);
    let mut spare = filled(length, 0.0);
    let mut sum = 1.0;
    let (mut min, mut max) = widened((f32::HIGHEST, f32::LOWEST), lines.read([x.first()], 0..length)[0]);
    for run in 0..count {
        let [terms, next] = lines.read(runs.cells(x.first(), run..count.min(run + 2)), 0..length);
        maxima.extend(max.as_bytes());
        // The first run has none before it, so its quotients go where they will be overwritten.
        if run != 1 {
            probabilities.grow_by::<f32>(length);
        }
        let quotients = &mut typed_mut(probabilities.bytes_mut())[run.saturating_sub(1) * length..];
        let passes = if max - min < MildExp::REACH { both_passes::<MildExp> } else { both_passes::<Exp> };
        (min, max) = passes(&mut exps, &mut spare, (terms, max), (quotients, sum), next);
        sum = totals_of_pieces(Sum, [&exps])[0];
        sums.extend(sum.as_bytes());
    }
    if count > 1 {
        probabilities.grow_by::<f32>(length);
    }
    divide(&mut typed_mut(probabilities.bytes_mut())[(count - 1) * length..], &exps, sum);
}

/// Writes the quotients of the old `exps`, replaces those by the exponentials of `terms`, and gives the ends of `next`.
fn both_passes<F: Halved<f32>>(
    exps: &mut [f32],
    spare: &mut [f32],
    (terms, max): (&[f32], f32),
    (quotients, sum): (&mut [f32], f32),
    next: &[f32],
) -> (f32, f32) {
    // Three extremes of the bits cost one instruction each, and both ends follow from them.
    let mut signed_max = i32::MIN;
    let mut unsigned_max = 0;
    let mut unsigned_min = u32::MAX;
    for part in pieces(terms.len(), 512) {
        let (exps, spare) = (&mut exps[part.clone()], &mut spare[..part.len()]);
        let (terms, quotients, next) = (&terms[part.clone()], &mut quotients[part.clone()], &next[part]);
        for at in 0..terms.len() {
            quotients[at] = exps[at] / sum;
            (exps[at], spare[at]) = F::first(terms[at] - max);
        }
        for at in 0..terms.len() {
            exps[at] = F::second(terms[at] - max, (exps[at], spare[at]));
            signed_max = signed_max.max(next[at].to_bits() as i32);
            unsigned_max = unsigned_max.max(next[at].to_bits());
            unsigned_min = unsigned_min.min(next[at].to_bits());
        }
    }
    let [a, b, c] = [signed_max as u32, unsigned_max, unsigned_min].map(f32::from_bits);
    (a.least(b).least(c), a.greatest(b).greatest(c))
}
