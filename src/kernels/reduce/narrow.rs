//! Loops that take 16-bit floats as they are stored, where widening them first would be most of the work.

use std::array::from_fn;

use zerocopy::IntoBytes;

use super::{BLOCK, End, Reduction};
use crate::buffer::{filled, typed};
use crate::format::{from_brain_float, from_half, nearest_brain_float, nearest_half};
use crate::strided::pieces;
use crate::windows::{SPAN, spans};
use crate::{Buffer, Format, Meter};

/// Adds a row to float32 sums, and rounds those to the row's format.
#[inline(never)]
pub(super) fn add_row(sums: &mut [f32], row: &[i16], format: Format) {
    let pairs = sums.iter_mut().zip(row);
    match format {
        Format::F16 => pairs.for_each(|(sum, &x)| *sum = nearest_half(*sum + from_half(x))),
        _ => pairs.for_each(|(sum, &x)| *sum = nearest_brain_float(*sum + from_brain_float(x))),
    }
}

/// Appends the extremes of a job that [has windows](Reduction::has_windows), as float32.
pub(super) fn extremes(into: &mut Buffer, job: &Reduction, end: End, meter: &mut Meter) -> Option<()> {
    let (width, runs) = (job.cells.inner.size, job.cells.without_inner());
    let flip = if end == End::Least { i16::MIN } else { 0 };
    let infinity = if job.x.format == Format::F16 { 0x7C00 } else { 0x7F80 };
    let (mut firsts, mut offsets) = (Vec::new(), Vec::new());
    job.terms.list(0, 0..job.terms.len(), &mut offsets);
    let mut extremes = filled(BLOCK + SPAN, 0i16);
    for batch in pieces(runs.len(), (BLOCK / width).max(1)) {
        runs.list(job.x.first(), batch, &mut firsts);
        // A run that is longer than a block is taken in parts, which may overlap at its end.
        for part in pieces(width, BLOCK) {
            let left = part.start.min(width - SPAN);
            let extremes = &mut extremes[..firsts.len() * (part.end - left)];
            for (extremes, first) in extremes.chunks_exact_mut(part.end - left).zip(&firsts) {
                greatest(extremes, typed(job.x.bytes), first + left, &offsets, flip, infinity);
            }
            into.extend_converted(Format::F32, extremes[part.start - left..].as_bytes(), job.x.format);
            meter.count(extremes.len() * offsets.len())?;
        }
    }
    Some(())
}

/// Among floats of one sign, more bits mean more magnitude, and a NaN has the most. The compiler makes SIMD of it.
#[inline(never)]
fn greatest(extremes: &mut [i16], x: &[i16], first: usize, offsets: &[usize], flip: i16, infinity: i16) {
    /// Turns bits into integers in the order of their floats, and back.
    #[inline(always)]
    fn ordered(bits: i16) -> i16 {
        bits ^ (bits >> 15 & i16::MAX)
    }
    for left in spans(extremes.len()) {
        let mut best = [i16::MIN; SPAN];
        let mut largest = [0; SPAN];
        for &offset in offsets {
            let terms = &x[(first + left).wrapping_add(offset)..][..SPAN];
            best = from_fn(|at| best[at].max(ordered(terms[at] ^ flip)));
            largest = from_fn(|at| largest[at].max(terms[at] & i16::MAX));
        }
        let results: [i16; SPAN] =
            from_fn(|at| if largest[at] > infinity { largest[at] } else { ordered(best[at]) ^ flip });
        extremes[left..][..SPAN].copy_from_slice(&results);
    }
}
