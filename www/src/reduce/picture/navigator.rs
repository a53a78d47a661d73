//! The controls that move about in a large tensor.

use stepfold_protocol::reduce::{Finding, Notable, View};
use web_sys::HtmlInputElement;
use yew::prelude::*;

use super::Gesture;
use super::map::{LargeProps, kind_name, ring_sign};
use super::panel::{axis_name, colour};
use crate::player::grouped;

/// A button for each kind of notable cell. Each click goes to the next cell of its kind.
pub fn findings(props: &LargeProps, findings: &[Finding]) -> Html {
    let button = |Finding { kind, count, cells, value }: &Finding| {
        let visited = cells.iter().position(|&index| Some(index) == props.selected);
        let next = *cells.get(visited.map_or(0, |at| at + 1)).or(cells.first())?;
        let name = kind_name(*kind);
        let is_end = matches!(kind, Notable::Least | Notable::Greatest);
        let plural = if *kind == Notable::Outlier && *count > 1 { "s" } else { "" };
        let words =
            if is_end { format!("{name} {value}") } else { format!("{} {name}{plural}", grouped(*count as u64)) };
        let title = match cells.len() {
            1 => "Go to it".to_owned(),
            listed if listed == *count => "Go to the next one".to_owned(),
            listed => format!("Go to the next of the first {listed}"),
        };
        Some(html! {
            <button key={name} type="button" class={classes!("sf-finding", (!is_end).then_some("sf-odd"))} {title}
                onclick={props.visit(next)}>
                { (!is_end).then(|| ring_sign(*kind)) }{ words }
            </button>
        })
    };
    html! { <div class="sf-findings">{ for findings.iter().filter_map(button) }</div> }
}

/// Zoom buttons, and a slider for each axis of which only a part shows.
pub fn navigator(props: &LargeProps) -> Html {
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
                    { button("Zoom out to the whole map", "All", View { zoom: 0, ..view.clone() }) }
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
