//! A straight list of ops, in which whatever is known of shapes is folded as it is written.

use std::cell::RefCell;

use super::Value;
use crate::{Attrs, OpDef, OpResult, Operand};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_tensor::{DType, Tensor, TensorType};

/// How far back to look for the same op on the same values. Rules for one node share work, and they are short.
const REUSE_WINDOW: usize = 64;
/// Shapes, axes and paddings are worth folding. Larger constants would only bloat the program.
const LARGEST_FOLDED: usize = 64;

/// One result of one entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    pub entry: usize,
    pub output: usize,
}

#[derive(Clone)]
pub enum Entry {
    /// A value from outside, under the number that its owner gave it.
    Given(usize),
    Constant(Tensor),
    Op {
        op: &'static OpDef,
        inputs: Vec<Slot>,
        attrs: Attrs,
    },
}

#[derive(Default)]
pub struct Tape {
    entries: RefCell<Vec<(Entry, Vec<Operand>)>>,
    /// The first refusal. Rules go on writing after it, so that they need no error handling of their own.
    error: RefCell<Option<Diagnostic>>,
}

impl Tape {
    pub fn given(&self, number: usize, operand: Operand) -> Value<'_> {
        self.push(Entry::Given(number), vec![operand])[0]
    }

    pub fn constant(&self, value: Tensor) -> Value<'_> {
        let found = self.recent(|entry| matches!(entry, Entry::Constant(other) if *other == value));
        found.unwrap_or_else(|| self.push(Entry::Constant(value.clone()), vec![Operand::from(&value)]))[0]
    }

    /// The results of an op. There is always at least one.
    pub fn emit<'t>(&'t self, name: &str, inputs: &[Value<'t>], attrs: Attrs) -> Vec<Value<'t>> {
        match self.try_emit(name, inputs, attrs) {
            Ok(values) if !values.is_empty() => values,
            Ok(_) => vec![self.refuse(format!("{name} has no results."))],
            Err(error) => vec![self.refuse(error.message)],
        }
    }

    /// The results of an op of any dialect, whose types the caller knows.
    pub fn write(&self, op: &'static OpDef, inputs: &[Value], attrs: Attrs, types: Vec<TensorType>) -> Vec<Value<'_>> {
        let inputs = inputs.iter().map(|value| value.slot).collect();
        self.push(Entry::Op { op, inputs, attrs }, types.into_iter().map(Operand::from).collect())
    }

    /// Records that the gradient cannot be built, and gives a stand-in for the rule to go on with.
    pub fn refuse(&self, message: impl Into<String>) -> Value<'_> {
        self.error.borrow_mut().get_or_insert(Diagnostic::new(message));
        self.given(usize::MAX, TensorType::unranked(DType::Float32).into())
    }

    /// Fails if any op was refused.
    pub fn check(&self) -> Result<(), Diagnostic> {
        self.error.borrow().clone().map_or(Ok(()), Err)
    }

    pub fn operand(&self, slot: Slot) -> Operand {
        self.entries.borrow()[slot.entry].1[slot.output].clone()
    }

    /// The entries that `roots` need, in order, each with its number and its results' types.
    pub fn needed(&self, roots: impl IntoIterator<Item = Slot>) -> Vec<(usize, Entry, Vec<TensorType>)> {
        let entries = self.entries.borrow();
        let (mut is_needed, mut needed) = (vec![false; entries.len()], Vec::new());
        roots.into_iter().for_each(|root| is_needed[root.entry] = true);
        for (number, (entry, results)) in entries.iter().enumerate().rev() {
            if is_needed[number] {
                if let Entry::Op { inputs, .. } = entry {
                    inputs.iter().for_each(|input| is_needed[input.entry] = true);
                }
                needed.push((number, entry.clone(), results.iter().map(|result| result.ty.clone()).collect()));
            }
        }
        needed.reverse();
        needed
    }

    /// Computes `root` from the given values, by their numbers.
    pub fn run(&self, root: Slot, given: &[Tensor]) -> OpResult<Tensor> {
        self.check()?;
        let mut values = vec![Vec::new(); root.entry + 1];
        for (number, entry, _) in self.needed([root]) {
            values[number] = match entry {
                Entry::Given(at) => vec![given[at].clone()],
                Entry::Constant(value) => vec![value],
                Entry::Op { op, inputs, attrs } => {
                    let read = |slot: &Slot| Tensor::clone(&values[slot.entry][slot.output]);
                    op.run(&inputs.iter().map(read).collect::<Vec<_>>(), &attrs)?
                }
            };
        }
        Ok(values[root.entry][root.output].clone())
    }

    fn try_emit<'t>(&'t self, name: &str, values: &[Value<'t>], attrs: Attrs) -> OpResult<Vec<Value<'t>>> {
        let (op, inputs) = (crate::lookup(name)?, values.iter().map(|value| value.slot).collect::<Vec<_>>());
        let operands: Vec<Operand> = inputs.iter().map(|&slot| self.operand(slot)).collect();
        let attrs: Attrs =
            op.attrs.iter().filter_map(|attr| Some((attr.name, attrs.get(attr.name)?.clone()))).collect();
        let types = op.infer(&operands, &attrs)?;
        let is_small = |ty: &TensorType| {
            let len = ty.shape().and_then(|sizes| sizes.into_iter().try_fold(1, usize::checked_mul));
            len.is_some_and(|len| len <= if ty.dtype.is_inexact() { 1 } else { LARGEST_FOLDED })
        };
        let known: Option<Vec<Tensor>> = operands.iter().map(|operand| operand.value.clone()).collect();
        if let Some(known) = known.filter(|_| types.iter().all(is_small)) {
            return Ok(op.run(&known, &attrs)?.into_iter().map(|value| self.constant(value)).collect());
        }
        let only_moves = matches!(name, "Reshape" | "BroadcastTo" | "Sum" | "Tile" | "Slice" | "Cast");
        if only_moves && types[0] == operands[0].ty && types[0].shape().is_some() {
            return Ok(vec![values[0]]);
        }
        let found = self.recent(|entry| {
            matches!(entry, Entry::Op { op, inputs: others, attrs: theirs }
                if op.name == name && *others == inputs && *theirs == attrs)
        });
        let results = types.into_iter().map(Operand::from).collect();
        Ok(found.unwrap_or_else(|| self.push(Entry::Op { op, inputs, attrs }, results)))
    }

    fn recent(&self, is_same: impl Fn(&Entry) -> bool) -> Option<Vec<Value<'_>>> {
        let entries = self.entries.borrow();
        let mut latest = entries.iter().enumerate().rev().take(REUSE_WINDOW);
        latest.find(|(_, (entry, _))| is_same(entry)).map(|(entry, (_, results))| self.values(entry, results.len()))
    }

    fn push(&self, entry: Entry, results: Vec<Operand>) -> Vec<Value<'_>> {
        let mut entries = self.entries.borrow_mut();
        let values = self.values(entries.len(), results.len());
        entries.push((entry, results));
        values
    }

    fn values(&self, entry: usize, count: usize) -> Vec<Value<'_>> {
        (0..count).map(|output| Value { tape: self, slot: Slot { entry, output } }).collect()
    }
}
