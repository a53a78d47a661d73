//! Programs such as `argmin(relu(x), axis=0)`, for people who have never seen MLIR. They become tf-dialect nodes.
//!
//! An expression gets the answer of the library whose spelling it has, or a refusal. A name that is not defined
//! becomes an argument.

mod arguments;
mod builder;
mod calls;
mod functions;
mod indexing;
mod numbers;
mod operators;
mod promotion;
mod reader;
mod spelling;
mod tensorflow;
mod term;
#[cfg(test)]
mod tests;
mod writer;

use builder::Aim;
pub use writer::Writer;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::Graph;
use stepfold_tensor::TensorType;

/// `arguments` are the types of the free variables in order of appearance, as far as they are known.
/// The others may have any shape, and get the dtype that their first use suggests.
pub fn read(text: &str, arguments: &[Option<TensorType>]) -> Result<Graph, Diagnostic> {
    reader::read(text, &[], arguments, Aim::FewOps)
}

/// [`read`] for a comparison. These variables are the first arguments, whether or not the expression uses them.
pub fn read_over(text: &str, variables: &[String], arguments: &[Option<TensorType>]) -> Result<Graph, Diagnostic> {
    reader::read(text, variables, arguments, Aim::FewRefusals)
}

/// The free variables in order of appearance, even of an expression that is faulty.
pub fn variables(text: &str) -> Vec<String> {
    reader::free_variables(text)
}
