//! Tensors as people paste or save them. The format is found from the content.

mod archive;
mod cells;
mod choice;
mod dense;
mod detect;
mod dtype_names;
mod literal;
mod npy;
mod npy_stream;
mod number;
mod row;
mod safetensors;
mod table;
#[cfg(test)]
mod tests;
pub mod write;
mod xlsx;

pub use choice::in_brief;
pub use npy_stream::NpyStream;
use stepfold_protocol::table::{TableChoices, TableView};

use stepfold_base::diagnostic::Diagnostic;
use stepfold_tensor::{DType, Tensor};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// The dtype to deliver, whatever the source says.
    pub dtype: Option<DType>,
    /// The one tensor or sheet to read from a file that holds several.
    pub key: Option<String>,
    /// The file's name. It matters only where the content leaves the format open.
    pub name: Option<String>,
    /// Whether the first tensor is enough, where no key names one.
    pub first_only: bool,
    /// These have no effect on any other format.
    pub table: TableChoices,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// At least one. The name is empty in a format that has none.
    pub tensors: Vec<(String, Tensor)>,
    pub format: &'static str,
    /// What was skipped or assumed, in whole sentences.
    pub notes: Vec<String>,
    pub claim: Claim,
    /// All the names that a key can pick, if there are several.
    pub keys: Vec<String>,
    /// Present if exactly one table was read.
    pub table: Option<Box<TableView>>,
}

/// How firmly a source calls for the dtype that it is read in when none is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    /// The dtype only suits the values.
    None,
    /// It is a table's or a language's convention, or the values need it. It gives way to one that is asked for.
    Implied,
    /// The source names it.
    Declared,
}

/// Why a source was not read, and what can be chosen to read it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Refusal {
    pub faults: Vec<Diagnostic>,
    /// As in a [`Reading`].
    pub keys: Vec<String>,
    /// The tensor or sheet at fault.
    pub key: Option<String>,
    pub table: Option<Box<TableView>>,
}

impl From<Vec<Diagnostic>> for Refusal {
    fn from(faults: Vec<Diagnostic>) -> Self {
        Refusal { faults, ..Refusal::default() }
    }
}

impl From<Diagnostic> for Refusal {
    fn from(fault: Diagnostic) -> Self {
        vec![fault].into()
    }
}

impl Reading {
    pub fn of(tensor: Tensor, format: &'static str, claim: Claim) -> Reading {
        Reading {
            tensors: vec![(String::new(), tensor)],
            format,
            notes: Vec::new(),
            claim,
            keys: Vec::new(),
            table: None,
        }
    }

    /// The dtype for the first tensor, where none was asked for and `usual` is only a default.
    pub fn dtype_or(&self, usual: DType) -> DType {
        let tensor = &self.tensors[0].1;
        match self.claim {
            Claim::Implied | Claim::Declared => tensor.dtype(),
            Claim::None
                if usual == DType::Float32
                    && tensor.dtype().is_integer()
                    && cells::float32_loss(tensor.iter()).is_some() =>
            {
                DType::Float64
            }
            Claim::None => usual,
        }
    }

    /// What `options` ask for, of a reading that has heeded their key if its format has names.
    pub fn chosen(self, options: &ReadOptions) -> Result<Reading, Refusal> {
        if let (Some(key), [(name, _)], false) = (&options.key, &self.tensors[..], options.first_only)
            && name != key
        {
            let message = format!("The data is one tensor, with no name. Leave out the key {key:?}.");
            return Err(Diagnostic::new(message).into());
        }
        self.converted(options.dtype)
    }

    fn converted(mut self, dtype: Option<DType>) -> Result<Reading, Refusal> {
        let Some(dtype) = dtype else { return Ok(self) };
        for (name, tensor) in self.tensors.iter_mut().filter(|(_, tensor)| tensor.dtype() != dtype) {
            let note = format!("Converted from {} to {dtype}.", tensor.dtype());
            *tensor = cells::convert(tensor, dtype).map_err(|fault| Refusal {
                keys: self.keys.clone(),
                key: Some(name.clone()),
                ..fault.into()
            })?;
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
        Ok(self)
    }
}

/// Reads text or a file. Spans refer to [`text_of`](super::text_of) the bytes.
pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<Reading, Refusal> {
    detect::read(bytes, options)?.chosen(options)
}

/// [`read`] for a list or a line of numbers, which needs none of the readers of files and tables.
pub fn read_typed(text: &str, options: &ReadOptions) -> Result<Reading, Refusal> {
    let refuse = |_: &str, _: &ReadOptions| Err(Diagnostic::new(stepfold_protocol::NEEDS_WHOLE_ENGINE).into());
    detect::read_text(text, options, &detect::Readers { table: refuse, dump: refuse })?.chosen(options)
}

/// Reads one tensor from text in any format.
pub fn parse(text: &str, dtype: Option<DType>) -> Result<Tensor, Vec<Diagnostic>> {
    let options = ReadOptions { dtype, ..ReadOptions::default() };
    let reading = detect::read_text(text, &options, &detect::ALL).and_then(|reading| reading.converted(dtype));
    Ok(reading.map_err(|refusal| refusal.faults)?.tensors.swap_remove(0).1)
}
