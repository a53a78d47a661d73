//! The front page: one small program, live, before and after the rule that changes its answer.

use std::rc::Rc;

use stepfold_protocol::Failure;
use stepfold_protocol::rewriting::{At, Draw, Frame, GetFrame};
use yew::prelude::*;

use super::examples;
use super::graph::{Scene, Viewport};
use super::session::{Cursor, use_last_run, use_reply, use_step_through};
use crate::engine::{use_call, use_call_after};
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
    let opened = use_last_run(answer.reply.clone());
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
    let frame = use_call_after(answer.serial, cursor.as_ref().map(|cursor| GetFrame { at: cursor.at.clone() }));
    let frame = frame.reply.clone();
    // The program is not the user's, so whatever it refuses is the input's fault.
    let has_no_answer = report.understood.is_some() && frame.as_ref().is_some_and(|frame| frame.value.is_err());
    let problems = match report.problems.is_empty() && (has_no_answer || !opened.is_valid()) {
        true => Failure::new("argmin needs a list of real numbers, such as [1, -1, -5, 2].").errors,
        false => report.problems,
    };
    let is_outdated = !problems.is_empty();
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
                    <Field id="front-x" label={INPUT} value={text} {oninput} {problems} understood={report.understood} />
                </div>
                <div class={classes!("sf-front-answer", is_outdated.then_some("sf-stale"))}>
                    if let Some((cursor, frame)) = cursor.zip(frame) { <Demo {cursor} {frame} {is_outdated} {onopen} /> }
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
    /// Of the last step.
    frame: Rc<Frame>,
    is_outdated: bool,
    onopen: Callback<MouseEvent>,
}

#[component]
fn Demo(&DemoProps { ref cursor, ref frame, is_outdated, ref onopen }: &DemoProps) -> Html {
    let (before, after) = (At { step: cursor.at.step.saturating_sub(1), ..cursor.at.clone() }, cursor.at.clone());
    let first = use_reply(cursor, Draw { at: before.clone(), plain: true, ..Draw::default() });
    let last = use_reply(cursor, Draw { at: after.clone(), removed: true, plain: true, ..Draw::default() });
    let step_through = use_step_through(is_outdated, &Callback::noop());
    let (Some(first), Some(last)) = (first, last) else { return Html::default() };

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
                        <Scene {picture} onreduce={(!is_outdated).then(|| step_through.reform(move |(site, calls)| (at.clone(), site, calls)))} />
                    </Viewport>
                </figure>
            }
            <div class={classes!("sf-front-verdict", class)}>
                <p aria-live="polite">{ words }</p>
                <button type="button" class="btn btn-primary" disabled={is_outdated} onclick={onopen}>{ "Show me the rule " }{ Icon::ArrowRight.view() }</button>
            </div>
        </>
    }
}
