//! Heat maps, for tensors too large to read as numbers.

use serde::{Deserialize, Serialize};

use super::Region;
use crate::Call;
use stepfold_base::picture::Panel;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GetMap {
    pub session: String,
    pub panel: Panel,
    /// As a frame gave it.
    pub region: Region,
}

impl Call for GetMap {
    const NAME: &str = "reduce_map";
    type Reply = HeatMap;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeatMap {
    pub rows: usize,
    pub columns: usize,
    /// In base64, a byte for each block of cells: its mean, from 0 at `low` to 251 at `high`. A block that holds a NaN
    /// is 255; else 254 for infinity, 253 for its negative, and 252 for an outlier.
    pub shades: String,
    /// Both are empty if no block has a mean.
    pub low: String,
    pub high: String,
    pub rings: Vec<Ring>,
    /// Of the whole tensor, whatever the region. Outliers are those of the grid that the region lies in.
    pub findings: Vec<Finding>,
}

/// A mark round a cell that would be too small to see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ring {
    pub kind: Notable,
    pub index: usize,
    /// As fractions of the map's height and width.
    pub down: f32,
    pub across: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notable {
    Nan,
    Infinity,
    NegativeInfinity,
    /// Finite, but so far from the rest that it would flatten their colours.
    Outlier,
    Least,
    Greatest,
}

/// All the cells of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Notable,
    pub count: usize,
    /// The flat indices of the first of them.
    pub cells: Vec<usize>,
    /// What the first of them holds.
    pub value: String,
}
