//! Draws one tensor: as numbers where they fit, and else as blocks.

use stepfold_kernels::count_marks;
use stepfold_protocol::trace::{Grid, GridAxis, GridBody, GridCell, GridKey, GridView, Lighting, Slab, Thumbnail};
use stepfold_tensor::{Layout, shape};
use stepfold_trace::{AxisNames, AxisRole, Lit, Named, Recording, Snapshot};

use super::numbers::label;
use super::registry::Registry;
use super::survey::{Blocks, Survey};

/// Rows or columns of numbers.
const MOST_A_SIDE: usize = 16;
/// The same, in a tensor that is zoomed into.
const ZOOMED_SIDE: usize = 8;
/// Numbers in all the slabs of one grid.
const MOST_NUMBERS: usize = 256;
const MOST_SLABS: usize = 8;
/// The same, where three tensors stand side by side.
const COMPACT_SIDE: usize = 4;
pub const MAP_SIDE: usize = 128;
const THUMBNAIL_SIDE: usize = 16;

pub struct Painter<'a> {
    pub recording: &'a Recording,
    pub registry: &'a mut Registry,
    pub axis_names: &'a AxisNames,
    pub views: &'a [GridView],
    pub followed: Option<(Lighting, &'a Lit)>,
    pub decimals: u8,
}

/// How a tensor stands in its op.
#[derive(Clone, Copy, Default)]
pub struct Setting<'a> {
    /// For each of its own axes.
    pub roles: &'a [AxisRole],
    /// The result that it is broadcast to, and the roles of that one's axes.
    pub broadcast_to: Option<(&'a Snapshot, &'a [AxisRole])>,
    /// What it was before a write in place.
    pub before: Option<&'a Snapshot>,
    /// The tensor whose axes' labels it takes, as a gradient does.
    pub labelled_as: Option<&'a Snapshot>,
    /// Whether it has room for only a few numbers, of one slab.
    pub is_compact: bool,
}

impl Painter<'_> {
    pub fn grid(&mut self, named: &Named, mut setting: Setting) -> Grid {
        // A layer's weights and result must fit on the stage together.
        setting.is_compact |= self.recording.is_of_model() && named.snapshot.layout.len() > MOST_A_SIDE;
        let key = self.registry.key(named);
        let survey = self.registry.survey(self.recording, key);
        let own = named.snapshot.shape();
        let ghosts = setting.broadcast_to.filter(|(result, _)| !own.is_empty() && fits_whole(result.shape()));
        let (model, roles) = ghosts.unwrap_or((setting.labelled_as.unwrap_or(&named.snapshot), setting.roles));
        let drawn = Layout::broadcast(own, if ghosts.is_some() { model.shape() } else { own });
        let lit = self.lit_cells(&named.snapshot);
        let (window, is_map) =
            self.window(key, &drawn.shape, lit.as_deref().filter(|_| ghosts.is_none()), setting.is_compact);
        let axis = |(at, &(start, shown)): (usize, &(usize, usize))| {
            let (name, labels) = self.axis_names.of(self.recording, model, at).unzip();
            let labels = labels.and_then(|labels| labels.get(start..start + shown)).filter(|_| shown <= MOST_A_SIDE);
            let role = roles.get(at).copied().unwrap_or(AxisRole { colour: at, is_folded: false });
            GridAxis {
                size: drawn.shape[at],
                start,
                shown,
                name: name.map(str::to_owned),
                labels: labels.unwrap_or_default().to_vec(),
                colour: role.colour,
                is_folded: role.is_folded,
                is_ghost: drawn.strides[at] == 0 && drawn.shape[at] > 1,
            }
        };
        let axes: Vec<GridAxis> = window.iter().enumerate().map(axis).collect();
        let body = if drawn.is_empty() {
            GridBody::Empty
        } else if is_map {
            let (rows, columns) = table_size(&window);
            let corner: Vec<usize> = window.iter().map(|&(start, _)| start).collect();
            let blocks = Blocks::new(shape::ravel(own, &corner), rows, columns, MAP_SIDE);
            GridBody::Map(picture(key, &survey, &blocks, survey.shades(&blocks), lit.as_deref()))
        } else {
            let before = setting.before.filter(|before| before.shape() == own).map(|it| self.recording.cells(it));
            let cell = |place: &[usize]| {
                let index = drawn.source(shape::ravel(&drawn.shape, place));
                let is_ghost = place.iter().zip(&axes).any(|(&at, axis)| axis.is_ghost && at > 0);
                GridCell {
                    is_ghost,
                    is_lit: lit.as_ref().is_some_and(|lit| lit[index]),
                    is_followed: self.followed.is_some_and(|(it, _)| (it.key, it.index) == (key, index)) && !is_ghost,
                    is_changed: before.as_ref().is_some_and(|it| !it.get(index).identical(survey.tensor.get(index))),
                    ..self.cell(&survey, index)
                }
            };
            numbers(&window, cell)
        };
        let end = |index| label(&survey, index, self.decimals);
        Grid {
            key,
            name: named.name.clone(),
            dtype: survey.tensor.dtype().to_string(),
            shape: own.to_vec(),
            axes,
            body,
            range: survey.extremes.map(|(low, high)| (end(low), end(high))),
            nans: survey.nans,
            infinities: survey.infinities,
            lit: lit.as_deref().map(count_marks),
        }
    }

    pub fn thumbnail(&mut self, named: &Named) -> Thumbnail {
        let key = self.registry.key(named);
        let survey = self.registry.survey(self.recording, key);
        let width = named.snapshot.shape().last().copied().unwrap_or(1);
        let blocks = Blocks::new(0, survey.tensor.len() / width.max(1), width, THUMBNAIL_SIDE);
        let shades = self.registry.thumbnail(key, || survey.shades(&blocks));
        let label = (survey.tensor.len() == 1).then(|| label(&survey, 0, self.decimals.max(2)));
        Thumbnail { label, ..picture(key, &survey, &blocks, shades, self.lit_cells(&named.snapshot).as_deref()) }
    }

    pub fn cell(&self, survey: &Survey, index: usize) -> GridCell {
        let height = survey.height(index);
        let (shade, special) = (survey.shade(height), survey.special(height));
        GridCell { index, label: label(survey, index, self.decimals), shade, special, ..GridCell::default() }
    }

    pub fn lit_cells(&self, snapshot: &Snapshot) -> Option<Vec<bool>> {
        Some(self.followed?.1.of(snapshot))
    }

    /// The start and the count of the positions on show along each axis, and whether they make a heat map.
    fn window(
        &self,
        key: GridKey,
        sizes: &[usize],
        lit: Option<&[bool]>,
        is_compact: bool,
    ) -> (Vec<(usize, usize)>, bool) {
        let (most_a_side, zoomed_side) =
            if is_compact { (COMPACT_SIDE, COMPACT_SIDE) } else { (MOST_A_SIDE, ZOOMED_SIDE) };
        let view = self.views.iter().find(|view| view.key == key && view.starts.len() == sizes.len());
        let outer = sizes.len().saturating_sub(2);
        let is_large = sizes[outer..].iter().any(|&size| size > most_a_side);
        let is_map = is_large && !view.is_some_and(|view| view.is_zoomed);
        let side = |&size: &usize| if is_large && !is_map { size.min(zoomed_side) } else { size };
        let mut counts: Vec<usize> = sizes.iter().map(side).collect();
        let mut room = (MOST_NUMBERS / shape::len(&counts[outer..]).max(1))
            .clamp(1, if is_large || is_compact { 1 } else { MOST_SLABS });
        for axis in (0..outer).rev() {
            counts[axis] = sizes[axis].min(room);
            room /= counts[axis].max(1);
        }
        // Unless the user has chosen a part, it is the one with the first lit cell.
        let first_lit = lit.and_then(|lit| lit.iter().position(|&is_lit| is_lit)).unwrap_or(0);
        let starts = view.map_or_else(|| shape::unravel(sizes, first_lit), |view| view.starts.clone());
        let window = (0..sizes.len()).map(|axis| {
            let is_in_sight = view.is_none() && starts[axis] < counts[axis];
            (if is_in_sight { 0 } else { starts[axis].min(sizes[axis] - counts[axis]) }, counts[axis])
        });
        (window.collect(), is_map)
    }
}

fn fits_whole(sizes: &[usize]) -> bool {
    let (outer, table) = sizes.split_at(sizes.len().saturating_sub(2));
    table.iter().all(|&size| size <= MOST_A_SIDE)
        && shape::len(outer) <= MOST_SLABS
        && shape::len(sizes) <= MOST_NUMBERS
}

fn table_size(window: &[(usize, usize)]) -> (usize, usize) {
    let from_end = |at: usize| window.iter().nth_back(at).map_or(1, |&(_, count)| count);
    (from_end(1), from_end(0))
}

fn numbers(window: &[(usize, usize)], cell: impl Fn(&[usize]) -> GridCell) -> GridBody {
    let (rows, columns) = table_size(window);
    let counts: Vec<usize> = window.iter().map(|&(_, count)| count).collect();
    let place = |flat: usize| -> Vec<usize> {
        shape::unravel(&counts, flat).iter().zip(window).map(|(at, (start, _))| at + start).collect()
    };
    let slab = |first: usize| Slab {
        outer: place(first)[..window.len().saturating_sub(2)].to_vec(),
        cells: (first..first + rows * columns).map(|flat| cell(&place(flat))).collect(),
    };
    GridBody::Numbers { rows, columns, slabs: (0..shape::len(&counts)).step_by(rows * columns).map(slab).collect() }
}

fn picture(key: GridKey, survey: &Survey, blocks: &Blocks, shades: Vec<i8>, lit: Option<&[bool]>) -> Thumbnail {
    let lit_cells = lit.map_or(0, count_marks);
    Thumbnail {
        key,
        dtype: survey.tensor.dtype().to_string(),
        shape: survey.tensor.shape().to_vec(),
        rows: blocks.rows,
        columns: blocks.columns,
        shades,
        lit: lit.map_or(Vec::new(), |lit| blocks.any(lit)),
        lit_cells,
        nans: survey.nans,
        infinities: survey.infinities,
        label: None,
    }
}
