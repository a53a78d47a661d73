//! A tensor under its name, shaded by value: as numbers, or as a heat map that zooms in to them.

use stepfold_base::shape;
use stepfold_protocol::trace::{Grid, GridAxis, GridBody, GridCell, GridView, Lighting, Slab, Special, Thumbnail};
use wasm_bindgen::prelude::wasm_bindgen;
use web_sys::{Element, HtmlInputElement};
use yew::prelude::*;

use super::state::Action;
use super::thumbnail::Tints;
use crate::player::grouped;

#[wasm_bindgen(raw_module = "../js/trace.js")]
extern "C" {
    #[wasm_bindgen(js_name = moveAmongCells)]
    fn move_among_cells(event: &KeyboardEvent);

    #[wasm_bindgen(js_name = focusPicture)]
    fn focus_picture(event: &MouseEvent);
}

const MOST_SLABS_ACROSS: usize = 4;
/// The longer side of a heat map, and the least of the shorter, in em.
const MAP_SIDES: (f64, f64) = (11.0, 2.0);
/// How many cells before the one that was clicked come into sight on zooming in.
const ZOOM_MARGIN: usize = 3;

/// Such as `[2, 3]`.
pub fn sizes(shape: &[usize]) -> String {
    format!("{shape:?}")
}

pub fn type_name(dtype: &str, shape: &[usize]) -> String {
    format!("{dtype} {}", sizes(shape))
}

pub fn longest_label(slabs: &[Slab]) -> usize {
    slabs.iter().flat_map(|slab| &slab.cells).map(|cell| cell.label.chars().count()).max().unwrap_or(1)
}

pub fn nan_badge(nans: usize) -> Html {
    html! { if nans > 0 { <span class="sf-nan-badge">{ format!("{} NaN", grouped(nans as u64)) }</span> } }
}

pub fn cell_class(cell: &GridCell) -> Classes {
    let special = cell.special.map(|special| match special {
        Special::Nan => "sf-is-nan",
        Special::Infinity => "sf-is-infinite",
        Special::NegativeInfinity | Special::Outlier => "sf-is-masked",
    });
    classes!(
        "sf-cell",
        special,
        (cell.shade < 0).then_some("sf-negative"),
        cell.is_ghost.then_some("sf-ghost"),
        cell.is_lit.then_some("sf-lit"),
        cell.is_changed.then_some("sf-overwritten"),
    )
}

pub fn cell_style(cell: &GridCell) -> String {
    format!("--sf-shade: {}", cell.shade.unsigned_abs())
}

fn colour(axis: &GridAxis) -> String {
    format!("sf-axis-{}", axis.colour % 6)
}

fn axis_name(grid: &Grid, axis: usize) -> String {
    grid.axes[axis].name.clone().unwrap_or_else(|| format!("axis {axis}"))
}

/// What to call a position on show, which is counted from the first such.
fn position_name(axis: &GridAxis, at: usize) -> String {
    axis.labels.get(at).cloned().unwrap_or_else(|| (axis.start + at).to_string())
}

/// Labels are drawn by the style sheet, so that a tensor's text, copied or read aloud, is only its values.
fn axis_label(axis: &GridAxis, text: String) -> Html {
    html! {
        <span class={classes!("sf-axis", colour(axis), axis.is_folded.then_some("sf-folded"))} data-text={text}
            title={axis.is_folded.then_some("The op works along this axis")} />
    }
}

/// Draws grids whose cells can be followed.
pub struct Pen<'a> {
    pub lighting: Option<Lighting>,
    /// The flat index of a cell to draw a ring around in a heat map.
    pub ringed: Option<usize>,
    pub dispatch: &'a Callback<Action>,
}

impl Pen<'_> {
    pub fn grid(&self, grid: &Grid, class: &'static str) -> Html {
        let arrowed = |from_the_end: usize| {
            let at = grid.axes.len().checked_sub(from_the_end).filter(|_| grid.body != GridBody::Empty)?;
            let axis = &grid.axes[at];
            let name = if axis.is_ghost { "copies".to_owned() } else { axis_name(grid, at) };
            (axis.name.is_some() || axis.is_folded || axis.is_ghost).then(|| axis_label(axis, format!("{name} →")))
        };
        let body = match &grid.body {
            GridBody::Empty => html! { <div class="sf-no-cells">{ "no elements" }</div> },
            GridBody::Numbers { columns, slabs, .. } => self.slabs(grid, *columns, slabs),
            GridBody::Map(map) => self.heat_map(grid, map),
        };
        html! {
            <figure class={classes!("sf-tensor", class, grid.lit.is_some().then_some("sf-lighting"))}>
                <figcaption>
                    <b title={grid.name.clone()}>{ &grid.name }</b>{ " " }
                    <span class="sf-type"><span data-text={type_name(&grid.dtype, &grid.shape)} />{ nan_badge(grid.nans) }</span>
                </figcaption>
                <div class="sf-across">{ arrowed(1) }</div>
                if let Some(label) = arrowed(2) { <div class="sf-down">{ label }</div> }
                <div class="sf-tensor-body">{ body }</div>
                { self.navigator(grid) }
            </figure>
        }
    }

    fn slabs(&self, grid: &Grid, columns: usize, slabs: &[Slab]) -> Html {
        let column_axis = grid.axes.last();
        let names = column_axis.into_iter().flat_map(|axis| (0..axis.shown).map(|at| position_name(axis, at)));
        let longest_name = names.map(|name| name.chars().count()).max().unwrap_or(0);
        let room = (0.6 * longest_label(slabs) as f64 + 0.6).max(1.9);
        // Slabs go across by the inner of their axes, as cells do by columns.
        let mut outer = grid.axes.iter().rev().skip(2).map(|axis| axis.shown).filter(|&shown| shown > 1);
        let across = outer.next().unwrap_or(1);
        let across = across.div_ceil(across.div_ceil(MOST_SLABS_ACROSS));
        let style = format!(
            "--sf-across: {across}; --sf-columns: repeat({columns}, max({room:.1}em, {longest_name} * 0.64 * var(--sf-index-size)))"
        );
        html! {
            <div class="sf-slabs" {style} onkeydown={|event| move_among_cells(&event)}>
                { for slabs.iter().enumerate().map(|(at, slab)| self.slab(grid, columns, slab, at == 0)) }
            </div>
        }
    }

    fn slab(&self, grid: &Grid, columns: usize, slab: &Slab, is_first: bool) -> Html {
        let mut inner = grid.axes.iter().rev();
        let column_axis = inner.next();
        let row_axis = inner.next();
        let index = |axis: Option<&GridAxis>, at: usize| {
            html! { <span class={classes!("sf-index", axis.map(colour))} data-text={axis.map(|axis| position_name(axis, at))} /> }
        };
        let outer = slab.outer.iter().zip(&grid.axes).enumerate().filter(|(_, (_, axis))| axis.size > 1);
        let outer = Vec::from_iter(outer.map(|(number, (&at, axis))| {
            let position = position_name(axis, at.saturating_sub(axis.start));
            let joint = if axis.name.is_some() { "" } else { " =" };
            axis_label(axis, format!("{}{joint} {position}", axis_name(grid, number)))
        }));
        html! {
            <div class="sf-slab">
                if !outer.is_empty() { <div class="sf-slab-name">{ for outer }</div> }
                <div class="sf-grid" role="grid" aria-label={format!("{}, {}", grid.name, type_name(&grid.dtype, &grid.shape))}>
                    <span />
                    for at in 0..columns { { index(column_axis, at) } }
                    for (row, cells) in slab.cells.chunks(columns.max(1)).enumerate() {
                        <div class="sf-grid-row" role="row" style={format!("--sf-row: {row}")}>
                            { index(row_axis, row) }
                            for (column, cell) in cells.iter().enumerate() { { self.cell(grid, cell, is_first && row + column == 0) } }
                        </div>
                    }
                </div>
            </div>
        }
    }

    /// Only a tensor's first cell is a stop for the Tab key. The arrows lead to the others.
    fn cell(&self, grid: &Grid, cell: &GridCell, is_entry: bool) -> Html {
        let reach = self.lighting.map(|lighting| lighting.reach).unwrap_or_default();
        let lighting = (!cell.is_followed).then_some(Lighting { key: grid.key, index: cell.index, reach });
        let onclick = self.dispatch.reform(move |event| {
            focus_picture(&event);
            Action::Light(lighting)
        });
        let name = shape::cell_name(&grid.name, &grid.shape, cell.index);
        let title = format!(
            "{}{name}{}",
            if cell.is_ghost { "a copy of " } else { "" },
            if cell.is_lit { ", lit" } else { "" }
        );
        html! {
            <div class={cell_class(cell)} style={cell_style(cell)} role="gridcell" aria-selected={cell.is_followed.to_string()}
                tabindex={if is_entry { "0" } else { "-1" }} {title} {onclick}>{ format!("{} ", cell.label) }</div>
        }
    }

    fn heat_map(&self, grid: &Grid, map: &Thumbnail) -> Html {
        let (long, least) = MAP_SIDES;
        let [height, width] =
            [map.rows, map.columns].map(|side| (long * side as f64 / map.rows.max(map.columns) as f64).max(least));
        let zoom_in = self.dispatch.reform({
            let view = view_of(grid, true);
            let sizes = Vec::from_iter(grid.axes.iter().map(|axis| axis.size));
            move |event: MouseEvent| {
                let area = event.target_unchecked_into::<Element>().get_bounding_client_rect();
                let across = (f64::from(event.client_x()) - area.left()) / area.width();
                let down = (f64::from(event.client_y()) - area.top()) / area.height();
                let mut view = view.clone();
                for ((start, &size), fraction) in view.starts.iter_mut().zip(&sizes).rev().zip([across, down]) {
                    *start = ((fraction * size as f64) as usize).saturating_sub(ZOOM_MARGIN);
                }
                Action::Look(view)
            }
        });
        html! {
            <div class="sf-map" style={format!("width: {width:.1}em; height: {height:.1}em")} role="img"
                aria-label={format!("Heat map of {}", grid.name)} title="Click to zoom in" onclick={zoom_in}>
                <Tints picture={map.clone()} />
                { self.ringed.and_then(|index| ring(grid, index)) }
            </div>
        }
    }

    /// For a tensor that is not all on show as numbers: its range, the zoom, and a slider for each axis that is cut.
    fn navigator(&self, grid: &Grid) -> Html {
        let is_map = matches!(grid.body, GridBody::Map(_));
        let is_cut = |axis: &GridAxis| axis.shown < axis.size;
        let is_zoomed = !is_map && grid.axes.iter().rev().take(2).any(is_cut);
        if grid.body == GridBody::Empty || !(is_map || grid.axes.iter().any(is_cut)) {
            return Html::default();
        }
        let slider = |(number, axis): (usize, &GridAxis)| {
            let view = view_of(grid, is_zoomed);
            let oninput = self.dispatch.reform(move |event: InputEvent| {
                let mut view = view.clone();
                view.starts[number] = event.target_unchecked_into::<HtmlInputElement>().value_as_number() as usize;
                Action::Look(view)
            });
            let shown = if axis.shown == 1 {
                axis.start.to_string()
            } else {
                format!("{}–{}", axis.start, axis.start + axis.shown - 1)
            };
            html! {
                <label key={number} class={classes!("sf-slider", colour(axis))}>
                    <span>{ axis_name(grid, number) }</span>
                    <input type="range" class="form-range" min="0" max={(axis.size - axis.shown).to_string()} value={axis.start.to_string()} {oninput} />
                    <output>{ shown }</output>
                </label>
            }
        };
        let toggled = view_of(grid, is_map);
        html! {
            <div class="sf-tensor-foot">
                <div class="sf-map-legend">
                    if let Some((low, high)) = &grid.range { <span class="sf-scale">{ format!("{low} to {high}") }</span> }
                    if let Some(lit) = grid.lit { <span>{ format!("{} lit", grouped(lit as u64)) }</span> }
                    if is_map || is_zoomed {
                        <button type="button" class="btn btn-sm btn-outline-secondary" onclick={self.dispatch.reform(move |_| Action::Look(toggled.clone()))}>
                            { if is_map { "Numbers" } else { "Heat map" } }
                        </button>
                    }
                </div>
                <div class="sf-navigator"><div>{ for grid.axes.iter().enumerate().filter(|(_, axis)| is_cut(axis)).map(slider) }</div></div>
            </div>
        }
    }
}

fn view_of(grid: &Grid, is_zoomed: bool) -> GridView {
    GridView { key: grid.key, starts: grid.axes.iter().map(|axis| axis.start).collect(), is_zoomed }
}

/// Nothing, if the cell lies in another slab.
fn ring(grid: &Grid, index: usize) -> Option<Html> {
    let places = shape::unravel(&grid.shape, index).into_iter().zip(&grid.axes).map(|(at, axis)| {
        let at = at.checked_sub(axis.start).filter(|&at| at < axis.shown)?;
        Some(100 * (2 * at + 1) / (2 * axis.shown))
    });
    let mut places: Vec<usize> = places.collect::<Option<_>>()?;
    let style = format!("left: {}%; top: {}%", places.pop()?, places.pop().unwrap_or(50));
    Some(html! { <span class="sf-cell-ring" {style} /> })
}
