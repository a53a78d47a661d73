//! Tensor programs from text and files, and back: expressions, MLIR, HLO, GraphDef and ONNX.

mod content;
pub mod expression;
mod fetch;
mod foreign;
pub mod graphdef;
mod hlo;
mod locations;
pub mod mlir;
pub mod onnx;
pub mod printer;
pub mod program;
pub mod protobuf;
mod tflite;

pub use stepfold_base::text::text_of;
