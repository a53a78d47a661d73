//! Rows of numbers: CSV, a sheet or cells copied from one, and columns parted by spaces.
//!
//! Each step skips a part only on strong evidence. Where it would have to guess, it refuses and offers a switch.

mod cell_type;
mod columns;
mod delimiter;
mod frame;
mod grid;
mod header;
mod printout;
mod split;
mod style;
mod totals;
mod view;

use cell_type::CellType;
use frame::{Frame, TypicalRow};
use grid::Fault;
pub use grid::{Grid, Separator};
use stepfold_protocol::table::{Comma, Role, Switch};
use style::Style;
use totals::NumericColumns;

use super::cells::{self, MOST_REPORTED};
use super::{Claim, ReadOptions, Reading, Refusal, number, row};
use stepfold_base::budget::{check_room, check_room_to_parse};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_tensor::{DType, Scalar, Tensor};

/// What is kept of a cell and of a row, in vectors that have just doubled. A cell and its delimiter are two tokens.
const TOKEN_BYTES: u64 = 24;
pub const ROW_BYTES: u64 = 192;

/// What the steps have to say.
#[derive(Default)]
struct Findings {
    notes: Vec<String>,
    /// The first is the cause of the refusal. The later may only follow from it.
    faults: Vec<Fault>,
    /// Faults of the choices, and not of the table.
    unplaced: Vec<Diagnostic>,
    switches: Vec<Switch>,
}

impl Findings {
    fn refuse(&mut self, row: usize, column: Option<usize>, message: impl Into<String>) {
        self.faults.push(Fault { row, column, message: message.into() });
    }

    /// One question is asked at a time, since a later one may only follow from a wrong guess at the first.
    fn offer(&mut self, switch: Switch) {
        if switch.chosen.is_some() || self.faults.is_empty() {
            self.switches.push(switch);
        }
    }

    /// For a fault that no switch can mend.
    fn refuse_first(&mut self, row: usize, column: Option<usize>, message: &str) {
        self.switches.retain(|switch| switch.chosen.is_some());
        self.faults.insert(0, Fault { row, column, message: message.to_owned() });
    }
}

pub fn read_text(text: &str, options: &ReadOptions) -> Result<Reading, Refusal> {
    check_room_to_parse(text, TOKEN_BYTES)?;
    check_room(split::lines(text).count() as u64 * ROW_BYTES + 2 * text.len() as u64, "read this text")?;
    let mut findings = Findings::default();
    if let Some(grid) = printout::read(text) {
        return read(&grid, options, findings);
    }
    let asked = options.table.comma;
    let delimiter::ChosenSeparator { separator, rival } = delimiter::choose(text, asked);
    let grid = split::split(text, separator)?;
    if let Some(delimiter::DecimalCommaDoubt { row, word, is_likely }) = rival {
        findings.offer(style::switch(&word, true, asked.or((!is_likely).then_some(Comma::Separator))));
        if asked.is_none() && is_likely {
            let word = cells::excerpt(&word);
            let message = format!(
                "{word} is ambiguous: it may be one number with a comma in it, or two. \
                Say which, or write one number with a decimal point only, or two with a space after the comma."
            );
            findings.refuse(row.min(grid.rows.len() - 1), None, message);
        } else if asked.is_none() {
            findings.notes.push(row::took_apart(&word));
        }
    } else if asked.is_none() && may_be_matrix(&grid) {
        let message = "This is ambiguous: the commas may be decimal marks or may part values. \
            Write decimals with a point, or put a matrix in brackets, as in [1, 2; 3, 4].";
        findings.refuse(0, None, message);
    }
    read(&grid, options, findings)
}

/// As `1,2;3,4` may be, on a line of its own.
fn may_be_matrix(grid: &Grid) -> bool {
    let is_pair = |word: &str| word.contains(',') && !word.contains([' ', '.']) && style::is_number(word);
    grid.separator == Separator::Delimiter(b';') && grid.rows.len() == 1 && grid.words(0).all(is_pair)
}

/// `None` for a sheet that holds only words, or nothing.
pub fn read_sheet(grid: &Grid, options: &ReadOptions) -> Option<Result<Reading, Refusal>> {
    let mut rows = 0..grid.rows.len();
    rows.any(|row| grid.has(row, CellType::Number) || grid.has(row, CellType::Unreadable))
        .then(|| read(grid, options, Findings::default()))
}

/// One row or one column is a vector, and one cell is a scalar.
fn read(grid: &Grid, options: &ReadOptions, mut findings: Findings) -> Result<Reading, Refusal> {
    let choices = &options.table;
    let typical = TypicalRow::of(grid).ok_or_else(|| without_numbers(grid))?;
    typical.check_density().map_err(|fault| grid.place(&fault))?;
    let mut frame = frame::find(&typical, choices.header, &mut findings);
    let named_totals = totals::mark_named(&typical, &mut frame);
    let columns = columns::choose(grid, &frame, choices.columns.as_deref(), &mut findings);
    let read_columns = Vec::from_iter((0..columns.len()).filter(|&column| columns[column].is_read));
    let rows =
        Vec::from_iter((0..grid.rows.len()).filter(|&row| matches!(frame.roles[row], Role::Values | Role::Total)));
    let style = style::choose(grid, &rows, &read_columns, choices.comma, &mut findings);
    NumericColumns { grid, columns: &read_columns, style }.settle(
        &mut frame,
        &named_totals,
        choices.totals,
        &mut findings,
    );

    findings.faults.truncate(1);
    let is_understood = findings.faults.is_empty() && findings.unplaced.is_empty();
    let tensor =
        is_understood.then(|| values(grid, &frame, &read_columns, style, options.dtype, &mut findings)).flatten();
    let Findings { notes, faults, unplaced, switches } = findings;
    let table = Some(Box::new(view::of(grid, &frame, &columns, &faults, switches)));
    let Some(tensor) = tensor else {
        let faults =
            if unplaced.is_empty() { faults.iter().map(|fault| grid.place(fault)).collect() } else { unplaced };
        return Err(Refusal { faults, table, ..Refusal::default() });
    };
    let format = match grid.separator {
        Separator::Delimiter(b',' | b';') => "CSV",
        Separator::Delimiter(b'\t') => "spreadsheet cells",
        _ => "table",
    };
    Ok(Reading { notes, table, ..Reading::of(tensor, format, Claim::Implied) })
}

/// Blames the cell that is the likeliest to be meant as a number.
fn without_numbers(grid: &Grid) -> Diagnostic {
    let cells = || grid.live_rows().flat_map(|row| (0..grid.kinds(row).len()).map(move |column| (row, column)));
    let first_of = |kind| cells().find(|&(row, column)| column >= grid.marked_index && grid.kind(row, column) == kind);
    match [CellType::Unreadable, CellType::Missing, CellType::Label].into_iter().find_map(first_of) {
        Some((row, column)) => {
            grid.place(&Fault { row, column: Some(column), message: cells::not_a_number(grid.word(row, column)) })
        }
        None => Diagnostic::new(cells::NO_VALUES),
    }
}

fn values(
    grid: &Grid,
    frame: &Frame,
    columns: &[usize],
    style: Style,
    dtype: Option<DType>,
    findings: &mut Findings,
) -> Option<Tensor> {
    let rows = Vec::from_iter(frame.rows(Role::Values));
    let count = rows.len() * columns.len();
    if count == 0 {
        let part = if rows.is_empty() { "row" } else { "column" };
        findings.unplaced.push(Diagnostic::new(format!("No {part} of values is left. Choose one that holds numbers.")));
        return None;
    }
    let cell = |at: usize| (rows[at / columns.len()], columns[at % columns.len()]);
    let word = |at: usize| grid.word(cell(at).0, cell(at).1);
    let dtype = dtype.unwrap_or_else(|| spreadsheet_dtype((0..count).map(word)));
    let value = |at: usize| cells::value(word(at), &style.plain(word(at)), dtype);
    let shape = Vec::from_iter([rows.len(), columns.len()].into_iter().filter(|&size| size != 1));
    let failure = match Tensor::try_from_fn(dtype, &shape, |at| value(at).map_err(Diagnostic::new)) {
        Ok(tensor) => return Some(tensor),
        Err(failure) => failure,
    };
    for (at, message) in (0..count).filter_map(|at| Some((at, value(at).err()?))).take(MOST_REPORTED) {
        findings.refuse(cell(at).0, Some(cell(at).1), message);
    }
    findings.unplaced.extend(findings.faults.is_empty().then_some(failure));
    None
}

/// float64, as in a spreadsheet, unless all the cells are bools or one is complex.
pub fn spreadsheet_dtype<'w>(words: impl Iterator<Item = &'w str> + Clone) -> DType {
    let is_complex = |word: &str| {
        !word.ends_with(|c: char| c.is_ascii_digit())
            && matches!(number::parse(&word.replace(',', ".")), Some(Scalar::Complex(_)))
    };
    if words.clone().all(|word| matches!(number::parse(word), Some(Scalar::Bool(_)))) {
        DType::Bool
    } else if words.clone().any(is_complex) {
        DType::Complex128
    } else {
        DType::Float64
    }
}
