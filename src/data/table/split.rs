//! Text cut into rows and cells.

use std::ops::Range;

use super::grid::{Grid, Separator};
use stepfold_base::diagnostic::{Diagnostic, Span};

/// What is drawn between the cells of a row.
pub const BARS: [char; 4] = ['|', '│', '┆', '┃'];

/// A line of a text, without its ending.
#[derive(Clone, Copy)]
pub struct Line<'t> {
    /// Counted from 1.
    pub number: usize,
    start: usize,
    pub text: &'t str,
}

pub fn lines(text: &str) -> impl Iterator<Item = Line<'_>> + Clone {
    let ending = line_ending(text);
    text.split(ending).zip(1..).scan(0, |next, (line, number)| {
        let start = std::mem::replace(next, *next + line.len() + 1);
        Some(Line { number, start, text: line.trim_end_matches('\r') })
    })
}

fn line_ending(text: &str) -> char {
    if text.contains('\n') { '\n' } else { '\r' }
}

impl<'t> Line<'t> {
    pub fn is_blank(self) -> bool {
        self.text.trim().is_empty()
    }

    /// The places of its words. Spaces between quotes part nothing.
    pub fn words(self) -> impl Iterator<Item = Range<usize>> + Clone {
        let is_space = |c: char| matches!(c, ' ' | '\t' | '\r');
        std::iter::successors(Some(0..0), move |last| {
            let start = last.end + self.text[last.end..].find(|c| !is_space(c))?;
            let quoted = self.text[start..].strip_prefix('"').and_then(|rest| rest.find('"')).map_or(0, |at| at + 2);
            let rest = &self.text[start + quoted..];
            Some(start..start + quoted + rest.find(is_space).unwrap_or(rest.len()))
        })
        .skip(1)
    }

    /// Makes it a row of these cells, unless it is a ruled line.
    pub(crate) fn add_to<'c>(self, grid: &mut Grid, cells: impl IntoIterator<Item = &'c str>) {
        if is_rule(self.text) {
            grid.next_line = self.number + 1;
            return;
        }
        cells.into_iter().for_each(|cell| grid.push(cell));
        grid.end_row(self.number..self.number + 1, Span::new(self.start, self.start + self.text.len()));
    }

    pub(crate) fn add_words_to(self, grid: &mut Grid) {
        self.add_to(grid, self.words().map(|word| &self.text[word]));
    }
}

/// A line that is drawn above or below a header, or around a table, as Markdown's fence is.
pub fn is_rule(line: &str) -> bool {
    if line.starts_with("```") {
        return true;
    }
    let is_drawn = |c: char| matches!(c, '-' | '=' | '+' | '|' | ':' | '_' | ' ' | '\u{2500}'..='\u{257f}');
    line.chars().all(is_drawn)
        && ["---", "===", "___", "──", "══", ":-", "-:", "|-"].iter().any(|run| line.contains(run))
}

pub fn split(text: &str, separator: Separator) -> Result<Grid<'_>, Diagnostic> {
    let mut grid = Grid::new(text, separator);
    match separator {
        Separator::Delimiter(b'|') if is_drawn_with_bars(text) => split_at_bars(text, &mut grid),
        Separator::Delimiter(delimiter) => split_csv(text, delimiter, &mut grid)?,
        _ => lines(text).for_each(|line| line.add_words_to(&mut grid)),
    }
    Ok(grid)
}

fn is_drawn_with_bars(text: &str) -> bool {
    lines(text).any(|line| {
        is_rule(line.text) || (line.text.starts_with("| ") && line.text.ends_with('|')) || line.text.starts_with('│')
    })
}

/// Markdown, and what databases print. The one row above the first ruled line is the header.
fn split_at_bars(text: &str, grid: &mut Grid) {
    let mut rules_between = Vec::new();
    for line in lines(text) {
        let barred_rows = || (0..grid.rows.len()).rev().take(2).filter(|&row| grid.room(row) > 1).count();
        if is_rule(line.text) && barred_rows() > 0 && rules_between.len() < 2 {
            rules_between.push((grid.rows.len(), barred_rows()));
        }
        let trimmed = line.text.trim();
        let inner = trimmed.strip_prefix(BARS).map_or(trimmed, |rest| rest.strip_suffix(BARS).unwrap_or(rest));
        // Markdown's emphasis is no part of a cell.
        line.add_to(grid, inner.split(BARS).map(|cell| cell.trim().trim_matches(['*', '`'])));
    }
    // A table with a line under every row marks none of them.
    if let [(end, 1), ref later @ ..] = rules_between[..]
        && end < grid.rows.len()
        && later.iter().all(|&(next, _)| next > end + 1)
    {
        grid.marked_header = Some(end - 1..end);
    }
}

fn split_csv(text: &str, delimiter: u8, grid: &mut Grid) -> Result<(), Diagnostic> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    let ending = line_ending(text);
    let mut line = 1;
    let mut last_end = 0;
    while reader.read_record(&mut record).map_err(|error| Diagnostic::new(format!("The CSV is faulty: {error}.")))? {
        let taken = &text[last_end..reader.position().byte() as usize];
        let raw = taken.trim_matches(['\r', '\n']);
        let start = last_end + taken.len() - taken.trim_start_matches(['\r', '\n']).len();
        let first_line = line + text[last_end..start].matches(ending).count();
        line = first_line + raw.matches(ending).count();
        last_end = start + raw.len();
        if let Some(cell) = record.iter().find(|cell| cell.contains(ending) && !is_closed(cell, raw, delimiter)) {
            let opening = cell.split(['\r', '\n', '"']).next().unwrap_or_default();
            let at = start + raw.find(&format!("\"{opening}")).unwrap_or(0);
            return Err(Diagnostic::at(
                at..at + 1,
                "This quote is not closed at the end of a cell. Close it, or remove it.",
            ));
        }
        if is_rule(raw) {
            grid.next_line = line + 1;
        } else {
            record.iter().for_each(|cell| grid.push(cell));
            grid.end_row(first_line..line + 1, Span::new(start, last_end));
        }
    }
    Ok(())
}

/// A stray quote would make one cell of all the rows up to the next.
fn is_closed(cell: &str, row: &str, delimiter: u8) -> bool {
    let quoted = format!("\"{}\"", cell.replace('"', "\"\""));
    row.split_once(&quoted)
        .is_some_and(|(_, rest)| rest.trim_start_matches(' ').bytes().next().is_none_or(|next| next == delimiter))
}
