//! What an op shows of its work. Any step is computed from its number, so no trace is stored.

pub use stepfold_base::picture::{Axis, Cell, Event, Figure, HeapNode, Message, Panel, Register, Topology};

use super::fold::Fold;
use super::{Args, OpResult};
use stepfold_tensor::{DType, Scalar, Tensor};

/// An op on its arguments, ready to run or to be watched.
///
/// Step 0 is the start, where nothing is written yet. The last value that steps 1 to [`Computation::steps`] write to
/// each output cell is the one that [`Computation::run`] gives it.
pub trait Computation {
    fn args(&self) -> &Args;

    fn run(&self) -> OpResult<Vec<Tensor>>;

    /// The number of the last step.
    fn steps(&self) -> u64;

    /// Step `at`, from 0 to [`Computation::steps`]. Called only after `run` succeeded.
    fn step(&mut self, at: u64) -> Step;

    /// The step that gives an output cell its final value.
    fn written_at(&self, cell: Cell) -> u64;

    /// If `result`, an output or stage cell, comes from `source`: the step that reads `source` for it.
    fn link(&self, source: Cell, result: Cell) -> Option<u64>;

    /// If `source` belongs to the run of cells that `step` is working through: the step that reads it.
    fn lane(&self, source: Cell, step: &Step) -> Option<u64> {
        self.link(source, step.target?)
    }

    /// The nearest steps before and after `at` that complete a result cell, or else the ends.
    fn stops(&self, at: u64) -> (u64, u64) {
        (at.saturating_sub(1), self.steps().min(at + 1))
    }

    /// How to label a panel's axes, where [`Axis::plain`] would mislead.
    fn axes(&self, _panel: Panel) -> Option<Vec<Axis>> {
        None
    }

    /// The cells of padding to draw before and after each axis of a panel, if any.
    fn padding(&self, _panel: Panel) -> Option<Vec<(usize, usize)>> {
        None
    }

    /// The fold that gives the first output, if the op is one.
    fn as_fold(&self) -> Option<&Fold> {
        None
    }

    /// The tensors between the inputs and the outputs.
    fn stages(&self) -> Vec<Stage> {
        Vec::new()
    }

    /// What a stage holds after the last step.
    fn stage_tensor(&self, _stage: usize) -> Option<Tensor> {
        None
    }

    /// What a stage's cell holds after step `at`, if anything yet.
    fn stage_value(&mut self, _stage: usize, _index: usize, _at: u64) -> Option<Scalar> {
        None
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stage {
    pub name: String,
    pub dtype: DType,
    pub shape: Vec<usize>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    /// What happened, in words.
    pub sentence: String,
    /// The same in symbols, such as `max(7, 8) = 8`. It may be empty.
    pub formula: String,
    pub reads: Vec<Cell>,
    pub writes: Vec<(Cell, Scalar)>,
    /// The cell that is being worked out.
    pub target: Option<Cell>,
    /// The accumulators after this step.
    pub registers: Vec<Register>,
    pub events: Vec<Event>,
    pub window: Option<Window>,
    pub figure: Option<Figure>,
}

impl Step {
    pub fn saying(sentence: impl Into<String>) -> Step {
        Step { sentence: sentence.into(), ..Step::default() }
    }

    /// Adds a further sentence.
    pub fn say(&mut self, sentence: &str) {
        if !self.sentence.is_empty() {
            self.sentence.push(' ');
        }
        self.sentence.push_str(sentence);
    }

    /// Puts another sentence in place of the first.
    pub(crate) fn reword_first(&mut self, sentence: &str) {
        let end = self.sentence.find(". ").map_or(self.sentence.len(), |stop| stop + 1);
        self.sentence.replace_range(..end, sentence);
    }

    /// Draws a box round some of a panel's cells.
    pub fn outline(&mut self, panel: Panel, ranges: Vec<(i64, i64)>) {
        self.window = Some(Window { panel, ranges, padding_read: None });
    }

    /// Adds a sentence about something that deserves a mark.
    pub fn note(&mut self, event: Event, sentence: &str) {
        if !self.events.contains(&event) {
            self.events.push(event);
        }
        self.say(sentence);
    }
}

/// A box of a panel's cells to outline. Positions below zero or past the size lie in the padding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Window {
    pub panel: Panel,
    /// The start and the exclusive end along each axis.
    pub ranges: Vec<(i64, i64)>,
    /// The cell of padding that this step visits.
    pub padding_read: Option<Vec<i64>>,
}
