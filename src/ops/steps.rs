//! What an op shows of its work. Any step is computed from its number, so no trace is stored.

use serde::{Deserialize, Serialize};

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

/// One tensor of the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Panel {
    Input(usize),
    Stage(usize),
    Output(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Cell {
    pub panel: Panel,
    /// Flat and row-major.
    pub index: usize,
}

impl Cell {
    pub fn input(input: usize, index: usize) -> Cell {
        Cell { panel: Panel::Input(input), index }
    }

    pub fn stage(stage: usize, index: usize) -> Cell {
        Cell { panel: Panel::Stage(stage), index }
    }

    pub fn output(output: usize, index: usize) -> Cell {
        Cell { panel: Panel::Output(output), index }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stage {
    pub name: String,
    pub dtype: DType,
    pub shape: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Axis {
    /// What the axis means, such as `channel`. Its number is shown in any case.
    pub meaning: Option<String>,
    /// An axis has the same colour in every panel: its number in the first input, or a higher one if it is new.
    pub colour: usize,
    /// Whether the op works along it.
    pub is_folded: bool,
}

impl Axis {
    pub fn plain(colour: usize) -> Axis {
        Axis { meaning: None, colour, is_folded: false }
    }

    pub fn named(colour: usize, meaning: &str) -> Axis {
        Axis { meaning: Some(meaning.to_owned()), ..Axis::plain(colour) }
    }

    /// The axes of a tensor of this rank, of which the op works along `folded`.
    pub fn folding(rank: usize, folded: &[usize]) -> Vec<Axis> {
        (0..rank).map(|axis| Axis { is_folded: folded.contains(&axis), ..Axis::plain(axis) }).collect()
    }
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
    pub fn reword_first(&mut self, sentence: &str) {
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Register {
    pub label: String,
    pub value: String,
    /// Whether this step wrote it.
    pub is_active: bool,
}

/// Something in a step that a student should notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Tie,
    Nan,
    Overflow,
    Rounded,
    Flushed,
    Empty,
    Dropped,
    Padding,
    SpecialCase,
}

/// A box of a panel's cells to outline. Positions below zero or past the size lie in the padding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub panel: Panel,
    /// The start and the exclusive end along each axis.
    pub ranges: Vec<(i64, i64)>,
    /// The cell of padding that this step visits.
    pub padding_read: Option<Vec<i64>>,
}

/// A drawing to go beside the tensors.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Figure {
    /// A binary heap by levels: the children of node i are 2i + 1 and 2i + 2.
    Heap { capacity: usize, nodes: Vec<HeapNode>, not_shown: usize, removed: Option<HeapNode> },
    /// A small table that fills as the steps go by.
    Table { headings: Vec<String>, rows: Vec<Vec<String>>, active_row: Option<usize> },
    /// Devices, and what travels between them in this step.
    Network { topology: Topology, devices: Vec<String>, links: Vec<(usize, usize)>, messages: Vec<Message> },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeapNode {
    pub value: String,
    /// Where in its row the value came from.
    pub index: usize,
    pub is_new: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topology {
    Ring,
    /// Numbered as a heap is, with device 0 at the root.
    Tree,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub from: usize,
    pub to: usize,
    pub label: String,
}
