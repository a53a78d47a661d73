//! Where the greatest or the least term lies.

use std::array::from_fn;

use super::rows::{ROWS, STRIP};
use super::runs::{Block, Outcome, STREAMS, by_blocks};
use super::{BLOCK, Monoid, Peak, Reduction};
use crate::Meter;
use crate::buffer::filled;
use crate::number::Number;
use crate::simd::Quad;
use crate::strided::pieces;

/// The first place of an element that is at least `bar` once it is flipped.
#[inline(never)]
pub(crate) fn first_reaching<W: Number>(peak: Peak<W>, x: &[W], bar: W) -> Option<usize> {
    let (sixteens, rest) = x.as_chunks::<16>();
    for (number, sixteen) in sixteens.iter().enumerate() {
        let reaching =
            |at: usize| Quad::load(&sixteen.as_chunks().0[at]).xor(Quad::splat(peak.flip())).at_least(Quad::splat(bar));
        let lanes = (0..4).fold(0, |lanes, at| lanes | reaching(at) << (4 * at));
        if lanes != 0 {
            return Some(16 * number + lanes.trailing_zeros() as usize);
        }
    }
    Some(16 * sixteens.len() + rest.iter().position(|&x| peak.enter(x) >= bar)?)
}

/// The position that stands for a block of NaN alone.
const NOWHERE: usize = usize::MAX;

pub(super) fn in_runs<W: Number>(places: &mut [i64], job: &Reduction, peak: Peak<W>, meter: &mut Meter) -> Option<()> {
    let of_several = |pieces: [&[W]; STREAMS]| winners(peak, pieces);
    let mut leaders = [None; STREAMS];
    by_blocks(job, (&|piece| winners(peak, piece), &of_several), meter, &mut |Block { stream, run, start, result }| {
        let (value, at) = result;
        if start == 0 {
            leaders[stream] = None;
            places[run] = 0;
        }
        if at != NOWHERE && leaders[stream].is_none_or(|leader| value > leader) {
            leaders[stream] = Some(value);
            places[run] = (start + at) as i64;
        }
    })
}

/// The peaks so far are noted after each stretch of this many terms, so that only one stretch is read a second time.
const STRETCH: usize = 128;

/// Each piece's peak, still flipped, and its first place.
#[inline(never)]
fn winners<W: Number, const N: usize>(peak: Peak<W>, pieces: [&[W]; N]) -> [Outcome<W>; N] {
    let count = (pieces[0].len() / 16).min(BLOCK / 16);
    let wholes: [_; N] = from_fn(|piece| &pieces[piece].as_chunks::<16>().0[..count]);
    let mut quads = [[Quad::splat(W::LOWEST); 2]; N];
    let mut noted = [[Quad::splat(W::LOWEST); BLOCK / STRETCH]; N];
    for at in 0..count {
        for piece in 0..N {
            let [a, b, c, d] = Quad::load_several(&wholes[piece][at]);
            let [even, odd] = quads[piece];
            quads[piece] = [peak.absorb(peak.absorb(even, a), c), peak.absorb(peak.absorb(odd, b), d)];
        }
        if (at + 1) % (STRETCH / 16) == 0 {
            (0..N).for_each(|piece| noted[piece][at * 16 / STRETCH] = quads[piece][0].or_greater(quads[piece][1]));
        }
    }
    from_fn(|piece| winner(peak, pieces[piece], &noted[piece][..count * 16 / STRETCH]))
}

#[inline(never)]
fn winner<W: Number>(peak: Peak<W>, terms: &[W], noted: &[Quad<W>]) -> Outcome<W> {
    let lanes = noted.last().map_or([W::LOWEST; 4], |quad| quad.lanes());
    let rest = terms[STRETCH * noted.len()..].iter().map(|&x| peak.enter(x));
    let best = rest.fold(lanes.into_iter().fold(W::LOWEST, W::or_greater), W::or_greater);
    let from = STRETCH * noted.partition_point(|so_far| so_far.at_least(Quad::splat(best)) == 0);
    (best, first_reaching(peak, &terms[from..], best).map_or(NOWHERE, |at| from + at))
}

pub(super) fn in_rows<W: Number>(places: &mut [i64], job: &Reduction, peak: Peak<W>, meter: &mut Meter) -> Option<()> {
    let length = job.terms.len();
    let mut rows = job.rows::<W>();
    let mut runs = job.runs::<W>();
    for strip in job.cells.blocks(STRIP) {
        let mut peaks = filled(strip.len(), W::LOWEST);
        let mut leaders = filled(strip.len(), 0);
        for band in pieces(length, ROWS) {
            let rows = rows.read(job.terms.cells(job.x.first(), band.clone()), strip.clone());
            take_band(&mut peaks, &mut leaders, rows, band.start as u32, peak);
            meter.count(band.len() * strip.len())?;
        }
        for ((cell, &best), &leader) in strip.zip(&peaks).zip(&leaders) {
            places[cell] = leader.into();
            // Nothing rose above the lowest value, which may yet come after a NaN.
            if best == W::LOWEST {
                let search = |block: std::ops::Range<usize>| {
                    let start = block.start;
                    Some(
                        start + first_reaching(peak, runs.read([job.cells.cell(job.x.first(), cell)], block)[0], best)?,
                    )
                };
                places[cell] = pieces(length, BLOCK).find_map(search).unwrap_or(0) as i64;
            }
        }
    }
    Some(())
}

/// A band's winner comes after as many rows as leave the peak so far below the band's. The compiler makes SIMD of it.
#[inline(never)]
fn take_band<W: Number>(peaks: &mut [W], leaders: &mut [u32], rows: [&[W]; ROWS], top: u32, peak: Peak<W>) {
    let count = peaks.len();
    let rows: [_; ROWS] = from_fn(|row| &rows[row][..count]);
    for (at, leader) in leaders[..count].iter_mut().enumerate() {
        let mut best = peaks[at];
        let so_far: [W; ROWS] = from_fn(|row| {
            best = best.or_greater(peak.enter(rows[row][at]));
            best
        });
        let winner = so_far[..ROWS - 1].iter().fold(top, |winner, &earlier| winner + u32::from(earlier < best));
        *leader = (*leader).max(if peaks[at] < best { winner } else { 0 });
        peaks[at] = best;
    }
}
