//! The bytes of a program's file, and of the files beside it.

use std::ops::Deref;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_tensor::{DType, SharedBytes, Tensor};

/// What a program is read from.
#[derive(Clone)]
pub struct Content<'a> {
    bytes: Bytes<'a>,
    /// The files that hold a model's weights, each under its path from the model's folder.
    pub beside: Vec<(String, SharedBytes)>,
}

#[derive(Clone)]
enum Bytes<'a> {
    Borrowed(&'a [u8]),
    Shared(SharedBytes),
}

impl Content<'_> {
    /// The tensor whose little-endian elements are `part`. It shares the file's memory if `part` lies in a shared file.
    pub fn tensor(&self, dtype: DType, shape: &[usize], part: &[u8]) -> Result<Tensor, Diagnostic> {
        let own = if let Bytes::Shared(file) = &self.bytes { Some(file) } else { None };
        for file in own.into_iter().chain(self.beside.iter().map(|(_, file)| file)) {
            if let Some(start) = part.first().and_then(|first| file.element_offset(first)) {
                return Tensor::from_shared_bytes(dtype, shape, file, start..start + part.len());
            }
        }
        Tensor::from_le_bytes(dtype, shape, part)
    }

    pub fn shared(&self) -> SharedBytes {
        match &self.bytes {
            Bytes::Borrowed(bytes) => SharedBytes::new(bytes.to_vec()),
            Bytes::Shared(bytes) => SharedBytes::clone(bytes),
        }
    }
}

impl<'a> From<&'a [u8]> for Content<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Content { bytes: Bytes::Borrowed(bytes), beside: Vec::new() }
    }
}

impl From<SharedBytes> for Content<'_> {
    fn from(bytes: SharedBytes) -> Self {
        Content { bytes: Bytes::Shared(bytes), beside: Vec::new() }
    }
}

impl Deref for Content<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Borrowed(bytes) => bytes,
            Bytes::Shared(bytes) => bytes,
        }
    }
}
