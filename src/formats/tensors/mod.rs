//! Tensors as people paste or save them. The format is found from the content.

mod cells;
mod dtype_names;
mod literal;
mod number;
pub mod write;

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

/// Reads text or a file.
pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<Reading, Vec<Diagnostic>> {
    let mut reading = literal::read(&String::from_utf8_lossy(bytes), options.dtype)?;
    if let Some(dtype) = options.dtype {
        for (_, tensor) in &mut reading.tensors {
            *tensor = cells::convert(tensor, dtype)?;
        }
    }
    Ok(reading)
}

/// Reads one tensor from text in any format.
pub fn parse(text: &str, dtype: Option<DType>) -> Result<Tensor, Vec<Diagnostic>> {
    Ok(read(text.as_bytes(), &ReadOptions { dtype, ..ReadOptions::default() })?.tensors.swap_remove(0).1)
}
