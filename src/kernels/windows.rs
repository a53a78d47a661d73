//! Results that each take a few terms from nearby, such as a pool's or a depthwise convolution's. A *span* of
//! neighbouring results stays in registers while their terms go by.

use crate::number::Number;

pub(crate) const SPAN: usize = 16;

/// Where each span of at least [`SPAN`] results starts. The last overlaps the one before.
#[inline(always)]
pub(crate) fn spans(width: usize) -> impl Iterator<Item = usize> {
    (0..width.div_ceil(SPAN)).map(move |number| (number * SPAN).min(width - SPAN))
}

/// The span of elements from the cell `first + offset` on.
#[inline(always)]
pub(crate) fn span<W: Number>(elements: &[W], first: usize, offset: usize) -> &[[W; 4]] {
    let cell = first.wrapping_add(offset);
    assert!(elements.len() >= SPAN && cell <= elements.len() - SPAN);
    elements[cell..cell + SPAN].as_chunks().0
}
