//! Where a cell came from, what it goes on to affect, and why it is NaN.

use serde::{Deserialize, Serialize};
use stepfold_base::dtype::DType;
use stepfold_base::picture::BitField;

use super::GridKey;

/// A cell to follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lighting {
    pub key: GridKey,
    pub index: usize,
    pub reach: Reach,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// The cells that it came from, in every earlier tensor.
    #[default]
    Sources,
    /// The cells that it goes on to affect. The strip then holds the variables as they stand at the end.
    Effects,
}

/// One level of a cell's history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    /// Such as `weights[1, 0]`.
    pub cell: String,
    /// With all its digits.
    pub value: String,
    /// For a narrow dtype or a 16-bit float, whose few bits decide what it can hold: its name and those bits.
    pub bits: Option<(DType, Vec<BitField>)>,
    /// The step that made it, and that step's line. Following a term means going there.
    pub step: u64,
    pub line: Option<usize>,
    /// What a model has in place of a line.
    pub layer: Option<String>,
    /// What it equals, in names and then in numbers. A composite op has one of each for every stage, the last first.
    pub formulas: Vec<String>,
    /// The first few cells that the op read for it. Each can be followed in turn.
    pub terms: Vec<Term>,
    pub terms_not_shown: usize,
    /// Such as "It comes from 2 cells of q and 6 of k."
    pub summary: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Term {
    pub key: GridKey,
    pub index: usize,
    pub cell: String,
    pub value: String,
    /// The step that made it.
    pub step: u64,
}

/// The first NaN or the first overflow of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    /// Such as "The first NaN is weights[2, 0], on line 5."
    pub headline: String,
    /// The cell itself, and then each cell that led to it.
    pub causes: Vec<Cause>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub step: u64,
    pub line: usize,
    /// What a model has in place of a line.
    pub layer: Option<String>,
    pub key: GridKey,
    pub index: usize,
    pub sentence: String,
}
