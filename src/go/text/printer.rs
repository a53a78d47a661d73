//! Go functions as the layers below print them.

use super::print::{ending_text, print, value_text};
use crate::ssa::{Target, value_numbers};
use stepfold_formats::printer::{LinePrinter, Printer};
use stepfold_formats::program::Printed;
use stepfold_ir::{BlockId, Graph, NodeId, structural};

impl Printer for Target {
    fn print(&self, graph: &Graph) -> Printed {
        print(graph)
    }

    fn line_printer(&self, last: &Graph) -> Box<dyn LinePrinter> {
        Box::new(DumpLines { numbers: value_numbers(last) })
    }
}

struct DumpLines {
    numbers: Vec<u64>,
}

impl LinePrinter for DumpLines {
    fn nodes(&self, graph: &Graph, ids: &[NodeId]) -> Vec<String> {
        let present = ids.iter().filter(|&&id| !graph[id].is(structural::INVALID));
        present.map(|&id| value_text(graph, &self.numbers, id)).collect()
    }

    fn ending(&self, graph: &Graph, block: BlockId) -> Option<String> {
        Some(ending_text(graph, &self.numbers, block))
    }

    fn name(&self, _: &Graph, id: NodeId) -> String {
        format!("v{}", self.numbers[id.0 as usize])
    }
}
