//! Which part of a tensor is drawn, and which way its axes run.

use crate::reduce::Reduction;
use stepfold_ops::Panel;
use stepfold_protocol::reduce::{Region, View};

/// The most rows or columns of a large tensor that show as numbers.
const SIDE_IN_NUMBERS: usize = 8;

/// All of a panel, with its padding.
pub fn whole_region(reduction: &Reduction, panel: Panel) -> Region {
    let (sizes, padding) = (reduction.ty(panel).1, reduction.computation.padding(panel).unwrap_or_default());
    let range = |(axis, &size): (usize, &usize)| {
        let (before, after) = padding.get(axis).copied().unwrap_or_default();
        (-(before as i64), size as i64 + after as i64)
    };
    let (row_axis, column_axis) = directions(reduction, panel);
    Region { row_axis, column_axis, ranges: sizes.iter().enumerate().map(range).collect() }
}

/// Whether each cell can be read as a number.
pub fn fits_as_numbers(region: &Region) -> bool {
    let slabs = region.outer_axes().into_iter().map(|axis| region.extent(Some(axis))).fold(1, usize::saturating_mul);
    let (rows, columns) = (region.extent(region.row_axis), region.extent(region.column_axis));
    slabs <= 24 && rows <= 16 && columns <= 16 && slabs * rows * columns <= 256
}

/// The zoom at which numbers appear.
pub fn deepest_zoom(region: &Region) -> u32 {
    let side = region.extent(region.row_axis).max(region.extent(region.column_axis));
    if side <= 16 { 0 } else { side.div_ceil(SIDE_IN_NUMBERS).next_power_of_two().ilog2() }
}

/// One grid of `sizes`, zoomed in on the chosen position, or else on `followed`.
pub fn narrowed(region: &Region, sizes: &[usize], view: Option<&View>, followed: &[usize]) -> Region {
    let zoom = view.map_or(0, |view| view.zoom).min(deepest_zoom(region));
    let side = region.extent(region.row_axis).max(region.extent(region.column_axis));
    let span = if zoom > 0 && zoom == deepest_zoom(region) { SIDE_IN_NUMBERS } else { side.div_ceil(1 << zoom) };
    let outer = region.outer_axes();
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
    Region { ranges: sizes.iter().enumerate().map(range).collect(), ..*region }
}

/// The position at `row` and `column` of the grid at `outer`, one position for each outer axis.
pub fn position(region: &Region, outer: &[i64], row: i64, column: i64) -> Vec<i64> {
    let mut outer = outer.iter().copied();
    let along = |axis| match Some(axis) {
        axis if axis == region.row_axis => row,
        axis if axis == region.column_axis => column,
        _ => outer.next().unwrap_or(0),
    };
    (0..region.ranges.len()).map(along).collect()
}

/// All of the first grid, in a tensor of `sizes`.
pub fn whole_grid(region: &Region, sizes: &[usize]) -> Region {
    let mut grid = region.clone();
    for axis in [region.row_axis, region.column_axis].into_iter().flatten() {
        grid.ranges[axis] = (0, sizes[axis] as i64);
    }
    grid
}

/// Where the first grid lies along the outer axes.
pub fn first_slab(region: &Region) -> Vec<i64> {
    region.outer_axes().into_iter().map(|axis| region.ranges[axis].0).collect()
}

/// Positions along one axis, split evenly into blocks.
#[derive(Clone)]
pub struct Blocks {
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

    /// `count` blocks from position 0.
    pub fn split(extent: usize, count: usize) -> Blocks {
        Blocks { start: 0, extent, count }
    }

    /// Of blocks that reach into no padding.
    pub fn ranges(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        (0..self.count).map(|block| self.range(block)).map(|range| range.start as usize..range.end as usize)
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
pub fn flat_index(sizes: &[usize], position: &[i64]) -> Option<usize> {
    sizes
        .iter()
        .zip(position)
        .try_fold(0, |flat, (&size, &at)| usize::try_from(at).ok().filter(|&at| at < size).map(|at| flat * size + at))
}

/// The axes that run down and across.
fn directions(reduction: &Reduction, panel: Panel) -> (Option<usize>, Option<usize>) {
    let axes = reduction.axes(panel);
    let meaning = |word: &str| axes.iter().position(|axis| axis.meaning.as_deref() == Some(word));
    match (axes.len(), meaning("height"), meaning("width")) {
        (_, Some(down), Some(across)) => (Some(down), Some(across)),
        (0, ..) => (None, None),
        // A vector stands upright when it follows the rows of the first tensor, so that the two line up.
        (1, ..) => {
            let first = reduction.panels().into_iter().next().filter(|&first| reduction.ty(first).1.len() == 2);
            let follows_rows = first.is_some_and(|first| reduction.axes(first)[0].colour == axes[0].colour);
            if follows_rows { (Some(0), None) } else { (None, Some(0)) }
        }
        (rank, ..) => (Some(rank - 2), Some(rank - 1)),
    }
}
