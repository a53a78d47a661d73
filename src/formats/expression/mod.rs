//! Programs such as `argmin(relu(x), axis=0)`, for people who have never seen MLIR. They become tf-dialect nodes.
//!
//! Names, operators, slices and promotion follow NumPy. A name that is not defined becomes an argument.

mod builder;
mod calls;
mod lexer;
mod names;
mod operators;
mod parser;
#[cfg(test)]
mod tests;

use crate::diagnostic::Diagnostic;
use crate::ir::Graph;
use crate::tensor::TensorType;

/// `arguments` are the types of the free variables in order of appearance, as far as they are known.
/// The others may have any shape, and get the dtype that their first use suggests.
pub fn read(text: &str, arguments: &[Option<TensorType>]) -> Result<Graph, Diagnostic> {
    read_over(text, &[], arguments)
}

/// [`read`], with these variables as the first arguments, whether or not the expression uses them.
pub fn read_over(text: &str, variables: &[String], arguments: &[Option<TensorType>]) -> Result<Graph, Diagnostic> {
    let mut builder = builder::Builder::new(arguments);
    variables.iter().for_each(|name| _ = builder.variable(name));
    parser::parse(text, builder)
}

/// The free variables in order of appearance, even of an expression that is faulty.
pub fn variables(text: &str) -> Vec<String> {
    parser::free_variables(text)
}
