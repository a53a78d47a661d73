//! What a fold would give if nothing rounded.

use super::Exact;
use crate::fold::{ReduceKind, Reducer};
use stepfold_tensor::{Complex, DType, Scalar};

/// The exact product grows with every factor.
const MOST_FACTORS: usize = 1024;
const DIGITS_SHOWN: usize = 36;

pub struct Truth {
    re: Exact,
    im: Exact,
}

impl Truth {
    /// Each term is the product of its factors. The error says why there is no exact value.
    pub fn of(reducer: &Reducer, terms: impl Iterator<Item = Vec<Scalar>>) -> Result<Truth, String> {
        if !reducer.kind.is_arithmetic() {
            return Err("This op only compares, so nothing rounds and every order gives the same answer.".to_owned());
        }
        let (mut total, mut count) = (Truth::from(reducer.start), 0);
        for factors in terms {
            if !factors.iter().all(|factor| factor.is_finite()) {
                return Err("An element is infinite or NaN, so there is no exact value to measure against.".to_owned());
            }
            let Some(term) = factors.into_iter().map(Truth::from).reduce(|a, b| a.times(&b)) else { continue };
            count += 1;
            total = match reducer.kind {
                ReduceKind::Prod if count > MOST_FACTORS => {
                    return Err(format!("The exact product is worked out for at most {MOST_FACTORS} elements."));
                }
                ReduceKind::Prod => total.times(&term),
                ReduceKind::Norm => {
                    Truth { re: total.re.plus(&term.re.times(&term.re)).plus(&term.im.times(&term.im)), ..total }
                }
                _ => Truth { re: total.re.plus(&term.re), im: total.im.plus(&term.im) },
            };
        }
        match reducer.kind {
            _ if count == 0 => Err("There are no elements, so there is nothing to put in order.".to_owned()),
            ReduceKind::Mean => {
                Ok(Truth { re: total.re.divided_by(count as u64), im: total.im.divided_by(count as u64) })
            }
            ReduceKind::Norm => Ok(Truth { re: total.re.square_root(), ..total }),
            _ => Ok(total),
        }
    }

    fn times(&self, other: &Truth) -> Truth {
        Truth {
            re: self.re.times(&other.re).minus(&self.im.times(&other.im)),
            im: self.re.times(&other.im).plus(&self.im.times(&other.re)),
        }
    }

    pub fn show(&self, dtype: DType) -> String {
        let (re, im) = (self.re.decimal(DIGITS_SHOWN), self.im.decimal(DIGITS_SHOWN));
        if dtype.is_complex() { format!("{re}{}{im}j", if im.starts_with('-') { "" } else { "+" }) } else { re }
    }

    /// The error of a finite result in ulps; of a complex one, that of the worse part.
    pub(crate) fn ulps_to(&self, result: Scalar, dtype: DType) -> Option<f64> {
        result.is_finite().then(|| match result {
            Scalar::Complex(Complex { re, im }) => {
                self.re.ulps_to(Scalar::Float(re), dtype).max(self.im.ulps_to(Scalar::Float(im), dtype))
            }
            _ => self.re.ulps_to(result, dtype),
        })
    }
}

impl From<Scalar> for Truth {
    fn from(value: Scalar) -> Truth {
        match value {
            Scalar::Complex(z) => Truth { re: Exact::of(Scalar::Float(z.re)), im: Exact::of(Scalar::Float(z.im)) },
            _ => Truth { re: Exact::of(value), im: Exact::of(Scalar::Int(0)) },
        }
    }
}
