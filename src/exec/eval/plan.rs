//! The order in which a block's nodes run, and the values to free along the way. None of it depends on the inputs.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use stepfold_ir::{BlockId, Graph, NodeId, dependencies, live_nodes};

pub(super) struct Step {
    pub node: NodeId,
    /// The arguments that nothing later reads. They go before the node runs, so that a body which it calls can free them.
    pub frees_before: Vec<NodeId>,
    /// What the node's regions are the last to read, and the node itself if nothing reads it.
    pub frees_after: Vec<NodeId>,
}

pub(super) struct BlockPlan {
    pub steps: Vec<Step>,
    pub unread_params: Vec<NodeId>,
}

impl BlockPlan {
    fn new(graph: &Graph, block: BlockId) -> BlockPlan {
        // Going backwards, the first use that is met is the last.
        let mut read_later: HashSet<NodeId> = graph[block].controls.iter().copied().collect();
        let mut steps = Vec::new();
        for node in live_nodes(graph, block).into_iter().rev() {
            let needed = dependencies(graph, node);
            let (named, captured) = needed.split_at(graph[node].args.len() + graph[node].after.len());
            let mut is_last_use = |&id: &NodeId| graph.block_of(id) == block && read_later.insert(id);
            let frees_after = captured.iter().copied().chain([node]).filter(&mut is_last_use).collect();
            let frees_before = named.iter().copied().filter(&mut is_last_use).collect();
            steps.push(Step { node, frees_before, frees_after });
        }
        steps.reverse();
        let unread_params = graph[block].params.iter().copied().filter(|id| !read_later.contains(id)).collect();
        BlockPlan { steps, unread_params }
    }
}

/// Each block is planned when it is first entered.
#[derive(Default)]
pub(super) struct Plan {
    blocks: HashMap<BlockId, Rc<BlockPlan>>,
    /// By the condition and the body of a loop.
    deciding: HashMap<[BlockId; 2], Vec<usize>>,
}

impl Plan {
    pub fn has(&self, block: BlockId) -> bool {
        self.blocks.contains_key(&block)
    }

    pub(crate) fn of_block(&mut self, graph: &Graph, block: BlockId) -> Rc<BlockPlan> {
        Rc::clone(self.blocks.entry(block).or_insert_with(|| Rc::new(BlockPlan::new(graph, block))))
    }

    /// The places in a loop's state that its condition reads, in this round or by way of the body in a later one.
    /// If a round changes none of them, no later round will.
    pub(crate) fn deciding_places(&mut self, graph: &Graph, condition: BlockId, body: BlockId) -> &[usize] {
        self.deciding.entry([condition, body]).or_insert_with(|| deciding_places(graph, condition, body))
    }
}

fn deciding_places(graph: &Graph, condition: BlockId, body: BlockId) -> Vec<usize> {
    let params = [condition, body].into_iter().flat_map(|block| graph[block].params.iter().copied().zip(0..));
    let places: HashMap<_, usize> = params.collect();
    let (mut pending, mut seen, mut deciding) = (graph[condition].controls.clone(), HashSet::new(), Vec::new());
    while let Some(id) = pending.pop() {
        if ![condition, body].contains(&graph.block_of(id)) || !seen.insert(id) {
            continue;
        }
        match places.get(&id) {
            Some(&place) => {
                deciding.push(place);
                pending.extend(graph[body].controls.get(place));
            }
            None => pending.extend(dependencies(graph, id)),
        }
    }
    deciding
}
