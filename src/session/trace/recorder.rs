//! Records a program op by op, as the executor runs it.

use std::collections::HashMap;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_exec::eval::{self, Observer, Operation, Outcome};
use stepfold_formats::program::Locations;
use stepfold_ir::{Graph, NodeId, structural};
use stepfold_ops::primitive::Primitive;
use stepfold_tensor::{Layout, Tensor};
use stepfold_trace::{Input, Op, Operand, Recording, ValueId};

use super::model::Model;
use super::program::Program;
use super::sentence::sentence;
use crate::outline::own_name;
use crate::rewriting::{Parameter, parameters};

/// Of a model's values, those that are kept take up to this share of its weights' bytes, and the rest are made again.
const KEPT_SHARE: usize = 4;
/// They may always take this many bytes, and this many times the largest of them.
const LEAST_KEPT: (usize, usize) = (8 << 20, 3);

/// Without `inputs`, nothing runs. The inputs are the recording's first values.
pub fn record(
    Program { graph, text, format }: Program,
    model: &mut Model,
    inputs: Option<&[Option<Tensor>]>,
) -> Recording {
    let mut recorder = Recorder {
        graph: &graph,
        locations: text.as_deref().map(Locations::new),
        recording: Recording::new(),
        kept_bytes: (model.weights.bytes / KEPT_SHARE).max(LEAST_KEPT.0),
        model,
        latest: HashMap::new(),
        known: HashMap::new(),
        calls: Vec::new(),
    };
    if let Some(inputs) = inputs {
        recorder.run(inputs);
    }
    let mut recording = recorder.recording;
    recording.text = text.unwrap_or_default();
    recording.library = format;
    recording.are_roles_names = true;
    recording.given_nan = model.given_nan(&recording);
    recording
}

struct Recorder<'a> {
    graph: &'a Graph,
    /// `None` for a model.
    locations: Option<Locations<'a>>,
    recording: Recording,
    kept_bytes: usize,
    model: &'a mut Model,
    /// Each node's results when it last ran, with their addresses.
    latest: HashMap<NodeId, Vec<(usize, ValueId)>>,
    /// The executor hands tensors on through calls and loops, so they are known again by their memory.
    known: HashMap<usize, Vec<(Layout, ValueId)>>,
    calls: Vec<eval::Call>,
}

impl Recorder<'_> {
    fn is_model(&self) -> bool {
        self.locations.is_none()
    }

    fn run(&mut self, inputs: &[Option<Tensor>]) {
        let takers = parameters(self.graph, true).into_iter().zip(eval::traced_inputs(self.graph));
        for ((Parameter { name, .. }, node), input) in takers.zip(inputs) {
            let Some(input) = input else { continue };
            self.recording.inputs.push(Input { name, value: input.clone() });
            let value = self.recording.given(input.clone());
            self.remember_results(node, &[value]);
        }
        let graph = self.graph;
        let results = eval::execute(graph, inputs, Default::default(), self);
        match eval::outputs(&results) {
            Ok(outputs) => self.recording.outputs = outputs,
            Err(faults) => {
                let first = results.iter().filter_map(|result| Some(result.as_ref().err()?.node)).min();
                let layer = first
                    .filter(|&node| self.is_model() && graph[node].op_name.is_none())
                    .map(|node| self.model.name_of(graph, node));
                let placed = |fault: Diagnostic| match &layer {
                    Some(layer) => Diagnostic::new(format!("In {layer}: {}", fault.message)),
                    None => fault,
                };
                self.recording.fault = faults.into_iter().next().map(placed).map(Into::into);
            }
        }
    }

    /// The value that the executor has as `tensor`, for the argument `argument`.
    fn value_of(&mut self, tensor: &Tensor, argument: Option<NodeId>) -> Result<ValueId, Diagnostic> {
        let maker = argument.map(|id| self.graph.source(id)).map(|id| match self.graph[id].args[..] {
            [whole] if self.graph[id].is(structural::RESULT) => whole,
            _ => id,
        });
        let is_it = |(address, value): &&(usize, ValueId)| {
            *address == tensor.address() && self.recording.shape(*value) == tensor.shape()
        };
        if let Some(&(_, value)) = maker.and_then(|maker| self.latest.get(&maker)?.iter().find(is_it)) {
            self.recording.restore(value, tensor);
            return Ok(value);
        }
        let views = || self.known.get(&tensor.allocation().id).into_iter().flatten().rev();
        // Memory that was freed may be used again, so the cells must agree too.
        let is_same = |(layout, value): &&(Layout, ValueId)| {
            let agrees = |known: Tensor| known.address() == tensor.address() || known == *tensor;
            layout == tensor.layout() && agrees(self.recording.tensor(*value))
        };
        if let Some(&(_, value)) = views().find(is_same) {
            return Ok(value);
        }
        // The executor slices the operands of a scan, and of a `shard_map`, itself.
        let holds_it = |(_, whole): &&(Layout, ValueId)| {
            let whole = self.recording.tensor(*whole);
            let is_all = whole.is_contiguous() && whole.len() * whole.dtype().bytes() == whole.allocation().bytes;
            is_all && whole.allocation().id == tensor.allocation().id
        };
        let value = match views().find(holds_it) {
            Some(&(_, whole)) => self.recording.apply(Primitive::View(tensor.layout().clone()), &[whole])?,
            None => self.recording.unexplained(tensor.clone()),
        };
        self.remember(value);
        Ok(value)
    }

    fn remember(&mut self, value: ValueId) -> Tensor {
        let tensor = self.recording.tensor(value);
        self.known.entry(tensor.allocation().id).or_default().push((tensor.layout().clone(), value));
        tensor
    }

    fn remember_results(&mut self, node: NodeId, values: &[ValueId]) -> Vec<Tensor> {
        let tensors: Vec<Tensor> = values.iter().map(|&value| self.remember(value)).collect();
        self.latest.insert(node, tensors.iter().map(Tensor::address).zip(values.iter().copied()).collect());
        tensors
    }

    fn name(&self, id: NodeId) -> String {
        let id = self.graph.source(id);
        let node = &self.graph[id];
        match (&node.name, node.args.first()) {
            (None, Some(&whole)) if node.is(structural::RESULT) => format!("{}#{}", self.name(whole), node.aux_int),
            (Some(_), _) if self.is_model() => self.model.short_name(self.graph, id),
            (Some(name), _) if !name.starts_with(|sign: char| sign.is_ascii_digit()) => name.to_string(),
            _ => own_name(node),
        }
    }

    fn follow_calls(&mut self, path: &[eval::Call]) {
        let shared = self.calls.iter().zip(path).take_while(|(a, b)| a == b).count();
        self.calls.drain(shared..).for_each(|_| self.recording.leave_call());
        for &call in &path[shared..] {
            let node = &self.graph[call.node];
            match &stepfold_ir::callees(node)[..] {
                [callee] => self.recording.enter_call(callee),
                _ => self.recording.enter_call(&format!("{}, round {}", node.op, call.iteration + 1)),
            }
            self.calls.push(call);
        }
    }

    fn keep_room_for(&mut self, operands: &[ValueId]) {
        let is_made =
            |&&value: &&ValueId| self.recording.origin(value).is_some_and(|(it, _)| !matches!(it, Primitive::View(_)));
        let bytes = |&value: &ValueId| {
            self.recording.shape(value).iter().product::<usize>() * self.recording.dtype(value).bytes()
        };
        let largest = operands.iter().filter(is_made).map(bytes).max().unwrap_or(0);
        self.kept_bytes = self.kept_bytes.max(largest.saturating_mul(LEAST_KEPT.1));
        self.recording.keep_at_most(self.kept_bytes);
    }
}

impl Observer for Recorder<'_> {
    fn compute(&mut self, mut operation: Operation) -> Result<Vec<Tensor>, Diagnostic> {
        let node = &self.graph[operation.id];
        let span = node.span.filter(|_| !self.is_model()).unwrap_or_default();
        self.follow_calls(operation.path);
        self.recording.begin_statement(span)?;
        let operand = |(at, tensor)| self.value_of(tensor, node.args.get(at).copied());
        let operands = operation.operands.iter().enumerate().map(operand).collect::<Result<Vec<_>, _>>()?;
        if self.is_model() {
            self.keep_room_for(&operands);
        }
        self.recording.begin_op();
        let results = operation.lower(&mut self.recording, &operands).inspect_err(|_| self.recording.abandon_op())?;
        let layer = self.model.layer_around(operation.path, operation.id);
        // A model's plumbing is no step, unless it may be where the trouble starts.
        let is_plain = || results.iter().all(|&value| self.recording.is_finite(value));
        if self.is_model() && (operands.is_empty() || (layer.is_none() && is_plain())) {
            self.recording.abandon_op();
            return Ok(self.remember_results(operation.id, &results));
        }
        let named = |role: String, value: ValueId| Operand { role: role.into(), snapshot: self.recording.whole(value) };
        let name = self.name(operation.id);
        let result =
            |(at, &value)| named(if results.len() == 1 { name.clone() } else { format!("{name}#{at}") }, value);
        let arguments = node.args.iter().map(|&id| self.name(id)).chain(std::iter::repeat("operand".to_owned()));
        let op_name = operation.node.op.rsplit('.').next().filter(|_| self.is_model()).unwrap_or(&operation.node.op);
        let op = Op {
            name: op_name.to_owned().into(),
            span,
            label: self.is_model().then(|| match layer {
                Some(layer) => self.model.outline.layers[layer].name(),
                None => self.model.name_of(self.graph, operation.id),
            }),
            sentence: sentence(&operation),
            is_given: operands.is_empty(),
            operands: arguments.zip(operands).map(|(role, value)| named(role, value)).collect(),
            results: results.iter().enumerate().map(result).collect(),
            ..Op::default()
        };
        self.recording.end_op(op)?;
        if let Some(locations) = self.locations.as_ref().filter(|_| !self.recording.locations.contains_key(&span.start))
        {
            self.recording.locations.extend(locations.of_op(span.start).map(|place| (span.start, place)));
        }
        Ok(self.remember_results(operation.id, &results))
    }

    fn record(&mut self, path: &std::rc::Rc<[eval::Call]>, id: NodeId, outcome: &Outcome) {
        self.model.hear(path, id, outcome, self.recording.last_step());
    }
}
