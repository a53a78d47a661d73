//! safetensors: a length, a JSON table of tensors, and their bytes.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::cells::excerpt;
use super::{Reading, choice};
use crate::diagnostic::Diagnostic;
use crate::tensor::{DType, Tensor, shape};

#[derive(Deserialize)]
struct Entry {
    dtype: String,
    shape: Vec<u64>,
    data_offsets: (u64, u64),
}

/// No real header is 4 GiB long, so the length's high half is zero, which no text has.
pub fn is_safetensors(bytes: &[u8]) -> bool {
    bytes.get(4..9) == Some(b"\0\0\0\0{")
}

pub fn read(bytes: &[u8], key: Option<&str>) -> Result<Reading, Vec<Diagnostic>> {
    let (header, data) = bytes
        .split_first_chunk()
        .and_then(|(length, rest)| rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?))
        .ok_or_else(|| Diagnostic::new("The safetensors file is truncated inside its header. Download it again."))?;
    let mut table: Map<String, Value> = serde_json::from_slice(header).map_err(malformed)?;
    table.remove("__metadata__");
    let names: Vec<String> = table.keys().cloned().collect();
    // Entries that share their bytes would let a small file claim any amount of memory.
    let mut unread = data.len();
    choice::gather("safetensors", &names, key, &mut |at, _| {
        let entry = Entry::deserialize(&table[&names[at]]).map_err(malformed)?;
        let dtype = dtype_of(&entry.dtype)?;
        let shape = shape::from_declared(dtype, &entry.shape.into_iter().map(i128::from).collect::<Vec<_>>())?;
        let (start, end) = entry.data_offsets;
        let range = usize::try_from(start).ok().zip(usize::try_from(end).ok());
        let bytes = range.and_then(|(start, end)| data.get(start..end)).ok_or_else(|| {
            Diagnostic::new(format!(
                "The safetensors file is truncated: a tensor lies at bytes {start} to {end} of {}. Download it again.",
                data.len()
            ))
        })?;
        unread = unread.checked_sub(bytes.len()).ok_or_else(|| malformed("its tensors overlap"))?;
        Tensor::from_le_bytes(dtype, &shape, bytes)
    })
}

fn malformed(reason: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("The safetensors header is malformed: {reason}."))
}

fn dtype_of(name: &str) -> Result<DType, Diagnostic> {
    /// In the order of [`DType::ALL`].
    const NAMES: [&str; 14] =
        ["BOOL", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16", "BF16", "F32", "F64", "C64"];
    NAMES.iter().position(|&known| known == name).map(|at| DType::ALL[at]).ok_or_else(|| {
        Diagnostic::new(format!("stepfold has no dtype for {}. Save the tensor as float16 or wider.", excerpt(name)))
    })
}
