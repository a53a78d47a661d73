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

    /// Whether row-major order reads neighbouring cells, first to last.
    pub fn is_contiguous(&self) -> bool {
        let mut expected = 1;
        for (&size, &stride) in self.shape.iter().zip(&self.strides).rev() {
            if size != 1 && stride != expected {
                return self.is_empty();
            }
            expected *= size as i64;
        }
        true
    }

    /// The same cells in the same order, with as few axes as can be.
    pub fn merged(&self) -> Layout {
        let mut merged = Layout { shape: Vec::new(), strides: Vec::new(), offset: self.offset };
        for (&size, &stride) in self.shape.iter().zip(&self.strides).filter(|(size, _)| **size != 1) {
            match merged.shape.last_mut().zip(merged.strides.last_mut()) {
                Some((outer_size, outer_stride)) if *outer_stride == stride * size as i64 => {
                    *outer_size *= size;
                    *outer_stride = stride;
                }
                _ => {
                    merged.shape.push(size);
                    merged.strides.push(stride);
                }
            }
        }
        merged
    }

    /// One layout that reads what `view` reads, when `view` counts the row-major positions of `self`. There is none if
    /// an axis of `view` runs over the end of an axis of `self`, as when a transposed matrix is flattened.
    /// Neither may be empty.
    pub fn compose(&self, view: &Layout) -> Option<Layout> {
        if self.is_contiguous() {
            return Some(Layout { offset: self.offset + view.offset, ..view.clone() });
        }
        let base = self.merged();
        let digits = |flat: i64| shape::unravel(&base.shape, flat.unsigned_abs() as usize);
        let mut lowest = Vec::from_iter(digits(view.offset).into_iter().map(|digit| digit as i64));
        let mut highest = lowest.clone();
        let mut strides = Vec::new();
        for (&size, &stride) in view.shape.iter().zip(&view.strides) {
            let stride = if size > 1 { stride } else { 0 };
            let mut composed = 0;
            for (axis, digit) in digits(stride).into_iter().enumerate() {
                let step = digit as i64 * stride.signum();
                let bounds = if stride < 0 { &mut lowest } else { &mut highest };
                bounds[axis] += step * (size as i64 - 1);
                composed += step * base.strides[axis];
            }
            strides.push(composed);
        }
        let stays_within = |axis: usize| lowest[axis] >= 0 && highest[axis] < base.shape[axis] as i64;
        let offset = base.source(view.offset as usize) as i64;
        (0..base.shape.len()).all(stays_within).then(|| Layout { shape: view.shape.clone(), strides, offset })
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
