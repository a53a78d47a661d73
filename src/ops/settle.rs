//! Storing a value as the conventions have it.

use super::Conventions;
use stepfold_tensor::{Complex, DType, Scalar};

pub trait Settle {
    /// Rounds to `dtype`, and flushes a subnormal if these conventions say so.
    fn settle(self, value: Scalar, dtype: DType) -> Scalar;
}

impl Settle for Conventions {
    fn settle(self, value: Scalar, dtype: DType) -> Scalar {
        let value = value.to(dtype);
        let (true, Some(format)) = (self.flush_to_zero, dtype.float_format()) else { return value };
        let least_normal = format.least_normal();
        let flush = |x: f64| if x.abs() < least_normal { 0f64.copysign(x) } else { x };
        match value {
            Scalar::Complex(z) => Scalar::Complex(Complex::new(flush(z.re), flush(z.im))),
            _ => Scalar::Float(flush(value.as_f64())),
        }
    }
}
