//! A tensor as grids of numbers: one grid for each position along its outer axes.

use stepfold_base::picture::Cell;
use stepfold_base::shape;
use stepfold_protocol::reduce::{CellFrame, Mark, PanelFrame, Slab};
use yew::prelude::*;

use super::cell_editor::CellEditor;
use super::panel::{axis_label, colour};
use super::{Gesture, PictureProps};

const MOST_GRIDS_ACROSS: usize = 6;
/// Columns share one width, but a number longer than this widens only its own.
const WIDEST_SHARED: usize = 7;

pub fn mark_class(mark: Mark) -> &'static str {
    match mark {
        Mark::Read => "sf-read",
        Mark::Written => "sf-written",
        Mark::Target => "sf-target",
        Mark::Lane => "sf-lane",
        Mark::Seen => "sf-seen",
        Mark::Pending => "sf-pending",
        Mark::Linked => "sf-linked",
    }
}

pub fn slabs(panel: &PanelFrame, widths: &[usize], slabs: &[Slab], props: &PictureProps) -> Html {
    let region = &panel.region;
    let long_axes = Vec::from_iter(region.outer_axes().into_iter().filter(|&axis| region.extent(Some(axis)) > 1));
    // Grids go across by the inner of their axes and down by the first, as cells do by columns and rows.
    let across: usize =
        long_axes.iter().skip(usize::from(long_axes.len() > 1)).map(|&axis| region.extent(Some(axis))).product();
    let across = if across > MOST_GRIDS_ACROSS { across.div_ceil(across.div_ceil(MOST_GRIDS_ACROSS)) } else { across };
    let shared = widths.iter().copied().filter(|&width| width <= WIDEST_SHARED).max().unwrap_or(1);
    // Far into a large tensor, a column's index may be wider than its numbers.
    let index_digits = region.positions(region.column_axis).end.to_string().len();
    let track = |&width: &usize| {
        let room = (0.6 * width.max(shared) as f64 + 0.8).max(1.9);
        format!("max({room:.1}em, {index_digits} * 0.7 * var(--sf-index-size)) ")
    };
    let style = format!("--sf-across: {across}; --sf-columns: {}", widths.iter().map(track).collect::<String>());
    html! {
        <div class="sf-slabs" {style} onmouseleave={props.gesture.reform(|_| Gesture::Point(None))}>
            { for slabs.iter().enumerate().map(|(at, each)| slab(panel, each, at == 0, props)) }
        </div>
    }
}

fn slab(panel: &PanelFrame, slab: &Slab, is_first: bool, props: &PictureProps) -> Html {
    let region = &panel.region;
    let columns = region.extent(region.column_axis);
    let index = |axis: Option<usize>, at: i64| {
        let axis = axis.filter(|&axis| (0..panel.shape[axis] as i64).contains(&at));
        html! {
            <span class={classes!("sf-index", axis.map(|axis| colour(panel, axis)))} data-text={axis.map(|_| at.to_string())} />
        }
    };
    let outer = region.outer_axes().into_iter().zip(&slab.outer).map(|(axis, at)| {
        let meaning = panel.axes.get(axis).and_then(|each| each.meaning.clone());
        let name = meaning.unwrap_or_else(|| format!("axis {axis} ="));
        let is_padding = !(0..panel.shape[axis] as i64).contains(at);
        axis_label(panel, axis, if is_padding { format!("{name} padding") } else { format!("{name} {at}") })
    });
    let first_cell = slab.cells.iter().find_map(|cell| cell.index).filter(|_| is_first);
    let rows = region.positions(region.row_axis).zip(slab.cells.chunks(columns)).map(|(at, cells)| {
        html! {
            <div class="sf-grid-row" role="row">
                { index(region.row_axis, at) }
                { for cells.iter().map(|each| cell(panel, each, first_cell, props)) }
            </div>
        }
    });
    html! {
        <div class="sf-slab">
            if !slab.outer.is_empty() {
                <div class="sf-slab-name">{ for outer }</div>
            }
            <div class="sf-grid" role="grid">
                <span />
                { for region.positions(region.column_axis).map(|at| index(region.column_axis, at)) }
                { for rows }
                if let Some([(top, bottom), (left, right)]) = slab.window {
                    <div class="sf-window" style={format!("grid-area: {} / {} / {} / {}", top + 2, left + 2, bottom + 2, right + 2)} />
                }
            </div>
        </div>
    }
}

/// Only `entry`, the panel's first cell, is a stop for the Tab key.
fn cell(panel: &PanelFrame, frame: &CellFrame, entry: Option<usize>, props: &PictureProps) -> Html {
    let mut class = classes!("sf-cell", Vec::from_iter(frame.marks.iter().copied().map(mark_class)));
    let Some(index) = frame.index else {
        class.push("sf-padding");
        return html! { <div {class} role="gridcell" title="Padding" /> };
    };
    let (cell, cells) = (Cell { panel: panel.panel, index }, shape::len(&panel.shape));
    let is_selected = props.frame.inspection.as_ref().is_some_and(|inspection| inspection.cell == cell);
    let editor = props.editor.clone().filter(|_| is_selected);
    let toggle = props.gesture.reform(move |()| Gesture::Select((!is_selected).then_some(cell)));
    let onmove = props.gesture.reform(move |offset: Option<isize>| {
        let index = offset.and_then(|offset| index.checked_add_signed(offset)).filter(|&index| index < cells);
        Gesture::Select(index.map(|index| Cell { index, ..cell }))
    });
    let (onclick, onkeydown) = editor.is_none().then(|| (toggle.reform(drop), keys(toggle, onmove.clone()))).unzip();
    html! {
        <div {class} role="gridcell" aria-selected={is_selected.to_string()} tabindex={if entry == Some(index) { "0" } else { "-1" }}
            title={shape::cell_name(&panel.symbol, &panel.shape, index)} {onclick} {onkeydown}
            onmouseenter={props.gesture.reform(move |_| Gesture::Point(Some(cell)))}>
            { format!("{} ", frame.label) }
            if let Some((request, accept)) = editor {
                <CellEditor {request} {accept} {onmove} onverdict={props.gesture.reform(Gesture::Mistype)}
                    row_length={panel.shape.last().copied().unwrap_or(1)} />
            }
        </div>
    }
}

fn keys(toggle: Callback<()>, onmove: Callback<Option<isize>>) -> Callback<KeyboardEvent> {
    Callback::from(move |event: KeyboardEvent| match event.key().as_str() {
        "Enter" => toggle.emit(()),
        "Escape" => onmove.emit(None),
        _ => {}
    })
}
