//! The `read` call: the tensors that a text or a file holds.

use super::{Engine, Handler};
use crate::tensor::checked_outputs;
use stepfold_base::diagnostic::listed;
use stepfold_data::ReadOptions;
use stepfold_protocol::{Failure, Read, ReadReply, Unread};

impl Handler for Read {
    fn answer(self, engine: &mut Engine) -> Result<ReadReply, Failure> {
        let options = ReadOptions { dtype: self.dtype, key: self.key, table: self.table, ..ReadOptions::default() };
        let reading = engine.tensors(&self.source, options).map_err(with_fields)?;
        let (names, tensors): (_, Vec<_>) = reading.tensors.into_iter().unzip();
        let outputs = checked_outputs(&tensors)?.outputs;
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
