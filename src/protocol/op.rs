//! One op on tensors: its result, and its call in each Python library.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Call, JsonTensor, Outputs};
use stepfold_base::conventions::Conventions;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunOp {
    pub op: String,
    pub inputs: Vec<JsonTensor>,
    #[serde(default)]
    pub attrs: BTreeMap<String, Value>,
    #[serde(default)]
    pub conventions: Conventions,
}

impl Call for RunOp {
    const NAME: &str = "op";
    type Reply = Outputs;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GetSnippets(pub RunOp);

impl Call for GetSnippets {
    const NAME: &str = "snippets";
    type Reply = Snippets;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snippets {
    pub snippets: Vec<JsonSnippet>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JsonSnippet {
    pub library: String,
    /// `None` where the library has no equivalent call.
    pub code: Option<String>,
    /// Why the library's answer differs for these inputs, or may.
    pub note: Option<String>,
}
