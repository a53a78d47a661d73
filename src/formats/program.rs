//! Programs in every format, told apart by their content.

pub use super::mlir::{Printed, type_text};
use super::{expression, go, mlir};
use crate::diagnostic::Diagnostic;
use crate::ir::go::Target;
use crate::ir::{Graph, Language};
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
    Go,
    Expression,
}

/// The format that the content seems to be in. Any text that is nothing else counts as an expression.
pub fn format_of(bytes: &[u8]) -> Format {
    match &*String::from_utf8_lossy(without_mark(bytes)) {
        text if go::form(text).is_some() => Format::Go,
        text if mlir::is_mlir(text) => Format::Mlir,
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
        Format::Mlir => mlir::read(&as_text(bytes)?),
        Format::Expression => Ok(expression::read(refuse_other_languages(&as_text(bytes)?)?, inputs)?),
    }
}

/// The live part of a program, as text that [`read`] accepts.
pub fn print(graph: &Graph) -> Printed {
    if graph.language == Language::Tensor { mlir::print(graph) } else { go::print(graph) }
}

const BYTE_ORDER_MARK: &str = "\u{feff}";

fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(bytes)
}

/// A byte order mark becomes as many spaces as it has bytes, so that spans stay true.
fn as_text(bytes: &[u8]) -> Result<String, Diagnostic> {
    if bytes.len() > MAX_TEXT_BYTES {
        return Err(Diagnostic::new(format!("The program is longer than the limit of {} MiB.", MAX_TEXT_BYTES >> 20)));
    }
    let text = std::str::from_utf8(bytes).map_err(|_| Diagnostic::new("The file is neither text nor a GraphDef."))?;
    Ok(text.strip_prefix(BYTE_ORDER_MARK).map_or_else(|| text.to_owned(), |rest| format!("   {rest}")))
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
