//! Files that hold several named tensors.

use super::cells::{MOST_REPORTED, excerpt};
use super::{Claim, ReadOptions, Reading, Refusal};
use stepfold_base::diagnostic::{Diagnostic, did_you_mean, listed};

/// Names and notes past this many are counted, not listed.
const MOST_LISTED: usize = 8;

pub enum Entry {
    /// Numbers, or the fault in what is meant to be numbers.
    Data(Result<Reading, Refusal>),
    /// Anything else, such as strings or a sheet of notes, with a sentence that says so.
    Other(String),
}

/// The entry that the key names, or else all that hold numbers. One with a fault is never passed over for another.
pub fn gather(
    format: &'static str,
    names: &[String],
    options: &ReadOptions,
    read_entry: &mut dyn FnMut(usize) -> Entry,
) -> Result<Reading, Refusal> {
    let key = options.key.as_deref();
    let keys = || if names.len() > 1 { names.to_vec() } else { Vec::new() };
    let mut all =
        Reading { tensors: Vec::new(), format, notes: Vec::new(), claim: Claim::Declared, keys: keys(), table: None };
    let mut others = Vec::new();
    for (at, name) in names.iter().enumerate().filter(|(_, name)| key.is_none_or(|key| key == *name)) {
        let named = |text: &str| format!("“{}”: {text}", excerpt(name));
        match read_entry(at) {
            Entry::Data(Ok(mut reading)) => {
                all.notes
                    .extend(reading.notes.iter().map(|note| if names.len() > 1 { named(note) } else { note.clone() }));
                all.tensors.push((name.clone(), reading.tensors.swap_remove(0).1));
                all.claim = reading.claim;
                all.table = reading.table.filter(|_| all.tensors.len() == 1);
                if options.first_only {
                    break;
                }
            }
            Entry::Data(Err(refusal)) => {
                let faults =
                    refusal.faults.iter().take(MOST_REPORTED).map(|fault| Diagnostic::new(named(&fault.message)));
                return Err(Refusal {
                    faults: faults.collect(),
                    keys: keys(),
                    key: Some(name.clone()),
                    table: refusal.table,
                });
            }
            Entry::Other(why) => others.push(named(&why)),
        }
    }
    if all.tensors.is_empty() {
        let mut faults = Vec::from_iter(others.into_iter().take(MOST_LISTED).map(Diagnostic::new));
        faults.extend(faults.is_empty().then(|| no_such_entry(names, key)));
        return Err(Refusal { faults, keys: keys(), key: options.key.clone(), table: None });
    }
    all.notes.extend(others.iter().take(MOST_LISTED).map(|why| format!("Skipped {why}")));
    if others.len() > MOST_LISTED {
        all.notes.push(format!("Skipped {} more that hold no numbers.", others.len() - MOST_LISTED));
    }
    Ok(all)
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
