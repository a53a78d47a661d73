//! Decimal marks and thousands separators.

use std::borrow::Cow;

use super::super::cells::excerpt;
use super::super::number;
use super::Findings;
use super::grid::{Grid, Separator};
use stepfold_protocol::table::{Comma, Switch, TableChoices};

/// A table's decimal mark.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Point,
    Comma,
}

impl Style {
    /// The word with a decimal point and no thousands separators.
    pub fn plain(self, word: &str) -> Cow<'_, str> {
        match self {
            Style::Point => with_point(word),
            Style::Comma => with_comma(word),
        }
    }

    fn reads(self, word: &str) -> bool {
        number::parse(&self.plain(word)).is_some()
    }
}

/// Whether the word is a number in either style.
pub fn is_number(word: &str) -> bool {
    number::parse(word).is_some()
        || (word.ends_with(|c: char| !c.is_ascii_punctuation())
            && word.contains(|c: char| c.is_ascii_digit())
            && (Style::Point.reads(word) || Style::Comma.reads(word)))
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

/// Asks what a word such as `1,234` is. Each answer is labelled with the number or numbers that it gives.
pub fn switch(word: &str, may_separate: bool, chosen: Option<Comma>) -> Switch {
    let reading = |style: Style| style.reads(word).then(|| excerpt(&style.plain(word)));
    let readings = [
        (Comma::Separator, may_separate.then(|| excerpt(&word.replace(',', " and ")))),
        (Comma::Decimal, reading(Style::Comma)),
        (Comma::Thousands, reading(Style::Point)),
    ];
    let answer = |(comma, label): (Comma, Option<String>)| {
        Some((label?, TableChoices { comma: Some(comma), ..TableChoices::default() }))
    };
    let answers = Vec::from_iter(readings.into_iter().filter_map(answer));
    Switch {
        label: format!("{} is", excerpt(word)),
        chosen: answers.iter().position(|answer| answer.1.comma == chosen),
        answers,
    }
}

/// The one style that all the cells are written in.
pub fn choose(grid: &Grid, rows: &[usize], columns: &[usize], asked: Option<Comma>, findings: &mut Findings) -> Style {
    let cells = || rows.iter().flat_map(|&row| columns.iter().map(move |&column| (row, column)));
    let word = |(row, column): (usize, usize)| grid.word(row, column);
    let marked = || cells().filter(|&cell| word(cell).contains(['.', ',']));
    let needing =
        |style: Style, other: Style| marked().find(|&cell| style.reads(word(cell)) && !other.reads(word(cell)));
    let with_a_comma = marked().find(|&cell| word(cell).contains(',') && is_number(word(cell)));
    let needing_point = needing(Style::Point, Style::Comma);
    let chosen = match asked {
        Some(Comma::Decimal) => Some(Style::Comma),
        Some(Comma::Thousands) => Some(Style::Point),
        _ => None,
    };
    if with_a_comma.is_none() && needing_point.is_some() {
        return Style::Point;
    }
    // A sheet's own numbers have a point in any locale, and so tell nothing about its text.
    let is_telling = || {
        grid.separator != Separator::Sheet
            || marked().any(|cell| word(cell).contains(',') && !Style::Comma.reads(word(cell)))
    };
    let open = match (needing_point, needing(Style::Comma, Style::Point)) {
        (Some(point), Some(comma)) => {
            let (point_word, comma_word) = (excerpt(word(point)), excerpt(word(comma)));
            let (row, column) = point.max(comma);
            findings.refuse(
                row,
                Some(column),
                format!("{comma_word} has a decimal comma, but {point_word} does not. Use one decimal mark."),
            );
            return Style::Point;
        }
        (Some(_), None) if is_telling() && chosen.is_none() => {
            findings.notes.push("Took commas inside numbers as thousands separators.".to_owned());
            return Style::Point;
        }
        // Semicolons part the cells only where the comma is the decimal mark.
        (None, comma)
            if (comma.is_some() || (with_a_comma.is_some() && grid.separator == Separator::Delimiter(b';')))
                && chosen.is_none() =>
        {
            findings.notes.push("Took commas as decimal marks.".to_owned());
            return Style::Comma;
        }
        _ => with_a_comma.or_else(|| marked().find(|&cell| is_number(word(cell)))),
    };
    let Some(cell @ (row, column)) = open else { return Style::Point };
    let written = excerpt(word(cell));
    let mark = if with_a_comma.is_some() { "comma" } else { "point" };
    // A column that is shown with three decimals has them in every cell, and a column that is not has no last 0.
    let may_be_grouped = || match grid.separator {
        Separator::Delimiter(b';') => true,
        Separator::Delimiter(b'\t') => {
            marked().any(|cell| word(cell).ends_with('0')) && rows.iter().any(|&row| !word((row, column)).contains('.'))
        }
        _ => false,
    };
    if with_a_comma.is_none() && !may_be_grouped() {
        if grid.separator != Separator::Delimiter(b'\t') {
            return Style::Point;
        }
        findings.notes.extend(chosen.is_none().then(|| format!("Took the point in {written} as a decimal point.")));
        findings.offer(switch(word(cell), false, asked.or(Some(Comma::Thousands))));
        return chosen.unwrap_or(Style::Point);
    }
    if !findings.switches.iter().any(|switch| switch.answers.iter().any(|answer| answer.1.comma.is_some())) {
        findings.offer(switch(word(cell), false, asked));
    }
    chosen.unwrap_or_else(|| {
        let (decimal, whole) = (written.replace(',', "."), written.replace(['.', ','], ""));
        let message = format!("{written} is ambiguous: the {mark} may be a decimal mark or a thousands separator. Say which, or write {decimal}0 or {whole}.");
        findings.refuse(row, Some(column), message);
        Style::Point
    })
}
