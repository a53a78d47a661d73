//! Tensor programs from text and files, and back: expressions, MLIR and GraphDef.

pub mod expression;
mod fetch;
pub mod graphdef;
pub mod mlir;
pub mod printer;
pub mod program;
pub mod protobuf;

pub use stepfold_base::text::text_of;
