//! One graph for tensor programs and Go SSA, and what it means.

pub mod autodiff;
pub mod dialects;
mod effects;
pub mod eval;
pub mod go;
mod graph;
mod node;
mod order;
mod precondition;
#[cfg(test)]
pub mod random;
pub mod shapes;
mod widen;

pub use effects::{Effect, effects_in, has_effect};
pub use graph::{Block, BlockId, Function, Graph, Language};
pub use node::{Name, Node, NodeId, Type, structural};
pub use order::{dependencies, in_dependency_order, live_functions, live_nodes, live_nodes_within};
pub use precondition::Precondition;
pub use widen::{widened, widened_tensor};
