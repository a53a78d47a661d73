//! Which steps belong to which result cell.

use super::{Reducer, Schedule};

/// Neighbouring result cells that each have the same number of terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellRun {
    pub cells: usize,
    pub terms: usize,
}

/// The steps of one result cell: those after `origin`, up to [`Turn::end`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Turn {
    pub cell: usize,
    pub origin: u64,
    pub length: u64,
    pub schedule: Schedule,
}

impl Turn {
    pub fn end(&self) -> u64 {
        self.origin + self.length
    }

    fn later(&self, cells: usize) -> Turn {
        Turn { cell: self.cell + cells, origin: self.origin + cells as u64 * self.length, ..*self }
    }
}

pub(super) struct Timeline {
    /// The first turn of each run.
    firsts: Vec<Turn>,
    /// The steps before any cell's.
    pub prelude: u64,
    pub steps: u64,
}

impl Timeline {
    pub fn new(prelude: u64, runs: Vec<CellRun>, reducer: &Reducer) -> Timeline {
        let (mut firsts, mut cell, mut origin) = (Vec::new(), 0, prelude);
        for CellRun { cells, terms } in runs.into_iter().filter(|run| run.cells > 0) {
            let schedule = reducer.schedule(terms);
            // Even a cell with no terms takes a step, to say so.
            let length = (schedule.length() + u64::from(reducer.has_ending())).max(1);
            firsts.push(Turn { cell, origin, length, schedule });
            (cell, origin) = (cell + cells, origin.saturating_add(length.saturating_mul(cells as u64)));
        }
        Timeline { firsts, prelude, steps: origin }
    }

    pub fn of_cell(&self, cell: usize) -> Turn {
        let first = &self.firsts[self.firsts.partition_point(|turn| turn.cell <= cell) - 1];
        first.later(cell - first.cell)
    }

    /// The turn that holds a step, unless that is the start or part of the prelude.
    pub fn of_step(&self, at: u64) -> Option<Turn> {
        let first = &self.firsts[self.firsts.partition_point(|turn| turn.origin < at).checked_sub(1)?];
        Some(first.later(((at - first.origin - 1) / first.length) as usize))
    }
}
