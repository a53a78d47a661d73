//! An example of a lesson, in the workspace that shows it.

use std::rc::Rc;

use serde_json::{Value, json};
use stepfold::api::lessons::{Example, GetExample};
use stepfold::lessons::Setup;
use yew::prelude::*;

use super::clicker::Position;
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
    /// Whether its result is the lesson's.
    pub gives_result: bool,
    /// Its place among the lesson's parts.
    pub part: usize,
    /// Its place among the examples, from 1.
    pub number: usize,
    pub onstep: Callback<(usize, Position)>,
}

#[component]
pub fn Show(
    &ShowProps { ref setup, is_editable, is_current, gives_result, part, number, ref onstep }: &ShowProps,
) -> Html {
    let example = use_call(Some(GetExample { setup: setup.clone() }));
    let opening = use_memo(example.serial, |_| example.reply.as_deref().map(opening));
    let has_player = opening.as_ref().as_ref().is_some_and(|(workspace, _)| workspace.has_player());
    let seek = use_memo(is_editable || !has_player, |&at_end| Seek::to(if at_end { u64::MAX } else { 0 }));
    let (host, result) = (use_host(), use_state_eq(|| None::<Report>));
    let listeners = (host.report.clone(), onstep.clone(), result.setter(), part, has_player);
    let report = use_callback(listeners, |report, (outer, onstep, result, part, has_player)| match report {
        Report::Open { .. } => outer.emit(report),
        Report::Step { step, steps } => onstep.emit((*part, if *has_player { (step, steps) } else { (0, 0) })),
        Report::Result(_) | Report::Verdicts(_) => result.set(Some(report)),
        Report::Problems(problems) if !problems.is_empty() => result.set(Some(Report::Result(Vec::new()))),
        Report::Problems(_) | Report::State(_) => {}
    });
    let failed = example.failure.as_ref().map(|_| Report::Result(Vec::new()));
    use_effect_with((failed.or((*result).clone()).filter(|_| gives_result), host.report), |(result, report)| {
        result.iter().for_each(|result| report.emit(result.clone()));
    });
    let options = Options {
        hides_form: !is_editable,
        hides_tools: !is_editable,
        needs_focus: !is_current,
        autoplay: host.options.autoplay && is_current,
        wants_result: host.options.wants_result,
        example: Some(number),
        ..Options::default()
    };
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
