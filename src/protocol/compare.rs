//! An input on which two programs differ, and the node where that begins.

use serde::{Deserialize, Serialize};

use crate::{Call, JsonTensor, Problem, Source};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Compare {
    pub before: Source,
    pub after: Source,
    /// Tried first. They also give an expression its types.
    #[serde(default)]
    pub inputs: Vec<JsonTensor>,
    /// Further inputs, as the blobs of kept tensors.
    #[serde(default)]
    pub kept: Vec<String>,
    #[serde(default)]
    pub fetch: Vec<String>,
    #[serde(default)]
    pub seed: u64,
    #[serde(default)]
    pub trials: Option<usize>,
}

impl Call for Compare {
    const NAME: &str = "compare";
    type Reply = Compared;
}

/// The gravest difference that was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Agreement {
    Same,
    SignOfZero,
    Rounding,
    NonFinite,
    Value,
    Shape,
    /// The second program fails on an input that the first accepts.
    Fails,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compared {
    pub verdict: Agreement,
    /// The verdict in a sentence or two.
    pub summary: String,
    pub tried: usize,
    /// The input on which the programs differ. Empty if none was found.
    pub inputs: Vec<NamedTensor>,
    pub before: ComparedSide,
    pub after: ComparedSide,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedTensor {
    pub name: String,
    /// For people, and cut short if it is long.
    pub shown: String,
    pub value: JsonTensor,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ComparedSide {
    /// The program as text, if it came as a binary file.
    pub printed: Option<String>,
    /// The results on `inputs`.
    pub outputs: Vec<NamedTensor>,
    /// Why there are none.
    pub failure: Option<Problem>,
    pub first_difference: Option<DifferingNode>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DifferingNode {
    pub name: Option<String>,
    pub op: String,
    pub shown: String,
    /// In UTF-16 units of the source, or of `printed` if there is that.
    pub range: Option<(usize, usize)>,
    pub line: Option<usize>,
}
