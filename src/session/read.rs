//! The `read` call: the tensors that a text or a file holds.

use serde::{Deserialize, Serialize};

use super::source::Unread;
use super::{Call, Engine, Failure, JsonTensor, Outputs, Source};
use stepfold_base::diagnostic::listed;
use stepfold_data::{ReadOptions, TableChoices, TableView};
use stepfold_tensor::DType;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Read {
    pub source: Source,
    pub dtype: Option<DType>,
    /// Picks one tensor or sheet.
    pub key: Option<String>,
    #[serde(flatten)]
    pub table: TableChoices,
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

impl Call for Read {
    const NAME: &str = "read";
    type Reply = ReadReply;

    fn answer(self, engine: &mut Engine) -> Result<ReadReply, Failure> {
        let options = ReadOptions { dtype: self.dtype, key: self.key, table: self.table, ..ReadOptions::default() };
        let reading = self.source.tensors(engine, options).map_err(with_fields)?;
        let (names, tensors): (_, Vec<_>) = reading.tensors.into_iter().unzip();
        let outputs = Outputs::checked(&tensors)?.outputs;
        Ok(ReadReply { outputs, names, format: reading.format.to_owned(), notes: reading.notes, table: reading.table })
    }
}

/// Names the fields that would get past the refusal.
fn with_fields(Unread { mut failure, offer }: Unread) -> Failure {
    let answers = offer.table.iter().flat_map(|table| table.open_answers());
    let fields = listed(answers.map(|(name, value)| format!("`\"{name}\": {value}`")), "or");
    if let Some(first) = failure.errors.first_mut() {
        if !fields.is_empty() {
            first.message += &format!(" To say so, add {fields}.");
        } else if offer.key.is_some() && !offer.keys.is_empty() {
            first.message += " To read another in the file, give its name as `key`.";
        }
    }
    failure
}
