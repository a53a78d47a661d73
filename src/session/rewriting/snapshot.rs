//! A program at one step, with its values, and what the workspace calls its parts.

use std::cell::OnceCell;
use std::rc::Rc;

use super::values::Values;
use super::view::numbers::clipped;
use crate::languages;
use stepfold_base::diagnostic::Span;
use stepfold_formats::program::Printed;
use stepfold_go::{self as go, Target};
use stepfold_ir::{BlockId, Graph, NodeId, Type, structural};
use stepfold_ops::{Attr, Class};
use stepfold_protocol::rewriting::{Place, Role, Site};
use stepfold_tensor::{Tensor, TensorType};

pub struct Snapshot {
    pub graph: Graph,
    pub values: Rc<Values>,
    printed: OnceCell<Printed>,
    /// Of a Go function: each node's number, and whether a dump would show it.
    go_facts: OnceCell<(Vec<u64>, Vec<bool>)>,
}

impl Snapshot {
    pub fn new(graph: Graph, inputs: &[Option<Tensor>]) -> Snapshot {
        let values = Rc::new(Values::new(&graph, inputs, None));
        Snapshot::with_values(graph, values)
    }

    pub fn with_values(graph: Graph, values: Rc<Values>) -> Snapshot {
        Snapshot { values, graph, printed: OnceCell::new(), go_facts: OnceCell::new() }
    }

    pub fn is_go(&self) -> bool {
        !self.graph.language.is_tensor()
    }

    /// Weights are only named, so this costs the same however large they are.
    pub fn printed(&self) -> &Printed {
        self.printed.get_or_init(|| {
            if self.is_go() {
                languages::print(&self.graph)
            } else {
                stepfold_formats::mlir::print_without_weights(&self.graph)
            }
        })
    }

    fn go_facts(&self) -> &(Vec<u64>, Vec<bool>) {
        self.go_facts.get_or_init(|| (go::value_numbers(&self.graph), go::live_values(&self.graph)))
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
        (self.is_go() && (id as usize) < self.graph.block_count()).then_some(BlockId(id))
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
        let blocks = self.graph.functions.get(self.graph.entry).into_iter().flat_map(|function| &function.blocks);
        let reachable = self.is_go().then(|| go::reachable_blocks(&self.graph));
        blocks.copied().filter(|block| reachable.as_ref().is_none_or(|reachable| reachable[block.0 as usize])).collect()
    }

    /// The regions of an op, or the functions that it calls.
    pub fn bodies(&self, id: NodeId) -> Vec<BlockId> {
        if self.is_go() {
            return Vec::new();
        }
        let callees = stepfold_ir::callees(&self.graph[id]);
        let called = callees.iter().filter_map(|name| self.graph.function(name)?.blocks.first());
        self.graph[id].regions.iter().chain(called).copied().collect()
    }

    /// The block's live nodes, less those that only give the graph its structure.
    pub fn shown_nodes(&self, block: BlockId) -> Vec<NodeId> {
        let mut nodes = match self.is_go() {
            true => {
                go::schedule(&self.graph, block).into_iter().filter(|id| self.go_facts().1[id.0 as usize]).collect()
            }
            false => [self.graph[block].params.clone(), stepfold_ir::live_nodes(&self.graph, block)].concat(),
        };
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
            sites.extend(self.is_go().then_some(Site::Block(block.0)));
            next += 1;
        }
        sites
    }

    /// As the printed program calls it.
    pub fn name(&self, id: NodeId) -> String {
        if self.is_go() {
            return format!("v{}", self.go_facts().0[id.0 as usize]);
        }
        let node = &self.graph[id];
        match &node.name {
            Some(name) if node.is(structural::PARAMETER) => name.to_string(),
            Some(name) => format!("%{name}"),
            None if node.is(structural::RESULT) => format!("{}#{}", self.name(self.producer(id)), node.aux_int),
            None => format!("%v{}", id.0),
        }
    }

    /// Such as `%0 = tf.Relu`.
    pub fn title(&self, site: Site) -> String {
        match (self.node(site), self.block(site)) {
            (Some(id), _) if self.graph[id].is(structural::PARAMETER) => self.name(id),
            (Some(id), _) if self.is_go() => {
                format!("{} = {} {}", self.name(id), self.graph[id].op, self.aux(id)).trim_end().to_owned()
            }
            (Some(id), _) => format!("{} = {}", self.name(id), self.graph[self.producer(id)].op),
            (_, Some(block)) => format!("{}: {}", self.graph.block_name(block), self.graph[block].kind),
            (None, None) => "a removed value".to_owned(),
        }
    }

    /// A Go value's brackets, as a dump prints them.
    pub fn aux(&self, id: NodeId) -> String {
        in_one_line(go::node_brackets(Target::of(&self.graph), &self.graph[id]))
    }

    /// Those of a block's ending.
    pub fn block_aux(&self, id: BlockId) -> String {
        in_one_line(go::block_brackets(Target::of(&self.graph), &self.graph[id]))
    }

    /// The line under a node's op: what sets it apart from others of its op.
    pub fn detail(&self, id: NodeId) -> String {
        const TELLING: [(&str, &str); 7] = [
            ("callee", "@"),
            ("comparison_direction", ""),
            ("dimensions", "over "),
            ("iota_dimension", "axis "),
            ("permutation", ""),
            ("window_dimensions", "window "),
            ("ksize", "window "),
        ];
        let node = &self.graph[id];
        let mut parts = Vec::new();
        if self.is_go() {
            let is_branching = self.graph.block_count() > 1;
            parts.push(self.aux(id));
            parts.extend(is_branching.then(|| format!("in {}", self.graph.block_name(self.graph.block_of(id)))));
            parts.extend(self.values.flags(&self.graph, id).map(|flags| format!("= {flags}")));
        } else if !node.is(structural::PARAMETER) {
            parts.extend(TELLING.iter().filter_map(|(name, lead)| Some(format!("{lead}{}", node.attrs.get(name)?))));
            // A constant inside a reducer has no traced value, so its cells stay empty.
            if let Some(Attr::Tensor(value)) = node.attrs.get("value").filter(|_| self.value(id).is_empty()) {
                parts.push(clipped(&format!("= {value:.4}"), 24));
            }
        }
        parts.retain(|part| !part.is_empty());
        parts.join(" ")
    }

    pub fn role(&self, id: NodeId) -> Role {
        let node = &self.graph[id];
        if self.is_go() {
            return match &*node.op {
                "Arg" | "ArgIntReg" | "ArgFloatReg" => Role::Input,
                _ if node.args.is_empty() => Role::Constant,
                _ => Role::Other,
            };
        }
        match stepfold_dialects::find(&node.op).map(|op| op.class) {
            _ if node.is(structural::PARAMETER) => Role::Input,
            _ if stepfold_dialects::is_constant(&node.op) => Role::Constant,
            None => Role::Opaque,
            Some(Class::Structure) => Role::Other,
            Some(Class::Pointwise) => Role::Pointwise,
            Some(Class::Reduction) => Role::Reduction,
            Some(Class::PointwiseReduction) => Role::PointwiseReduction,
            Some(Class::Window) => Role::Window,
            Some(Class::Layout) => Role::Layout,
        }
    }

    /// The node as an op of the Reduce workspace, on the values that it reads within these calls, or else last.
    pub fn steppable(&self, calls: &[NodeId], id: NodeId) -> Option<stepfold_ops::Steppable> {
        let operand = |&arg: &NodeId| self.values.of_call(&self.graph, calls, arg).pop();
        let operands: Option<Vec<Tensor>> = self.graph[id].args.iter().map(operand).collect();
        stepfold_exec::as_op_def(&self.graph, id, &operands.filter(|_| !self.is_go())?)
    }

    pub fn is_reduction(&self, id: NodeId) -> bool {
        matches!(self.role(id), Role::Reduction | Role::PointwiseReduction | Role::Window)
            && self.steppable(&[], id).is_some()
    }

    /// Such as `f32[2,?]` or `uint64`.
    pub fn short_type(&self, id: NodeId) -> String {
        match &self.graph[id].ty {
            ty if self.is_go() => ty.to_string(),
            Type::Tensor(ty) => short_tensor_type(ty),
            Type::Opaque(text) => text.to_string(),
            Type::Tuple(_) => "tuple".to_owned(),
            Type::Custom(_) | Type::Unknown => "?".to_owned(),
        }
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

fn in_one_line(brackets: [String; 2]) -> String {
    brackets.concat().trim_start().to_owned()
}

fn short_tensor_type(ty: &TensorType) -> String {
    let abbreviations = [("bfloat", "bf"), ("float", "f"), ("uint", "u"), ("int", "i"), ("complex", "c")];
    let dtype = abbreviations.iter().fold(ty.dtype.name().to_owned(), |name, (long, short)| name.replace(long, short));
    let Some(dims) = &ty.dims else { return format!("{dtype}[*]") };
    let sizes: Vec<String> = dims.iter().map(|dim| dim.map_or("?".to_owned(), |size| size.to_string())).collect();
    if sizes.is_empty() { dtype } else { format!("{dtype}[{}]", sizes.join(",")) }
}
