//! Nodes in blocks, and blocks in functions, with the number of uses of each node kept true.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::ops::Index;

use super::{ConstantPool, Custom, Language, Name, Node, NodeId, Type, structural};
use stepfold_ops::Attrs;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub u32);

/// A basic block, or the whole body of a tensor function or region.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// How the block ends: `Ret` or `If` in a basic block, `func.return` or `stablehlo.return` in a tensor program.
    pub kind: Name,
    /// The values that the ending reads. In a tensor program they are the results.
    pub controls: Vec<NodeId>,
    /// The [`structural::PARAMETER`] nodes, in order.
    pub params: Vec<NodeId>,
    pub succs: Vec<BlockId>,
    /// In the order of each `Phi`'s arguments.
    pub preds: Vec<BlockId>,
    pub aux_int: i64,
    pub aux: Option<Custom>,
    pub name: Option<Name>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub name: Name,
    /// The entry block comes first. Regions belong to their nodes and are not listed.
    pub blocks: Vec<BlockId>,
    /// The signature as declared.
    pub params: Vec<Type>,
    pub results: Vec<Type>,
    pub attrs: Attrs,
}

#[derive(Clone, Debug, PartialEq)]
struct Slot {
    node: Node,
    block: BlockId,
    uses: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    pub language: &'static dyn Language,
    pub functions: Vec<Function>,
    /// The function that running the program calls.
    pub entry: usize,
    /// What a module declares beside its functions, such as a mesh of devices, as MLIR writes it.
    pub declarations: Vec<Name>,
    pub constants: ConstantPool,
    slots: Vec<Slot>,
    blocks: Vec<(Block, Vec<NodeId>)>,
    /// Each op that has several results, with each [`structural::RESULT`] node that reads it.
    results: BTreeMap<(NodeId, NodeId), u32>,
    /// How many times nodes name each function.
    calls: BTreeMap<Name, u32>,
    places: FunctionPlaces,
}

/// Where each function was when they were last listed. It is checked on use, since anyone may change the list.
#[derive(Clone, Debug, Default)]
struct FunctionPlaces(RefCell<HashMap<Name, usize>>);

impl PartialEq for FunctionPlaces {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Graph {
    pub fn new(language: &'static dyn Language) -> Graph {
        Graph {
            language,
            functions: Vec::new(),
            entry: 0,
            declarations: Vec::new(),
            constants: ConstantPool::default(),
            slots: Vec::new(),
            blocks: Vec::new(),
            results: BTreeMap::new(),
            calls: BTreeMap::new(),
            places: FunctionPlaces::default(),
        }
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        self.function_index(name).map(|at| &self.functions[at])
    }

    pub fn function_index(&self, name: &str) -> Option<usize> {
        let is_named = |&at: &usize| self.functions.get(at).is_some_and(|function| &*function.name == name);
        let mut places = self.places.0.borrow_mut();
        places.get(name).copied().filter(is_named).or_else(|| {
            let found = (0..self.functions.len()).find(is_named)?;
            *places =
                self.functions.iter().enumerate().rev().map(|(at, function)| (function.name.clone(), at)).collect();
            Some(found)
        })
    }

    /// Whether the function with this index stays even if nothing calls it.
    pub fn is_exported(&self, index: usize) -> bool {
        index == self.entry || self.functions[index].attrs.text("sym_visibility") != "private"
    }

    /// How many times the nodes name this function, live or not.
    pub fn calls(&self, function: &str) -> u32 {
        self.calls.get(function).copied().unwrap_or(0)
    }

    /// The nodes that each read one result of this op.
    pub fn results_of(&self, op: NodeId) -> impl Iterator<Item = NodeId> {
        self.results.range((op, NodeId(0))..=(op, NodeId(u32::MAX))).map(|(&(_, reader), _)| reader)
    }

    /// One more than the highest node id. Removed nodes count.
    pub fn node_count(&self) -> usize {
        self.slots.len()
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The block's nodes in the order they were added, parameters and removed nodes among them.
    /// After a rewrite a node may come before its arguments.
    pub fn nodes_in(&self, block: BlockId) -> &[NodeId] {
        &self.blocks[block.0 as usize].1
    }

    pub fn block_name(&self, block: BlockId) -> String {
        self[block].name.as_ref().map_or_else(|| format!("b{}", block.0 + 1), ToString::to_string)
    }

    pub fn block_of(&self, node: NodeId) -> BlockId {
        self.slots[node.0 as usize].block
    }

    /// How many arguments, control edges and block controls name the node.
    pub fn uses(&self, node: NodeId) -> u32 {
        self.slots[node.0 as usize].uses
    }

    /// The node that a chain of copies leads to.
    pub fn source(&self, mut id: NodeId) -> NodeId {
        // Unreachable code can hold a ring of copies.
        for _ in 0..self.slots.len() {
            match self[id].args[..] {
                [arg] if self[id].is(structural::COPY) => id = arg,
                _ => break,
            }
        }
        id
    }

    pub fn add_block(&mut self, block: Block) -> BlockId {
        self.count_uses(&block.controls, 1);
        self.blocks.push((block, Vec::new()));
        BlockId(self.blocks.len() as u32 - 1)
    }

    /// Appends a node to a block. Its arguments must exist: to refer forwards, add it bare and then [`Graph::replace`] it.
    pub fn add(&mut self, block: BlockId, node: Node) -> NodeId {
        let id = NodeId(self.slots.len() as u32);
        self.count_edges(id, &node, 1);
        self.pool_constants(&node);
        self.slots.push(Slot { node, block, uses: 0 });
        self.blocks[block.0 as usize].1.push(id);
        id
    }

    /// Rewrites a node in place, so that its users read the new one. Returns the old one.
    pub fn replace(&mut self, id: NodeId, node: Node) -> Node {
        self.count_edges(id, &node, 1);
        self.pool_constants(&node);
        let old = std::mem::replace(&mut self.slots[id.0 as usize].node, node);
        self.count_edges(id, &old, -1);
        old
    }

    /// Rewrites how a block ends. Returns the old block.
    pub fn replace_block(&mut self, id: BlockId, block: Block) -> Block {
        self.count_uses(&block.controls, 1);
        let old = std::mem::replace(&mut self.blocks[id.0 as usize].0, block);
        self.count_uses(&old.controls, -1);
        old
    }

    /// Takes back the last [`Graph::add`].
    pub fn pop_node(&mut self) -> Option<(BlockId, Node)> {
        let Slot { node, block, .. } = self.slots.pop()?;
        self.count_edges(NodeId(self.slots.len() as u32), &node, -1);
        self.blocks[block.0 as usize].1.pop();
        Some((block, node))
    }

    /// Takes back the last [`Graph::add_block`].
    pub fn pop_block(&mut self) -> Option<Block> {
        let (block, _) = self.blocks.pop()?;
        self.count_uses(&block.controls, -1);
        Some(block)
    }

    fn pool_constants(&self, node: &Node) {
        for constant in node.attrs.iter().filter_map(|(_, attr)| attr.as_tensor()) {
            self.constants.weight(constant);
        }
    }

    fn count_edges(&mut self, id: NodeId, node: &Node, change: i32) {
        if let (&[op], structural::RESULT) = (&node.args[..], &*node.op) {
            count(&mut self.results, (op, id), change);
        }
        for name in if node.attrs.is_empty() { Vec::new() } else { super::mentioned_functions(node) } {
            count(&mut self.calls, name, change);
        }
        self.count_uses(&node.args, change);
        self.count_uses(&node.after, change);
    }

    fn count_uses(&mut self, used: &[NodeId], change: i32) {
        for id in used {
            let slot = &mut self.slots[id.0 as usize];
            slot.uses = slot.uses.wrapping_add_signed(change);
        }
    }
}

/// Keeps no count of zero, so that equal graphs have equal counts.
fn count<K: Ord>(counts: &mut BTreeMap<K, u32>, key: K, change: i32) {
    match counts.get(&key).unwrap_or(&0).wrapping_add_signed(change) {
        0 => counts.remove(&key),
        count => counts.insert(key, count),
    };
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.slots[id.0 as usize].node
    }
}

impl Index<BlockId> for Graph {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.0 as usize].0
    }
}
