//! Programs from text and files, and back: expressions, MLIR, GraphDef and Go SSA.

pub mod expression;
mod fetch;
pub mod go;
pub mod graphdef;
pub mod lines;
pub mod mlir;
pub mod program;
pub mod protobuf;

/// Bytes as text. The spans of every reader's diagnostics refer to this text.
pub fn text_of(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
