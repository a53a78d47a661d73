//! A table as it was understood, cut down to what a page has room for.

use stepfold_protocol::table::{ColumnView, Role, RowView, Switch, TableView};

use super::super::cells::excerpt;
use super::columns::{self, Column};
use super::frame::Frame;
use super::grid::{Fault, Grid, Separator, column_letters};

pub fn of(grid: &Grid, frame: &Frame, columns: &[Column], faults: &[Fault], switches: Vec<Switch>) -> TableView {
    const MOST_COLUMNS: usize = 24;
    let has_fault = |at: usize| faults.first().is_some_and(|fault| fault.column == Some(at));
    let used = Vec::from_iter((0..columns.len()).filter(|&at| !columns[at].is_blank));
    let shown = Vec::from_iter(
        used.iter().enumerate().filter(|&(nth, &at)| nth < MOST_COLUMNS || has_fault(at)).map(|each| *each.1),
    );
    let column_view = |&at: &usize| ColumnView {
        name: if grid.separator == Separator::Sheet { column_letters(at) } else { (at + 1).to_string() },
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
