//! Where the greatest or the least element lies. The first wins a tie, and a NaN wins only if all are NaN.

use std::array::from_fn;

use crate::simd::Quad;
use crate::streams::{Columns, Pieces, STREAMS, by_sixteens, over_rows, over_runs};
use crate::{BLOCK, End};

/// The greatest number, after the signs have been flipped. It is -inf where there is none.
pub struct Greatest {
    pub flip: Quad,
}

impl Pieces for Greatest {
    #[inline(never)]
    fn reduce<const N: usize>(&self, pieces: [&[f32]; N]) -> [f32; N] {
        let mut best = [[Quad::splat(f32::NEG_INFINITY); 2]; N];
        by_sixteens(pieces, f32::NAN, |piece, [a, b, c, d]| {
            best[piece] = [self.absorb(best[piece][0], [a, c]), self.absorb(best[piece][1], [b, d])];
        });
        from_fn(|piece| best[piece][0].or_greater(best[piece][1]).greatest())
    }
}

impl Columns for Greatest {
    #[inline(always)]
    fn absorb<const N: usize>(&self, best: Quad, rows: [Quad; N]) -> Quad {
        rows.into_iter().fold(best, |best, x| best.or_greater(x.xor(self.flip)))
    }
}

impl Greatest {
    /// Tells `hear` the place of each element that is at least `bar`, in order, until it returns false.
    #[inline(always)]
    pub fn each_reaching(&self, x: &[f32], bar: f32, mut hear: impl FnMut(usize) -> bool) {
        let ((whole, rest), bar) = (x.as_chunks::<16>(), Quad::splat(bar));
        let last: [f32; 16] = from_fn(|at| rest.get(at).copied().unwrap_or(f32::NAN));
        for (first, sixteens) in [(0, whole), (whole.len(), &[last])] {
            for (number, sixteen) in (first..).zip(sixteens) {
                let hits: [_; 4] = from_fn(|at| Quad::of(&sixteen.as_chunks().0[at]).xor(self.flip).is_at_least(bar));
                if hits[0].or(hits[1]).or(hits[2].or(hits[3])).signs() == 0 {
                    continue;
                }
                let mut lanes: u32 = (0..4).map(|quad| hits[quad].signs() << (4 * quad)).sum();
                while lanes != 0 {
                    if !hear(16 * number + lanes.trailing_zeros() as usize) {
                        return;
                    }
                    lanes &= lanes - 1;
                }
            }
        }
    }
}

/// `places` has a zero for each run of `x`.
pub fn places_in_runs(end: End, places: &mut [usize], x: &[f32]) {
    let (length, kernel, mut best) = (x.len() / places.len(), Greatest { flip: end.flip() }, [None; STREAMS]);
    over_runs(x, length, &kernel, |stream, run, start, greatest| {
        let best = &mut best[stream];
        *best = best.filter(|_| start > 0);
        if best.is_none_or(|best| greatest > best) {
            kernel.each_reaching(&x[run * length..][start..length.min(start + BLOCK)], greatest, |at| {
                (*best, places[run]) = (Some(greatest), start + at);
                false
            });
        }
    });
}

/// `places` has a zero for each column of `x`.
pub fn places_in_columns(end: End, places: &mut [usize], x: &[f32]) {
    /// Only the band of rows that raised a column's best is noted, and searched at the end.
    const BAND: usize = 16;
    const STRIP: usize = 2048;
    let (width, kernel) = (places.len(), Greatest { flip: end.flip() });
    let (rows, sign) = (x.len() / width, if end == End::Least { -1.0 } else { 1.0 });
    for (left, places) in (0..).step_by(STRIP).zip(places.chunks_mut(STRIP)) {
        let mut best = vec![f32::NEG_INFINITY; places.len()];
        let (mut before, mut bands) = (best.clone(), vec![0u32; places.len()]);
        for (band, top) in (0..).zip((0..rows).step_by(BAND)) {
            let starts: [usize; BAND] = from_fn(|row| (rows - 1).min(top + row) * width + left);
            over_rows(&mut best, x, &starts[..BAND.min(rows - top)], &kernel);
            for ((noted, before), &best) in bands.iter_mut().zip(&mut before).zip(&best) {
                (*noted, *before) = (if best > *before { band } else { *noted }, best);
            }
        }
        for (column, place) in places.iter_mut().enumerate() {
            let is_best = |&row: &usize| sign * x[row * width + left + column] == best[column];
            *place = (bands[column] as usize * BAND..rows).find(is_best).unwrap_or(0);
        }
    }
}
