//! Files that hold several named tensors.

use super::Reading;
use super::cells::excerpt;
use crate::diagnostic::{Diagnostic, did_you_mean, listed};
use crate::tensor::Tensor;

/// Names and notes past this many are counted, not listed.
const MOST_LISTED: usize = 8;

/// Reads the entry at an index, and adds its notes.
type ReadEntry<'a> = dyn FnMut(usize, &mut Vec<String>) -> Result<Tensor, Diagnostic> + 'a;

/// The entry that `key` names, or else all that can be read.
pub fn gather(
    format: &'static str,
    names: &[String],
    key: Option<&str>,
    read_entry: &mut ReadEntry,
) -> Result<Reading, Vec<Diagnostic>> {
    let mut reading = Reading { tensors: Vec::new(), format, notes: Vec::new(), declares_dtype: true };
    let mut faults = Vec::new();
    for (at, name) in names.iter().enumerate().filter(|(_, name)| key.is_none_or(|key| key == *name)) {
        let mut notes = Vec::new();
        let named =
            |text: &str| if names.len() > 1 { format!("“{}”: {text}", excerpt(name)) } else { text.to_owned() };
        match read_entry(at, &mut notes) {
            Ok(tensor) => {
                reading.tensors.push((name.clone(), tensor));
                reading.notes.extend(notes.iter().map(|note| named(note)));
            }
            Err(fault) => faults.push(named(&fault.message)),
        }
    }
    if reading.tensors.is_empty() {
        if faults.is_empty() {
            return Err(no_such_entry(names, key).into());
        }
        return Err(faults.into_iter().take(MOST_LISTED).map(Diagnostic::new).collect());
    }
    reading.notes.extend(faults.iter().take(MOST_LISTED).map(|fault| format!("Skipped {fault}")));
    if faults.len() > MOST_LISTED {
        reading.notes.push(format!("Skipped {} more that could not be read.", faults.len() - MOST_LISTED));
    }
    Ok(reading)
}

/// `a, b and 3 more`.
pub fn in_brief<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = names.len().checked_sub(MOST_LISTED).filter(|&more| more > 0).map(|more| format!("{more} more"));
    listed(names.take(MOST_LISTED).map(excerpt).chain(more), "and")
}

fn no_such_entry(names: &[String], key: Option<&str>) -> Diagnostic {
    let names = || names.iter().map(String::as_str);
    Diagnostic::new(match key {
        Some(key) if names().len() > 0 => {
            format!("The file has nothing named {key:?}. It holds {}.{}", in_brief(names()), did_you_mean(key, names()))
        }
        _ => "The file holds no tensors.".to_owned(),
    })
}
