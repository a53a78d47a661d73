//! Questions about a whole function: what is live, what comes first, and what it returns.

use std::collections::{BTreeMap, BTreeSet};

use super::{Aux, GoType, Target};
use stepfold_ir::{BlockId, Graph, Node, NodeId, structural};

/// The `N` of each node's `vN`, by id. Nodes that rules made follow the highest number in the source.
pub fn value_numbers(graph: &Graph) -> Vec<u64> {
    let written = |id| graph[NodeId(id)].name.as_ref()?.strip_prefix('v')?.parse::<u32>().ok().map(u64::from);
    let ids = 0..graph.node_count() as u32;
    let mut last = ids.clone().filter_map(written).max().unwrap_or(0);
    let mut fresh = || {
        last += 1;
        last
    };
    ids.map(|id| written(id).unwrap_or_else(&mut fresh)).collect()
}

/// Whether control can reach each block, by id. A `First` block never takes its second edge.
pub fn reachable_blocks(graph: &Graph) -> Vec<bool> {
    let mut reached = vec![false; graph.block_count()];
    let mut pending: Vec<BlockId> = graph.functions.iter().filter_map(|f| f.blocks.first().copied()).collect();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut reached[id.0 as usize], true) {
            pending.extend(graph[id].succs.iter().take(if &*graph[id].kind == "First" { 1 } else { usize::MAX }));
        }
    }
    reached
}

/// Whether each node, by id, has an effect or leads to one or to the end of a block. A dump shows only these.
pub fn live_values(graph: &Graph) -> Vec<bool> {
    let (target, reached) = (Target::of(graph), reachable_blocks(graph));
    let has_effect = |node: &Node| {
        !node.is(structural::INVALID)
            && (node.ty == GoType::Void
                || target.op(&node.op).is_some_and(|op| op.call || op.nil_check || op.side_effects))
    };
    let mut pending: Vec<NodeId> = Vec::new();
    for block in (0..graph.block_count() as u32).map(BlockId).filter(|block| reached[block.0 as usize]) {
        pending.extend(graph.nodes_in(block).iter().filter(|&&id| has_effect(&graph[id])));
        pending.extend(&graph[block].controls);
    }
    let mut live = vec![false; graph.node_count()];
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut live[id.0 as usize], true) {
            let preds = if graph[id].is("Phi") { &graph[graph.block_of(id)].preds[..] } else { &[] };
            let flows = |index: usize| preds.get(index).is_none_or(|pred| reached[pred.0 as usize]);
            pending.extend(graph[id].args.iter().enumerate().filter(|(index, _)| flows(*index)).map(|(_, &arg)| arg));
        }
    }
    live
}

/// The block's nodes, removed ones aside: phis first, and every other after the arguments that it has in the block.
pub fn schedule(graph: &Graph, block: BlockId) -> Vec<NodeId> {
    let nodes = graph.nodes_in(block);
    let mut order: Vec<NodeId> = nodes.iter().copied().filter(|&id| graph[id].is("Phi")).collect();
    let mut seen: BTreeSet<NodeId> = order.iter().copied().collect();
    let mut pending: Vec<(NodeId, bool)> =
        nodes.iter().rev().filter(|&&id| !graph[id].is(structural::INVALID)).map(|&id| (id, false)).collect();
    while let Some((id, arguments_placed)) = pending.pop() {
        if arguments_placed {
            order.push(id);
        } else if graph.block_of(id) == block && seen.insert(id) {
            pending.push((id, true));
            pending.extend(graph[id].args.iter().rev().map(|&arg| (arg, false)));
        }
    }
    order
}

/// The index of the result whose stack slot this op takes the address of.
pub(super) fn result_slot(node: &Node) -> Option<usize> {
    let Some(Aux::Sym(name)) = Aux::of(&node.aux) else { return None };
    name.strip_prefix("~r")?.parse().ok()
}

/// The values that a `Ret` block returns: those in registers, or else those that it last stored in result slots.
pub fn returned_values(graph: &Graph, block: BlockId) -> Vec<NodeId> {
    let Some(&control) = graph[block].controls.first() else { return Vec::new() };
    let mut memory = graph.source(control);
    if graph[memory].is("MakeResult") {
        match graph[memory].args.split_last() {
            Some((&last, [])) => memory = graph.source(last),
            Some((_, in_registers)) => return in_registers.to_vec(),
            None => return Vec::new(),
        }
    }
    let mut stored = BTreeMap::new();
    // Bounded, since unreachable code can hold a ring.
    for _ in 0..graph.node_count() {
        let node = &graph[memory];
        let Some(&earlier) = node.args.last().filter(|_| !node.is("Phi")) else { break };
        if let [address, value, _] = node.args[..]
            && node.op.to_ascii_lowercase().contains("store")
            && let Some(slot) = result_slot(node).or_else(|| result_slot(&graph[graph.source(address)]))
        {
            stored.entry(slot).or_insert(value);
        }
        memory = graph.source(earlier);
    }
    stored.into_values().collect()
}
