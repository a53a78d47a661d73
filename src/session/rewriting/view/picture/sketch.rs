//! What a picture holds, before anything has a place.

use std::collections::{BTreeMap, HashSet};

use crate::rewriting::snapshot::Snapshot;
use crate::rewriting::view::numbers::clipped;
use stepfold_ir::{BlockId, NodeId, structural};
use stepfold_protocol::rewriting::{Card, Change, Role, Site};

/// Bodies inside bodies. Deeper ones stay folded, which also ends a function that calls itself.
const DEEPEST: usize = 6;
/// Calls are open from the start, until the sketch has this many items.
const ROOM_FOR_CALLS: usize = 60;
/// Bodies that the user did not open stay folded past this many items, however often their function is called.
const ROOM_FOR_BODIES: usize = 20_000;
pub const LONGEST_TEXT: usize = 36;
const LONGEST_NAME: usize = 16;

#[derive(Clone, Default)]
pub struct Item {
    pub card: Card,
    /// The key of the card that holds it, or nothing.
    pub parent: String,
    pub links: Vec<Link>,
}

#[derive(Clone, Default)]
pub struct Link {
    pub from: String,
    pub label: String,
    pub change: Change,
    pub is_control: bool,
    pub is_fusable: bool,
}

struct Sketcher<'a> {
    program: &'a Snapshot,
    open: &'a BTreeMap<String, bool>,
    /// The blocks that hold a wanted node, at any depth.
    leads_to_wanted: HashSet<BlockId>,
    room_for_calls: usize,
    items: Vec<Item>,
    /// The calls whose bodies are being drawn, the outermost first.
    calls: Vec<NodeId>,
}

/// The entry function, with the bodies open that the user opened or that hold one of `wanted`.
pub fn sketch(program: &Snapshot, open: &BTreeMap<String, bool>, wanted: &[Site], is_model: bool) -> Vec<Item> {
    let room_for_calls = if is_model { 0 } else { ROOM_FOR_CALLS };
    let mut sketcher = Sketcher {
        program,
        open,
        leads_to_wanted: holders(program, wanted),
        room_for_calls,
        items: Vec::new(),
        calls: Vec::new(),
    };
    for block in program.entry_blocks() {
        sketcher.block(block, "", 0);
    }
    sketcher.items
}

fn holders(program: &Snapshot, wanted: &[Site]) -> HashSet<BlockId> {
    let graph = &program.graph;
    let nodes = wanted.iter().filter_map(|&site| program.node(site));
    let mut blocks: HashSet<BlockId> = nodes.map(|id| graph.block_of(id)).collect();
    let owners: Vec<(BlockId, BlockId)> = (0..graph.node_count() as u32)
        .map(NodeId)
        .flat_map(|id| program.bodies(id).into_iter().map(move |body| (body, graph.block_of(id))))
        .collect();
    for _ in 0..DEEPEST {
        let outer: Vec<BlockId> =
            owners.iter().filter(|owner| blocks.contains(&owner.0)).map(|owner| owner.1).collect();
        blocks.extend(outer);
    }
    blocks
}

impl Sketcher<'_> {
    fn block(&mut self, block: BlockId, parent: &str, depth: usize) {
        for id in self.program.shown_nodes(block) {
            self.node(id, parent, depth);
        }
        self.ending(block, parent);
    }

    fn node(&mut self, id: NodeId, parent: &str, depth: usize) {
        let (program, node, key) = (self.program, &self.program.graph[id], node_key(parent, id));
        let bodies = if depth < DEEPEST { program.bodies(id) } else { Vec::new() };
        let is_open = (!bodies.is_empty()).then(|| {
            let holds_wanted = bodies.iter().any(|body| self.leads_to_wanted.contains(body));
            let room = if holds_wanted { ROOM_FOR_BODIES } else { self.room_for_calls };
            self.open.get(&key).copied().unwrap_or((holds_wanted || node.regions.is_empty()) && self.items.len() < room)
        });
        let mut links: Vec<Link> = node.args.iter().map(|&arg| self.link(parent, arg)).collect();
        let (after, captured) = program.outline.other_dependencies(&program.graph, id);
        let control = |id| Link { is_control: true, label: String::new(), ..self.link(parent, id) };
        links.extend(after.into_iter().map(control).chain(captured.into_iter().map(|id| self.link(parent, id))));
        let is_parameter = node.is(structural::PARAMETER);
        let card = Card {
            key: key.clone(),
            site: Some(Site::Node(id.0)),
            title: clipped(&if is_parameter { program.name(id) } else { node.op.to_string() }, LONGEST_TEXT),
            name: if is_parameter { String::new() } else { clipped(&program.name(id), LONGEST_NAME) },
            detail: clipped(&program.detail(id), LONGEST_TEXT),
            role: program.role(id),
            is_open,
            calls: self.calls.iter().map(|call| call.0).collect(),
            ..Card::default()
        };
        self.items.push(Item { card, parent: parent.to_owned(), links });
        if is_open == Some(true) {
            let outer_calls = self.calls.len();
            self.calls.extend((bodies.len() > node.regions.len()).then_some(id));
            bodies.into_iter().for_each(|body| self.block(body, &key, depth + 1));
            self.calls.truncate(outer_calls);
        }
    }

    fn ending(&mut self, id: BlockId, parent: &str) {
        let (program, block) = (self.program, &self.program.graph[id]);
        let mut links: Vec<Link> = block.controls.iter().map(|&value| self.link(parent, value)).collect();
        let mut card =
            Card { key: block_key(parent, id), role: Role::Exit, title: "return".to_owned(), ..Card::default() };
        if program.has_basic_blocks() {
            let name = |&block: &BlockId| program.graph.block_name(block);
            let successors: Vec<String> = block.succs.iter().map(name).collect();
            let arrow = if successors.is_empty() { "" } else { " -> " };
            card.detail = clipped(&format!("{}{arrow}{}", name(&id), successors.join(" ")), LONGEST_TEXT);
            (card.title, card.site) = (block.kind.to_string(), Some(Site::Block(id.0)));
            let jump = |&from| Link { from: block_key(parent, from), is_control: true, ..Link::default() };
            links.extend(block.preds.iter().map(jump));
        }
        self.items.push(Item { card, parent: parent.to_owned(), links });
    }

    fn link(&self, parent: &str, value: NodeId) -> Link {
        let (program, label) = (self.program, clipped(&self.program.short_type(value), LONGEST_TEXT));
        Link { from: node_key(parent, program.producer(value)), is_control: label == "mem", label, ..Link::default() }
    }
}

pub fn node_key(parent: &str, id: NodeId) -> String {
    format!("{parent}/{}", id.0)
}

fn block_key(parent: &str, id: BlockId) -> String {
    format!("{parent}/b{}", id.0)
}
