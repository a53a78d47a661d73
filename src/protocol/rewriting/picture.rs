//! A program's graph, laid out for the page to draw.

use serde::{Deserialize, Serialize};

use super::Site;

/// A graph, laid out from top to bottom, in CSS pixels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    pub bounds: Rect,
    /// A node that is open comes before those inside it.
    pub nodes: Vec<Card>,
    pub edges: Vec<Edge>,
    /// What the search found, drawn or not.
    pub found: Vec<Site>,
    /// How many nodes were left out for lack of room.
    pub omitted: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

/// A node of a picture.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Card {
    /// The same from step to step.
    pub key: String,
    pub site: Option<Site>,
    /// The calls that it is drawn within, the outermost first.
    pub calls: Vec<u32>,
    pub rect: Rect,
    pub title: String,
    /// The op that the step replaced.
    pub old_title: Option<String>,
    /// What the program calls its value, if the title does not say.
    pub name: String,
    /// Its main attributes.
    pub detail: String,
    pub role: Role,
    pub change: Change,
    /// The rule's variables that stand for it, or else its change in a word.
    pub tag: String,
    pub is_bound: bool,
    /// The first rows and columns of its value.
    pub cells: Vec<Vec<Cell>>,
    /// Whether it is open, if it has a body.
    pub is_open: Option<bool>,
    /// Whether the search found a node that is folded into it.
    pub holds_found: bool,
    pub is_reduction: bool,
    pub is_fusable: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cell {
    pub text: String,
    /// What it held a step earlier, if the step changed it.
    pub was: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Input,
    Constant,
    Pointwise,
    Reduction,
    PointwiseReduction,
    Window,
    Layout,
    /// How a function, region or block ends.
    Exit,
    /// A group of a model's layers, which folds.
    Module,
    /// An op that the engine cannot run.
    Opaque,
    #[default]
    Other,
}

/// What the step did to a node or an edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    #[default]
    None,
    Matched,
    Rewritten,
    Added,
    Removed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    pub points: Vec<(f64, f64)>,
    /// The type of the value that it carries.
    pub label: String,
    pub label_at: (f64, f64),
    pub change: Change,
    /// It orders, and carries no value.
    pub is_control: bool,
    /// It joins two ops that could fuse.
    pub is_fusable: bool,
}
