//! What the workspace's views ask about the parts of a program, which each language answers in its own way.

pub mod go;
mod tensor;

use stepfold_formats::program::Printed;
use stepfold_ir::{BlockId, Graph, NodeId};
use stepfold_protocol::rewriting::{Role, Site};

use super::snapshot::Snapshot;

pub trait Outline {
    /// It costs the same however large the weights are.
    fn print(&self, graph: &Graph) -> Printed;

    /// Those of the blocks that control can reach.
    fn reachable(&self, graph: &Graph, blocks: &[BlockId]) -> Vec<BlockId>;

    fn live_nodes(&self, graph: &Graph, block: BlockId) -> Vec<NodeId>;

    /// The regions of an op, or the functions that it calls.
    fn bodies(&self, graph: &Graph, id: NodeId) -> Vec<BlockId>;

    /// What a node waits for besides its operands: by a control edge, and because its bodies read it.
    fn other_dependencies(&self, graph: &Graph, id: NodeId) -> (Vec<NodeId>, Vec<NodeId>);

    /// As the printed program calls it.
    fn name(&self, program: &Snapshot, id: NodeId) -> String;

    /// The op, with what the printed program writes straight after it.
    fn op(&self, program: &Snapshot, id: NodeId) -> String;

    /// What sets a node apart from others of its op.
    fn details(&self, program: &Snapshot, id: NodeId) -> Vec<String>;

    fn role(&self, graph: &Graph, id: NodeId) -> Role;

    /// Such as `f32[2,?]` or `uint64`.
    fn short_type(&self, graph: &Graph, id: NodeId) -> String;

    fn full_type(&self, graph: &Graph, id: NodeId) -> String;

    /// One sentence on the op of a node, or on the ending of a block.
    fn help(&self, graph: &Graph, site: Site) -> Option<&'static str>;
}

pub fn of(graph: &Graph) -> Box<dyn Outline> {
    if graph.language.is_tensor() { Box::new(tensor::TensorOutline) } else { Box::new(go::GoOutline::default()) }
}
