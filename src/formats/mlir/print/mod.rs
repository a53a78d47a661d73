//! A graph as MLIR: StableHLO in the pretty form that JAX prints, and the other dialects in generic form.

mod attrs;
mod names;
mod pretty;

use std::collections::HashSet;

pub use attrs::string_text;
pub(super) use attrs::{opaque_attr_text, symbol_text};
use names::Names;

use super::dense::dense_text;
use super::quantized;
use super::types::{tensor_text, type_text};
use stepfold_base::diagnostic::Span;
use stepfold_base::limits::MAX_TEXT_BYTES;
use stepfold_dialects::{Quantization, is_quantized};
use stepfold_ir::{
    BlockId, Function, Graph, Node, NodeId, Type, in_dependency_order, live_functions, live_nodes, live_nodes_within,
    structural,
};
use stepfold_ops::Attr;
use stepfold_tensor::Tensor;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Printed {
    pub text: String,
    /// The bytes that define each parameter and each node that the text shows. An op's span covers its regions.
    pub spans: Vec<(NodeId, Span)>,
}

/// The live part of a tensor program. A value keeps its name for as long as its node does.
/// Weights are only named if they would make the text too long to read back, or if a model's file holds them better.
pub fn print(graph: &Graph) -> Printed {
    // A byte takes two digits.
    let most_bytes = if crate::onnx::is_model(graph) { 4 << 20 } else { MAX_TEXT_BYTES as u64 / 2 };
    let blocks = graph.functions.iter().flat_map(|function| &function.blocks);
    let nodes = blocks.flat_map(|&block| live_nodes_within(graph, block));
    let values = nodes.filter_map(|id| graph[id].attrs.get("value")?.as_tensor());
    let bytes: u64 = values.map(|value| (value.given().unwrap_or(value.len()) * value.dtype().bytes()) as u64).sum();
    print_module(graph, if bytes > most_bytes { Weights::Named } else { Weights::SpeltOut })
}

/// [`print`] for a person to read. A weight is only named, as `dense_resource<weight_0>`, so the text cannot be run.
pub fn print_without_weights(graph: &Graph) -> Printed {
    print_module(graph, Weights::Named)
}

fn print_module(graph: &Graph, weights: Weights) -> Printed {
    let mut printer = MlirPrinter { graph, names: Names::new(graph), weights, out: Printed::default(), depth: 0 };
    for declaration in &graph.declarations {
        printer.write(&format!("{declaration}\n"));
    }
    for at in live_functions(graph) {
        printer.function(&graph.functions[at]);
    }
    printer.out
}

/// One op's text, without its weight or a look at the rest of the program.
/// `written` holds the names that other values have.
pub fn node_text(graph: &Graph, id: NodeId, written: &HashSet<String>) -> String {
    let mut printer = MlirPrinter {
        graph,
        names: Names::apart(graph, written),
        weights: Weights::Named,
        out: Printed::default(),
        depth: 0,
    };
    printer.node(id);
    printer.out.text
}

/// How a use of a value is written, as for [`node_text`].
pub fn value_text(graph: &Graph, id: NodeId, written: &HashSet<String>) -> String {
    Names::apart(graph, written).of(id)
}

#[derive(Clone, Copy, PartialEq)]
enum Weights {
    SpeltOut,
    Named,
}

struct MlirPrinter<'g> {
    graph: &'g Graph,
    names: Names<'g>,
    weights: Weights,
    out: Printed,
    depth: usize,
}

fn joined(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

impl MlirPrinter<'_> {
    fn write(&mut self, text: &str) {
        self.out.text.push_str(text);
    }

    fn new_line(&mut self) {
        self.out.text.push('\n');
        self.out.text.extend(std::iter::repeat_n("  ", self.depth));
    }

    fn values(&self, ids: &[NodeId]) -> String {
        joined(ids.iter().map(|&id| self.names.of(id)))
    }

    fn ty(&self, id: NodeId) -> &Type {
        self.names.type_of(id)
    }

    fn types(&self, ids: &[NodeId]) -> String {
        joined(ids.iter().map(|&id| quantized::text(self.ty(id), Quantization::of(self.graph, id))))
    }

    /// ` : (operands) -> results`.
    fn function_type(&self, node: &Node) -> String {
        let text = |(at, ty): (usize, &Type)| quantized::text(ty, Quantization::of_result(node, at));
        let results = match &node.ty {
            Type::Tuple(types) if types.len() == 1 => text((0, &types[0])),
            Type::Tuple(types) => format!("({})", joined(types.iter().enumerate().map(text))),
            ty => text((0, ty)),
        };
        format!(" : ({}) -> {results}", self.types(&node.args))
    }

    fn function(&mut self, function: &Function) {
        let is_private = function.attrs.text("sym_visibility") == "private";
        self.write(&format!(
            "func.func {}{}",
            if is_private { "private " } else { "" },
            attrs::symbol_text(&function.name)
        ));
        let Some(&body) = function.blocks.first() else {
            let [params, results] =
                [&function.params, &function.results].map(|types| joined(types.iter().map(type_text)));
            return self.write(&format!("({params}) -> ({results})\n"));
        };
        let nodes = self.enter(body);
        self.params(&self.graph[body].params);
        match &self.graph[body].controls[..] {
            [] => {}
            results @ [_] => self.write(&format!(" -> {}", self.types(results))),
            results => self.write(&format!(" -> ({})", self.types(results))),
        }
        self.write(" {");
        self.body(body, &nodes, "return");
        self.write("\n");
    }

    /// Names the block's values, and returns the nodes that get a line. [`MlirPrinter::body`] must follow.
    fn enter(&mut self, block: BlockId) -> Vec<NodeId> {
        let mut nodes = live_nodes(self.graph, block);
        if nodes.iter().any(|&id| self.graph[id].is("onnx.Constant")) {
            // A model lists all of its weights first. Each reads better beside the layer that uses it.
            nodes.sort_by_key(|&id| self.graph[id].is("onnx.Constant"));
            nodes = in_dependency_order(self.graph, block, &nodes);
        }
        nodes.retain(|&id| !matches!(&*self.graph[id].op, structural::COPY | structural::RESULT));
        self.names.enter(block, &nodes);
        nodes
    }

    /// `(%x: type, …)`.
    fn params(&mut self, params: &[NodeId]) {
        self.write("(");
        for (at, &id) in params.iter().enumerate() {
            self.write(if at > 0 { ", " } else { "" });
            let start = self.out.text.len();
            self.write(&format!("{}: {}", self.names.of(id), self.types(&[id])));
            self.out.spans.push((id, Span::new(start, self.out.text.len())));
        }
        self.write(")");
    }

    /// All from the opening brace on.
    fn body(&mut self, block: BlockId, nodes: &[NodeId], terminator: &str) {
        self.depth += 1;
        for &id in nodes {
            self.new_line();
            self.node(id);
        }
        self.new_line();
        let results = &self.graph[block].controls;
        let (values, types) = (self.values(results), self.types(results));
        self.write(&match terminator {
            "return" | "stablehlo.return" if results.is_empty() => terminator.to_owned(),
            "return" | "stablehlo.return" => format!("{terminator} {values} : {types}"),
            _ => format!("\"{terminator}\"({values}) : ({types}) -> ()"),
        });
        self.depth -= 1;
        self.new_line();
        self.write("}");
        self.names.leave();
    }

    /// The node with a name in place of its weight, if it has one and that is how this text shows it.
    fn with_weight_named(&self, node: &Node) -> Option<Node> {
        let value = node.attrs.get("value")?.as_tensor().filter(|_| self.weights == Weights::Named)?;
        let weight = self.graph.constants.weight(value)?;
        let text = if weight.is_splat() {
            dense_text(&Tensor::scalar(value.dtype(), value.get(0)), &value.ty())
        } else {
            format!("dense_resource<weight_{}> : {}", weight.id, tensor_text(&value.ty()))
        };
        Some(Node { attrs: node.attrs.clone().with("value", Attr::Opaque(text.into())), ..node.clone() })
    }

    fn node(&mut self, id: NodeId) {
        let named = self.with_weight_named(&self.graph[id]);
        let node = named.as_ref().unwrap_or(&self.graph[id]);
        let start = self.out.text.len();
        let at = self.out.spans.len();
        self.out.spans.push((id, Span::default()));
        self.write(&self.names.definition(id));
        if is_quantized(node) || !self.pretty(node) {
            self.generic(node);
        }
        self.out.spans[at].1 = Span::new(start, self.out.text.len());
        // Outside an executor island, the order of the lines is all that a control edge can be.
        if !node.after.is_empty() {
            self.write(&format!(" // after {}", joined(node.after.iter().map(|&id| self.names.label(id)))));
        }
    }

    fn generic(&mut self, node: &Node) {
        self.write(&format!("{}({})", attrs::string_text(&node.op), self.values(&node.args)));
        let dictionary = attrs::dictionary(node, |_| true);
        if node.regions.is_empty() {
            return self.write(&(dictionary + &self.function_type(node)));
        }
        for (at, &region) in node.regions.iter().enumerate() {
            self.write(if at == 0 { " ({" } else { ", {" });
            let (nodes, block) = (self.enter(region), &self.graph[region]);
            if !block.params.is_empty() {
                self.new_line();
                self.write("^bb0");
                self.params(&block.params);
                self.write(":");
            }
            self.body(region, &nodes, if block.kind.is_empty() { "stablehlo.return" } else { &block.kind });
        }
        self.write(&format!("){dictionary}{}", self.function_type(node)));
    }
}
