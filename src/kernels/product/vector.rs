//! A vector times a matrix. Each element of the matrix is used once, so it is read where it lies.

use std::array::from_fn;

use super::Factor;
use crate::lines::Lines;
use crate::number::Number;
use crate::simd::Quad;
use crate::strided::pieces;
use crate::{BLOCK, Buffer, Meter};

/// The lines of the matrix that are read at once.
const STREAMS: usize = 8;

pub(super) fn multiply<W: Number>(into: &mut Buffer, a: &Factor, b: &Factor, meter: &mut Meter) -> Option<()> {
    let mut vector = Lines::new(&a.x, a.depth.clone(), W::FORMAT);
    let by_columns = b.lies_along_depth();
    let mut matrix = Lines::new(&b.x, if by_columns { &b.depth } else { &b.lines }.clone(), W::FORMAT);
    let (width, steps) = (b.lines.len(), a.depth.len());
    let result = into.grow_by::<W>(a.batches.len() * width);
    for (batch, result) in result.chunks_exact_mut(width).enumerate() {
        let first = b.first(batch);
        for depth in pieces(steps, BLOCK) {
            let [factors] = vector.read::<W, 1>([a.first(batch)], depth.clone());
            for columns in pieces(width, if by_columns { STREAMS } else { BLOCK }) {
                let sums = &mut result[columns.clone()];
                if let [sum] = sums
                    && by_columns
                {
                    let [line] = matrix.read([b.lines.cell(first, columns.start)], depth.clone());
                    *sum = factors.iter().zip(line).fold(*sum, |sum, (x, &y)| sum.plus(x.times(y)));
                } else if by_columns {
                    let firsts = from_fn(|at| b.lines.cell(first, (columns.end - 1).min(columns.start + at)));
                    add_columns(sums, factors, matrix.read(firsts, depth.clone()));
                } else {
                    let first_of = |step: usize| b.depth.cell(first, depth.start + step);
                    let (groups, rest) = factors.as_chunks::<STREAMS>();
                    for (top, factors) in (0..).step_by(STREAMS).zip(groups) {
                        add_rows(sums, *factors, matrix.read(from_fn(|at| first_of(top + at)), columns.clone()));
                    }
                    for (step, &factor) in (STREAMS * groups.len()..).zip(rest) {
                        add_rows(sums, [factor], matrix.read([first_of(step)], columns.clone()));
                    }
                }
                meter.count(columns.len() * depth.len())?;
            }
        }
    }
    Some(())
}

#[inline(never)]
fn add_rows<W: Number, const N: usize>(sums: &mut [W], factors: [W; N], rows: [&[W]; N]) {
    let (quads, rest) = sums.as_chunks_mut::<4>();
    let count = quads.len();
    let wholes: [_; N] = from_fn(|row| &rows[row].as_chunks::<4>().0[..count]);
    let spread: [_; N] = from_fn(|row| Quad::splat(factors[row]));
    for at in 0..count {
        let add = |sum: Quad<W>, row: usize| sum.plus(spread[row].times(Quad::load(&wholes[row][at])));
        (0..N).fold(Quad::load(&quads[at]), add).store(&mut quads[at]);
    }
    for (column, sum) in (4 * count..).zip(rest) {
        *sum = (0..N).fold(*sum, |sum, row| sum.plus(factors[row].times(rows[row][column])));
    }
}

/// Four products of each of four columns are turned, so that each lane then holds one column's.
#[inline(never)]
fn add_columns<W: Number>(sums: &mut [W], factors: &[W], columns: [&[W]; STREAMS]) {
    let mut all: [W; STREAMS] = from_fn(|at| sums.get(at).copied().unwrap_or_default());
    let mut totals = Quad::load_several::<{ STREAMS / 4 }>(&all);
    let (fours, rest) = factors.as_chunks::<4>();
    let wholes: [_; STREAMS] = from_fn(|column| &columns[column].as_chunks::<4>().0[..fours.len()]);
    for (at, four) in fours.iter().enumerate() {
        for (group, total) in totals.iter_mut().enumerate() {
            let products = from_fn(|column| Quad::load(four).times(Quad::load(&wholes[4 * group + column][at])));
            *total = Quad::transposed(products).into_iter().fold(*total, Quad::plus);
        }
    }
    Quad::store_several(totals, &mut all);
    for ((sum, total), column) in sums.iter_mut().zip(all).zip(columns) {
        *sum = rest.iter().zip(&column[4 * fours.len()..]).fold(total, |sum, (x, &y)| sum.plus(x.times(y)));
    }
}
