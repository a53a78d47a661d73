//! The corner of a value that fits on its node.

use crate::rewriting::view::numbers::{element, rounded};
use stepfold_protocol::rewriting::{Cell, Radix};
use stepfold_tensor::Tensor;

const MOST_COLUMNS: usize = 6;
/// Of one row, summed over its cells.
const MOST_CHARACTERS: usize = 24;

/// One block of rows for each tensor, with the cells that differ from `was` marked. All rows are equally long.
pub fn preview(tensors: &[Tensor], was: &[Tensor], radix: Radix, most_rows: usize) -> Vec<Vec<Cell>> {
    let most_rows = if tensors.len() > 1 { 1 } else { most_rows };
    let block = |(at, tensor): (usize, &Tensor)| {
        let comparable = was.get(at).filter(|was| was.ty() == tensor.ty());
        rows(tensor, comparable, radix, most_rows)
    };
    let mut rows: Vec<Vec<Cell>> = tensors.iter().enumerate().take(3).flat_map(block).collect();
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    rows.iter_mut().for_each(|row| row.resize(columns, Cell::default()));
    rows
}

fn rows(tensor: &Tensor, was: Option<&Tensor>, radix: Radix, most_rows: usize) -> Vec<Vec<Cell>> {
    let plain = |text: &str| Cell { text: text.to_owned(), was: None };
    if tensor.is_empty() {
        return vec![vec![plain("empty")]];
    }
    let cell = |at: usize| match was.filter(|was| !was.get(at).identical(tensor.get(at))) {
        Some(was) => {
            let is_visible = rounded(was, at, radix) != rounded(tensor, at, radix);
            let write = if is_visible { rounded } else { element };
            Cell { text: write(tensor, at, radix), was: Some(write(was, at, radix)) }
        }
        None => plain(&rounded(tensor, at, radix)),
    };
    let width = tensor.shape().last().copied().unwrap_or(1);
    let height = tensor.len() / width;
    let shown_rows = if height > most_rows { (most_rows - 1).max(1) } else { height };
    let mut rows: Vec<Vec<Cell>> =
        (0..shown_rows).map(|row| (0..width.min(MOST_COLUMNS)).map(|at| cell(row * width + at)).collect()).collect();

    let longest = rows.iter().flatten().map(|cell| cell.text.chars().count()).max().unwrap_or(1).max(1);
    let fitting = (MOST_CHARACTERS / longest).clamp(1, MOST_COLUMNS);
    if width > fitting || (height > 1 && most_rows == 1) {
        for row in &mut rows {
            row.truncate((fitting - 1).max(1));
            row.push(plain("…"));
        }
    }
    if height > shown_rows && most_rows > 1 {
        rows.push(vec![plain("…"); rows[0].len()]);
    }
    rows
}
