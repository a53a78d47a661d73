//! The parts of a step's picture, which an op names and the page draws.

use serde::{Deserialize, Serialize};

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

/// A real value, or one part of a complex one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredWord {
    /// `real part` or `imaginary part`, for a complex number.
    pub part: Option<String>,
    pub hex: String,
    /// From the highest bit down.
    pub fields: Vec<BitField>,
    /// The stored value in decimal, unrounded.
    pub exactly: String,
    /// The floats next below and next above.
    pub neighbours: Option<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BitField {
    pub name: String,
    pub bits: String,
    pub meaning: String,
}
