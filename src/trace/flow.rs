//! Which cells one cell came from, and which it goes on to affect.

use std::borrow::Cow;
use std::collections::BTreeMap;

use stepfold_base::budget::{Budget, Exhausted};
use stepfold_kernels::{add_marks, all_marked, count_marks};

use crate::{Recording, Snapshot, ValueId};

/// Cells of all the masks of one search.
const MOST_CELLS: u64 = 1 << 28;

/// The cells that a search reached. They are cells of storage, so every view of them is lit too.
#[derive(Default)]
pub struct Lit {
    /// By the number of the value.
    masks: BTreeMap<usize, Mask>,
    /// Whether the search gave up on a long run, or met a value whose making was not recorded.
    pub is_cut_short: bool,
}

enum Mask {
    /// Most of a deep model is lit whole, and then takes no memory.
    All,
    Some(Vec<bool>),
}

impl Mask {
    fn cells(&self, len: usize) -> Cow<'_, [bool]> {
        match self {
            Mask::All => all_marked(len).into(),
            Mask::Some(cells) => cells.into(),
        }
    }
}

impl Lit {
    /// A flag for each of the snapshot's cells, in row-major order.
    pub fn of(&self, snapshot: &Snapshot) -> Vec<bool> {
        let layout = &snapshot.layout;
        match self.masks.get(&snapshot.value.0) {
            None => vec![false; layout.len()],
            Some(Mask::All) => all_marked(layout.len()),
            Some(Mask::Some(mask)) if layout.is_contiguous() && layout.len() == mask.len() => mask.clone(),
            Some(Mask::Some(mask)) => {
                let merged = layout.merged();
                (0..layout.len()).map(|flat| mask[merged.source(flat)]).collect()
            }
        }
    }

    fn of_cell(recording: &Recording, snapshot: &Snapshot, index: usize) -> Lit {
        let mut mask = vec![false; recording.values[snapshot.value].len()];
        mask[snapshot.layout.source(index)] = true;
        Lit { masks: [(snapshot.value.0, Mask::Some(mask))].into(), is_cut_short: false }
    }

    fn add(&mut self, value: ValueId, mask: Vec<bool>, budget: &mut Budget) -> Result<(), Exhausted> {
        budget.spend(mask.len() as u64)?;
        let marked = count_marks(&mask);
        match self.masks.get_mut(&value.0) {
            _ if marked == 0 => {}
            _ if marked == mask.len() => _ = self.masks.insert(value.0, Mask::All),
            Some(Mask::Some(known)) => add_marks(known, &mask),
            Some(Mask::All) => {}
            None => _ = self.masks.insert(value.0, Mask::Some(mask)),
        }
        Ok(())
    }
}

impl Recording {
    /// The cells that are read on the way to this one.
    pub fn sources(&self, snapshot: &Snapshot, index: usize) -> Lit {
        let mut lit = Lit::of_cell(self, snapshot, index);
        lit.is_cut_short = self.spread_back(&mut lit, snapshot.value).is_err()
            || self.unexplained.iter().any(|value| lit.masks.contains_key(&value.0));
        lit
    }

    /// The cells on the way to which this one is read.
    pub fn effects(&self, snapshot: &Snapshot, index: usize) -> Lit {
        let mut lit = Lit::of_cell(self, snapshot, index);
        lit.is_cut_short = self.spread_on(&mut lit, snapshot.value).is_err()
            || self.unexplained.last().is_some_and(|value| value.0 > snapshot.value.0);
        lit
    }

    fn spread_back(&self, lit: &mut Lit, from: ValueId) -> Result<(), Exhausted> {
        let mut budget = Budget::new(MOST_CELLS);
        let mut below = from.0 + 1;
        while let Some((&id, _)) = lit.masks.range(..below).next_back() {
            below = id;
            let Some((primitive, operands)) = self.origin(ValueId(id)) else { continue };
            let tensors = self.values.operands_for_masks(primitive, operands);
            for (at, &operand) in operands.iter().enumerate() {
                let read = primitive.reads(&tensors, at, &lit.masks[&id].cells(self.values[ValueId(id)].len()));
                lit.add(operand, read, &mut budget)?;
            }
        }
        Ok(())
    }

    fn spread_on(&self, lit: &mut Lit, from: ValueId) -> Result<(), Exhausted> {
        let mut budget = Budget::new(MOST_CELLS);
        for id in (from.0 + 1..self.values.count()).map(ValueId) {
            let reads_lit = |(_, operands): &(_, &[ValueId])| operands.iter().any(|it| lit.masks.contains_key(&it.0));
            let Some((primitive, operands)) = self.origin(id).filter(reads_lit) else { continue };
            let tensors = self.values.operands_for_masks(primitive, operands);
            for (at, operand) in operands.iter().enumerate() {
                if let Some(mask) = lit.masks.get(&operand.0) {
                    lit.add(id, primitive.affects(&tensors, at, &mask.cells(tensors[at].len())), &mut budget)?;
                }
            }
        }
        Ok(())
    }
}
