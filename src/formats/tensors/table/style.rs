//! Decimal marks and thousands separators.

use std::borrow::Cow;

use super::super::cells::{Respell, excerpt};
use super::super::number;
use super::grid::Grid;
use crate::diagnostic::{Diagnostic, Span};

/// Whether the word is a number in either style.
pub fn is_number(word: &str) -> bool {
    number::parse(word).is_some() || reads_as(with_point, word) || reads_as(with_comma, word)
}

fn reads_as(respell: Respell, word: &str) -> bool {
    number::parse(&respell(word)).is_some()
}

/// `1,234.5`.
fn with_point(word: &str) -> Cow<'_, str> {
    ungrouped(word, ',')
}

/// `1.234,5`. A word with a decimal point comes back as no number, so that mixed styles are refused.
fn with_comma(word: &str) -> Cow<'_, str> {
    match ungrouped(word, '.') {
        plain if plain.contains('.') => Cow::Borrowed("?"),
        plain => Cow::Owned(plain.replace(',', ".")),
    }
}

/// The word without thousands separators, if they stand where such separators do.
fn ungrouped(word: &str, mark: char) -> Cow<'_, str> {
    let is_separator = |c: char| c == mark || matches!(c, ' ' | '\'' | '’' | '\u{a0}' | '\u{2009}' | '\u{202f}');
    if !word.contains(is_separator) {
        return Cow::Borrowed(word);
    }
    let digits = word.trim_start_matches(|c| c == '+' || number::is_minus(c));
    let (whole, fraction) =
        digits.split_at(digits.find(|c: char| !c.is_ascii_digit() && !is_separator(c)).unwrap_or(digits.len()));
    let groups: Vec<&str> = whole.split(is_separator).collect();
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3)
        && !fraction.contains(is_separator)
        && !fraction.starts_with(['e', 'E']);
    if is_grouped { Cow::Owned(word.replace(is_separator, "")) } else { Cow::Borrowed(word) }
}

/// The one style that the whole table is written in.
pub fn choose(grid: &Grid, cells: &[Span], notes: &mut Vec<String>) -> Result<Respell, Diagnostic> {
    let having = |mark: char| cells.iter().copied().filter(move |&cell| grid.word(cell).contains(mark));
    let Some(with_a_comma) = having(',').next() else {
        if matches!(grid.delimiter, b';' | b'\t')
            && let Some(first) = having('.').next()
            && having('.').all(|cell| reads_as(with_comma, grid.word(cell)))
        {
            let word = grid.word(first);
            notes.push(format!("Took the point in {word} as a decimal point, not as a thousands separator."));
        }
        return Ok(with_point);
    };
    let needing = |style: Respell, other: Respell| {
        cells.iter().copied().find(|&cell| reads_as(style, grid.word(cell)) && !reads_as(other, grid.word(cell)))
    };
    let word = excerpt(grid.word(with_a_comma));
    match (needing(with_point, with_comma), needing(with_comma, with_point)) {
        (Some(point), Some(comma)) => {
            let (point_word, comma_word) = (excerpt(grid.word(point)), excerpt(grid.word(comma)));
            let message = format!("{comma_word} has a decimal comma, but {point_word} does not. Use one decimal mark.");
            Err(Diagnostic::at(point.max(comma), message))
        }
        (Some(_), None) => {
            notes.push("Took commas inside numbers as thousands separators.".to_owned());
            Ok(with_point)
        }
        (None, None) if !is_number(&word) => Ok(with_point),
        // Semicolons part the cells only where the comma is the decimal mark.
        (None, None) if grid.delimiter != b';' => Err(Diagnostic::at(
            with_a_comma,
            format!(
                "{word} is ambiguous: the comma may be a decimal mark or a thousands separator. Write {} or {}.",
                with_comma(&word),
                with_point(&word)
            ),
        )),
        (None, _) => {
            notes.push("Took commas as decimal marks.".to_owned());
            Ok(with_comma)
        }
    }
}
