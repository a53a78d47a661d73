//! Quick kernels for float32 under the default conventions. Each gives the very bits that its op's steps give.
//!
//! Their inner loops are written so that the compiler turns them into SIMD on every target. Each returns `None` when
//! it does not apply, or when memory is short, and the plain kernel then runs or says why it cannot.

mod axes;
mod rows;
#[cfg(test)]
mod tests;

pub use axes::{cumsum, reduce};
pub use rows::{map, max_pool, per_row, segments, top_k};

use super::{Args, Conventions};

/// The elements of the first input, if the quick kernels apply to it.
pub fn floats(args: &Args) -> Option<&[f32]> {
    args.inputs[0].as_slice().filter(|x| !x.is_empty() && args.conventions == Conventions::default())
}

fn room<T>(len: usize) -> Option<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).ok().map(|()| values)
}

fn filled<T: Clone>(len: usize, value: T) -> Option<Vec<T>> {
    let mut values = room(len)?;
    values.resize(len, value);
    Some(values)
}

/// Floats as integers in the order of a maximum: -0 below 0, and every NaN above infinity.
/// An integer maximum needs no special cases, and may be taken in any order.
#[derive(Clone, Copy)]
struct Ranking {
    /// The sign bit for a minimum, which is the maximum of the negated values.
    flip: u32,
}

impl Ranking {
    /// Moves -inf to the lowest integer, and so the negative NaNs round to the top.
    const SHIFT: i32 = 0x7F_FFFF;

    fn new(is_minimum: bool) -> Ranking {
        Ranking { flip: u32::from(is_minimum) << 31 }
    }

    #[inline]
    fn key(self, x: f32) -> i32 {
        mirror_negatives((x.to_bits() ^ self.flip) as i32).wrapping_sub(Ranking::SHIFT)
    }

    #[inline]
    fn value(self, key: i32) -> f32 {
        f32::from_bits(mirror_negatives(key.wrapping_add(Ranking::SHIFT)) as u32 ^ self.flip)
    }

    #[inline]
    fn absorb(self, keys: &mut [i32], row: &[f32]) {
        keys.iter_mut().zip(row).for_each(|(key, &x)| *key = self.key(x).max(*key));
    }

    fn values(self, keys: Vec<i32>) -> Vec<f32> {
        keys.into_iter().map(|key| self.value(key)).collect()
    }
}

#[inline]
fn mirror_negatives(bits: i32) -> i32 {
    bits ^ ((bits >> 31) as u32 >> 1) as i32
}

#[inline]
fn add_row(sums: &mut [f32], row: &[f32]) {
    sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += x);
}
