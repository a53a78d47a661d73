//! The `read` call: the tensors that a text or a file holds.

use serde::{Deserialize, Serialize};

use super::{Call, Engine, Failure, JsonTensor, Outputs, Source};
use crate::formats::tensors::ReadOptions;
use crate::tensor::DType;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Read {
    pub source: Source,
    pub dtype: Option<DType>,
    /// Picks one tensor or sheet.
    pub key: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReadReply {
    pub outputs: Vec<JsonTensor>,
    /// One for each output, and empty in a format that has no names.
    pub names: Vec<String>,
    pub format: String,
    /// What was skipped or assumed.
    pub notes: Vec<String>,
}

impl Call for Read {
    const NAME: &str = "read";
    type Reply = ReadReply;

    fn answer(self, engine: &mut Engine) -> Result<ReadReply, Failure> {
        let reading = self.source.tensors(engine, ReadOptions { dtype: self.dtype, key: self.key, name: None })?;
        let (names, tensors): (_, Vec<_>) = reading.tensors.into_iter().unzip();
        let outputs = Outputs::checked(&tensors)?.outputs;
        Ok(ReadReply { outputs, names, format: reading.format.to_owned(), notes: reading.notes })
    }
}
