//! An example of a lesson, in the workspace that shows it.

use std::rc::Rc;

use serde_json::{Value, json};
use stepfold_protocol::lessons::{Example, GetExample, Setup};
use yew::prelude::*;

use super::clicker::Position;
use super::problem_list;
use super::state::Changes;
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
    /// Read once, when the example is mounted.
    pub changes: Changes,
    pub onstep: Callback<(usize, Position)>,
    pub onchange: Callback<(usize, Changes)>,
}

#[component]
pub fn Show(props: &ShowProps) -> Html {
    let &ShowProps { ref setup, is_editable, is_current, gives_result, part, number, ref onstep, .. } = props;
    let (example, resumed) =
        (use_call(Some(GetExample { setup: setup.clone() })), use_memo((), |()| props.changes.clone()));
    let opening = use_memo(example.serial, |_| example.reply.as_deref().map(opening));
    let has_player = opening.as_ref().as_ref().is_some_and(|(workspace, _)| workspace.has_player());
    let at_end = is_editable || !has_player;
    let seek = use_memo(at_end, |_| Seek::to(resumed.step.unwrap_or(if at_end { u64::MAX } else { 0 })));
    let (host, result) = (use_host(), use_state_eq(|| None::<Report>));
    let note = use_changes(&resumed, at_end, props.onchange.clone(), part);
    let listeners = (host.report.clone(), onstep.clone(), result.setter(), note, part, has_player);
    let report = use_callback(listeners, |report, (outer, onstep, result, note, part, has_player)| match report {
        Report::Open { .. } => outer.emit(report),
        Report::Step { step, steps } if *has_player => {
            onstep.emit((*part, (step, steps)));
            note.emit(report);
        }
        Report::Step { .. } => onstep.emit((*part, (0, 0))),
        Report::State(_) => note.emit(report),
        Report::Result(_) | Report::Verdicts(_) => result.set(Some(report)),
        Report::Problems(problems) if !problems.is_empty() => result.set(Some(Report::Result(Vec::new()))),
        Report::Problems(_) => {}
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
        widget: host.options.widget,
        ..Options::default()
    };
    html! {
        <div class={if is_editable { "sf-lesson-example sf-lesson-example-try" } else { "sf-lesson-example sf-lesson-example-steps" }}>
            { problem_list(example.problems()) }
            if let Some((workspace, written)) = (*opening).clone() {
                <Hosted key={example.serial} {workspace} state={resumed.state.clone().map_or(written.clone(), Rc::new)}
                    example={written} seek={(*seek).clone()} {options} {report} />
            }
        </div>
    }
}

/// Hears an example's states and steps, and tells `onchange` how they differ from those that the lesson gives it.
#[hook]
fn use_changes(resumed: &Changes, at_end: bool, onchange: Callback<(usize, Changes)>, part: usize) -> Callback<Report> {
    let (changes, has_opened) = (use_mut_ref(|| resumed.clone()), use_mut_ref(|| false));
    use_callback((at_end, onchange, part), move |report, (at_end, onchange, part)| {
        let mut next = changes.borrow().clone();
        match report {
            // A file is freed with its example, so a state that names one could not be opened again.
            Report::State(state) if has_opened.replace(true) && !state.to_string().contains(r#""blob":""#) => {
                next.state = Some(state);
            }
            Report::Step { step, steps } => next.step = (step != if *at_end { steps } else { 0 }).then_some(step),
            _ => {}
        }
        if changes.replace(next.clone()) != next {
            onchange.emit((*part, next));
        }
    })
}

fn opening(example: &Example) -> (Route, Rc<Value>) {
    let (workspace, state) = match example {
        Example::Reduce(form) => (Route::Reduce, json!(form)),
        Example::Trace { code, library, inputs } => {
            let inputs = Value::from_iter(inputs.iter().map(|(name, text)| (name.clone(), json!({ "text": text }))));
            (Route::Trace, json!({ "code": code, "library": library, "inputs": inputs }))
        }
        Example::Check(text) => (Route::Check, json!({ "text": text })),
        Example::Rewrite { program, inputs, sets } => {
            (Route::Rewrite, json!({ "program": program, "inputs": inputs, "sets": sets }))
        }
    };
    (workspace, Rc::new(state))
}
