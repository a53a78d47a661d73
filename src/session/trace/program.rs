//! Records an MLIR program or a GraphDef, op by op, as the executor runs it.

use std::collections::HashMap;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_exec::eval::{self, Observer, Operation};
use stepfold_formats::expression;
use stepfold_formats::program::Locations;
use stepfold_formats::program::{self, ReadOptions};
use stepfold_ir::{Graph, NodeId};
use stepfold_ops::primitive::Primitive;
use stepfold_protocol::Failure;
use stepfold_protocol::trace::OpenTrace;
use stepfold_tensor::{DType, Layout, Tensor, TensorType};
use stepfold_trace::{Input, Op, Operand, Recording, ValueId};

use super::Recorded;
use super::open::{described, read_input};
use crate::Engine;
use crate::languages::Format;
use crate::rewriting::{Parameter, parameters};

/// A program, with the text that its spans refer to.
struct Read {
    graph: Graph,
    text: String,
    format: &'static str,
}

/// `types` are for the inputs of an expression, which declares none.
fn read(bytes: &[u8], types: &[Option<TensorType>]) -> Result<Read, Failure> {
    let format = match Format::of(bytes) {
        Format::GRAPH_DEF => "GraphDef",
        Format::EXPRESSION => "TensorFlow",
        // What is in no format is refused below, by name if it is known.
        Format::Tensor(_) => "MLIR",
        Format::Go(_) => return Err(Failure::new("This is Go, which has no tensors to trace. Open it in Rewrite.")),
    };
    let text = program::source_text(bytes).map(String::from);
    let graph = program::read_with(bytes, &ReadOptions::default(), types)
        .map_err(|faults| Failure::in_text(text.as_deref().unwrap_or_default(), faults).in_field("program"))?;
    match text {
        Some(text) => Ok(Read { graph, text, format }),
        // A binary file has no lines to light, so its listing takes its place.
        None => read(program::print(&graph).text.as_bytes(), &[]).map(|listed| Read { format, ..listed }),
    }
}

pub(crate) fn record(engine: &Engine, request: &OpenTrace, bytes: &[u8]) -> Result<Recorded, Failure> {
    let mut nothing = Recording::new();
    nothing.text = program::source_text(bytes).unwrap_or_default().into_owned();
    let names = super::python_text(bytes).map_or(Vec::new(), |text| expression::variables(&text));
    let usual = |suits: DType| if suits.is_float() { DType::Float32 } else { suits };
    let given_type = |name: &String| read_input(engine, request, name, usual).value.map(|value| value.ty());
    let program = match read(bytes, &names.iter().map(given_type).collect::<Vec<_>>()) {
        Ok(program) => program,
        Err(refusal) => return Ok(Recorded { recording: nothing, inputs: Vec::new(), refusal: Some(refusal) }),
    };
    let (mut fields, mut values) = (Vec::new(), Vec::new());
    for (seed, parameter) in (1..).zip(parameters(&program.graph, true)) {
        let declared = parameter.ty.as_ref().map(|ty| ty.dtype);
        let mut input = read_input(engine, request, &parameter.name, |suits: DType| declared.unwrap_or(suits));
        if let Some(mismatch) = input.value.as_ref().and_then(|value| parameter.check(value).err()) {
            input.field.problems = Failure::from(mismatch).in_field(&parameter.name).errors;
        }
        if input.value.is_none() && input.field.problems.is_empty() && parameter.has_field && !parameter.is_optional {
            let sample = parameter.random(seed, &parameter.usual_sizes())?;
            (input.field, input.value) = (described(input.field, &sample, true), Some(sample));
        }
        fields.extend(parameter.has_field.then_some(input.field));
        values.push(input.value);
    }
    let is_refused = fields.iter().any(|field| !field.problems.is_empty());
    (nothing.text, nothing.library) = (program.text.clone(), program.format);
    Ok(Recorded { recording: if is_refused { nothing } else { run(program, &values) }, inputs: fields, refusal: None })
}

pub(super) fn run_whole(bytes: &[u8], inputs: &[Tensor]) -> Result<Recording, Failure> {
    let recording = run(read(bytes, &[])?, &inputs.iter().cloned().map(Some).collect::<Vec<_>>());
    super::finished(recording)
}

fn run(Read { graph, text, format }: Read, inputs: &[Option<Tensor>]) -> Recording {
    let mut recorder = Recorder {
        graph: &graph,
        locations: Locations::new(&text),
        recording: Recording::new(),
        known: HashMap::new(),
        calls: Vec::new(),
    };
    for (Parameter { name, .. }, value) in parameters(&graph, true).into_iter().zip(inputs) {
        recorder.recording.inputs.extend(value.clone().map(|value| Input { name, value }));
    }
    for input in inputs.iter().flatten() {
        let value = recorder.recording.given(input.clone());
        recorder.remember(value);
    }
    let results = eval::outputs(&eval::execute(&graph, inputs, Default::default(), &mut recorder));
    let mut recording = recorder.recording;
    match results {
        Ok(outputs) => recording.outputs = outputs,
        Err(faults) => recording.fault = faults.into_iter().next().map(Into::into),
    }
    (recording.text, recording.library, recording.are_roles_names) = (text, format, true);
    recording
}

struct Recorder<'a> {
    graph: &'a Graph,
    locations: Locations<'a>,
    recording: Recording,
    /// The executor hands tensors on through calls and loops, so they are known again by their memory.
    known: HashMap<usize, Vec<(Layout, ValueId)>>,
    calls: Vec<eval::Call>,
}

impl Recorder<'_> {
    fn value_of(&mut self, tensor: &Tensor) -> Result<ValueId, Diagnostic> {
        let views = || self.known.get(&tensor.allocation().id).into_iter().flatten().rev();
        // Memory that was freed may be used again, so the cells must agree too.
        let is_same = |(layout, value): &&(Layout, ValueId)| {
            layout == tensor.layout() && self.recording.tensor(*value) == *tensor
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

    fn name(&self, id: NodeId) -> String {
        let node = &self.graph[self.graph.source(id)];
        match (&node.name, node.args.first()) {
            (Some(name), _) if name.starts_with(|sign: char| sign.is_ascii_digit()) => format!("%{name}"),
            (Some(name), _) => name.to_string(),
            (None, Some(&whole)) if node.is(stepfold_ir::structural::RESULT) => {
                format!("{}#{}", self.name(whole), node.aux_int)
            }
            (None, _) => node.op.rsplit('.').next().unwrap_or_default().to_owned(),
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
}

impl Observer for Recorder<'_> {
    fn compute(&mut self, mut operation: Operation) -> Result<Vec<Tensor>, Diagnostic> {
        let span = self.graph[operation.id].span.unwrap_or_default();
        self.follow_calls(operation.path);
        self.recording.begin_statement(span)?;
        let operands = operation.operands.iter().map(|tensor| self.value_of(tensor)).collect::<Result<Vec<_>, _>>()?;
        self.recording.begin_op();
        let results = operation.lower(&mut self.recording, &operands).inspect_err(|_| self.recording.abandon_op())?;
        let named = |role: String, value: ValueId| Operand { role: role.into(), snapshot: self.recording.whole(value) };
        let name = self.name(operation.id);
        let result =
            |(at, &value)| named(if results.len() == 1 { name.clone() } else { format!("{name}#{at}") }, value);
        let arguments = self.graph[operation.id]
            .args
            .iter()
            .map(|&id| self.name(id))
            .chain(std::iter::repeat("operand".to_owned()));
        let op = Op {
            name: operation.node.op.to_string().into(),
            span,
            sentence: operation.op.doc.into(),
            is_given: operands.is_empty(),
            operands: arguments.zip(operands).map(|(role, value)| named(role, value)).collect(),
            results: results.iter().enumerate().map(result).collect(),
            ..Op::default()
        };
        self.recording.end_op(op)?;
        if !self.recording.locations.contains_key(&span.start) {
            self.recording.locations.extend(self.locations.of_op(span.start).map(|place| (span.start, place)));
        }
        Ok(results.into_iter().map(|value| self.remember(value)).collect())
    }
}
