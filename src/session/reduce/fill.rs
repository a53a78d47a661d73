//! Tensors made at a click.

use serde::{Deserialize, Serialize};

use super::Data;
use crate::{Call, Engine, Failure};
use stepfold_data::write;
use stepfold_tensor::{Complex, DType, Random, Scalar, Tensor, shape};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fill {
    pub pattern: Pattern,
    pub dtype: DType,
    /// Sizes with anything but digits between them, such as `2 × 3`.
    pub shape: String,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pattern {
    Range,
    Random,
    Ties,
    Special,
    /// Smooth hills with a little noise, for a heat map.
    Waves,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Filled {
    /// Text, unless that would be too long to edit.
    pub data: Data,
}

impl Call for Fill {
    const NAME: &str = "fill";
    type Reply = Filled;

    fn answer(self, _: &mut Engine) -> Result<Filled, Failure> {
        const MOST_AS_TEXT: usize = 1024;
        if shape::len(&self.sizes(self.dtype)?) > MOST_AS_TEXT {
            return Ok(Filled { data: Data::Generated(self) });
        }
        Ok(Filled { data: Data::Text(write::literal(&self.tensor(self.dtype)?)) })
    }
}

impl Fill {
    fn sizes(&self, dtype: DType) -> Result<Vec<usize>, Failure> {
        let words = self.shape.split(|each: char| each.is_whitespace() || "x×*,[]()".contains(each));
        let size = |word: &str| {
            word.parse().map_err(|_| Failure::new(format!("{word:?} is not a size. Write a shape such as 2 × 3.")))
        };
        let sizes: Vec<i128> = words.filter(|word| !word.is_empty()).map(size).collect::<Result<_, _>>()?;
        Ok(shape::from_declared(dtype, &sizes)?)
    }

    pub(super) fn tensor(&self, dtype: DType) -> Result<Tensor, Failure> {
        let sizes = self.sizes(dtype)?;
        let (specials, columns) = (special_values(dtype), sizes.last().map_or(1, |&size| size.max(1)));
        let mix = |seed| Random::new(seed).bits();
        let element = |at: usize| {
            let roll = |stream: u64, sides: u64| (mix(mix(self.seed ^ (stream << 56)) ^ at as u64) % sides) as i128;
            let digit = |stream| if dtype.is_unsigned() { roll(stream, 10) } else { roll(stream, 19) - 9 };
            match self.pattern {
                Pattern::Range if dtype == DType::Bool => Scalar::Bool(at % 2 == 1),
                _ if dtype == DType::Bool => Scalar::Bool(roll(0, 2) == 1),
                Pattern::Range => Scalar::Int(at as i128),
                Pattern::Random if dtype.is_complex() => {
                    Scalar::Complex(Complex::new(digit(0) as f64, digit(1) as f64))
                }
                Pattern::Random if dtype.is_float() => Scalar::Float((roll(0, 199) - 99) as f64 / 10.0),
                Pattern::Random => Scalar::Int(digit(0)),
                // Each row opens with a repeat, so that there is a tie whatever the seed.
                Pattern::Ties => Scalar::Int(if at % columns < 2 { 5 } else { [2, 2, 5][roll(0, 3) as usize] }),
                Pattern::Special if at.is_multiple_of(3) && shape::len(&sizes) > 1 => Scalar::Int(1 + roll(0, 9)),
                Pattern::Special => specials[(at - at / 3 + self.seed as usize % specials.len()) % specials.len()],
                Pattern::Waves => {
                    let (y, x) = ((at / columns) as f64 / columns as f64, (at % columns) as f64 / columns as f64);
                    let hills = libm::sin(9.0 * x + 3.0 * y) * libm::cos(7.0 * y - 2.0 * x) + libm::sin(4.0 * (x + y));
                    Scalar::Int((25.0 * (hills + 2.0)) as i128 + roll(0, 8))
                }
            }
        };
        Ok(Tensor::from_fn(dtype, &sizes, element)?)
    }
}

fn special_values(dtype: DType) -> Vec<Scalar> {
    let (lowest, highest) = Scalar::finite_range(dtype.real());
    if !dtype.is_inexact() {
        return vec![highest, highest, lowest, Scalar::Int(0)];
    }
    let subnormal = Scalar::from_bits(1, dtype.real());
    let [nan, infinity, below_all, zero] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0].map(Scalar::Float);
    vec![highest, subnormal, nan, infinity, zero, below_all]
}
