//! [`Quad`] as an array, which the compiler makes SIMD of where it can.

use std::array::from_fn;

use crate::number::Number;

#[derive(Clone, Copy)]
pub struct Quad<W>([W; 4]);

macro_rules! lanewise {
    ($($name:ident),*) => {$(
        #[inline(always)]
        pub fn $name(self, other: Self) -> Self {
            Quad(from_fn(|lane| self.0[lane].$name(other.0[lane])))
        }
    )*};
}

impl<W: Number> Quad<W> {
    lanewise!(plus, times, xor, least, or_greater);

    #[inline(always)]
    pub fn load(lanes: &[W; 4]) -> Self {
        Quad(*lanes)
    }

    #[inline(always)]
    pub fn store(self, lanes: &mut [W; 4]) {
        *lanes = self.0;
    }

    #[inline(always)]
    pub fn splat(x: W) -> Self {
        Quad([x; 4])
    }

    /// A bit for each lane that is at least `other`'s, with the first lane's lowest.
    #[inline(always)]
    pub fn at_least(self, other: Self) -> u32 {
        (0..4).fold(0, |bits, lane| bits | u32::from(self.0[lane] >= other.0[lane]) << lane)
    }

    #[inline(always)]
    pub fn transposed(rows: [Self; 4]) -> [Self; 4] {
        from_fn(|column| Quad(from_fn(|row| rows[row].0[column])))
    }
}
