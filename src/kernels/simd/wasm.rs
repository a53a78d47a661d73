//! [`Quad`] as WebAssembly's `v128`. `arrays.rs` says what each method means.

#[cfg(target_arch = "wasm32")]
use core::arch::wasm32::*;
#[cfg(target_arch = "wasm64")]
use core::arch::wasm64::*;
use std::marker::PhantomData;

use zerocopy::FromBytes;

use crate::Format;
use crate::number::Number;

/// Only numbers of 64 bits use the second vector. For the others the compiler drops it.
#[derive(Clone, Copy)]
pub struct Quad<W>(v128, v128, PhantomData<W>);

macro_rules! lanewise {
    ($($name:ident: |$a:ident, $b:ident| [$f32:expr, $f64:expr, $i32:expr, $i64:expr];)*) => {$(
        #[inline(always)]
        pub fn $name(self, other: Self) -> Self {
            #[inline(always)]
            fn half(format: Format, $a: v128, $b: v128) -> v128 {
                match format {
                    Format::F32 => $f32,
                    Format::F64 => $f64,
                    Format::I32 => $i32,
                    _ => $i64,
                }
            }
            Self::of(half(W::FORMAT, self.0, other.0), half(W::FORMAT, self.1, other.1))
        }
    )*};
}

impl<W: Number> Quad<W> {
    const IS_WIDE: bool = size_of::<W>() == 8;

    lanewise! {
        plus: |a, b| [f32x4_add(a, b), f64x2_add(a, b), i32x4_add(a, b), i64x2_add(a, b)];
        times: |a, b| [f32x4_mul(a, b), f64x2_mul(a, b), i32x4_mul(a, b), i64x2_mul(a, b)];
        least: |a, b| [
            v128_or(f32x4_pmin(a, b), f32x4_pmin(b, a)),
            v128_or(f64x2_pmin(a, b), f64x2_pmin(b, a)),
            i32x4_min(a, b),
            v128_bitselect(a, b, i64x2_gt(b, a))
        ];
        or_greater: |a, b| [f32x4_pmax(a, b), f64x2_pmax(a, b), i32x4_max(a, b), v128_bitselect(a, b, i64x2_gt(a, b))];
        mask_at_least: |a, b| [f32x4_ge(a, b), f64x2_ge(a, b), i32x4_ge(a, b), i64x2_ge(a, b)];
    }

    #[inline(always)]
    fn of(low: v128, high: v128) -> Self {
        Quad(low, if Self::IS_WIDE { high } else { low }, PhantomData)
    }

    #[inline(always)]
    pub fn xor(self, other: Self) -> Self {
        Self::of(v128_xor(self.0, other.0), v128_xor(self.1, other.1))
    }

    #[inline(always)]
    #[expect(unsafe_code, reason = "A vector is loaded only through a pointer.")]
    pub fn load(lanes: &[W; 4]) -> Self {
        let vectors = lanes.as_ptr().cast::<v128>();
        // SAFETY: four numbers fill one vector, or two if they are wide, and a load needs no alignment.
        unsafe { Self::of(v128_load(vectors), v128_load(vectors.add(Self::IS_WIDE.into()))) }
    }

    #[inline(always)]
    #[expect(unsafe_code, reason = "A vector is stored only through a pointer.")]
    pub fn store(self, lanes: &mut [W; 4]) {
        let vectors = lanes.as_mut_ptr().cast::<v128>();
        // SAFETY: as for a load, and any bits are a number.
        unsafe {
            v128_store(vectors, self.0);
            if Self::IS_WIDE {
                v128_store(vectors.add(1), self.1);
            }
        }
    }

    #[inline(always)]
    pub fn splat(x: W) -> Self {
        let vector = match Self::IS_WIDE {
            true => f64x2_splat(f64::read_from_bytes(x.as_bytes()).unwrap_or_default()),
            false => f32x4_splat(f32::read_from_bytes(x.as_bytes()).unwrap_or_default()),
        };
        Self::of(vector, vector)
    }

    #[inline(always)]
    pub fn at_least(self, other: Self) -> u32 {
        let Quad(low, high, _) = self.mask_at_least(other);
        i32x4_bitmask(if Self::IS_WIDE { i32x4_shuffle::<0, 2, 4, 6>(low, high) } else { low }).into()
    }

    #[inline(always)]
    pub fn transposed([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        let (lows, highs) = (i64x2_shuffle::<0, 2>, i64x2_shuffle::<1, 3>);
        if Self::IS_WIDE {
            return [
                Self::of(lows(a.0, b.0), lows(c.0, d.0)),
                Self::of(highs(a.0, b.0), highs(c.0, d.0)),
                Self::of(lows(a.1, b.1), lows(c.1, d.1)),
                Self::of(highs(a.1, b.1), highs(c.1, d.1)),
            ];
        }
        let zip = |x: v128, y: v128| [i32x4_shuffle::<0, 4, 1, 5>(x, y), i32x4_shuffle::<2, 6, 3, 7>(x, y)];
        let (upper, lower) = (zip(a.0, b.0), zip(c.0, d.0));
        let one = |vector| Self::of(vector, vector);
        [
            one(lows(upper[0], lower[0])),
            one(highs(upper[0], lower[0])),
            one(lows(upper[1], lower[1])),
            one(highs(upper[1], lower[1])),
        ]
    }
}
