//! One MLIR constant, `dense<…> : tensor<…>`, wherever it stands in the text.

use crate::diagnostic::Diagnostic;
use crate::tensor::Tensor;

pub fn read(_text: &str, start: usize) -> Result<Tensor, Diagnostic> {
    Err(Diagnostic::at(start..start + "dense".len(), "MLIR constants cannot be read yet."))
}
