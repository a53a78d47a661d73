//! Changes to a graph, kept so that they can be taken back and made again.

use super::work;
use stepfold_base::budget::Budget;
use stepfold_ir::{Block, BlockId, Graph, Node, NodeId, structural};

/// Holds whichever side of one change the graph does not hold now, so making it and taking it back are one swap.
#[derive(Clone, Debug)]
pub enum Edit {
    Node(NodeId, Box<Node>),
    Block(BlockId, Box<Block>),
    NewNode(Option<Box<(BlockId, Node)>>),
    NewBlock(Option<Box<Block>>),
    /// The blocks of the function with this index.
    Body(usize, Vec<BlockId>),
}

impl Edit {
    pub fn swap(&mut self, graph: &mut Graph) {
        match self {
            Edit::Node(id, other) => **other = graph.replace(*id, (**other).clone()),
            Edit::Block(id, other) => **other = graph.replace_block(*id, (**other).clone()),
            Edit::NewNode(held) => match held.take() {
                Some(held) => _ = graph.add(held.0, held.1),
                None => *held = graph.pop_node().map(Box::new),
            },
            Edit::NewBlock(held) => match held.take() {
                Some(block) => _ = graph.add_block(*block),
                None => *held = graph.pop_block().map(Box::new),
            },
            Edit::Body(index, blocks) => std::mem::swap(blocks, &mut graph.functions[*index].blocks),
        }
    }
}

/// A graph, and the changes made to it since they were last collected.
#[derive(Clone, Debug)]
pub struct Editor {
    pub(super) graph: Graph,
    pub(super) edits: Vec<Edit>,
    /// All that the present rule set has done. Taking a change back does not lessen it.
    pub(super) work: Budget,
}

impl Editor {
    pub fn new(graph: Graph) -> Editor {
        Editor { graph, edits: Vec::new(), work: Budget::UNLIMITED }
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn add(&mut self, block: BlockId, node: Node) -> NodeId {
        self.work.charge(work::NEW_NODE + node.args.len() as u64 * work::ITEM);
        self.edits.push(Edit::NewNode(None));
        self.graph.add(block, node)
    }

    pub fn add_block(&mut self, block: Block) -> BlockId {
        self.edits.push(Edit::NewBlock(None));
        self.graph.add_block(block)
    }

    pub fn change(&mut self, id: NodeId, change: impl FnOnce(&mut Node)) {
        let mut node = self.graph[id].clone();
        change(&mut node);
        self.work.charge(node.args.len() as u64);
        self.edits.push(Edit::Node(id, Box::new(self.graph.replace(id, node))));
    }

    pub fn change_block(&mut self, id: BlockId, change: impl FnOnce(&mut Block)) {
        let mut block = self.graph[id].clone();
        change(&mut block);
        self.edits.push(Edit::Block(id, Box::new(self.graph.replace_block(id, block))));
    }

    /// Gives the node another op, with no operands, auxint, aux or attributes. Its type and name stay.
    pub fn reset(&mut self, id: NodeId, op: &str) {
        self.change(id, |node| clear(node, op));
    }

    /// Removes the node, which releases its operands.
    pub fn invalidate(&mut self, id: NodeId) {
        self.change(id, |node| {
            clear(node, structural::INVALID);
            node.after.clear();
        });
    }

    /// Makes the node stand for `source`, with its type.
    pub fn make_copy(&mut self, id: NodeId, source: NodeId) {
        let ty = self.graph[source].ty.clone();
        self.change(id, |node| {
            clear(node, structural::COPY);
            (node.args, node.ty) = (vec![source], ty);
        });
    }

    /// Takes a function's body away, and gives its blocks. The entry stays, so that no other function moves.
    pub(crate) fn remove_body(&mut self, index: usize) -> Vec<BlockId> {
        let blocks = std::mem::take(&mut self.graph.functions[index].blocks);
        self.edits.push(Edit::Body(index, blocks.clone()));
        blocks
    }

    /// A point to [`Editor::roll_back`] to.
    pub fn mark(&self) -> usize {
        self.edits.len()
    }

    pub fn roll_back(&mut self, mark: usize) {
        self.edits.drain(mark..).rev().for_each(|mut edit| edit.swap(&mut self.graph));
    }
}

fn clear(node: &mut Node, op: &str) {
    *node = Node {
        name: node.name.take(),
        after: std::mem::take(&mut node.after),
        op_name: node.op_name.clone(),
        scope: node.scope.clone(),
        span: node.span,
        line: node.line,
        ..Node::new(op, node.ty.clone(), Vec::new())
    };
}
