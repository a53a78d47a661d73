//! Running a tensor program. A node without a value stops only what depends on it.

mod devices;
mod loops;
mod machine;
mod margins;
mod scalar_body;
mod scan;
mod sharding;

use std::collections::HashMap;
use std::rc::Rc;

use machine::{Machine, TOO_LARGE};
use margins::Propagation;
pub use margins::{Margins, Precision, RoundedConstant};
pub use scalar_body::single_op;

use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_dialects::EffectKind;
use stepfold_ir::{BlockId, Graph, Language, Node, NodeId, Type, effects_in, go};
use stepfold_tensor::Tensor;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Tensor(Tensor),
    /// The results of an op that has none or several, or a value of tuple type.
    Tuple(Rc<[Value]>),
}

impl Value {
    /// A token orders effects, and holds nothing.
    fn token() -> Value {
        Value::Tuple(Rc::new([]))
    }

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

/// What one call gave the nodes of the function that it ran. In a loop, that is the last round's.
#[derive(Clone, Debug, Default)]
pub struct Call {
    values: HashMap<NodeId, Outcome>,
    calls: HashMap<NodeId, Call>,
}

/// What a run gave each node.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    values: HashMap<NodeId, Outcome>,
    entry: Call,
    /// The entry function's results. If an effect such as an assertion fails, each is that failure.
    pub results: Vec<Outcome>,
    /// What the run cost, in the units of [`stepfold_base::limits::MAX_LOOP_WORK`].
    pub work: u64,
}

impl Trace {
    /// The node's value the last time it ran. `None` for a node that is dead, that lies in a branch not taken, or
    /// that a kernel calls on single elements.
    pub fn value(&self, id: NodeId) -> Option<&Outcome> {
        self.values.get(&id)
    }

    /// The node's value within the last of these calls, each of which was made within the one before.
    /// Only [`trace_calls`] records them.
    pub fn value_in(&self, calls: &[NodeId], id: NodeId) -> Option<&Outcome> {
        if calls.is_empty() {
            return self.value(id);
        }
        calls.iter().try_fold(&self.entry, |caller, call| caller.calls.get(call))?.values.get(&id)
    }

    /// Each way in which calls led to the node, as [`Trace::value_in`] takes it, in the order of the text.
    pub fn calls_of(&self, id: NodeId) -> Vec<Vec<NodeId>> {
        let (mut found, mut pending) = (Vec::new(), vec![(Vec::new(), &self.entry)]);
        while let Some((path, call)) = pending.pop() {
            pending.extend(call.calls.iter().map(|(&id, inner)| ([&path[..], &[id]].concat(), inner)));
            found.extend(call.values.contains_key(&id).then_some(path));
        }
        found.sort();
        found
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

/// The nodes that may be fed after the parameters, in order, and otherwise give their default.
pub fn optional_inputs(graph: &Graph) -> Vec<NodeId> {
    let is_input = |&id: &NodeId| {
        let kind = stepfold_dialects::find(&graph[id].op).and_then(|op| op.effect);
        kind == Some(EffectKind::OptionalInput) && graph[id].ty.as_tensor().is_some()
    };
    entry_block(graph).into_iter().flat_map(|block| effects_in(graph, block)).filter(is_input).collect()
}

/// The nodes that [`trace`] gives its inputs to: the parameters, and then the optional inputs.
pub fn traced_inputs(graph: &Graph) -> Vec<NodeId> {
    [parameters(graph), &optional_inputs(graph)].concat()
}

/// The nodes that [`run`] gives its inputs to: the parameters that are no tokens, and then the optional inputs.
pub fn inputs(graph: &Graph) -> Vec<NodeId> {
    parameters(graph).iter().copied().filter(|&id| !is_token(&graph[id].ty)).chain(optional_inputs(graph)).collect()
}

fn is_token(ty: &Type) -> bool {
    matches!(ty, Type::Opaque(name) if matches!(&**name, "!stablehlo.token" | "!mhlo.token"))
}

pub fn entry_block(graph: &Graph) -> Option<BlockId> {
    graph.functions.get(graph.entry)?.blocks.first().copied()
}

/// Runs the entry function to its results.
pub fn run(graph: &Graph, inputs: &[Tensor]) -> Result<Vec<Tensor>, Vec<Diagnostic>> {
    if graph.language != Language::Tensor {
        return Ok(go::trace(graph, &inputs.iter().cloned().map(Some).collect::<Vec<_>>()).results?);
    }
    let takers = self::inputs(graph);
    let required = takers.len() - optional_inputs(graph).len();
    if !(required..=takers.len()).contains(&inputs.len()) {
        let names: Vec<String> = takers.iter().enumerate().map(|(at, &id)| input_name(&graph[id], at)).collect();
        let mut wanted = counted(required, "input");
        if required > 0 {
            wanted += &format!(" ({})", names[..required].join(", "));
        }
        if required < names.len() {
            wanted += &format!(" and optionally {}", names[required..].join(", "));
        }
        return Err(Diagnostic::new(format!("The program takes {wanted}, but got {}.", inputs.len())).into());
    }
    let misfits = takers.iter().zip(inputs).enumerate().filter_map(|(at, (&id, x))| fit(&graph[id], at, Some(x)).err());
    let misfits: Vec<Diagnostic> = misfits.collect();
    if !misfits.is_empty() {
        return Err(misfits);
    }
    let mut given = inputs.iter().cloned();
    let mut all: Vec<_> =
        parameters(graph).iter().map(|&id| if is_token(&graph[id].ty) { None } else { given.next() }).collect();
    all.extend(given.map(Some));
    trace(graph, &all).outputs()
}

/// Runs all of the entry function that the given inputs allow, and keeps every node's value.
/// There is an entry for each of the [`parameters`], and there may be more for the [`optional_inputs`].
pub fn trace(graph: &Graph, inputs: &[Option<Tensor>]) -> Trace {
    trace_on(Machine::new(graph), graph, inputs).0
}

/// As [`trace`], and also keeps the values of each call apart.
pub fn trace_calls(graph: &Graph, inputs: &[Option<Tensor>]) -> Trace {
    let mut machine = Machine::new(graph);
    machine.calls.push(Call::default());
    trace_on(machine, graph, inputs).0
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
    let params = &graph[block].params;
    for (at, id) in (params.len()..inputs.len()).zip(optional_inputs(graph)).filter(|&(at, _)| inputs[at].is_some()) {
        machine.fed.insert(id, argument((at, &id)));
    }
    let mut results = machine.block(block, params.iter().enumerate().map(argument).collect());
    if let Some(halt) = machine.halt.take() {
        results = vec![Err(halt); results.len().max(1)];
    }
    let (entry, propagation) = (machine.calls.pop().unwrap_or_default(), machine.propagation.take());
    (Trace { work: machine.work, entry, values: machine.into_values(), results }, propagation)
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
        (_, ty) if is_token(ty) => return Ok(Value::token()),
        (_, Type::Opaque(ty)) => format!("{name} has the type {ty}, which stepfold cannot compute with."),
        (None, _) => format!("{name} has no value yet."),
        (Some(input), Type::Tensor(ty)) if ty.merge(&input.ty()).is_none() => {
            format!("The program takes ({ty}) as {name}, but got ({}).", input.ty())
        }
        (Some(input), _) => return Ok(Value::Tensor(input.clone())),
    };
    Err(Diagnostic::new(complaint).or_at(param.span))
}
