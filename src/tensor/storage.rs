//! What a tensor's elements may be kept in.

use std::ops::Range;
use std::sync::Arc;

use stepfold_kernels::Buffer;

use super::{DType, Element, Scalar, element};

/// A block of memory that any number of tensors may share. To total their memory, count each `id` once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Allocation {
    /// No other allocation has it while this one lives.
    pub id: usize,
    pub bytes: usize,
}

pub(super) trait Storage: Send + Sync {
    fn bytes(&self) -> Option<&[u8]>;

    fn read(&self, dtype: DType, cell: usize) -> Scalar {
        element::read(dtype, self.bytes().unwrap_or_default(), cell)
    }

    fn allocation(&self) -> Allocation {
        Allocation { id: std::ptr::from_ref(self).addr(), bytes: self.bytes().map_or(0, <[u8]>::len) }
    }
}

impl Storage for Buffer {
    fn bytes(&self) -> Option<&[u8]> {
        Some(Buffer::bytes(self))
    }
}

impl<T: Element> Storage for Vec<T> {
    fn bytes(&self) -> Option<&[u8]> {
        Some(zerocopy::IntoBytes::as_bytes(self.as_slice()))
    }

    fn read(&self, _: DType, cell: usize) -> Scalar {
        self[cell].widen()
    }
}

/// The bytes of a file, which tensors may keep their elements in.
pub type SharedBytes = Arc<Vec<u8>>;

pub(super) struct FilePart {
    pub file: SharedBytes,
    pub part: Range<usize>,
}

impl Storage for FilePart {
    fn bytes(&self) -> Option<&[u8]> {
        Some(&self.file[self.part.clone()])
    }
}

/// Elements that are worked out each time that they are read.
pub(super) struct Derived(pub Box<dyn Fn(usize) -> Scalar + Send + Sync>);

impl Storage for Derived {
    fn bytes(&self) -> Option<&[u8]> {
        None
    }

    fn read(&self, dtype: DType, cell: usize) -> Scalar {
        self.0(cell).to(dtype)
    }
}
