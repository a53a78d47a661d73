//! Reading a tensor of any layout and format as plain slices. This is why a kernel needs only one loop.

use std::array::from_fn;
use std::ops::Range;

use zerocopy::IntoBytes;

use crate::buffer::{Plain, typed};
use crate::format::convert;
use crate::strided::{Walk, step};
use crate::{Format, Strided};

/// A *line* is the elements that one walk meets from some first cell. It is read in place where it lies side by side in
/// the wanted format, and is otherwise gathered and converted. So ask for no more at a time than fits the cache.
pub(crate) struct Lines<'a> {
    bytes: &'a [u8],
    stored: Format,
    wanted: Format,
    pub walk: Walk,
    spare: Vec<u64>,
}

impl<'a> Lines<'a> {
    #[inline(never)]
    pub fn new(x: &Strided<'a>, walk: &Walk, wanted: Format) -> Lines<'a> {
        Lines { bytes: x.bytes, stored: x.format, wanted, walk: walk.clone(), spare: Vec::new() }
    }

    /// The same positions of the lines that start at `firsts`. `W` is the wanted format.
    #[inline(never)]
    pub fn read<W: Plain, const N: usize>(&mut self, firsts: [usize; N], positions: Range<usize>) -> [&[W]; N] {
        let len = positions.len();
        let mut starts = firsts;
        let elements = typed::<W>(self.prepare(&mut starts, positions));
        from_fn(|line| &elements[starts[line]..][..len])
    }

    #[inline]
    pub fn read_bytes(&mut self, first: usize, positions: Range<usize>) -> &[u8] {
        let (width, len) = (self.wanted.width(), positions.len());
        let mut starts = [first];
        let bytes = self.prepare(&mut starts, positions);
        &bytes[starts[0] * width..][..len * width]
    }

    /// Gives memory that holds the lines, and turns each first cell into where its line starts in that.
    #[inline(never)]
    fn prepare(&mut self, starts: &mut [usize], positions: Range<usize>) -> &[u8] {
        let (offset, left) = self.walk.locate(positions.start);
        let len = positions.len();
        if self.stored == self.wanted && self.walk.inner.stride == 1 && len <= left {
            starts.iter_mut().for_each(|start| *start = start.wrapping_add(offset));
            return self.bytes;
        }
        let size = len * self.wanted.width();
        let mut spare = std::mem::take(&mut self.spare);
        spare.resize(spare.len().max((starts.len() * size).div_ceil(8)), 0);
        for (line, start) in starts.iter_mut().enumerate() {
            self.fill(&mut spare.as_mut_bytes()[line * size..][..size], *start, positions.clone());
            *start = line * len;
        }
        self.spare = spare;
        self.spare.as_bytes()
    }

    /// Writes some positions of one line.
    #[inline(never)]
    pub fn fill(&self, mut into: &mut [u8], first: usize, mut positions: Range<usize>) {
        let (width, stride) = (self.stored.width(), self.walk.inner.stride);
        while !positions.is_empty() {
            let (offset, left) = self.walk.locate(positions.start);
            let cell = first.wrapping_add(offset);
            let count = left.min(positions.len());
            let run;
            (run, into) = into.split_at_mut(count * self.wanted.width());
            if self.stored == self.wanted && (stride != 1 || count < 8) {
                gather(run, self.bytes, width, cell, stride);
            } else if stride == 1 {
                convert(run, self.wanted, &self.bytes[cell * width..][..count * width], self.stored);
            } else {
                self.gather_and_convert(run, cell);
            }
            positions.start += count;
        }
    }

    #[inline(never)]
    fn gather_and_convert(&self, into: &mut [u8], first: usize) {
        const AT_ONCE: usize = 64;
        let (width, stride) = (self.stored.width(), self.walk.inner.stride);
        let mut gathered = [0u64; AT_ONCE];
        for (number, into) in into.chunks_mut(AT_ONCE * self.wanted.width()).enumerate() {
            let gathered = &mut gathered.as_mut_bytes()[..into.len() / self.wanted.width() * width];
            gather(gathered, self.bytes, width, step(first, stride, number * AT_ONCE), stride);
            convert(into, self.wanted, gathered, self.stored);
        }
    }
}

/// Fills `into` with the elements that lie `stride` apart. Neither side need be aligned.
pub(crate) fn gather(into: &mut [u8], from: &[u8], width: usize, first: usize, stride: isize) {
    #[inline(never)]
    fn gather_as<const WIDTH: usize>(into: &mut [u8], from: &[u8], first: usize, stride: isize) {
        let (into, from) = (into.as_chunks_mut::<WIDTH>().0, from.as_chunks::<WIDTH>().0);
        if stride == 0 {
            return into.fill(from[first]);
        }
        into.iter_mut().enumerate().for_each(|(at, slot)| *slot = from[step(first, stride, at)]);
    }
    match width {
        1 => gather_as::<1>(into, from, first, stride),
        2 => gather_as::<2>(into, from, first, stride),
        4 => gather_as::<4>(into, from, first, stride),
        8 => gather_as::<8>(into, from, first, stride),
        _ => gather_as::<16>(into, from, first, stride),
    }
}
