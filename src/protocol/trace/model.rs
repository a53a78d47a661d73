//! A program seen as a model: its overview, the statistics of a layer, and the image that it was given.

use serde::{Deserialize, Serialize};

use super::{FeedReport, GridKey, Lighting, Term};
use crate::Call;

/// What `trace_open` tells of a program, as against a script.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OpenedProgram {
    pub layers: usize,
    /// The cells of its constants.
    pub weights: u64,
    pub feed: FeedReport,
}

/// The rows of the overview. The modules around the step's layer are open, unless it is their last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GetOverview {
    pub session: String,
    pub step: u64,
    /// The modules that the user has opened (true) or closed.
    pub folds: Vec<(FoldKey, bool)>,
    /// Those that stay closed even around the step's layer.
    pub shut: Vec<FoldKey>,
    /// Words that a layer's names or its op must hold, or `NaN` or `inf` for a value that does. The rows are then a plain list.
    pub search: String,
}

/// Names a module. The blocks of a repeat share their keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FoldKey(pub u32);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    pub rows: Vec<OverviewRow>,
    pub edges: Vec<OverviewEdge>,
    /// How many layers a search found, listed or not.
    pub matches: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OverviewRow {
    pub name: String,
    /// A layer's op, or a module's number of layers.
    pub what: String,
    pub depth: usize,
    /// For a module: its key, and whether it is open.
    pub fold: Option<(FoldKey, bool)>,
    /// How many times the block is repeated, if it is.
    pub repeats: Option<usize>,
    /// In the row under an open repeat, which has nothing else.
    pub blocks: Vec<Block>,
    /// The step that shows its result, if it ran.
    pub step: Option<u64>,
    pub shape: Option<Vec<usize>>,
    pub range: Option<(String, String)>,
    /// In its result, or else in the first layer within it that has any.
    pub nans: usize,
    pub infinities: usize,
    /// Whether the step's layer is this one, or is folded into it.
    pub is_current: bool,
    /// Whether it only changes a layout.
    pub is_minor: bool,
    /// Whether the run stopped here.
    pub is_faulty: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub name: String,
    /// Of the layer that is in this block what the step's layer is in its own.
    pub step: Option<u64>,
    pub is_shown: bool,
    pub has_nan: bool,
}

/// A value that goes from one row to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OverviewEdge {
    pub from: usize,
    pub to: usize,
    /// 0 for the straight line to the next layer. An edge that skips layers runs beside that, in a lane from 1.
    pub lane: usize,
}

/// The statistics of what a step reads and makes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GetStatistics {
    pub session: String,
    pub step: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    /// The results, and then the operands.
    pub values: Vec<ValueStatistics>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ValueStatistics {
    pub name: String,
    pub dtype: String,
    pub shape: Vec<usize>,
    pub range: Option<(String, String)>,
    pub nans: usize,
    pub infinities: usize,
    /// Counts of the finite values, in equal bins over `range`.
    pub histogram: Vec<usize>,
    /// The greatest first. Each is named by its position alone.
    pub largest: Vec<Term>,
}

/// The program's first input that is laid out as an image, and how much each pixel counted for a cell.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GetImage {
    pub session: String,
    pub lighting: Option<Lighting>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FoundImage {
    pub image: Option<InputImage>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InputImage {
    pub name: String,
    pub width: usize,
    pub height: usize,
    /// Base64, of a red, a green and a blue byte for each pixel.
    pub colours: String,
    /// Base64, of a byte for each pixel: 0 where it is not read, and up to 255 as it counts for more. Empty if no cell is followed.
    pub light: String,
    /// What the light means.
    pub caption: String,
}

/// The step of the layer that has this name, or that makes the value of this name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FindLayer {
    pub session: String,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FoundLayer {
    pub step: u64,
    /// Of its first result.
    pub key: Option<GridKey>,
}

impl Call for GetOverview {
    const NAME: &str = "trace_overview";
    type Reply = Overview;
}

impl Call for GetStatistics {
    const NAME: &str = "trace_statistics";
    type Reply = Statistics;
}

impl Call for GetImage {
    const NAME: &str = "trace_image";
    type Reply = FoundImage;
}

impl Call for FindLayer {
    const NAME: &str = "trace_layer";
    type Reply = FoundLayer;
}
