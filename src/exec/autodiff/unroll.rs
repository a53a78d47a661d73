//! A loop as its rounds one after another, a branch as the body that is taken, and a sort as a gather.
//!
//! Conditions are computed as they come. Where one depends on the inputs, the copy checks that it has the same value
//! again, so a gradient program fails on inputs that it was not written for.

use super::inline::{Copier, control_of};
use super::{no_gradient, result_types};
use crate::eval::{self, Value};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::{Control, Scan};
use stepfold_ir::{Block, BlockId, Effect, Node, NodeId, Type, dependencies, structural};
use stepfold_ops::primitive::{Bounds, Indexing, Join, Primitive};
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::{DType, Layout, Tensor, TensorType};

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
        let types = scan.divide(result_types(&node.ty).to_vec()).0;
        let mut slices = vec![Vec::new(); types.len()];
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
            for (output, (result, slices)) in results.into_iter().zip(&mut slices).enumerate() {
                let axis = scan.output(output).axis_in(self.type_of(result)?.1.len() + 1)?;
                slices.push(self.view(result, |Layout { mut shape, .. }| {
                    shape.insert(axis, 1);
                    Layout::contiguous(&shape)
                })?);
            }
        }
        let mut results = Vec::new();
        for (output, (mut slices, ty)) in slices.into_iter().zip(types).enumerate() {
            let along = scan.output(output);
            if along.is_reverse {
                slices.reverse();
            }
            results.push(match (slices.first(), ty.as_tensor().and_then(|ty| Some((ty.dtype, ty.shape()?)))) {
                (Some(&first), _) => {
                    let axis = along.axis_in(self.type_of(first)?.1.len())?;
                    self.primitive(Primitive::Join(Join { axis }), slices)?
                }
                (None, Some((dtype, sizes))) => self.constant(Tensor::from_scalars(dtype, &sizes, &[])?)?,
                (None, None) => return Err(Diagnostic::new("A scan of no rounds needs results of known shape.")),
            });
        }
        Ok(scan.join(results, carried))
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
