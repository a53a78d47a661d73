//! Reshapes, transposes, slices and broadcasts, which share their tensor's buffer, and the copies that undo that.

use std::sync::Arc;

use stepfold_base::diagnostic::Diagnostic;

use super::value::check_count;
use super::{DType, Layout, Tensor, TensorBuilder, format_of, shape};

impl Tensor {
    /// The elements that `layout` reads, where it counts this tensor's flat indices. Nothing is copied unless strides
    /// cannot express the result, as when a transposed matrix is flattened. The result's shape is held to the limits
    /// as if it were stored.
    pub fn view(&self, layout: &Layout) -> Result<Tensor, Diagnostic> {
        /// Below this share of the tensor, it is quicker to pick the elements than to copy all of them first.
        const FEW: usize = 32;
        let len = shape::checked_len(self.dtype, &layout.shape)?;
        if len == 0 {
            return TensorBuilder::new(self.dtype, &layout.shape)?.finish();
        }
        match self.layout.compose(layout) {
            Some(composed) => Ok(Tensor::new(self.dtype, Arc::clone(&self.storage), composed)),
            None if len < self.len() / FEW => {
                Tensor::from_fn(self.dtype, &layout.shape, |flat| self.get(layout.source(flat)))
            }
            None => self.copy()?.view(layout),
        }
    }

    pub fn reshape(&self, shape: &[usize]) -> Result<Tensor, Diagnostic> {
        check_count(self.dtype, shape, self.len())?;
        if shape == self.shape() {
            return Ok(self.clone());
        }
        let mut reshaped = self.view(&Layout::contiguous(shape))?;
        reshaped.original = Arc::clone(&self.original);
        reshaped.given = self.given;
        Ok(reshaped)
    }

    /// Axis `i` of the result is axis `order[i]` of this tensor. `order` must name each axis once.
    pub fn transpose(&self, order: &[usize]) -> Tensor {
        Tensor::new(self.dtype, Arc::clone(&self.storage), self.layout.select(order))
    }

    /// Repeats the tensor to fill `shape`, to which its own must broadcast.
    pub fn broadcast(&self, shape: &[usize]) -> Result<Tensor, Diagnostic> {
        if shape == self.shape() { Ok(self.clone()) } else { self.view(&Layout::broadcast(self.shape(), shape)) }
    }

    /// The same elements stored side by side, so that [`Tensor::as_slice`] gives them. It copies only if it must.
    pub fn contiguous(&self) -> Result<Tensor, Diagnostic> {
        if self.as_bytes().is_some() { Ok(self.clone()) } else { self.copy() }
    }

    /// Converts each element as [`crate::Scalar::to`] does.
    pub fn cast(&self, dtype: DType) -> Result<Tensor, Diagnostic> {
        if dtype == self.dtype { Ok(self.clone()) } else { self.stored_as(dtype) }
    }

    /// The copy keeps the address, since its flat indices mean the same elements.
    fn copy(&self) -> Result<Tensor, Diagnostic> {
        let mut copy = self.stored_as(self.dtype)?;
        copy.original = Arc::clone(&self.original);
        Ok(copy)
    }

    fn stored_as(&self, dtype: DType) -> Result<Tensor, Diagnostic> {
        let are_numbers = !format_of(self.dtype).is_opaque() && !format_of(dtype).is_opaque();
        // Where the kernel stops a float at an integer dtype's ends, this wraps it.
        let has_kernel = dtype == self.dtype || (are_numbers && !(self.dtype.is_float() && dtype.is_integer()));
        let Some(strided) = self.strided().filter(|_| has_kernel && !self.is_empty()) else {
            return Tensor::from_fn(dtype, self.shape(), |flat| self.get(flat));
        };
        let mut builder = TensorBuilder::new(dtype, self.shape())?;
        stepfold_kernels::copy(builder.buffer(), &strided, format_of(dtype));
        builder.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scalar;
    use stepfold_base::random::Random;

    fn counting(dtype: DType, shape: &[usize]) -> Tensor {
        Tensor::from_fn(dtype, shape, |at| Scalar::Int(at as i128)).unwrap()
    }

    /// A transpose, a slice or a broadcast, which never copy, or a reshape, which may.
    fn any_view(random: &mut Random, shape: &[usize]) -> (Layout, bool) {
        let whole = Layout::contiguous(shape);
        let axis = random.below(shape.len());
        let mut order = Vec::from_iter(0..shape.len());
        random.shuffle(&mut order);
        match random.below(5) {
            0 | 1 => (whole.select(&order), true),
            2 => {
                let start = random.below(shape[axis]);
                let step: i64 = random.pick(&[1, 1, 2, -1, -3]);
                let room = if step < 0 { start } else { shape[axis] - 1 - start };
                (whole.slice(axis, start, step, 1 + room / step.unsigned_abs() as usize), true)
            }
            3 => {
                let stretched = shape.iter().map(|&size| if size == 1 { 3 } else { size });
                (Layout::broadcast(shape, &Vec::from_iter([2].into_iter().chain(stretched))), true)
            }
            _ => (Layout::contiguous(&whole.select(&order).shape), false),
        }
    }

    #[test]
    fn views_of_views_read_what_copies_would() {
        let mut random = Random::new(1);
        for _ in 0..400 {
            let dtype = random.pick(&[DType::UInt8, DType::Int16, DType::Float32, DType::Int64, DType::Complex128]);
            let sizes = [random.pick(&[1, 2, 3]), random.pick(&[1, 4, 9, 21]), random.pick(&[1, 5, 8, 18])];
            let mut x = counting(dtype, &sizes);
            for _ in 0..4 {
                let (layout, shares) = any_view(&mut random, x.shape());
                let expected = Tensor::from_fn(dtype, &layout.shape, |flat| x.get(layout.source(flat))).unwrap();
                let view = x.view(&layout).unwrap();
                assert_eq!(view, expected, "{layout:?} of {:?}", x.layout());
                assert_eq!(view.contiguous().unwrap().as_bytes(), expected.as_bytes(), "{:?}", view.layout());
                assert!(!shares || view.allocation() == x.allocation(), "{layout:?} of {:?}", x.layout());
                x = view;
            }
        }
    }

    #[test]
    fn only_a_reshape_keeps_the_address() {
        let x = counting(DType::Int32, &[2, 2]);
        let turned = x.transpose(&[1, 0]);
        assert_eq!(x.reshape(&[4]).unwrap().address(), x.address());
        assert_eq!(turned.reshape(&[4]).unwrap().address(), turned.address());
        assert_ne!(turned.address(), x.address());
        assert_ne!(turned, x);
    }

    #[test]
    fn views_do_not_hide_their_size() {
        let x = counting(DType::Int32, &[100, 10]);
        let row = x.view(&Layout::contiguous(x.shape()).slice(0, 7, 1, 1)).unwrap();
        assert_eq!(row.allocation().bytes, 4000);
        assert!(x.broadcast(&[1 << 30, 100, 10]).unwrap_err().message.contains("too large"));
    }
}
