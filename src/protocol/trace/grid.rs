//! A tensor as Trace draws it.

use serde::{Deserialize, Serialize};

/// Names one tensor of a run. Another run of the same code gives it the same key, once a frame has shown it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GridKey(pub u32);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GridView {
    pub key: GridKey,
    /// The first position to show along each axis.
    pub starts: Vec<usize>,
    /// Shows the numbers from `starts` on, in place of a heat map.
    pub is_zoomed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    pub key: GridKey,
    pub name: String,
    pub dtype: String,
    pub shape: Vec<usize>,
    /// The axes as they are drawn. The last runs across, the one before it down, and the others tell slabs apart.
    /// Where the op broadcasts this tensor, they are those of the op's result.
    pub axes: Vec<GridAxis>,
    pub body: GridBody,
    /// The least and the greatest finite value, with the picture's decimals.
    pub range: Option<(String, String)>,
    pub nans: usize,
    pub infinities: usize,
    /// How many of its cells are lit, while a cell is followed.
    pub lit: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GridAxis {
    pub size: usize,
    /// The positions on show are `start..start + shown`.
    pub start: usize,
    pub shown: usize,
    /// From a comment, such as `token`.
    pub name: Option<String>,
    /// The labels of the positions on show, or none.
    pub labels: Vec<String>,
    /// The same number wherever this axis goes in the picture.
    pub colour: usize,
    /// Whether the op works along it.
    pub is_folded: bool,
    /// Whether the tensor lacks it or has size 1 there, and is repeated along it.
    pub is_ghost: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GridBody {
    Empty,
    Numbers {
        rows: usize,
        columns: usize,
        slabs: Vec<Slab>,
    },
    /// The one slab at the outer axes' `start`, when it is too large for numbers.
    Map(Thumbnail),
}

/// One table of rows and columns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Slab {
    /// Its position along each outer axis.
    pub outer: Vec<usize>,
    pub cells: Vec<GridCell>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GridCell {
    /// Flat and row-major in the tensor. A ghost has the index of the cell that it repeats.
    pub index: usize,
    pub label: String,
    /// From -100 to 100: the value against the largest ordinary one in the tensor.
    pub shade: i8,
    pub special: Option<Special>,
    pub is_ghost: bool,
    /// Whether it is a source or an effect of the cell that is followed.
    pub is_lit: bool,
    /// Whether it is that cell.
    pub is_followed: bool,
    /// Whether a write in place changed it.
    pub is_changed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Special {
    Nan,
    Infinity,
    NegativeInfinity,
    /// So far from the rest, as a mask's -1e9 is, that it is left out of the shading.
    Outlier,
}

/// A tensor in blocks of cells. In the strip, all axes but the last run down.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Thumbnail {
    pub key: GridKey,
    pub dtype: String,
    pub shape: Vec<usize>,
    pub rows: usize,
    pub columns: usize,
    /// For each block, its mean as in [`GridCell::shade`], or the constant for what it holds.
    pub shades: Vec<i8>,
    /// For each block, whether it holds a lit cell. It is empty while no cell is followed.
    pub lit: Vec<bool>,
    pub lit_cells: usize,
    pub nans: usize,
    pub infinities: usize,
    /// The value, if there is just one.
    pub label: Option<String>,
}

impl Thumbnail {
    pub const NAN: i8 = 127;
    pub const INFINITY: i8 = 126;
    pub const NEGATIVE_INFINITY: i8 = 125;
    pub const OUTLIER: i8 = 124;
}
