//! Running sums, first term to last.

use std::array::from_fn;

use zerocopy::IntoBytes;

use crate::buffer::filled;
use crate::lines::Lines;
use crate::number::{Number, with_number};
use crate::simd::Quad;
use crate::strided::pieces;
use crate::{BLOCK, Buffer, Format, Strided};

/// Appends the running sums of `x` along `axis`. They are made in its working format, and stored in the format `to`.
/// `None` when memory is short.
pub fn running_sums(into: &mut Buffer, to: Format, x: &Strided, axis: usize) -> Option<()> {
    let is_last = x.shape[axis + 1..].iter().all(|&size| size == 1);
    if !is_last {
        return with_number!(x.format.working(), W => down_rows::<W>(into, to, x, axis));
    }
    with_number!(x.format.working(), W => along_runs::<W>(into, to, x, axis));
    Some(())
}

fn down_rows<W: Number>(into: &mut Buffer, to: Format, x: &Strided, axis: usize) -> Option<()> {
    let rows = x.walk(0..=axis);
    let mut lines = Lines::new(x, &x.walk(axis + 1..x.shape.len()), W::FORMAT);
    let width = lines.walk.len();
    let mut sums = Vec::new();
    sums.try_reserve_exact(width).ok()?;
    for row in 0..rows.len() {
        if row % x.shape[axis] == 0 {
            sums.clear();
            sums.resize(width, W::ZERO);
        }
        for columns in pieces(width, BLOCK) {
            let [terms] = lines.read([rows.cell(x.first(), row)], columns.clone());
            let sums = &mut sums[columns];
            sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum = sum.plus(term));
            into.extend_converted(to, sums.as_bytes(), W::FORMAT);
        }
    }
    Some(())
}

fn along_runs<W: Number>(into: &mut Buffer, to: Format, x: &Strided, axis: usize) {
    let (runs, length) = (x.walk(0..axis), x.shape[axis]);
    let mut lines = Lines::new(x, &x.walk([axis]), W::FORMAT);
    let mut sums = filled(4 * length.min(BLOCK), W::ZERO);
    // Each addition waits for the one before, so four runs go side by side while they fit the cache.
    let fours = if length <= BLOCK { runs.len() / 4 } else { 0 };
    for four in 0..fours {
        four_runs(&mut sums, lines.read(runs.cells(x.first(), 4 * four..4 * four + 4), 0..length));
        into.extend_converted(to, sums.as_bytes(), W::FORMAT);
    }
    for run in 4 * fours..runs.len() {
        let mut total = W::ZERO;
        for block in pieces(length, BLOCK) {
            let [terms] = lines.read([runs.cell(x.first(), run)], block);
            total = one_run(&mut sums, terms, total);
            into.extend_converted(to, sums[..terms.len()].as_bytes(), W::FORMAT);
        }
    }
}

#[inline(never)]
fn one_run<W: Number>(sums: &mut [W], terms: &[W], mut total: W) -> W {
    for (sum, &term) in sums.iter_mut().zip(terms) {
        total = total.plus(term);
        *sum = total;
    }
    total
}

#[inline(never)]
fn four_runs<W: Number>(sums: &mut [W], runs: [&[W]; 4]) {
    let length = runs[0].len();
    let count = length / 4;
    let wholes: [_; 4] = from_fn(|run| &runs[run].as_chunks().0[..count]);
    let mut parts = sums.chunks_exact_mut(length);
    let parts: [_; 4] = from_fn(|_| &mut parts.next().unwrap_or_default().as_chunks_mut().0[..count]);
    let mut totals = Quad::splat(W::ZERO);
    for at in 0..count {
        let columns = Quad::transposed(from_fn(|run| Quad::load(&wholes[run][at])));
        let rows = Quad::transposed(from_fn(|column| {
            totals = totals.plus(columns[column]);
            totals
        }));
        (0..4).for_each(|run| rows[run].store(&mut parts[run][at]));
    }
    for (run, total) in totals.lanes().into_iter().enumerate() {
        one_run(&mut sums[run * length + 4 * count..], &runs[run][4 * count..], total);
    }
}
