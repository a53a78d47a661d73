//! Tensor programs in every format, told apart by their content.

use std::borrow::Cow;

pub use super::content::Content;
pub use super::fetch::fetch;
pub use super::locations::Locations;
pub use super::mlir::{Printed, print, type_text};
pub use super::onnx::files_beside;
pub use super::protobuf::room_to_align;
use super::{expression, foreign, graphdef, hlo, mlir, onnx, protobuf, tflite};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_TEXT_BYTES;
use stepfold_base::text::is_binary;
pub use stepfold_base::text::source_text;
use stepfold_exec::shapes;
use stepfold_ir::Graph;
use stepfold_tensor::TensorType;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// The nodes of a GraphDef, or the named values of another tensor program, that are the results.
    pub fetch: Vec<String>,
    /// The compiler pass to read from a compiler's dump that holds several.
    pub pass: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Mlir,
    Hlo,
    GraphDef,
    Onnx,
    Tflite,
    Expression,
}

/// The format that the content seems to be in. Any text that is nothing else counts as an expression.
pub fn format_of(bytes: &[u8]) -> Format {
    if tflite::is_tflite(bytes) {
        return Format::Tflite;
    }
    match source_text(bytes) {
        Some(text) => format_of_text(&text),
        None if onnx::is_onnx(bytes) => Format::Onnx,
        None if graphdef::is_graphdef(bytes) => Format::GraphDef,
        None => Format::Expression,
    }
}

/// [`format_of`] for what is text already, which needs no decoder.
fn format_of_text(text: &str) -> Format {
    match text {
        _ if hlo::is_hlo(text) => Format::Hlo,
        _ if mlir::is_mlir(text) => Format::Mlir,
        _ if graphdef::is_graphdef_text(text) => Format::GraphDef,
        _ => Format::Expression,
    }
}

/// Whether a text is for the reader of Python, as all is that is in no other language that stepfold knows of.
pub fn is_python(text: &str) -> bool {
    let is_foreign = || !text.trim().is_empty() && refuse_other_languages(text).is_err();
    text.len() <= MAX_TEXT_BYTES && format_of_text(text) == Format::Expression && !is_foreign()
}

/// Reads and checks a program, and infers its types. A faulty one gives all its errors.
pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<Graph, Vec<Diagnostic>> {
    read_with(bytes, options, &[])
}

/// [`read`], with the types of the inputs as far as they are known. Only an expression takes its types from them.
pub fn read_with(bytes: &[u8], options: &ReadOptions, inputs: &[Option<TensorType>]) -> Result<Graph, Vec<Diagnostic>> {
    read_file(&bytes.into(), options, inputs)
}

/// [`read_with`] for a file whose memory the program's weights may share, and which may have others beside it.
pub fn read_file(
    content: &Content,
    options: &ReadOptions,
    inputs: &[Option<TensorType>],
) -> Result<Graph, Vec<Diagnostic>> {
    let bytes: &[u8] = content;
    foreign::refuse_file(bytes)?;
    match format_of(bytes) {
        Format::GraphDef => refined(graphdef::read(content, &options.fetch)?),
        Format::Onnx => fetch(refined(onnx::read(content)?)?, &options.fetch),
        Format::Tflite => fetch(refined(tflite::read(content)?)?, &options.fetch),
        Format::Mlir => fetch(mlir::read(&as_text(bytes)?)?, &options.fetch),
        Format::Hlo => fetch(hlo::read(&as_text(bytes)?)?, &options.fetch),
        Format::Expression => {
            fetch(expression::read(refuse_other_languages(&as_text(bytes)?)?, inputs)?, &options.fetch)
        }
    }
}

/// Rewrites a model's file in place, with the same meaning, so that [`read_file`] need not copy any large weight.
pub fn align_weights(file: &mut Vec<u8>) {
    // Text need not be decoded to be left alone.
    match is_binary(file).then(|| format_of(file)) {
        Some(Format::Onnx) => onnx::align(file),
        Some(Format::GraphDef) => protobuf::align(file, &protobuf::schema::GRAPH),
        _ => {}
    }
}

fn refined(mut graph: Graph) -> Result<Graph, Vec<Diagnostic>> {
    let problems = shapes::refine(&mut graph);
    if problems.is_empty() { Ok(graph) } else { Err(problems) }
}

fn as_text(bytes: &[u8]) -> Result<Cow<'_, str>, Diagnostic> {
    if bytes.len() > MAX_TEXT_BYTES {
        return Err(Diagnostic::new(format!("The program is longer than the limit of {} MiB.", MAX_TEXT_BYTES >> 20)));
    }
    source_text(bytes).ok_or_else(|| Diagnostic::new("The file is neither text nor a model that stepfold knows."))
}

fn refuse_other_languages(text: &str) -> Result<&str, Diagnostic> {
    match text.trim_start() {
        "" => Err(Diagnostic::new("The program is empty. Type an expression, such as argmin(relu(x)), or paste MLIR.")),
        _ => foreign::refuse_text(text).map(|()| text),
    }
}
