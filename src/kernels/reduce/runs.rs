//! Reducing runs, several at once. Some processors' memory delivers three streams a third faster than one. Others lose
//! as much unless each stream reads straight through a part of its own.

use std::array::from_fn;

use super::{BLOCK, LANES, Loops, Monoid, Reduction};
use crate::Meter;
use crate::buffer::{fill, filled};
use crate::number::Number;
use crate::simd::Quad;
use crate::strided::pieces;

/// Three streams of four accumulators still fit the registers of x86-64.
pub(super) const STREAMS: usize = 3;

pub(super) fn totals<W: Number>(
    totals: &mut [W],
    job: &Reduction,
    loops: &Loops<W>,
    is_blocked: bool,
    meter: &mut Meter,
) -> Option<()> {
    fill(totals, loops.identity);
    if loops.has_order && !is_blocked {
        let mut lines = job.runs::<W>();
        for (run, total) in totals.iter_mut().enumerate() {
            for block in pieces(job.terms.len(), BLOCK) {
                let [terms] = lines.read([job.cells.cell(job.x.first(), run)], block);
                *total = (loops.one_by_one)(*total, terms);
                meter.count(terms.len())?;
            }
        }
        return Some(());
    }
    let of_one = |piece: [&[W]; 1]| [((loops.of_piece)(loops.flip, piece)[0], 0)];
    let of_several = |pieces: [&[W]; STREAMS]| match loops.of_pieces {
        Some(of_pieces) => of_pieces(loops.flip, pieces).map(|total| (total, 0)),
        None => from_fn(|stream| of_one([pieces[stream]])[0]),
    };
    by_blocks(job, (&of_one, &of_several), meter, &mut |block| {
        totals[block.run] = (loops.join)(totals[block.run], block.result.0);
    })?;
    loops.flip_all(totals);
    Some(())
}

/// A total, or a peak and its position within its block.
pub(super) type Outcome<W> = (W, usize);

pub(super) struct Block<W> {
    /// A stream has one run at a time, and gives its blocks in order.
    pub stream: usize,
    pub run: usize,
    /// The position of its first term.
    pub start: usize,
    pub result: Outcome<W>,
}

/// Gives a result for each of `N` pieces of one length.
type OfPieces<'a, W, const N: usize> = &'a dyn Fn([&[W]; N]) -> [Outcome<W>; N];

/// Cuts each run into blocks, and tells `hear` of each.
#[inline(never)]
pub(super) fn by_blocks<W: Number>(
    job: &Reduction,
    (of_one, of_several): (OfPieces<W, 1>, OfPieces<W, STREAMS>),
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
            let results = of_several(lines.read(together.map(first_of), block.clone()));
            for (stream, result) in results.into_iter().enumerate() {
                hear(Block { stream, run: together[stream], start: block.start, result });
            }
            meter.count(STREAMS * block.len())?;
        }
    }
    // The streams share each run that is left, where its blocks all lie alike.
    let blocks_each = if job.terms.outer.is_empty() { length / BLOCK / STREAMS } else { 0 };
    for run in STREAMS * runs_each..runs {
        let mut shared = filled(blocks_each, [(W::ZERO, 0); STREAMS]);
        for (turn, results) in shared.iter_mut().enumerate() {
            let firsts = from_fn(|stream| job.terms.cell(first_of(run), (turn + stream * blocks_each) * BLOCK));
            *results = of_several(lines.read(firsts, 0..BLOCK));
            meter.count(STREAMS * BLOCK)?;
        }
        for (number, block) in pieces(length, BLOCK).enumerate() {
            let start = block.start;
            let result = if number < STREAMS * blocks_each {
                shared[number % blocks_each][number / blocks_each]
            } else {
                meter.count(block.len())?;
                of_one(lines.read([first_of(run)], block))[0]
            };
            hear(Block { stream: 0, run, start, result });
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
    from_fn(|piece| across_lanes(monoid, &{ quads[piece] }, &pieces[piece][LANES * count..]))
}

#[inline(never)]
fn across_lanes<W: Number, M: Monoid<W>>(monoid: M, quads: &[Quad<W>; 4], rest: &[W]) -> W {
    let mut quads = *quads;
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
    let mut lanes = [filler; LANES];
    lanes[..terms.len()].copy_from_slice(terms);
    lanes
}
