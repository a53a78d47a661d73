//! The timeline by lines: where each run of a line ends, and what it made.

use std::collections::BTreeMap;

use stepfold_protocol::trace::LineShape;
use stepfold_trace::{Moment, Recording, Snapshot};

/// Lines on each side of the present one whose shapes the margin gets.
const MARGIN: usize = 300;

#[derive(Default)]
pub struct Lines {
    /// The last step of each run of a line. Going backwards through a line is a run too.
    ends: Vec<usize>,
    /// For each line, the last step of each of its runs forwards.
    forward: BTreeMap<usize, Vec<usize>>,
}

impl Lines {
    pub fn of(recording: &Recording) -> Lines {
        let run_of = |step: usize| {
            let forward = recording.op_at(step).and_then(|op| Some(recording.op(op.backward.as_ref()?.forward).step));
            let visit = |step: usize| recording.step(step).map(|step| step.visit);
            (visit(step), forward.and_then(visit))
        };
        let mut lines = Lines::default();
        for step in (1..=recording.last_step()).filter(|&step| run_of(step) != run_of(step + 1)) {
            lines.ends.push(step);
            if let (Some(last), None) = (recording.step(step), run_of(step).1) {
                lines.forward.entry(recording.line_of(last.statement.start)).or_default().push(step);
            }
        }
        lines
    }

    pub fn stops(&self, step: usize) -> (u64, u64) {
        let previous = self.ends[..self.ends.partition_point(|&end| end < step)].last().copied().unwrap_or(0);
        let next = self.ends.get(self.ends.partition_point(|&end| end <= step)).copied().unwrap_or(step);
        (previous as u64, next as u64)
    }

    /// Which run of its line a step belongs to, and of how many.
    pub fn round(&self, line: usize, step: usize) -> Option<(usize, usize)> {
        let runs = self.forward.get(&line).filter(|runs| runs.len() > 1)?;
        Some(((runs.partition_point(|&end| end < step) + 1).min(runs.len()), runs.len()))
    }

    /// The end of the run of this line, or of the next line that runs, that is nearest to a step.
    pub fn nearest(&self, line: usize, step: usize) -> Option<usize> {
        self.forward.range(line..).next()?.1.iter().copied().min_by_key(|end| end.abs_diff(step))
    }

    pub fn shapes(&self, recording: &Recording, line: usize, step: usize) -> Vec<LineShape> {
        let shape = |(&line, runs): (&usize, &Vec<usize>)| {
            let done = runs.partition_point(|&end| end <= step);
            let made = made_at(recording, runs[done.saturating_sub(1)])?;
            let has_nan = done > 0 && recording.holds_nan(&made);
            Some(LineShape { line, shape: made.shape().to_vec(), has_nan, has_run: done > 0 })
        };
        self.forward.range(line.saturating_sub(MARGIN)..line + MARGIN).filter_map(shape).collect()
    }
}

fn made_at(recording: &Recording, step: usize) -> Option<Snapshot> {
    let assigned = || {
        let variables = recording.variables(step, Moment::after(step)).into_iter();
        variables.filter(|variable| variable.assigned_at == Moment::after(step)).find_map(|variable| variable.snapshot)
    };
    recording.op_at(step).map_or_else(assigned, |op| Some(op.results.first()?.snapshot.clone()))
}
