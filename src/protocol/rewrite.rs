//! Rule sets run on a program, each to its fixed point.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::rewriting::Cost;
use crate::{Call, Problem, Source};

/// The name of a built-in set, or the text of one's own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Rules {
    BuiltIn(String),
    Own(Source),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rewrite {
    pub program: Source,
    pub rules: Vec<Rules>,
    #[serde(default)]
    pub fetch: Vec<String>,
    #[serde(default)]
    pub pass: Option<String>,
    /// Gives each step its [`Explanation`].
    #[serde(default)]
    pub explain: bool,
    /// Asks for a text to be read and not run, which only names the weights, and for no `file`.
    #[serde(default)]
    pub listing: bool,
    /// Writes the result as an ONNX file into the blob with this id, in place of `file`.
    #[serde(default)]
    pub to: Option<String>,
}

impl Call for Rewrite {
    const NAME: &str = "rewrite";
    type Reply = Rewritten;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rewritten {
    pub program: String,
    /// The same as an expression, if it was given as one and is still short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expression: Option<String>,
    /// Before the first step and after the last.
    pub cost: Cost,
    /// For an ONNX model, the result as a model's file, in base64. If it cannot be one, a warning says why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Only the first 10,000 of a run that reached a limit.
    pub steps: Vec<Firing>,
    /// For a Go function, each returned value as one S-expression. Absent if they are too long.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terms: Option<Vec<String>>,
    /// Why the run ended before a fixed point: a cycle or a limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<String>,
    /// Rules whose pattern matched, but which could not be decided or built. `field` names the set.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Firing {
    pub rule: String,
    pub line: usize,
    pub set: String,
    /// What the rule takes for granted, such as `no NaN`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Box<Explanation>>,
}

/// Why a rule holds, and the lines of the program that its firing changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Explanation {
    pub why: String,
    pub removed: Vec<String>,
    pub added: Vec<String>,
    /// The name of each value that gave way to another, and that of the other.
    pub replaced: Vec<(String, String)>,
    /// The program after the firing, as in [`Rewritten`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expression: Option<String>,
    /// Absent in a very long run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
}

/// How many of a set's rules can run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GetCoverage {
    pub rules: Rules,
}

impl Call for GetCoverage {
    const NAME: &str = "rule_coverage";
    type Reply = Coverage;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    pub written: usize,
    pub supported: usize,
    /// For each helper that stepfold lacks, the lines of the rules that need it.
    pub missing: BTreeMap<String, Vec<usize>>,
}
