//! A strided view: which stored cell each position of a transposed, sliced or broadcast tensor reads.

use super::shape;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub shape: Vec<usize>,
    /// Zero along a broadcast axis, negative along a reversed one.
    pub strides: Vec<i64>,
    pub offset: i64,
}

impl Layout {
    pub fn contiguous(shape: &[usize]) -> Layout {
        let strides = shape::strides(shape).into_iter().map(|stride| stride as i64).collect();
        Layout { shape: shape.to_vec(), strides, offset: 0 }
    }

    /// Reads a contiguous tensor of shape `from` as one of shape `to`, to which it must broadcast.
    pub fn broadcast(from: &[usize], to: &[usize]) -> Layout {
        let mut strides = vec![0; to.len()];
        for ((slot, stride), &size) in
            strides.iter_mut().rev().zip(shape::strides(from).iter().rev()).zip(from.iter().rev())
        {
            *slot = if size == 1 { 0 } else { *stride as i64 };
        }
        Layout { shape: to.to_vec(), strides, offset: 0 }
    }

    /// Keeps these axes, in this order. With every axis named, it is a transpose.
    pub fn select(&self, axes: &[usize]) -> Layout {
        Layout {
            shape: axes.iter().map(|&axis| self.shape[axis]).collect(),
            strides: axes.iter().map(|&axis| self.strides[axis]).collect(),
            offset: self.offset,
        }
    }

    /// Keeps `count` positions of `axis`, `step` apart from `start` on.
    pub fn slice(mut self, axis: usize, start: usize, step: i64, count: usize) -> Layout {
        self.offset += self.strides[axis] * start as i64;
        // A step that is never taken may be as large as the user likes.
        self.strides[axis] *= if count > 1 { step } else { 1 };
        self.shape[axis] = count;
        self
    }

    pub fn len(&self) -> usize {
        shape::len(&self.shape)
    }

    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The stored cell that the view's row-major position `flat` reads.
    pub fn source(&self, mut flat: usize) -> usize {
        let mut offset = self.offset;
        for (&size, stride) in self.shape.iter().zip(&self.strides).rev() {
            offset += (flat % size) as i64 * stride;
            flat /= size;
        }
        offset as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sources(layout: &Layout) -> Vec<usize> {
        (0..layout.len()).map(|flat| layout.source(flat)).collect()
    }

    #[test]
    fn views_read_the_right_cells() {
        let matrix = Layout::contiguous(&[2, 3]);
        assert_eq!(sources(&matrix.select(&[1, 0])), [0, 3, 1, 4, 2, 5]);
        assert_eq!(sources(&matrix.slice(1, 2, -2, 2)), [2, 0, 5, 3]);
        assert_eq!(sources(&Layout::broadcast(&[2, 1], &[2, 2, 2])), [0, 0, 1, 1, 0, 0, 1, 1]);
    }
}
