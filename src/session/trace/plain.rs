//! Draws a tensor that belongs to no run of Trace, with one of its cells marked.

use stepfold_protocol::trace::{Grid, GridBody, GridView, Thumbnail};
use stepfold_tensor::{Tensor, shape};
use stepfold_trace::{AxisNames, Named, Recording};

use super::numbers::decimals_for;
use super::painter::{MAP_SIDE, Painter, Setting};
use super::registry::Registry;
use super::survey::Blocks;

/// The rows and columns before the marked cell that come into sight with it.
const MARGIN: usize = 1;

pub(crate) struct Sight {
    pub cell: Option<usize>,
    /// As in a [`GridView`]. Without them, the part with the cell is shown.
    pub starts: Option<Vec<usize>>,
    pub is_zoomed: bool,
    pub decimals: Option<u8>,
}

/// The first position along each axis of the part that shows a cell.
pub(crate) fn around(sizes: &[usize], cell: usize) -> Vec<usize> {
    let mut starts = if sizes.contains(&0) { vec![0; sizes.len()] } else { shape::unravel(sizes, cell) };
    starts.iter_mut().rev().take(2).for_each(|start| *start = start.saturating_sub(MARGIN));
    starts
}

pub(crate) fn grid(name: &str, tensor: &Tensor, sight: &Sight) -> Grid {
    let mut recording = Recording::new();
    let value = recording.given(tensor.clone());
    let named = Named { name: name.to_owned(), snapshot: recording.whole(value) };
    let mut registry = Registry::default();
    let key = registry.key(&named);
    let survey = registry.survey(&recording, key);
    let around = around(tensor.shape(), sight.cell.unwrap_or(0));
    let starts = sight.starts.clone().filter(|starts| starts.len() == tensor.rank()).unwrap_or(around);
    let mut painter = Painter {
        recording: &recording,
        registry: &mut registry,
        axis_names: &AxisNames::new(&recording),
        views: &[GridView { key, starts, is_zoomed: sight.is_zoomed }],
        followed: None,
        decimals: sight
            .decimals
            .filter(|_| tensor.dtype().is_inexact())
            .unwrap_or(decimals_for([&*survey].into_iter())),
    };
    let mut grid = painter.grid(&named, Setting { is_compact: true, ..Setting::default() });
    match &mut grid.body {
        GridBody::Numbers { slabs, .. } => {
            let cells = slabs.iter_mut().flat_map(|slab| &mut slab.cells);
            cells.for_each(|cell| cell.is_followed = Some(cell.index) == sight.cell);
        }
        // A block shows its largest cell. A mean would lose one wrong cell, and errors of both signs.
        GridBody::Map(map) => {
            let corner = Vec::from_iter(grid.axes.iter().map(|axis| axis.start));
            let side = |from_end: usize| grid.axes.iter().nth_back(from_end).map_or(1, |axis| axis.shown);
            let blocks = Blocks::new(shape::ravel(tensor.shape(), &corner), side(1), side(0), MAP_SIDE);
            map.shades.iter_mut().filter(|shade| **shade < Thumbnail::OUTLIER).for_each(|shade| *shade = 0);
            blocks.for_each_run(|block, cells| {
                let shades = cells.map(|index| survey.shade(survey.height(index))).chain([map.shades[block]]);
                map.shades[block] = shades.max_by_key(|shade| shade.abs()).unwrap_or(0);
            });
        }
        GridBody::Empty => {}
    }
    grid
}
