//! The order in which places are offered to the rules, and the check that a sweep made progress.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Editor, Site, tensor, tidy};
use stepfold_ir::{BlockId, Graph, NodeId, structural};
use stepfold_ops::Attr;

/// One pass over a program, which can stop after any place and go on later.
#[derive(Clone, Debug)]
pub struct Sweep {
    blocks: std::vec::IntoIter<BlockId>,
    /// What the current block held when its turn came. Newer values wait for the next sweep.
    nodes: std::vec::IntoIter<NodeId>,
    /// The block whose ending was offered last, and whose values come next.
    entered: Option<BlockId>,
}

impl Sweep {
    pub fn new(graph: &Graph) -> Sweep {
        Sweep { blocks: open_blocks(graph).into_iter(), nodes: Vec::new().into_iter(), entered: None }
    }

    pub fn next(&mut self, editor: &mut Editor) -> Option<Site> {
        loop {
            if let Some(block) = self.entered.take() {
                self.nodes = editor.graph().nodes_in(block).to_vec().into_iter();
            }
            if let Some(id) = self.nodes.find(|&id| tidy::value(editor, id)) {
                return Some(Site::Node(id));
            }
            let block = self.blocks.next()?;
            tidy::controls(editor, block);
            self.entered = Some(block);
            if editor.graph().language.has_basic_blocks() {
                return Some(Site::Block(block));
            }
        }
    }
}

/// The blocks in which rules fire: those of functions and of control flow, but no reducer's body.
pub fn open_blocks(graph: &Graph) -> Vec<BlockId> {
    blocks_within(graph, tensor::is_control_flow)
}

fn blocks_within(graph: &Graph, enters: fn(&str) -> bool) -> Vec<BlockId> {
    let mut blocks: Vec<BlockId> = graph.functions.iter().flat_map(|function| &function.blocks).copied().collect();
    let mut at = 0;
    while let Some(&block) = blocks.get(at) {
        let nodes = graph.nodes_in(block).iter().map(|&id| &graph[id]);
        blocks.extend(nodes.filter(|node| !node.regions.is_empty() && enters(&node.op)).flat_map(|node| &node.regions));
        at += 1;
    }
    blocks
}

/// Equal for two states that differ only in how their nodes are numbered.
pub fn fingerprint(graph: &Graph) -> u64 {
    let blocks = blocks_within(graph, |_| true);
    let present = |block| graph.nodes_in(block).iter().copied().filter(|&id| !graph[id].is(structural::INVALID));
    let mut numbers = vec![0u32; graph.node_count()];
    for (id, number) in blocks.iter().flat_map(|&block| present(block)).zip(1..) {
        numbers[id.0 as usize] = number;
    }
    let numbered = |ids: &[NodeId]| ids.iter().map(|id| numbers[id.0 as usize]).collect::<Vec<_>>();
    let mut hasher = DefaultHasher::new();
    for id in blocks {
        let block = &graph[id];
        (&block.kind, numbered(&block.controls), &block.succs, block.aux_int, &block.aux).hash(&mut hasher);
        for node in present(id).map(|id| &graph[id]) {
            (&node.op, &node.ty, numbered(&node.args), node.aux_int, &node.aux).hash(&mut hasher);
            for (name, attr) in node.attrs.iter() {
                match attr {
                    Attr::Tensor(tensor) => (name, graph.constants.hash(tensor)).hash(&mut hasher),
                    other => (name, other.to_string()).hash(&mut hasher),
                }
            }
        }
    }
    hasher.finish()
}
