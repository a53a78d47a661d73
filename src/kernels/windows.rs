//! Results that each take a few terms from nearby, such as a pool's or a depthwise convolution's. Sixteen neighbouring
//! results stay in registers while their terms go by.

use crate::number::Number;
use crate::simd::Quad;

/// The fewest neighbouring results that this can work on.
pub(crate) const SPAN: usize = 16;

/// Fills `results`, which has at least [`SPAN`]. `sixteen` gives those from an index on.
#[inline(always)]
pub(crate) fn by_spans<W: Number>(results: &mut [W], sixteen: impl Fn(usize) -> [Quad<W>; 4]) {
    let last = results.len() - SPAN;
    let mut left = 0;
    loop {
        Quad::store_several(sixteen(left), &mut results[left..]);
        if left == last {
            return;
        }
        // The last span overlaps the one before.
        left = last.min(left + SPAN);
    }
}

/// The sixteen elements from the cell `first + offset` on.
#[inline(always)]
pub(crate) fn span<W: Number>(elements: &[W], first: usize, offset: usize) -> [Quad<W>; 4] {
    let cell = first.wrapping_add(offset);
    assert!(elements.len() >= SPAN && cell <= elements.len() - SPAN);
    Quad::load_several(&elements[cell..cell + SPAN])
}
