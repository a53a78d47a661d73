//! Every variable so far, in small.

use stepfold_protocol::trace::{Thumbnail, Variable, VariableValue};
use wasm_bindgen::prelude::wasm_bindgen;
use web_sys::Element;
use yew::prelude::*;

use super::state::Action;
use super::thumbnail::Tints;
use super::{Parts, grid};
use crate::player::grouped;

#[wasm_bindgen(raw_module = "../js/trace.js")]
extern "C" {
    #[wasm_bindgen(js_name = revealNewest)]
    fn reveal_newest(strip: &Element);
}

/// The most that a thumbnail's block, height and width take, and the least that a side does, in em.
const BLOCK: f64 = 0.8;
const HEIGHT: f64 = 2.6;
const WIDTH: f64 = 4.5;
const LEAST_SIDE: f64 = 0.5;

#[component]
pub(super) fn Strip(parts: &Parts) -> Html {
    let strip = use_node_ref();
    use_effect_with((parts.frame.as_ref().map(|frame| frame.step), strip.clone()), |(_, strip)| {
        strip.cast::<Element>().iter().for_each(reveal_newest);
    });
    let variables = parts.frame.iter().flat_map(|frame| &frame.variables);
    html! {
        <ul ref={strip} class="sf-variables" aria-label="Variables" tabindex="0">{ for variables.map(|each| variable(parts, each)) }</ul>
    }
}

fn variable(parts: &Parts, Variable { name, is_local, is_new, value }: &Variable) -> Html {
    html! {
        <li class={classes!(is_local.then_some("sf-local"), is_new.then_some("sf-new"))}>
            {match value {
                VariableValue::Text(text) => html! {
                    <div class="sf-variable" title={text.clone()}><b>{ name }</b>{ " " }<span class="sf-variable-text">{ text }</span></div>
                },
                VariableValue::Tensor { picture, gradient } => html! {
                    <>
                        { tensor(parts, name.clone(), picture, "") }
                        { gradient.as_ref().map(|gradient| tensor(parts, format!("∂{name}"), gradient, "sf-gradient")) }
                    </>
                },
            }}
        </li>
    }
}

fn tensor(parts: &Parts, name: String, picture: &Thumbnail, class: &'static str) -> Html {
    let rows = picture.rows.max(1) as f64;
    let columns = picture.columns.max(1) as f64;
    let block = BLOCK.min(HEIGHT / rows).min(WIDTH / columns);
    let [height, width] = [rows, columns].map(|count| (count * block).max(LEAST_SIDE));
    let is_unlit = !picture.lit.is_empty() && picture.lit_cells == 0;
    let class =
        classes!("sf-variable", class, is_unlit.then_some("sf-unlit"), (picture.nans > 0).then_some("sf-holds-nan"));
    html! {
        <button type="button" {class} title={format!("Draw it whole: {}", grid::type_name(&picture.dtype, &picture.shape))}
            aria-pressed={parts.state.focus.pinned.contains(&picture.key).to_string()} onclick={parts.on(Action::Pin(picture.key))}>
            <b>{ name }</b>{ " " }
            if let Some(label) = &picture.label {
                <span class="sf-variable-text">{ label }</span>
            } else {
                <span class="sf-thumbnail" style={format!("width: {width:.2}em; height: {height:.2}em")}><Tints picture={picture.clone()} /></span>
            }
            { " " }
            if picture.lit_cells > 0 {
                <small class="sf-lit-count">{ format!("{} lit", grouped(picture.lit_cells as u64)) }</small>
            } else if picture.nans > 0 {
                { grid::nan_badge(picture.nans) }
            } else {
                <small>{ grid::sizes(&picture.shape) }</small>
            }
        </button>
    }
}
