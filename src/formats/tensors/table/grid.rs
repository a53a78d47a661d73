//! Text cut into rows and cells, and the search for the sign that parts the cells.

use super::style::is_number;
use crate::diagnostic::Span;

/// Stands for any run of spaces and tabs.
pub const SPACES: u8 = b' ';

/// The rows that have anything in them. A cell's span leaves out its padding and quotes.
pub struct Grid<'t> {
    pub text: &'t str,
    pub delimiter: u8,
    cells: Vec<Span>,
    row_ends: Vec<usize>,
    /// Blank rows between other rows.
    pub blank_rows: usize,
    pub comment_rows: usize,
}

impl<'t> Grid<'t> {
    pub fn split(text: &'t str, delimiter: u8) -> Self {
        let mut grid =
            Grid { text, delimiter, cells: Vec::new(), row_ends: Vec::new(), blank_rows: 0, comment_rows: 0 };
        let (mut at, mut blank_run) = (0, 0);
        while at < text.len() {
            let first = grid.cells.len();
            at = grid.split_row(at);
            let is_comment = grid.cells.get(first).is_some_and(|&cell| is_comment(grid.word(cell)));
            if is_comment || grid.cells[first..].iter().all(|cell| cell.start == cell.end) {
                grid.cells.truncate(first);
                *if is_comment { &mut grid.comment_rows } else { &mut blank_run } += 1;
            } else {
                grid.blank_rows += if first > 0 { blank_run } else { 0 };
                blank_run = 0;
                grid.row_ends.push(grid.cells.len());
            }
        }
        grid
    }

    pub fn rows(&self) -> Vec<&[Span]> {
        let starts = [0].into_iter().chain(self.row_ends.iter().copied());
        starts.zip(&self.row_ends).map(|(start, &end)| &self.cells[start..end]).collect()
    }

    pub fn word(&self, cell: Span) -> &'t str {
        &self.text[cell.range()]
    }

    /// Returns where the next row starts.
    fn split_row(&mut self, mut at: usize) -> usize {
        let (bytes, delimiter) = (self.text.as_bytes(), self.delimiter);
        let ends_cell =
            |&byte: &u8| byte == delimiter || b"\r\n".contains(&byte) || (delimiter, byte) == (SPACES, b'\t');
        loop {
            let unquoted = at + self.quoted_len(at);
            let end = bytes[unquoted..].iter().position(ends_cell).map_or(bytes.len(), |length| unquoted + length);
            let cell = self.trimmed(Span::new(at, end));
            if delimiter != SPACES || cell.start < cell.end {
                self.cells.push(cell);
            }
            match bytes[end..] {
                [b'\r', b'\n', ..] => return end + 2,
                [b'\r' | b'\n', ..] | [] => return end + 1,
                _ => at = end + 1,
            }
        }
    }

    /// The length of the quoted text that a cell starts with, in which delimiters and line breaks are text.
    fn quoted_len(&self, at: usize) -> usize {
        /// A quote that stays open for longer is taken as a stray one.
        const LONGEST: usize = 1000;
        let rest = &self.text[at..];
        let mut tail = rest.trim_start_matches(|c| c == ' ' && self.delimiter != SPACES);
        let before = tail.len();
        while let Some(close) =
            tail.strip_prefix('"').and_then(|inner| inner.bytes().take(LONGEST).position(|b| b == b'"'))
        {
            tail = &tail[close + 2..];
        }
        if tail.len() == before { 0 } else { rest.len() - tail.len() }
    }

    fn trimmed(&self, cell: Span) -> Span {
        let is_padding = |c: char| c.is_whitespace() || matches!(c, '"' | '\u{200b}' | '\u{1a}');
        let rest = self.word(cell).trim_start_matches(is_padding);
        let start = cell.end - rest.len();
        Span::new(start, start + rest.trim_end_matches(is_padding).len())
    }
}

/// A spreadsheet's errors, such as `#N/A`, start with the same sign.
fn is_comment(first_cell: &str) -> bool {
    first_cell.starts_with("//")
        || (first_cell.starts_with('#') && first_cell != "#N/A" && !first_cell.ends_with(['!', '?']))
}

/// The delimiter under which most of the text's start reads as numbers.
pub fn find_delimiter(text: &str) -> u8 {
    const SAMPLE_BYTES: usize = 1 << 15;
    let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let score = |delimiter| {
        let grid = Grid::split(sample, delimiter);
        let split_rows = grid.rows().into_iter().filter(|row| row.len() > 1 || delimiter == SPACES);
        split_rows
            .flatten()
            .map(|&cell| grid.word(cell))
            .filter(|word| is_number(word))
            .map(|word| word.len() + 1)
            .sum()
    };
    let scores: [(u8, usize); 5] = [b'\t', b';', b'|', b',', SPACES].map(|delimiter| (delimiter, score(delimiter)));
    let best = scores.iter().map(|&(_, score)| score).max().unwrap_or(0);
    // Spaces also find the numbers in a title and in the halves of `1,5`, so a near score is enough for the others.
    scores.iter().find(|&&(_, score)| score > 0 && score * 3 >= best * 2).map_or(SPACES, |&(delimiter, _)| delimiter)
}
