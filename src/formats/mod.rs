//! Text and files in, text out: tensors, MLIR, GraphDef and Go SSA.

pub mod tensors;
