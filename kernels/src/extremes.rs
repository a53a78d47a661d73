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

impl Pieces for End {
    #[inline(never)]
    fn reduce<const N: usize>(&self, pieces: [&[f32]; N]) -> [f32; N] {
        let mut bounds = [Bounds::of(Quad::splat(self.start())); N];
        by_sixteens(pieces, self.start(), |piece, x| bounds[piece] = x.into_iter().fold(bounds[piece], Bounds::with));
        from_fn(|piece| bounds[piece].extreme(*self).floats().into_iter().fold(self.start(), |a, b| self.of_two(a, b)))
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
    over_runs(x, x.len() / extremes.len(), &end, |run, _, piece| extremes[run] = end.of_two(extremes[run], piece));
}

/// Takes in the rows of `x` that begin at `starts`.
pub fn extremes_of_rows(end: End, extremes: &mut [f32], x: &[f32], starts: &[usize]) {
    match end {
        End::Least => over_rows(extremes, x, starts, &Towards::<true>),
        End::Greatest => over_rows(extremes, x, starts, &Towards::<false>),
    }
}
