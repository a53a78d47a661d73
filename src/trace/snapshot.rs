//! Tensors as views of shared storage.

use stepfold_tensor::Layout;

use crate::ValueId;

/// Memory that arrays share. It holds one value at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StorageId(pub(crate) u32);

/// A tensor that may be written to. Its layout counts the storage's cells in row-major order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    pub storage: StorageId,
    pub layout: Layout,
}

/// An array as it stood at one moment, or a value that lies in no storage.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub value: ValueId,
    /// Over the row-major cells of `value`.
    pub layout: Layout,
}

impl Snapshot {
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }
}
