//! The cells of a table, whatever they came from.

use std::borrow::Cow;
use std::ops::Range;

use super::cell_type::CellType;
use stepfold_base::diagnostic::{Diagnostic, Span};

/// What parts a row's cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    Delimiter(u8),
    /// Any run of spaces and tabs.
    Spaces,
    /// Their places in the line, as in a printed DataFrame.
    Alignment,
    Sheet,
}

/// The rows that have anything in them.
pub struct Grid<'t> {
    /// Empty for a sheet.
    source: &'t str,
    pub separator: Separator,
    pub rows: Vec<Row>,
    /// The rows that the format itself marks as the header.
    pub marked_header: Option<Range<usize>>,
    /// How many columns the format itself marks as an index.
    pub marked_index: usize,
    /// Every cell's text, end to end. It is far below 4 GiB, and there may be millions of cells.
    words: String,
    word_ends: Vec<u32>,
    kinds: Vec<CellType>,
    /// The line after the last row, or after a ruled line below it.
    pub next_line: usize,
}

pub struct Row {
    /// Counted from 1.
    pub line: usize,
    span: Span,
    cells: Range<usize>,
    pub blanks_above: usize,
    pub is_comment: bool,
}

/// A problem with a row, or with one of its cells.
pub struct Fault {
    pub row: usize,
    pub column: Option<usize>,
    pub message: String,
}

impl<'t> Grid<'t> {
    pub fn new(source: &'t str, separator: Separator) -> Self {
        Grid {
            source,
            separator,
            rows: Vec::new(),
            marked_header: None,
            marked_index: 0,
            words: String::new(),
            word_ends: Vec::new(),
            kinds: Vec::new(),
            next_line: 0,
        }
    }

    /// Adds a cell to the row that [`Grid::end_row`] will end. Its padding is no part of it.
    pub fn push(&mut self, word: &str) {
        let word = word.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{1a}'));
        let word = word.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(word, str::trim);
        self.words += word;
        self.word_ends.push(self.words.len() as u32);
        self.kinds.push(CellType::of(word));
    }

    /// `lines` are those that the row takes up. A blank row is dropped, and counted with the next one.
    pub(crate) fn end_row(&mut self, lines: Range<usize>, span: Span) {
        let cells = self.rows.last().map_or(0, |row| row.cells.end)..self.kinds.len();
        let text = self.source[span.range()].trim();
        // This is how a missing value is written in a table of one column.
        if self.kinds[cells.clone()].iter().all(|&kind| kind == CellType::Empty) && text != "\"\"" {
            self.word_ends.truncate(cells.start);
            self.kinds.truncate(cells.start);
            return;
        }
        let blanks_above = if self.rows.is_empty() { 0 } else { lines.start.saturating_sub(self.next_line) };
        self.next_line = lines.end;
        let is_comment = self.is_comment(text, &self.kinds[cells.clone()]);
        self.rows.push(Row { line: lines.start, span, cells, blanks_above, is_comment });
    }

    /// `#1`, `#N/A` and a heading `#` start with the same sign as a comment.
    fn is_comment(&self, text: &str, kinds: &[CellType]) -> bool {
        let Some(rest) = text.strip_prefix('#') else { return text.starts_with("//") || text.starts_with("sep=") };
        let is_prose = kinds.iter().all(|&kind| kind == CellType::Label)
            && (kinds.len() == 1) == matches!(self.separator, Separator::Delimiter(_));
        match rest.chars().next() {
            None | Some(' ') => true,
            Some('#') => rest.contains(|c| c != '#') || kinds.len() == 1 && self.separator != Separator::Spaces,
            Some(first) => first.is_alphabetic() && is_prose,
        }
    }

    pub fn kinds(&self, row: usize) -> &[CellType] {
        &self.kinds[self.rows[row].cells.clone()]
    }

    pub fn kind(&self, row: usize, column: usize) -> CellType {
        self.kinds(row).get(column).copied().unwrap_or(CellType::Empty)
    }

    pub fn word(&self, row: usize, column: usize) -> &str {
        let Some(at) = self.rows[row].cells.clone().nth(column) else { return "" };
        let start = at.checked_sub(1).map_or(0, |before| self.word_ends[before]);
        &self.words[start as usize..self.word_ends[at] as usize]
    }

    pub fn words(&self, row: usize) -> impl Iterator<Item = &str> {
        (0..self.kinds(row).len()).map(move |column| self.word(row, column))
    }

    pub fn has(&self, row: usize, kind: CellType) -> bool {
        self.kinds(row).contains(&kind)
    }

    /// How many cells a row has room for. A sheet's rows have no end.
    pub fn room(&self, row: usize) -> usize {
        if self.separator == Separator::Sheet { usize::MAX } else { self.kinds(row).len() }
    }

    /// The row's length without the empty cells at its end.
    pub(crate) fn filled_len(&self, row: usize) -> usize {
        self.kinds(row).iter().rposition(|&kind| kind != CellType::Empty).map_or(0, |last| last + 1)
    }

    pub(crate) fn filled_count(&self, row: usize) -> usize {
        self.kinds(row).iter().filter(|&&kind| kind != CellType::Empty).count()
    }

    pub(crate) fn first_filled(&self, row: usize) -> usize {
        self.kinds(row).iter().position(|&kind| kind != CellType::Empty).unwrap_or(0)
    }

    /// The rows that are not comments.
    pub(crate) fn live_rows(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.rows.len()).filter(|&row| !self.rows[row].is_comment)
    }

    /// The row as it was written.
    pub fn raw(&self, row: usize) -> &'t str {
        &self.source[self.rows[row].span.range()]
    }

    /// The row as a message quotes it.
    pub fn text(&self, row: usize) -> Cow<'t, str> {
        match self.separator {
            Separator::Sheet => Vec::from_iter(self.words(row).filter(|word| !word.is_empty())).join(" ").into(),
            Separator::Delimiter(delimiter) => self.raw(row).trim().trim_matches(char::from(delimiter)).trim().into(),
            _ => Vec::from_iter(self.raw(row).split_whitespace()).join(" ").into(),
        }
    }

    /// Whether a row's commas are those of a sentence, unlike the commas of `values`.
    pub(crate) fn is_prose(&self, row: usize, values: usize) -> bool {
        let (text, values) = (self.raw(row), self.raw(values));
        let has_long_part =
            self.words(row).all(|word| word.contains(' ')) || self.room(row) != values.split(',').count();
        self.separator == Separator::Delimiter(b',') && text.contains(", ") && !values.contains(", ") && has_long_part
    }

    /// A fault in a text gets its span, and one in a sheet gets its cell's name.
    pub fn place(&self, fault: &Fault) -> Diagnostic {
        let (line, message) = (self.rows[fault.row].line, &fault.message);
        match (self.separator, fault.column) {
            (Separator::Sheet, Some(column)) => {
                Diagnostic::new(format!("Cell {}{line}: {message}", column_letters(column)))
            }
            (Separator::Sheet, None) => Diagnostic::new(format!("Row {line}: {message}")),
            (_, Some(column)) => Diagnostic::at(self.span_of(fault.row, column), message),
            (_, None) => Diagnostic::at(self.rows[fault.row].span, message),
        }
    }

    fn span_of(&self, row: usize, column: usize) -> Span {
        let raw = self.raw(row);
        let mut found = Span::new(0, usize::from(self.separator == Separator::Delimiter(b'|') && raw.starts_with('|')));
        for (at, word) in self.words(row).enumerate().take(column + 1) {
            let mut start = found.end;
            if let (Separator::Delimiter(delimiter), 1..) = (self.separator, at) {
                start += raw[start..].find(char::from(delimiter)).map_or(0, |gap| gap + 1);
            }
            found = raw[start..].find(word).map_or(start..start, |gap| start + gap..start + gap + word.len()).into();
        }
        let start = self.rows[row].span.start;
        Span::new(start + found.start, start + found.end)
    }
}

pub fn column_letters(column: usize) -> String {
    let before = if column < 26 { String::new() } else { column_letters(column / 26 - 1) };
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}
