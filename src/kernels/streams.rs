//! Reading several places at once. Some processors' memory delivers three streams a third faster than one.
//! Others lose as much unless each stream reads straight through a part of its own.

use std::array::from_fn;

use crate::BLOCK;
use crate::simd::Quad;

/// Three streams of four accumulators still fit the registers of x86-64.
pub const STREAMS: usize = 3;

/// Reduces pieces of one length, side by side.
pub trait Pieces {
    fn reduce<const N: usize>(&self, pieces: [&[f32]; N]) -> [f32; N];
}

/// Cuts each run of `x` into pieces of [`BLOCK`] elements, and tells `hear` each piece's stream, its run, its start
/// within that run, and its result. A stream has one run at a time, and gives its pieces in order.
#[inline(always)]
pub fn over_runs(x: &[f32], length: usize, kernel: &impl Pieces, mut hear: impl FnMut(usize, usize, usize, f32)) {
    let piece = |run: usize, start: usize| &x[run * length..][start..length.min(start + BLOCK)];
    let runs = x.len() / length;
    let runs_each = runs / STREAMS;
    for first in 0..runs_each {
        let together: [_; STREAMS] = from_fn(|stream| first + stream * runs_each);
        for start in (0..length).step_by(BLOCK) {
            let results = kernel.reduce(together.map(|run| piece(run, start)));
            (0..STREAMS).for_each(|stream| hear(stream, together[stream], start, results[stream]));
        }
    }
    let blocks_each = length / BLOCK / STREAMS;
    for run in STREAMS * runs_each..runs {
        let side_by_side =
            |first| kernel.reduce::<STREAMS>(from_fn(|stream| piece(run, (first + stream * blocks_each) * BLOCK)));
        let results = Vec::from_iter((0..blocks_each).map(side_by_side));
        for (number, start) in (0..length).step_by(BLOCK).enumerate() {
            let result = match number < STREAMS * blocks_each {
                true => results[number % blocks_each][number / blocks_each],
                false => kernel.reduce([piece(run, start)])[0],
            };
            hear(0, run, start, result);
        }
    }
}

/// Gives `absorb` each piece's number and its next sixteen elements, with the last sixteen padded by `filler`.
#[inline(always)]
pub fn by_sixteens<const N: usize>(pieces: [&[f32]; N], filler: f32, mut absorb: impl FnMut(usize, [Quad; 4])) {
    let quads = |floats: &[f32; 16]| from_fn(|quad| Quad::of(&floats.as_chunks().0[quad]));
    let count = pieces[0].len() / 16;
    let wholes: [_; N] = from_fn(|stream| &pieces[stream].as_chunks::<16>().0[..count]);
    for at in 0..count {
        for (stream, whole) in wholes.iter().enumerate() {
            absorb(stream, quads(&whole[at]));
        }
    }
    if pieces[0].len() > 16 * count {
        let rests: [[f32; 16]; N] = from_fn(|stream| padded(&pieces[stream][16 * count..], filler));
        rests.iter().enumerate().for_each(|(stream, rest)| absorb(stream, quads(rest)));
    }
}

#[inline(never)]
fn padded(floats: &[f32], filler: f32) -> [f32; 16] {
    let mut all = [filler; 16];
    all[..floats.len()].copy_from_slice(floats);
    all
}

/// Takes four columns of several rows into their accumulators.
pub trait Columns {
    /// Whether the order of the rows matters.
    const HAS_ORDER: bool = false;

    fn absorb<const N: usize>(&self, so_far: Quad, rows: [Quad; N]) -> Quad;
}

/// Takes the rows of `x` that begin at `starts` into `results`, which is as long as a row.
#[inline(always)]
pub fn over_rows<C: Columns>(results: &mut [f32], x: &[f32], starts: &[usize], kernel: &C) {
    let eighth = starts.len() / 8;
    let (fours, rest) = starts[8 * eighth..].as_chunks::<4>();
    for turn in 0..eighth {
        let row = |stream| if C::HAS_ORDER { 8 * turn + stream } else { stream * eighth + turn };
        together::<8>(results, x, from_fn(|stream| starts[row(stream)]), kernel);
    }
    fours.iter().for_each(|&starts| together(results, x, starts, kernel));
    rest.iter().for_each(|&start| together(results, x, [start], kernel));
}

#[inline(always)]
fn together<const N: usize>(results: &mut [f32], x: &[f32], starts: [usize; N], kernel: &impl Columns) {
    let (quads, rest) = results.as_chunks_mut::<4>();
    let count = quads.len();
    let rows: [_; N] = from_fn(|row| &x[starts[row]..].as_chunks::<4>().0[..count]);
    for at in 0..count {
        quads[at] = kernel.absorb(Quad::of(&quads[at]), from_fn::<_, N, _>(|row| Quad::of(&rows[row][at]))).floats();
    }
    if !rest.is_empty() {
        let ends = starts.map(|start| Quad::padded(&x[start + 4 * count..], 0.0));
        let last = kernel.absorb(Quad::padded(rest, 0.0), ends).floats();
        rest.iter_mut().zip(last).for_each(|(result, value)| *result = value);
    }
}
