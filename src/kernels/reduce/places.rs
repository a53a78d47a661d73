//! Where the greatest or the least term lies.
#![expect(clippy::neg_cmp_op_on_partial_ord, reason = "A comparison with NaN is meant to fail.")]

use std::array::from_fn;

use super::rows::STRIP;
use super::runs::{Block, STREAMS, by_blocks};
use super::{BLOCK, Monoid, Peak, Reduction};
use crate::Meter;
use crate::number::Number;
use crate::simd::Quad;
use crate::strided::pieces;

/// Tells `hear` the place of each element that is at least `bar` once it is flipped, until `hear` returns false.
#[inline(never)]
pub(crate) fn each_reaching<W: Number>(peak: Peak<W>, x: &[W], bar: W, hear: &mut dyn FnMut(usize) -> bool) {
    let (sixteens, rest) = x.as_chunks::<16>();
    let lowest = std::hint::black_box(Quad::splat(W::LOWEST));
    let mut search = |left: usize, some: &[W]| (left..).zip(some).all(|(at, &x)| !(peak.enter(x) >= bar) || hear(at));
    for (number, sixteen) in sixteens.iter().enumerate() {
        let best = Quad::load_several::<4>(sixteen).into_iter().fold(lowest, |best, x| peak.absorb(best, x));
        if best.at_least(Quad::splat(bar)) != 0 && !search(16 * number, sixteen) {
            return;
        }
    }
    search(16 * sixteens.len(), rest);
}

/// Only the block that holds a run's peak is noted, and searched at the run's end. `places` starts as zeros.
pub(super) fn in_runs<W: Number>(places: &mut [i64], job: &Reduction, peak: Peak<W>, meter: &mut Meter) -> Option<()> {
    let length = job.terms.len();
    let mut lines = job.runs::<W>();
    let mut leaders = [(W::LOWEST, 0); STREAMS];
    by_blocks(job, peak, meter, &mut |Block { stream, run, start, total }| {
        if start == 0 || total > leaders[stream].0 {
            leaders[stream] = (total, start);
        }
        if length - start > BLOCK {
            return;
        }
        // A block of NaN alone has the lowest peak too, so the search may have to go on.
        let (best, from) = leaders[stream];
        for block in pieces(length, BLOCK).skip(from / BLOCK) {
            let mut found = None;
            let [terms] = lines.read([job.cells.cell(job.x.first(), run)], block.clone());
            each_reaching(peak, terms, best, &mut |at| found.replace(at).is_some());
            if let Some(at) = found {
                return places[run] = (block.start + at) as i64;
            }
        }
    })
}

pub(super) fn in_rows<W: Number>(places: &mut [i64], job: &Reduction, peak: Peak<W>, meter: &mut Meter) -> Option<()> {
    let length = job.terms.len();
    let mut lines = job.rows::<W>();
    let mut best = Vec::new();
    for strip in job.cells.blocks(STRIP) {
        best.clear();
        best.resize(strip.len(), W::UNRANKED);
        for band in pieces(length, BAND) {
            // The last band is filled up with its last row.
            let firsts = from_fn(|row| job.terms.cell(job.x.first(), (band.end - 1).min(band.start + row)));
            take_band(&mut best, &mut places[strip.clone()], lines.read(firsts, strip.clone()), band.start, peak);
            meter.count(band.len() * strip.len())?;
        }
    }
    Some(())
}

const BAND: usize = 8;

/// A band's rows are searched only in the few columns where it beats the best so far.
#[inline(never)]
fn take_band<W: Number>(best: &mut [W], places: &mut [i64], rows: [&[W]; BAND], top: usize, peak: Peak<W>) {
    let count = best.len() / 4;
    let wholes: [_; BAND] = from_fn(|row| &rows[row].as_chunks::<4>().0[..count]);
    let lowest = std::hint::black_box(Quad::splat(W::LOWEST));
    let mut beaten = [0u8; STRIP / 4 + 1];
    for (at, (best, beaten)) in best.as_chunks().0[..count].iter().zip(&mut beaten).enumerate() {
        let of_band = wholes.into_iter().fold(lowest, |so_far, row| peak.absorb(so_far, Quad::load(&row[at])));
        *beaten = Quad::load(best).at_least(of_band) as u8 ^ 0xF;
    }
    beaten[count] = (1 << (best.len() % 4)) - 1;
    for (at, &lanes) in beaten[..=count].iter().enumerate() {
        let mut lanes = lanes;
        while lanes != 0 {
            let column = 4 * at + lanes.trailing_zeros() as usize;
            let terms: [W; BAND] = from_fn(|row| peak.enter(rows[row][column]));
            let of_band = terms.into_iter().fold(W::LOWEST, W::or_greater);
            let winners = (0..BAND).fold(0u32, |winners, row| winners | u32::from(terms[row] == of_band) << row);
            if winners != 0 && !(best[column] >= of_band) {
                best[column] = of_band;
                places[column] = (top + winners.trailing_zeros() as usize) as i64;
            }
            lanes &= lanes - 1;
        }
    }
}
