//! Finds a table's rows of values among its titles, header and remarks.

use std::ops::Range;

use super::super::cells::{ELIDED, excerpt};
use super::cell_type::CellType;
use super::grid::{Fault, Grid, Separator};
use super::{Findings, header};
use stepfold_base::diagnostic::counted;
use stepfold_protocol::table::Role;

/// Enough rows to see what a row of this table is like.
const SAMPLE_ROWS: usize = 200;

pub struct Frame {
    /// One for each row of the grid.
    pub roles: Vec<Role>,
    pub header: Range<usize>,
    /// Whether the header has no cell above the first column.
    pub lacks_corner: bool,
    pub width: usize,
}

/// What most rows of numbers are like.
pub struct TypicalRow<'g> {
    pub grid: &'g Grid<'g>,
    pub width: usize,
    /// The columns that hold numbers. There is at least one.
    pub numeric: Vec<usize>,
    /// The other columns that have anything in them.
    labelling: Vec<usize>,
}

impl<'g> TypicalRow<'g> {
    /// `None` for a grid without a number.
    pub fn of(grid: &'g Grid) -> Option<Self> {
        let below_header =
            grid.live_rows().skip_while(|&row| grid.marked_header.as_ref().is_some_and(|header| row < header.end));
        let has_number =
            |&row: &usize| grid.kinds(row).iter().skip(grid.marked_index).any(|&kind| kind == CellType::Number);
        let sample = Vec::from_iter(below_header.filter(has_number).take(SAMPLE_ROWS));
        let lengths = Vec::from_iter(sample.iter().map(|&row| grid.filled_len(row)));
        let width = *lengths
            .iter()
            .max_by_key(|&&length| (lengths.iter().filter(|&&other| other == length).count(), length))?;
        let mut typical = TypicalRow { grid, width, numeric: Vec::new(), labelling: Vec::new() };
        let fitting = Vec::from_iter(sample.into_iter().filter(|&row| typical.fits(row)));
        let count = |column, kind| fitting.iter().filter(|&&row| grid.kind(row, column) == kind).count();
        let holding = |is_enough: &dyn Fn(usize) -> bool| {
            Vec::from_iter((grid.marked_index..width).filter(|&column| is_enough(column)))
        };
        typical.numeric = holding(&|column| count(column, CellType::Number) >= count(column, CellType::Label).max(1));
        if typical.numeric.is_empty() {
            typical.numeric = holding(&|column| count(column, CellType::Number) > 0);
        }
        let is_labelling = |column: &usize| {
            typical.numeric.binary_search(column).is_err() && count(*column, CellType::Empty) < fitting.len()
        };
        typical.labelling = Vec::from_iter((0..width).filter(is_labelling));
        Some(typical)
    }

    /// Each step looks at every row in every column. Many short rows beside a wide one would make that quadratic.
    pub fn check_density(&self) -> Result<(), Fault> {
        const SPARSEST: u64 = 64;
        let grid = self.grid;
        let cells: usize = (0..grid.rows.len()).map(|row| grid.kinds(row).len()).sum();
        let is_sparse = grid.rows.len() as u64 * self.width as u64 > SPARSEST * cells as u64 + (1 << 20);
        match (0..grid.rows.len()).rfind(|&row| is_sparse && !self.fits(row)) {
            Some(row) => {
                Err(Fault { row, column: None, message: ragged(grid.filled_len(row), "another has", self.width) })
            }
            None => Ok(()),
        }
    }

    pub fn fits(&self, row: usize) -> bool {
        match self.grid.separator {
            Separator::Spaces => self.grid.room(row) == self.width,
            _ => self.grid.room(row) >= self.width,
        }
    }

    /// How many of a row's cells are of such a kind, in the columns of numbers.
    pub fn count(&self, row: usize, is_such: impl Fn(CellType) -> bool) -> usize {
        self.numeric.iter().filter(|&&column| is_such(self.grid.kind(row, column))).count()
    }

    pub fn numbers(&self, row: usize) -> usize {
        self.count(row, |kind| kind == CellType::Number)
    }

    pub fn is_complete(&self, row: usize) -> bool {
        self.fits(row) && self.numbers(row) == self.numeric.len()
    }

    /// Whether the row starts with a word, in a column that is for words.
    pub fn is_labelled(&self, row: usize) -> bool {
        let first = self.grid.first_filled(row);
        self.grid.kind(row, first).is_text() && self.labelling.binary_search(&first).is_ok()
    }

    /// Whether a row below the numbers is a remark, and not a row that lacks its values.
    fn is_footer(&self, row: usize) -> bool {
        const OPENINGS: [&str; 10] =
            ["source:", "sources:", "note:", "notes:", "quelle:", "* ", "©", "categories (", "shape: ", "time: "];
        let grid = self.grid;
        let text = grid.text(row).to_lowercase();
        let is_count = text.ends_with(" columns]") || text.ends_with(" rows)") || text.ends_with(" row)");
        if is_count || text.contains("dtype: ") || OPENINGS.iter().any(|opening| text.starts_with(opening)) {
            return true;
        }
        let first = grid.word(row, grid.first_filled(row));
        if CellType::of(first) != CellType::Label || grid.has(row, CellType::Missing) || self.is_complete(row) {
            return false;
        }
        let is_one_text =
            if grid.separator == Separator::Spaces { !self.fits(row) } else { grid.filled_count(row) == 1 };
        let words = text.split_whitespace().count();
        let is_set_apart = (grid.rows[row].blanks_above > 0 && words > 1) || (is_one_text && text.contains(": "));
        if self.is_labelled(row) {
            // Two words may well be a name.
            let is_sentence = if is_set_apart { words > 2 || text.contains(':') } else { is_one_text && words > 3 };
            is_sentence && !grid.has(row, CellType::Number)
        } else {
            let is_word = first.chars().count() > 2;
            (is_set_apart && (is_one_text || self.numbers(row) == 0))
                || (is_one_text && is_word && self.numeric.len() > 1)
        }
    }
}

fn ragged(found: usize, others: &str, width: usize) -> String {
    format!("This row has {}, but {others} {width}. Give every row the same length.", counted(found, "value"))
}

pub fn find(typical: &TypicalRow, asked_header: Option<usize>, findings: &mut Findings) -> Frame {
    let grid = typical.grid;
    let top = header::find(typical, asked_header, findings);
    let first = top.header.end;
    let last =
        grid.live_rows().rev().take_while(|&row| row > first).find(|&row| !typical.is_footer(row)).unwrap_or(first);
    let role = |row: usize| match row {
        _ if grid.rows[row].is_comment => Role::Remark,
        _ if top.header.contains(&row) => Role::Header,
        _ if (first..=last).contains(&row) => Role::Values,
        _ => Role::Remark,
    };
    let roles = (0..grid.rows.len()).map(role).collect();
    let mut frame = Frame { roles, header: top.header, lacks_corner: top.lacks_corner, width: typical.width };
    check_whole(typical, findings);
    frame.settle_width(grid, findings);
    frame.note_skipped(grid, last, &mut findings.notes);
    frame
}

/// Refuses a printout that leaves values out, and a comment that may be a row.
fn check_whole(typical: &TypicalRow, findings: &mut Findings) {
    const NOTICES: [&str; 5] = [" more row", " more variable", " more column", "reached getOption", "reached 'max'"];
    let grid = typical.grid;
    let is_printed = matches!(grid.separator, Separator::Spaces | Separator::Alignment);
    for row in 0..grid.rows.len() {
        let dots =
            grid.words(row).position(|word| matches!(word, "..." | "…" | "⋮")).filter(|_| !grid.rows[row].is_comment);
        if dots.is_some()
            || (is_printed && !typical.is_complete(row) && NOTICES.iter().any(|notice| grid.raw(row).contains(notice)))
        {
            return findings.refuse_first(row, dots, ELIDED);
        }
        if is_printed && grid.raw(row).trim_end().ends_with(" \\") {
            let message =
                "This printout is wrapped, and its other columns follow below. Print it with `print(x.to_csv())`.";
            return findings.refuse_first(row, None, message);
        }
        if grid.rows[row].is_comment && typical.is_complete(row) && typical.is_labelled(row) {
            let message =
                "This line may be a comment, or a row whose label starts with `#`. Remove the line, or the `#`.";
            return findings.refuse(row, None, message);
        }
    }
}

impl Frame {
    pub fn rows(&self, role: Role) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.roles.len()).filter(move |&row| self.roles[row] == role)
    }

    pub(crate) fn header_word<'g>(&self, grid: &'g Grid, row: usize, column: usize) -> &'g str {
        column.checked_sub(usize::from(self.lacks_corner)).map_or("", |column| grid.word(row, column))
    }

    /// The words above a column, in all the rows of the header.
    pub fn heading(&self, grid: &Grid, column: usize) -> String {
        let words = self.header.clone().map(|row| self.header_word(grid, row, column));
        Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ")
    }

    fn settle_width(&mut self, grid: &Grid, findings: &mut Findings) {
        let rows = Vec::from_iter(self.rows(Role::Values));
        let widest = rows.iter().map(|&row| grid.filled_len(row)).fold(self.width, usize::max);
        let room = rows.iter().map(|&row| grid.room(row)).min().unwrap_or(widest);
        // Where every row has all its delimiters, a short one has empty cells, and those get the blame.
        if room >= widest {
            self.width = self.header.clone().map(|row| grid.filled_len(row).min(room)).fold(widest, usize::max);
            return;
        }
        let Some(&odd) = rows.iter().find(|&&row| grid.room(row) < self.width || grid.filled_len(row) > self.width)
        else {
            return;
        };
        let has_commas_to_spare = grid.separator == Separator::Delimiter(b',') && grid.filled_len(odd) > self.width;
        let hint = if has_commas_to_spare { " Write decimals with a point." } else { "" };
        let others = if rows.len() == 2 { "the other has" } else { "most have" };
        findings.refuse(odd, None, ragged(grid.filled_len(odd), others, self.width) + hint);
    }

    fn note_skipped(&self, grid: &Grid, last: usize, notes: &mut Vec<String>) {
        let quoted = |row: usize| format!("“{}”", excerpt(&grid.text(row)));
        let parts = [
            (0..self.header.start, "title", "above"),
            (self.header.clone(), "header", "above"),
            (last + 1..self.roles.len(), "footer", "below"),
        ];
        for (rows, name, place) in parts {
            match Vec::from_iter(rows.filter(|&row| !grid.rows[row].is_comment))[..] {
                [] => {}
                [row] => notes.push(format!("Skipped the {name} {}.", quoted(row))),
                ref all @ [row, ..] => {
                    notes.push(format!("Skipped {} lines {place} the values, from {}.", all.len(), quoted(row)))
                }
            }
        }
        let blanks = grid.rows.iter().map(|row| row.blanks_above).sum();
        let comments = grid.rows.iter().filter(|row| row.is_comment).count();
        for (count, noun) in [(blanks, "blank row"), (comments, "comment line")] {
            if count > 0 {
                notes.push(format!("Skipped {}.", counted(count, noun)));
            }
        }
    }
}
