//! A table as it was understood, cut down to what a page has room for.

use serde::{Deserialize, Serialize};

use super::super::cells::excerpt;
use super::choices::TableChoices;
use super::columns::{self, Column};
use super::frame::Frame;
use super::grid::{Fault, Grid, Parting, column_letters};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableView {
    pub columns: Vec<ColumnView>,
    pub rows: Vec<RowView>,
    pub more_columns: usize,
    pub switches: Vec<Switch>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnView {
    /// Its position from 1, or its letter in a sheet.
    pub name: String,
    pub heading: String,
    pub is_read: bool,
    /// The choice of columns that differs from the present one in this column alone.
    pub toggled: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowView {
    pub line: usize,
    pub role: Role,
    /// One for each column on show, except that a title or a remark is a single text.
    pub cells: Vec<String>,
    /// The positions in `cells` of those at fault.
    pub faulty: Vec<usize>,
    /// How many rows are left out of the view just above it.
    pub rows_before: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// A title, a comment or a footer.
    Remark,
    Header,
    Values,
    Total,
}

/// A question about a table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switch {
    pub label: String,
    /// Each one's label, and the choice that it makes.
    pub answers: Vec<(String, TableChoices)>,
    /// `None` while the table is refused for want of an answer.
    pub chosen: Option<usize>,
}

impl TableView {
    /// The choices that would answer the first open question, as names and values.
    pub fn open_answers(&self) -> Vec<(String, serde_json::Value)> {
        let open = self.switches.iter().find(|switch| switch.chosen.is_none());
        open.into_iter().flat_map(|switch| &switch.answers).flat_map(|(_, choice)| choice.fields()).collect()
    }
}

pub fn of(grid: &Grid, frame: &Frame, columns: &[Column], faults: &[Fault], switches: Vec<Switch>) -> TableView {
    const MOST_COLUMNS: usize = 24;
    let has_fault = |at: usize| faults.first().is_some_and(|fault| fault.column == Some(at));
    let used = Vec::from_iter((0..columns.len()).filter(|&at| !columns[at].is_blank));
    let shown = Vec::from_iter(
        used.iter().enumerate().filter(|&(nth, &at)| nth < MOST_COLUMNS || has_fault(at)).map(|each| *each.1),
    );
    let column_view = |&at: &usize| ColumnView {
        name: if grid.parting == Parting::Sheet { column_letters(at) } else { (at + 1).to_string() },
        heading: excerpt(&columns[at].heading),
        is_read: columns[at].is_read,
        toggled: columns::spelled((0..columns.len()).filter(|&other| columns[other].is_read != (other == at))),
    };
    let mut next = 0;
    let row_view = |row: usize| {
        let role = frame.roles[row];
        let is_faulty =
            |at: usize| faults.iter().any(|fault| fault.row == row && fault.column.is_none_or(|column| column == at));
        let cell = |&at: &usize| {
            excerpt(if role == Role::Header { frame.header_word(grid, row, at) } else { grid.word(row, at) })
        };
        RowView {
            line: grid.rows[row].line,
            role,
            cells: if role == Role::Remark { vec![excerpt(&grid.text(row))] } else { shown.iter().map(cell).collect() },
            faulty: (0..shown.len()).filter(|&nth| is_faulty(shown[nth])).collect(),
            rows_before: row - std::mem::replace(&mut next, row + 1),
        }
    };
    TableView {
        columns: shown.iter().map(column_view).collect(),
        rows: rows_on_show(frame, faults).into_iter().map(row_view).collect(),
        more_columns: used.len() - shown.len(),
        switches,
    }
}

/// The first and last few, and the first few that are skipped or at fault.
fn rows_on_show(frame: &Frame, faults: &[Fault]) -> Vec<usize> {
    const FEW: usize = 3;
    let count = frame.roles.len();
    if count <= 3 * FEW {
        return (0..count).collect();
    }
    let having = |role| (0..count).filter(move |&row| frame.roles[row] == role);
    let mut rows = Vec::from_iter(faults.iter().take(FEW).map(|fault| fault.row));
    rows.extend(
        [Role::Remark, Role::Header, Role::Values, Role::Total].into_iter().flat_map(|role| having(role).take(FEW)),
    );
    rows.extend(having(Role::Values).next_back());
    rows.extend(count - 2..count);
    rows.sort_unstable();
    rows.dedup();
    rows
}
