//! One graph for tensor programs and Go SSA, and what it means.

pub mod go;
mod graph;
mod node;

pub use graph::{Block, BlockId, Function, Graph, Language};
pub use node::{Name, Node, NodeId, Type, structural};
