//! One graph for tensor programs and Go SSA, and what it means.

mod calls;
mod effects;
pub mod go;
mod graph;
mod node;
mod order;
mod precondition;
mod widen;

pub use calls::{callees, mentioned_functions};
pub use effects::{Effect, effects_in};
pub use graph::{Block, BlockId, Function, Graph, Language};
pub use node::{Name, Node, NodeId, Type, structural};
pub use order::{dependencies, in_dependency_order, live_functions, live_nodes, live_nodes_within};
pub use precondition::Precondition;
pub use widen::{widened, widened_tensor};
