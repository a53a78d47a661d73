//! Which op of Reduce shows what a node does.

use crate::regions::Formulas;
use crate::shapes::stated_results;
use stepfold_dialects::{Backend, Emitting, InProgram, expand, find};
use stepfold_ir::{Graph, NodeId};
use stepfold_ops::primitive::{Builder, Eager, OperandType, Primitive, ValueId};
use stepfold_ops::{Bodies, Class, Conventions, OpResult, Operand, Signature, Steppable};
use stepfold_tensor::{Tensor, TensorType};

/// The op, inputs and attributes under which Reduce computes what the node does on these operands.
/// Of an op that is several, such as a pool with a fused activation, it is the one that combines elements.
pub fn as_op_def(graph: &Graph, id: NodeId, operands: &[Tensor]) -> Option<Steppable> {
    let node = &graph[graph.source(id)];
    let op = find(&node.op).filter(|op| op.check_counts(operands.len(), node.regions.len()).is_ok())?;
    let (known, declared): (Vec<Operand>, _) = (operands.iter().map(Operand::from).collect(), stated_results(&node.ty));
    let signature = op.signature(&known, &node.attrs, &declared).ok()?;
    if op.is_stepped() {
        return as_it_is(&signature);
    }
    let mut found = Found(Vec::new());
    expand(&mut found, signature, &mut Formulas(graph, &node.regions)).ok()?;
    found.0.into_iter().min_by_key(|step| matches!(step.op.class, Class::Pointwise | Class::Layout))
}

fn as_it_is(op: &Signature) -> Option<Steppable> {
    let inputs = op.operands.iter().map(|x| x.value.clone()).collect::<Option<_>>()?;
    Some(Steppable { op: stepfold_ops::find(op.op.short_name())?, inputs, attrs: op.attrs.clone() })
}

/// Runs each op, and keeps those that Reduce can show.
struct Found(Vec<Steppable>);

impl Backend for Found {
    fn is_running(&self) -> bool {
        true
    }

    fn results(&mut self, op: &Signature, types: &[TensorType], bodies: &mut dyn Bodies) -> OpResult<Vec<Operand>> {
        let conventions = Conventions::default();
        if op.op.is_stepped() {
            self.0.extend(as_it_is(op));
            return Ok(op.compute(types, bodies, conventions)?.iter().map(Operand::from).collect());
        }
        let mut arithmetic = Arithmetic::default();
        let results = Emitting { builder: &mut arithmetic, conventions }.results(op, types, bodies)?;
        if let [(primitive, operands)] = &arithmetic.primitives[..] {
            let kept = types[0].shape().and_then(|sizes| sizes.last().copied()).unwrap_or(0);
            self.0.extend(Steppable::of(primitive, operands, kept));
        }
        // The numbers mean nothing to the next op's builder.
        Ok(results.into_iter().map(|result| Operand { id: None, ..result }).collect())
    }
}

/// Runs each primitive, and keeps those that do more than move or convert elements.
#[derive(Default)]
struct Arithmetic {
    eager: Eager,
    primitives: Vec<(Primitive, Vec<Tensor>)>,
}

impl Builder for Arithmetic {
    fn constant(&mut self, value: Tensor) -> ValueId {
        self.eager.constant(value)
    }

    fn emit(&mut self, primitive: Primitive, operands: &[ValueId]) -> OpResult<ValueId> {
        if !matches!(primitive, Primitive::View(_) | Primitive::Gather(_)) && primitive.name() != "cast" {
            let values = operands.iter().filter_map(|&operand| self.eager.known(operand)).collect();
            self.primitives.push((primitive.clone(), values));
        }
        self.eager.emit(primitive, operands)
    }

    fn type_of(&self, value: ValueId) -> OperandType<'_> {
        self.eager.type_of(value)
    }

    fn known(&self, value: ValueId) -> Option<Tensor> {
        self.eager.known(value)
    }
}
