//! One tensor with its name and its labelled axes.

use stepfold_base::picture::Panel;
use stepfold_protocol::reduce::{Body, PanelFrame};
use yew::prelude::*;

use super::map::LargeTensor;
use super::{PictureProps, grid};

/// The class that gives an axis its colour.
pub fn colour(panel: &PanelFrame, axis: usize) -> String {
    format!("sf-axis-{}", panel.axes.get(axis).map_or(axis, |each| each.colour) % 6)
}

/// Such as `axis 1`, or `axis 1 · height`.
pub fn axis_name(panel: &PanelFrame, axis: usize) -> String {
    match panel.axes.get(axis).and_then(|each| each.meaning.as_ref()) {
        Some(meaning) => format!("axis {axis} · {meaning}"),
        None => format!("axis {axis}"),
    }
}

/// Labels are drawn by the style sheet, so that a tensor's text, copied or read aloud, is only its values.
pub fn axis_label(panel: &PanelFrame, axis: usize, text: String) -> Html {
    let is_folded = panel.axes.get(axis).is_some_and(|each| each.is_folded);
    html! {
        <span class={classes!("sf-axis", colour(panel, axis), is_folded.then_some("sf-folded"))} data-text={text}
            title={is_folded.then_some("The op works along this axis")} />
    }
}

pub fn view(panel: &PanelFrame, props: &PictureProps) -> Html {
    let sizes = Vec::from_iter(panel.shape.iter().map(usize::to_string)).join(", ");
    let arrowed = |axis: Option<usize>, arrow: &str| {
        let axis = axis.filter(|_| panel.body != Body::Empty)?;
        Some(axis_label(panel, axis, format!("{} {arrow}", axis_name(panel, axis))))
    };
    let view = props.views.iter().find(|view| view.panel == panel.panel).cloned();
    let body = match &panel.body {
        Body::Empty => html! { <div class="sf-no-cells">{ "no elements" }</div> },
        Body::Numbers { widths, slabs } => grid::slabs(panel, widths, slabs, props),
        Body::Map { .. } => Html::default(),
    };
    let selected = props.frame.inspection.as_ref().map(|each| each.cell).filter(|cell| cell.panel == panel.panel);
    let input = if let Panel::Input(position) = panel.panel { Some(position.to_string()) } else { None };
    html! {
        <figure key={format!("{:?}", panel.panel)} class="sf-tensor" data-input={input}>
            <figcaption>
                <b>{ &panel.symbol }</b>{ " " }
                <span class="sf-type" data-text={format!("{} [{sizes}]", panel.dtype)} />
            </figcaption>
            <div class="sf-across">{ arrowed(panel.region.column_axis, "→") }</div>
            <div class="sf-down">{ arrowed(panel.region.row_axis, "→") }</div>
            if panel.deepest_zoom.is_some() {
                <LargeTensor panel={panel.clone()} serial={props.serial} {view} selected={selected.map(|cell| cell.index)}
                    gesture={props.gesture.clone()}>{ body }</LargeTensor>
            } else {
                <div class="sf-tensor-body">{ body }</div>
            }
        </figure>
    }
}
