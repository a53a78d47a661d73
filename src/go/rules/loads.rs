//! Whether a load can become an operand of the instruction that uses it.

use std::collections::{BTreeMap, BTreeSet};

use crate::ssa::{GoType, Target};
use stepfold_ir::{BlockId, Graph, NodeId, Type};
use stepfold_rules::Helper;

/// The compiler's own limits: the values that it searches, and the earlier states of memory that it knows.
const SEARCHED: usize = 100;
const EARLIER_STATES: usize = 50;

pub static HELPERS: &[Helper] = &[
    Helper::new("canMergeLoad", 2, |cx, a| Ok(can_merge(cx.graph(), a[0].as_node()?, a[1].as_node()?).into())),
    Helper::new("canMergeLoadClobber", 3, |cx, a| {
        let (graph, user) = (cx.graph(), a[0].as_node()?);
        Ok((can_merge(graph, user, a[1].as_node()?) && dies_at(graph, a[2].as_node()?, user)).into())
    }),
];

fn memory_of(graph: &Graph, id: NodeId) -> Option<NodeId> {
    graph[id].args.last().copied().filter(|&last| graph[last].ty == GoType::Mem)
}

/// Whether `user` alone reads the load, and none of its other arguments needs a later state of memory.
fn can_merge(graph: &Graph, user: NodeId, load: NodeId) -> bool {
    let here = |id: &NodeId| graph.block_of(*id) == graph.block_of(user);
    if !here(&load) || graph.uses(load) != 1 {
        return false;
    }
    let memory = memory_of(graph, load);
    let states = std::iter::successors(memory, |&state| memory_of(graph, state));
    let not_later = || states.clone().take(EARLIER_STATES).take_while(|state| here(state) && !graph[*state].is("Phi"));
    let mut pending: Vec<NodeId> = graph[user].args.iter().copied().filter(|arg| *arg != load && here(arg)).collect();
    for _ in 0..SEARCHED {
        let Some(id) = pending.pop() else { break };
        let node = &graph[id];
        let writes_too = matches!(&node.ty, Type::Tuple(parts) if parts.len() == 2 && parts[1] == GoType::Mem);
        match () {
            () if node.is("Phi") => {}
            () if writes_too || Target::of(graph).op(&node.op).is_some_and(|op| op.takes_address) => return false,
            () if node.ty == GoType::Mem && !not_later().any(|state| state == id) => return false,
            () if node.ty == GoType::Mem || node.args.last().copied() == memory => {}
            () => pending.extend(node.args.iter().copied().filter(here)),
        }
    }
    pending.is_empty()
}

/// Whether `user` may overwrite the register of `value`: nothing else needs it, not even the next turn of a loop.
fn dies_at(graph: &Graph, value: NodeId, user: NodeId) -> bool {
    let node = &graph[value];
    let accumulates = node.is("Phi") && node.args.len() == 2 && node.args.contains(&user) && graph.uses(user) == 1;
    let (made, used) = (graph.block_of(value), graph.block_of(user));
    graph.uses(value) <= 1 + u32::from(accumulates)
        && (made == used || {
            let loops = loops(graph);
            let depth = |block| loops.values().filter(|body| body.contains(&block)).count();
            depth(used) <= depth(made)
        })
}

/// The blocks of each loop, by its head.
fn loops(graph: &Graph) -> BTreeMap<BlockId, BTreeSet<BlockId>> {
    let entry = graph.functions.get(graph.entry).and_then(|function| function.blocks.first().copied());
    let (mut seen, mut open): (BTreeSet<_>, BTreeSet<_>) = (entry.into_iter().collect(), entry.into_iter().collect());
    let mut path: Vec<(BlockId, usize)> = entry.map(|block| (block, 0)).into_iter().collect();
    let mut loops: BTreeMap<BlockId, BTreeSet<BlockId>> = BTreeMap::new();
    while let Some((block, edge)) = path.pop() {
        let Some(&next) = graph[block].succs.get(edge) else {
            open.remove(&block);
            continue;
        };
        path.push((block, edge + 1));
        if open.contains(&next) {
            let (body, mut pending) = (loops.entry(next).or_insert_with(|| [next].into()), vec![block]);
            while let Some(member) = pending.pop() {
                pending.extend(graph[member].preds.iter().take(if body.insert(member) { usize::MAX } else { 0 }));
            }
        } else if seen.insert(next) {
            open.insert(next);
            path.push((next, 0));
        }
    }
    loops
}
