//! One graph for programs in any language.

mod axes;
mod calls;
mod constants;
mod custom;
mod effects;
mod graph;
mod language;
mod node;
mod order;
mod precondition;
mod widen;

pub use axes::{AXIS_NAMES, axis_names};
pub use calls::{callees, mentioned_functions};
pub(crate) use constants::ConstantPool;
pub use custom::{Custom, CustomData};
pub use effects::{Effect, effects_in};
pub use graph::{Block, BlockId, Function, Graph};
pub use language::{Language, Tensors};
pub use node::{Name, Node, NodeId, Type, structural};
pub use order::{dependencies, in_dependency_order, live_functions, live_nodes, live_nodes_within};
pub use precondition::Precondition;
pub use widen::{widened, widened_tensor};
