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
    let mut vector = Lines::new(&a.x, &a.depth, W::FORMAT);
    let by_columns = b.lies_along_depth();
    let mut matrix = Lines::new(&b.x, if by_columns { &b.depth } else { &b.lines }, W::FORMAT);
    let (width, steps) = (b.lines.len(), a.depth.len());
    let result = into.grow_by_zeros::<W>(a.batches.len() * width);
    for (batch, result) in result.chunks_exact_mut(width).enumerate() {
        let first = b.first(batch);
        for depth in pieces(steps, BLOCK) {
            let [factors] = vector.read::<W, 1>([a.first(batch)], depth.clone());
            for columns in pieces(width, if by_columns { STREAMS } else { BLOCK }) {
                let sums = &mut result[columns.clone()];
                if by_columns {
                    if let [sum] = sums {
                        *sum = add_column(
                            *sum,
                            factors,
                            matrix.read([b.lines.cell(first, columns.start)], depth.clone())[0],
                        );
                    } else {
                        add_columns(sums, factors, matrix.read(b.lines.cells(first, columns.clone()), depth.clone()));
                    }
                } else {
                    for some in pieces(depth.len(), STREAMS) {
                        let firsts = b.depth.cells(first, depth.start + some.start..depth.start + some.end);
                        add_rows(sums, &factors[some], matrix.read(firsts, columns.clone()));
                    }
                }
                meter.count(columns.len() * depth.len())?;
            }
        }
    }
    Some(())
}

#[inline(never)]
fn add_rows<W: Number>(sums: &mut [W], factors: &[W], rows: [&[W]; STREAMS]) {
    let mut done = 0;
    if let Ok(factors) = <[W; STREAMS]>::try_from(factors) {
        let quads = sums.as_chunks_mut::<4>().0;
        let count = quads.len();
        let wholes: [_; STREAMS] = from_fn(|row| &rows[row].as_chunks::<4>().0[..count]);
        let spread: [_; STREAMS] = from_fn(|row| Quad::splat(factors[row]));
        for at in 0..count {
            let add = |sum: Quad<W>, row: usize| sum.plus(spread[row].times(Quad::load(&wholes[row][at])));
            (0..STREAMS).fold(Quad::load(&quads[at]), add).store(&mut quads[at]);
        }
        done = 4 * count;
    }
    if done < sums.len() {
        factors.iter().zip(&rows).for_each(|(&factor, row)| add_row(&mut sums[done..], factor, &row[done..]));
    }
}

#[inline(never)]
fn add_row<W: Number>(sums: &mut [W], factor: W, row: &[W]) {
    sums.iter_mut().zip(row).for_each(|(sum, &x)| *sum = sum.plus(factor.times(x)));
}

#[inline(never)]
fn add_column<W: Number>(sum: W, factors: &[W], column: &[W]) -> W {
    factors.iter().zip(column).fold(sum, |sum, (factor, &x)| sum.plus(factor.times(x)))
}

#[inline(never)]
fn add_columns<W: Number>(sums: &mut [W], factors: &[W], columns: [&[W]; STREAMS]) {
    let mut done = 0;
    if sums.len() == STREAMS {
        add_whole_columns(sums, factors.as_chunks().0, &columns);
        done = factors.len() / 4 * 4;
    }
    sums.iter_mut().zip(&columns).for_each(|(sum, column)| *sum = add_column(*sum, &factors[done..], &column[done..]));
}

/// Four products of each of four columns are turned, so that each lane then holds one column's.
#[inline(always)]
fn add_whole_columns<W: Number>(sums: &mut [W], fours: &[[W; 4]], columns: &[&[W]; STREAMS]) {
    let mut totals = Quad::load_several::<{ STREAMS / 4 }>(sums);
    let wholes: [_; STREAMS] = from_fn(|column| &columns[column].as_chunks::<4>().0[..fours.len()]);
    for (at, four) in fours.iter().enumerate() {
        for (group, total) in totals.iter_mut().enumerate() {
            let products = from_fn(|column| Quad::load(four).times(Quad::load(&wholes[4 * group + column][at])));
            *total = Quad::transposed(products).into_iter().fold(*total, Quad::plus);
        }
    }
    Quad::store_several(totals, sums);
}
