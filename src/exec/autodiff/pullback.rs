//! One node, spelt out as ops that have a gradient rule and as primitives, and the way back through them.

use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::{Backend, primitive_as_op};
use stepfold_ops::grad::Tape;
use stepfold_ops::primitive::{Builder, OperandType, Primitive, ResultType, ValueId};
use stepfold_ops::{Attrs, Bodies, Grad, Gradient, OpDef, OpError, OpResult, Operand, Signature, Value};
use stepfold_tensor::{Tensor, TensorType};

enum Applied {
    Rule(&'static OpDef, Attrs),
    Primitive(Primitive),
}

struct Application {
    applied: Applied,
    inputs: Vec<ValueId>,
    outputs: Vec<ValueId>,
}

struct Known<'t> {
    value: Value<'t>,
    /// The shape means nothing unless all its sizes are known, as they are wherever a primitive reads it.
    ty: ResultType,
    /// Whether it depends on an input of the program.
    varies: bool,
    cotangents: Vec<Value<'t>>,
}

pub struct Pullback<'t> {
    tape: &'t Tape,
    values: Vec<Known<'t>>,
    applications: Vec<Application>,
}

pub fn no_gradient(name: &str) -> OpError {
    Diagnostic::new(format!("stepfold has no gradient for {name}, which the result depends on.")).into()
}

/// The sum of some cotangents.
pub fn total(parts: Vec<Value>) -> Option<Value> {
    let (&first, rest) = parts.split_first()?;
    Some(if rest.is_empty() { first } else { first.op("AddN", rest) })
}

impl<'t> Pullback<'t> {
    pub fn new(tape: &'t Tape) -> Self {
        Pullback { tape, values: Vec::new(), applications: Vec::new() }
    }

    pub fn add(&mut self, value: Value<'t>, varies: bool) -> ValueId {
        let ty = value.ty();
        self.values.push(Known {
            value,
            ty: (ty.dtype, ty.shape().unwrap_or_default()),
            varies,
            cotangents: Vec::new(),
        });
        ValueId(self.values.len() - 1)
    }

    /// Notes an op that has a rule, with its results.
    pub fn apply_rule(
        &mut self,
        op: &'static OpDef,
        attrs: Attrs,
        inputs: Vec<ValueId>,
        results: &[Value<'t>],
    ) -> Vec<ValueId> {
        self.note(Applied::Rule(op, attrs), inputs, results)
    }

    fn note(&mut self, applied: Applied, inputs: Vec<ValueId>, results: &[Value<'t>]) -> Vec<ValueId> {
        let varies = inputs.iter().any(|input| self.values[input.0].varies);
        let outputs: Vec<ValueId> = results.iter().map(|&result| self.add(result, varies)).collect();
        self.applications.push(Application { applied, inputs, outputs: outputs.clone() });
        outputs
    }

    /// Says that the program has this value already, as a result of the node, and that a cotangent may have reached it.
    pub fn arrive(&mut self, id: ValueId, result: Value<'t>, cotangent: Option<Value<'t>>) {
        if self.applications.iter().any(|application| application.outputs.contains(&id)) {
            self.values[id.0].value = result;
        }
        self.values[id.0].cotangents.extend(cotangent);
    }

    /// Sends the cotangents back to the values that were added first.
    pub fn run(&mut self) -> OpResult<()> {
        for Application { applied, inputs, outputs } in std::mem::take(&mut self.applications).into_iter().rev() {
            let cotangents: Vec<Option<Value>> = outputs.iter().map(|&output| total(self.take(output))).collect();
            let varying: Vec<usize> = (0..inputs.len()).filter(|&at| self.values[inputs[at].0].varies).collect();
            match (applied, &cotangents[..]) {
                _ if cotangents.iter().all(Option::is_none) => {}
                (Applied::Rule(op, _), _) if matches!(op.grad, Gradient::Unsupported) => {
                    return Err(no_gradient(op.name));
                }
                (Applied::Rule(op, attrs), _) => {
                    let (inputs_known, outputs) = (self.on_tape(&inputs), self.on_tape(&outputs));
                    let mut application = Grad { op, attrs, inputs: inputs_known, outputs, cotangents, wrt: 0 };
                    for at in varying {
                        self.values[inputs[at].0].cotangents.extend(application.gradient(at));
                    }
                }
                (Applied::Primitive(primitive), &[Some(cotangent)]) => {
                    let dy = self.add(cotangent, false);
                    self.values[dy.0].ty = self.values[outputs[0].0].ty.clone();
                    for at in varying {
                        let gradient = primitive.gradient(self, &inputs, outputs[0], dy, at)?;
                        let gradient = gradient.map(|gradient| self.values[gradient.0].value);
                        self.values[inputs[at].0].cotangents.extend(gradient);
                    }
                }
                (Applied::Primitive(_), _) => {}
            }
        }
        Ok(())
    }

    /// The cotangents that have reached a value.
    pub fn take(&mut self, id: ValueId) -> Vec<Value<'t>> {
        std::mem::take(&mut self.values[id.0].cotangents)
    }

    fn on_tape(&self, ids: &[ValueId]) -> Vec<Value<'t>> {
        ids.iter().map(|id| self.values[id.0].value).collect()
    }
}

impl Builder for Pullback<'_> {
    fn constant(&mut self, value: Tensor) -> ValueId {
        self.add(self.tape.constant(value), false)
    }

    fn emit(&mut self, primitive: Primitive, operands: &[ValueId]) -> OpResult<ValueId> {
        let (dtype, sizes) = primitive.result_type(&operands.iter().map(|&id| self.type_of(id)).collect::<Vec<_>>())?;
        let (op, attrs) = primitive_as_op(&primitive).ok_or_else(|| no_gradient(primitive.name()))?;
        let alone = [(dtype, sizes)];
        let whole = if let Primitive::Custom(custom) = &primitive { custom.as_op() } else { None };
        let (outputs, at) = whole.map_or((&alone[..], 0), |(algorithm, at)| (&algorithm.outputs, at));
        let types = outputs.iter().map(|(dtype, sizes)| TensorType::new(*dtype, sizes)).collect();
        let result = self.tape.write(op, &self.on_tape(operands), attrs, types)[at];
        Ok(self.note(Applied::Primitive(primitive), operands.to_vec(), &[result])[0])
    }

    fn type_of(&self, value: ValueId) -> OperandType<'_> {
        let (dtype, sizes) = &self.values[value.0].ty;
        (*dtype, sizes)
    }
}

impl Backend for Pullback<'_> {
    fn is_running(&self) -> bool {
        false
    }

    fn results(&mut self, op: &Signature, types: &[TensorType], bodies: &mut dyn Bodies) -> OpResult<Vec<Operand>> {
        let ids = if op.op.is_stepped() {
            let inputs = op.operands.iter().map(|x| x.id.or_else(|| Some(self.constant(x.value.clone()?))));
            let inputs: Vec<ValueId> = inputs.collect::<Option<_>>().ok_or_else(|| no_gradient(op.op.name))?;
            let results = self.tape.emit(op.op.short_name(), &self.on_tape(&inputs), op.attrs.clone());
            self.tape.check()?;
            self.apply_rule(op.op, op.attrs.clone(), inputs, &results)
        } else {
            op.emit(self, types, bodies, Default::default())?
        };
        let operand = |id: ValueId| Operand { id: Some(id), ..self.tape.operand(self.values[id.0].value.slot) };
        Ok(ids.into_iter().map(operand).collect())
    }
}
