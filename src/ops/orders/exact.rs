//! Arithmetic that never rounds, to measure rounding against.

use num_bigint::{BigInt, BigUint, Sign};

use stepfold_tensor::{DType, Scalar};

/// `numerator × 2^exponent ÷ divisor`.
#[derive(Clone, Debug)]
pub struct Exact {
    numerator: BigInt,
    exponent: i64,
    divisor: u64,
    /// False for an irrational square root, which is cut off after hundreds of bits.
    is_whole_value: bool,
}

impl Exact {
    /// A finite real value.
    pub fn of(value: Scalar) -> Exact {
        let (numerator, exponent) = match value {
            Scalar::Float(x) => {
                let (fraction, exponent) = libm::frexp(x);
                (libm::ldexp(fraction, 53) as i128, i64::from(exponent) - 53)
            }
            _ => (value.as_int(), 0),
        };
        let spare = if numerator == 0 { 0 } else { numerator.trailing_zeros() };
        Exact {
            numerator: (numerator >> spare).into(),
            exponent: exponent + i64::from(spare),
            divisor: 1,
            is_whole_value: true,
        }
    }

    pub fn plus(&self, other: &Exact) -> Exact {
        let exponent = self.exponent.min(other.exponent);
        let aligned = |a: &Exact, b: &Exact| (&a.numerator * b.divisor) << (a.exponent - exponent);
        Exact { numerator: aligned(self, other) + aligned(other, self), exponent, ..self.joint(other) }
    }

    pub fn minus(&self, other: &Exact) -> Exact {
        self.plus(&Exact { numerator: -&other.numerator, ..*other })
    }

    pub fn times(&self, other: &Exact) -> Exact {
        Exact {
            numerator: &self.numerator * &other.numerator,
            exponent: self.exponent + other.exponent,
            ..self.joint(other)
        }
    }

    fn joint(&self, other: &Exact) -> Exact {
        let is_whole_value = self.is_whole_value && other.is_whole_value;
        Exact { numerator: BigInt::ZERO, exponent: 0, divisor: self.divisor * other.divisor, is_whole_value }
    }

    pub fn divided_by(self, divisor: u64) -> Exact {
        Exact { divisor: self.divisor * divisor, ..self }
    }

    /// Of a sum of squares.
    pub fn square_root(&self) -> Exact {
        let shift = 512 + self.exponent.rem_euclid(2);
        let scaled = self.numerator.magnitude() << shift;
        let root = scaled.sqrt();
        Exact {
            is_whole_value: &root * &root == scaled,
            numerator: root.into(),
            exponent: (self.exponent - shift) / 2,
            divisor: 1,
        }
    }

    pub fn is_zero(&self) -> bool {
        self.numerator.sign() == Sign::NoSign
    }

    /// How far `result` lies from this value, in units of the last place that `dtype` has here.
    pub fn ulps_to(&self, result: Scalar, dtype: DType) -> f64 {
        let unit = dtype.float_format().map_or(0, |format| {
            let least = i64::from(format.least_exponent());
            (if self.is_zero() { least } else { self.leading_bits().1.max(least) }) - i64::from(format.fraction_bits)
        });
        let error = Exact::of(result).minus(self);
        if error.is_zero() {
            return 0.0;
        }
        let (significand, exponent) = error.leading_bits();
        libm::ldexp(significand, (exponent - unit).clamp(-1000, 1000) as i32)
    }

    /// The magnitude as a significand from 1 to 2 and a power of two. It must not be zero.
    fn leading_bits(&self) -> (f64, i64) {
        let quotient = (self.numerator.magnitude() << 128u32) / self.divisor;
        let dropped = quotient.bits() - 53;
        let top = (quotient >> dropped).iter_u64_digits().next().unwrap_or(0);
        (libm::ldexp(top as f64, -52), self.exponent - 128 + dropped as i64 + 52)
    }

    /// In decimal, ending in `…` where more than `most` significant digits would be needed.
    pub fn decimal(&self, most: usize) -> String {
        if self.is_zero() {
            return "0".to_owned();
        }
        let power_estimate = (self.leading_bits().1 as f64 * std::f64::consts::LOG10_2).floor() as i64;
        let places = most as i64 - power_estimate;
        let scale = |fives: i64, twos: i64| BigUint::from(5u8).pow(fives.max(0) as u32) << twos.max(0);
        let above = self.numerator.magnitude() * scale(places, places + self.exponent);
        let below = scale(-places, -places - self.exponent) * self.divisor;
        let quotient = &above / &below;
        let all = quotient.to_string();
        let (digits, rest) = all.split_at(most.min(all.len()));
        let is_complete = self.is_whole_value && quotient * below == above && rest.bytes().all(|digit| digit == b'0');
        let sign = if self.numerator.sign() == Sign::Minus { "-" } else { "" };
        let (digits, ending) = if is_complete { (digits.trim_end_matches('0'), "") } else { (digits, "…") };
        let (number, suffix) = place_point(digits, all.len() as i64 - 1 - places, most);
        format!("{sign}{number}{ending}{suffix}")
    }
}

/// Significant digits whose first counts `10^power`, as a number and any exponent that follows it.
fn place_point(digits: &str, power: i64, most: usize) -> (String, String) {
    let with_point = |whole: usize| match digits.split_at_checked(whole) {
        Some((before, after)) if !after.is_empty() => format!("{before}.{after}"),
        _ => format!("{digits:0<whole$}"),
    };
    match power {
        -6..0 => (format!("0.{}{digits}", "0".repeat((-power - 1) as usize)), String::new()),
        0.. if power < most as i64 => (with_point(power as usize + 1), String::new()),
        _ => (with_point(1), format!("e{power}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exact(x: f64) -> Exact {
        Exact::of(Scalar::Float(x))
    }

    #[test]
    fn decimals_are_exact_or_marked_as_cut() {
        assert_eq!(exact(0.1f32.into()).decimal(40), "0.100000001490116119384765625");
        assert_eq!(exact(-1200.0).decimal(40), "-1200");
        assert_eq!(exact(1.0).divided_by(3).decimal(5), "0.33333…");
        assert_eq!(exact(2.0).square_root().decimal(12), "1.41421356237…");
        assert_eq!(exact(6.25).square_root().decimal(12), "2.5");
        assert_eq!(exact(f64::from_bits(1)).decimal(4), "4.940…e-324");
        assert_eq!(exact(f64::MAX).decimal(4), "1.797…e308");
    }

    #[test]
    fn a_sum_keeps_what_float64_would_lose() {
        assert_eq!(exact(1e300).plus(&exact(0.5)).minus(&exact(1e300)).decimal(40), "0.5");
    }

    #[test]
    fn errors_count_units_of_the_last_place() {
        assert_eq!(exact(16777218.0).ulps_to(Scalar::Float(16777216.0), DType::Float32), 1.0);
        assert_eq!(exact(16777217.0).ulps_to(Scalar::Float(16777216.0), DType::Float32), 0.5);
        assert_eq!(exact(0.0).ulps_to(Scalar::Float(f32::from_bits(3).into()), DType::Float32), 3.0);
        assert_eq!(exact(200.0).ulps_to(Scalar::Int(-56), DType::Int8), 256.0);
    }
}
