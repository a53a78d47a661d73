//! Which parts of a tensor program are live, and an order in which they can run.

use std::collections::HashSet;

use super::effects::sort_as_written;
use super::{BlockId, Graph, NodeId, effects_in, structural};

/// What must have a value before the node runs: its arguments, its control edges and what its regions capture.
pub fn dependencies(graph: &Graph, id: NodeId) -> Vec<NodeId> {
    let node = &graph[id];
    let mut needed = [&node.args[..], &node.after[..]].concat();
    for &region in &node.regions {
        let mut pending = roots(graph, region);
        let mut seen = HashSet::new();
        while let Some(next) = pending.pop() {
            match seen.insert(next) {
                true if graph.block_of(next) == region => pending.extend(dependencies(graph, next)),
                true => needed.push(next),
                false => {}
            }
        }
    }
    needed
}

/// A block's results and its effects.
fn roots(graph: &Graph, block: BlockId) -> Vec<NodeId> {
    graph[block].controls.iter().copied().chain(effects_in(graph, block)).collect()
}

/// The nodes that the block's results and effects need, each after its dependencies and otherwise as written.
/// Parameters are left out.
pub fn live_nodes(graph: &Graph, block: BlockId) -> Vec<NodeId> {
    let mut live = in_dependency_order(graph, block, &roots(graph, block));
    sort_as_written(graph, &mut live);
    in_dependency_order(graph, block, &live)
}

/// `roots` and all that they need from `block`, each after its dependencies. Parameters are left out.
pub fn in_dependency_order(graph: &Graph, block: BlockId, roots: &[NodeId]) -> Vec<NodeId> {
    let (mut order, mut seen) = (Vec::new(), HashSet::new());
    let mut pending: Vec<(NodeId, bool)> = roots.iter().rev().map(|&root| (root, false)).collect();
    while let Some((id, is_ready)) = pending.pop() {
        if is_ready {
            order.push(id);
        } else if graph.block_of(id) == block && !graph[id].is(structural::PARAMETER) && seen.insert(id) {
            pending.push((id, true));
            pending.extend(dependencies(graph, id).into_iter().rev().map(|needed| (needed, false)));
        }
    }
    order
}

/// The live nodes of a block and of the regions in it, at any depth.
pub fn live_nodes_within(graph: &Graph, block: BlockId) -> Vec<NodeId> {
    let (mut nodes, mut blocks) = (Vec::new(), vec![block]);
    while let Some(block) = blocks.pop() {
        for id in live_nodes(graph, block) {
            blocks.extend(&graph[id].regions);
            nodes.push(id);
        }
    }
    nodes
}

/// The entry function, the public functions and all that they call, as indices into [`Graph::functions`].
pub fn live_functions(graph: &Graph) -> Vec<usize> {
    let mut pending: Vec<usize> = (0..graph.functions.len()).filter(|&at| graph.is_exported(at)).collect();
    let mut is_live = vec![false; graph.functions.len()];
    while let Some(at) = pending.pop() {
        if !std::mem::replace(&mut is_live[at], true) {
            let nodes = graph.functions[at].blocks.iter().flat_map(|&block| live_nodes_within(graph, block));
            for name in nodes.flat_map(|id| super::mentioned_functions(&graph[id])) {
                pending.extend(graph.function_index(&name));
            }
        }
    }
    (0..graph.functions.len()).filter(|&at| is_live[at]).collect()
}
