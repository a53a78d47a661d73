//! Questions about a whole run, which need no session.

use serde::{Deserialize, Serialize};

use super::{Feed, GivenInput};
use crate::{Call, JsonTensor, Outputs, Problem, Source};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunTrace {
    pub program: Source,
    #[serde(default)]
    pub inputs: Vec<JsonTensor>,
    /// In place of `inputs`. Samples then stand in for the rest, and a fault comes in `problems`, beside what ran.
    #[serde(default)]
    pub named_inputs: Option<Vec<GivenInput>>,
    /// It goes with `named_inputs`.
    #[serde(default)]
    pub feed: Feed,
    #[serde(default)]
    pub library: Option<String>,
    /// How many ops to list.
    #[serde(default)]
    pub most_ops: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TraceReport {
    pub first_nan: Option<Place>,
    pub first_overflow: Option<Place>,
    pub ops: Vec<OpSummary>,
    pub op_count: usize,
    /// What the code printed.
    pub output: String,
    /// The inputs for which a sample stood in.
    pub samples: Vec<String>,
    /// How a program's inputs were filled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub line: usize,
    /// For a model, in place of lines: the layer of each of `causes`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub layers: Vec<String>,
    pub cell: Vec<usize>,
    /// A line and a sentence for the cell, and for each that led to it.
    pub causes: Vec<(usize, String)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OpSummary {
    pub line: usize,
    /// What a model has in place of a line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layer: Option<String>,
    pub op: String,
    /// Of a backward op, the gradients.
    pub results: Vec<ValueSummary>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ValueSummary {
    pub name: String,
    pub dtype: String,
    pub shape: Vec<usize>,
    /// The least and the greatest finite value.
    pub range: Option<(String, String)>,
    pub nans: usize,
    pub infinities: usize,
}

/// Which cells of the variable `of` are read on the way to one cell of the variable `value`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GetSources {
    pub program: Source,
    #[serde(default)]
    pub inputs: Vec<JsonTensor>,
    pub value: String,
    pub cell: Vec<usize>,
    pub of: String,
}

impl Call for RunTrace {
    const NAME: &str = "trace";
    type Reply = TraceReport;
}

impl Call for GetSources {
    const NAME: &str = "sources";
    type Reply = Outputs;
}
