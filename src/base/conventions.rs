//! The choices on which real systems differ. The defaults are TensorFlow's on the CPU, except that subnormals are kept.

use serde::{Deserialize, Serialize};

use crate::dtype::DType;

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
}

/// Each is a model of a way to reduce, not a prediction of one device's bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Sequential, but blocked for a long run whose arithmetic rounds.
    #[default]
    Default,
    Sequential,
    Reversed,
    /// A balanced tree: neighbours, then neighbouring pairs, and so on.
    Pairwise,
    /// Four SIMD lanes take the terms in turn, and a final step goes across the lanes.
    Lanes,
    /// Sequential, with what each addition loses kept aside and added at the end (Neumaier's method).
    Compensated,
    /// Four devices each reduce a quarter, and the total travels round them from device 1 to device 0.
    Ring,
    /// Blocks of 4096 terms, each in 16 lanes, joining a running total.
    Blocked,
}

impl Order {
    /// All but the default.
    pub const CHOICES: [Order; 7] =
        [Self::Sequential, Self::Reversed, Self::Pairwise, Self::Lanes, Self::Compensated, Self::Ring, Self::Blocked];
}
