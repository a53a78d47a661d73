//! How the bits of a float are laid out, and the one routine that rounds to a narrow layout.

/// A sign, an exponent and a fraction, in that order from the top.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatFormat {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
    /// What is added to an exponent to store it.
    pub bias: i32,
    pub specials: Specials,
}

/// Which patterns of bits are not ordinary numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Specials {
    /// The highest exponent holds the infinities and the NaNs.
    Ieee,
    /// The highest pattern of each sign is NaN. Names mark this with `fn`.
    HighestIsNan,
    /// The pattern of -0 is the only NaN. Names mark this with `fnuz`.
    MinusZeroIsNan,
    /// Every pattern is a finite number.
    None,
    /// Only powers of two, with no sign and no zero. The highest pattern is NaN.
    Scale,
}

impl FloatFormat {
    pub const fn bits(self) -> u32 {
        self.is_signed() as u32 + self.exponent_bits + self.fraction_bits
    }

    pub const fn is_signed(self) -> bool {
        !matches!(self.specials, Specials::Scale)
    }

    pub fn has_infinity(self) -> bool {
        self.specials == Specials::Ieee
    }

    pub fn has_nan(self) -> bool {
        self.specials != Specials::None
    }

    /// The exponent of the least normal number. Below that number, values are evenly spaced.
    pub fn least_exponent(self) -> i32 {
        i32::from(self.is_signed()) - self.bias
    }

    pub fn least_normal(self) -> f64 {
        power_of_two(self.least_exponent())
    }

    /// The greatest finite value.
    pub fn greatest(self) -> f64 {
        self.decode(self.greatest_pattern())
    }

    /// The bit above the exponent.
    fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    fn greatest_pattern(self) -> u64 {
        let reserved = match self.specials {
            Specials::Ieee => 1 << self.fraction_bits,
            Specials::HighestIsNan | Specials::Scale => 1,
            Specials::MinusZeroIsNan | Specials::None => 0,
        };
        self.sign_bit() - 1 - reserved
    }

    /// The value of a pattern. Bits beyond the format's width are ignored.
    pub fn decode(self, pattern: u64) -> f64 {
        let size = pattern & (self.sign_bit() - 1);
        let is_negative = self.is_signed() && pattern & self.sign_bit() != 0;
        let exponent = (size >> self.fraction_bits) as i32;
        let fraction = size & ((1 << self.fraction_bits) - 1);
        let value = if size > self.greatest_pattern() {
            if self.has_infinity() && fraction == 0 { f64::INFINITY } else { f64::NAN }
        } else if self.specials == Specials::MinusZeroIsNan && is_negative && size == 0 {
            return f64::NAN;
        } else {
            let is_subnormal = exponent == 0 && self.is_signed();
            let steps = fraction + (u64::from(!is_subnormal) << self.fraction_bits);
            let power = power_of_two((exponent - self.bias).max(self.least_exponent()));
            steps as f64 * power_of_two(-(self.fraction_bits as i32)) * power
        };
        if is_negative { -value } else { value }
    }

    /// The pattern of the value nearest to `x`, in a format of up to 32 bits. A tie goes to the even pattern, but up
    /// among scales. What is too large gives an infinity if there is one, else NaN, else the greatest value.
    pub fn encode(self, x: f64) -> u64 {
        /// Beyond every such format, yet finite.
        const HUGE: f64 = 1e60;
        let sign = if x.is_sign_negative() && self.is_signed() { self.sign_bit() } else { 0 };
        let nan = match self.specials {
            Specials::Ieee => sign | (self.greatest_pattern() + 1) | 1 << (self.fraction_bits - 1),
            Specials::HighestIsNan | Specials::Scale => sign | (self.sign_bit() - 1),
            // With no NaN to give, ml_dtypes gives -0.
            Specials::MinusZeroIsNan | Specials::None => self.sign_bit(),
        };
        if x.is_nan() || (x <= 0.0 && !self.is_signed()) {
            return nan;
        }
        let size = x.abs().min(HUGE);
        let exponent = ((size.to_bits() >> 52) as i32 - 1023).max(self.least_exponent());
        let steps = size * power_of_two(self.fraction_bits as i32 - exponent);
        let steps = if self.is_signed() { steps.round_ties_even() as u64 } else { u64::from(steps >= 1.5) };
        // A fraction that rounds up past its width carries into the exponent.
        let pattern = (((exponent - self.least_exponent()) as u64) << self.fraction_bits) + steps;
        match self.specials {
            Specials::MinusZeroIsNan if pattern == 0 => 0,
            _ if pattern <= self.greatest_pattern() => sign | pattern,
            Specials::Ieee => sign | (self.greatest_pattern() + 1),
            Specials::None => sign | self.greatest_pattern(),
            _ => nan,
        }
    }
}

/// For an exponent that a normal float64 has.
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use crate::dtype::{DType, DTypes};
    use crate::random::Random;

    #[test]
    fn each_format_has_its_known_ends() {
        use DType::*;
        let ends = |dtype: DType| dtype.float_format().map(|format| (format.decode(1), format.greatest())).unwrap();
        assert_eq!(ends(Float8E4M3FN), (1.0 / 512.0, 448.0));
        assert_eq!(ends(Float8E5M2), (1.0 / 65536.0, 57344.0));
        assert_eq!(ends(Float8E4M3FNUZ), (1.0 / 1024.0, 240.0));
        assert_eq!(ends(Float8E5M2FNUZ), (1.0 / 131072.0, 57344.0));
        assert_eq!(ends(Float8E8M0FNU), (2f64.powi(-126), 2f64.powi(127)));
        assert_eq!(ends(Float4E2M1FN), (0.5, 6.0));
        assert_eq!(ends(Float64), (f64::from_bits(1), f64::MAX));
    }

    #[test]
    fn every_narrow_number_has_its_own_pattern() {
        for format in DTypes::NARROW.iter().filter_map(DType::float_format) {
            for pattern in 0..1 << format.bits() {
                let x = format.decode(pattern);
                let again = format.encode(x);
                assert!(again == pattern || x.is_nan() && format.decode(again).is_nan(), "{format:?} {pattern}");
            }
        }
    }

    #[test]
    fn the_routine_rounds_as_the_processor_does() {
        let format = DType::Float32.float_format().unwrap();
        let mut random = Random::new(1);
        for _ in 0..20_000 {
            // Clearing low bits makes ties.
            let fraction = random.bits() >> 12 >> 27 << 27;
            let x = f64::from_bits((random.below(2) as u64) << 63 | (860 + random.below(300) as u64) << 52 | fraction);
            assert_eq!(format.encode(x), u64::from((x as f32).to_bits()), "{x}");
        }
    }
}
