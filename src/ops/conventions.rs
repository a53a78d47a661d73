//! The choices on which real systems differ. The defaults are TensorFlow's on the CPU, except that subnormals are kept.

use serde::{Deserialize, Serialize};

use super::fold::Order;
use stepfold_tensor::{Complex, DType, Scalar};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Conventions {
    pub order: Order,
    /// The dtype that partial results are kept in. `None` leaves the choice to the op.
    pub accumulator: Option<DType>,
    pub nan_in_max: NanInMax,
    pub nan_in_argmax: NanInArgMax,
    pub tie: Tie,
    /// Whether subnormal operands and results count as zero.
    pub flush_to_zero: bool,
}

/// A field of [`Conventions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Switch {
    Order,
    Accumulator,
    NanInMax,
    NanInArgmax,
    Tie,
    FlushToZero,
}

/// What a NaN does to a maximum or a minimum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NanInMax {
    #[default]
    Spreads,
    Ignored,
}

/// How a NaN ranks when an index is sought.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NanInArgMax {
    #[default]
    Loses,
    Wins,
}

/// Which of two equal elements gives its index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tie {
    #[default]
    First,
    Last,
}

impl Conventions {
    /// These conventions, with each switch that is not among `switches` back at its default.
    pub fn only(self, switches: &[Switch]) -> Conventions {
        let mut kept = Conventions::default();
        for switch in switches {
            match switch {
                Switch::Order => kept.order = self.order,
                Switch::Accumulator => kept.accumulator = self.accumulator,
                Switch::NanInMax => kept.nan_in_max = self.nan_in_max,
                Switch::NanInArgmax => kept.nan_in_argmax = self.nan_in_argmax,
                Switch::Tie => kept.tie = self.tie,
                Switch::FlushToZero => kept.flush_to_zero = self.flush_to_zero,
            }
        }
        kept
    }

    /// Rounds to `dtype`, and flushes a subnormal if these conventions say so.
    pub fn settle(self, value: Scalar, dtype: DType) -> Scalar {
        let value = value.to(dtype);
        let (true, Some((exponent_bits, _))) = (self.flush_to_zero, dtype.float_fields()) else { return value };
        let least_normal = libm::ldexp(1.0, 2 - (1 << (exponent_bits - 1)));
        let flush = |x: f64| if x.abs() < least_normal { 0f64.copysign(x) } else { x };
        match value {
            Scalar::Complex(z) => Scalar::Complex(Complex::new(flush(z.re), flush(z.im))),
            _ => Scalar::Float(flush(value.as_f64())),
        }
    }
}
