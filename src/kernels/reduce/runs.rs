//! Reducing runs, several at once. Some processors' memory delivers three streams a third faster than one. Others lose
//! as much unless each stream reads straight through a part of its own.

use std::array::from_fn;

use super::{BLOCK, LANES, Monoid, Reduction};
use crate::Meter;
use crate::number::Number;
use crate::simd::Quad;
use crate::strided::pieces;

/// Three streams of four accumulators still fit the registers of x86-64.
pub(super) const STREAMS: usize = 3;

pub(super) fn totals<W: Number, M: Monoid<W>>(
    totals: &mut [W],
    job: &Reduction,
    monoid: M,
    is_blocked: bool,
    meter: &mut Meter,
) -> Option<()> {
    totals.fill(M::IDENTITY);
    if M::HAS_ORDER && !is_blocked {
        let mut lines = job.runs::<W>();
        for (run, total) in totals.iter_mut().enumerate() {
            for block in pieces(job.terms.len(), BLOCK) {
                let [terms] = lines.read([job.cells.cell(job.x.first(), run)], block);
                *total = terms.iter().fold(*total, |total, &term| M::join(total, term));
                meter.count(terms.len())?;
            }
        }
        return Some(());
    }
    by_blocks(job, monoid, meter, &mut |block| totals[block.run] = M::join(totals[block.run], block.total))?;
    monoid.enter_all(totals);
    Some(())
}

pub(super) struct Block<W> {
    /// A stream has one run at a time, and gives its blocks in order.
    pub stream: usize,
    pub run: usize,
    /// The position of its first term.
    pub start: usize,
    pub total: W,
}

/// Cuts each run into blocks, and tells `hear` of each.
pub(super) fn by_blocks<W: Number, M: Monoid<W>>(
    job: &Reduction,
    monoid: M,
    meter: &mut Meter,
    hear: &mut dyn FnMut(Block<W>),
) -> Option<()> {
    let (runs, length) = (job.cells.len(), job.terms.len());
    let first_of = |run| job.cells.cell(job.x.first(), run);
    let mut lines = job.runs::<W>();
    let runs_each = runs / STREAMS;
    for turn in 0..runs_each {
        let together: [usize; STREAMS] = from_fn(|stream| turn + stream * runs_each);
        for block in pieces(length, BLOCK) {
            let totals = totals_of_pieces(monoid, lines.read(together.map(first_of), block.clone()));
            for (stream, total) in totals.into_iter().enumerate() {
                hear(Block { stream, run: together[stream], start: block.start, total });
            }
            meter.count(STREAMS * block.len())?;
        }
    }
    // The streams share each run that is left, where its blocks all lie alike.
    let blocks_each = if job.terms.outer.is_empty() { length / BLOCK / STREAMS } else { 0 };
    for run in STREAMS * runs_each..runs {
        let mut shared = Vec::with_capacity(blocks_each);
        for turn in 0..blocks_each {
            let firsts = from_fn(|stream| job.terms.cell(first_of(run), (turn + stream * blocks_each) * BLOCK));
            shared.push(totals_of_pieces::<W, M, STREAMS>(monoid, lines.read(firsts, 0..BLOCK)));
            meter.count(STREAMS * BLOCK)?;
        }
        for (number, block) in pieces(length, BLOCK).enumerate() {
            let start = block.start;
            let total = if number < STREAMS * blocks_each {
                shared[number % blocks_each][number / blocks_each]
            } else {
                meter.count(block.len())?;
                totals_of_pieces(monoid, lines.read([first_of(run)], block))[0]
            };
            hear(Block { stream: 0, run, start, total });
        }
    }
    Some(())
}

/// The total of each piece, as one block of the blocked order, and still flipped. The pieces have one length.
#[inline(never)]
pub(crate) fn totals_of_pieces<W: Number, M: Monoid<W>, const N: usize>(monoid: M, pieces: [&[W]; N]) -> [W; N] {
    // Where the order is free, fewer accumulators leave registers for the rest.
    let accumulators = if M::HAS_ORDER || N == 1 { 4 } else { 2 };
    let count = pieces[0].len() / LANES;
    let wholes: [_; N] = from_fn(|piece| &pieces[piece].as_chunks::<LANES>().0[..count]);
    let mut quads = [[Quad::splat(M::IDENTITY); 4]; N];
    for at in 0..count {
        for (quads, whole) in quads.iter_mut().zip(wholes) {
            for (number, terms) in Quad::load_several::<4>(&whole[at]).into_iter().enumerate() {
                quads[number % accumulators] = monoid.absorb(quads[number % accumulators], terms);
            }
        }
    }
    from_fn(|piece| across_lanes(monoid, quads[piece], &pieces[piece][LANES * count..]))
}

#[inline(always)]
fn across_lanes<W: Number, M: Monoid<W>>(monoid: M, mut quads: [Quad<W>; 4], rest: &[W]) -> W {
    if !rest.is_empty() {
        let terms = Quad::load_several::<4>(&padded(rest, monoid.enter(M::IDENTITY)));
        quads = from_fn(|at| monoid.absorb(quads[at], terms[at]));
    }
    let [a, b, c, d] = Quad::transposed(quads);
    let [a, b, c, d] = M::join_quads(M::join_quads(a, b), M::join_quads(c, d)).lanes();
    M::join(M::join(a, b), M::join(c, d))
}

#[inline(never)]
fn padded<W: Number>(terms: &[W], filler: W) -> [W; LANES] {
    from_fn(|lane| terms.get(lane).copied().unwrap_or(filler))
}
