//! Rows of numbers: CSV, cells copied from a spreadsheet, and columns parted by spaces.

mod frame;
mod grid;
mod style;

use frame::Frame;
use grid::{Grid, SPACES};

use super::Reading;
use super::cells::Cells;
use crate::diagnostic::{Diagnostic, Span};
use crate::memory::check_room_to_parse;
use crate::tensor::DType;

/// A cell and its delimiter share the places kept for it and for its row.
const TOKEN_BYTES: u64 = 3 * size_of::<Span>() as u64 + 16;

pub fn read(text: &str, dtype: Option<DType>) -> Result<Reading, Vec<Diagnostic>> {
    read_delimited(text, grid::find_delimiter(text), dtype)
}

/// One row or one column is a vector, and one cell is a scalar.
pub fn read_delimited(text: &str, delimiter: u8, dtype: Option<DType>) -> Result<Reading, Vec<Diagnostic>> {
    check_room_to_parse(text, TOKEN_BYTES)?;
    let (grid, mut notes) = (Grid::split(text, delimiter), Vec::new());
    let frame = frame::find(&grid, &mut notes)?;
    let places: Vec<Span> = frame.rows.iter().flat_map(|row| frame.columns.iter().map(|&at| row[at])).collect();
    check_commas(&grid, &frame, &mut notes)?;
    let mut cells = Cells::respelt(text, style::choose(&grid, &places, &mut notes)?);
    places.into_iter().for_each(|place| cells.push(place));
    let shape: Vec<usize> = [frame.rows.len(), frame.columns.len()].into_iter().filter(|&size| size != 1).collect();
    let tensor = cells.tensor(&shape, dtype, &mut notes)?;
    let format = match delimiter {
        _ if shape.is_empty() => "number",
        b',' | b';' => "CSV",
        b'\t' => "spreadsheet cells",
        _ => "table",
    };
    Ok(Reading { notes, ..Reading::of(tensor, format, false) })
}

/// Refuses text that reads as well with its commas parting cells as with them inside numbers.
fn check_commas(grid: &Grid, frame: &Frame, notes: &mut Vec<String>) -> Result<(), Diagnostic> {
    let line = |row: &[Span]| row[0].to(row[row.len() - 1]);
    let is_pair = |word: &str| word.contains(',') && !word.contains([' ', '.', '"']) && style::is_number(word);
    let first = frame.rows[0];
    match grid.delimiter {
        b';' if frame.rows.len() == 1
            && frame.header.is_none()
            && first.iter().all(|&cell| is_pair(grid.word(cell))) =>
        {
            let message = "This is ambiguous: the commas may be decimal marks or may part values. \
                Write decimals with a point, or put a matrix in brackets, as in [1, 2; 3, 4].";
            Err(Diagnostic::at(line(first), message))
        }
        b',' if frame.header.is_none_or(|header| header.len() == 1)
            && frame.rows.iter().all(|row| row.len() == 2 && is_pair(grid.word(line(row)))) =>
        {
            let padded = frame.rows.iter().find(|row| grid.word(row[1]).starts_with('0') && grid.word(row[1]) != "0");
            if let Some(row) = padded.copied().or(frame.header.map(|_| first)) {
                let message = format!(
                    "{} is ambiguous: it may be one number with a comma in it, or two. \
                    Write one number with a decimal point only, or two with a space after the comma.",
                    grid.word(line(row))
                );
                return Err(Diagnostic::at(line(row), message));
            }
            notes.push(format!("Took {} as two values, not as one with a decimal comma.", grid.word(line(first))));
            Ok(())
        }
        SPACES if frame.rows.len() == 1 && first.len() > 1 && first.iter().any(|&cell| is_pair(grid.word(cell))) => {
            let message = "This is ambiguous: it has both commas and bare spaces between numbers. \
                Put a comma between all values, and write decimals with a point.";
            Err(Diagnostic::at(line(first), message))
        }
        _ => Ok(()),
    }
}
