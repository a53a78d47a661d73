//! A large tensor: a heat map, or the numbers that it zooms in to, with what was found in it.

use std::rc::Rc;

use stepfold_base::picture::Cell;
use stepfold_base::shape;
use stepfold_protocol::reduce::{Body, GetMap, HeatMap, Notable, PanelFrame, Ring, View};
use wasm_bindgen::prelude::wasm_bindgen;
use web_sys::Element;
use yew::prelude::*;

use super::grid::mark_class;
use super::{Gesture, navigator};
use crate::engine::use_call_after;
use crate::reduce::use_session;

#[wasm_bindgen(raw_module = "../js/reduce.js")]
extern "C" {
    #[wasm_bindgen(js_name = paintShades)]
    fn paint_shades(canvas: &Element, columns: usize, rows: usize, base64: &str);

    #[wasm_bindgen(js_name = paintStates)]
    fn paint_states(canvas: &Element, columns: usize, rows: usize, states: &str);
}

/// The longer side of a map, in em.
const LONG_SIDE: f64 = 13.0;
/// The shorter side is stretched to give each cell this much, up to a limit, so that a table's columns can be told apart.
const LEAST_CELL: f64 = 1.4;
const MOST_STRETCHED: f64 = 8.0;
/// How far one click zooms in.
const ZOOM_STEP: u32 = 2;
/// Up to this many rings are large and named. More would hide the map.
const FEW_RINGS: usize = 6;

#[derive(PartialEq, Properties)]
pub struct LargeProps {
    pub panel: PanelFrame,
    pub serial: u32,
    pub view: Option<View>,
    /// The flat index of the selected cell, if it is in this tensor.
    pub selected: Option<usize>,
    pub gesture: Callback<Gesture>,
    /// The numbers, when they are on show.
    pub children: Html,
}

impl LargeProps {
    pub fn view(&self) -> View {
        let mut view = self.view.clone().unwrap_or(View { panel: self.panel.panel, zoom: 0, at: Vec::new() });
        view.at.resize(self.panel.shape.len(), None);
        view.zoom = view.zoom.min(self.deepest_zoom());
        view
    }

    pub fn deepest_zoom(&self) -> u32 {
        self.panel.deepest_zoom.unwrap_or(0)
    }

    /// Zooms in to the numbers round a cell, and selects it.
    pub fn visit(&self, index: usize) -> Callback<MouseEvent> {
        let panel = self.panel.panel;
        let at = shape::unravel(&self.panel.shape, index).into_iter().map(Some).collect();
        let view = View { panel, zoom: self.deepest_zoom(), at };
        self.gesture.reform(move |event: MouseEvent| {
            // The map under a ring would zoom too.
            event.stop_propagation();
            Gesture::Visit(view.clone(), Cell { panel, index })
        })
    }
}

pub fn kind_name(kind: Notable) -> &'static str {
    match kind {
        Notable::Nan => "NaN",
        Notable::Infinity => "inf",
        Notable::NegativeInfinity => "-inf",
        Notable::Outlier => "outlier",
        Notable::Least => "min",
        Notable::Greatest => "max",
    }
}

/// Each kind has a shape of its own as well as a colour. Dark and light edges set it off from any shade.
pub fn ring_sign(kind: Notable) -> Html {
    let (class, outline) = match kind {
        Notable::Nan => ("sf-nan", "M0-8a8 8 0 000 16a8 8 0 000-16Z"),
        Notable::Infinity => ("sf-inf", "M0-10L9 6H-9Z"),
        Notable::NegativeInfinity => ("sf-minus-inf", "M0 10L9-6H-9Z"),
        _ => ("sf-outlier", "M-7-7H7V7H-7Z"),
    };
    html! {
        <svg class={classes!("sf-ring-sign", class)} viewBox="-13 -13 26 26" aria-hidden="true">
            for _ in 0..3 {
                <path d={outline} />
            }
        </svg>
    }
}

#[component]
pub fn LargeTensor(props: &LargeProps) -> Html {
    let panel = &props.panel;
    let shades = use_node_ref();
    let marks = use_node_ref();
    let request = GetMap { session: use_session(), panel: panel.panel, region: panel.region.clone() };
    let answer = use_call_after(props.serial, Some(request));
    // What was found in an earlier tensor is not true of this one.
    let map = answer.reply.clone().filter(|_| answer.failure.is_none());
    // While the next part is being read, rings would lie on the wrong cells.
    let in_sight = map.clone().filter(|_| answer.request.as_ref().is_some_and(|asked| asked.region == panel.region));
    let is_map = matches!(panel.body, Body::Map { .. });
    use_effect_with((in_sight.clone(), shades.clone(), is_map), |(map, canvas, _)| {
        if let (Some(map), Some(canvas)) = (map, canvas.cast::<Element>()) {
            paint_shades(&canvas, map.columns, map.rows, &map.shades);
        }
    });
    use_effect_with((panel.body.clone(), marks.clone()), |(body, canvas)| {
        if let (Body::Map { rows, columns, states, .. }, Some(canvas)) = (body, canvas.cast::<Element>()) {
            paint_states(&canvas, *columns, *rows, states);
        }
    });
    html! {
        <>
            <div class="sf-tensor-body">
                { if is_map { heat_map(props, in_sight.as_ref(), shades, marks) } else { props.children.clone() } }
            </div>
            <div class="sf-tensor-foot">
                { is_map.then(|| legend(panel, in_sight.as_deref())) }
                { navigator::findings(props, map.as_ref().map_or(&[], |map| &map.findings)) }
                { navigator::navigator(props) }
            </div>
        </>
    }
}

fn heat_map(props: &LargeProps, map: Option<&Rc<HeatMap>>, shades: NodeRef, marks: NodeRef) -> Html {
    let panel = &props.panel;
    let Body::Map { pins, .. } = &panel.body else { return Html::default() };
    let axes = [panel.region.row_axis, panel.region.column_axis];
    let extents = axes.map(|axis| panel.region.extent(axis) as f64);
    let side =
        |extent: f64| (LONG_SIDE * extent / extents[0].max(extents[1])).max(MOST_STRETCHED.min(extent * LEAST_CELL));
    let [height, width] = extents.map(side);
    let zoom_in = props.gesture.reform({
        let (region, view, deepest, marks) = (panel.region.clone(), props.view(), props.deepest_zoom(), marks.clone());
        move |event: MouseEvent| {
            let mut view = View { zoom: deepest.min(view.zoom + ZOOM_STEP), ..view.clone() };
            if let Some(area) = marks.cast::<Element>().map(|canvas| canvas.get_bounding_client_rect()) {
                let down = (f64::from(event.client_y()) - area.top()) / area.height();
                let across = (f64::from(event.client_x()) - area.left()) / area.width();
                for (axis, fraction) in axes.into_iter().zip([down, across]).filter_map(|(axis, at)| Some((axis?, at)))
                {
                    view.at[axis] =
                        Some(region.ranges[axis].0 as usize + (fraction * region.extent(Some(axis)) as f64) as usize);
                }
            }
            Gesture::Look(view)
        }
    });
    let place = |down: f32, across: f32| format!("top: {}%; left: {}%", down * 100.0, across * 100.0);
    let rings: &[Ring] = map.map_or(&[], |map| &map.rings);
    let ring = |&Ring { kind, index, down, across }: &Ring| {
        let is_rare = rings.iter().filter(|other| other.kind == kind).count() <= FEW_RINGS;
        let title = format!("{} at {}", kind_name(kind), shape::cell_name(&panel.symbol, &panel.shape, index));
        html! {
            <span class={classes!("sf-ring", is_rare.then_some("sf-rare"), (across > 0.5).then_some("sf-far-right"))} {title}
                style={place(down, across)} onclick={props.visit(index)}>
                { ring_sign(kind) }
                if is_rare {
                    <b data-text={kind_name(kind)} />
                }
            </span>
        }
    };
    html! {
        <div class={classes!("sf-map", (width.min(height) < MOST_STRETCHED / 2.0).then_some("sf-strip"))}
            style={format!("width: {width}em; height: {height}em")} role="img"
            aria-label={format!("Heat map of {}", panel.symbol)} title="Click to zoom in" onclick={zoom_in}>
            <canvas ref={shades} />
            <canvas ref={marks} />
            // In a list of their own, or their arrival would replace the painted canvases.
            for each in rings {
                { ring(each) }
            }
            for &(down, across, mark) in pins {
                <span class={classes!("sf-pin", mark_class(mark))} style={place(down, across)} />
            }
        </div>
    }
}

fn legend(panel: &PanelFrame, map: Option<&HeatMap>) -> Html {
    let Some(map) = map.filter(|map| !map.low.is_empty()) else { return html! { <div class="sf-map-legend" /> } };
    let rows = panel.region.extent(panel.region.row_axis).div_ceil(map.rows);
    let columns = panel.region.extent(panel.region.column_axis).div_ceil(map.columns);
    let meaning = match (rows * columns, panel.dtype.is_complex()) {
        (1, false) => String::new(),
        (1, true) => "magnitude".to_owned(),
        (cells, false) => format!("means of up to {cells} cells"),
        (cells, true) => format!("mean magnitudes of up to {cells} cells"),
    };
    html! {
        <div class="sf-map-legend">
            <span class="sf-scale">
                <span>{ &map.low }</span>
                <span class={classes!("sf-ramp", (map.low == map.high).then_some("sf-level"))} />
                if map.low != map.high {
                    <span>{ &map.high }</span>
                }
            </span>
            <span>{ meaning }</span>
        </div>
    }
}
