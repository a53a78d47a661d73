//! Tensors that stay in the engine as blobs, so that a caller can compute with any size and pass no JSON.

use serde::{Deserialize, Serialize};

use crate::reduce::ExportFormat;
use crate::table::TableChoices;
use crate::{Call, Failure, Offer, Source};
use stepfold_base::dtype::DType;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeptTensor {
    /// A source with this `blob` reads as the tensor.
    pub blob: String,
    /// What its op or its program calls it.
    pub name: String,
    pub dtype: DType,
    pub shape: Vec<usize>,
}

/// Results, as the blobs `to/0`, `to/1` and so on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeptResults {
    pub results: Vec<KeptTensor>,
}

/// Reads exactly one tensor into the blob `to`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadTensor {
    pub source: Source,
    pub dtype: Option<DType>,
    pub key: Option<String>,
    #[serde(default)]
    pub table: TableChoices,
    pub to: String,
}

impl Call for LoadTensor {
    const NAME: &str = "tensor_load";
    type Reply = Result<LoadedTensor, Unread>;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadedTensor {
    pub tensor: KeptTensor,
    /// Whether the source names its dtype.
    pub is_declared: bool,
    /// Whether float32 would not do for it.
    pub needs_float64: bool,
    /// What was skipped or assumed.
    pub notes: Vec<String>,
}

/// Why a source was not read as tensors, and what can be chosen to read it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unread {
    pub failure: Failure,
    pub offer: Offer,
}

impl From<Failure> for Unread {
    fn from(failure: Failure) -> Unread {
        Unread { failure, offer: Offer::default() }
    }
}

impl From<Unread> for Failure {
    fn from(unread: Unread) -> Failure {
        unread.failure
    }
}

/// Writes a kept tensor as a file, into the blob `to`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WriteTensor {
    pub blob: String,
    pub format: ExportFormat,
    pub to: String,
}

impl Call for WriteTensor {
    const NAME: &str = "tensor_write";
    type Reply = crate::reduce::Saved;
}

/// Runs a program on kept tensors, and keeps its results.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunOnKept {
    pub program: Source,
    /// A blob for each of the program's arguments.
    pub inputs: Vec<String>,
    pub fetch: Vec<String>,
    pub pass: Option<String>,
    pub to: String,
}

impl Call for RunOnKept {
    const NAME: &str = "run_kept";
    type Reply = KeptResults;
}
