//! Reading a recording back: what stood where at each step.

use stepfold_base::diagnostic::Span;
use stepfold_tensor::{Layout, Tensor};

use crate::variables::Scope;
use crate::{Binding, Op, OpId, Recording, Snapshot, Step, ValueId};

/// A point on the timeline: just before a step, or just after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(u32);

impl Moment {
    pub const START: Moment = Moment(0);
    pub const END: Moment = Moment(u32::MAX);

    pub fn before(step: usize) -> Moment {
        Moment((2 * step as u32).saturating_sub(1))
    }

    pub fn after(step: usize) -> Moment {
        Moment(2 * step as u32)
    }
}

/// A variable as it stands at one moment.
#[derive(Clone, Debug)]
pub struct Visible<'a> {
    pub name: &'a str,
    pub is_local: bool,
    pub binding: &'a Binding,
    /// Present if it is an array.
    pub snapshot: Option<Snapshot>,
    pub assigned_at: Moment,
    pub assigned_by: Span,
}

impl Recording {
    /// The number of the last step.
    pub fn last_step(&self) -> usize {
        self.steps.len()
    }

    /// `None` for step 0, which is the start.
    pub fn step(&self, step: usize) -> Option<&Step> {
        self.steps.get(step.checked_sub(1)?)
    }

    pub fn op(&self, id: OpId) -> &Op {
        &self.ops[id.0 as usize]
    }

    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    pub fn op_at(&self, step: usize) -> Option<&Op> {
        Some(self.op(self.step(step)?.op?))
    }

    /// The op among whose primitives a value was made.
    pub(crate) fn op_of(&self, value: ValueId) -> Option<&Op> {
        self.ops.get(self.ops.partition_point(|op| op.values.end <= value.0)).filter(|op| op.made(value))
    }

    /// The cells of a snapshot, as a tensor of its shape.
    pub fn cells(&self, snapshot: &Snapshot) -> Tensor {
        self.tensor(snapshot.value)
            .view(&snapshot.layout)
            .unwrap_or_else(|_| self.values.gap(self.dtype(snapshot.value), snapshot.shape()))
    }

    /// Whether a snapshot is its value, with no cell left out or moved.
    pub fn is_whole(&self, snapshot: &Snapshot) -> bool {
        snapshot.layout == Layout::contiguous(self.shape(snapshot.value))
    }

    /// All that is printed once a step is over.
    pub fn printed(&self, step: usize) -> &str {
        &self.printed[..self.step(step).map_or(0, |step| step.printed as usize)]
    }

    /// The user's functions that are running at a step, the outermost first.
    pub fn calls(&self, step: usize) -> Vec<&str> {
        let scopes =
            std::iter::successors(Some(self.scope_at(step)), |scope| Some(&self.scopes[scope.caller? as usize]));
        let mut calls: Vec<&str> =
            scopes.filter(|scope| scope.caller.is_some()).map(|scope| &*scope.function).collect();
        calls.reverse();
        calls
    }

    /// The script's variables, and then those of the function that is running at `step`.
    pub fn variables(&self, step: usize, moment: Moment) -> Vec<Visible<'_>> {
        let local = Some(self.scope_at(step)).filter(|scope| scope.caller.is_some());
        let mut visible = Vec::new();
        for scope in self.scopes.first().into_iter().chain(local) {
            for variable in &scope.variables {
                let Some(assignment) = variable.at(moment).filter(|it| it.binding != Binding::Hidden) else { continue };
                let snapshot = match &assignment.binding {
                    Binding::Array(array) => {
                        Some(Snapshot { value: self.contents_at(array.storage, moment), layout: array.layout.clone() })
                    }
                    _ => None,
                };
                visible.push(Visible {
                    name: &variable.name,
                    is_local: scope.caller.is_some(),
                    binding: &assignment.binding,
                    snapshot,
                    assigned_at: assignment.from,
                    assigned_by: assignment.statement,
                });
            }
        }
        visible
    }

    /// The array that a variable of the script ends with: as it was when it got that name, and as it is at the end.
    pub fn first_and_last(&self, name: &str) -> Option<[Snapshot; 2]> {
        let history = &self.scopes.first()?.variables.iter().find(|variable| *variable.name == *name)?.history;
        let last = &history.last()?.binding;
        let Binding::Array(array) = last else { return None };
        let named_at = history.iter().rev().take_while(|assignment| assignment.binding == *last).last()?.from;
        let at = |moment| Snapshot { value: self.contents_at(array.storage, moment), layout: array.layout.clone() };
        Some([named_at, Moment::END].map(at))
    }

    fn scope_at(&self, step: usize) -> &Scope {
        &self.scopes[self.step(step).map_or(0, |step| step.scope as usize)]
    }
}
