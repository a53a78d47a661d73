//! Why a cell is what it is: one level of its sources, and the way back from the first NaN.

use stepfold_protocol::trace::{Cause, Explanation, Lighting, OpenedTrace, Reach, Term, Trouble};
use yew::prelude::*;

use super::Parts;
use super::state::Action;
use crate::bit_fields::bit_fields;
use crate::icon::Icon;
use crate::unbroken::unbroken;

pub fn close_button(name: &'static str, onclick: Callback<MouseEvent>) -> Html {
    html! { <button type="button" class="btn btn-sm sf-tool ms-auto" aria-label={name} title={name} {onclick}>{ Icon::Close.view() }</button> }
}

/// A line breaks before an equals sign, where it can.
fn formula(text: &str) -> Html {
    let side =
        |(at, side): (usize, &str)| html! { <>{ " " }<span>{ (at > 0).then_some("= ") }{ unbroken(side) }</span></> };
    html! { <p class="sf-sources-formula">{ for text.split(" = ").enumerate().map(side) }</p> }
}

pub fn sources(parts: &Parts, explanation: &Explanation, lighting: Lighting) -> Html {
    let reach_button = |reach: Reach, name: &str, title: &'static str| {
        let is_chosen = reach == lighting.reach;
        html! {
            <button type="button" class={classes!("nav-link", is_chosen.then_some("active"))} aria-pressed={is_chosen.to_string()}
                {title} onclick={parts.on(Action::Light(Some(Lighting { reach, ..lighting })))}>{ name }</button>
        }
    };
    let term = |Term { key, index, cell, value, step }: &Term| {
        html! {
            <button type="button" class="sf-term" title="Follow this cell back" onclick={parts.on(Action::Follow(*key, *index, *step))}>
                { cell }{ " " }<b>{ value }</b>
            </button>
        }
    };
    let formulas = if lighting.reach == Reach::Sources { &explanation.formulas[..] } else { &[] };
    let on_line = explanation.line.map(|line| format!("made on line {line}"));
    let place = on_line.or_else(|| Some(format!("made in {}", explanation.layer.as_ref()?)));
    let is_elsewhere = explanation.step != parts.state.playback.step();
    html! {
        <section class="sf-sources" aria-label={parts.host.landmark("Sources")}>
            <header>
                if !parts.state.focus.trail.is_empty() {
                    <button type="button" class="btn btn-sm sf-tool" aria-label="Back to the cell before" onclick={parts.on(Action::FollowBack)}>
                        { Icon::Previous.view() }
                    </button>
                }
                <b class="sf-code">{ unbroken(&format!("{} = {}", explanation.cell, explanation.value)) }</b>
                if let Some(place) = place.filter(|_| is_elsewhere) {
                    <button type="button" class="btn btn-sm btn-link p-0"
                        onclick={parts.on(Action::Follow(lighting.key, lighting.index, explanation.step))}>{ place }</button>
                }
                if !parts.host.is_answer_hidden {
                    <div class="nav nav-pills" role="group" aria-label="Direction">
                        { reach_button(Reach::Sources, "Sources", "Light the cells that it came from") }
                        { reach_button(Reach::Effects, "Effects", "Light the cells that it goes on to affect") }
                    </div>
                }
                { close_button("Stop following this cell", parts.on(Action::Light(None))) }
            </header>
            <div class="sf-sources-body" tabindex="0" aria-live="polite">
                { for formulas.iter().take(1).map(|text| formula(text)) }
                if let Some((dtype, fields)) = &explanation.bits {
                    <div class="sf-cell-bits" role="group" aria-label="Bits"><span>{ dtype.name() }</span>{ bit_fields(fields) }</div>
                }
                if formulas.len() > 1 {
                    <details><summary>{ "where…" }</summary>{ for formulas.iter().skip(1).map(|text| formula(text)) }</details>
                }
                <p class="sf-terms">
                    if lighting.reach == Reach::Sources {
                        { for explanation.terms.iter().map(term) }
                        if explanation.terms_not_shown > 0 { <span>{ format!("and {} more", explanation.terms_not_shown) }</span> }
                    }
                    <span>{ &explanation.summary }</span>
                </p>
            </div>
        </section>
    }
}

/// What the button First NaN leads to.
pub fn first_trouble(opened: &OpenedTrace) -> Option<&Trouble> {
    opened.first_nan.as_ref().or(opened.first_overflow.as_ref())
}

pub fn go_to_cause(cause: &Cause) -> Action {
    Action::Follow(cause.key, cause.index, cause.step)
}

pub fn trouble(parts: &Parts) -> Html {
    if !parts.state.shows_trouble || parts.host.is_answer_hidden {
        return Html::default();
    }
    let trouble = first_trouble(&parts.opened);
    let headline = match (&parts.opened.first_nan, trouble) {
        (Some(nan), _) => nan.headline.clone(),
        (None, Some(overflow)) => format!("No op makes a NaN. {}", overflow.headline),
        (None, None) => "No op makes a NaN, and none overflows.".to_owned(),
    };
    let cause = |cause: &Cause| {
        let is_shown = parts.state.focus.lighting.is_some_and(|lit| (lit.key, lit.index) == (cause.key, cause.index));
        html! {
            <li>
                <button type="button" aria-current={is_shown.then_some("step")} onclick={parts.on(go_to_cause(cause))}>
                    <b>{ cause.layer.clone().unwrap_or_else(|| format!("line {}", cause.line)) }</b>{ " " }<span>{ unbroken(&cause.sentence) }</span>
                </button>
            </li>
        }
    };
    html! {
        <section class={classes!("sf-trouble", trouble.is_none().then_some("sf-sound"))} aria-label={parts.host.landmark("NaNs and overflows")}>
            <header>
                <p role="alert">{ unbroken(&headline) }</p>
                { close_button("Close", parts.on(Action::ShowTrouble(false))) }
            </header>
            if let Some(trouble) = trouble { <ol>{ for trouble.causes.iter().map(cause) }</ol> }
        </section>
    }
}
