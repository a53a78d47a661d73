//! [`Quad`] as WebAssembly's `v128`. `arrays.rs` says what each method means.

#[cfg(target_arch = "wasm32")]
use core::arch::wasm32::*;
#[cfg(target_arch = "wasm64")]
use core::arch::wasm64::*;

#[derive(Clone, Copy)]
pub struct Quad(v128);

macro_rules! lanewise {
    ($($name:ident: $instruction:ident,)*) => {$(
        #[inline(always)]
        pub fn $name(self, other: Quad) -> Quad {
            Quad($instruction(self.0, other.0))
        }
    )*};
}

impl Quad {
    lanewise! {
        plus: f32x4_add, minus: f32x4_sub, times: f32x4_mul, or_greater: f32x4_pmax,
        is_at_least: f32x4_ge,
        int_equals: i32x4_eq, int_is_above: i32x4_gt, signed_max: i32x4_max, unsigned_max: u32x4_max, unsigned_min: u32x4_min,
        and: v128_and, or: v128_or, xor: v128_xor,
        long_plus: i64x2_add, double_plus: f64x2_add, double_times: f64x2_mul,
    }

    #[inline(always)]
    pub fn of(&[a, b, c, d]: &[f32; 4]) -> Quad {
        Quad(f32x4(a, b, c, d))
    }

    #[inline(always)]
    pub fn floats(self) -> [f32; 4] {
        let Quad(v) = self;
        [f32x4_extract_lane::<0>(v), f32x4_extract_lane::<1>(v), f32x4_extract_lane::<2>(v), f32x4_extract_lane::<3>(v)]
    }

    #[inline(always)]
    pub fn words(self) -> [u32; 4] {
        let Quad(v) = self;
        [u32x4_extract_lane::<0>(v), u32x4_extract_lane::<1>(v), u32x4_extract_lane::<2>(v), u32x4_extract_lane::<3>(v)]
    }

    #[inline(always)]
    pub fn transposed([a, b, c, d]: [Quad; 4]) -> [Quad; 4] {
        let zip = |x: v128, y: v128| [i32x4_shuffle::<0, 4, 1, 5>(x, y), i32x4_shuffle::<2, 6, 3, 7>(x, y)];
        let join = |x: v128, y: v128| [i64x2_shuffle::<0, 2>(x, y), i64x2_shuffle::<1, 3>(x, y)];
        let (upper, lower) = (zip(a.0, b.0), zip(c.0, d.0));
        let ([a, b], [c, d]) = (join(upper[0], lower[0]), join(upper[1], lower[1]));
        [Quad(a), Quad(b), Quad(c), Quad(d)]
    }

    #[inline(always)]
    pub fn choose(self, yes: Quad, no: Quad) -> Quad {
        Quad(v128_bitselect(yes.0, no.0, self.0))
    }

    #[inline(always)]
    pub fn signs(self) -> u32 {
        i32x4_bitmask(self.0).into()
    }

    #[inline(always)]
    pub fn of_doubles(a: f64, b: f64) -> Quad {
        Quad(f64x2(a, b))
    }

    #[inline(always)]
    pub fn widened(self) -> [Quad; 2] {
        [self.0, i64x2_shuffle::<1, 1>(self.0, self.0)].map(|half| Quad(f64x2_promote_low_f32x4(half)))
    }

    #[inline(always)]
    pub fn long_shifted_left(self, bits: u32) -> Quad {
        Quad(i64x2_shl(self.0, bits))
    }

    #[inline(always)]
    pub fn low_and_high_words([a, b]: [Quad; 2]) -> [Quad; 2] {
        [Quad(i32x4_shuffle::<0, 2, 4, 6>(a.0, b.0)), Quad(i32x4_shuffle::<1, 3, 5, 7>(a.0, b.0))]
    }
}
