//! Running a tensor program. A node without a value stops only what depends on it.

mod loops;
mod machine;
mod margins;
mod scalar_body;

use std::collections::HashMap;
use std::rc::Rc;

use machine::{Machine, TOO_LARGE};
use margins::Propagation;
pub use margins::{Margins, Precision, RoundedConstant};
pub use scalar_body::single_op;

use super::{BlockId, Graph, Language, Node, NodeId, Type, go};
use crate::diagnostic::{Diagnostic, counted};
use crate::tensor::Tensor;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Tensor(Tensor),
    /// The results of an op that has none or several, or a value of tuple type.
    Tuple(Rc<[Value]>),
}

impl Value {
    pub fn as_tensor(&self) -> Option<&Tensor> {
        if let Value::Tensor(tensor) = self { Some(tensor) } else { None }
    }

    /// Every tensor in the value, in order.
    pub fn tensors(&self) -> Vec<Tensor> {
        match self {
            Value::Tensor(tensor) => vec![tensor.clone()],
            Value::Tuple(values) => values.iter().flat_map(Value::tensors).collect(),
        }
    }
}

/// Why a node has no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Missing {
    /// Where the trouble began: the node itself, or one that it depends on.
    pub node: NodeId,
    pub cause: Cause,
    pub diagnostic: Rc<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The input with this number is not given or does not fit.
    Input(usize),
    /// An op or a type that stepfold does not know.
    Opaque,
    /// The op refused its operands, or passed a limit.
    Failed,
}

pub type Outcome = Result<Value, Missing>;

/// What a run gave each node.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    values: HashMap<NodeId, Outcome>,
    /// The entry function's results.
    pub results: Vec<Outcome>,
    /// What the run cost, in the units of [`crate::limits::MAX_LOOP_WORK`].
    pub work: u64,
}

impl Trace {
    /// The node's value the last time it ran. `None` for a node that is dead, that lies in a branch not taken, or
    /// that a kernel calls on single elements.
    pub fn value(&self, id: NodeId) -> Option<&Outcome> {
        self.values.get(&id)
    }

    pub fn tensor(&self, id: NodeId) -> Option<&Tensor> {
        self.value(id)?.as_ref().ok()?.as_tensor()
    }

    /// The results with tuples flattened, or each distinct reason why one is missing.
    pub fn outputs(&self) -> Result<Vec<Tensor>, Vec<Diagnostic>> {
        let mut missing: Vec<&Missing> = self.results.iter().filter_map(|result| result.as_ref().err()).collect();
        if missing.is_empty() {
            return Ok(self.results.iter().flatten().flat_map(Value::tensors).collect());
        }
        missing.sort_by_key(|missing| missing.node);
        missing.dedup_by_key(|missing| missing.node);
        Err(missing.into_iter().map(|missing| Diagnostic::clone(&missing.diagnostic)).collect())
    }
}

/// The entry function's parameters, in order.
pub fn parameters(graph: &Graph) -> &[NodeId] {
    entry_block(graph).map_or(&[], |block| &graph[block].params)
}

pub fn entry_block(graph: &Graph) -> Option<BlockId> {
    graph.functions.get(graph.entry)?.blocks.first().copied()
}

/// Runs the entry function to its results.
pub fn run(graph: &Graph, inputs: &[Tensor]) -> Result<Vec<Tensor>, Vec<Diagnostic>> {
    if graph.language != Language::Tensor {
        return Ok(go::trace(graph, &inputs.iter().cloned().map(Some).collect::<Vec<_>>()).results?);
    }
    let params = parameters(graph);
    if inputs.len() != params.len() {
        let names: Vec<String> = params.iter().enumerate().map(|(at, &id)| input_name(&graph[id], at)).collect();
        let names = if names.is_empty() { String::new() } else { format!(" ({})", names.join(", ")) };
        let (wanted, given) = (counted(params.len(), "input"), inputs.len());
        return Err(Diagnostic::new(format!("The program takes {wanted}{names}, but got {given}.")).into());
    }
    let misfits = params.iter().zip(inputs).enumerate().filter_map(|(at, (&id, x))| fit(&graph[id], at, Some(x)).err());
    match misfits.collect::<Vec<_>>() {
        misfits if misfits.is_empty() => trace(graph, &inputs.iter().cloned().map(Some).collect::<Vec<_>>()).outputs(),
        misfits => Err(misfits),
    }
}

/// Runs all of the entry function that the given inputs allow, and keeps every node's value.
pub fn trace(graph: &Graph, inputs: &[Option<Tensor>]) -> Trace {
    trace_on(Machine::new(graph), graph, inputs).0
}

/// As [`trace`], but gives up before it makes a tensor of more than `most_elements`.
pub fn trace_within(graph: &Graph, inputs: &[Tensor], most_elements: usize) -> Option<Trace> {
    let inputs: Vec<_> = inputs.iter().cloned().map(Some).collect();
    let trace = trace_on(Machine::new(graph).within(most_elements), graph, &inputs).0;
    let is_cut_short = |result: &Outcome| result.as_ref().is_err_and(|missing| missing.diagnostic.message == TOO_LARGE);
    Some(trace).filter(|trace| !trace.results.iter().any(is_cut_short))
}

fn trace_on(mut machine: Machine, graph: &Graph, inputs: &[Option<Tensor>]) -> (Trace, Option<Propagation>) {
    let Some(block) = entry_block(graph) else { return Default::default() };
    let argument = |(at, &node): (usize, &NodeId)| {
        let value = fit(&graph[node], at, inputs.get(at).and_then(Option::as_ref));
        value.map_err(|diagnostic| Missing { node, cause: Cause::Input(at), diagnostic: Rc::new(diagnostic) })
    };
    let results = machine.block(block, graph[block].params.iter().enumerate().map(argument).collect());
    let propagation = machine.propagation.take();
    (Trace { work: machine.work, values: machine.into_values(), results }, propagation)
}

/// The results of one node, which need not be in the graph, from the values of its arguments.
pub fn node(graph: &Graph, node: &Node, operands: &[Tensor]) -> Result<Vec<Tensor>, Diagnostic> {
    let operands: Vec<Value> = operands.iter().cloned().map(Value::Tensor).collect();
    match Machine::new(graph).apply(node, &operands) {
        Ok(value) => Ok(value.tensors()),
        Err(stop) => Err(stop.into_diagnostic().or_at(node.span)),
    }
}

fn input_name(param: &Node, at: usize) -> String {
    param.name.as_ref().map_or_else(|| format!("input {at}"), ToString::to_string)
}

fn fit(param: &Node, at: usize, input: Option<&Tensor>) -> Result<Value, Diagnostic> {
    let name = input_name(param, at);
    let complaint = match (input, &param.ty) {
        (_, Type::Opaque(ty)) => format!("{name} has the type {ty}, which stepfold cannot compute with."),
        (None, _) => format!("{name} has no value yet."),
        (Some(input), Type::Tensor(ty)) if ty.merge(&input.ty()).is_none() => {
            format!("The program takes ({ty}) as {name}, but got ({}).", input.ty())
        }
        (Some(input), _) => return Ok(Value::Tensor(input.clone())),
    };
    Err(Diagnostic::new(complaint).or_at(param.span))
}
