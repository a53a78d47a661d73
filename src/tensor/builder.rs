//! A tensor whose memory is set aside, and whose elements are still arriving.

use std::sync::Arc;

use stepfold_base::budget::report_outgrown;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_kernels::Buffer;

use super::value::check_count;
use super::{DType, Layout, Scalar, Tensor, element, shape};

pub struct TensorBuilder {
    dtype: DType,
    layout: Layout,
    buffer: Buffer,
}

impl TensorBuilder {
    pub fn new(dtype: DType, shape: &[usize]) -> Result<TensorBuilder, Diagnostic> {
        let Some(buffer) = Buffer::try_new(shape::checked_len(dtype, shape)? * dtype.bytes()) else {
            report_outgrown();
            let shape = shape::bracketed(shape);
            return Err(Diagnostic::new(format!(
                "There is no memory for a tensor of {dtype} with shape {shape}. Use smaller sizes."
            )));
        };
        Ok(TensorBuilder { dtype, layout: Layout::contiguous(shape), buffer })
    }

    /// Converts as [`Scalar::to`] does. The shape must have a place for it.
    pub fn push(&mut self, value: Scalar) {
        element::append(self.dtype, &mut self.buffer, value);
    }

    /// `bytes` holds whole elements. Those that the shape has no place for are left out.
    pub fn extend_from_le_bytes(&mut self, bytes: &[u8]) {
        let missing = (self.layout.len() - self.count()) * self.dtype.bytes();
        let bytes = &bytes[..missing.min(bytes.len())];
        if self.dtype == DType::Bool {
            // The kernels count on a bool being 0 or 1.
            bytes.iter().for_each(|&byte| self.buffer.extend(&[byte.min(1)]));
        } else if self.dtype.bits() == 4 {
            bytes.iter().for_each(|&byte| self.buffer.extend(&[byte & 0xF]));
        } else {
            self.buffer.extend(bytes);
        }
    }

    /// For a kernel to append to.
    pub fn buffer(&mut self) -> &mut Buffer {
        &mut self.buffer
    }

    /// The number of elements so far.
    pub(super) fn count(&self) -> usize {
        self.buffer.bytes().len() / self.dtype.bytes()
    }

    pub fn finish(self) -> Result<Tensor, Diagnostic> {
        check_count(self.dtype, &self.layout.shape, self.count())?;
        Ok(Tensor::new(self.dtype, Arc::new(self.buffer), self.layout))
    }
}
