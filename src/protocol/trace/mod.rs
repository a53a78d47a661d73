//! The calls behind the Trace workspace. `trace_open` runs the code in a session, which then gives any step's frame.

mod explanation;
mod feed;
mod frame;
mod grid;
mod model;
mod report;

use serde::{Deserialize, Serialize};

pub use explanation::{Cause, Explanation, Lighting, Reach, Term, Trouble};
pub use feed::{Attachment, DynamicAxis, Feed, FeedReport, FileKind, Scaling};
pub use frame::{
    Frame, GetFrame, GradientShare, Gradients, LineShape, Scene, StageLink, StorageView, Variable, VariableValue,
};
pub use grid::{Grid, GridAxis, GridBody, GridCell, GridKey, GridView, Slab, Special, Thumbnail};
pub use model::{
    Block, FindLayer, FoldKey, FoundImage, FoundLayer, GetImage, GetOverview, GetStatistics, InputImage, OpenedProgram,
    Overview, OverviewEdge, OverviewRow, Statistics, ValueStatistics,
};
pub use report::{GetSources, OpSummary, Place, RunTrace, TraceReport, ValueSummary};

use crate::{Call, Outputs, Problem, Source};

/// Runs a script or a program. A fault is part of the reply, since the lines above it can still be stepped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenTrace {
    pub session: String,
    pub program: Source,
    /// `NumPy` or `PyTorch`, for a script whose spelling leaves it open.
    pub library: Option<String>,
    pub inputs: Vec<GivenInput>,
    /// For a program's other inputs.
    pub feed: Feed,
}

/// What the user typed or dropped for a name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GivenInput {
    pub name: String,
    pub source: Source,
    pub dtype: Option<String>,
    /// The tensor or sheet to take from a file that holds several.
    pub key: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OpenedTrace {
    /// The number of the last step. Step 0 is the start.
    pub steps: u64,
    /// `NumPy`, `PyTorch`, or a program's format.
    pub library: String,
    /// Whether to offer the switch.
    pub is_library_guessed: bool,
    pub inputs: Vec<InputField>,
    /// In the code, these have the field `program`.
    pub problems: Vec<Problem>,
    pub clash: Option<Clash>,
    /// Whether nothing ran, so that the session still holds the last run that did, and `steps` is of that one.
    pub is_stale: bool,
    pub first_nan: Option<Trouble>,
    pub first_overflow: Option<Trouble>,
    /// The step at which the first backward pass starts.
    pub backward_from: Option<u64>,
    /// The text that lines and ranges refer to, if the request did not hold it as text. A model's is empty.
    pub text: Option<String>,
    pub program: Option<OpenedProgram>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InputField {
    pub name: String,
    pub dtype: String,
    pub shape: Vec<usize>,
    /// Where nothing was given: the values that stand in, as a typed list, unless they are too many to write.
    pub sample: Option<String>,
    /// The file of the feed that it came from.
    pub file: Option<String>,
    /// How stepfold made it, from an image or a seed.
    pub making: Option<String>,
    /// A variable of which the name may be a misspelling.
    pub meant: Option<String>,
    /// The tensors or sheets of a file that holds several, and the one that was taken.
    pub keys: Vec<String>,
    pub key: Option<String>,
    pub problems: Vec<Problem>,
}

/// Two shapes that do not fit, as two rows of one table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clash {
    pub names: [String; 2],
    /// Equally long. `None` is a column in which that shape has no axis.
    pub rows: [Vec<Option<usize>>; 2],
    /// The column to mark.
    pub column: Option<usize>,
}

/// Opens the cells of an op, or of one of its stages, as the Reduce session `into`. `reduce_frame` then draws them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepInto {
    pub session: String,
    pub step: u64,
    /// In a backward step, the number of a share.
    pub stage: Option<usize>,
    pub into: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SteppedInto {
    /// The last step of the session `into`.
    pub steps: u64,
    pub title: String,
}

/// The step that ends a line, for a click on it. Of a line that runs often, it is the run nearest to `from`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FindLine {
    pub session: String,
    pub line: usize,
    pub from: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FoundLine {
    pub step: Option<u64>,
}

/// The session's code as a program that Rewrite opens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GetProgram {
    pub session: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TracedProgram {
    pub text: String,
    /// A name, a dtype and a typed list for each input, in argument order.
    pub inputs: Vec<(String, String, String)>,
}

/// What the code prints or returns, or else its last tensor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GetResults {
    pub session: String,
}

/// Each input that came from a file, as a .npy of its values alone, for a link.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ShareInputs {
    pub session: String,
    pub most_bytes: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SharedInputs {
    /// `None` if they are too large.
    pub inputs: Option<Vec<(String, Source)>>,
}

impl Call for GetResults {
    const NAME: &str = "trace_results";
    type Reply = Outputs;
}

impl Call for ShareInputs {
    const NAME: &str = "trace_share";
    type Reply = SharedInputs;
}

impl Call for OpenTrace {
    const NAME: &str = "trace_open";
    type Reply = OpenedTrace;
}

impl Call for GetFrame {
    const NAME: &str = "trace_frame";
    type Reply = Frame;
}

impl Call for StepInto {
    const NAME: &str = "trace_step_into";
    type Reply = SteppedInto;
}

impl Call for FindLine {
    const NAME: &str = "trace_line";
    type Reply = FoundLine;
}

impl Call for GetProgram {
    const NAME: &str = "trace_program";
    type Reply = TracedProgram;
}
