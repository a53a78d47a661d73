//! A run that keeps every node's last value. It is for the many runs of a search, whose tensors are small.

use std::collections::HashMap;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::InProgram;
use stepfold_ir::{Graph, Node, NodeId};
use stepfold_ops::{Conventions, OpDef, Operand};
use stepfold_tensor::{Tensor, TensorType};

use super::{CallPath, Executor, Observer, Operation, Outcome};
use crate::shapes::stated_results;

const TOO_LARGE: &str = "The value is larger than this run allows.";

/// What a run gave each node.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    values: HashMap<NodeId, Outcome>,
    /// The entry function's results.
    pub results: Vec<Outcome>,
    /// See [`Executor::work`].
    pub work: u64,
}

impl Trace {
    /// Runs a program, with `compute` giving the results of each op.
    pub(super) fn of(graph: &Graph, inputs: &[Option<Tensor>], compute: &mut Compute) -> Trace {
        let mut recorder = Recorder { values: HashMap::new(), compute };
        let mut executor = Executor::new(graph, inputs, Conventions::default());
        let results = executor.finish(graph, &mut recorder);
        Trace { values: recorder.values, results, work: executor.work() }
    }

    /// The node's value the last time it ran. `None` for a node that is dead, that lies in a branch not taken, or
    /// that a kernel calls on single elements.
    pub fn value(&self, id: NodeId) -> Option<&Outcome> {
        self.values.get(&id)
    }

    pub fn tensor(&self, id: NodeId) -> Option<&Tensor> {
        self.value(id)?.as_ref().ok()?.as_tensor()
    }

    pub fn outputs(&self) -> Result<Vec<Tensor>, Vec<Diagnostic>> {
        super::outputs(&self.results)
    }
}

type Compute<'a> = dyn FnMut(Operation) -> Result<Vec<Tensor>, Diagnostic> + 'a;

struct Recorder<'a, 'b> {
    values: HashMap<NodeId, Outcome>,
    compute: &'a mut Compute<'b>,
}

impl Observer for Recorder<'_, '_> {
    fn compute(&mut self, operation: Operation) -> Result<Vec<Tensor>, Diagnostic> {
        (self.compute)(operation)
    }

    fn record(&mut self, _: &CallPath, id: NodeId, outcome: &Outcome) {
        self.values.insert(id, outcome.clone());
    }
}

/// Runs all of the entry function that the inputs allow. They are as [`Executor::new`] takes them.
pub fn trace(graph: &Graph, inputs: &[Option<Tensor>]) -> Trace {
    Trace::of(graph, inputs, &mut |mut operation| operation.run())
}

/// As [`trace`], but gives up before it makes a tensor of more than `most_elements`.
pub fn trace_within(graph: &Graph, inputs: &[Tensor], most_elements: usize) -> Option<Trace> {
    let inputs: Vec<_> = inputs.iter().cloned().map(Some).collect();
    let trace = Trace::of(graph, &inputs, &mut |mut operation| {
        if outgrows(operation.node, operation.op, operation.operands, most_elements) {
            return Err(Diagnostic::new(TOO_LARGE));
        }
        operation.run()
    });
    let is_cut_short = |result: &Outcome| result.as_ref().is_err_and(|missing| missing.diagnostic.message == TOO_LARGE);
    Some(trace).filter(|trace| !trace.results.iter().any(is_cut_short))
}

/// Whether a result would have more than `most` elements. Where its type does not say, the operands' values do.
fn outgrows(node: &Node, op: &'static OpDef, inputs: &[Tensor], most: usize) -> bool {
    let is_large = |ty: &TensorType| {
        let len = ty.dims.as_ref()?.iter().try_fold(1, |len: usize, size| Some(len.saturating_mul((*size)?.max(1))));
        Some(len? > most)
    };
    node.ty.as_tensor().and_then(is_large).unwrap_or_else(|| {
        let operands: Vec<Operand> = inputs.iter().map(Operand::from).collect();
        let results = op.infer_results(&operands, &node.attrs, &stated_results(&node.ty));
        results.iter().flatten().any(|result| is_large(&result.ty) == Some(true))
    })
}
