//! [`Quad`] as an array, which the compiler makes SIMD of where it can.

use std::array::from_fn;

#[derive(Clone, Copy)]
pub struct Quad([f32; 4]);

/// A comparison gives a lane of ones or a lane of zeros.
#[inline(always)]
fn mask(holds: bool) -> u32 {
    u32::from(holds).wrapping_neg()
}

macro_rules! lanewise {
    ($view:ident -> $back:path { $($name:ident: |$a:ident, $b:ident| $lane:expr,)* }) => {$(
        #[inline(always)]
        pub fn $name(self, other: Quad) -> Quad {
            let (these, those) = (self.$view(), other.$view());
            $back(from_fn(|lane| {
                let ($a, $b) = (these[lane], those[lane]);
                $lane
            }))
        }
    )*};
}

impl Quad {
    lanewise!(floats -> Quad {
        plus: |a, b| a + b,
        minus: |a, b| a - b,
        times: |a, b| a * b,
        or_greater: |a, b| if a < b { b } else { a },
    });
    lanewise!(floats -> Quad::of_words {
        is_at_least: |a, b| mask(a >= b),
    });
    lanewise!(words -> Quad::of_words {
        int_equals: |a, b| mask(a == b),
        int_is_above: |a, b| mask(a as i32 > b as i32),
        signed_max: |a, b| (a as i32).max(b as i32) as u32,
        unsigned_max: |a, b| a.max(b),
        unsigned_min: |a, b| a.min(b),
        and: |a, b| a & b,
        or: |a, b| a | b,
        xor: |a, b| a ^ b,
    });
    lanewise!(longs -> Quad::of_longs {
        long_plus: |a, b| a.wrapping_add(b),
    });
    lanewise!(doubles -> Quad::of_pair {
        double_plus: |a, b| a + b,
        double_times: |a, b| a * b,
    });

    #[inline(always)]
    pub fn of(floats: &[f32; 4]) -> Quad {
        Quad(*floats)
    }

    #[inline(always)]
    pub fn floats(self) -> [f32; 4] {
        self.0
    }

    #[inline(always)]
    pub fn transposed(rows: [Quad; 4]) -> [Quad; 4] {
        from_fn(|column| Quad(from_fn(|row| rows[row].0[column])))
    }

    /// For a mask: the bits of `yes` where it is set, and those of `no` elsewhere.
    #[inline(always)]
    pub fn choose(self, yes: Quad, no: Quad) -> Quad {
        no.xor(self.and(yes.xor(no)))
    }

    /// Each lane's sign bit, with the first lane's lowest.
    #[inline(always)]
    pub fn signs(self) -> u32 {
        (0..4).map(|lane| self.words()[lane] >> 31 << lane).sum()
    }

    #[inline(always)]
    pub fn of_doubles(a: f64, b: f64) -> Quad {
        Quad::of_longs([a.to_bits(), b.to_bits()])
    }

    /// Four floats as four doubles.
    #[inline(always)]
    pub fn widened(self) -> [Quad; 2] {
        [0, 2].map(|first| Quad::of_doubles(self.0[first].into(), self.0[first + 1].into()))
    }

    #[inline(always)]
    pub fn long_shifted_left(self, bits: u32) -> Quad {
        Quad::of_longs(self.longs().map(|long| long << bits))
    }

    /// The halves of four 64-bit lanes.
    #[inline(always)]
    pub fn low_and_high_words(longs: [Quad; 2]) -> [Quad; 2] {
        [0, 1].map(|half| Quad(from_fn(|lane| longs[lane / 2].0[lane % 2 * 2 + half])))
    }

    #[inline(always)]
    pub fn words(self) -> [u32; 4] {
        self.0.map(f32::to_bits)
    }

    #[inline(always)]
    fn of_words(words: [u32; 4]) -> Quad {
        Quad(words.map(f32::from_bits))
    }

    #[inline(always)]
    fn longs(self) -> [u64; 2] {
        [0, 2].map(|low| u64::from(self.words()[low]) | u64::from(self.words()[low + 1]) << 32)
    }

    #[inline(always)]
    fn of_longs([a, b]: [u64; 2]) -> Quad {
        Quad::of_words([a, a >> 32, b, b >> 32].map(|bits| bits as u32))
    }

    #[inline(always)]
    fn doubles(self) -> [f64; 2] {
        self.longs().map(f64::from_bits)
    }

    #[inline(always)]
    fn of_pair([a, b]: [f64; 2]) -> Quad {
        Quad::of_doubles(a, b)
    }
}
