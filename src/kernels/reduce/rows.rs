//! Reducing rows, column by column.

use std::array::from_fn;

use super::{BLOCK, LANES, Loops, Monoid, Reduction};
use crate::buffer::{fill, filled, typed};
use crate::lines::Lines;
use crate::number::Number;
use crate::simd::Quad;
use crate::strided::pieces;
use crate::windows::{span, spans};
use crate::{Buffer, Meter};

/// Columns are taken this many at a time, so that their results stay in the cache.
pub(super) const STRIP: usize = 2048;
/// The rows that are read at once.
pub(super) const ROWS: usize = 8;

pub(super) fn totals<W: Number>(
    into: &mut Buffer,
    job: &Reduction,
    loops: &Loops<W>,
    is_blocked: bool,
    meter: &mut Meter,
) -> Option<()> {
    let length = job.terms.len();
    let is_blocked = is_blocked && loops.has_order;
    let width = job.cells.inner.size;
    let (mut firsts, mut offsets) = (Vec::new(), Vec::new());
    let has_windows = job.has_windows() && !is_blocked;
    if let Some(of_few_rows) = loops.of_few_rows.filter(|_| has_windows && job.x.format == W::FORMAT) {
        job.terms.list(0, 0..length, &mut offsets);
        let runs = job.cells.without_inner();
        for batch in pieces(runs.len(), BLOCK.div_ceil(width)) {
            runs.list(job.x.first(), batch, &mut firsts);
            of_few_rows(loops.flip, into.grow_by(firsts.len() * width), typed(job.x.bytes), &firsts, &offsets);
            meter.count((firsts.len() * width).saturating_mul(length))?;
        }
        return Some(());
    }
    let mut lines = job.rows::<W>();
    let mut lanes = filled(if is_blocked { LANES * STRIP.min(job.cells.len()) } else { 0 }, W::ZERO);
    for strip in job.cells.blocks(STRIP) {
        let totals = into.grow_by::<W>(strip.len());
        fill(totals, loops.identity);
        for block in pieces(length, BLOCK) {
            if strip.start == 0 || length > BLOCK {
                job.terms.list(job.x.first(), block, &mut firsts);
            }
            meter.count(firsts.len() * strip.len())?;
            match is_blocked {
                true => {
                    absorb_block(totals, &mut lanes[..LANES * strip.len()], &mut lines, strip.start, &firsts, loops)
                }
                false => absorb(totals, &mut lines, strip.start, &firsts, loops),
            }
        }
        loops.flip_all(totals);
    }
    Some(())
}

/// [`absorb`] for one block of the blocked order.
fn absorb_block<W: Number>(
    totals: &mut [W],
    lanes: &mut [W],
    lines: &mut Lines,
    left: usize,
    firsts: &[usize],
    loops: &Loops<W>,
) {
    let width = totals.len();
    fill(lanes, loops.identity);
    for (number, lane) in lanes.chunks_exact_mut(width).enumerate() {
        absorb(lane, lines, left, &of_lane(firsts, number), loops);
    }
    let mut gap = width;
    while gap < lanes.len() {
        for pair in lanes.chunks_exact_mut(2 * gap) {
            let (lane, other) = pair.split_at_mut(gap);
            (loops.take_row)(loops.flip, &mut lane[..width], other);
        }
        gap *= 2;
    }
    (loops.take_row)(loops.flip, totals, lanes);
}

#[inline(never)]
fn of_lane(firsts: &[usize], lane: usize) -> Vec<usize> {
    firsts.iter().copied().skip(lane).step_by(LANES).collect()
}

/// Takes the rows that begin at `firsts` into `results`, which stands for the columns from `left` on.
#[inline(never)]
pub(super) fn absorb<W: Number>(results: &mut [W], lines: &mut Lines, left: usize, firsts: &[usize], loops: &Loops<W>) {
    let columns = left..left + results.len();
    let mut rest = firsts;
    if let Some(take_rows) = loops.take_rows {
        let turns = firsts.len() / ROWS;
        rest = &firsts[ROWS * turns..];
        // Where the order is free, each stream reads straight through a part of its own.
        let (per_turn, per_stream) = if loops.has_order { (ROWS, 1) } else { (1, turns) };
        for turn in 0..turns {
            let rows = lines.read(from_fn(|stream| firsts[turn * per_turn + stream * per_stream]), columns.clone());
            let done = take_rows(loops.flip, results, rows);
            if done < results.len() {
                rows.iter().for_each(|row| (loops.take_row)(loops.flip, &mut results[done..], &row[done..]));
            }
        }
    }
    rest.iter().for_each(|&first| (loops.take_row)(loops.flip, results, lines.read([first], columns.clone())[0]));
}

/// The compiler makes SIMD of it.
pub(super) fn take_row<W: Number, M: Monoid<W>>(flip: W, results: &mut [W], row: &[W]) {
    results.iter_mut().zip(row).for_each(|(result, &x)| *result = M::join(*result, M::flipping(flip).enter(x)));
}

/// Takes in as many columns as fill quads, and says how many that is.
pub(super) fn take_rows<W: Number, M: Monoid<W>>(flip: W, results: &mut [W], rows: [&[W]; ROWS]) -> usize {
    let quads = results.as_chunks_mut::<4>().0;
    let count = quads.len();
    let wholes: [_; ROWS] = from_fn(|row| &rows[row].as_chunks::<4>().0[..count]);
    for at in 0..count {
        let absorb = |so_far, row: &[[W; 4]]| M::flipping(flip).absorb(so_far, Quad::load(&row[at]));
        wholes.into_iter().fold(Quad::load(&quads[at]), absorb).store(&mut quads[at]);
    }
    4 * count
}

/// Writes a run of totals for each of `firsts`, whose rows lie at `offsets` from there.
pub(super) fn of_few_rows<W: Number, M: Monoid<W>>(
    flip: W,
    totals: &mut [W],
    x: &[W],
    firsts: &[usize],
    offsets: &[usize],
) {
    let monoid = M::flipping(flip);
    // A browser would build the constant anew at every turn of the loop, if it could see that it was one.
    let identity = std::hint::black_box(Quad::splat(M::IDENTITY));
    for (totals, &first) in totals.chunks_exact_mut(totals.len() / firsts.len()).zip(firsts) {
        for left in spans(totals.len()) {
            let mut quads = [identity; 4];
            for &offset in offsets {
                let terms = span(x, first + left, offset);
                quads = from_fn(|at| monoid.absorb(quads[at], Quad::load(&terms[at])));
            }
            Quad::store_several::<4>(from_fn(|at| quads[at].xor(Quad::splat(monoid.flip()))), &mut totals[left..]);
        }
    }
}
