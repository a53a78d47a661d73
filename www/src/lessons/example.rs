//! An example of a lesson, in the workspace that shows it.

use std::rc::Rc;

use serde_json::{Value, json};
use stepfold::api::lessons::{Example, GetExample};
use stepfold::lessons::Setup;
use yew::prelude::*;

use super::problem_list;
use crate::engine::use_call;
use crate::host::{Hosted, Options, Report, Seek, use_host};
use crate::shell::Route;

#[derive(PartialEq, Properties)]
pub struct ShowProps {
    pub setup: Setup,
    /// Whether the learner gets the form, and starts from the result.
    pub is_editable: bool,
    /// Whether the lesson waits here. Otherwise the player takes keys only while the example has the focus.
    #[prop_or_default]
    pub is_current: bool,
    /// Told after each step whether it is the last.
    #[prop_or_default]
    pub onstep: Callback<bool>,
}

#[component]
pub fn Show(&ShowProps { ref setup, is_editable, is_current, ref onstep }: &ShowProps) -> Html {
    let example = use_call(Some(GetExample { setup: setup.clone() }));
    let opening = use_memo(example.serial, |_| example.reply.as_deref().map(opening));
    let seek = use_memo((), |()| Seek::to(if is_editable { u64::MAX } else { 0 }));
    let host = use_host();
    let report = use_callback((host.report, onstep.clone()), |report, (outer, onstep)| match report {
        Report::Open { .. } => outer.emit(report),
        Report::Step { step, steps } => onstep.emit(step == steps),
        _ => {}
    });
    let options =
        Options { hides_form: !is_editable, hides_tools: !is_editable, needs_focus: !is_current, ..Options::default() };
    html! {
        <div class={if is_editable { "sf-lesson-example sf-lesson-example-try" } else { "sf-lesson-example sf-lesson-example-steps" }}>
            { problem_list(example.problems()) }
            if let Some((workspace, state)) = (*opening).clone() {
                <Hosted key={example.serial} {workspace} {state} seek={(*seek).clone()} {options} {report} />
            }
        </div>
    }
}

fn opening(example: &Example) -> (Route, Rc<Value>) {
    let (workspace, state) = match example {
        Example::Reduce(form) => (Route::Reduce, json!(form)),
        Example::Check(text) => (Route::Check, json!({ "text": text })),
        Example::Rewrite { program, inputs, sets } => {
            (Route::Rewrite, json!({ "program": program, "inputs": inputs, "sets": sets }))
        }
    };
    (workspace, Rc::new(state))
}
