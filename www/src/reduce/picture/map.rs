//! A large tensor as a heat map, and the controls that move about in it.

use stepfold::api::reduce::{Body, GetMap, PanelFrame, View};
use wasm_bindgen::prelude::wasm_bindgen;
use web_sys::{Element, HtmlInputElement};
use yew::prelude::*;

use super::Gesture;
use super::grid::mark_class;
use super::panel::{axis_name, colour};
use crate::engine::use_call_after;
use crate::reduce::use_session;

#[wasm_bindgen(raw_module = "../js/reduce.js")]
extern "C" {
    #[wasm_bindgen(js_name = paintShades)]
    fn paint_shades(canvas: &Element, columns: usize, rows: usize, base64: &str);

    #[wasm_bindgen(js_name = paintStates)]
    fn paint_states(canvas: &Element, columns: usize, rows: usize, states: &str);
}

/// The longer side of a map, and the least that its shorter side may be, in em.
const SIDES: (f64, f64) = (13.0, 1.4);
/// How far one click zooms in.
const ZOOM_STEP: u32 = 2;

#[derive(PartialEq, Properties)]
pub struct MapProps {
    pub panel: PanelFrame,
    #[prop_or_default]
    pub serial: u32,
    pub view: Option<View>,
    pub gesture: Callback<Gesture>,
}

impl MapProps {
    fn view(&self) -> View {
        let mut view = self.view.clone().unwrap_or(View { panel: self.panel.panel, zoom: 0, at: Vec::new() });
        view.at.resize(self.panel.shape.len(), None);
        view.zoom = view.zoom.min(self.deepest_zoom());
        view
    }

    fn deepest_zoom(&self) -> u32 {
        self.panel.deepest_zoom.unwrap_or(0)
    }
}

#[component]
pub fn HeatMap(props: &MapProps) -> Html {
    let (panel, shades, marks) = (&props.panel, use_node_ref(), use_node_ref());
    let request = GetMap { session: use_session(), panel: panel.panel, region: panel.region.clone() };
    let map = use_call_after(props.serial, Some(request)).reply.clone();
    use_effect_with((map.clone(), shades.clone()), |(map, canvas)| {
        if let (Some(map), Some(canvas)) = (map, canvas.cast::<Element>()) {
            paint_shades(&canvas, map.columns, map.rows, &map.shades);
        }
    });
    use_effect_with((panel.body.clone(), marks.clone()), |(body, canvas)| {
        if let (Body::Map { rows, columns, states, .. }, Some(canvas)) = (body, canvas.cast::<Element>()) {
            paint_states(&canvas, *columns, *rows, states);
        }
    });
    let Body::Map { pins, .. } = &panel.body else { return Html::default() };

    let axes = [panel.region.row_axis, panel.region.column_axis];
    let extents = axes.map(|axis| panel.region.extent(axis) as f64);
    let [height, width] = extents.map(|extent| (SIDES.0 * extent / extents[0].max(extents[1])).max(SIDES.1));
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
    html! {
        <>
            <div class="sf-map" style={format!("width: {width}em; height: {height}em")} role="img"
                aria-label={format!("Heat map of {}", panel.symbol)} title="Click to zoom in" onclick={zoom_in}>
                <canvas ref={shades} />
                <canvas ref={marks} />
                for &(down, across, mark) in pins {
                    <span class={classes!("sf-pin", mark_class(mark))} style={format!("top: {}%; left: {}%", down * 100.0, across * 100.0)} />
                }
            </div>
            <div class="sf-map-legend">
                <span>{ map.as_ref().map(|map| map.low.clone()) }</span>
                <span class="sf-ramp" />
                <span>{ map.as_ref().map(|map| map.high.clone()) }</span>
            </div>
        </>
    }
}

/// Zoom buttons, and a slider for each axis of which only a part shows.
#[component]
pub fn Navigator(props: &MapProps) -> Html {
    let (panel, view) = (&props.panel, props.view());
    let button = |name: &'static str, face: &str, next: View| {
        html! {
            <button type="button" class="btn btn-sm btn-outline-secondary" aria-label={name} title={name} disabled={next == view}
                onclick={props.gesture.reform(move |_| Gesture::Look(next.clone()))}>{ face }</button>
        }
    };
    let slider = |axis: usize| {
        let ((start, end), view) = (panel.region.ranges[axis], view.clone());
        let at = view.at[axis].unwrap_or((start + (end - start) / 2) as usize);
        let shown = if end - start == 1 { start.to_string() } else { format!("{start}–{}", end - 1) };
        let oninput = props.gesture.reform(move |event: InputEvent| {
            let mut view = view.clone();
            view.at[axis] = Some(event.target_unchecked_into::<HtmlInputElement>().value_as_number() as usize);
            Gesture::Look(view)
        });
        html! {
            <label key={axis} class={classes!("sf-slider", colour(panel, axis))}>
                <span>{ axis_name(panel, axis) }</span>
                <input type="range" class="form-range" min="0" max={(panel.shape[axis] - 1).to_string()} value={at.to_string()} {oninput} />
                <output>{ shown }</output>
            </label>
        }
    };
    let partial = (0..panel.shape.len()).filter(|&axis| panel.region.extent(Some(axis)) < panel.shape[axis]);
    html! {
        <div class="sf-navigator">
            <div class="btn-group">
                if props.deepest_zoom() > 0 {
                    { button("Zoom out", "−", View { zoom: view.zoom.saturating_sub(1), ..view.clone() }) }
                    { button("Zoom in", "+", View { zoom: props.deepest_zoom().min(view.zoom + 1), ..view.clone() }) }
                    { button("Zoom in to the numbers", "123", View { zoom: props.deepest_zoom(), ..view.clone() }) }
                }
                if view.at.iter().any(Option::is_some) {
                    { button("Follow the steps", "Follow", View { at: vec![None; view.at.len()], ..view.clone() }) }
                }
            </div>
            <div>{ for partial.map(slider) }</div>
        </div>
    }
}
