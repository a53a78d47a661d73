//! Files, standard input and text typed on the command line.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;

use stepfold_base::diagnostic::{Diagnostic, counted, listed};
use stepfold_data::{ReadOptions, Reading, Refusal};
use stepfold_formats::program::source_text;
use stepfold_protocol::table::TableChoices;
use stepfold_tensor::{DType, Tensor};

use crate::report::{Failure, Outcome, tell};

pub const STANDARD_INPUT: &str = "-";

pub const TENSOR_HELP: &str = "A tensor is a file (.npy, .npz, .safetensors, CSV, .xlsx, TensorProto, or text that a \
    library printed), FILE:NAME for one of several in a file, `-` for standard input, or the values themselves, \
    such as '[[1, 2], [3, 4]]'.";

pub struct Document {
    /// What messages call it.
    pub name: String,
    pub bytes: Vec<u8>,
    key: Option<String>,
}

impl Document {
    pub fn of_text(name: &str, text: &str) -> Document {
        Document { name: name.to_owned(), bytes: text.into(), key: None }
    }

    /// A file, or standard input for `-`.
    pub fn open(path: &str) -> Outcome<Document> {
        let (name, bytes) = match path {
            STANDARD_INPUT => {
                let mut bytes = Vec::new();
                ("<stdin>", io::stdin().read_to_end(&mut bytes).map(|_| bytes))
            }
            _ => (path, std::fs::read(path)),
        };
        let bytes = bytes.map_err(|error| Failure::new(format!("Cannot read {name}: {error}.")))?;
        Ok(Document { name: name.to_owned(), bytes, key: None })
    }

    /// The file that an argument names, or else the argument itself, which messages then call `role`.
    pub fn of_argument(argument: &str, role: &str) -> Outcome<Document> {
        let keyed = argument.match_indices(':').map(|(at, _)| (&argument[..at], &argument[at + 1..]));
        if argument == STANDARD_INPUT || Path::new(argument).exists() {
            Document::open(argument)
        } else if let Some((path, key)) = keyed.into_iter().find(|(path, _)| Path::new(path).is_file()) {
            Ok(Document { key: Some(key.to_owned()), ..Document::open(path)? })
        } else if looks_like_path(argument) {
            Document::open(argument)
        } else {
            Ok(Document::of_text(&format!("<{role}>"), argument))
        }
    }

    /// Empty for a binary file.
    pub fn text(&self) -> Cow<'_, str> {
        source_text(&self.bytes).unwrap_or_default()
    }

    pub fn blame(&self, faults: impl Into<Vec<Diagnostic>>) -> Failure {
        Failure::in_text(&self.name, &self.text(), &faults.into())
    }

    /// Exactly one tensor.
    pub fn reading(&self, dtype: Option<DType>, table: &TableChoices) -> Outcome<Reading> {
        let options = ReadOptions {
            dtype,
            key: self.key.clone(),
            name: Some(self.name.clone()),
            first_only: false,
            table: table.clone(),
        };
        let reading = stepfold_data::read(&self.bytes, &options).map_err(|refusal| self.refused(refusal))?;
        let [(first, _), _, ..] = &reading.tensors[..] else { return Ok(reading) };
        let (file, count) = (&self.name, counted(reading.tensors.len(), "tensor"));
        let names = stepfold_data::in_brief(reading.tensors.iter().map(|(name, _)| name.as_str()));
        Err(Failure::new(format!("{file} holds {count}: {names}. Pick one, as in {file}:{first}")))
    }

    /// The faults, and the arguments that would get past them.
    fn refused(&self, Refusal { faults, keys, key, table }: Refusal) -> Failure {
        let flag =
            |(name, value): (String, serde_json::Value)| format!("`--{name} {}`", value.to_string().trim_matches('"'));
        let flags = listed(table.iter().flat_map(|table| table.open_answers()).map(flag), "or");
        let help = match keys.iter().find(|&other| key.as_ref().is_some_and(|key| key != other)) {
            _ if !flags.is_empty() => format!("\nhelp: To say so, add {flags}."),
            Some(other) => format!("\nhelp: To read another in the file, name it, as in {}:{other}", self.name),
            None => String::new(),
        };
        match self.blame(faults) {
            Failure::Refused(report) => Failure::Refused(report + &help),
            other => other,
        }
    }

    /// The tensor of a reading, after telling what was skipped or assumed.
    pub fn accept(&self, mut reading: Reading) -> Tensor {
        reading.notes.iter().for_each(|note| tell(format_args!("note: {}: {note}", self.name)));
        reading.tensors.swap_remove(0).1
    }
}

/// So that a misspelt file name is reported as a missing file, not as a faulty number.
fn looks_like_path(argument: &str) -> bool {
    let has_extension = argument.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
    has_extension && !argument.contains(['[', '(', '{', '<', '\n']) && stepfold_data::parse(argument, None).is_err()
}
