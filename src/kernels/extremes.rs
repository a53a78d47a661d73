//! The maximum and the minimum, in which a NaN spreads and 0 is greater than -0.

use std::array::from_fn;

use crate::simd::Quad;
use crate::streams::{Columns, Pieces, by_sixteens, over_rows, over_runs};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Least,
    Greatest,
}

impl End {
    /// The value that every other displaces.
    pub fn start(self) -> f32 {
        if self == End::Least { f32::INFINITY } else { f32::NEG_INFINITY }
    }

    /// The sign bit for the least, which is the greatest of the negated values.
    pub(crate) fn flip(self) -> Quad {
        Quad::splat(if self == End::Least { -0.0 } else { 0.0 })
    }

    #[inline(always)]
    fn of_two(self, a: f32, b: f32) -> f32 {
        let b_wins = if self == End::Least { b.total_cmp(&a).is_lt() } else { b.total_cmp(&a).is_gt() };
        if !a.is_nan() && (b.is_nan() || b_wins) { b } else { a }
    }
}

/// Three integer extremes of the floats' bits. They cost one instruction each and have no special cases, and either
/// float extreme follows from them.
#[derive(Clone, Copy)]
struct Bounds {
    signed_max: Quad,
    unsigned_min: Quad,
    unsigned_max: Quad,
}

impl Bounds {
    #[inline(always)]
    fn of(x: Quad) -> Bounds {
        Bounds { signed_max: x, unsigned_min: x, unsigned_max: x }
    }

    #[inline(always)]
    fn with(self, x: Quad) -> Bounds {
        Bounds {
            signed_max: self.signed_max.signed_max(x),
            unsigned_min: self.unsigned_min.unsigned_min(x),
            unsigned_max: self.unsigned_max.unsigned_max(x),
        }
    }

    #[inline(always)]
    fn extreme(self, end: End) -> Quad {
        let Bounds { signed_max, unsigned_min, unsigned_max } = self;
        let has_sign = |bits: Quad| Quad::splat(0.0).int_is_above(bits);
        // Among floats of one sign, more bits mean more magnitude, and a NaN has the most.
        let (ordered, maybe_nan) = match end {
            End::Greatest => (has_sign(signed_max).choose(unsigned_min, signed_max), unsigned_max),
            End::Least => (has_sign(unsigned_max).choose(unsigned_max, unsigned_min), signed_max),
        };
        maybe_nan.is_at_least(maybe_nan).choose(ordered, maybe_nan)
    }
}

impl End {
    /// Whether `x` starts with a number on this end's side of zero. The extreme then lies on that side too.
    fn has_own_sign(self, x: &[f32]) -> bool {
        x.iter().take(16).any(|x| x.is_sign_negative() == (self == End::Least))
    }

    #[inline(always)]
    fn of_pieces<const N: usize>(self, pieces: [&[f32]; N], with: impl Fn(Bounds, Quad) -> Bounds) -> [f32; N] {
        let mut bounds = [Bounds::of(Quad::splat(self.start())); N];
        by_sixteens(pieces, self.start(), |piece, x| bounds[piece] = x.into_iter().fold(bounds[piece], &with));
        from_fn(|piece| bounds[piece].extreme(self).floats().into_iter().fold(self.start(), |a, b| self.of_two(a, b)))
    }
}

impl Pieces for End {
    #[inline(never)]
    fn reduce<const N: usize>(&self, pieces: [&[f32]; N]) -> [f32; N] {
        // The unsigned minimum serves only the other side, and with fewer instructions more loads are under way.
        match pieces.iter().all(|piece| self.has_own_sign(piece)) {
            true => self.of_pieces(pieces, |so_far, x| Bounds { unsigned_min: so_far.unsigned_min, ..so_far.with(x) }),
            false => self.of_pieces(pieces, Bounds::with),
        }
    }
}

/// The end is a constant here, so that the loop does not ask for it.
struct Towards<const LEAST: bool>;

impl<const LEAST: bool> Columns for Towards<LEAST> {
    #[inline(always)]
    fn absorb<const N: usize>(&self, so_far: Quad, rows: [Quad; N]) -> Quad {
        rows.into_iter().fold(Bounds::of(so_far), Bounds::with).extreme(if LEAST { End::Least } else { End::Greatest })
    }
}

/// Takes each run of `x` into its entry of `extremes`.
pub fn extremes_of_runs(end: End, extremes: &mut [f32], x: &[f32]) {
    over_runs(x, x.len() / extremes.len(), &end, |_, run, _, piece| extremes[run] = end.of_two(extremes[run], piece));
}

/// Takes in the rows of `x` that begin at `starts`.
pub fn extremes_of_rows(end: End, extremes: &mut [f32], x: &[f32], starts: &[usize]) {
    match end {
        End::Least => over_rows(extremes, x, starts, &Towards::<true>),
        End::Greatest => over_rows(extremes, x, starts, &Towards::<false>),
    }
}

/// Writes the maxima of windows that lie `step` apart in `x`. Each is the rows of `depth` that begin at `starts`.
pub fn maxima_of_windows(maxima: &mut [f32], x: &[f32], starts: &[usize], depth: usize, step: usize) {
    let Some(&last) = starts.last() else { return maxima.fill(End::Greatest.start()) };
    // The first four rows need no starting value, and taking one twice changes no maximum.
    let first: [usize; 4] = from_fn(|row| starts.get(row).copied().unwrap_or(last));
    for (number, window) in maxima.chunks_exact_mut(depth).enumerate() {
        let (x, (quads, rest)) = (&x[number * step..], window.as_chunks_mut::<4>());
        let count = quads.len();
        let rows: [_; 4] = from_fn(|row| &x[first[row]..].as_chunks::<4>().0[..count]);
        for at in 0..count {
            let [a, b, c, d] = from_fn(|row| Quad::of(&rows[row][at]));
            quads[at] = Towards::<false>.absorb(a, [b, c, d]).floats();
        }
        if !rest.is_empty() {
            rest.fill(End::Greatest.start());
            extremes_of_rows(End::Greatest, rest, &x[4 * count..], &first);
        }
        if let Some(more @ [_, ..]) = starts.get(4..) {
            extremes_of_rows(End::Greatest, window, x, more);
        }
    }
}
