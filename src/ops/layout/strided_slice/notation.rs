//! A slice as Python writes it: `x[1:, ::-1, None, ...]`.

use std::fmt;

use super::MASKS;
use super::spec::{Bound, Entry, MOST_ENTRIES};
use crate::{Attr, Noted};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_tensor::{DType, Tensor};

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = |value: Option<i64>| value.map_or("?".to_owned(), |value| value.to_string());
        let bound = |bound| if let Bound::At(value) = bound { number(value) } else { String::new() };
        match *self {
            Entry::Ellipsis => f.write_str("..."),
            Entry::NewAxis => f.write_str("None"),
            Entry::Index(index) => f.write_str(&number(index)),
            Entry::Range { begin, end, stride: Some(1) } => write!(f, "{}:{}", bound(begin), bound(end)),
            Entry::Range { begin, end, stride } => write!(f, "{}:{}:{}", bound(begin), bound(end), number(stride)),
        }
    }
}

pub fn print(entries: impl IntoIterator<Item = Entry>) -> String {
    format!("x[{}]", entries.into_iter().map(|entry| entry.to_string()).collect::<Vec<_>>().join(", "))
}

/// The name and the brackets may be left out.
pub fn parse(text: &str) -> Result<Noted, Diagnostic> {
    let (mut start, end) = match (text.find('['), text.trim_end().strip_suffix(']')) {
        (Some(open), Some(rest)) => (open + 1, rest.len()),
        (Some(open), None) => {
            return Err(Diagnostic::at(open..open + 1, "This [ is not closed. End the slice with ]."));
        }
        (None, _) => (0, text.len()),
    };
    let mut entries = Vec::new();
    for item in text[start..end].trim_end().split_terminator(',') {
        let first = start + item.len() - item.trim_start().len();
        let refuse = |message: String| Diagnostic::at(first..first + item.trim().len(), message);
        let entry = parse_entry(item.trim()).map_err(refuse)?;
        if entry == Entry::Ellipsis && entries.contains(&entry) {
            return Err(refuse("A slice can have only one ellipsis. Write : for each whole axis here.".to_owned()));
        }
        if entries.len() == MOST_ENTRIES {
            return Err(refuse(format!("A slice can have at most {MOST_ENTRIES} items.")));
        }
        entries.push(entry);
        start += item.len() + 1;
    }
    Ok(encode(&entries))
}

fn parse_entry(item: &str) -> Result<Entry, String> {
    let number = |word: &str| match word.trim() {
        "" | "None" => Ok(None),
        word => word.replace('\u{2212}', "-").replacen("- ", "-", 1).parse::<i64>().map(Some).map_err(|_| {
            format!("{word:.24} is not a whole number. Write an index, a range such as 1:5:2, None or an ellipsis.")
        }),
    };
    let range = |begin, end, stride| {
        let bound = |word| number(word).map(|value| value.map_or(Bound::Open, |value| Bound::At(Some(value))));
        match number(stride)?.unwrap_or(1) {
            0 => Err("A stride of zero never moves. Use any other number.".to_owned()),
            stride => Ok(Entry::Range { begin: bound(begin)?, end: bound(end)?, stride: Some(stride) }),
        }
    };
    match item.splitn(4, ':').collect::<Vec<_>>()[..] {
        ["..." | "…" | "Ellipsis"] => Ok(Entry::Ellipsis),
        [word] if word == "None" || word.rsplit('.').next() == Some("newaxis") => Ok(Entry::NewAxis),
        [""] => Err("Nothing stands before this comma. Write : for a whole axis.".to_owned()),
        [index] => number(index).map(Entry::Index),
        [begin, end] => range(begin, end, ""),
        [begin, end, stride] => range(begin, end, stride),
        _ => Err("A range has at most two colons: begin:end:stride.".to_owned()),
    }
}

/// The numbers that TensorFlow's own indexing gives to the op.
fn encode(entries: &[Entry]) -> Noted {
    let (mut columns, mut masks) = ([const { Vec::new() }; 3], Vec::new());
    for (at, &entry) in entries.iter().enumerate() {
        let mut set = |mask| masks.push((mask, 1 << at));
        let mut bound = |bound, mask| match bound {
            Bound::At(value) => value.unwrap_or(0),
            Bound::Open => {
                set(mask);
                0
            }
        };
        let row = match entry {
            Entry::Ellipsis => [bound(Bound::Open, "ellipsis_mask"), 0, 1],
            Entry::NewAxis => [bound(Bound::Open, "new_axis_mask"), 0, 1],
            Entry::Index(index) => {
                set("shrink_axis_mask");
                [index.unwrap_or(0), index.unwrap_or(0).saturating_add(1), 1]
            }
            Entry::Range { begin, end, stride } => {
                [bound(begin, "begin_mask"), bound(end, "end_mask"), stride.unwrap_or(1)]
            }
        };
        columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
    }
    let is_narrow = columns.iter().flatten().all(|&value| i32::try_from(value).is_ok());
    let dtype = if is_narrow { DType::Int32 } else { DType::Int64 };
    let mask = |name| Attr::Int(masks.iter().filter(|&&(mask, _)| mask == name).map(|&(_, bit)| bit).sum());
    Noted {
        inputs: (1..).zip(columns.iter().map(|column| Tensor::int_vector(dtype, column))).collect(),
        attrs: MASKS.iter().map(|attr| (attr.name, mask(attr.name))).collect(),
    }
}
