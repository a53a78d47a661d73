//! Tensors made at a click.

use crate::{Engine, Handler};
use stepfold_base::random::Random;
use stepfold_data::write;
use stepfold_protocol::Failure;
use stepfold_protocol::reduce::{Data, Fill, Filled, Pattern};
use stepfold_tensor::{Complex, DType, Scalar, Tensor, shape};

impl Handler for Fill {
    fn answer(self, _: &mut Engine) -> Result<Filled, Failure> {
        const MOST_AS_TEXT: usize = 1024;
        if shape::len(&sizes_of(&self, self.dtype)?) > MOST_AS_TEXT {
            return Ok(Filled { data: Data::Generated(self) });
        }
        Ok(Filled { data: Data::Text(write::literal(&generate(&self, self.dtype)?)) })
    }
}

fn sizes_of(fill: &Fill, dtype: DType) -> Result<Vec<usize>, Failure> {
    let words = fill.shape.split(|each: char| each.is_whitespace() || "x×*,[]()".contains(each));
    let size = |word: &str| {
        word.parse().map_err(|_| Failure::new(format!("{word:?} is not a size. Write a shape such as 2 × 3.")))
    };
    let sizes: Vec<i128> = words.filter(|word| !word.is_empty()).map(size).collect::<Result<_, _>>()?;
    Ok(shape::from_declared(dtype, &sizes)?)
}

pub(super) fn generate(fill: &Fill, dtype: DType) -> Result<Tensor, Failure> {
    let sizes = sizes_of(fill, dtype)?;
    let (specials, columns) = (special_values(dtype), sizes.last().map_or(1, |&size| size.max(1)));
    let mix = |seed| Random::new(seed).bits();
    let element = |at: usize| {
        let roll = |stream: u64, sides: u64| (mix(mix(fill.seed ^ (stream << 56)) ^ at as u64) % sides) as i128;
        let digit = |stream| if dtype.is_unsigned() { roll(stream, 10) } else { roll(stream, 19) - 9 };
        match fill.pattern {
            Pattern::Range if dtype == DType::Bool => Scalar::Bool(at % 2 == 1),
            _ if dtype == DType::Bool => Scalar::Bool(roll(0, 2) == 1),
            Pattern::Range => Scalar::Int(at as i128),
            Pattern::Random if dtype.is_complex() => Scalar::Complex(Complex::new(digit(0) as f64, digit(1) as f64)),
            Pattern::Random if dtype.is_float() => Scalar::Float((roll(0, 199) - 99) as f64 / 10.0),
            Pattern::Random => Scalar::Int(digit(0)),
            // Each row opens with a repeat, so that there is a tie whatever the seed.
            Pattern::Ties => Scalar::Int(if at % columns < 2 { 5 } else { [2, 2, 5][roll(0, 3) as usize] }),
            Pattern::Special if at.is_multiple_of(3) && shape::len(&sizes) > 1 => Scalar::Int(1 + roll(0, 9)),
            Pattern::Special => specials[(at - at / 3 + fill.seed as usize % specials.len()) % specials.len()],
            Pattern::Waves => {
                let (y, x) = ((at / columns) as f64 / columns as f64, (at % columns) as f64 / columns as f64);
                let hills = libm::sin(9.0 * x + 3.0 * y) * libm::cos(7.0 * y - 2.0 * x) + libm::sin(4.0 * (x + y));
                Scalar::Int((25.0 * (hills + 2.0)) as i128 + roll(0, 8))
            }
        }
    };
    Ok(Tensor::from_fn(dtype, &sizes, element)?)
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
