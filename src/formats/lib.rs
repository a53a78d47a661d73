//! Tensor programs from text and files, and back: expressions, MLIR and GraphDef.

pub mod expression;
mod fetch;
pub mod graphdef;
pub mod mlir;
pub mod printer;
pub mod program;
pub mod protobuf;

/// Bytes as text. The spans of every reader's diagnostics refer to this text.
pub fn text_of(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
