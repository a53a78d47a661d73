//! Two programs side by side, each drawn on the input where they differ.

use serde::{Deserialize, Serialize};

use super::{At, Effect, Picture, Site};
use crate::{Call, Source};

/// Searches for an input on which two programs differ, starting with the session's own inputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CompareWith {
    pub at: At,
    pub program: Source,
    pub fetch: Vec<String>,
    /// Compares the two programs' gradients instead.
    pub gradient: bool,
    /// Its problems have the field `other`.
    pub other: String,
}

impl Call for CompareWith {
    const NAME: &str = "rewrite_compare";
    type Reply = SideBySide;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SideBySide {
    pub summary: String,
    pub effect: Effect,
    /// The input on which they differ.
    pub inputs: Vec<FoundInput>,
    pub sides: [ComparedProgram; 2],
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FoundInput {
    pub name: String,
    pub shown: String,
    /// For its field, unless it is too long for one.
    pub text: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ComparedProgram {
    pub picture: Picture,
    /// The results, or why there are none.
    pub value: String,
    /// The first node that differs, with its title and value.
    pub first_difference: Option<(Site, String)>,
}
