//! Tells a table's columns of values from its index, labels and identifiers.

use std::collections::HashSet;

use super::super::cells::{excerpt, not_a_number};
use super::Findings;
use super::cell_type::CellType;
use super::frame::Frame;
use super::grid::{Fault, Grid, Separator, column_letters};
use super::totals::is_sum_name;
use stepfold_base::diagnostic::{Diagnostic, counted, did_you_mean, listed};
use stepfold_protocol::table::{Role, Switch, TableChoices};

pub struct Column {
    pub heading: String,
    pub is_read: bool,
    /// With neither a heading nor a cell.
    pub is_blank: bool,
}

enum ColumnClass {
    Values,
    Blank,
    /// With the end of a sentence that says why.
    Skipped(&'static str),
    /// It may hold values. The text says what else it may be.
    Doubtful(&'static str),
    /// It is meant to hold values, and none can be read.
    Unreadable,
}

const INDEX: &str = "an index with no heading";

struct ColumnClassifier<'a> {
    grid: &'a Grid<'a>,
    frame: &'a Frame,
    /// The rows of values, without those that are named as totals.
    rows: Vec<usize>,
    headings: Vec<String>,
    /// The first column that has anything in it.
    first: usize,
    first_headed: Option<usize>,
}

pub fn choose(grid: &Grid, frame: &Frame, asked: Option<&str>, findings: &mut Findings) -> Vec<Column> {
    let rows = Vec::from_iter(frame.rows(Role::Values));
    let headings = Vec::from_iter((0..frame.width).map(|column| frame.heading(grid, column)));
    let first = rows.iter().map(|&row| grid.first_filled(row)).min().unwrap_or(0);
    // pandas calls a column so when it reads one that has no heading.
    let first_headed = headings.iter().position(|heading| !heading.is_empty() && heading != "Unnamed: 0");
    let judge = ColumnClassifier { grid, frame, rows, headings, first, first_headed };
    let mut verdicts = Vec::from_iter((0..frame.width).map(|column| judge.verdict(column)));
    // The only column of numbers is the one that was meant.
    if !verdicts.iter().any(|verdict| matches!(verdict, ColumnClass::Values)) {
        for verdict in verdicts.iter_mut().rev().filter(|verdict| matches!(verdict, ColumnClass::Doubtful(_))).take(1) {
            *verdict = ColumnClass::Values;
        }
    }
    let is_open = |column: &usize| matches!(verdicts[*column], ColumnClass::Doubtful(_) | ColumnClass::Unreadable);
    let open = Vec::from_iter((0..frame.width).filter(is_open));
    let mut is_read =
        Vec::from_iter(verdicts.iter().map(|verdict| !matches!(verdict, ColumnClass::Blank | ColumnClass::Skipped(_))));
    match asked.map(|asked| judge.named(asked)) {
        Some(Ok(named)) => is_read = named,
        Some(Err(fault)) => findings.unplaced.push(fault),
        None => {}
    }
    if let Some(&column) = open.first() {
        findings.offer(judge.switch(&open, &is_read, asked.is_some()));
        findings.faults.extend(judge.doubt(column, &verdicts[column]).filter(|_| asked.is_none()));
    }
    judge.note_skipped(&verdicts, &is_read, &mut findings.notes);
    let is_blank = verdicts.iter().map(|verdict| matches!(verdict, ColumnClass::Blank));
    let columns = judge.headings.into_iter().zip(is_read).zip(is_blank);
    columns.map(|((heading, is_read), is_blank)| Column { heading, is_read, is_blank }).collect()
}

/// Ascending columns as a user would name them, such as `1-3,5`.
pub fn spelled(columns: impl Iterator<Item = usize>) -> String {
    let positions = Vec::from_iter(columns.map(|column| column + 1));
    let runs = positions.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    Vec::from_iter(runs).join(",")
}

impl ColumnClassifier<'_> {
    fn verdict(&self, column: usize) -> ColumnClass {
        let count = |kind| self.rows.iter().filter(|&&row| self.grid.kind(row, column) == kind).count();
        let heading = self.headings[column].to_lowercase();
        let is_one_line = self.rows.len() == 1 && self.frame.header.is_empty();
        if count(CellType::Empty) == self.rows.len() {
            return match heading.trim_end_matches('s') {
                "" if is_one_line && column > self.first => ColumnClass::Values,
                "" => ColumnClass::Blank,
                "note" | "comment" | "remark" => ColumnClass::Skipped("which is empty"),
                _ => ColumnClass::Unreadable,
            };
        }
        if column < self.grid.marked_index {
            return ColumnClass::Skipped("which is the index");
        }
        if count(CellType::Number) == 0 {
            return match count(CellType::Label) > count(CellType::Unreadable) {
                true if is_one_line => ColumnClass::Values,
                true => ColumnClass::Skipped("which holds no numbers"),
                false => ColumnClass::Unreadable,
            };
        }
        self.verdict_on_numbers(column, &heading)
    }

    fn verdict_on_numbers(&self, column: usize, heading: &str) -> ColumnClass {
        let (grid, frame) = (self.grid, self.frame);
        let is_spaced = grid.separator == Separator::Spaces;
        if column == 0 && frame.lacks_corner && is_spaced {
            // The line above may be a title that happens to have one word fewer than the rows.
            let is_printed = || grid.raw(self.rows[0]).trim().contains("  ") || grid.raw(self.rows[0]).contains('"');
            return match self.rows.len() {
                2.. if self.counts_from(0, column) => ColumnClass::Skipped(INDEX),
                _ if self.counts_from(1, column)
                    || (is_printed() && grid.kind(self.rows[0], 0) == CellType::Number && !self.is_indented()) =>
                {
                    ColumnClass::Doubtful("an index")
                }
                _ => ColumnClass::Values,
            };
        }
        if self.first_headed.is_some_and(|headed| column < headed) {
            return if column == self.first {
                ColumnClass::Skipped(INDEX)
            } else {
                ColumnClass::Doubtful("part of an index")
            };
        }
        if is_spaced && column > 0 && self.may_end_label(column) {
            ColumnClass::Doubtful("the ends of the labels before it")
        } else if is_spaced && column == 0 && self.looks_like_index() {
            ColumnClass::Doubtful("an index")
        } else if is_identifier(&self.headings[column])
            && self.rows.iter().all(|&row| !grid.word(row, column).contains(['.', ',']))
        {
            ColumnClass::Doubtful("identifiers")
        } else if matches!(heading, "date" | "day" | "datum")
            && self.counts(column).all(|count| count.is_some_and(|count| count > 10_000))
        {
            ColumnClass::Doubtful("dates written as numbers")
        } else if column + 1 == frame.width && is_sum_name(heading) && frame.rows(Role::Total).next().is_some() {
            ColumnClass::Doubtful("totals")
        } else {
            ColumnClass::Values
        }
    }

    fn counts(&self, column: usize) -> impl Iterator<Item = Option<u64>> {
        self.rows.iter().map(move |&row| self.grid.word(row, column).parse().ok())
    }

    fn are_distinct_counts(&self, column: usize) -> bool {
        let mut seen = HashSet::new();
        self.counts(column).all(|count| count.is_some_and(|count| seen.insert(count)))
    }

    fn counts_from(&self, start: u64, column: usize) -> bool {
        self.counts(column).zip(start..).all(|(count, at)| count == Some(at))
    }

    /// As in `Student 1 85`, where spaces part the label as well as the cells.
    fn may_end_label(&self, column: usize) -> bool {
        let (grid, first) = (self.grid, self.rows[0]);
        let is_label_bare = grid.kind(first, column - 1) == CellType::Label && !grid.raw(first).contains(['"', '[']);
        let is_header_short = self.frame.header.clone().any(|row| grid.room(row) < self.frame.width);
        let is_repeated = || {
            self.frame.header.is_empty()
                && self.rows.len() > 1
                && self.rows.iter().all(|&row| grid.word(row, column - 1) == grid.word(first, column - 1))
                && self.are_distinct_counts(column)
        };
        let is_month = || {
            const MONTHS: [&str; 12] =
                ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
            let is_month = |word: &str| MONTHS.iter().any(|month| word.starts_with(month));
            self.frame.header.is_empty()
                && self
                    .rows
                    .iter()
                    .all(|&row| is_month(grid.word(row, column - 1)) && grid.word(row, column).len() == 4)
        };
        is_label_bare
            && self.counts(column).all(|count| count.is_some())
            && (is_header_short || is_repeated() || is_month())
    }

    fn is_indented(&self) -> bool {
        self.rows.iter().any(|&row| self.grid.raw(row).starts_with(' '))
    }

    /// As in a Series without its last line, or in a DataFrame whose header is out of line.
    fn looks_like_index(&self) -> bool {
        let grid = self.grid;
        let is_headed_alike = self.frame.header.clone().any(|row| grid.raw(row).trim().contains("  "));
        let has_wide_gap = self.frame.width == 2 && self.rows.iter().all(|&row| grid.raw(row).trim().contains("   "));
        let is_series = has_wide_gap && !is_headed_alike && !self.is_indented() && self.are_distinct_counts(0);
        let is_under_title = self.frame.header.is_empty() && grid.live_rows().next() != self.rows.first().copied();
        let is_frame = || is_under_title && grid.rows[self.rows[0]].blanks_above == 0 && self.counts_from(0, 0);
        self.rows.len() > 1 && (is_series || is_frame())
    }

    fn name(&self, column: usize) -> String {
        match &self.headings[column] {
            heading if !heading.is_empty() => format!("“{}”", excerpt(heading)),
            _ if self.grid.separator == Separator::Sheet => column_letters(column),
            _ => (column + 1).to_string(),
        }
    }

    fn names(&self, columns: &[usize]) -> String {
        const MOST_NAMED: usize = 6;
        let more = (columns.len() > MOST_NAMED).then(|| format!("{} more", columns.len() - MOST_NAMED));
        let names = columns.iter().take(MOST_NAMED).map(|&column| self.name(column)).chain(more);
        format!("{} {}", if columns.len() == 1 { "column" } else { "columns" }, listed(names, "and"))
    }

    fn doubt(&self, column: usize, verdict: &ColumnClass) -> Option<Fault> {
        let row = *self.rows.first()?;
        let name = self.name(column);
        let message = match verdict {
            ColumnClass::Doubtful(other) => {
                format!("Column {name} may hold values, or {other}. Choose the columns to read, or remove it.")
            }
            _ => format!("{} Or leave out column {name}.", not_a_number(self.grid.word(row, column))),
        };
        Some(Fault { row, column: Some(column), message })
    }

    fn switch(&self, open: &[usize], is_read: &[bool], is_answered: bool) -> Switch {
        let answer = |label: &str, reads: bool| {
            let columns = (0..is_read.len())
                .filter(|column| if open.binary_search(column).is_ok() { reads } else { is_read[*column] });
            (label.to_owned(), TableChoices { columns: Some(spelled(columns)), ..TableChoices::default() })
        };
        Switch {
            label: format!("C{}", &self.names(open)[1..]),
            answers: vec![answer("Skip", false), answer("Read", true)],
            chosen: is_answered.then(|| usize::from(open.iter().any(|&column| is_read[column]))),
        }
    }

    /// For each column, whether `asked` names it.
    fn named(&self, asked: &str) -> Result<Vec<bool>, Diagnostic> {
        let width = self.headings.len();
        let mut is_read = vec![false; width];
        for name in asked.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            let position = |text: &str| text.trim().parse().ok().filter(|at| (1..=width).contains(at));
            let (from, to) = name.split_once('-').unwrap_or((name, name));
            let headed = (0..width).filter(|&column| self.headings[column] == name);
            match (position(from), position(to)) {
                (Some(from), Some(to)) if from <= to => is_read[from - 1..to].fill(true),
                _ if headed.clone().next().is_some() => headed.for_each(|column| is_read[column] = true),
                _ => {
                    let hint = did_you_mean(name, self.headings.iter().map(String::as_str));
                    let (name, count) = (excerpt(name), counted(width, "column"));
                    return Err(Diagnostic::new(format!(
                        "The table has no column “{name}”. It has {count}, counted from 1.{hint}"
                    )));
                }
            }
        }
        Ok(is_read)
    }

    fn note_skipped(&self, verdicts: &[ColumnClass], is_read: &[bool], notes: &mut Vec<String>) {
        let mut by_reason: Vec<(&str, Vec<usize>)> = Vec::new();
        for column in (self.first..verdicts.len()).filter(|&column| !is_read[column]) {
            let reason = match verdicts[column] {
                ColumnClass::Skipped(reason) => reason,
                ColumnClass::Blank => "which is empty",
                _ => "as chosen",
            };
            match by_reason.iter_mut().find(|each| each.0 == reason) {
                Some((_, columns)) => columns.push(column),
                None => by_reason.push((reason, vec![column])),
            }
        }
        for (reason, columns) in by_reason {
            let reason =
                if columns.len() > 1 { &reason.replace(" is ", " are ").replace("holds", "hold") } else { reason };
            notes.push(format!("Skipped {}, {reason}.", self.names(&columns)));
        }
    }
}

fn is_identifier(heading: &str) -> bool {
    const WHOLE: [&str; 13] =
        ["#", "№", "no", "no.", "nr", "nr.", "index", "idx", "row", "level_0", "..", "...1", "postcode"];
    const LAST_WORDS: [&str; 5] = ["id", "zip", "code", "key", "phone"];
    let lower = heading.to_lowercase();
    let last_word = lower.rsplit([' ', '_', '-', '.']).next().unwrap_or_default();
    let is_camel_case = ["Id", "ID"]
        .iter()
        .any(|end| heading.strip_suffix(end).is_some_and(|start| start.ends_with(char::is_lowercase)));
    WHOLE.contains(&lower.as_str()) || LAST_WORDS.contains(&last_word) || is_camel_case
}
