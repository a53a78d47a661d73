//! The front page: one small program, live, before and after the rule that changes its answer.

use stepfold::api::rewriting::{At, Draw, GetFrame};
use yew::prelude::*;

use super::examples;
use super::graph::{Scene, Viewport};
use super::session::{Cursor, use_reply, use_step_through};
use crate::engine::use_call;
use crate::field::Field;
use crate::host::use_host;
use crate::icon::Icon;
use crate::shell::Route;

const INPUT: &str = "x";

#[component]
pub fn Front() -> Html {
    let document = use_state(examples::first);
    let host = use_host();
    let session = host.session("front");
    let answer = use_call(Some(document.request(&session)));
    let opened = answer.reply.clone().unwrap_or_default();
    let report = opened.inputs.first().cloned().unwrap_or_default();
    let text = document.inputs.get(INPUT).cloned().unwrap_or_default();
    let onopen = {
        let (document, step) = (document.clone(), opened.run.as_ref().map_or(0, |run| run.last as u64));
        Callback::from(move |_| host.open(Route::Rewrite, &*document, step))
    };
    let oninput = move |text| {
        let mut edited = (*document).clone();
        edited.inputs.insert(INPUT.to_owned(), text);
        document.set(edited);
    };
    let cursor = opened
        .run
        .as_ref()
        .map(|run| Cursor { at: At { session, step: run.last, ..At::default() }, serial: answer.serial });
    html! {
        <div class="sf-front">
            <div class="sf-front-words">
                <h1>{ "How did this result come about?" }</h1>
                <p class="lead">
                    { "Watch a tensor reduce, element by element, or a compiler rewrite a program, rule by rule. " }
                    { "It all runs in your browser." }
                </p>
                { door(Route::Reduce, "Watch a tensor fold", "Sum, Max, ArgMin, pooling and more, with a sentence for each step.") }
                { door(Route::Rewrite, "Watch a program change", "Paste what JAX, TensorFlow or the Go compiler printed.") }
            </div>
            <section class="sf-front-demo sf-panel" aria-label="Example">
                <div class="sf-front-question">
                    <h2><code>{ "argmin(relu(x))" }</code></h2>
                    <Field id="front-x" label={INPUT} value={text} {oninput} problems={report.problems} understood={report.understood} />
                </div>
                <div class={classes!("sf-front-answer", (!opened.is_valid()).then_some("sf-stale"))}>
                    if let Some(cursor) = cursor { <Demo {cursor} {onopen} /> }
                    for problem in answer.problems() { <p class="sf-empty" role="alert">{ &problem.message }</p> }
                </div>
            </section>
        </div>
    }
}

fn door(route: Route, title: &str, words: &str) -> Html {
    html! {
        <a class="sf-door" href={route.href()}>
            <b>{ title }</b><span>{ words }</span>{ Icon::ArrowRight.view() }
        </a>
    }
}

#[derive(PartialEq, Properties)]
struct DemoProps {
    cursor: Cursor,
    onopen: Callback<MouseEvent>,
}

#[component]
fn Demo(DemoProps { cursor, onopen }: &DemoProps) -> Html {
    let (before, after) = (At { step: cursor.at.step.saturating_sub(1), ..cursor.at.clone() }, cursor.at.clone());
    let frame = use_reply(cursor, GetFrame { at: after.clone() });
    let first = use_reply(cursor, Draw { at: before.clone(), plain: true, ..Draw::default() });
    let last = use_reply(cursor, Draw { at: after.clone(), removed: true, plain: true, ..Draw::default() });
    let step_through = use_step_through(&Callback::noop());
    let (Some(frame), Some(first), Some(last)) = (frame, first, last) else { return Html::default() };

    let rule = frame.firing.as_ref().map(|firing| firing.rule.name.clone());
    let (class, words) = match (&frame.was, &frame.value) {
        (Some(was), Ok(now)) => (
            "sf-is-changed",
            html! { <>{ "The answer was " }<b>{ was.join(", ") }</b>{ ". The rule " }<code>{ rule }</code>{ " made it " }<b>{ now.join(", ") }</b>{ "." }</> },
        ),
        (None, Ok(now)) => (
            "",
            html! { <>{ "For this x the answer stays " }<b>{ now.join(", ") }</b>{ ". Try two negative numbers." }</> },
        ),
        (_, Err(reason)) => ("", html! { reason }),
    };
    html! {
        <>
            for (caption, picture, at) in [("As written", first, before), ("After the rule", last, after)] {
                <figure>
                    <figcaption class="sf-eyebrow">{ caption }</figcaption>
                    <Viewport picture={picture.clone()} is_fixed=true>
                        <Scene {picture} onreduce={step_through.reform(move |site| (at.clone(), site))} />
                    </Viewport>
                </figure>
            }
            <div class={classes!("sf-front-verdict", class)}>
                <p aria-live="polite">{ words }</p>
                <button type="button" class="btn btn-primary" onclick={onopen}>{ "Show me the rule " }{ Icon::ArrowRight.view() }</button>
            </div>
        </>
    }
}
