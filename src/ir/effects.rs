//! Ops that do more than compute their results: which they are, and the order that they keep.

use std::rc::Rc;

use super::{BlockId, Graph, Node, NodeId, dialects, structural};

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

/// Whether the op has an effect, or runs a body that has one. Code that the program does not hold is assumed to.
pub fn has_effect(graph: &Graph, node: &Node, body_has_effect: impl Fn(BlockId) -> bool) -> bool {
    let Some(op) = dialects::find(&node.op) else {
        return match &*node.op {
            structural::COPY | structural::INVALID | structural::PARAMETER | structural::RESULT => false,
            "stablehlo.custom_call" => node.attrs.flag("has_side_effect"),
            "tfl.no_value" => false,
            _ => true,
        };
    };
    let callees = dialects::callees(node);
    let mut called = callees.iter().map(|name| graph.function(name)?.blocks.first().copied());
    op.effect.is_some()
        || node.regions.iter().copied().any(&body_has_effect)
        || called.any(|body| body.is_none_or(&body_has_effect))
}
