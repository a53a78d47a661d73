//! The memory that kernels write their results to.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::Format;
use crate::format::convert;

/// A type that any bits are a value of.
pub(crate) trait Plain: Copy + FromBytes + IntoBytes + Immutable + KnownLayout + 'static {}

impl<T: Copy + FromBytes + IntoBytes + Immutable + KnownLayout + 'static> Plain for T {}

/// The elements that aligned bytes hold.
#[inline]
pub(crate) fn typed<T: Plain>(bytes: &[u8]) -> &[T] {
    <[T]>::ref_from_bytes(bytes).unwrap_or_else(|_| misaligned())
}

#[inline]
pub(crate) fn typed_mut<T: Plain>(bytes: &mut [u8]) -> &mut [T] {
    <[T]>::mut_from_bytes(bytes).unwrap_or_else(|_| misaligned())
}

#[cold]
fn misaligned() -> ! {
    panic!("a buffer holds whole, aligned elements")
}

/// Bytes that are aligned for any dtype, and grow to a size that is set at the start. They are zeroed only as they
/// grow, so a kernel that asks for a piece at a time finds it in the cache.
pub struct Buffer {
    /// It never moves, since its capacity is never passed.
    memory: Vec<u8>,
    start: usize,
}

impl Buffer {
    /// For a size too small to fail.
    pub fn new(size: usize) -> Buffer {
        Buffer::within(Vec::with_capacity(size + Buffer::alignment(size)), size)
    }

    /// `None` when memory is short.
    pub fn try_new(size: usize) -> Option<Buffer> {
        let mut memory = Vec::new();
        memory.try_reserve_exact(size.checked_add(Buffer::alignment(size))?).ok()?;
        Some(Buffer::within(memory, size))
    }

    /// A large buffer starts on a line of the cache, so that no vector straddles two.
    fn alignment(size: usize) -> usize {
        if size < 1024 { 8 } else { 64 }
    }

    fn within(mut memory: Vec<u8>, size: usize) -> Buffer {
        let start = memory.as_ptr().addr().wrapping_neg() % Buffer::alignment(size);
        memory.resize(start, 0);
        Buffer { memory, start }
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.memory[self.start..]
    }

    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.memory[self.start..]
    }

    /// [`Buffer::grow`] by `count` elements.
    #[inline]
    pub(crate) fn grow_by<T: Plain>(&mut self, count: usize) -> &mut [T] {
        typed_mut(self.grow(count * size_of::<T>()))
    }

    #[inline(never)]
    pub fn extend(&mut self, bytes: &[u8]) {
        assert!(bytes.len() <= self.memory.capacity() - self.memory.len(), "the buffer has room");
        match *bytes {
            // A copy of unknown length is a call out of WebAssembly.
            [a] => self.memory.push(a),
            [a, b] => self.memory.extend([a, b]),
            [a, b, c, d] => self.memory.extend([a, b, c, d]),
            [a, b, c, d, e, f, g, h] => self.memory.extend([a, b, c, d, e, f, g, h]),
            _ => self.memory.extend_from_slice(bytes),
        }
    }

    /// Appends elements of the format `stored` as ones of the format `to`.
    pub(crate) fn extend_converted(&mut self, to: Format, from: &[u8], stored: Format) {
        if to == stored {
            return self.extend(from);
        }
        convert(self.grow(from.len() / stored.width() * to.width()), to, from, stored);
    }

    /// Copies the last `width` bytes until there are `size`.
    pub fn repeat_last(&mut self, width: usize, size: usize) {
        let end = self.start + size;
        assert!(end <= self.memory.capacity(), "the buffer has room");
        let last = self.memory.len().saturating_sub(width);
        while self.memory.len() < end {
            self.memory.extend_from_within(last..self.memory.len().min(last + end - self.memory.len()));
        }
    }

    /// Appends `size` zero bytes, and gives them to be written.
    #[inline(never)]
    pub fn grow(&mut self, size: usize) -> &mut [u8] {
        let written = self.memory.len();
        assert!(size <= self.memory.capacity() - written, "the buffer has room");
        self.memory.resize(written + size, 0);
        &mut self.memory[written..]
    }
}
