//! Text or bytes that a request carries or refers to, and the requests that read and free them.

use serde::{Deserialize, Serialize};

use crate::table::{TableChoices, TableView};
use crate::{Call, JsonTensor};
use stepfold_base::dtype::DType;

/// Exactly one of `text`, `base64` and `blob`, with an optional file name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base64: Option<String>,
    /// The id of bytes given earlier to the engine's `put_blob`, so that bulk data never passes through JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blob: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The files in which a model keeps its weights, each with its `name`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub beside: Vec<Source>,
}

impl Source {
    pub fn blob(id: impl Into<String>) -> Self {
        Source { blob: Some(id.into()), ..Source::default() }
    }

    pub fn text(text: impl Into<String>) -> Self {
        Source { text: Some(text.into()), ..Source::default() }
    }
}

/// What a user can choose in a source, whether or not it could be read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    /// The tensors or sheets to choose from, if it holds several.
    pub keys: Vec<String>,
    /// The one that was taken.
    pub key: Option<String>,
    pub table: Option<Box<TableView>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Read {
    pub source: Source,
    pub dtype: Option<DType>,
    /// Picks one tensor or sheet.
    pub key: Option<String>,
    #[serde(flatten)]
    pub table: TableChoices,
}

impl Call for Read {
    const NAME: &str = "read";
    type Reply = ReadReply;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReadReply {
    pub outputs: Vec<JsonTensor>,
    /// One for each output, and empty in a format that has no names.
    pub names: Vec<String>,
    pub format: String,
    /// What was skipped or assumed.
    pub notes: Vec<String>,
    /// How a table was understood, if exactly one was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<Box<TableView>>,
}

/// Frees the session and the blob of this name, and those whose names go on from it with a `/`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Close {
    pub name: String,
}

impl Call for Close {
    const NAME: &str = "close";
    type Reply = Closed;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Closed {
    /// Whether anything had the name.
    pub found: bool,
}
