//! All that the page draws for one step.

use serde::{Deserialize, Serialize};

use crate::Call;
use stepfold_base::dtype::DType;
use stepfold_base::picture::{Axis, Cell, Event, Figure, Panel, Register, StoredWord};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct GetFrame {
    pub session: String,
    /// A step past the last means the last.
    pub step: u64,
    pub views: Vec<View>,
    /// The cell whose sources or uses to mark.
    pub pointed: Option<Cell>,
    /// The cell whose bits to show.
    pub selected: Option<Cell>,
}

impl Call for GetFrame {
    const NAME: &str = "reduce_frame";
    type Reply = Frame;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub op: String,
    pub step: u64,
    /// The nearest steps before and after this one that complete a result cell.
    pub stops: (u64, u64),
    pub sentence: String,
    pub formula: String,
    pub events: Vec<Event>,
    pub registers: Vec<Register>,
    pub figure: Option<Figure>,
    pub panels: Vec<PanelFrame>,
    pub panels_not_shown: usize,
    /// Each output in full, unless they are long.
    pub results: Vec<String>,
    /// The result cell whose orders `reduce_orders` can compare, if the op has orders.
    pub compared_cell: Option<usize>,
    pub inspection: Option<Inspection>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inspection {
    pub cell: Cell,
    /// Such as `x[1, 2]`.
    pub name: String,
    pub dtype: DType,
    pub value: String,
    pub words: Vec<StoredWord>,
    /// For a result cell, the step that gives it its value.
    pub written_at: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PanelFrame {
    pub panel: Panel,
    pub symbol: String,
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub axes: Vec<Axis>,
    pub region: Region,
    /// For a tensor too large to show whole: the zoom at which numbers appear.
    pub deepest_zoom: Option<u32>,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    Empty,
    Numbers {
        /// For each column, the characters in its longest label, now or at the end.
        widths: Vec<usize>,
        slabs: Vec<Slab>,
    },
    /// The `reduce_map` call gives its values, which no step changes.
    Map {
        rows: usize,
        columns: usize,
        /// For each block of cells: `.` plain, `p` pending, `l` in the lane, `s` seen, `k` linked.
        states: String,
        /// Each cell that the step reads or works on, as fractions of the map's height and width.
        pins: Vec<(f32, f32, Mark)>,
    },
}

/// One grid of rows and columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slab {
    /// Its position along each outer axis.
    pub outer: Vec<i64>,
    pub cells: Vec<CellFrame>,
    /// The rows and the columns inside the op's window, counted from the first that is shown.
    pub window: Option<[(usize, usize); 2]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CellFrame {
    /// `None` is padding.
    pub index: Option<usize>,
    pub label: String,
    pub marks: Vec<Mark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    /// This step reads it.
    Read,
    /// This step writes it.
    Written,
    /// It is being worked out.
    Target,
    /// It belongs to the run that the step is working through, and is still to be read.
    Lane,
    /// The same, but it has been read.
    Seen,
    /// No step has written it yet. Its label is the value that it will get.
    Pending,
    /// It comes from, or goes into, the cell that the user points at.
    Linked,
}

/// What the user chose to see of a large tensor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    pub panel: Panel,
    /// How many times the visible part has been halved.
    pub zoom: u32,
    /// The position to show along each axis. `None` follows the steps.
    pub at: Vec<Option<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Region {
    /// The axes that run down and across. Each position along the others is a grid of its own.
    pub row_axis: Option<usize>,
    pub column_axis: Option<usize>,
    /// The start and the exclusive end along each axis. Positions below zero or past the size are padding.
    pub ranges: Vec<(i64, i64)>,
}

impl Region {
    pub fn extent(&self, axis: Option<usize>) -> usize {
        axis.and_then(|axis| self.ranges.get(axis)).map_or(1, |(start, end)| end.saturating_sub(*start) as usize)
    }

    pub fn positions(&self, axis: Option<usize>) -> std::ops::Range<i64> {
        axis.and_then(|axis| self.ranges.get(axis)).map_or(0..1, |&(start, end)| start..end)
    }

    pub fn outer_axes(&self) -> Vec<usize> {
        (0..self.ranges.len()).filter(|&axis| Some(axis) != self.row_axis && Some(axis) != self.column_axis).collect()
    }
}
