//! Ops that do more than compute their results: which they are, and the order that they keep.

use std::rc::Rc;

use super::{BlockId, Graph, NodeId};

/// An effect's place among the others of its block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effect {
    /// The nodes that it was made from by rewriting, the oldest first. It runs where they stood.
    origins: Rc<[NodeId]>,
}

impl Effect {
    /// For a new node that takes over part of the work of `replaced`.
    pub fn in_place_of(graph: &Graph, replaced: NodeId) -> Effect {
        Effect { origins: origins(graph, replaced).iter().copied().chain([replaced]).collect() }
    }
}

fn origins(graph: &Graph, id: NodeId) -> &[NodeId] {
    graph[id].effect.as_ref().map_or(&[], |effect| &effect.origins)
}

/// Sorts nodes as they were written. An effect that was made from a node comes just before that node.
pub(super) fn sort_as_written(graph: &Graph, nodes: &mut [NodeId]) {
    let place = |id: NodeId| origins(graph, id).iter().copied().chain([id, NodeId(u32::MAX)]);
    nodes.sort_by(|&a, &b| place(a).cmp(place(b)));
}

/// The block's own nodes that have an effect.
pub fn effects_in(graph: &Graph, block: BlockId) -> impl Iterator<Item = NodeId> {
    graph.nodes_in(block).iter().copied().filter(|&id| graph[id].effect.is_some())
}
