//! Programs in every format, told apart by their content.

use std::borrow::Cow;

pub use super::mlir::{Printed, type_text};
use super::{expression, go, graphdef, mlir, protobuf, text_of};
use crate::diagnostic::Diagnostic;
use crate::ir::go::Target;
use crate::ir::{Graph, Language, shapes};
use crate::limits::MAX_TEXT_BYTES;
use crate::tensor::TensorType;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// The nodes of a GraphDef whose values are the results.
    pub fetch: Vec<String>,
    /// The compiler pass to read from a Go dump that holds several.
    pub pass: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Mlir,
    GraphDef,
    Go,

    Expression,
}

/// The format that the content seems to be in. Any text that is nothing else counts as an expression.
pub fn format_of(bytes: &[u8]) -> Format {
    match source_text(bytes).as_deref() {
        Some(text) if go::form(text).is_some() => Format::Go,
        Some(text) if mlir::is_mlir(text) => Format::Mlir,
        _ if graphdef::is_graphdef(bytes) => Format::GraphDef,
        _ => Format::Expression,
    }
}

/// Reads and checks a program, and infers its types. A faulty one gives all its errors.
pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<Graph, Vec<Diagnostic>> {
    read_with(bytes, options, &[])
}

/// [`read`], with the types of the inputs as far as they are known. Only an expression takes its types from them.
pub fn read_with(bytes: &[u8], options: &ReadOptions, inputs: &[Option<TensorType>]) -> Result<Graph, Vec<Diagnostic>> {
    read_named(bytes, None, options, inputs)
}

/// [`read_with`], for a file whose name may tell a Go function's target, as `AMD64.ssa` does.
pub fn read_named(
    bytes: &[u8],
    name: Option<&str>,
    options: &ReadOptions,
    inputs: &[Option<TensorType>],
) -> Result<Graph, Vec<Diagnostic>> {
    match format_of(bytes) {
        Format::Go => go::read(&as_text(bytes)?, name.and_then(Target::from_file_name), options.pass.as_deref()),
        Format::GraphDef => {
            let mut graph = graphdef::read(bytes, &options.fetch)?;
            let problems = shapes::refine(&mut graph);
            if problems.is_empty() { Ok(graph) } else { Err(problems) }
        }
        Format::Mlir => mlir::read(&as_text(bytes)?),
        Format::Expression => Ok(expression::read(refuse_other_languages(&as_text(bytes)?)?, inputs)?),
    }
}

/// The live part of a program, as text that [`read`] accepts.
pub fn print(graph: &Graph) -> Printed {
    if graph.language == Language::Tensor { mlir::print(graph) } else { go::print(graph) }
}

/// The text that a program's spans refer to. A binary program has none.
pub fn source_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    (!protobuf::is_binary(bytes)).then(|| text_of(bytes))
}

fn as_text(bytes: &[u8]) -> Result<Cow<'_, str>, Diagnostic> {
    if bytes.len() > MAX_TEXT_BYTES {
        return Err(Diagnostic::new(format!("The program is longer than the limit of {} MiB.", MAX_TEXT_BYTES >> 20)));
    }
    source_text(bytes).ok_or_else(|| Diagnostic::new("The file is neither text nor a GraphDef."))
}

fn refuse_other_languages(text: &str) -> Result<&str, Diagnostic> {
    const REMEDY: &str = "Paste what `jax.jit(f).lower(x).as_text()` prints instead.";
    match text.trim_start() {
        "" => Err(Diagnostic::new("The program is empty. Type an expression, such as argmin(relu(x)), or paste MLIR.")),
        start if start.starts_with("HloModule") => Err(Diagnostic::new(format!("This is XLA's HLO text. {REMEDY}"))),
        start if start.starts_with("{ lambda") => Err(Diagnostic::new(format!("This is a jaxpr. {REMEDY}"))),
        _ => Ok(text),
    }
}
