//! A tensor as the kernels see it, and walking over its axes.

use std::array::from_fn;
use std::ops::Range;

use crate::Format;

/// The offset and the strides count elements. The kernels take no tensor that is empty.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    pub bytes: &'a [u8],
    pub format: Format,
    pub shape: &'a [usize],
    pub strides: &'a [i64],
    pub offset: i64,
}

impl Strided<'_> {
    pub(crate) fn first(&self) -> usize {
        self.offset as usize
    }

    /// The walk over some axes, in the order given.
    pub(crate) fn walk(&self, axes: impl IntoIterator<Item = usize>) -> Walk {
        self.walk_of(&mut axes.into_iter())
    }

    #[inline(never)]
    fn walk_of(&self, axes: &mut dyn Iterator<Item = usize>) -> Walk {
        let mut walk = Walk { outer: Vec::new(), inner: Axis::SINGLE };
        axes.for_each(|axis| walk.push(Axis { size: self.shape[axis], stride: self.strides[axis] as isize }));
        walk
    }

    pub(crate) fn whole_walk(&self) -> Walk {
        self.walk(0..self.shape.len())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub size: usize,
    pub stride: isize,
}

impl Axis {
    const SINGLE: Axis = Axis { size: 1, stride: 1 };
}

/// Some axes in row-major order, merged into as few as can be. A *position* counts their elements, and an *offset*
/// says how far an element lies from the first. Offsets wrap, since a stride may be negative.
#[derive(Clone, Debug)]
pub(crate) struct Walk {
    pub outer: Vec<Axis>,
    pub inner: Axis,
}

impl Walk {
    #[inline(never)]
    fn push(&mut self, axis: Axis) {
        if axis.size == 1 {
            return;
        }
        if self.inner.size == 1 || self.inner.stride == axis.stride.wrapping_mul(axis.size as isize) {
            self.inner = Axis { size: self.inner.size * axis.size, stride: axis.stride };
        } else {
            self.outer.push(std::mem::replace(&mut self.inner, axis));
        }
    }

    #[inline(never)]
    pub fn len(&self) -> usize {
        self.outer.iter().fold(self.inner.size, |len, axis| len * axis.size)
    }

    /// The walk over the first cell of each pass along the inner axis.
    #[inline(never)]
    pub(crate) fn without_inner(&self) -> Walk {
        let mut outer = self.outer.clone();
        Walk { inner: outer.pop().unwrap_or(Axis::SINGLE), outer }
    }

    /// The offset of a position, and how many positions from there on lie along the inner axis.
    #[inline(never)]
    pub fn locate(&self, position: usize) -> (usize, usize) {
        if position < self.inner.size {
            return (step(0, self.inner.stride, position), self.inner.size - position);
        }
        let within = position % self.inner.size;
        let mut rest = position / self.inner.size;
        let mut offset = step(0, self.inner.stride, within);
        for axis in self.outer.iter().rev() {
            if rest < axis.size {
                offset = step(offset, axis.stride, rest);
                break;
            }
            offset = step(offset, axis.stride, rest % axis.size);
            rest /= axis.size;
        }
        (offset, self.inner.size - within)
    }

    /// The cell at a position of the walk that starts at the cell `first`.
    #[inline(never)]
    pub fn cell(&self, first: usize, position: usize) -> usize {
        first.wrapping_add(self.locate(position).0)
    }

    /// The cells at up to `N` positions. The last is repeated to fill them up.
    #[inline(never)]
    pub fn cells<const N: usize>(&self, first: usize, positions: Range<usize>) -> [usize; N] {
        let (offset, left) = self.locate(positions.start);
        if left >= N && positions.len() == N {
            return from_fn(|at| step(first.wrapping_add(offset), self.inner.stride, at));
        }
        from_fn(|at| self.cell(first, (positions.end - 1).min(positions.start + at)))
    }

    /// Replaces `cells` by those at some positions.
    #[inline(never)]
    pub fn list(&self, first: usize, mut positions: Range<usize>, cells: &mut Vec<usize>) {
        cells.clear();
        while !positions.is_empty() {
            let (offset, left) = self.locate(positions.start);
            let count = left.min(positions.len());
            cells.extend((0..count).map(|at| step(first.wrapping_add(offset), self.inner.stride, at)));
            positions.start += count;
        }
    }

    /// Where a block of at most `most` positions from `start` should end. It stops at the end of a long inner axis, so
    /// that it can be read in place.
    #[inline(never)]
    pub(crate) fn block_end(&self, start: usize, most: usize) -> usize {
        const WORTH_READING_IN_PLACE: usize = 48;
        let is_cut = self.inner.stride == 1 && self.inner.size >= WORTH_READING_IN_PLACE;
        start + most.min(if is_cut { self.locate(start).1 } else { self.len() - start })
    }

    /// Blocks that cover all the positions.
    pub fn blocks(&self, most: usize) -> impl Iterator<Item = Range<usize>> {
        let len = self.len();
        let from = move |start: usize| (start < len).then(|| start..self.block_end(start, most));
        std::iter::successors(from(0), move |block| from(block.end))
    }
}

/// The cell that lies `count` strides on.
#[inline(always)]
pub(crate) fn step(cell: usize, stride: isize, count: usize) -> usize {
    cell.wrapping_add((stride as usize).wrapping_mul(count))
}

/// `0..len` in pieces of at most `most`.
#[inline]
pub(crate) fn pieces(len: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len.div_ceil(most)).map(move |number| number * most..len.min((number * most).saturating_add(most)))
}
