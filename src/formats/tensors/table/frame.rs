//! Finds the numbers of a table among its titles, header, labels and footnotes.

use super::super::cells::{ELIDED, excerpt, is_missing};
use super::grid::{Grid, SPACES};
use super::style::is_number;
use crate::diagnostic::{Diagnostic, Span, counted};

pub struct Frame<'g> {
    pub rows: Vec<&'g [Span]>,
    pub columns: Vec<usize>,
    /// The row just above the numbers.
    pub header: Option<&'g [Span]>,
}

/// Enough rows to see what a row of this table is like.
const SAMPLE_ROWS: usize = 200;

pub fn find<'g>(grid: &'g Grid, notes: &mut Vec<String>) -> Result<Frame<'g>, Diagnostic> {
    let all = grid.rows();
    if let Some(&dots) = all.iter().copied().flatten().find(|&&cell| matches!(grid.word(cell), "..." | "…" | "⋮")) {
        return Err(Diagnostic::at(dots, ELIDED));
    }
    let usual = most_common(all.iter().take(SAMPLE_ROWS).map(|row| grid.numbers_in(row)).filter(|&count| count > 0));
    let is_heading = |at: &usize| grid.is_heading(all[*at], all.get(at + 1).copied(), usual);
    // With no number anywhere, the first cell gets the blame.
    let first = if usual == 0 { 0 } else { (0..all.len()).find(|at| !is_heading(at)).unwrap_or(0) };
    let last = (first + 1..all.len()).rfind(|&at| !grid.is_footer(all[at], usual)).unwrap_or(first);
    let Some(rows) = all.get(first..=last) else {
        return Err(Diagnostic::new("There are no values. Write a tensor such as [[1, 2], [3, 4]]."));
    };
    let header = first.checked_sub(1).map(|at| all[at]);
    let width = common_width(grid, rows)?;
    note_rows(grid, &all[..first], &all[last + 1..], width, notes);
    let mut frame = Frame { rows: rows.to_vec(), columns: Vec::new(), header };
    frame.columns = (0..width).filter(|&column| usual == 0 || frame.holds_values(grid, column, notes)).collect();
    Ok(frame)
}

fn most_common(counts: impl Iterator<Item = usize>) -> usize {
    let counts: Vec<usize> = counts.collect();
    counts.iter().rev().copied().max_by_key(|count| counts.iter().filter(|&other| other == count).count()).unwrap_or(0)
}

/// The row without the empty cells at its end.
fn filled(row: &[Span]) -> &[Span] {
    &row[..row.iter().rposition(|cell| cell.start < cell.end).map_or(0, |at| at + 1)]
}

fn whole(row: &[Span]) -> Span {
    let mut cells = row.iter().copied().filter(|cell| cell.start < cell.end);
    let first = cells.next().unwrap_or_default();
    first.to(cells.next_back().unwrap_or(first))
}

/// Words, dates and times. `12%` and `$5` are values that cannot be read, and so no labels.
fn is_label(word: &str) -> bool {
    let is_date = word.contains(':') || word.matches(['/', '.']).count() == 2 || word.matches('-').count() >= 2;
    let is_text = word.starts_with(char::is_alphabetic) || !word.contains(|c: char| c.is_ascii_digit());
    (is_text || is_date) && !is_missing(word) && !is_number(word)
}

fn common_width(grid: &Grid, rows: &[&[Span]]) -> Result<usize, Diagnostic> {
    let width = most_common(rows.iter().take(SAMPLE_ROWS).map(|row| filled(row).len()));
    let widest = rows.iter().map(|row| filled(row).len()).max().unwrap_or(0);
    // Where every row has all its delimiters, a short one has empty cells, and those get the blame.
    if rows.iter().all(|row| row.len() >= widest) {
        return Ok(widest);
    }
    let odd = rows.iter().find(|row| row.len() < width || filled(row).len() > width).unwrap_or(&rows[0]);
    let hint = if grid.delimiter == b',' && filled(odd).len() > width { " Write decimals with a point." } else { "" };
    let found = counted(filled(odd).len(), "value");
    let other = if rows.len() == 2 { "the other has" } else { "most have" };
    Err(Diagnostic::at(
        whole(odd),
        format!("This row has {found}, but {other} {width}. Give every row the same length.{hint}"),
    ))
}

fn note_rows(grid: &Grid, above: &[&[Span]], below: &[&[Span]], width: usize, notes: &mut Vec<String>) {
    let quoted = |row: &[Span]| format!("“{}”", excerpt(grid.word(whole(row))));
    let has_header = above.last().is_some_and(|row| filled(row).len() > 1 || width <= 2);
    let (titles, header) = above.split_at(above.len() - usize::from(has_header));
    for (rows, one, place) in [(titles, "title", "above"), (header, "header", "above"), (below, "footer", "below")] {
        match rows {
            [] => {}
            [row] => notes.push(format!("Skipped the {one} {}.", quoted(row))),
            [row, ..] => notes.push(format!("Skipped {} lines {place} the table, from {}.", rows.len(), quoted(row))),
        }
    }
    for (count, noun) in [(grid.blank_rows, "blank row"), (grid.comment_rows, "comment line")] {
        if count > 0 {
            notes.push(format!("Skipped {}.", counted(count, noun)));
        }
    }
}

impl Grid<'_> {
    fn numbers_in(&self, row: &[Span]) -> usize {
        row.iter().filter(|&&cell| is_number(self.word(cell))).count()
    }

    fn labels_in(&self, row: &[Span]) -> usize {
        row.iter().filter(|&&cell| is_label(self.word(cell))).count()
    }

    /// Whether the cells are 0, 1, 2 and so on, which is how pandas names columns and rows by default.
    fn counts_up(&self, cells: impl IntoIterator<Item = Span>) -> bool {
        cells.into_iter().enumerate().all(|(at, cell)| self.word(cell).parse() == Ok(at))
    }

    fn is_heading(&self, row: &[Span], next: Option<&[Span]>, usual_numbers: usize) -> bool {
        let Some(next) = next else { return false };
        let (numbers, labels) = (self.numbers_in(row), self.labels_in(row));
        let names_columns = match self.delimiter {
            SPACES => row.len() + 1 == next.len() && self.word(next[0]) == "0" && self.counts_up(row.iter().copied()),
            _ => {
                self.word(row[0]).is_empty()
                    && !self.word(next[0]).is_empty()
                    && self.counts_up(row[1..].iter().copied())
            }
        };
        let is_text = labels > 0 && (labels >= numbers || filled(row).len() != filled(next).len());
        let starts_with_number = is_number(self.word(row[0]));
        let precedes_text = self.numbers_in(next) == 0 && self.labels_in(next) > 1;
        names_columns || (numbers < usual_numbers && ((is_text && !starts_with_number) || precedes_text))
    }

    fn is_footer(&self, row: &[Span], usual_numbers: usize) -> bool {
        let first = self.word(whole(row)).to_lowercase();
        let is_remark = is_label(self.word(row[0])) && self.numbers_in(row) == 0;
        let is_pandas_summary =
            first.ends_with(" columns]") || first.starts_with("name: ") || first.starts_with("dtype: ");
        first.starts_with("total") || is_pandas_summary || (is_remark && (usual_numbers > 1 || first.contains(' ')))
    }
}

impl Frame<'_> {
    fn holds_values(&self, grid: &Grid, column: usize, notes: &mut Vec<String>) -> bool {
        let words = || self.rows.iter().map(|row| grid.word(row[column]));
        let heading = self.header.and_then(|header| header.get(column)).map(|&cell| grid.word(cell));
        if words().all(str::is_empty) && (column == 0 || self.rows.len() > 1) {
            notes.extend((column > 0).then(|| format!("Skipped column {}, which is empty.", column + 1)));
            return false;
        }
        if column == 0 && self.has_index(grid) {
            notes.push("Skipped the first column, an index with no heading.".to_owned());
            return false;
        }
        let is_table = self.rows.len() > 1 || self.header.is_some();
        if is_table && words().any(is_label) && !words().any(is_number) {
            let name = heading.filter(|name| !name.is_empty());
            let name = name.map_or((column + 1).to_string(), |name| format!("“{}”", excerpt(name)));
            notes.push(format!("Skipped column {name}, which holds no numbers."));
            return false;
        }
        true
    }

    fn has_index(&self, grid: &Grid) -> bool {
        let (Some(header), width) = (self.header.map(filled), filled(self.rows[0]).len()) else { return false };
        if header.len() == width && width > 1 {
            return matches!(grid.word(header[0]), "" | "Unnamed: 0");
        }
        // A printed DataFrame has nothing above its index, not even a delimiter.
        grid.delimiter == SPACES
            && header.len() + 1 == width
            && self.rows.len() > 1
            && grid.counts_up(self.rows.iter().map(|row| row[0]))
    }
}
