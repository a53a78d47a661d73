//! A loop as its rounds one after another, a branch as the body that is taken, and a sort as a gather.
//!
//! Conditions are computed as they come. Where one depends on the inputs, the copy checks that it has the same value
//! again, so a gradient program fails on inputs that it was not written for.

use super::inline::{Copier, control_of};
use super::{no_gradient, result_types};
use crate::eval::{self, Value};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::{Along, Control, Loop, Scan};
use stepfold_ir::{Block, BlockId, Effect, Node, NodeId, Type, dependencies, structural};
use stepfold_ops::primitive::{Bounds, Indexing, Join, Primitive};
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::{DType, Layout, Scalar, Tensor, TensorType};

type Results = Result<Vec<NodeId>, Diagnostic>;

pub struct Known {
    value: Value,
    /// Whether other inputs could give another value.
    varies: bool,
}

impl Known {
    pub fn input(value: &Tensor) -> Known {
        Known { value: Value::Tensor(value.clone()), varies: true }
    }
}

/// Whether a node can be written as other ops, if it has no gradient as it stands.
pub fn can_be_spelt_out(node: &Node) -> bool {
    let has_bodies = control_of(node).is_some_and(|control| !matches!(control, Control::Tuple | Control::TupleElement));
    has_bodies || node.is("stablehlo.sort") || node.is("sdy.manual_computation")
}

impl<'a> Copier<'a> {
    pub fn spelt_out(&mut self, node: &'a Node, args: Vec<NodeId>) -> Results {
        let Some(control) = control_of(node) else {
            return if node.is("stablehlo.sort") { self.sort(node, args) } else { self.on_each_device(node, &args) };
        };
        let bodies = stepfold_dialects::bodies(self.from, node, control)?;
        match (control, &args[..]) {
            (Control::Call, _) => self.enter(bodies[0], &args),
            (Control::If | Control::Case, [chooser, passed @ ..]) => {
                let choice = self.decided(node, *chooser)?;
                self.enter(bodies[eval::chosen_body(control, &choice, bodies.len())], passed)
            }
            (Control::While, _) => self.rounds(node, [bodies[0], bodies[1]], args),
            (Control::Scan, _) => self.scan(node, bodies[0], args),
            (Control::Loop, _) => self.counted_loop(node, bodies[0], &args),
            _ => Err(no_gradient(&node.op).into()),
        }
    }

    fn rounds(&mut self, node: &Node, [condition, body]: [BlockId; 2], mut state: Vec<NodeId>) -> Results {
        while let Some(&goes_on) = self.enter(condition, &state)?.first()
            && eval::truth(&[self.decided(node, goes_on)?])
        {
            state = self.enter(body, &state)?;
        }
        Ok(state)
    }

    fn scan(&mut self, node: &Node, body: BlockId, operands: Vec<NodeId>) -> Results {
        let scan = Scan::of(node)?;
        let (inputs, mut carried) = scan.divide(operands);
        let mut axes = Vec::new();
        for (input, &x) in inputs.iter().enumerate() {
            axes.push(scan.input(input).axis_in(self.type_of(x)?.1.len())?);
        }
        let length = self.type_of(inputs[0])?.1[axes[0]];
        let mut rounds = Vec::new();
        for round in 0..length {
            let mut args = Vec::new();
            for (input, (&x, &axis)) in inputs.iter().zip(&axes).enumerate() {
                let at = if scan.input(input).is_reverse { length - 1 - round } else { round };
                args.push(self.view(x, |whole: Layout| {
                    let others: Vec<usize> = (0..whole.shape.len()).filter(|&other| other != axis).collect();
                    whole.slice(axis, at, 1, 1).select(&others)
                })?);
            }
            let results;
            (results, carried) = scan.divide(self.enter(body, &scan.join(args, carried))?);
            rounds.push(results);
        }
        let outputs = scan.divide(self.from[body].controls.clone()).0.into_iter().enumerate();
        let results = outputs.map(|(output, slice)| self.stacked(&rounds, output, slice, scan.output(output)));
        Ok(scan.join(results.collect::<Results>()?, carried))
    }

    /// ONNX's loop, whose body also takes the number of the round, and takes and gives the condition.
    fn counted_loop(&mut self, node: &Node, body: BlockId, operands: &[NodeId]) -> Results {
        let form = Loop::of(node)?;
        let (settings, carried) = operands.split_at(form.first_carried());
        let mut carried = carried.to_vec();
        let count = settings.first().filter(|_| form.has_count).map(|&count| self.decided(node, count)).transpose()?;
        let count = count.and_then(|count| count.as_tensor()?.ints().pop()).unwrap_or(i64::MAX);
        let block = &self.from[body];
        let for_param = |copier: &mut Self, at: usize, dtype: DType, value: i64| {
            let rank = copier.from[block.params[at]].ty.as_tensor().and_then(TensorType::rank).unwrap_or(0);
            copier.constant(Tensor::scalar(dtype, Scalar::Int(value.into())).reshape(&vec![1; rank])?)
        };
        let given = settings.last().filter(|_| form.has_condition);
        let mut goes_on = given.map_or_else(|| for_param(self, 1, DType::Bool, 1), |&condition| Ok(condition))?;
        let mut rounds = Vec::new();
        for round in 0..count {
            if form.has_condition && !eval::truth(&[self.decided(node, goes_on)?]) {
                break;
            }
            let number = for_param(self, 0, DType::Int64, round)?;
            let mut results = self.enter(body, &[&[number, goes_on], &carried[..]].concat())?;
            rounds.push(results.split_off(1 + carried.len()));
            carried = results.split_off(1);
            goes_on = results[0];
        }
        for (output, &slice) in block.controls.iter().skip(1 + carried.len()).enumerate() {
            carried.push(self.stacked(&rounds, output, slice, Along::FIRST)?);
        }
        Ok(carried)
    }

    /// One output of every round, along a new axis. `slice` is that output in the body, which tells its type.
    fn stacked(
        &mut self,
        rounds: &[Vec<NodeId>],
        output: usize,
        slice: NodeId,
        along: Along,
    ) -> Result<NodeId, Diagnostic> {
        let Some(first) = rounds.first() else {
            return self.constant(eval::without_slices(&self.from[slice].ty, along)?);
        };
        let mut sizes = self.type_of(first[output])?.1;
        let axis = along.axis_in(sizes.len() + 1)?;
        sizes.insert(axis, 1);
        let slices = rounds.iter().map(|round| self.primitive(Primitive::reshape(&sizes), vec![round[output]]));
        let mut slices = slices.collect::<Results>()?;
        if along.is_reverse {
            slices.reverse();
        }
        self.primitive(Primitive::Join(Join { axis }), slices)
    }

    /// Sorts each cell's position along with the operands, and then gathers them by it.
    fn sort(&mut self, node: &Node, operands: Vec<NodeId>) -> Results {
        let sizes = self.type_of(operands[0])?.1;
        let axis = node.attrs.int("dimension").rem_euclid(sizes.len() as i64) as usize;
        let ty = Type::Tensor(TensorType::new(DType::Int64, &sizes));
        let attrs = Attrs::new().with("iota_dimension", Attr::Int(axis as i64));
        let positions = self.add(Node { attrs, ..Node::new("stablehlo.iota", ty.clone(), Vec::new()) })?;

        let comparison = self.block(node.regions[0])?;
        let mut params = self.to[comparison].params.clone();
        for _ in 0..2 {
            let position = Node::new(structural::PARAMETER, Type::Tensor(TensorType::new(DType::Int64, &[])), vec![]);
            params.push(self.to.add(comparison, Node { aux_int: params.len() as i64, ..position }));
        }
        self.to.replace_block(comparison, Block { params, ..self.to[comparison].clone() });

        let sorted = self.add(Node {
            args: [&operands[..], &[positions]].concat(),
            ty: Type::Tuple([result_types(&node.ty), std::slice::from_ref(&ty)].concat().into()),
            regions: vec![comparison],
            name: None,
            ..node.clone()
        })?;
        let order = Node { aux_int: operands.len() as i64, ..Node::new(structural::RESULT, ty, vec![sorted]) };
        let order = self.add(order)?;
        let gather = Primitive::gather(Indexing::along_axis(&sizes, axis, &sizes, Bounds::Refuse));
        operands.into_iter().map(|x| self.primitive(gather.clone(), vec![x, order])).collect()
    }

    /// The value of a condition of `node`.
    fn decided(&mut self, node: &Node, condition: NodeId) -> Result<Value, Diagnostic> {
        self.compute(condition, node)?;
        let Known { value, varies } = &self.known[&condition];
        let value = value.clone();
        if let (true, Some(expected)) = (*varies, value.as_tensor()) {
            self.add(Node {
                attrs: Attrs::new().with("value", Attr::Tensor(expected.clone())),
                effect: Some(Effect::default()),
                span: node.span,
                ..Node::new("prim.expect", Type::Tuple([].into()), vec![condition])
            })?;
        }
        Ok(value)
    }

    /// Computes a new node and all that it needs, for the sake of `asker`.
    fn compute(&mut self, wanted: NodeId, asker: &Node) -> Result<(), Diagnostic> {
        let mut pending = vec![wanted];
        while let Some(id) = pending.pop() {
            if self.known.contains_key(&id) {
                continue;
            }
            if self.to[id].is(structural::PARAMETER) {
                return Err(Diagnostic::new(format!(
                    "The way through {} depends on the inputs, and so does its gradient. Give each input a value.",
                    asker.op
                )));
            }
            let needed = dependencies(&self.to, id);
            let missing: Vec<NodeId> = needed.iter().copied().filter(|id| !self.known.contains_key(id)).collect();
            if !missing.is_empty() {
                pending.push(id);
                pending.extend(missing);
                continue;
            }
            // An optional input is an effect.
            let varies = self.to[id].effect.is_some() || needed.iter().any(|id| self.known[id].varies);
            let given = needed.iter().map(|id| (*id, self.known[id].value.clone()));
            self.known.insert(id, Known { value: eval::node_given(&self.to, id, given)?, varies });
        }
        Ok(())
    }
}
