//! Which part of a tensor is drawn, and which way its axes run.

use serde::{Deserialize, Serialize};

use super::Run;
use stepfold_ops::Panel;

/// The most rows or columns of a large tensor that show as numbers.
const SIDE_IN_NUMBERS: usize = 8;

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
    /// All of a panel, with its padding.
    pub(super) fn whole(run: &Run, panel: Panel) -> Region {
        let (sizes, padding) = (run.ty(panel).1, run.computation.padding(panel).unwrap_or_default());
        let range = |(axis, &size): (usize, &usize)| {
            let (before, after) = padding.get(axis).copied().unwrap_or_default();
            (-(before as i64), size as i64 + after as i64)
        };
        let (row_axis, column_axis) = directions(run, panel);
        Region { row_axis, column_axis, ranges: sizes.iter().enumerate().map(range).collect() }
    }

    pub fn extent(&self, axis: Option<usize>) -> usize {
        axis.and_then(|axis| self.ranges.get(axis)).map_or(1, |(start, end)| end.saturating_sub(*start) as usize)
    }

    pub fn positions(&self, axis: Option<usize>) -> std::ops::Range<i64> {
        axis.and_then(|axis| self.ranges.get(axis)).map_or(0..1, |&(start, end)| start..end)
    }

    pub fn outer_axes(&self) -> Vec<usize> {
        (0..self.ranges.len()).filter(|&axis| Some(axis) != self.row_axis && Some(axis) != self.column_axis).collect()
    }

    /// Whether each cell can be read as a number.
    pub(super) fn fits_as_numbers(&self) -> bool {
        let slabs = self.outer_axes().into_iter().map(|axis| self.extent(Some(axis))).fold(1, usize::saturating_mul);
        let (rows, columns) = (self.extent(self.row_axis), self.extent(self.column_axis));
        slabs <= 24 && rows <= 16 && columns <= 16 && slabs * rows * columns <= 256
    }

    /// The zoom at which numbers appear.
    pub(super) fn deepest_zoom(&self) -> u32 {
        let side = self.extent(self.row_axis).max(self.extent(self.column_axis));
        if side <= 16 { 0 } else { side.div_ceil(SIDE_IN_NUMBERS).next_power_of_two().ilog2() }
    }

    /// One grid of `sizes`, zoomed in on the chosen position, or else on `followed`.
    pub(super) fn narrowed(&self, sizes: &[usize], view: Option<&View>, followed: &[usize]) -> Region {
        let zoom = view.map_or(0, |view| view.zoom).min(self.deepest_zoom());
        let side = self.extent(self.row_axis).max(self.extent(self.column_axis));
        let span = if zoom > 0 && zoom == self.deepest_zoom() { SIDE_IN_NUMBERS } else { side.div_ceil(1 << zoom) };
        let outer = self.outer_axes();
        let range = |(axis, &size): (usize, &usize)| {
            let span = if outer.contains(&axis) { 1 } else { span.min(size) };
            let start = match view.and_then(|view| *view.at.get(axis)?) {
                Some(chosen) => chosen.saturating_sub(span / 2),
                // A page at a time, so that the picture holds still between steps.
                None => followed.get(axis).map_or(0, |at| at - at % span),
            };
            let start = start.min(size - span) as i64;
            (start, start + span as i64)
        };
        Region { ranges: sizes.iter().enumerate().map(range).collect(), ..*self }
    }

    /// The position at `row` and `column` of the grid at `outer`, one position for each outer axis.
    pub(super) fn position(&self, outer: &[i64], row: i64, column: i64) -> Vec<i64> {
        let mut outer = outer.iter().copied();
        let along = |axis| match Some(axis) {
            axis if axis == self.row_axis => row,
            axis if axis == self.column_axis => column,
            _ => outer.next().unwrap_or(0),
        };
        (0..self.ranges.len()).map(along).collect()
    }

    /// All of the first grid, in a tensor of `sizes`.
    pub(super) fn whole_grid(&self, sizes: &[usize]) -> Region {
        let mut grid = self.clone();
        for axis in [self.row_axis, self.column_axis].into_iter().flatten() {
            grid.ranges[axis] = (0, sizes[axis] as i64);
        }
        grid
    }

    /// Where the first grid lies along the outer axes.
    pub(super) fn first_slab(&self) -> Vec<i64> {
        self.outer_axes().into_iter().map(|axis| self.ranges[axis].0).collect()
    }
}

/// Positions along one axis, split evenly into blocks.
#[derive(Clone)]
pub(super) struct Blocks {
    start: i64,
    pub extent: usize,
    pub count: usize,
}

impl Blocks {
    /// As many as `most` allows, of nearly one size.
    pub fn along(region: &Region, axis: Option<usize>, most: usize) -> Blocks {
        let extent = region.extent(axis);
        Blocks { start: region.positions(axis).start, extent, count: extent.div_ceil(extent.div_ceil(most)) }
    }

    pub fn range(&self, block: usize) -> std::ops::Range<i64> {
        let edge = |block: usize| self.start + (block as u64 * self.extent as u64 / self.count as u64) as i64;
        edge(block)..edge(block + 1)
    }

    /// One position for each block. A lane is one cell thick, so its block is sampled at `preferred`.
    pub fn representatives(&self, preferred: Option<i64>) -> Vec<i64> {
        let choose = |range: std::ops::Range<i64>| preferred.filter(|at| range.contains(at)).unwrap_or(range.start);
        (0..self.count).map(|block| choose(self.range(block))).collect()
    }

    pub fn fraction(&self, position: i64) -> f32 {
        (((position - self.start) as f64 + 0.5) / self.extent as f64) as f32
    }
}

/// The flat index of a position, unless it lies in the padding.
pub(super) fn flat_index(sizes: &[usize], position: &[i64]) -> Option<usize> {
    sizes
        .iter()
        .zip(position)
        .try_fold(0, |flat, (&size, &at)| usize::try_from(at).ok().filter(|&at| at < size).map(|at| flat * size + at))
}

/// The axes that run down and across.
fn directions(run: &Run, panel: Panel) -> (Option<usize>, Option<usize>) {
    let axes = run.axes(panel);
    let meaning = |word: &str| axes.iter().position(|axis| axis.meaning.as_deref() == Some(word));
    match (axes.len(), meaning("height"), meaning("width")) {
        (_, Some(down), Some(across)) => (Some(down), Some(across)),
        (0, ..) => (None, None),
        // A vector stands upright when it follows the rows of the first tensor, so that the two line up.
        (1, ..) => {
            let first = run.panels().into_iter().next().filter(|&first| run.ty(first).1.len() == 2);
            let follows_rows = first.is_some_and(|first| run.axes(first)[0].colour == axes[0].colour);
            if follows_rows { (Some(0), None) } else { (None, Some(0)) }
        }
        (rank, ..) => (Some(rank - 2), Some(rank - 1)),
    }
}
