//! The four working formats as Rust types.

use crate::Format;
use crate::buffer::Plain;

/// Integers wrap.
pub(crate) trait Number: Plain + Default + PartialOrd {
    const FORMAT: Format;
    const IS_FLOAT: bool = matches!(Self::FORMAT, Format::F32 | Format::F64);
    const ZERO: Self;
    const ONE: Self;
    /// The ends of the order, infinities included.
    const LOWEST: Self;
    const HIGHEST: Self;
    /// A value that is above no other: NaN, or the lowest integer.
    const UNRANKED: Self;
    /// An exclusive or with this reverses the order: a float's sign, or all of an integer's bits.
    const REVERSER: Self;

    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn negated(self) -> Self;
    fn magnitude(self) -> Self;
    fn xor(self, other: Self) -> Self;
    /// A NaN spreads, and -0 is less than 0.
    fn least(self, other: Self) -> Self;
    /// Integers in the order of the numbers. The two zeros are equal, and NaN is the lowest.
    fn rank(self) -> i64;

    #[inline(always)]
    fn greatest(self, other: Self) -> Self {
        self.xor(Self::REVERSER).least(other.xor(Self::REVERSER)).xor(Self::REVERSER)
    }

    /// `other` if that is greater, so a NaN never takes over.
    #[inline(always)]
    fn or_greater(self, other: Self) -> Self {
        if self < other { other } else { self }
    }

    #[inline(always)]
    fn or_less(self, other: Self) -> Self {
        if other < self { other } else { self }
    }
}

/// Implements methods of two numbers, or of one.
macro_rules! methods {
    ($($name:ident: |$a:ident $(, $b:ident)?| -> $result:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name(self $(, $b: Self)?) -> $result {
            let $a = self;
            $body
        }
    )*};
}

macro_rules! floats {
    ($($type:ident: $format:ident),*) => {$(
        impl Number for $type {
            const FORMAT: Format = Format::$format;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const LOWEST: Self = Self::NEG_INFINITY;
            const HIGHEST: Self = Self::INFINITY;
            const UNRANKED: Self = Self::NAN;
            const REVERSER: Self = -0.0;

            methods! {
                plus: |a, b| -> Self { a + b }
                minus: |a, b| -> Self { a - b }
                times: |a, b| -> Self { a * b }
                negated: |a| -> Self { -a }
                magnitude: |a| -> Self { a.abs() }
                xor: |a, b| -> Self { Self::from_bits(a.to_bits() ^ b.to_bits()) }
                // The two differ only for zeros and NaN, whose bits then combine rightly.
                least: |a, b| -> Self { Self::from_bits(a.or_less(b).to_bits() | b.or_less(a).to_bits()) }
                rank: |a| -> i64 {
                    let size = a.abs().to_bits() as i64;
                    if a.is_nan() { i64::MIN } else if a < 0.0 { -size } else { size }
                }
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ident: $format:ident),*) => {$(
        impl Number for $type {
            const FORMAT: Format = Format::$format;
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const LOWEST: Self = Self::MIN;
            const HIGHEST: Self = Self::MAX;
            const UNRANKED: Self = Self::MIN;
            const REVERSER: Self = !0;

            methods! {
                plus: |a, b| -> Self { a.wrapping_add(b) }
                minus: |a, b| -> Self { a.wrapping_sub(b) }
                times: |a, b| -> Self { a.wrapping_mul(b) }
                negated: |a| -> Self { a.wrapping_neg() }
                magnitude: |a| -> Self { a.wrapping_abs() }
                xor: |a, b| -> Self { a ^ b }
                least: |a, b| -> Self { a.min(b) }
                rank: |a| -> i64 { a.into() }
            }
        }
    )*};
}

floats!(f32: F32, f64: F64);
integers!(i32: I32, i64: I64);

/// Evaluates an expression with `$W` as the type of a working format.
macro_rules! with_number {
    ($format:expr, $W:ident => $body:expr) => {
        match $format {
            $crate::Format::F32 => {
                type $W = f32;
                $body
            }
            $crate::Format::F64 => {
                type $W = f64;
                $body
            }
            $crate::Format::I32 => {
                type $W = i32;
                $body
            }
            $crate::Format::I64 => {
                type $W = i64;
                $body
            }
            _ => unreachable!("a kernel works in a working format"),
        }
    };
}

pub(crate) use with_number;
