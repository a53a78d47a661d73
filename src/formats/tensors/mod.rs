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
mod safetensors;
mod table;
#[cfg(test)]
mod tests;
pub mod write;
mod xlsx;

pub use choice::in_brief;
pub use npy_stream::NpyStream;

use crate::diagnostic::Diagnostic;
use crate::tensor::{DType, Tensor};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// The dtype to deliver, whatever the source says.
    pub dtype: Option<DType>,
    /// The one tensor or sheet to read from a file that holds several.
    pub key: Option<String>,
    /// The file's name. It matters only where the content leaves the format open.
    pub name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// At least one. The name is empty in a format that has none.
    pub tensors: Vec<(String, Tensor)>,
    pub format: &'static str,
    /// What was skipped or assumed, in whole sentences.
    pub notes: Vec<String>,
    /// Whether the source itself names its dtype.
    pub declares_dtype: bool,
}

impl Reading {
    fn of(tensor: Tensor, format: &'static str, declares_dtype: bool) -> Reading {
        Reading { tensors: vec![(String::new(), tensor)], format, notes: Vec::new(), declares_dtype }
    }

    /// What `options` ask for, of a reading that has heeded their key if its format has names.
    pub(crate) fn chosen(self, options: &ReadOptions) -> Result<Reading, Vec<Diagnostic>> {
        if let (Some(key), [(name, _)]) = (&options.key, &self.tensors[..])
            && name != key
        {
            let message = format!("The data is one tensor, with no name. Leave out the key {key:?}.");
            return Err(Diagnostic::new(message).into());
        }
        self.converted(options.dtype)
    }

    fn converted(mut self, dtype: Option<DType>) -> Result<Reading, Vec<Diagnostic>> {
        let Some(dtype) = dtype else { return Ok(self) };
        for (_, tensor) in self.tensors.iter_mut().filter(|(_, tensor)| tensor.dtype() != dtype) {
            let note = format!("Converted from {} to {dtype}.", tensor.dtype());
            *tensor = cells::convert(tensor, dtype)?;
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
        Ok(self)
    }
}

/// Reads text or a file. Spans refer to [`text_of`](super::text_of) the bytes.
pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<Reading, Vec<Diagnostic>> {
    detect::read(bytes, options)?.chosen(options)
}

/// [`read`] for typed text, which needs none of the readers of binary files.
pub(crate) fn read_typed(text: &str, options: &ReadOptions) -> Result<Reading, Vec<Diagnostic>> {
    detect::read_text(text, options.dtype)?.chosen(options)
}

/// Reads one tensor from text in any format.
pub fn parse(text: &str, dtype: Option<DType>) -> Result<Tensor, Vec<Diagnostic>> {
    Ok(detect::read_text(text, dtype)?.converted(dtype)?.tensors.swap_remove(0).1)
}
