//! The memory that kernels write their results to.

use std::cell::Cell;
use std::ops::RangeInclusive;

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::Format;
use crate::format::convert;
use crate::lines::gather;

/// A type that any bits are a value of.
pub(crate) trait Plain: Copy + FromBytes + IntoBytes + Immutable + KnownLayout + 'static {}

impl<T: Copy + FromBytes + IntoBytes + Immutable + KnownLayout + 'static> Plain for T {}

/// The elements that aligned bytes hold.
#[inline(never)]
pub(crate) fn typed<T: Plain>(bytes: &[u8]) -> &[T] {
    <[T]>::ref_from_bytes(bytes).unwrap_or_else(|_| misaligned())
}

#[inline(never)]
pub(crate) fn typed_mut<T: Plain>(bytes: &mut [u8]) -> &mut [T] {
    <[T]>::mut_from_bytes(bytes).unwrap_or_else(|_| misaligned())
}

/// Room for a block's partial results, which is too small to fail.
#[inline(never)]
pub(crate) fn filled<T: Copy>(len: usize, value: T) -> Vec<T> {
    vec![value; len]
}

#[inline(never)]
pub(crate) fn fill<T: Copy>(slots: &mut [T], value: T) {
    slots.fill(value);
}

#[cold]
fn misaligned() -> ! {
    panic!("a buffer holds whole, aligned elements")
}

/// The sizes of memory that is kept for the next buffer. Less is quick to zero, and more is too much to hold idle.
const WORTH_KEEPING: RangeInclusive<usize> = 512 << 10..=65 << 20;

thread_local! {
    /// The memory of the last such buffer that was dropped. It needs no zeroing and no fresh pages. The next buffer of
    /// such a size takes it or frees it, so it does not add to the peak that tensors reach.
    static KEPT: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Bytes that are aligned for any dtype, and grow to a size that is set at the start. New memory is zeroed only as the
/// buffer grows, so a kernel that asks for a piece at a time finds it in the cache.
pub struct Buffer {
    /// It never moves, since its capacity is never passed.
    memory: Vec<u8>,
    start: usize,
    end: usize,
}

impl Buffer {
    /// For a size too small to fail.
    pub fn new(size: usize) -> Buffer {
        Buffer::try_new(size).expect("there is memory for a small buffer")
    }

    /// `None` when memory is short.
    #[inline(never)]
    pub fn try_new(size: usize) -> Option<Buffer> {
        // A large buffer starts on a line of the cache, so that no vector straddles two.
        let alignment = if size < 1024 { 8 } else { 64 };
        let capacity = size.checked_add(alignment)?;
        let mut memory = if capacity >= *WORTH_KEEPING.start() { KEPT.take() } else { Vec::new() };
        if memory.capacity() != capacity {
            memory = Vec::new();
            memory.try_reserve_exact(capacity).ok()?;
        }
        let start = memory.as_ptr().addr().wrapping_neg() % alignment;
        memory.resize(memory.len().max(start), 0);
        Some(Buffer { memory, start, end: start })
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.memory[self.start..self.end]
    }

    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.memory[self.start..self.end]
    }

    /// Appends `size` bytes of no particular value, and gives them to be written.
    #[inline(never)]
    pub fn grow(&mut self, size: usize) -> &mut [u8] {
        assert!(size <= self.memory.capacity() - self.end, "the buffer has room");
        self.end += size;
        if self.memory.len() < self.end {
            // Single elements find their room zeroed ahead of them.
            self.memory.resize(self.end.saturating_add(256).min(self.memory.capacity()), 0);
        }
        &mut self.memory[self.end - size..self.end]
    }

    /// [`Buffer::grow`] by `count` elements.
    #[inline]
    pub(crate) fn grow_by<T: Plain>(&mut self, count: usize) -> &mut [T] {
        typed_mut(self.grow(count * size_of::<T>()))
    }

    #[inline]
    pub(crate) fn grow_by_zeros<T: Plain>(&mut self, count: usize) -> &mut [T] {
        let bytes = self.grow(count * size_of::<T>());
        bytes.fill(0);
        typed_mut(bytes)
    }

    #[inline(never)]
    pub fn extend(&mut self, bytes: &[u8]) {
        match bytes.len() {
            // A copy of unknown length is a call out of WebAssembly.
            1 => self.grow(1).copy_from_slice(bytes),
            2 => self.grow(2).copy_from_slice(bytes),
            4 => self.grow(4).copy_from_slice(bytes),
            8 => self.grow(8).copy_from_slice(bytes),
            size if self.memory.len() < self.end + size => {
                assert!(size <= self.memory.capacity() - self.end, "the buffer has room");
                self.memory.truncate(self.end);
                self.memory.extend_from_slice(bytes);
                self.end += size;
            }
            size => self.grow(size).copy_from_slice(bytes),
        }
    }

    /// Appends elements of the format `stored` as ones of the format `to`.
    #[inline(never)]
    pub(crate) fn extend_converted(&mut self, to: Format, from: &[u8], stored: Format) {
        if to == stored {
            return self.extend(from);
        }
        convert(self.grow(from.len() / stored.width() * to.width()), to, from, stored);
    }

    /// Appends copies of `element` until there are `size` bytes.
    pub fn fill_to(&mut self, size: usize, element: &[u8]) {
        const AT_ONCE: usize = 16 << 10;
        while let Some(missing @ 1..) = size.checked_sub(self.end - self.start) {
            let piece = self.grow(missing.min(AT_ONCE));
            gather(piece, element, element.len(), 0, 0);
        }
    }
}

impl Drop for Buffer {
    #[inline(never)]
    fn drop(&mut self) {
        if WORTH_KEEPING.contains(&self.memory.capacity()) {
            _ = KEPT.try_with(|kept| kept.set(std::mem::take(&mut self.memory)));
        }
    }
}
