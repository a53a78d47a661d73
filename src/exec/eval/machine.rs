//! The interpreter: blocks, calls, loops and branches, within the limits.

use std::collections::HashMap;
use std::rc::Rc;

use super::devices::{self, Collective, Turn};
use super::loops::deciding_values;
use super::margins::{Firing, Propagation};
use super::scalar_body::{ScalarBody, single_op};
use super::{Call, Cause, Missing, Outcome, Value, is_token, scan};
use crate::shapes::stated_results;
use stepfold_base::budget::Progress;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::{MAX_LOOP_WORK, MAX_NESTING, MAX_TUPLE_PARTS};
use stepfold_dialects::{Bodies, Control, DialectOp, EffectKind};
use stepfold_ir::{BlockId, Graph, Node, NodeId, Type, live_nodes, structural};
use stepfold_ops::{Attrs, Class, Operand};
use stepfold_tensor::{DType, Scalar, Tensor, TensorType};

/// What running any op costs against [`MAX_LOOP_WORK`], besides the elements that it writes.
const WORK_OF_AN_OP: u64 = 64;

/// How many terms of a sum or a product count as one element written.
const TERMS_TO_AN_ELEMENT: u64 = 16;

pub(super) const TOO_LARGE: &str = "The value is larger than this run allows.";

/// Why the node in hand has no value.
pub(super) enum Stop {
    Here(Cause, Diagnostic),
    Inherited(Missing),
}

impl Stop {
    pub fn into_diagnostic(self) -> Diagnostic {
        match self {
            Stop::Here(_, diagnostic) => diagnostic,
            Stop::Inherited(missing) => Rc::unwrap_or_clone(missing.diagnostic),
        }
    }
}

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Stop {
        Stop::Here(Cause::Failed, diagnostic)
    }
}

pub(super) struct Machine<'a> {
    graph: &'a Graph,
    values: HashMap<NodeId, Outcome>,
    schedules: HashMap<BlockId, Rc<[NodeId]>>,
    /// By the condition and the body of a loop.
    deciding: HashMap<[BlockId; 2], Vec<usize>>,
    depth: usize,
    pub work: u64,
    /// The part of the work done by blocks that had run before. A program without loops or repeated calls does none.
    repeated_work: u64,
    /// What the node that ran last did besides writing its result.
    unwritten_work: u64,
    most_elements: Option<usize>,
    pub propagation: Option<Propagation>,
    /// What takes the place of an optional input's default.
    pub fed: HashMap<NodeId, Outcome>,
    /// The first effect that failed, which ends the run.
    pub halt: Option<Missing>,
    /// The calls under way, the entry function first. Empty if calls are not recorded.
    pub calls: Vec<Call>,
    /// Present while a body runs on one device of several.
    pub turn: Option<Turn>,
}

impl<'a> Machine<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Machine {
            graph,
            values: HashMap::new(),
            schedules: HashMap::new(),
            deciding: HashMap::new(),
            depth: 0,
            work: 0,
            repeated_work: 0,
            unwritten_work: 0,
            most_elements: None,
            propagation: None,
            fed: HashMap::new(),
            halt: None,
            calls: Vec::new(),
            turn: None,
        }
    }

    pub fn within(self, most_elements: usize) -> Self {
        Machine { most_elements: Some(most_elements), ..self }
    }

    pub fn into_values(self) -> HashMap<NodeId, Outcome> {
        self.values
    }

    pub fn block(&mut self, block: BlockId, args: Vec<Outcome>) -> Vec<Outcome> {
        let graph = self.graph;
        let is_repeat = self.schedules.contains_key(&block);
        let schedule = Rc::clone(self.schedules.entry(block).or_insert_with(|| live_nodes(graph, block).into()));
        graph[block].params.iter().zip(args).for_each(|(&id, arg)| self.record(id, arg));
        self.repeated_work += if is_repeat { WORK_OF_AN_OP } else { 0 };
        let mut meter = (self.depth == 0).then(|| Progress::of_parts(schedule.len()));
        for (part, &id) in schedule.iter().enumerate() {
            meter.iter_mut().for_each(|meter| _ = meter.start_part(part));
            let outcome = self.node(id);
            let work = WORK_OF_AN_OP + outcome.as_ref().ok().and_then(Value::as_tensor).map_or(0, Tensor::len) as u64;
            self.work += work;
            let unwritten = std::mem::take(&mut self.unwritten_work);
            self.repeated_work += if is_repeat { work + unwritten } else { 0 };
            if let (Err(missing), Some(_), None) = (&outcome, &graph[id].effect, &self.halt) {
                // A check that cannot be made does not pass.
                self.halt = (missing.cause == Cause::Failed || is_check(&graph[id])).then(|| missing.clone());
            }
            self.record(id, outcome);
        }
        graph[block].controls.iter().map(|&id| self.value(id)).collect()
    }

    /// Runs a body that captures nothing, and forgets its values.
    pub fn unrecorded<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let kept = (std::mem::take(&mut self.values), std::mem::take(&mut self.calls));
        let results = run(self);
        (self.values, self.calls) = kept;
        results
    }

    fn record(&mut self, id: NodeId, outcome: Outcome) {
        if let [_, .., call] = &mut self.calls[..] {
            call.values.insert(id, outcome.clone());
        }
        self.values.insert(id, outcome);
    }

    fn value(&self, id: NodeId) -> Outcome {
        self.values.get(&id).cloned().unwrap_or_else(|| {
            // Only a node that is run on its own can read a value that was never computed.
            let known = crate::shapes::constant(self.graph, id).map(Value::Tensor);
            let unknown = || Diagnostic::new("A region reads a value that is not constant.");
            known.ok_or_else(|| Missing { node: id, cause: Cause::Failed, diagnostic: Rc::new(unknown()) })
        })
    }

    fn node(&mut self, id: NodeId) -> Outcome {
        let node = &self.graph[id];
        if let Some(input) = self.fed.get(&id) {
            return input.clone();
        }
        let mut earlier = node.after.iter().filter_map(|id| self.values.get(id)?.as_ref().err());
        if let Some(failure) = earlier.find(|missing| missing.cause == Cause::Failed) {
            return Err(failure.clone());
        }
        // A check's further operands are its message, which is often text.
        let read = if is_check(node) { 1 } else { node.args.len() };
        let operands = node.args.iter().take(read).map(|&arg| self.value(arg)).collect::<Result<Vec<_>, _>>()?;
        let is_recorded = !self.calls.is_empty() && !stepfold_ir::callees(node).is_empty();
        self.calls.extend(is_recorded.then(Call::default));
        let value = self.apply(node, &operands);
        if let (Some(call), Some(caller)) = (self.calls.pop_if(|_| is_recorded), self.calls.last_mut()) {
            caller.calls.insert(id, call);
        }
        value.map_err(|stop| match stop {
            Stop::Here(cause, problem) => Missing { node: id, cause, diagnostic: Rc::new(problem.or_at(node.span)) },
            Stop::Inherited(missing) => missing,
        })
    }

    pub fn apply(&mut self, node: &Node, operands: &[Value]) -> Result<Value, Stop> {
        match (&*node.op, operands) {
            (structural::COPY, [value]) => return Ok(value.clone()),
            (structural::RESULT, [value]) => return Ok(element(value, node.aux_int)?),
            ("stablehlo.custom_call", _) if let Some((op, attrs)) = stand_in(node) => {
                op.check_counts(operands.len(), node.regions.len())?;
                return Ok(packed(self.kernel(&Node { attrs, ..node.clone() }, op, operands)?, node));
            }
            ("sdy.manual_computation", _)
                if let (None, Some(shardings)) = (&self.turn, devices::shardings(self.graph, node)) =>
            {
                return Ok(packed(self.on_each_device(node, shardings, operands)?, node));
            }
            ("stablehlo.partition_id", []) if let Some(turn) = &self.turn => return Ok(turn.partition_id()),
            (_, [Value::Tensor(x)]) if let Some(kind) = self.turn.as_ref().and_then(|_| Collective::of(node)) => {
                return self.collective(node, kind, x);
            }
            ("tfl.no_value", []) => return Ok(Value::Tuple(Rc::new([]))),
            _ => {}
        }
        let Some(op) = stepfold_dialects::find(&node.op) else {
            return tokens(&node.ty).ok_or_else(|| Stop::Here(Cause::Opaque, why_opaque(node)));
        };
        op.check_counts(operands.len(), node.regions.len())?;
        let results = match op.control() {
            Some(control) => self.control(node, control, operands)?,
            None => self.kernel(node, op, operands)?,
        };
        let value = packed(results, node);
        if let Value::Tuple(values) = &value {
            let mut parts_left = MAX_TUPLE_PARTS;
            if !values.iter().all(|value| fits(value, &mut parts_left)) {
                let message =
                    format!("The tuples within this one hold more than the limit of {MAX_TUPLE_PARTS} values.");
                return Err(Diagnostic::new(message).into());
            }
        }
        Ok(value)
    }

    fn kernel(&mut self, node: &Node, op: &'static DialectOp, operands: &[Value]) -> Result<Vec<Value>, Stop> {
        let types = if let Type::Tuple(types) = &node.ty { &types[..] } else { std::slice::from_ref(&node.ty) };
        if let Some(Type::Opaque(ty)) = types.iter().find(|ty| matches!(ty, Type::Opaque(_))) {
            return Err(Stop::Here(Cause::Opaque, Diagnostic::new(format!("stepfold cannot compute with {ty}."))));
        }
        let mut inputs: Vec<Tensor> = Vec::new();
        for operand in operands {
            let absent = || stepfold_dialects::absent_operand(inputs.first().map_or(DType::Float32, Tensor::dtype));
            inputs.push(operand.tensors().into_iter().next().unwrap_or_else(absent));
        }
        if self.most_elements.is_some_and(|most| outgrows(node, op, &inputs, most)) {
            return Err(Diagnostic::new(TOO_LARGE).into());
        }
        if let Some(precondition) = node.precondition {
            precondition.check(node, &inputs)?;
        }
        let compiled = node.regions.iter().map(|&region| ScalarBody::compile(self.graph, region, &|id| self.value(id)));
        let compiled = compiled.collect();
        // The ops inside a region are not followed one by one: the op that calls them is nudged as a whole.
        let mut propagation = self.propagation.take();
        let mut regions = Regions { compiled, blocks: &node.regions, machine: self };
        let mut run = |inputs: &[Tensor]| op.run(inputs, &node.attrs, &stated_results(&node.ty), &mut regions);
        let outputs = run(&inputs);
        if let (Some(propagation), Ok(outputs)) = (&mut propagation, &outputs) {
            propagation.follow(&Firing { node, op, inputs: &inputs, outputs }, &mut |nudged| run(nudged).ok());
        }
        self.propagation = propagation;
        let outputs = outputs?;
        self.unwritten_work = unwritten_work(op, &inputs, &outputs);
        Ok(outputs.into_iter().map(Value::Tensor).collect())
    }

    fn control(&mut self, node: &Node, control: Control, operands: &[Value]) -> Result<Vec<Value>, Stop> {
        let bodies = stepfold_dialects::bodies(self.graph, node, control)?;
        match control {
            Control::Tuple => Ok(vec![Value::Tuple(operands.into())]),
            Control::TupleElement => Ok(vec![element(&operands[0], node.attrs.int("index"))?]),
            Control::Call => self.call(bodies[0], operands),
            Control::If => self.call(bodies[usize::from(!truth(operands))], &operands[1..]),
            Control::Case => {
                let number = operands[0].as_tensor().and_then(|number| number.ints().pop());
                let chosen = number.and_then(|number| bodies.get(usize::try_from(number).ok()?));
                self.call(*chosen.unwrap_or(&bodies[bodies.len() - 1]), &operands[1..])
            }
            Control::Scan => scan::run(node, operands, |args| self.call(bodies[0], args)),
            Control::While => self.repeat([bodies[0], bodies[1]], operands.to_vec()),
        }
    }

    fn repeat(&mut self, blocks @ [condition, body]: [BlockId; 2], mut state: Vec<Value>) -> Result<Vec<Value>, Stop> {
        while truth(&self.call(condition, &state)?) {
            let next = self.call(body, &state)?;
            let deciding = self.deciding.entry(blocks).or_insert_with(|| deciding_values(self.graph, condition, body));
            if deciding.iter().all(|&place| next.get(place) == state.get(place)) {
                let message = "This loop never ends: a round of it changes nothing that its condition depends on.";
                return Err(Diagnostic::new(message).into());
            }
            state = next;
        }
        Ok(state)
    }

    pub fn call(&mut self, block: BlockId, args: &[Value]) -> Result<Vec<Value>, Stop> {
        if let Some(halt) = &self.halt {
            return Err(Stop::Inherited(halt.clone()));
        }
        let complaint = if self.depth >= MAX_NESTING {
            format!("Calls and regions are nested more than {MAX_NESTING} deep.")
        } else if self.repeated_work > MAX_LOOP_WORK {
            "The program's loops and calls ran past the limit. Check that each loop ends, or use fewer rounds."
                .to_owned()
        } else if args.len() != self.graph[block].params.len() {
            format!("The body takes {} arguments, but got {}.", self.graph[block].params.len(), args.len())
        } else {
            self.depth += 1;
            let results = self.block(block, args.iter().cloned().map(Ok).collect());
            self.depth -= 1;
            return self.halt.clone().map_or_else(|| results.into_iter().collect(), Err).map_err(Stop::Inherited);
        };
        Err(Diagnostic::new(complaint).into())
    }
}

fn stand_in(node: &Node) -> Option<(&'static DialectOp, Attrs)> {
    node.is("stablehlo.custom_call").then(|| stepfold_dialects::stand_in(&node.attrs))?
}

fn is_check(node: &Node) -> bool {
    let op = || stepfold_dialects::find(&node.op).or_else(|| Some(stand_in(node)?.0));
    node.effect.is_some() && op().is_some_and(|op| op.effect == Some(EffectKind::Check))
}

/// The value of an op that gives nothing but tokens, such as a callback that prints. Its effect is not carried out.
fn tokens(ty: &Type) -> Option<Value> {
    match ty {
        Type::Tuple(types) if !types.is_empty() => types.iter().map(tokens).collect::<Option<_>>().map(Value::Tuple),
        _ => is_token(ty).then(Value::token),
    }
}

/// Whether a tuple's values, at any depth, are no more than are left. A tuple of one tuple twice doubles them.
fn fits(value: &Value, parts_left: &mut usize) -> bool {
    let Value::Tuple(values) = value else { return true };
    let Some(left) = parts_left.checked_sub(values.len()) else { return false };
    *parts_left = left;
    values.iter().all(|value| fits(value, parts_left))
}

/// An estimate of what a lone result's size does not tell: further results, and the terms that were folded.
fn unwritten_work(op: &DialectOp, inputs: &[Tensor], outputs: &[Tensor]) -> u64 {
    let total = |tensors: &[Tensor]| tensors.iter().map(|tensor| tensor.len() as u64).sum::<u64>();
    let terms = match (op.class, inputs) {
        (None | Some(Class::Pointwise | Class::Layout), _) => 0,
        // For two matrices this is the number of multiplications.
        (_, [a, b]) => total(inputs).max((a.len() as u128 * b.len() as u128 * total(outputs) as u128).isqrt() as u64),
        _ => total(inputs),
    };
    terms / TERMS_TO_AN_ELEMENT + if outputs.len() > 1 { total(outputs) } else { 0 }
}

/// Whether a result would have more than `most` elements. Where its type does not say, the operands' values do.
fn outgrows(node: &Node, op: &'static DialectOp, inputs: &[Tensor], most: usize) -> bool {
    let is_large = |ty: &TensorType| {
        let len = ty.dims.as_ref()?.iter().try_fold(1, |len: usize, size| Some(len.saturating_mul((*size)?.max(1))));
        Some(len? > most)
    };
    node.ty.as_tensor().and_then(is_large).unwrap_or_else(|| {
        let operands: Vec<Operand> = inputs.iter().map(Operand::from).collect();
        let results = op.infer(&operands, &node.attrs, &stated_results(&node.ty));
        results.iter().flatten().any(|result| is_large(&result.ty) == Some(true))
    })
}

fn why_opaque(node: &Node) -> Diagnostic {
    match node.attrs.text("call_target_name") {
        _ if node.is("sdy.manual_computation") => Diagnostic::new(
            "stepfold cannot run a shard_map within another, or one with sub-axes, unreduced axes or a reordered mesh.",
        ),
        "" => stepfold_dialects::unknown_op(&node.op),
        target => Diagnostic::new(format!(
            "stepfold cannot run the custom call @{target}, whose code is outside the program."
        )),
    }
}

fn packed(mut results: Vec<Value>, node: &Node) -> Value {
    if results.len() == 1 && !matches!(node.ty, Type::Tuple(_)) {
        results.remove(0)
    } else {
        Value::Tuple(results.into())
    }
}

/// As in TensorFlow: a single element counts by its value, and any other tensor by whether it has elements.
fn truth(values: &[Value]) -> bool {
    values
        .first()
        .and_then(Value::as_tensor)
        .is_some_and(|x| if x.len() == 1 { x.get(0).as_bool() } else { !x.is_empty() })
}

fn element(value: &Value, number: i64) -> Result<Value, Diagnostic> {
    let values = if let Value::Tuple(values) = value { &values[..] } else { std::slice::from_ref(value) };
    let found = usize::try_from(number).ok().and_then(|at| values.get(at));
    found.cloned().ok_or_else(|| Diagnostic::new(format!("There is no value {number} among these {}.", values.len())))
}

struct Regions<'m, 'a> {
    machine: &'m mut Machine<'a>,
    blocks: &'m [BlockId],
    compiled: Vec<Option<ScalarBody>>,
}

impl Bodies for Regions<'_, '_> {
    fn call(&mut self, region: usize, args: &[Scalar], results: &mut Vec<Scalar>) -> Result<(), Diagnostic> {
        let (graph, block) = (self.machine.graph, self.blocks[region]);
        results.clear();
        if let Some(body) = self.compiled[region].as_mut().filter(|_| args.len() == graph[block].params.len()) {
            body.run(args, results);
            return Ok(());
        }
        let dtype = |id: NodeId| graph[id].ty.as_tensor().map_or(DType::Float32, |ty| ty.dtype);
        let tensors = graph[block].params.iter().zip(args).map(|(&id, &x)| Value::Tensor(Tensor::scalar(dtype(id), x)));
        let values = self.machine.call(block, &tensors.collect::<Vec<_>>()).map_err(Stop::into_diagnostic)?;
        results.extend(values.iter().filter_map(|value| value.as_tensor()?.iter().next()));
        Ok(())
    }

    fn single_op(&self) -> Option<&str> {
        single_op(self.machine.graph, *self.blocks.first()?)
    }
}
