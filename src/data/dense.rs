//! One MLIR constant, `dense<…> : tensor<…>`, wherever it stands in the text.

use super::cells;
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_formats::mlir;
use stepfold_ir::Type;
use stepfold_ops::Attr;
use stepfold_tensor::Tensor;

pub const START: &str = "dense<";

pub fn read(text: &str, start: usize) -> Result<Tensor, Diagnostic> {
    let word = |at: usize| Span::new(at, at + START.len() - 1);
    if let Some((second, _)) = text.match_indices(START).nth(1) {
        return Err(Diagnostic::at(word(second), "A second constant starts here. Paste only one."));
    }
    match mlir::read_dense(text, start)? {
        (Attr::Tensor(value), Type::Tensor(ty)) => match ty.shape() {
            // A large splat comes as its one value.
            Some(shape) if shape != value.shape() => cells::filled(ty.dtype, &shape, value.get(0)),
            _ => Ok(value),
        },
        (_, ty) => Err(Diagnostic::new(format!("stepfold has no dtype for the elements of {}.", mlir::type_text(&ty)))),
    }
    .map_err(|fault| fault.or_at(Some(word(start))))
}
