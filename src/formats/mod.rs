//! Text and files in, text out: tensors, MLIR, GraphDef and Go SSA.

pub mod graphdef;
mod protobuf;
pub mod tensors;
mod text;

pub use text::text_of;
