//! A tensor as the kernels see it, and walking over its axes.

/// Elements of `width` bytes each. The offset and the strides count elements.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    pub bytes: &'a [u8],
    pub width: usize,
    pub shape: &'a [usize],
    pub strides: &'a [i64],
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub size: usize,
    pub stride: isize,
}

impl Axis {
    pub const SINGLE: Axis = Axis { size: 1, stride: 0 };
}

impl Strided<'_> {
    /// As few axes as read the same cells in the same order.
    pub(crate) fn merged_axes(&self) -> Vec<Axis> {
        let mut axes: Vec<Axis> = Vec::new();
        for (&size, &stride) in self.shape.iter().zip(self.strides).filter(|(size, _)| **size != 1) {
            let stride = stride as isize;
            match axes.last_mut() {
                Some(outer) if outer.stride == stride.wrapping_mul(size as isize) => {
                    *outer = Axis { size: outer.size * size, stride };
                }
                _ => axes.push(Axis { size, stride }),
            }
        }
        axes
    }
}

/// The cell at each position of some axes, in row-major order.
pub(crate) struct Cells<'a> {
    axes: &'a [Axis],
    index: Vec<usize>,
    cell: usize,
    left: usize,
}

impl<'a> Cells<'a> {
    pub fn new(first: usize, axes: &'a [Axis]) -> Cells<'a> {
        Cells { axes, index: vec![0; axes.len()], cell: first, left: axes.iter().map(|axis| axis.size).product() }
    }
}

impl Iterator for Cells<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        self.left = self.left.checked_sub(1)?;
        let cell = self.cell;
        for (axis, at) in self.axes.iter().zip(&mut self.index).rev() {
            *at += 1;
            if *at < axis.size {
                self.cell = step(self.cell, axis.stride, 1);
                break;
            }
            *at = 0;
            self.cell = step(self.cell, -axis.stride, axis.size - 1);
        }
        Some(cell)
    }
}

/// The cell that lies `count` strides on.
#[inline(always)]
pub(crate) fn step(cell: usize, stride: isize, count: usize) -> usize {
    cell.wrapping_add((stride as usize).wrapping_mul(count))
}
