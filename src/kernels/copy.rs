//! Copying a view into row-major order.

use crate::buffer::{Plain, typed, typed_mut};
use crate::strided::{Axis, Cells, step};
use crate::{Buffer, Strided};

/// Appends the elements of `x`.
pub fn copy(into: &mut Buffer, x: &Strided) {
    if x.shape.contains(&0) {
        return;
    }
    match x.width {
        1 => copy_as::<u8>(into, x),
        2 => copy_as::<u16>(into, x),
        4 => copy_as::<u32>(into, x),
        8 => copy_as::<u64>(into, x),
        _ => copy_as::<[u64; 2]>(into, x),
    }
}

fn copy_as<T: Plain>(into: &mut Buffer, x: &Strided) {
    let mut axes = x.merged_axes();
    let across = axes.pop().unwrap_or(Axis::SINGLE);
    let elements = typed::<T>(x.bytes);
    for first in Cells::new(x.offset as usize, &axes) {
        let row = typed_mut::<T>(into.grow(across.size * x.width));
        match across.stride {
            1 => row.copy_from_slice(&elements[first..][..across.size]),
            stride => row.iter_mut().enumerate().for_each(|(at, slot)| *slot = elements[step(first, stride, at)]),
        }
    }
}
