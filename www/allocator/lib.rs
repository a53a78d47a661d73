//! The standard allocator, kept from being inlined. Each module links it.
//!
//! It stores a block's size just before the block. If link-time optimisation inlines the code that frees a block, LLVM
//! takes the read of that size for a read of the fresh block, folds it to a constant, and the module traps.
#![expect(unsafe_code, reason = "An allocator has no safe interface.")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;

struct Opaque;

#[global_allocator]
static ALLOCATOR: Opaque = Opaque;

// SAFETY: each method hands its arguments to `System` unchanged, under the same contract.
unsafe impl GlobalAlloc for Opaque {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { System.alloc(layout) }
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { System.alloc_zeroed(layout) }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(black_box(block), layout) }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe { System.realloc(black_box(block), layout, size) }
    }
}
