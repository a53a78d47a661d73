//! The parts of a tensor program, as its MLIR shows them.

use super::Outline;
use crate::rewriting::graph_site;
use crate::rewriting::snapshot::Snapshot;
use crate::rewriting::view::numbers::clipped;
use stepfold_formats::program::Printed;
use stepfold_ir::{BlockId, Graph, NodeId, Type, structural};
use stepfold_ops::{Attr, Class};
use stepfold_protocol::rewriting::{Role, Site};
use stepfold_tensor::TensorType;

/// The attributes that tell most about a node, each with the word before it.
const TELLING: [(&str, &str); 9] = [
    ("callee", "@"),
    ("comparison_direction", ""),
    ("dimensions", "over "),
    ("iota_dimension", "axis "),
    ("permutation", ""),
    ("perm", ""),
    ("window_dimensions", "window "),
    ("ksize", "window "),
    ("kernel_shape", "window "),
];

pub struct TensorOutline;

impl Outline for TensorOutline {
    fn print(&self, graph: &Graph) -> Printed {
        stepfold_formats::mlir::print_without_weights(graph)
    }

    fn reachable(&self, _: &Graph, blocks: &[BlockId]) -> Vec<BlockId> {
        blocks.to_vec()
    }

    fn live_nodes(&self, graph: &Graph, block: BlockId) -> Vec<NodeId> {
        [graph[block].params.clone(), stepfold_ir::live_nodes(graph, block)].concat()
    }

    fn bodies(&self, graph: &Graph, id: NodeId) -> Vec<BlockId> {
        let callees = stepfold_ir::callees(&graph[id]);
        let called = callees.iter().filter_map(|name| graph.function(name)?.blocks.first());
        graph[id].regions.iter().chain(called).copied().collect()
    }

    fn other_dependencies(&self, graph: &Graph, id: NodeId) -> (Vec<NodeId>, Vec<NodeId>) {
        let node = &graph[id];
        (node.after.clone(), stepfold_ir::dependencies(graph, id).split_off(node.args.len() + node.after.len()))
    }

    fn name(&self, program: &Snapshot, id: NodeId) -> String {
        let node = &program.graph[id];
        match &node.name {
            Some(name) if node.is(structural::PARAMETER) => name.to_string(),
            Some(name) => format!("%{name}"),
            None if node.is(structural::RESULT) => format!("{}#{}", program.name(program.producer(id)), node.aux_int),
            None => format!("%v{}", id.0),
        }
    }

    fn op(&self, program: &Snapshot, id: NodeId) -> String {
        program.graph[program.producer(id)].op.to_string()
    }

    fn details(&self, program: &Snapshot, id: NodeId) -> Vec<String> {
        let node = &program.graph[id];
        if node.is(structural::PARAMETER) {
            return Vec::new();
        }
        let telling = TELLING.iter().filter_map(|(name, lead)| Some(format!("{lead}{}", node.attrs.get(name)?)));
        // ONNX's Conv may leave its window to the weights' shape.
        let telling = telling.filter(|part| part != "window []");
        let mut parts = Vec::from_iter(telling);
        // A constant inside a reducer has no traced value, so its cells stay empty.
        if let Some(Attr::Tensor(value)) = node.attrs.get("value").filter(|_| program.value(id).is_empty()) {
            parts.push(clipped(&format!("= {value:.4}"), 24));
        }
        parts
    }

    fn role(&self, graph: &Graph, id: NodeId) -> Role {
        let node = &graph[id];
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

    fn short_type(&self, graph: &Graph, id: NodeId) -> String {
        match &graph[id].ty {
            Type::Tensor(ty) => short_tensor_type(ty),
            Type::Opaque(text) => text.to_string(),
            Type::Tuple(_) => "tuple".to_owned(),
            Type::Custom(_) | Type::Unknown => "?".to_owned(),
        }
    }

    fn full_type(&self, graph: &Graph, id: NodeId) -> String {
        let in_words = |ty: &Type| ty.as_tensor().map_or_else(|| self.short_type(graph, id), ToString::to_string);
        match &graph[id].ty {
            Type::Tuple(types) => types.iter().map(in_words).collect::<Vec<_>>().join("\n"),
            ty => in_words(ty),
        }
    }

    fn help(&self, graph: &Graph, site: Site) -> Option<&'static str> {
        Some(match &**graph_site(site).op(graph) {
            structural::PARAMETER => "An argument.",
            op => {
                stepfold_dialects::find(op).map_or("stepfold does not know this op, so it has no value.", |op| op.doc)
            }
        })
    }
}

fn short_tensor_type(ty: &TensorType) -> String {
    let abbreviations = [("bfloat", "bf"), ("float", "f"), ("uint", "u"), ("int", "i"), ("complex", "c")];
    let dtype = abbreviations.iter().fold(ty.dtype.name().to_owned(), |name, (long, short)| name.replace(long, short));
    let Some(dims) = &ty.dims else { return format!("{dtype}[*]") };
    let sizes: Vec<String> = dims.iter().map(|dim| dim.map_or("?".to_owned(), |size| size.to_string())).collect();
    if sizes.is_empty() { dtype } else { format!("{dtype}[{}]", sizes.join(",")) }
}
