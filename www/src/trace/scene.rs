//! One step, drawn: operands and results, the memory under a view, or gradients beside their values.

use std::rc::Rc;

use stepfold_protocol::trace::{Frame, GradientShare, Gradients, Grid, GridBody, Lighting, Scene, StorageView};
use wasm_bindgen::prelude::wasm_bindgen;
use web_sys::Element;
use yew::prelude::*;

use super::grid::{self, Pen};
use super::state::Action;
use crate::icon::Icon;
use crate::reduce::{Choreographer, use_choreographer};

#[wasm_bindgen(raw_module = "../js/trace.js")]
extern "C" {
    #[wasm_bindgen(js_name = choreographerFor)]
    fn choreographer_for(picture: &Element) -> Choreographer;
}

#[derive(PartialEq, Properties)]
pub struct ScenePictureProps {
    pub frame: Rc<Frame>,
    #[prop_or_default]
    pub lighting: Option<Lighting>,
    /// The stage on show, or in a backward step the one share.
    #[prop_or_default]
    pub stage: Option<usize>,
    #[prop_or_default]
    pub dispatch: Callback<Action>,
}

#[component]
pub fn ScenePicture(ScenePictureProps { frame, lighting, stage, dispatch }: &ScenePictureProps) -> Html {
    let Frame { scene, pinned, .. } = &**frame;
    let picture = use_choreographer(choreographer_for, Rc::new((Rc::clone(frame), *stage)), |(frame, stage)| {
        (format!("{stage:?} {}", layout_of(frame)), frame.step)
    });
    let pen = Pen { lighting: *lighting, ringed: None, dispatch };
    let unpin = |grid: &Grid| {
        let key = grid.key;
        html! {
            <div class="sf-pinned">
                { pen.grid(grid, "") }
                <button type="button" class="btn btn-sm sf-tool" aria-label={format!("Put {} away", grid.name)}
                    onclick={dispatch.reform(move |_| Action::Pin(key))}>{ Icon::Close.view() }</button>
            </div>
        }
    };
    html! {
        <div ref={picture} class="sf-picture" tabindex="0">
            <div class="sf-scene sf-shaded" data-op={scene.op.clone()} data-step={frame.step.to_string()}>
                // A new key plays the result's entrance again.
                <div key={format!("{} {:?}", frame.step, scene.results.first().map(|grid| grid.key))} class="sf-equations">
                    if let Some(gradients) = &scene.gradients { { backward(gradients, *stage, &pen) } } else { { forward(scene, stage.is_some(), &pen) } }
                </div>
                { scene.storage.as_ref().map(storage) }
                if !pinned.is_empty() { <div class="sf-pins">{ for pinned.iter().map(unpin) }</div> }
            </div>
        </div>
    }
}

fn sign(text: &str) -> Html {
    html! { <span class="sf-operator">{ text }</span> }
}

fn forward(scene: &Scene, is_stage: bool, pen: &Pen) -> Html {
    html! {
        <div class="sf-parts">
            if !scene.operands.is_empty() {
                <div class="sf-tensors">
                    for (at, operand) in scene.operands.iter().enumerate() {
                        { scene.infix.as_deref().filter(|_| at > 0).map(sign) }
                        { pen.grid(operand, "") }
                    }
                </div>
            }
            if !scene.operands.is_empty() && !scene.results.is_empty() {
                if scene.infix.is_some() && scene.operands.len() > 1 {
                    { sign("=") }
                } else {
                    <span class="sf-operator sf-applied"><small>{ if is_stage { "\u{a0}" } else { &scene.op } }</small>{ Icon::ArrowRight.view() }</span>
                }
            }
            if !scene.results.is_empty() {
                <div class="sf-tensors sf-results">{ for scene.results.iter().map(|result| pen.grid(result, "")) }</div>
            }
        </div>
    }
}

/// A row for each operand: upstream × local = its share, which joins the earlier shares, beside the operand itself.
fn backward(Gradients { result, upstream, shares }: &Gradients, only: Option<usize>, pen: &Pen) -> Html {
    let beside = |gradient: &Grid, value: &Grid| {
        html! { <div class="sf-pair"><div class="sf-results">{ pen.grid(gradient, "sf-gradient") }</div>{ pen.grid(value, "") }</div> }
    };
    let row = |each: &GradientShare| {
        let upstream = pen.grid(each.upstream.as_ref().unwrap_or(upstream), "sf-gradient");
        let product = match each.local.as_ref().map(|local| pen.grid(local, "")) {
            Some(local) if each.is_local_first => html! { <>{ local }{ sign(&each.sign) }{ upstream }{ sign("=") }</> },
            Some(local) => html! { <>{ upstream }{ sign(&each.sign) }{ local }{ sign("=") }</> },
            None => html! { <>{ upstream }<span class="sf-operator sf-applied">{ Icon::ArrowRight.view() }</span></> },
        };
        html! {
            <div class="sf-share">
                <p>{ &each.formula }</p>
                if let Some([earlier, sum]) = &each.sums {
                    <div class="sf-parts">{ product }{ pen.grid(&each.share, "sf-gradient") }</div>
                    <div class="sf-parts">
                        { pen.grid(earlier, "sf-gradient") }{ sign("+") }{ pen.grid(&each.share, "sf-gradient") }{ sign("=") }
                        { beside(sum, &each.value) }
                    </div>
                } else {
                    <div class="sf-parts">{ product }{ beside(&each.share, &each.value) }</div>
                }
            </div>
        }
    };
    let shares = only.and_then(|at| shares.get(at..=at)).unwrap_or(shares);
    html! { if shares.is_empty() { { beside(upstream, result) } } else { { for shares.iter().map(row) } } }
}

fn storage(view: &StorageView) -> Html {
    let [before, after] =
        view.strides.each_ref().map(|strides| Vec::from_iter(strides.iter().map(i64::to_string)).join(", "));
    html! {
        <figure class="sf-storage">
            <figcaption>
                <b>{ if view.is_copy { "new storage" } else { "the same storage" } }</b>
                <span>{ format!("strides ({before}) → ") }<b>{ format!("({after})") }</b></span>
                if view.offset != 0 { <span>{ format!("offset {}", view.offset) }</span> }
                <span>{ if view.is_contiguous { "contiguous" } else { "not contiguous" } }</span>
            </figcaption>
            <div class="sf-memory">
                <div class="sf-slot" aria-hidden="true"><small>{ "address" }</small><span /><small>{ "read order" }</small></div>
                for (address, (cell, reader)) in view.cells.iter().zip(&view.readers).enumerate() {
                    <div class={classes!("sf-slot", reader.is_none().then_some("sf-unread"))}>
                        <small data-text={address.to_string()} />
                        <span class={grid::cell_class(cell)} style={grid::cell_style(cell)}>{ format!("{} ", cell.label) }</span>
                        <small class="sf-reader" data-text={reader.map(|reader| reader.to_string())} />
                    </div>
                }
                if view.length > view.cells.len() { <small>{ format!("… of {}", view.length) }</small> }
            </div>
        </figure>
    }
}

/// The same for all frames whose tensors take the same room, so that the picture keeps its scale between them.
fn layout_of(Frame { step, scene, pinned, .. }: &Frame) -> String {
    let shares = scene.gradients.iter().flat_map(|gradients| &gradients.shares).map(|each| &each.share);
    let room = |grid: &Grid| match &grid.body {
        GridBody::Numbers { rows, columns, slabs } => {
            format!("{rows} {columns} {} {};", slabs.len(), grid::longest_label(slabs))
        }
        _ => format!("{:?}", grid.shape),
    };
    let grids = scene.operands.iter().chain(&scene.results).chain(shares).chain(pinned);
    grids.map(room).fold(format!("{step} {}", scene.op), |layout, room| layout + &room)
}
