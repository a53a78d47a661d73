//! A matrix times a matrix. A tile of the result stays in registers while a stretch of the depth goes by.

use std::array::from_fn;
use std::ops::Range;

use super::Factor;
use crate::buffer::typed;
use crate::lines::Lines;
use crate::number::Number;
use crate::simd::Quad;
use crate::strided::{Walk, pieces};
use crate::{Buffer, Meter};

/// A tile has this many rows, of `Q` quads each.
const ROWS: usize = 4;
/// The most depth at a time. A tile's rows of `a` then stay in the first cache.
const DEPTH: usize = 576;
/// The block of `b` that is packed at a time, which stays in the second cache.
const PACKED_BYTES: usize = 192 << 10;

/// One step of the depth, across a tile's columns. A *panel* is these for a stretch of the depth.
type Step<W, const Q: usize> = [[W; 4]; Q];

pub(super) fn multiply<W: Number, const Q: usize>(
    into: &mut Buffer,
    a: &Factor,
    b: &Factor,
    meter: &mut Meter,
) -> Option<()> {
    let (height, width) = (a.lines.len(), b.lines.len());
    let deepest = a.depth.block_end(0, DEPTH);
    let most_panels = (PACKED_BYTES / size_of::<Step<W, Q>>() / deepest).min(width.div_ceil(4 * Q));
    let mut memory = Buffer::new(most_panels * deepest * size_of::<Step<W, Q>>());
    let packed = memory.grow_by::<Step<W, Q>>(most_panels * deepest);
    let mut rows_of_a = Lines::new(&a.x, &a.depth, W::FORMAT);
    let mut lines_of_b = Lines::new(&b.x, if b.lies_along_depth() { &b.depth } else { &b.lines }, W::FORMAT);
    let mut scattered = Scattered::of::<W>(b);
    for batch in 0..a.batches.len() {
        let result = into.grow_by_zeros::<W>(height * width);
        let first = a.first(batch);
        for columns in pieces(width, 4 * Q * most_panels) {
            for depth in a.depth.blocks(DEPTH) {
                let packed = &mut packed[..columns.len().div_ceil(4 * Q) * depth.len()];
                match &mut scattered {
                    Some(scattered) => scattered.pack(packed, b, b.first(batch), columns.clone(), depth.clone()),
                    None => pack(packed, b, &mut lines_of_b, b.first(batch), columns.clone(), depth.clone()),
                }
                for rows in pieces(height, ROWS) {
                    let lines = rows_of_a.read(a.lines.cells(first, rows.clone()), depth.clone());
                    let strip = &mut result[rows.start * width + columns.start..];
                    across_panels(strip, width, (rows.len(), columns.len()), lines, packed);
                    meter.count(rows.len() * columns.len() * depth.len())?;
                }
            }
        }
    }
    Some(())
}

/// Lays some columns of `b` out as panels. What lies past the last column is left as it was.
#[inline(never)]
fn pack<W: Number, const Q: usize>(
    packed: &mut [Step<W, Q>],
    b: &Factor,
    lines: &mut Lines,
    first: usize,
    columns: Range<usize>,
    depth: Range<usize>,
) {
    let steps = depth.len();
    if b.lies_along_depth() {
        for (number, four) in pieces(columns.len(), 4).enumerate() {
            let firsts = b.lines.cells(first, columns.start + four.start..columns.start + four.end);
            let four: [&[W]; 4] = lines.read(firsts, depth.clone());
            let (whole, rest) = packed[number / Q * steps..][..steps].as_chunks_mut::<4>();
            for (at, slots) in whole.iter_mut().enumerate() {
                let turned = Quad::transposed(from_fn(|line| Quad::load(&four[line].as_chunks().0[at])));
                (0..4).for_each(|step| turned[step].store(&mut slots[step][number % Q]));
            }
            for (step, slot) in (4 * whole.len()..).zip(rest) {
                slot[number % Q] = from_fn(|line| four[line][step]);
            }
        }
        return;
    }
    // Several steps at a time fill whole lines of the cache.
    for some in pieces(steps, 4) {
        let firsts = b.depth.cells(first, depth.start + some.start..depth.start + some.end);
        let four: [&[W]; 4] = lines.read(firsts, columns.clone());
        for (number, panel) in packed.chunks_exact_mut(steps).enumerate() {
            for (slot, line) in panel[some.start..].iter_mut().zip(&four) {
                let (slot, rest) = (slot.as_flattened_mut(), &line[4 * Q * number..]);
                match rest.len() >= 4 * Q {
                    true => Quad::store_several(Quad::load_several::<Q>(rest), slot),
                    false => copy_few(&mut slot[..rest.len()], rest),
                }
            }
        }
    }
}

/// Packs a factor that has no long runs, such as the windows over an image whose channels come first, by lists of cells.
#[derive(Default)]
struct Scattered {
    columns: Vec<usize>,
    steps: Vec<usize>,
}

impl Scattered {
    fn of<W: Number>(b: &Factor) -> Option<Scattered> {
        const LONG: usize = 64;
        let has_runs = |walk: &Walk| walk.inner.stride == 1 && (walk.outer.is_empty() || walk.inner.size >= LONG);
        let walk = if b.lies_along_depth() { &b.depth } else { &b.lines };
        (b.x.format == W::FORMAT && !has_runs(walk)).then(Scattered::default)
    }

    /// As [`pack`].
    #[inline(never)]
    fn pack<W: Number, const Q: usize>(
        &mut self,
        packed: &mut [Step<W, Q>],
        b: &Factor,
        first: usize,
        columns: Range<usize>,
        depth: Range<usize>,
    ) {
        let elements = typed::<W>(b.x.bytes);
        b.lines.list(first, columns, &mut self.columns);
        b.depth.list(0, depth, &mut self.steps);
        for (number, some) in self.columns.chunks(4).enumerate() {
            let cells: [usize; 4] = from_fn(|at| some[at.min(some.len() - 1)]);
            let slots = packed[number / Q * self.steps.len()..].iter_mut().map(|step| &mut step[number % Q]);
            if (1..4).all(|at| cells[at] == cells[0].wrapping_add(at)) {
                for (slot, step) in slots.zip(&self.steps) {
                    Quad::load_several::<1>(&elements[cells[0].wrapping_add(*step)..])[0].store(slot);
                }
            } else {
                slots
                    .zip(&self.steps)
                    .for_each(|(slot, step)| *slot = from_fn(|at| elements[cells[at].wrapping_add(*step)]));
            }
        }
    }
}

/// Adds to `size` rows and columns of `result`, whose rows lie `width` apart.
#[inline(always)]
fn across_panels<W: Number, const Q: usize>(
    result: &mut [W],
    width: usize,
    (rows, columns): (usize, usize),
    lines: [&[W]; ROWS],
    packed: &[Step<W, Q>],
) {
    for (panel, own) in packed.chunks_exact(lines[0].len()).zip(pieces(columns, 4 * Q)) {
        if rows == ROWS && own.len() == 4 * Q {
            tile(&mut result[own.start..], width, &lines, panel);
            continue;
        }
        let mut edge = [[[W::ZERO; 4]; Q]; ROWS];
        let edge = edge.as_flattened_mut().as_flattened_mut();
        (0..rows).for_each(|row| copy_few(&mut edge[4 * Q * row..], &result[row * width..][own.clone()]));
        tile(edge, 4 * Q, &lines, panel);
        (0..rows).for_each(|row| copy_few(&mut result[row * width..][own.clone()], &edge[4 * Q * row..]));
    }
}

#[inline(never)]
fn copy_few<W: Number>(into: &mut [W], from: &[W]) {
    let count = into.len().min(from.len());
    into[..count].copy_from_slice(&from[..count]);
}

/// The loop is not unrolled: V8 would move all of a round's loads to its start, and run out of registers.
#[inline(never)]
fn tile<W: Number, const Q: usize>(result: &mut [W], width: usize, lines: &[&[W]; ROWS], panel: &[Step<W, Q>]) {
    let mut sums: [[Quad<W>; Q]; ROWS] = from_fn(|row| Quad::load_several(&result[row * width..]));
    let [first, second, third, fourth] = *lines;
    for ((((step, &a), &b), &c), &d) in panel.iter().zip(first).zip(second).zip(third).zip(fourth) {
        let others: [Quad<W>; Q] = from_fn(|at| Quad::load(&step[at]));
        for (sums, factor) in sums.iter_mut().zip([a, b, c, d]) {
            let factor = Quad::splat(factor);
            *sums = from_fn(|at| sums[at].plus(factor.times(others[at])));
        }
    }
    (0..ROWS).for_each(|row| Quad::store_several(sums[row], &mut result[row * width..]));
}
