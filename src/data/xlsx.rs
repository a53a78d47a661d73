//! Excel workbooks. Each sheet is a table.

use std::io::{self, Cursor};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError, XlsxFormulaMetadata};

use super::archive::Archive;
use super::choice::{self, Entry};
use super::table::{self, Grid, Separator};
use super::{ReadOptions, Reading, Refusal};
use stepfold_base::budget::check_room;
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_base::limits::MAX_TEXT_BYTES;
use stepfold_formats::text_of;

pub const WORKBOOK: &str = "xl/workbook.xml";

struct Workbook<'a> {
    xlsx: Xlsx<Cursor<&'a [u8]>>,
    /// Whether its writer computed no formula, and left that to the spreadsheet that opens it.
    awaits_computing: bool,
    /// The bytes of text that the sheets may still become, with one for each cell up to the furthest.
    text_left: usize,
}

pub fn read(bytes: &[u8], archive: &mut Archive, options: &ReadOptions) -> Result<Reading, Refusal> {
    let awaits_computing = check_parts(archive)?;
    let xlsx = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let sheets =
        Vec::from_iter(xlsx.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned());
    let names = Vec::from_iter(sheets.iter().map(|sheet| sheet.name.clone()));
    let mut book = Workbook { xlsx, awaits_computing, text_left: MAX_TEXT_BYTES };
    choice::gather("Excel workbook", &names, options, &mut |at| {
        if sheets[at].visible != SheetVisible::Visible && options.key.is_none() {
            return Entry::Other("The sheet is hidden.".to_owned());
        }
        match book.grid(&names[at]) {
            Ok(grid) => table::read_sheet(&grid, options)
                .map_or_else(|| Entry::Other("The sheet holds no numbers.".to_owned()), Entry::Data),
            Err(fault) => Entry::Data(Err(fault.into())),
        }
    })
}

fn damaged(error: XlsxError) -> Diagnostic {
    Diagnostic::new(format!("The workbook is damaged ({error}). Save it again."))
}

/// calamine unpacks whatever it is given, so the sizes are checked first. Returns whether formulas await computing.
fn check_parts(archive: &mut Archive) -> Result<bool, Diagnostic> {
    let mut awaits_computing = false;
    for at in 0..archive.names.len() {
        // A list of empty strings is ten times as large in memory. A sheet's XML is not kept.
        let growth = if archive.names[at].contains("worksheets/") { 1 } else { 10 };
        check_room(archive.size(at)? * growth, "read this workbook")?;
        if archive.names[at] == WORKBOOK {
            let xml = archive.unpack(at)?;
            let setting = text_of(&xml).split_once("fullCalcOnLoad=").and_then(|(_, rest)| rest.chars().nth(1));
            awaits_computing = matches!(setting, Some('1' | 't'));
        } else {
            archive.unpack_into(at, &mut io::sink())?;
        }
    }
    Ok(awaits_computing)
}

impl Workbook<'_> {
    fn grid(&mut self, name: &str) -> Result<Grid<'static>, Diagnostic> {
        /// Memory is asked for whenever this many more cells have been kept.
        const BATCH: usize = 1 << 18;
        let mut grid = Grid::new("", Separator::Sheet);
        let mut cells = self.xlsx.worksheet_cells_reader(name).map_err(damaged)?;
        let end_row = |grid: &mut Grid, row: usize| grid.end_row(row + 1..row + 2, Span::default());
        // The place after the last cell that was kept.
        let mut next = (0, 0);
        let mut width = 0;
        let mut text_bytes = 0;
        let mut size = 0;
        let mut checked_size = 0;
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
            let (row, column) = (cell.pos.0 as usize, cell.pos.1 as usize);
            let word = match cell.formula {
                Some(formula) if is_placeholder(&cell.value, self.awaits_computing) => formula_text(formula),
                _ => text(cell.value),
            };
            if word.is_empty() {
                continue;
            } else if (row, column) < next {
                return Err(damaged(XlsxError::Unexpected("its cells are out of order")));
            } else if row > next.0 {
                end_row(&mut grid, next.0);
                next = (row, 0);
            }
            width = width.max(column + 1);
            text_bytes += word.len();
            size = (grid.rows.len() + 1).saturating_mul(width).saturating_add(text_bytes);
            if size > self.text_left {
                let limit = MAX_TEXT_BYTES >> 20;
                return Err(Diagnostic::new(format!(
                    "The sheets hold more than {limit} MiB of text. Save the data as .npy."
                )));
            } else if size > checked_size + BATCH {
                checked_size = size;
                check_room(size as u64 * 16 + grid.rows.len() as u64 * table::ROW_BYTES, "read this workbook")?;
            }
            (next.1..column).for_each(|_| grid.push(""));
            grid.push(&word);
            next.1 = column + 1;
        }
        end_row(&mut grid, next.0);
        self.text_left -= size;
        Ok(grid)
    }
}

/// A library that writes a formula saves no result with it, or 0.
fn is_placeholder(result: &DataRef, awaits_computing: bool) -> bool {
    match result {
        DataRef::Empty => true,
        DataRef::Float(result) => awaits_computing && *result == 0.0,
        DataRef::String(result) => awaits_computing && result.is_empty(),
        _ => false,
    }
}

fn formula_text(formula: XlsxFormulaMetadata) -> String {
    match formula {
        XlsxFormulaMetadata::Normal { formula } | XlsxFormulaMetadata::Shared { formula, .. } => format!("={formula}"),
        _ => "=…".to_owned(),
    }
}

fn text(value: DataRef) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) if number != 0.0 && !(1e-7..1e21).contains(&number.abs()) => format!("{number:e}"),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(truth) => if truth { "TRUE" } else { "FALSE" }.to_owned(),
        DataRef::SharedString(text) => text.to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text,
        DataRef::Error(error) => error.to_string(),
        // Excel's calendar ends with the year 9999.
        DataRef::DateTime(moment) if !(0.0..2_958_466.0).contains(&moment.as_f64()) => "########".to_owned(),
        DataRef::DateTime(moment) => match moment.to_ymd_hms_milli() {
            (.., hour, minute, second, _) if moment.as_f64() < 1.0 => format!("{hour}:{minute:02}:{second:02}"),
            (year, month, day, ..) => format!("{year}-{month:02}-{day:02}"),
        },
    }
}
