//! The parts of a Go function, as a dump of the compiler shows them.

use std::cell::OnceCell;

use super::Outline;
use crate::languages;
use crate::rewriting::graph_site;
use crate::rewriting::snapshot::Snapshot;
use stepfold_formats::program::Printed;
use stepfold_go::{self as go, Target};
use stepfold_ir::{BlockId, Graph, NodeId};
use stepfold_protocol::rewriting::{Role, Site};

#[derive(Default)]
pub struct GoOutline {
    numbers: OnceCell<Vec<u64>>,
    is_live: OnceCell<Vec<bool>>,
}

/// A value's auxint and aux, as a dump prints them.
pub fn brackets(graph: &Graph, id: NodeId) -> String {
    go::node_brackets(Target::of(graph), &graph[id]).concat().trim_start().to_owned()
}

pub fn block_brackets(graph: &Graph, id: BlockId) -> String {
    go::block_brackets(Target::of(graph), &graph[id]).concat().trim_start().to_owned()
}

impl Outline for GoOutline {
    fn print(&self, graph: &Graph) -> Printed {
        languages::print(graph)
    }

    fn reachable(&self, graph: &Graph, blocks: &[BlockId]) -> Vec<BlockId> {
        let is_reachable = go::reachable_blocks(graph);
        blocks.iter().copied().filter(|block| is_reachable[block.0 as usize]).collect()
    }

    fn live_nodes(&self, graph: &Graph, block: BlockId) -> Vec<NodeId> {
        let is_live = self.is_live.get_or_init(|| go::live_values(graph));
        go::schedule(graph, block).into_iter().filter(|id| is_live[id.0 as usize]).collect()
    }

    fn bodies(&self, _: &Graph, _: NodeId) -> Vec<BlockId> {
        Vec::new()
    }

    fn other_dependencies(&self, _: &Graph, _: NodeId) -> (Vec<NodeId>, Vec<NodeId>) {
        Default::default()
    }

    fn name(&self, program: &Snapshot, id: NodeId) -> String {
        format!("v{}", self.numbers.get_or_init(|| go::value_numbers(&program.graph))[id.0 as usize])
    }

    fn op(&self, Snapshot { graph, .. }: &Snapshot, id: NodeId) -> String {
        format!("{} {}", graph[id].op, brackets(graph, id)).trim_end().to_owned()
    }

    fn details(&self, Snapshot { graph, values, .. }: &Snapshot, id: NodeId) -> Vec<String> {
        let block = (graph.block_count() > 1).then(|| format!("in {}", graph.block_name(graph.block_of(id))));
        let flags = values.flags(graph, id).map(|flags| format!("= {flags}"));
        [brackets(graph, id)].into_iter().chain(block).chain(flags).collect()
    }

    fn role(&self, graph: &Graph, id: NodeId) -> Role {
        match &*graph[id].op {
            "Arg" | "ArgIntReg" | "ArgFloatReg" => Role::Input,
            _ if graph[id].args.is_empty() => Role::Constant,
            _ => Role::Other,
        }
    }

    fn short_type(&self, graph: &Graph, id: NodeId) -> String {
        graph[id].ty.to_string()
    }

    fn full_type(&self, graph: &Graph, id: NodeId) -> String {
        self.short_type(graph, id)
    }

    fn help(&self, graph: &Graph, site: Site) -> Option<&'static str> {
        let (target, op) = (Target::of(graph), graph_site(site).op(graph));
        match site {
            Site::Node(_) => target.op(op)?.help(),
            Site::Block(_) => target.block_kind(op)?.help(),
        }
    }
}
