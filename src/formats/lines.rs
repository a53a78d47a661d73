//! Single lines of a program, each printed at the cost of that line alone.

use std::collections::HashSet;

use super::{go, mlir};
use stepfold_ir::go::value_numbers;
use stepfold_ir::{BlockId, Graph, Language, NodeId, live_nodes_within, structural};

/// Names values as a print of the whole program does, at any step of one rewrite.
pub struct Lines {
    /// The names that the source gave.
    written: HashSet<String>,
    /// For Go.
    numbers: Vec<u64>,
}

impl Lines {
    /// `last` is the program after the last step, which holds every node that there was.
    pub fn new(last: &Graph) -> Lines {
        let nodes = (0..last.node_count() as u32).map(|id| &last[NodeId(id)]);
        let written = nodes.filter_map(|node| node.name.as_deref()).map(str::to_owned).collect();
        Lines { written, numbers: value_numbers(last) }
    }

    /// The text of each of these nodes that has one. A node in a region of another is a part of that one's text.
    pub fn of_nodes(&self, graph: &Graph, ids: &[NodeId]) -> Vec<String> {
        let present = ids.iter().copied().filter(|&id| !graph[id].is(structural::INVALID));
        if graph.language != Language::Tensor {
            return present.map(|id| go::value_text(graph, &self.numbers, id)).collect();
        }
        let regions = ids.iter().flat_map(|&id| &graph[id].regions);
        let inner: HashSet<NodeId> = regions.flat_map(|&region| live_nodes_within(graph, region)).collect();
        let has_line = |id: &NodeId| {
            !inner.contains(id)
                && !matches!(&*graph[*id].op, structural::COPY | structural::RESULT | structural::PARAMETER)
        };
        present.filter(has_line).map(|id| mlir::node_text(graph, id, &self.written)).collect()
    }

    /// How a block of a Go function ends. A rule changes no ending in a tensor program.
    pub fn of_ending(&self, graph: &Graph, block: BlockId) -> Option<String> {
        (graph.language != Language::Tensor).then(|| go::ending_text(graph, &self.numbers, block))
    }

    /// How a use of the value is written.
    pub fn name(&self, graph: &Graph, id: NodeId) -> String {
        match graph.language {
            Language::Tensor => mlir::value_text(graph, id, &self.written),
            Language::Go(_) => format!("v{}", self.numbers[id.0 as usize]),
        }
    }
}
