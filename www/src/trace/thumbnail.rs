//! A tensor as tinted blocks, with no numbers.

use stepfold_protocol::trace::Thumbnail;
use wasm_bindgen::prelude::wasm_bindgen;
use web_sys::Element;
use yew::prelude::*;

#[wasm_bindgen(raw_module = "../js/trace.js")]
extern "C" {
    #[wasm_bindgen(js_name = paintTints)]
    fn paint_tints(canvas: &Element, columns: usize, rows: usize, shades: &[i8], lit: &[u8]);
}

#[derive(PartialEq, Properties)]
pub struct TintsProps {
    pub picture: Thumbnail,
}

#[component]
pub fn Tints(TintsProps { picture }: &TintsProps) -> Html {
    let canvas = use_node_ref();
    use_effect_with((picture.clone(), canvas.clone()), |(picture, canvas)| {
        if let Some(canvas) = canvas.cast::<Element>().filter(|_| !picture.shades.is_empty()) {
            let lit = Vec::from_iter(picture.lit.iter().map(|&is_lit| u8::from(is_lit)));
            paint_tints(&canvas, picture.columns, picture.rows, &picture.shades, &lit);
        }
    });
    html! { <canvas ref={canvas} class="sf-tints" /> }
}
