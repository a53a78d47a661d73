//! Three runs side by side: the first model, the second, and the second again with each paired value replaced by the
//! first's. The third tells what a layer does by itself, since it reads the first model's operands.

use std::collections::{HashMap, HashSet};

use stepfold_base::budget::Progress;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_exec::eval::{self, Observer, Outcome, Value};
use stepfold_ir::NodeId;
use stepfold_tensor::Tensor;

use super::model::{Segment, Walk};
use super::rounding::{Losses, Rounder};
use super::sketch::aligned;
use super::{LayerValues, Plan};

pub struct Sweep<'p> {
    plan: &'p Plan,
    pub first: Walk<'p>,
    pub second: Walk<'p>,
    pub forced: Walk<'p>,
    rounder: Option<Rounder>,
    /// What the second run's rounding did in each node.
    pub losses: HashMap<NodeId, Losses>,
    linked: [HashSet<NodeId>; 2],
    next_link: usize,
    /// The second model's last node, with its values in the second and the third run.
    last: Option<(NodeId, [Outcome; 2])>,
    progress: Progress,
}

fn observer(rounder: &mut Option<Rounder>, is_calibrating: bool) -> Option<&mut dyn Observer> {
    let rounder = rounder.as_mut()?;
    rounder.is_calibrating = is_calibrating;
    rounder.losses = Losses::default();
    Some(rounder)
}

fn tensor(outcome: &Outcome) -> Option<&Tensor> {
    outcome.as_ref().ok()?.as_tensor()
}

impl<'p> Sweep<'p> {
    pub fn new(plan: &'p Plan) -> Sweep<'p> {
        let walk = |side: usize| Walk::new(&plan.models[side], &plan.inputs[side]);
        let mut first = walk(0);
        plan.links.iter().for_each(|link| first.hold(link.nodes[0]));
        Sweep {
            plan,
            first,
            second: walk(1),
            forced: walk(1),
            rounder: plan.run_in.map(|run_in| Rounder::new(run_in, plan.has_products)),
            losses: HashMap::new(),
            linked: plan.linked(),
            next_link: 0,
            last: None,
            progress: Progress::of_parts(plan.models[1].order.len()),
        }
    }

    fn run_first_to(&mut self, end: usize) {
        while self.first.next < end {
            _ = self.first.step(observer(&mut self.rounder, true).unwrap_or(&mut ()));
        }
    }

    fn run_second_to(&mut self, end: usize) -> Result<(), Diagnostic> {
        while self.second.next < end {
            self.progress.start_part(self.second.next)?;
            let id = self.second.model.order[self.second.next];
            let operands = self.forced.operands(id);
            let is_same = operands == self.second.operands(id);
            let own = self.second.step(observer(&mut self.rounder, false).unwrap_or(&mut ()));
            self.losses.extend(self.rounder.as_ref().map(|rounder| (id, rounder.losses)));
            let graph = &self.second.model.graph;
            let forced = match is_same {
                true => own.clone(),
                false => eval::node_among(graph, id, operands, observer(&mut self.rounder, false).unwrap_or(&mut ())),
            };
            let fits = forced.is_ok() && tensor(&forced).map(Tensor::shape) == tensor(&own).map(Tensor::shape);
            let forced = if fits { forced } else { own.clone() };
            self.forced.step_with(forced.clone());
            self.last = Some((id, [own, forced]));
        }
        Ok(())
    }

    /// Runs on to the next link that has values, and gives its number with them. `None` after the last.
    pub fn next(&mut self) -> Result<Option<(usize, LayerValues)>, Diagnostic> {
        let [first, second] = &self.plan.models;
        while let Some(link) = self.plan.links.get(self.next_link) {
            let number = self.next_link;
            self.next_link += 1;
            let [a, b] = link.nodes;
            self.run_first_to(first.facts(a).place + 1);
            self.run_second_to(second.facts(b).place + 1)?;
            let reference = self.first.tensor(a).cloned();
            self.first.release(a);
            let Some((_, [own, forced])) = self.last.as_ref().filter(|last| last.0 == b) else { continue };
            let (Some(reference), Some(own), Some(forced)) = (reference, tensor(own), tensor(forced)) else { continue };
            let dtypes = [reference.dtype(), own.dtype()];
            let first_shape = reference.shape().to_vec();
            let mut reference = first.real(a, &reference)?;
            if reference.len() == own.len() {
                reference = aligned(&reference, &link.axes, own.shape())?;
                if !second.inputs.contains(&b) && self.forced.values.contains_key(&b) {
                    self.forced.values.insert(b, Ok(Value::Tensor(second.stored(b, &reference, own.dtype())?)));
                }
            }
            let values = LayerValues {
                first: reference,
                second: second.real(b, own)?,
                alone: second.real(b, forced)?,
                dtypes,
                axes: link.axes.clone(),
                first_shape,
            };
            return Ok(Some((number, values)));
        }
        Ok(None)
    }

    pub fn finish(&mut self) -> Result<(), Diagnostic> {
        self.run_first_to(self.first.model.order.len());
        self.run_second_to(self.second.model.order.len())
    }

    /// What makes a link's two values, from the paired values before them.
    pub fn segments(&self, link: usize) -> [Segment; 2] {
        self.plan.segments(link, &self.linked)
    }
}
