//! Copying a view into row-major order or into a part of another tensor, and casting.

use std::array::from_fn;
use std::ops::Range;

use crate::buffer::{Plain, typed};
use crate::lines::Lines;
use crate::number::Number;
use crate::simd::Quad;
use crate::strided::{Walk, pieces, step};
use crate::{Buffer, Format, Strided};

/// Appends the elements of `x` in the format `to`. Integers wrap, floats round to nearest even, and a float stops at
/// an integer format's ends, with NaN as 0.
pub fn copy(into: &mut Buffer, x: &Strided, to: Format) {
    const AT_ONCE: usize = 4096;
    let walk = x.whole_walk();
    let is_turned = walk.outer.last().is_some_and(|down| down.stride == 1 && down.size >= TILE);
    if is_turned && walk.inner.size >= TILE && to == x.format && !to.is_opaque() && to.width() > 1 {
        return match to.width() {
            2 => transpose(into, x, walk, turn_by_elements::<u16>),
            4 => transpose(into, x, walk, turn_by_quads::<i32>),
            _ => transpose(into, x, walk, turn_by_quads::<i64>),
        };
    }
    let lines = Lines::new(x, &walk, to);
    for block in pieces(lines.walk.len(), AT_ONCE) {
        lines.fill(into.grow(block.len() * to.width()), x.first(), block);
    }
}

/// Appends a copy of `slice` moved on by each of the offsets, or zeros where there is none.
pub fn gather(into: &mut Buffer, slice: &Strided, offsets: &[Option<usize>]) {
    let lines = Lines::new(slice, &slice.whole_walk(), slice.format);
    let len = lines.walk.len();
    let size = len * slice.format.width();
    for some in offsets.chunks(4096usize.div_ceil(len)) {
        for (copy, offset) in into.grow(some.len() * size).chunks_exact_mut(size).zip(some) {
            match offset {
                Some(offset) => lines.fill(copy, slice.first() + offset, 0..len),
                None => copy.fill(0),
            }
        }
    }
}

/// Writes `x` to the cells of `into` that `strides` and `offset` name. They have the format and the shape of `x`.
pub fn paste(into: &mut [u8], strides: &[i64], offset: i64, x: &Strided) {
    each_run(strides, offset, x, &mut |bytes, write| write(&mut into[bytes]));
}

/// Appends `x` as [`paste`] would place it, with `fill` before it and in its gaps. The cells must ascend.
pub fn spread(into: &mut Buffer, fill: &[u8], strides: &[i64], offset: i64, x: &Strided) {
    each_run(strides, offset, x, &mut |bytes, write| {
        into.fill_to(bytes.start, fill);
        write(into.grow(bytes.len()));
    });
}

type Writer<'a> = &'a dyn Fn(&mut [u8]);

/// Tells `place` the bytes of each stretch of neighbouring target cells, and how to write them.
fn each_run(strides: &[i64], offset: i64, x: &Strided, place: &mut dyn FnMut(Range<usize>, Writer)) {
    let width = x.format.width();
    let target = Strided { strides, ..*x }.whole_walk();
    let lines = Lines::new(x, &x.whole_walk(), x.format);
    let run = if target.inner.stride == 1 { target.inner.size } else { 1 };
    for positions in pieces(target.len(), run) {
        let cell = target.cell(offset as usize, positions.start);
        place(cell * width..(cell + run) * width, &|bytes| lines.fill(bytes, x.first(), positions.clone()));
    }
}

/// A tile's rows are whole lines of the cache, so it does no harm that they compete for the same few places in it.
const TILE: usize = 16;

type Tile<'a, T> = [&'a [T; TILE]; TILE];

/// The inner axis runs down the stored columns, and the one before it along the stored rows.
#[inline(always)]
fn transpose<T: Plain>(into: &mut Buffer, x: &Strided, walk: Walk, turn: impl Fn(&mut [T], usize, Tile<T>)) {
    /// The result's rows that are made at once.
    const BAND: usize = 4 * TILE;
    let elements = typed::<T>(x.bytes);
    let (width, stride) = (walk.inner.size, walk.inner.stride);
    let down = walk.without_inner().inner;
    let planes = walk.without_inner().without_inner();
    for plane in 0..planes.len() {
        let first = planes.cell(x.first(), plane);
        // The last band takes in the rows that are too few for another.
        let bands = (down.size / BAND).max(1);
        for number in 0..bands {
            let rows = number * BAND..if number + 1 == bands { down.size } else { (number + 1) * BAND };
            let band = into.grow_by::<T>(rows.len() * width);
            let stored = |column: usize| &elements[step(first + rows.start, stride, column)..][..rows.len()];
            // The last tile of each way overlaps the one before.
            for left in pieces(width, TILE).map(|columns| columns.end - TILE) {
                let lines: [&[T]; TILE] = from_fn(|column| stored(left + column));
                for top in pieces(rows.len(), TILE).map(|tile| tile.end - TILE) {
                    let tile = from_fn(|column| &lines[column][top..top + TILE].as_chunks().0[0]);
                    turn(&mut band[top * width + left..], width, tile);
                }
            }
        }
    }
}

#[inline(always)]
fn turn_by_elements<T: Plain>(into: &mut [T], width: usize, tile: Tile<T>) {
    for (row, line) in into.chunks_mut(width).take(TILE).enumerate() {
        line[..TILE].iter_mut().zip(tile).for_each(|(slot, column)| *slot = column[row]);
    }
}

#[inline(always)]
fn turn_by_quads<W: Number>(into: &mut [W], width: usize, tile: Tile<W>) {
    for top in 0..TILE / 4 {
        let mut lines = into[4 * top * width..].chunks_mut(width);
        let rows: [&mut [W]; 4] = from_fn(|_| &mut lines.next().unwrap_or_default()[..TILE]);
        for left in 0..TILE / 4 {
            let turned = Quad::transposed(from_fn(|line| Quad::load(&tile[4 * left + line].as_chunks().0[top])));
            (0..4).for_each(|row| turned[row].store(&mut rows[row].as_chunks_mut().0[left]));
        }
    }
}
