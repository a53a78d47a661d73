//! A program at one step, with its values, and what the workspace calls its parts.

use std::cell::OnceCell;
use std::rc::Rc;

use super::outline::{self, Outline};
use super::values::Values;
use stepfold_base::diagnostic::Span;
use stepfold_formats::program::Printed;
use stepfold_ir::{BlockId, Graph, NodeId, structural};
use stepfold_protocol::rewriting::{Place, Role, Site};
use stepfold_tensor::Tensor;

pub struct Snapshot {
    pub graph: Graph,
    pub values: Rc<Values>,
    pub outline: Box<dyn Outline>,
    printed: OnceCell<Printed>,
}

impl Snapshot {
    pub fn new(graph: Graph, inputs: &[Option<Tensor>]) -> Snapshot {
        let values = Rc::new(Values::new(&graph, inputs, None));
        Snapshot::with_values(graph, values)
    }

    pub fn with_values(graph: Graph, values: Rc<Values>) -> Snapshot {
        Snapshot { values, outline: outline::of(&graph), graph, printed: OnceCell::new() }
    }

    pub fn has_basic_blocks(&self) -> bool {
        self.graph.language.has_basic_blocks()
    }

    /// Weights are only named.
    pub fn printed(&self) -> &Printed {
        self.printed.get_or_init(|| self.outline.print(&self.graph))
    }

    pub fn value(&self, id: NodeId) -> Vec<Tensor> {
        self.values.of(&self.graph, id)
    }

    /// The site's node, if it is one that exists by now.
    pub fn node(&self, site: Site) -> Option<NodeId> {
        let Site::Node(id) = site else { return None };
        ((id as usize) < self.graph.node_count() && !self.graph[NodeId(id)].is(structural::INVALID))
            .then_some(NodeId(id))
    }

    pub fn block(&self, site: Site) -> Option<BlockId> {
        let Site::Block(id) = site else { return None };
        (self.has_basic_blocks() && (id as usize) < self.graph.block_count()).then_some(BlockId(id))
    }

    /// The op that computes a value, behind copies and the choice of one result.
    pub fn producer(&self, id: NodeId) -> NodeId {
        let id = self.graph.source(id);
        match self.graph[id].args[..] {
            [op] if self.graph[id].is(structural::RESULT) => self.graph.source(op),
            _ => id,
        }
    }

    /// The node of a picture that stands for a site.
    pub fn shown_as(&self, site: Site) -> Site {
        self.node(site).map_or(site, |id| Site::Node(self.producer(id).0))
    }

    pub fn entry_blocks(&self) -> Vec<BlockId> {
        let entry = self.graph.functions.get(self.graph.entry);
        entry.map(|function| self.outline.reachable(&self.graph, &function.blocks)).unwrap_or_default()
    }

    /// The regions of an op, or the functions that it calls.
    pub fn bodies(&self, id: NodeId) -> Vec<BlockId> {
        self.outline.bodies(&self.graph, id)
    }

    /// The block's live nodes, less those that only give the graph its structure.
    pub fn shown_nodes(&self, block: BlockId) -> Vec<NodeId> {
        let mut nodes = self.outline.live_nodes(&self.graph, block);
        nodes.retain(|&id| self.producer(id) == id);
        nodes
    }

    /// The shown nodes of the entry function and of all that it runs, and the blocks of a Go function.
    pub fn shown_sites(&self) -> Vec<Site> {
        let (mut blocks, mut sites) = (self.entry_blocks(), Vec::new());
        let mut seen: std::collections::HashSet<BlockId> = blocks.iter().copied().collect();
        let mut next = 0;
        while let Some(&block) = blocks.get(next) {
            for id in self.shown_nodes(block) {
                blocks.extend(self.bodies(id).into_iter().filter(|&body| seen.insert(body)));
                sites.push(Site::Node(id.0));
            }
            sites.extend(self.has_basic_blocks().then_some(Site::Block(block.0)));
            next += 1;
        }
        sites
    }

    /// As the printed program calls it.
    pub fn name(&self, id: NodeId) -> String {
        self.outline.name(self, id)
    }

    /// Such as `%0 = tf.Relu`.
    pub fn title(&self, site: Site) -> String {
        match (self.node(site), self.block(site)) {
            (Some(id), _) if self.graph[id].is(structural::PARAMETER) => self.name(id),
            (Some(id), _) => format!("{} = {}", self.name(id), self.outline.op(self, id)),
            (_, Some(block)) => format!("{}: {}", self.graph.block_name(block), self.graph[block].kind),
            (None, None) => "a removed value".to_owned(),
        }
    }

    /// The line under a node's op.
    pub fn detail(&self, id: NodeId) -> String {
        let mut parts = self.outline.details(self, id);
        parts.retain(|part| !part.is_empty());
        parts.join(" ")
    }

    pub fn role(&self, id: NodeId) -> Role {
        self.outline.role(&self.graph, id)
    }

    /// The node as an op of the Reduce workspace, on the values that it reads within these calls, or else last.
    pub fn steppable(&self, calls: &[NodeId], id: NodeId) -> Option<stepfold_ops::Steppable> {
        let operand = |&arg: &NodeId| self.values.of_call(&self.graph, calls, arg).pop();
        let operands: Option<Vec<Tensor>> = self.graph[id].args.iter().map(operand).collect();
        stepfold_exec::as_op_def(&self.graph, id, &operands?)
    }

    pub fn is_reduction(&self, id: NodeId) -> bool {
        matches!(self.role(id), Role::Reduction | Role::PointwiseReduction | Role::Window)
            && self.steppable(&[], id).is_some()
    }

    /// Such as `f32[2,?]` or `uint64`.
    pub fn short_type(&self, id: NodeId) -> String {
        self.outline.short_type(&self.graph, id)
    }

    /// Where `text` defines each node, given the spans in bytes.
    pub fn places(&self, text: &str, spans: &[(NodeId, Span)]) -> Vec<Place> {
        const MOST_PLACED: usize = 5000;
        let spans = &spans[..spans.len().min(MOST_PLACED)];
        let mut offsets: Vec<usize> = spans.iter().flat_map(|(_, span)| [span.start, span.end]).collect();
        offsets.sort_unstable();
        // One pass over the text gives each offset its position in UTF-16 units and its line.
        let (mut byte, mut units, mut line) = (0, 0, 1);
        let positions: Vec<(usize, usize)> = (offsets.iter())
            .map(|&offset| {
                let passed = &text[byte..text.floor_char_boundary(offset)];
                (byte, units) = (byte + passed.len(), units + passed.encode_utf16().count());
                line += passed.matches('\n').count();
                (units, line)
            })
            .collect();
        let position = |offset| positions[offsets.partition_point(|&other| other < offset)];
        let place = |&(id, span): &(NodeId, Span)| Place {
            site: Site::Node(id.0),
            range: (position(span.start).0, position(span.end).0),
            line: position(span.start).1,
            reduction: self.is_reduction(id).then(|| self.graph[id].op.to_string()),
        };
        spans.iter().map(place).collect()
    }
}
