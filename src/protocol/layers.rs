//! Two models on one input, layer by layer, or one model against itself in a lower precision.

use serde::{Deserialize, Serialize};

use crate::trace::{Attachment, Grid, OpenTrace};
use crate::{Agreement, Call, Source};

/// Runs both, and keeps the comparison in a session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenLayers {
    pub session: String,
    /// The first model and its inputs. Its own `session` is not used.
    pub model: OpenTrace,
    pub against: Against,
}

/// Exactly one of `file` and `run_in`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Against {
    /// The second model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Source>,
    /// The files that hold its weights. The first model's never stand in, though they often have the same names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub weights: Vec<Attachment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_in: Option<Precision>,
    /// In 8 bits, whether each output channel of a weight has a scale of its own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub per_channel: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    Float16,
    Bfloat16,
    Float8E4m3fn,
    Float8E5m2,
    Int8,
}

impl Precision {
    pub const ALL: [Precision; 5] =
        [Precision::Float16, Precision::Bfloat16, Precision::Float8E4m3fn, Precision::Float8E5m2, Precision::Int8];

    /// That of its dtype.
    pub fn name(self) -> &'static str {
        match self {
            Precision::Float16 => "float16",
            Precision::Bfloat16 => "bfloat16",
            Precision::Float8E4m3fn => "float8_e4m3fn",
            Precision::Float8E5m2 => "float8_e5m2",
            Precision::Int8 => "int8",
        }
    }

    /// Whether its values are rounded under a scale.
    pub fn is_scaled(self) -> bool {
        !matches!(self, Precision::Float16 | Precision::Bfloat16)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenedLayers {
    /// How the results differ.
    pub verdict: Agreement,
    /// What to call the two, such as their files' names.
    pub titles: [String; 2],
    pub headline: String,
    /// Further findings, a sentence each.
    pub findings: Vec<String>,
    /// For a run in a lower precision: what is rounded, and what is not.
    pub method: Option<String>,
    /// How the inputs that were not given were filled.
    pub notes: Vec<String>,
    pub layers: Vec<LayerRow>,
    /// The first layer that by itself differs by more than rounding.
    pub first_difference: Option<usize>,
    /// The layer that the headline is about.
    pub landing: Option<usize>,
}

/// Each error is the root mean square of a difference, as a share of that of the first model's value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LayerRow {
    /// In each model. A value without a name goes by its op.
    pub names: [String; 2],
    /// In each model, those that lead to it from the layers before.
    pub ops: [String; 2],
    /// The error that the layer makes when it reads the first model's operands.
    pub made: f64,
    /// How far the second model's own operands move it from there.
    pub passed_on: f64,
    pub total: f64,
    /// The share by which rounding may move one of its cells.
    pub band: f64,
    /// Whether what it makes is more than rounding.
    pub differs: bool,
    /// The cells with a NaN or an infinity in one model alone.
    pub non_finite: usize,
    pub is_result: bool,
    pub losses: Option<Losses>,
}

impl LayerRow {
    /// Whether its whole run has more to show than the layer alone.
    pub fn shows_whole_run(&self) -> bool {
        !self.differs && (self.made == 0.0 || self.non_finite > 0)
    }
}

/// Of the values that a lower precision rounded in a layer, weights included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Losses {
    pub rounded: u64,
    pub clipped: u64,
    pub lost_to_zero: u64,
}

/// One layer's values, around one of its cells.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GetLayer {
    pub session: String,
    pub layer: usize,
    /// Takes the second model's value from its whole run, and not from the layer alone.
    pub is_whole_run: bool,
    /// A flat index. Without one, it is the worst cell.
    pub cell: Option<usize>,
    /// The first position to show along each axis. Without them, the part with the cell is shown.
    pub starts: Option<Vec<usize>>,
    /// Shows numbers in place of a heat map.
    pub is_zoomed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LayerDetail {
    /// What the layer makes and passes on.
    pub sentence: String,
    /// There is none if the values have different shapes, or no cells.
    pub cell: Option<LayerCell>,
    /// The first model's value, the second's, and where there is a `cell`, the second less the first.
    pub grids: Vec<Grid>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LayerCell {
    pub index: usize,
    /// In the second model's order of axes.
    pub position: Vec<usize>,
    /// Its flat index in the first model's own layout.
    pub index_in_first: usize,
    pub is_worst: bool,
    pub values: [String; 2],
    pub difference: String,
}

/// Writes the smallest part that shows a layer's difference, as the blobs `to/0`, `to/1` and so on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SavePart {
    pub session: String,
    pub layer: usize,
    pub to: String,
    /// Puts the files into one zip archive.
    pub zipped: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedPart {
    /// A name for each blob.
    pub files: Vec<String>,
}

/// A share as people read it: `12%`, `0.3%`, or `4e-7` where a percentage would be all zeros.
pub fn share_text(share: f64) -> String {
    match share {
        0.0 => "0".to_owned(),
        0.1..100.0 => format!("{:.0}%", share * 100.0),
        0.01..0.1 => format!("{:.1}%", share * 100.0),
        0.001..0.01 => format!("{:.2}%", share * 100.0),
        _ => format!("{share:.1e}"),
    }
}

impl Call for OpenLayers {
    const NAME: &str = "layers_open";
    type Reply = OpenedLayers;
}

impl Call for GetLayer {
    const NAME: &str = "layers_get";
    type Reply = LayerDetail;
}

impl Call for SavePart {
    const NAME: &str = "layers_save";
    type Reply = SavedPart;
}
