//! The program beside another, such as what a compiler made of it.

use std::rc::Rc;

use stepfold_protocol::rewriting::{CompareWith, ComparedProgram, SideBySide};
use yew::prelude::*;

use crate::editor::{Editor, Syntax};
use crate::engine::use_call_after;
use crate::icon::Icon;
use crate::rewrite::View;
use crate::rewrite::graph::{Scene, Viewport};
use crate::rewrite::state::{Action, Edit};
use crate::rewrite::widgets::{button, flag};
use crate::unbroken::unbroken;

#[component]
pub(in crate::rewrite) fn ComparePanel(view: &View) -> Html {
    let document = &view.state.document;
    let is_given = !document.other.trim().is_empty();
    let request = (is_given && view.opened.is_valid()).then(|| CompareWith {
        at: view.cursor.at.clone(),
        program: document.source(),
        fetch: document.fetch.clone(),
        gradient: document.gradient,
        other: document.other.clone(),
    });
    let answer = use_call_after(view.cursor.serial, request.clone());
    let problems = if is_given { answer.problems().to_vec() } else { Vec::new() };
    let is_stale = !problems.is_empty();
    let is_outdated = view.is_outdated || is_stale || answer.request.as_deref() != request.as_ref();
    let titles = match answer.request.as_ref().is_some_and(|answered| answered.gradient) {
        true => ["Gradient of the first", "Gradient of the second"],
        false => ["First program", "Second program"],
    };
    html! {
        <div class="sf-page sf-compare">
            <div class="sf-form-part">
                <Editor label="Second program" text={document.other.clone()} syntax={Syntax::Tensor} {problems}
                    placeholder="Paste a second program here, such as what a compiler made of the first"
                    oninput={view.dispatch.reform(|text| Action::Edit(Edit::Other(text)))} />
            </div>
            if let Some(reply) = answer.reply.as_ref().filter(|_| is_given) {
                <div class={classes!("sf-comparison", is_stale.then_some("sf-stale"))}>
                    { verdict(view, reply, is_outdated) }
                    <div class="sf-sides">
                        { side(titles[0], &reply.sides[0]) }
                        { side(titles[1], &reply.sides[1]) }
                    </div>
                </div>
            } else {
                <p class="sf-empty">
                    { "stepfold searches for an input on which the two programs differ, and points at the first node that does." }
                </p>
            }
        </div>
    }
}

fn verdict(view: &View, reply: &SideBySide, is_outdated: bool) -> Html {
    let (class, sign) = flag(reply.effect).map_or((None, Icon::Check.view()), |(class, sign, _)| (Some(class), sign));
    let texts: Option<Vec<_>> =
        reply.inputs.iter().map(|input| Some((input.name.clone(), input.text.clone()?))).collect();
    html! {
        <div class={classes!("sf-compare-verdict", class)} role="status">
            <strong>{ sign }{ " " }{ &reply.summary }</strong>
            if !reply.inputs.is_empty() {
                <div class="sf-row">
                    for input in &reply.inputs { <code>{ unbroken(&format!("{} = {}", input.name, input.shown)) }</code> }
                    <fieldset disabled={is_outdated}>
                        { texts.map(|texts| button("Use as my input", view.on(Action::Edit(Edit::Inputs(texts))))) }
                    </fieldset>
                </div>
            }
        </div>
    }
}

fn side(title: &str, program: &ComparedProgram) -> Html {
    let (picture, selected) =
        (Rc::new(program.picture.clone()), program.first_difference.as_ref().map(|first| first.0));
    html! {
        <figure>
            <figcaption>
                <span class="sf-eyebrow">{ title }</span>{ " " }<code>{ "= " }{ unbroken(&program.value) }</code>
                if let Some((_, words)) = &program.first_difference { <div>{ "First difference: " }<code>{ unbroken(words) }</code></div> }
            </figcaption>
            <Viewport picture={picture.clone()} {selected}><Scene {picture} {selected} /></Viewport>
        </figure>
    }
}
