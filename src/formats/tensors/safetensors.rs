//! safetensors: a length, a JSON table of tensors, and their bytes.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::cells::excerpt;
use super::{Reading, choice};
use crate::diagnostic::Diagnostic;
use crate::memory::check_room;
use crate::tensor::{DType, Tensor, shape};

#[derive(Deserialize)]
struct Entry {
    dtype: String,
    shape: Vec<u64>,
    data_offsets: (u64, u64),
}

/// Reads the header's entries by name. A plain map would let a name that is there twice pass.
struct Table;

impl<'de> Visitor<'de> for Table {
    type Value = BTreeMap<String, Entry>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a table of tensors")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut table = BTreeMap::new();
        while let Some(name) = map.next_key::<String>()? {
            if name == "__metadata__" {
                map.next_value::<IgnoredAny>()?;
            } else if table.insert(name.clone(), map.next_value()?).is_some() {
                return Err(M::Error::custom(format!("two tensors are named {:?}", excerpt(&name))));
            }
        }
        Ok(table)
    }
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
    check_room(header.len() as u64 * 8, "read this file")?;
    let mut json = serde_json::Deserializer::from_slice(header);
    let table = json.deserialize_map(Table).and_then(|table| json.end().map(|()| table)).map_err(malformed)?;
    let mut ranges = Vec::from_iter(table.values().map(|entry| entry.data_offsets).filter(|(start, end)| start < end));
    ranges.sort_unstable();
    // Entries that share their bytes would let a small file claim any amount of memory.
    if ranges.windows(2).any(|pair| pair[0].1 > pair[1].0) {
        return Err(malformed("its tensors overlap").into());
    }
    let names: Vec<String> = table.keys().cloned().collect();
    choice::gather("safetensors", &names, key, &mut |at, _| {
        let entry = &table[&names[at]];
        let dtype = dtype_of(&entry.dtype)?;
        let shape = shape::from_declared(dtype, &entry.shape.iter().copied().map(i128::from).collect::<Vec<_>>())?;
        let (start, end) = entry.data_offsets;
        let range = usize::try_from(start).ok().zip(usize::try_from(end).ok());
        let bytes = range.and_then(|(start, end)| data.get(start..end)).ok_or_else(|| {
            Diagnostic::new(format!(
                "The safetensors file is truncated: a tensor lies at bytes {start} to {end} of {}. Download it again.",
                data.len()
            ))
        })?;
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
