//! Reducing rows, column by column.

use std::array::from_fn;

use super::{BLOCK, LANES, Monoid, Reduction};
use crate::buffer::typed;
use crate::lines::Lines;
use crate::number::Number;
use crate::simd::Quad;
use crate::strided::pieces;
use crate::windows::{SPAN, by_spans, span};
use crate::{Buffer, Meter};

/// Columns are taken this many at a time, so that their results stay in the cache.
pub(super) const STRIP: usize = 2048;

pub(super) fn totals<W: Number, M: Monoid<W>>(
    into: &mut Buffer,
    job: &Reduction,
    monoid: M,
    is_blocked: bool,
    meter: &mut Meter,
) -> Option<()> {
    const FEW: usize = 32;
    let length = job.terms.len();
    let is_blocked = is_blocked && M::HAS_ORDER;
    let are_cells_adjacent = job.cells.inner.stride == 1 && job.cells.inner.size >= SPAN;
    if length <= FEW && !is_blocked && are_cells_adjacent && job.x.format == W::FORMAT {
        return few_rows(into, job, monoid, meter);
    }
    let mut lines = job.rows::<W>();
    let (mut firsts, mut of_lane, mut lanes) = (Vec::new(), Vec::new(), Vec::new());
    for strip in job.cells.blocks(STRIP) {
        let width = strip.len();
        let totals = into.grow_by::<W>(width);
        totals.fill(M::IDENTITY);
        for block in pieces(length, BLOCK) {
            if strip.start == 0 || length > BLOCK {
                job.terms.list(job.x.first(), block, &mut firsts);
            }
            meter.count(firsts.len() * width)?;
            if !is_blocked {
                absorb(totals, &mut lines, strip.start, &firsts, monoid);
                continue;
            }
            lanes.clear();
            lanes.resize(LANES * width, M::IDENTITY);
            for (number, lane) in lanes.chunks_exact_mut(width).enumerate() {
                of_lane.clear();
                of_lane.extend(firsts.iter().skip(number).step_by(LANES));
                absorb(lane, &mut lines, strip.start, &of_lane, monoid);
            }
            for gap in (0..LANES.ilog2()).map(|level| width << level) {
                for pair in lanes.chunks_exact_mut(2 * gap) {
                    let (lane, other) = pair.split_at_mut(gap);
                    together(&mut lane[..width], [other], monoid);
                }
            }
            together(totals, [&lanes], monoid);
        }
        monoid.enter_all(totals);
    }
    Some(())
}

fn few_rows<W: Number, M: Monoid<W>>(into: &mut Buffer, job: &Reduction, monoid: M, meter: &mut Meter) -> Option<()> {
    let width = job.cells.inner.size;
    let (mut offsets, mut firsts) = (Vec::new(), Vec::new());
    job.terms.list(0, 0..job.terms.len(), &mut offsets);
    let runs = job.cells.without_inner();
    for batch in pieces(runs.len(), BLOCK.div_ceil(width)) {
        runs.list(job.x.first(), batch, &mut firsts);
        let totals = into.grow_by::<W>(firsts.len() * width);
        few_rows_from(totals, typed(job.x.bytes), &firsts, &offsets, monoid);
        meter.count(totals.len().saturating_mul(offsets.len()))?;
    }
    Some(())
}

#[inline(never)]
fn few_rows_from<W: Number, M: Monoid<W>>(totals: &mut [W], x: &[W], firsts: &[usize], offsets: &[usize], monoid: M) {
    let flip = Quad::splat(monoid.flip());
    let identity = std::hint::black_box(Quad::splat(M::IDENTITY));
    for (totals, &first) in totals.chunks_exact_mut(totals.len() / firsts.len()).zip(firsts) {
        by_spans(totals, |left| {
            let mut quads = [identity; 4];
            for &offset in offsets {
                let terms = span(x, first + left, offset);
                quads = from_fn(|at| monoid.absorb(quads[at], terms[at]));
            }
            from_fn(|at| quads[at].xor(flip))
        });
    }
}

/// Takes the rows that begin at `firsts` into `results`, which stands for the columns from `left` on.
#[inline(never)]
pub(super) fn absorb<W: Number, M: Monoid<W>>(
    results: &mut [W],
    lines: &mut Lines,
    left: usize,
    firsts: &[usize],
    monoid: M,
) {
    const STREAMS: usize = 8;
    let columns = left..left + results.len();
    let turns = firsts.len() / STREAMS;
    for turn in 0..turns {
        let row = |stream| if M::HAS_ORDER { STREAMS * turn + stream } else { stream * turns + turn };
        together::<W, M, STREAMS>(results, lines.read(from_fn(|stream| firsts[row(stream)]), columns.clone()), monoid);
    }
    let (fours, rest) = firsts[STREAMS * turns..].as_chunks::<4>();
    fours.iter().for_each(|&firsts| together(results, lines.read(firsts, columns.clone()), monoid));
    rest.iter().for_each(|&first| together(results, lines.read([first], columns.clone()), monoid));
}

#[inline(never)]
fn together<W: Number, M: Monoid<W>, const N: usize>(results: &mut [W], rows: [&[W]; N], monoid: M) {
    let (quads, rest) = results.as_chunks_mut::<4>();
    let count = quads.len();
    let wholes: [_; N] = from_fn(|row| &rows[row].as_chunks::<4>().0[..count]);
    for at in 0..count {
        let absorb = |so_far, row: &[[W; 4]]| monoid.absorb(so_far, Quad::load(&row[at]));
        wholes.into_iter().fold(Quad::load(&quads[at]), absorb).store(&mut quads[at]);
    }
    if !rest.is_empty() {
        one_by_one(rest, &rows, 4 * count, monoid);
    }
}

#[inline(never)]
fn one_by_one<W: Number, M: Monoid<W>>(results: &mut [W], rows: &[&[W]], left: usize, monoid: M) {
    for (column, result) in (left..).zip(results) {
        *result = rows.iter().fold(*result, |so_far, row| M::join(so_far, monoid.enter(row[column])));
    }
}
