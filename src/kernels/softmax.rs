//! Softmax, with all of its stages done on one run while that is in the cache.

use crate::exp::shifted_exps;
use crate::{BLOCK, End, extremes_of_runs, sums_of_runs};

/// Appends the probabilities of each run of `x`, and writes its maximum and the sum of its exponentials.
/// A sum is blocked if `is_blocked`, and sequential otherwise.
pub fn softmax(probabilities: &mut Vec<f32>, maxima: &mut [f32], sums: &mut [f32], x: &[f32], is_blocked: bool) {
    let length = x.len() / maxima.len();
    let (runs_at_once, mut buffer) = ((3 * BLOCK / length).clamp(1, 3), vec![0.0; length.min(BLOCK)]);
    let groups = maxima.chunks_mut(runs_at_once).zip(sums.chunks_mut(runs_at_once));
    for (group, (maxima, sums)) in x.chunks(runs_at_once * length).zip(groups) {
        maxima.fill(End::Greatest.start());
        extremes_of_runs(End::Greatest, maxima, group);
        for ((run, &max), sum) in group.chunks_exact(length).zip(&*maxima).zip(sums) {
            let start = probabilities.len();
            *sum = 0.0;
            for block in run.chunks(BLOCK) {
                let exps = &mut buffer[..block.len()];
                shifted_exps(exps, block, max);
                match is_blocked {
                    true => sums_of_runs(std::slice::from_mut(sum), exps),
                    false => *sum = exps.iter().fold(*sum, |sum, exp| sum + exp),
                }
                match length <= BLOCK {
                    true => append_divided(probabilities, exps, *sum),
                    false => probabilities.extend_from_slice(exps),
                }
            }
            if length > BLOCK {
                probabilities[start..].iter_mut().for_each(|exp| *exp /= *sum);
            }
        }
    }
}

/// Writes the exponentials that [`softmax`] divided, given the maxima that it found.
pub fn softmax_exps(exps: &mut [f32], maxima: &[f32], x: &[f32]) {
    let length = x.len() / maxima.len();
    for ((exps, run), &max) in exps.chunks_mut(length).zip(x.chunks(length)).zip(maxima) {
        exps.chunks_mut(BLOCK).zip(run.chunks(BLOCK)).for_each(|(exps, block)| shifted_exps(exps, block, max));
    }
}

#[inline(never)]
fn append_divided(quotients: &mut Vec<f32>, values: &[f32], divisor: f32) {
    quotients.extend(values.iter().map(|value| value / divisor));
}
