//! The k largest of each run. A NaN ranks last, and of equals the first ranks higher.

use std::cmp::Reverse;

use crate::lines::Lines;
use crate::number::{Number, with_number};
use crate::reduce::{Monoid, Peak, first_reaching};
use crate::simd::Quad;
use crate::strided::pieces;
use crate::{BLOCK, End, Strided};

/// The better of two elements is the less.
type Ranked = (Reverse<i64>, usize);

/// Appends the positions of the `k` largest along the last axis, largest first. `k` is from 1 to that axis's size.
pub fn top_k(places: &mut Vec<usize>, x: &Strided, k: usize) {
    with_number!(x.format.working(), W => top_k_of::<W>(places, x, k))
}

fn top_k_of<W: Number>(places: &mut Vec<usize>, x: &Strided, k: usize) {
    let last = x.shape.len() - 1;
    let runs = x.walk(0..last);
    let mut lines = Lines::new(x, &x.walk([last]), W::FORMAT);
    let peak = Peak::<W>::towards(End::Greatest);
    let (mut leaders, mut peaks) = (Vec::new(), Vec::new());
    for run in 0..runs.len() {
        let mut bar = W::LOWEST;
        for block in pieces(x.shape[last], 16 * BLOCK) {
            let [elements] = lines.read::<W, 1>([runs.cell(x.first(), run)], block.clone());
            bar = bar.or_greater(bar_for(elements, k, &mut peaks, peak));
            let mut at = 0;
            // Under no bar every element is a candidate, NaN too.
            let next =
                |rest: &[W]| if bar > W::LOWEST { first_reaching(peak, rest, bar) } else { rest.first().map(|_| 0) };
            while let Some(skipped) = next(&elements[at..]) {
                at += skipped;
                offer(&mut leaders, k, (Reverse(elements[at].rank()), block.start + at));
                at += 1;
            }
        }
        announce(places, &mut leaders, k);
    }
}

/// A value that `k` elements reach, and few more do: with the elements laid out in columns, the kth highest peak.
fn bar_for<W: Number>(elements: &[W], k: usize, peaks: &mut Vec<W>, peak: Peak<W>) -> W {
    const MOST_WORTH_A_BAR: usize = 256;
    if k > MOST_WORTH_A_BAR || elements.len() < 8 * k {
        return W::LOWEST;
    }
    peaks.clear();
    peaks.resize(4 * k, W::LOWEST);
    for row in elements.chunks_exact(4 * k) {
        for (so_far, terms) in peaks.as_chunks_mut().0.iter_mut().zip(row.as_chunks().0) {
            peak.absorb(Quad::load(so_far), Quad::load(terms)).store(so_far);
        }
    }
    let count_reaching = |bar: W| peaks.iter().map(|&other| u32::from(other >= bar)).sum::<u32>() as usize;
    peaks.iter().fold(W::LOWEST, |best, &bar| if bar > best && count_reaching(bar) >= k { bar } else { best })
}

#[inline(never)]
fn offer(leaders: &mut Vec<Ranked>, k: usize, candidate: Ranked) {
    if leaders.len() >= k.saturating_mul(2).max(1024) {
        keep_best(leaders, k);
    }
    leaders.push(candidate);
}

#[inline(never)]
fn announce(places: &mut Vec<usize>, leaders: &mut Vec<Ranked>, k: usize) {
    keep_best(leaders, k);
    places.extend(leaders.drain(..).map(|(_, place)| place));
}

#[inline(never)]
fn keep_best(leaders: &mut Vec<Ranked>, k: usize) {
    leaders.sort_unstable();
    leaders.truncate(k);
}
