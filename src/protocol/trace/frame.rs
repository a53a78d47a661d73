//! All that Trace draws for one step.

use serde::{Deserialize, Serialize};

use super::{Explanation, Grid, GridKey, GridView, Lighting, Thumbnail};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GetFrame {
    pub session: String,
    /// A step past the last means the last.
    pub step: u64,
    /// Shows this stage of the step's op in place of the op.
    pub stage: Option<usize>,
    /// Digits after the point. Without it, the engine chooses one number for the whole picture.
    pub decimals: Option<u8>,
    /// Which part to show of each grid that is too large to show whole.
    pub views: Vec<GridView>,
    /// The cell whose sources or effects to light.
    pub lighting: Option<Lighting>,
    /// Further tensors to draw whole, such as a variable that was clicked.
    pub pinned: Vec<GridKey>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub step: u64,
    /// The nearest steps before and after this one that end a line, or else the ends.
    pub line_stops: (u64, u64),
    /// Counted from 1. Step 0 has none.
    pub line: Option<usize>,
    /// What a model has in place of a line.
    pub layer: Option<String>,
    /// The op's expression in the code, in UTF-16 units.
    pub range: Option<(usize, usize)>,
    /// Where a dump says that the op came from, such as `model.py, line 12`.
    pub origin: Option<String>,
    /// The user's functions that are running, the outermost first.
    pub calls: Vec<String>,
    /// Which run of this line it is, from 1, and of how many, if there are several.
    pub round: Option<(usize, usize)>,
    pub scene: Scene,
    pub variables: Vec<Variable>,
    /// The grids that the request pinned.
    pub pinned: Vec<Grid>,
    /// For the margin: what each line made when it last ran, or will make when it first does.
    pub shapes: Vec<LineShape>,
    /// The end of what has been printed so far.
    pub output: String,
    /// Where in `output` this step's part starts, in bytes.
    pub output_from: usize,
    pub explanation: Option<Explanation>,
    /// The decimals in use.
    pub decimals: u8,
}

/// The picture of one op, or of one stage of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scene {
    /// Such as `softmax` or `@`. It is empty for a statement that ran no op.
    pub op: String,
    /// The sign to draw between two operands, such as `@` or `−`, if the op is written that way.
    pub infix: Option<String>,
    pub sentence: String,
    /// Further sentences: what was broadcast, that nothing was copied, that a NaN was made.
    pub notes: Vec<String>,
    pub operands: Vec<Grid>,
    pub results: Vec<Grid>,
    /// For a composite op. Step into walks through these, and from each into its cells.
    pub stages: Vec<StageLink>,
    /// Whether `trace_step_into` has cells to play.
    pub has_cells: bool,
    /// Present if the result is a view.
    pub storage: Option<StorageView>,
    /// Present in a backward step, which has no operands or results.
    pub gradients: Option<Gradients>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StageLink {
    pub name: String,
    pub shape: Vec<usize>,
}

/// The memory under a view.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StorageView {
    /// The first cells of the storage, in memory order.
    pub cells: Vec<super::GridCell>,
    /// For each of `cells`, the flat position of the first cell of the result that reads it, if any does.
    pub readers: Vec<Option<usize>>,
    pub length: usize,
    /// The operand's strides and then the result's, in cells.
    pub strides: [Vec<i64>; 2],
    pub offset: i64,
    pub is_contiguous: bool,
    /// Whether the op had to copy, as `contiguous` may, so that this storage is new.
    pub is_copy: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gradients {
    /// The forward op's result, and its gradient, named as `∂loss/∂y`.
    pub result: Grid,
    pub upstream: Grid,
    pub shares: Vec<GradientShare>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GradientShare {
    /// The forward op's operand.
    pub value: Grid,
    /// Such as `∂loss/∂h = ∂loss/∂y @ Wᵀ`.
    pub formula: String,
    /// Present where the share is the upstream times this: `∂y/∂h` cell by cell, or a product's other operand.
    pub local: Option<Grid>,
    /// What this row draws in place of the upstream gradient: its transpose.
    pub upstream: Option<Grid>,
    /// `×` or `@`.
    pub sign: String,
    /// Whether `local` stands before the sign.
    pub is_local_first: bool,
    pub share: Grid,
    /// The sum of the earlier shares, and the sum with this one, if there were earlier ones.
    pub sums: Option<[Grid; 2]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    /// Whether it belongs to the function that is running.
    pub is_local: bool,
    /// Whether this step gave it its value or its gradient.
    pub is_new: bool,
    pub value: VariableValue,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VariableValue {
    Text(String),
    Tensor { picture: Thumbnail, gradient: Option<Box<Thumbnail>> },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LineShape {
    pub line: usize,
    pub shape: Vec<usize>,
    pub has_nan: bool,
    /// Whether the line has run by this step.
    pub has_run: bool,
}
