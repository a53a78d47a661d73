//! What a language must do to show its programs as text, and how tensor programs do it.

use std::collections::HashSet;

use super::mlir::{self, Printed};
use stepfold_ir::{BlockId, Graph, NodeId, Tensors, live_nodes_within, structural};

pub trait Printer {
    /// The live part of a program, as text that can be read back.
    fn print(&self, graph: &Graph) -> Printed;

    /// `last` is the program after the last step of a rewrite, which holds every node that there was.
    fn line_printer(&self, last: &Graph) -> Box<dyn LinePrinter>;
}

/// Prints single lines, each at the cost of that line alone. At any step of one rewrite, it names values as a print
/// of the whole program does.
pub trait LinePrinter {
    /// The text of each of these nodes that has one. A node in a region of another is a part of that one's text.
    fn nodes(&self, graph: &Graph, ids: &[NodeId]) -> Vec<String>;

    /// How a basic block ends.
    fn ending(&self, graph: &Graph, block: BlockId) -> Option<String>;

    /// How a use of the value is written.
    fn name(&self, graph: &Graph, id: NodeId) -> String;
}

impl Printer for Tensors {
    fn print(&self, graph: &Graph) -> Printed {
        mlir::print(graph)
    }

    fn line_printer(&self, last: &Graph) -> Box<dyn LinePrinter> {
        let nodes = (0..last.node_count() as u32).map(|id| &last[NodeId(id)]);
        Box::new(MlirLines { written: nodes.filter_map(|node| node.name.as_deref()).map(str::to_owned).collect() })
    }
}

struct MlirLines {
    /// The names that the source gave.
    written: HashSet<String>,
}

impl LinePrinter for MlirLines {
    fn nodes(&self, graph: &Graph, ids: &[NodeId]) -> Vec<String> {
        const UNPRINTED: [&str; 4] = [structural::INVALID, structural::COPY, structural::RESULT, structural::PARAMETER];
        let regions = ids.iter().flat_map(|&id| &graph[id].regions);
        let inner: HashSet<NodeId> = regions.flat_map(|&region| live_nodes_within(graph, region)).collect();
        let has_line = |id: &NodeId| !inner.contains(id) && !UNPRINTED.contains(&&*graph[*id].op);
        ids.iter().copied().filter(has_line).map(|id| mlir::node_text(graph, id, &self.written)).collect()
    }

    fn ending(&self, _: &Graph, _: BlockId) -> Option<String> {
        None
    }

    fn name(&self, graph: &Graph, id: NodeId) -> String {
        mlir::value_text(graph, id, &self.written)
    }
}
