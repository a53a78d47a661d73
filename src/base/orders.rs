//! One result cell under every order, side by side.

use serde::{Deserialize, Serialize};

use crate::conventions::Order;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// The result cell, such as `result[1]`.
    pub cell: String,
    pub terms: usize,
    /// The exact value in decimal, or why there is none.
    pub exact: Result<String, String>,
    pub outcomes: Vec<Outcome>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub order: Order,
    pub result: String,
    /// The distance from the exact value, in units of the last place of the result's dtype.
    pub ulps: Option<f64>,
    pub first_rounding: Option<Rounding>,
    /// Children come before their parents, and the root is last. Empty when there are too many terms to draw.
    pub tree: Vec<TreeNode>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rounding {
    /// Counted among this cell's steps, from 1.
    pub step: u64,
    pub formula: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TreeNode {
    pub value: String,
    /// For a leaf, the position of its term.
    pub position: Option<usize>,
    /// Two for a combination; one for a final division, root, correction or cast.
    pub children: Vec<usize>,
    pub is_rounded: bool,
}
