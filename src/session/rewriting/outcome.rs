//! How a session's run began and ended, for a lesson to ask about.

use super::history;
use super::snapshot::Snapshot;
use crate::Engine;
use crate::languages::{Format, cost};
use stepfold_protocol::Failure;
use stepfold_protocol::rewriting::{Cost, Role};
use stepfold_tensor::Tensor;

pub struct Outcome {
    /// In the order of the program's parameters.
    pub inputs: Vec<Option<Tensor>>,
    pub before: Vec<Tensor>,
    pub after: Vec<Tensor>,
    pub firings: usize,
    /// Whether the run ended because no rule could fire.
    pub is_finished: bool,
    pub cost: Cost,
    /// What the last program computes with, in order: no inputs, constants or ops inside regions.
    pub ops: Vec<String>,
}

pub fn is_go(program: &str) -> bool {
    Format::of(program.as_bytes()).is_go()
}

pub fn outcome(engine: &mut Engine, session: &str) -> Result<Outcome, Failure> {
    let history = history(engine, session)?;
    let (first, last) = (history.snapshot(0), history.snapshot(usize::MAX));
    let results = |program: &Snapshot| program.values.results.clone().map_err(|why| Failure::new(why.to_string()));
    let nodes = last.entry_blocks().into_iter().flat_map(|block| last.shown_nodes(block));
    let ops = nodes.filter(|&id| !matches!(last.role(id), Role::Input | Role::Constant));
    Ok(Outcome {
        inputs: history.inputs.clone(),
        before: results(&first)?,
        after: results(&last)?,
        firings: history.run.last,
        is_finished: history.run.is_settled,
        cost: Cost { before: cost(&first.graph), after: cost(&last.graph) },
        ops: ops.map(|id| last.graph[id].op.to_string()).filter(|op| op != "MakeResult").collect(),
    })
}
