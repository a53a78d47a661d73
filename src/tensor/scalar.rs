//! One element of any dtype, widened so that code on elements is compiled once.

use std::cmp::Ordering;

use half::{bf16, f16};

use super::{DType, FloatFormat};

pub type Complex = num_complex::Complex64;

/// Each variant holds every value of its dtypes exactly. [`Scalar::to`] narrows a result again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Bool(bool),
    Int(i128),
    Float(f64),
    Complex(Complex),
}

impl Scalar {
    pub fn zero(dtype: DType) -> Scalar {
        Scalar::Int(0).to(dtype)
    }

    pub fn one(dtype: DType) -> Scalar {
        Scalar::Int(1).to(dtype)
    }

    /// The least and the greatest finite value.
    pub fn finite_range(dtype: DType) -> (Scalar, Scalar) {
        if let Some((low, high)) = dtype.integer_range() {
            return (Scalar::Int(low).to(dtype), Scalar::Int(high).to(dtype));
        }
        let greatest = dtype.float_format().map_or(0.0, FloatFormat::greatest);
        let unsigned = dtype.float_format().filter(|format| !format.is_signed());
        let least = unsigned.map_or(-greatest, FloatFormat::least_normal);
        (Scalar::Float(least).to(dtype), Scalar::Float(greatest).to(dtype))
    }

    /// The least and the greatest value, infinities included if the dtype has them.
    pub fn range(dtype: DType) -> (Scalar, Scalar) {
        if dtype.is_float() && dtype.float_format().is_some_and(FloatFormat::has_infinity) {
            (Scalar::Float(f64::NEG_INFINITY), Scalar::Float(f64::INFINITY))
        } else {
            Scalar::finite_range(dtype)
        }
    }

    /// Converts as a cast does: integers wrap, floats round to nearest even, and a float is cut towards zero to
    /// become an integer.
    pub fn to(self, dtype: DType) -> Scalar {
        match dtype {
            DType::Bool => Scalar::Bool(self.as_bool()),
            DType::Complex64 | DType::Complex128 => {
                let part = |x: Scalar| x.rounded(dtype.real());
                Scalar::Complex(Complex::new(part(self), part(Scalar::Float(self.as_complex().im))))
            }
            _ if dtype.is_float() => Scalar::Float(self.rounded(dtype)),
            _ => {
                let spare = 128 - dtype.bits();
                let top = self.as_int() << spare;
                Scalar::Int(if dtype.is_unsigned() { (top as u128 >> spare) as i128 } else { top >> spare })
            }
        }
    }

    /// As [`Scalar::to`], but a real value past the dtype's finite range, even an infinity, stops at its end.
    pub fn saturating_to(self, dtype: DType) -> Scalar {
        let (least, greatest) = Scalar::finite_range(dtype);
        match (self.compare(least), self.compare(greatest)) {
            _ if dtype == DType::Bool => self.to(dtype),
            (Some(Ordering::Less), _) => least,
            (_, Some(Ordering::Greater)) => greatest,
            _ => self.to(dtype),
        }
    }

    /// 16-bit floats round by way of float32, as TensorFlow's do. Narrow ones round once, as those of ml_dtypes do.
    fn rounded(self, float: DType) -> f64 {
        let single = || if let Scalar::Int(n) = self { n as f32 } else { self.as_f64() as f32 };
        match float {
            DType::Float16 => f16::from_f32(single()).to_f32().into(),
            DType::BFloat16 => bf16::from_f32(single()).to_f32().into(),
            DType::Float32 => single().into(),
            _ => narrow_format(float).map_or(self.as_f64(), |format| format.decode(format.encode(self.as_f64()))),
        }
    }

    pub fn as_bool(self) -> bool {
        self.as_complex() != Complex::ZERO
    }

    /// A float is cut towards zero, and NaN becomes 0.
    pub fn as_int(self) -> i128 {
        match self {
            Scalar::Bool(b) => b.into(),
            Scalar::Int(n) => n,
            _ => self.as_f64() as i128,
        }
    }

    /// A complex number gives its real part.
    pub fn as_f64(self) -> f64 {
        match self {
            Scalar::Bool(b) => u8::from(b).into(),
            Scalar::Int(n) => n as f64,
            Scalar::Float(x) => x,
            Scalar::Complex(z) => z.re,
        }
    }

    pub fn as_complex(self) -> Complex {
        if let Scalar::Complex(z) = self { z } else { Complex::new(self.as_f64(), 0.0) }
    }

    pub fn is_nan(self) -> bool {
        !matches!(self, Scalar::Int(_)) && self.as_complex().is_nan()
    }

    pub fn is_finite(self) -> bool {
        self.as_complex().is_finite()
    }

    /// The order of `<`: none for NaN and for complex numbers, and the two zeros are equal.
    pub fn compare(self, other: Scalar) -> Option<Ordering> {
        match (self, other) {
            (Scalar::Complex(_), _) | (_, Scalar::Complex(_)) => None,
            (Scalar::Int(a), Scalar::Int(b)) => Some(a.cmp(&b)),
            _ => self.as_f64().partial_cmp(&other.as_f64()),
        }
    }

    /// Equal bit for bit, except that all NaNs are alike.
    pub fn identical(self, other: Scalar) -> bool {
        let same = |a: f64, b: f64| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
        match (self, other) {
            (Scalar::Float(a), Scalar::Float(b)) => same(a, b),
            (Scalar::Complex(a), Scalar::Complex(b)) => same(a.re, b.re) && same(a.im, b.im),
            _ => self == other,
        }
    }

    /// The stored bits. A complex number has its real part in the low half.
    pub fn to_bits(self, dtype: DType) -> u128 {
        match dtype {
            DType::Float16 => f16::from_f32(self.as_f64() as f32).to_bits().into(),
            DType::BFloat16 => bf16::from_f32(self.as_f64() as f32).to_bits().into(),
            DType::Float32 => (self.as_f64() as f32).to_bits().into(),
            DType::Float64 => self.as_f64().to_bits().into(),
            DType::Complex64 | DType::Complex128 => {
                let (z, part) = (self.as_complex(), dtype.real());
                Scalar::Float(z.re).to_bits(part) | Scalar::Float(z.im).to_bits(part) << part.bits()
            }
            _ => match narrow_format(dtype) {
                Some(format) => format.encode(self.as_f64()).into(),
                None => self.as_int() as u128 & u128::MAX >> (128 - dtype.bits()),
            },
        }
    }

    /// The reverse of [`Scalar::to_bits`]. Bits beyond the dtype's width are ignored.
    pub fn from_bits(bits: u128, dtype: DType) -> Scalar {
        match dtype {
            DType::Bool => Scalar::Bool(bits as u8 != 0),
            DType::Float16 => Scalar::Float(f16::from_bits(bits as u16).to_f32().into()),
            DType::BFloat16 => Scalar::Float(bf16::from_bits(bits as u16).to_f32().into()),
            DType::Float32 => Scalar::Float(f32::from_bits(bits as u32).into()),
            DType::Float64 => Scalar::Float(f64::from_bits(bits as u64)),
            DType::Complex64 | DType::Complex128 => {
                let part = |bits| Scalar::from_bits(bits, dtype.real()).as_f64();
                Scalar::Complex(Complex::new(part(bits), part(bits >> dtype.real().bits())))
            }
            _ => match narrow_format(dtype) {
                Some(format) => Scalar::Float(format.decode(bits as u64)),
                None => Scalar::Int(bits as i128).to(dtype),
            },
        }
    }

    /// A real value in 64 bits: those of a float64, or an integer's lowest.
    #[inline]
    pub fn word(self) -> u64 {
        if let Scalar::Float(x) = self { x.to_bits() } else { self.as_int() as u64 }
    }

    /// The reverse of [`Scalar::word`], converted as by [`Scalar::to`].
    pub fn from_word(word: u64, dtype: DType) -> Scalar {
        if dtype.is_float() { Scalar::Float(f64::from_bits(word)) } else { Scalar::Int(word.into()) }.to(dtype)
    }

    /// The value as people write it, with the fewest digits that read back the same in `dtype`:
    /// `3`, `0.1`, `-0`, `1e-40`, `inf`, `NaN`, `1.5-2j`, `true`.
    pub fn show(self, dtype: DType) -> String {
        match self {
            Scalar::Bool(b) => b.to_string(),
            Scalar::Int(n) => n.to_string(),
            Scalar::Float(x) => show_float(x, dtype),
            Scalar::Complex(z) => {
                let imaginary = show_float(z.im, dtype.real());
                let sign = if imaginary.starts_with('-') { "" } else { "+" };
                format!("{}{sign}{imaginary}j", show_float(z.re, dtype.real()))
            }
        }
    }

    /// The float64 with the fewest decimal digits that rounds to this value in `dtype`. Whole numbers stay exact, and
    /// so do narrow floats, whose digits are few and whose rounding is the thing to see.
    pub fn shortest_decimal(self, dtype: DType) -> f64 {
        let x = self.as_f64();
        let is_whole = x.abs() < PLAIN_BELOW && x.fract() == 0.0;
        if !x.is_finite() || dtype.real() == DType::Float64 || dtype.is_narrow() || is_whole {
            return x;
        }
        let reads_back = |text: String| text.parse().ok().filter(|&y| Scalar::Float(y).rounded(dtype.real()) == x);
        match dtype.real() {
            DType::Float32 => reads_back(format!("{:e}", x as f32)),
            _ => (0..5).find_map(|digits| reads_back(format!("{x:.digits$e}"))),
        }
        .unwrap_or(x)
    }
}

fn narrow_format(dtype: DType) -> Option<FloatFormat> {
    dtype.float_format().filter(|_| dtype.is_narrow())
}

/// From here on a float is written with an exponent.
const PLAIN_BELOW: f64 = 1e16;

fn show_float(x: f64, dtype: DType) -> String {
    let short = Scalar::Float(x).shortest_decimal(dtype);
    if short == 0.0 || (1e-4..PLAIN_BELOW).contains(&short.abs()) { format!("{short}") } else { format!("{short:e}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_wrap() {
        assert_eq!(Scalar::Int(200).to(DType::Int8), Scalar::Int(-56));
        assert_eq!(Scalar::Int(-1).to(DType::UInt64), Scalar::Int(u64::MAX.into()));
        assert_eq!(Scalar::Float(-2.9).to(DType::Int32), Scalar::Int(-2));
    }

    #[test]
    fn a_large_integer_rounds_once() {
        let just_past_a_tie = (1 << 60) + (1 << 36) + 1;
        assert_eq!(Scalar::Int(just_past_a_tie).to(DType::Float32).as_int(), (1 << 60) + (1 << 37));
    }

    #[test]
    fn floats_show_their_shortest_form() {
        let show = |x: f64, dtype| Scalar::Float(x).to(dtype).show(dtype);
        assert_eq!(show(0.1, DType::Float32), "0.1");
        assert_eq!(show(0.1, DType::BFloat16), "0.1");
        assert_eq!(show(-0.0, DType::Float16), "-0");
        assert_eq!(show(1073741824.0, DType::Float32), "1073741824");
        assert_eq!(show(f32::MIN.into(), DType::Float32), "-3.4028235e38");
        assert_eq!(show(1e39, DType::Float32), "inf");
        assert_eq!(show(-1.5, DType::Complex64), "-1.5+0j");
    }

    #[test]
    fn overflow_depends_on_what_the_dtype_has() {
        let shown =
            |x: f64, dtype| [Scalar::Float(x).to(dtype), Scalar::Float(x).saturating_to(dtype)].map(|x| x.show(dtype));
        assert_eq!(shown(-1e6, DType::Float8E5M2), ["-inf", "-57344"]);
        assert_eq!(shown(f64::INFINITY, DType::Float8E4M3FN), ["NaN", "448"]);
        assert_eq!(shown(f64::NAN, DType::Float8E4M3FN), ["NaN", "NaN"]);
        assert_eq!(shown(0.1, DType::Float8E4M3FN), ["0.1015625", "0.1015625"]);
        assert_eq!(shown(9.0, DType::Float4E2M1FN), ["6", "6"]);
        assert_eq!(shown(9.0, DType::Int4), ["-7", "7"]);
    }

    #[test]
    fn every_short_float_survives_text_and_bits() {
        for dtype in DType::ALL.into_iter().filter(|dtype| dtype.is_short_float()) {
            for x in (0..=0xffff).step_by(7).map(|bits| Scalar::from_bits(bits, dtype)) {
                assert!(Scalar::Float(x.show(dtype).parse().unwrap()).to(dtype).identical(x), "{x:?}");
                assert!(Scalar::from_bits(x.to_bits(dtype), dtype).identical(x), "{x:?}");
            }
        }
    }
}
