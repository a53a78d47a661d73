//! One number, or one line of plain numbers. Fields such as an axis hold these, and need no reader of tables.

use super::cells::{Cells, NO_VALUES, excerpt};
use super::table::spreadsheet_dtype;
use super::{Claim, ReadOptions, Reading, number};
use stepfold_base::diagnostic::{Diagnostic, Span};

/// `None` for any other text.
pub fn read(text: &str, options: &ReadOptions) -> Option<Result<Reading, Vec<Diagnostic>>> {
    /// A longer line is left to the reader of tables, which asks for its memory first.
    const LONGEST: usize = 1 << 16;
    let line = text.trim();
    if line.is_empty() {
        return Some(Err(Diagnostic::new(NO_VALUES).into()));
    }
    if line.len() > LONGEST || line.contains(['\n', '\r', '\t', ';', '|', '"', '\'', '’']) {
        return None;
    }
    let delimiter = if line.contains(',') { ',' } else { ' ' };
    let mut cells = Cells::new(text);
    let mut words = Vec::new();
    let mut start = text.len() - text.trim_start().len();
    for part in line.trim_end_matches(',').split(delimiter) {
        let word = part.trim();
        let at = start + part.len() - part.trim_start().len();
        start += part.len() + 1;
        // The comma of `1,05` or `1,000` may lie inside a number.
        let is_padded = matches!(part.as_bytes(), [b'0', b'0'..=b'9', ..]) && delimiter == ',';
        if is_padded || word.contains(char::is_whitespace) {
            return None;
        } else if !word.is_empty() || delimiter == ',' {
            cells.push(Span::new(at, at + word.len()));
            words.push(word);
        }
    }
    if words.len() == 1 {
        return Some(cells.reading(&[], options.dtype, "number"));
    }
    if !options.table.is_empty() || words.iter().any(|word| number::parse(word).is_none()) {
        return None;
    }
    let is_pair = words.len() == 2
        && delimiter == ','
        && !line.contains([' ', '.'])
        && words[1].bytes().all(|byte| byte.is_ascii_digit());
    let dtype = options.dtype.unwrap_or_else(|| spreadsheet_dtype(words.iter().copied()));
    let reading = cells.reading(&[words.len()], Some(dtype), if delimiter == ',' { "CSV" } else { "table" });
    Some(reading.map(|reading| Reading {
        notes: Vec::from_iter(is_pair.then(|| took_apart(line))),
        claim: Claim::Implied,
        ..reading
    }))
}

pub fn took_apart(word: &str) -> String {
    format!("Took the comma in {} as parting values, not as lying inside a number.", excerpt(word))
}
