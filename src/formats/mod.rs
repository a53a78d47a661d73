//! Text and files in, text out: tensors, MLIR, GraphDef and Go SSA.

pub mod expression;
pub mod go;
pub mod graphdef;
pub mod mlir;
pub mod program;
mod protobuf;
pub mod tensors;
mod text;

pub use text::text_of;
