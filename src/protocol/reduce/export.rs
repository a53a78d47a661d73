//! What a session offers beside its steps: other orders, the call in other libraries, and its result.

use serde::{Deserialize, Serialize};

use crate::{Call, KeptResults, Outputs, Snippets};
use stepfold_base::orders::Comparison;
use stepfold_base::picture::Panel;

/// One result cell under every order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CompareOrders {
    pub session: String,
    pub cell: usize,
}

impl Call for CompareOrders {
    const NAME: &str = "reduce_orders";
    type Reply = Orders;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Orders {
    /// `None` when the op has no orders, or no such cell.
    pub comparison: Option<Comparison>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Export {
    pub session: String,
    /// An input or an output.
    pub panel: Panel,
    pub format: ExportFormat,
}

impl Call for Export {
    const NAME: &str = "reduce_export";
    type Reply = Exported;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    Text,
    Csv,
    Npy,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exported {
    pub base64: String,
}

/// [`Export`] into a blob, for the engine's `take_blob` to hand over as bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Save {
    pub session: String,
    pub panel: Panel,
    pub format: ExportFormat,
    /// The id of the blob.
    pub to: String,
}

impl Call for Save {
    const NAME: &str = "reduce_save";
    type Reply = Saved;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Saved {
    pub bytes: usize,
}

/// The outputs, as the `op` call gives them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GetResult {
    pub session: String,
}

impl Call for GetResult {
    const NAME: &str = "reduce_result";
    type Reply = Outputs;
}

/// The same call in TensorFlow, NumPy, PyTorch and JAX.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GetSnippets {
    pub session: String,
}

impl Call for GetSnippets {
    const NAME: &str = "reduce_snippets";
    type Reply = Snippets;
}

/// Keeps the outputs as blobs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeepResult {
    pub session: String,
    pub to: String,
}

impl Call for KeepResult {
    const NAME: &str = "result_keep";
    type Reply = KeptResults;
}

/// What some steps did, in words, without their pictures.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GetSentences {
    pub session: String,
    pub from: u64,
}

impl Call for GetSentences {
    const NAME: &str = "sentences";
    type Reply = Sentences;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sentences {
    /// Of step `from` and a page of those after it.
    pub sentences: Vec<String>,
}
