//! Applying one node to its operands. Only this file knows how a dialect's op is run.

use std::rc::Rc;

use super::control::{self, Entry, Next};
use super::devices::{self, Collective};
use super::executor::Machine;
use super::inputs::is_token;
use super::scalar_body::ScalarBody;
use super::value::Fault;
use super::{Cause, Operation, Value};
use crate::regions::formula;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_TUPLE_PARTS;
use stepfold_dialects::EffectKind;
use stepfold_ir::{BlockId, Node, NodeId, Type, structural};
use stepfold_ops::{Attrs, Bodies, Class, OpDef, OpResult};
use stepfold_tensor::{DType, Scalar, Tensor};

/// How many terms of a sum or a product count as one element written.
const TERMS_TO_AN_ELEMENT: u64 = 16;

impl Machine<'_> {
    pub(super) fn apply(&mut self, id: NodeId, node: &Node, operands: Vec<Value>) -> Result<Next, Fault> {
        match (&*node.op, &operands[..]) {
            (structural::COPY, [value]) => return Ok(Next::Value(value.clone())),
            (structural::RESULT, [value]) => return Ok(Next::Value(control::element(value, node.aux_int)?)),
            ("stablehlo.custom_call", _) if let Some((op, attrs)) = stand_in(node) => {
                op.check_counts(operands.len(), node.regions.len())?;
                return self.kernel(id, &Node { attrs, ..node.clone() }, op, &operands);
            }
            ("sdy.manual_computation", _)
                if let (None, Some(shardings)) = (&self.state.device, devices::shardings(self.graph, node)) =>
            {
                return self.on_each_device(id, node, shardings, &operands).map(Next::Results);
            }
            ("stablehlo.partition_id", []) if let Some(device) = &self.state.device => {
                return Ok(Next::Value(device.partition_id()));
            }
            (_, [Value::Tensor(x)])
                if let Some(kind) = self.state.device.as_ref().and_then(|_| Collective::of(node)) =>
            {
                return self.collective(id, node, kind, x).map(Next::Value);
            }
            ("tfl.no_value", []) => return Ok(Next::Value(Value::Tuple(Rc::new([])))),
            _ => {}
        }
        let Some(op) = stepfold_dialects::find(&node.op) else {
            return tokens(&node.ty).map(Next::Value).ok_or_else(|| Fault::Here(Cause::Opaque, why_opaque(node)));
        };
        op.check_counts(operands.len(), node.regions.len())?;
        match op.control() {
            Some(control) => Ok(control::start(self.graph, node, control, operands)?),
            None => self.kernel(id, node, op, &operands),
        }
    }

    fn kernel(&mut self, id: NodeId, node: &Node, op: &'static OpDef, operands: &[Value]) -> Result<Next, Fault> {
        let types = if let Type::Tuple(types) = &node.ty { &types[..] } else { std::slice::from_ref(&node.ty) };
        if let Some(Type::Opaque(ty)) = types.iter().find(|ty| matches!(ty, Type::Opaque(_))) {
            return Err(Fault::Here(Cause::Opaque, Diagnostic::new(format!("stepfold cannot compute with {ty}."))));
        }
        let mut inputs: Vec<Tensor> = Vec::new();
        for operand in operands {
            let absent = || stepfold_dialects::absent_operand(inputs.first().map_or(DType::Float32, Tensor::dtype));
            inputs.push(operand.tensors().into_iter().next().unwrap_or_else(absent));
        }
        if let Some(precondition) = node.precondition {
            precondition.check(node, &inputs)?;
        }
        let graph = self.graph;
        let path = self.state.path();
        let conventions = self.state.conventions;
        let captured = |id| self.state.value(graph, id);
        let compiled =
            node.regions.iter().map(|&region| ScalarBody::compile(graph, region, conventions, &captured)).collect();
        let unobserved = Machine { graph, observer: &mut (), state: self.state };
        let mut regions = Regions { machine: unobserved, caller: id, blocks: &node.regions, compiled };
        let bodies = &mut regions;
        let outputs =
            self.observer.compute(Operation { id, node, op, path: &path, operands: &inputs, conventions, bodies })?;
        self.state.charge_if_repeated(unwritten_work(op, &inputs, &outputs));
        Ok(Next::Results(outputs.into_iter().map(Value::Tensor).collect()))
    }
}

fn stand_in(node: &Node) -> Option<(&'static OpDef, Attrs)> {
    node.is("stablehlo.custom_call").then(|| stepfold_dialects::stand_in(&node.attrs))?
}

pub(super) fn is_check(node: &Node) -> bool {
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
fn unwritten_work(op: &OpDef, inputs: &[Tensor], outputs: &[Tensor]) -> u64 {
    let total = |tensors: &[Tensor]| tensors.iter().map(|tensor| tensor.len() as u64).sum::<u64>();
    let terms = match (op.class, inputs) {
        (Class::Structure | Class::Pointwise | Class::Layout, _) => 0,
        // For two matrices this is the number of multiplications.
        (_, [a, b]) => total(inputs).max((a.len() as u128 * b.len() as u128 * total(outputs) as u128).isqrt() as u64),
        _ => total(inputs),
    };
    terms / TERMS_TO_AN_ELEMENT + if outputs.len() > 1 { total(outputs) } else { 0 }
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

/// A node's results as its one value.
pub(super) fn packed(mut results: Vec<Value>, node: &Node) -> Result<Value, Fault> {
    if node.op.starts_with("onnx.") && !matches!(node.ty, Type::Tuple(_)) {
        // A model need not name the last results of a body.
        results.truncate(1);
    }
    let is_single = results.len() == 1 && !matches!(node.ty, Type::Tuple(_));
    let value = if is_single { results.remove(0) } else { Value::Tuple(results.into()) };
    if let Value::Tuple(values) = &value {
        let mut parts_left = MAX_TUPLE_PARTS;
        if !values.iter().all(|value| fits(value, &mut parts_left)) {
            let message = format!("The tuples within this one hold more than the limit of {MAX_TUPLE_PARTS} values.");
            return Err(Diagnostic::new(message).into());
        }
    }
    Ok(value)
}

struct Regions<'a> {
    machine: Machine<'a>,
    caller: NodeId,
    blocks: &'a [BlockId],
    compiled: Vec<Option<ScalarBody>>,
}

impl Bodies for Regions<'_> {
    fn call(&mut self, region: usize, args: &[Scalar], results: &mut Vec<Scalar>) -> OpResult<()> {
        let (graph, block) = (self.machine.graph, self.blocks[region]);
        results.clear();
        if let Some(body) = self.compiled[region].as_mut().filter(|_| args.len() == graph[block].params.len()) {
            body.run(args, results);
            return Ok(());
        }
        let dtype = |id: NodeId| graph[id].ty.as_tensor().map_or(DType::Float32, |ty| ty.dtype);
        let tensors = graph[block].params.iter().zip(args).map(|(&id, &x)| Value::Tensor(Tensor::scalar(dtype(id), x)));
        let entry = Entry { block, args: tensors.collect(), iteration: 0 };
        let values = self.machine.call(self.caller, entry).map_err(Fault::into_diagnostic)?;
        results.extend(values.iter().filter_map(|value| value.as_tensor()?.iter().next()));
        Ok(())
    }

    fn formula(&self, region: usize) -> Option<String> {
        formula(self.machine.graph, *self.blocks.get(region)?)
    }
}
