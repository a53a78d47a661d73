//! Under the picture: a tensor's histogram and its largest cells, and the image that the model was given.

use stepfold_protocol::trace::{GetImage, GetStatistics, InputImage, Term, ValueStatistics};
use wasm_bindgen::prelude::wasm_bindgen;
use web_sys::Element;
use yew::prelude::*;

use crate::engine::use_call_after;
use crate::player::grouped;
use crate::select::Select;
use crate::trace::state::Action;
use crate::trace::{Parts, grid, session_of};

#[wasm_bindgen(raw_module = "../js/model.js")]
extern "C" {
    #[wasm_bindgen(js_name = paintImage)]
    fn paint_image(canvas: &Element, width: usize, height: usize, colours: &str, light: &str);
}

#[component]
pub(super) fn Statistics(parts: &Parts) -> Html {
    let session = session_of(&parts.host);
    // These wait for the frame, so that the picture comes first.
    let frame = parts
        .frame
        .as_ref()
        .filter(|_| parts.is_current && parts.opened.program.is_some() && !parts.host.is_answer_hidden);
    let step = frame.map(|frame| frame.step);
    let lighting = parts.state.focus.lighting.filter(|_| frame.is_some_and(|frame| frame.explanation.is_some()));
    let statistics = use_call_after(parts.serial, step.map(|step| GetStatistics { session: session.clone(), step }));
    let found = use_call_after(parts.serial, frame.map(|_| GetImage { session, lighting }));
    // The step at which another tensor than the result was chosen.
    let chosen = use_state_eq(|| (None, 0));
    let values = statistics.reply.as_ref().map_or(&[][..], |reply| &reply.values);
    let at = if chosen.0 == step { chosen.1.min(values.len().saturating_sub(1)) } else { 0 };
    let is_lit_as_asked = found.request.as_ref().is_some_and(|request| request.lighting == lighting);
    html! {
        <section class="sf-statistics" aria-label={parts.host.landmark("Statistics")}>
            if let Some(value) = values.get(at) {
                <div class="sf-distribution">
                    <Select name="Tensor" class="form-select-sm" at={Some(at)} onchoose={move |at| chosen.set((step, at))}
                        names={Vec::from_iter(values.iter().map(|value| value.name.clone()))} />
                    { histogram(value) }
                </div>
                { largest(parts, value) }
            }
            if let Some(image) = found.reply.as_ref().and_then(|found| found.image.clone()) {
                <Image {image} is_waiting={!is_lit_as_asked} />
            }
        </section>
    }
}

fn histogram(value: &ValueStatistics) -> Html {
    let tallest = value.histogram.iter().copied().max().unwrap_or(1) as f64;
    // Heights go by the square root, or a relu's zeros would flatten all the rest.
    let bar = |(at, &count): (usize, &usize)| {
        let height = (100.0 * (count as f64 / tallest).sqrt()).max(2.0);
        html! {
            if count > 0 {
                <rect x={at.to_string()} y={format!("{:.1}", 100.0 - height)} width="0.86" height={format!("{height:.1}")}>
                    <title>{ grouped(count as u64) }</title>
                </rect>
            }
        }
    };
    let (low, high) = value.range.clone().unwrap_or_default();
    let label = if value.range.is_some() {
        format!("Histogram of {}, from {low} to {high}", value.name)
    } else {
        "No finite values".to_owned()
    };
    html! {
        <>
            <svg viewBox={format!("0 0 {} 100", value.histogram.len().max(1))} preserveAspectRatio="none" role="img" aria-label={label}>
                { for value.histogram.iter().enumerate().map(bar) }
            </svg>
            <p>
                <b>{ low }</b>{ " " }
                <span>
                    if value.nans > 0 { { grid::nan_badge(value.nans) } } else { { "no NaN" } }
                    if value.infinities > 0 { { " " }<span class="sf-inf-badge">{ format!("{} inf", grouped(value.infinities as u64)) }</span> }
                </span>
                { " " }<b>{ high }</b>
            </p>
        </>
    }
}

fn largest(parts: &Parts, value: &ValueStatistics) -> Html {
    let item = |Term { key, index, cell, value, step }: &Term| {
        let is_followed = parts.state.focus.lighting.is_some_and(|lit| (lit.key, lit.index) == (*key, *index));
        let action = if is_followed { Action::Light(None) } else { Action::Follow(*key, *index, *step) };
        html! {
            <li>
                <button type="button" aria-pressed={is_followed.to_string()} title="See where it came from" onclick={parts.on(action)}>
                    <span>{ cell }</span>{ " " }<b>{ value }</b>
                </button>
            </li>
        }
    };
    html! {
        if value.largest.len() > 1 {
            <div class="sf-largest"><h3 class="sf-eyebrow">{ "Largest" }</h3><ol aria-label="Largest">{ for value.largest.iter().map(item) }</ol></div>
        }
    }
}

#[derive(PartialEq, Properties)]
struct ImageProps {
    image: InputImage,
    /// Whether its light is still that of another cell.
    is_waiting: bool,
}

#[component]
fn Image(ImageProps { image, is_waiting }: &ImageProps) -> Html {
    let canvas = use_node_ref();
    use_effect_with((image.clone(), canvas.clone()), |(image, canvas)| {
        if let Some(canvas) = canvas.cast::<Element>() {
            paint_image(&canvas, image.width, image.height, &image.colours, &image.light);
        }
    });
    let caption = match image.caption.as_str() {
        _ if *is_waiting => "Following the cell back…",
        "" => "Click a cell, or one of the largest, to see which pixels counted.",
        caption => caption,
    };
    html! {
        <figure class={classes!("sf-photo", is_waiting.then_some("sf-stale"))}>
            <canvas ref={canvas} role="img" aria-label={format!("{} as an image", image.name)} />
            <figcaption aria-live="polite">{ caption }</figcaption>
        </figure>
    }
}
