//! Sums in the blocked order: blocks of [`BLOCK`] terms, each in [`LANES`] lanes, joining a running total.

use std::array::from_fn;

use crate::simd::Quad;
use crate::streams::{Columns, Pieces, by_sixteens, over_rows, over_runs};

pub const BLOCK: usize = 4096;
pub const LANES: usize = 16;

struct Add;

/// A lane starts at +0 and so never holds -0. Adding +0 for a term that is not there therefore changes nothing.
impl Pieces for Add {
    #[inline(never)]
    fn reduce<const N: usize>(&self, blocks: [&[f32]; N]) -> [f32; N] {
        let mut lanes = [[Quad::splat(0.0); 4]; N];
        by_sixteens(blocks, 0.0, |block, terms| lanes[block] = from_fn(|quad| lanes[block][quad].plus(terms[quad])));
        let pairwise = |[a, b, c, d]: [f32; 4]| (a + b) + (c + d);
        from_fn(|block| pairwise(from_fn(|quad| pairwise(lanes[block][quad].floats()))))
    }
}

impl Columns for Add {
    const HAS_ORDER: bool = true;

    #[inline(always)]
    fn absorb<const N: usize>(&self, sums: Quad, rows: [Quad; N]) -> Quad {
        rows.into_iter().fold(sums, Quad::plus)
    }
}

/// Adds each run of `x` to its entry of `totals`.
pub fn sums_of_runs(totals: &mut [f32], x: &[f32]) {
    over_runs(x, x.len() / totals.len(), &Add, |_, run, _, block| totals[run] += block);
}

/// Adds the rows of `x` that begin at `starts`, one after another.
pub fn add_rows(sums: &mut [f32], x: &[f32], starts: &[usize]) {
    over_rows(sums, x, starts, &Add);
}

/// Adds each column of `x` to its entry of `totals`.
pub fn sums_of_columns(totals: &mut [f32], x: &[f32]) {
    /// Columns are taken this many at a time, so that their lanes stay in the cache.
    const STRIP: usize = 2048;
    let width = totals.len();
    let (mut lanes, mut starts) = (vec![0.0; LANES * STRIP.min(width)], Vec::new());
    for block in x.chunks(BLOCK.saturating_mul(width)) {
        for (left, totals) in (0..).step_by(STRIP).zip(totals.chunks_mut(STRIP)) {
            let strip = totals.len();
            lanes.fill(0.0);
            for (number, lane) in lanes.chunks_exact_mut(strip).take(LANES).enumerate() {
                starts.clear();
                starts.extend((number..block.len() / width).step_by(LANES).map(|row| row * width + left));
                add_rows(lane, block, &starts);
            }
            for gap in (0..LANES.ilog2()).map(|level| strip << level) {
                for pair in lanes[..LANES * strip].chunks_exact_mut(2 * gap) {
                    let (into, from) = pair.split_at_mut(gap);
                    add_rows(&mut into[..strip], from, &[0]);
                }
            }
            add_rows(totals, &lanes, &[0]);
        }
    }
}

/// Appends the running sum of each run of `x`.
pub fn running_sums(sums: &mut Vec<f32>, x: &[f32], length: usize) {
    /// Each addition waits for the one before, so four runs go side by side while they fit the cache.
    const LONGEST: usize = 1 << 14;
    let mut rest = x;
    if length <= LONGEST {
        let (mut done, groups) = (vec![0.0; 4 * length], x.chunks_exact(4 * length));
        rest = groups.remainder();
        for group in groups {
            four_running_sums(&mut done, group);
            sums.extend_from_slice(&done);
        }
    }
    for run in rest.chunks_exact(length) {
        let mut total = 0.0;
        sums.extend(run.iter().map(|x| {
            total += x;
            total
        }));
    }
}

#[inline(never)]
fn four_running_sums(sums: &mut [f32], x: &[f32]) {
    let (length, count) = (x.len() / 4, x.len() / 16);
    let runs: [_; 4] = from_fn(|run| &x[run * length..].as_chunks().0[..count]);
    let (mut parts, mut totals) = (sums.chunks_exact_mut(length), Quad::splat(0.0));
    let parts: [_; 4] = from_fn(|_| &mut parts.next().unwrap_or_default().as_chunks_mut().0[..count]);
    for at in 0..count {
        let columns = Quad::transposed(from_fn(|run| Quad::of(&runs[run][at])));
        let rows = Quad::transposed(from_fn(|column| {
            totals = totals.plus(columns[column]);
            totals
        }));
        (0..4).for_each(|run| parts[run][at] = rows[run].floats());
    }
    for (run, mut total) in totals.floats().into_iter().enumerate() {
        for at in run * length + 4 * count..(run + 1) * length {
            total += x[at];
            sums[at] = total;
        }
    }
}
