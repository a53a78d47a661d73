//! An exercise: what the learner writes, the engine's verdict on it, and the solution once they ask.

use serde_json::json;
use stepfold_protocol::lessons::{Brief, Exercise, MarkAnswer};
use yew::prelude::*;

use super::drafts::{self, EarlierAnswers};
use super::marking::Verdict;
use super::problem_list;
use super::prose::{givens, prose};
use super::state::Writing;
use crate::documents::{Ownership, Restored, use_ownership};
use crate::editor::{Editor, Syntax};
use crate::engine::use_call;
use crate::host::Report;
use crate::shell::Route;
use crate::undo::take_key;

#[derive(PartialEq, Properties)]
pub struct WriteProps {
    pub label: AttrValue,
    pub exercise: Exercise,
    /// What the learner's answers are kept under.
    pub name: AttrValue,
    pub writing: Writing,
    /// Whether the solution is on show. `None` while the lesson waits here.
    pub shows_solution: Option<bool>,
    pub onwrite: Callback<Writing>,
    /// The learner goes on, with whether they asked for the solution.
    pub onpass: Callback<bool>,
}

#[component]
pub fn Write(props: &WriteProps) -> Html {
    let WriteProps { label, exercise, name, writing, shows_solution, onwrite, onpass } = props;
    let task = &exercise.task;
    let marked = use_call(writing.checked.clone().map(|text| MarkAnswer { task: task.clone(), text }));
    let is_answered = marked
        .request
        .as_ref()
        .is_some_and(|asked| Some(&asked.text) == writing.checked.as_ref() && asked.task == *task);
    let marking = marked.reply.clone().filter(|_| is_answered && marked.failure.is_none());
    let is_current = writing.checked.as_ref() == Some(&writing.text);
    let passes = marking.as_ref().is_some_and(|marking| marking.standing.passes());

    // A presenter who has gone back stays here, until Check is pressed again.
    let (has_pressed, wants_solution) = (use_state_eq(|| false), use_state_eq(|| false));
    use_effect_with(passes && is_current && *has_pressed, {
        let (onpass, has_pressed, is_waiting) = (onpass.clone(), has_pressed.setter(), shows_solution.is_none());
        move |&is_solved| {
            if is_solved {
                has_pressed.set(false);
                is_waiting.then(|| onpass.emit(false));
            }
        }
    });
    let ontext = onwrite.reform({
        let checked = writing.checked.clone();
        move |text| Writing { text, checked: checked.clone() }
    });
    let (ontext, onkeydown) = use_undo(&writing.text, ontext);
    drafts::use_kept(name, &writing.text, writing.checked.as_deref());
    let oncheck = onwrite.reform({
        let (text, has_pressed) = (writing.text.clone(), has_pressed.setter());
        move |_| {
            has_pressed.set(true);
            Writing { text: text.clone(), checked: Some(text.clone()) }
        }
    });
    let onreveal = match shows_solution {
        None => onpass.reform(|_| true),
        Some(_) => Callback::from({
            let wants_solution = wants_solution.setter();
            move |_| wants_solution.set(true)
        }),
    };
    let is_revealed = shows_solution.is_some_and(|shows| shows || *wants_solution);
    let syntax = if task.is_rule() { Syntax::Rules } else { Syntax::Python };
    let placeholder = if task.is_rule() { "pattern => result" } else { "An expression, or some lines that end in one" };
    let problems = marking.as_ref().filter(|_| is_current).map(|marking| marking.problems.clone()).unwrap_or_default();
    let is_tracing = use_state_eq(|| None::<u32>);
    let steps =
        marking.as_ref().and_then(|marking| marking.steps.clone()).filter(|_| *is_tracing == Some(marked.serial));
    let ontrace = Callback::from({
        let (is_tracing, serial) = (is_tracing.clone(), marked.serial);
        move |()| is_tracing.set((*is_tracing != Some(serial)).then_some(serial))
    });
    html! {
        <>
            <div class="sf-lesson-exercise sf-panel" role="group" aria-label={label}>
                <div class="sf-eyebrow">{ label }{ " · " }{ &exercise.brief.language }</div>
                <div class="sf-ask">{ prose(&exercise.ask) }</div>
                { brief(&exercise.brief) }
                <div {onkeydown}>
                    <Editor label="Your answer" text={writing.text.clone()} {syntax} oninput={&ontext} {problems} {placeholder} />
                </div>
                <div class="sf-lesson-buttons">
                    <button type="button" class="btn btn-primary" disabled={writing.text.trim().is_empty()} onclick={oncheck}>{ "Check" }</button>
                    if !is_revealed {
                        <button type="button" class="btn sf-tool" onclick={onreveal}>{ "Show a solution" }</button>
                    }
                </div>
                <EarlierAnswers {name} current={writing.text.clone()} onchoose={ontext} />
                <div role="status" class="sf-marking-place">
                    if let Some(marking) = marking {
                        <Verdict {marking} is_stale={!is_current} is_tracing={steps.is_some()} {ontrace} />
                    } else if is_answered {
                        { problem_list(marked.problems()) }
                    } else if writing.checked.is_some() {
                        <p class="sf-lesson-note">{ "Testing your answer…" }</p>
                    }
                </div>
                if is_revealed {
                    { solution(exercise) }
                }
            </div>
            if let Some(setup) = steps {
                <super::marking::OwnSteps key={marked.serial} {setup} />
            }
        </>
    }
}

/// An answer is no part of the lesson's document, so it has a history of its own. Returns what takes a new text,
/// and what takes the keys.
#[hook]
fn use_undo(text: &str, ontext: Callback<String>) -> (Callback<String>, Option<Callback<KeyboardEvent>>) {
    let unheard = use_callback((), |_, ()| ());
    let Ownership { owner, report, undo } = use_ownership(Route::Check, None, unheard);
    owner.set_restorer(ontext.reform(|Restored { state, .. }| state["text"].as_str().unwrap_or_default().to_owned()));
    let record = report.reform(|text: String| Report::State(json!({ "text": text })));
    use_effect_with((), {
        let (record, text) = (record.clone(), text.to_owned());
        move |()| record.emit(text)
    });
    // An edit is recorded as it is made, since a key can come before the effects of its drawing have run.
    let onedit = Callback::from(move |text: String| {
        record.emit(text.clone());
        ontext.emit(text);
    });
    let onkeydown =
        undo.map(|undo| Callback::from(move |event| take_key(&event).into_iter().for_each(|way| undo.ongo.emit(way))));
    (onedit, onkeydown)
}

/// The inputs, the conditions and an example.
pub fn brief(Brief { inputs, conditions, example, .. }: &Brief) -> Html {
    html! {
        <div class="sf-brief">
            <dl>
                for (name, kind) in inputs {
                    <dt><code>{ name }</code></dt><dd>{ kind }</dd>
                }
            </dl>
            if !conditions.is_empty() {
                <ul aria-label="Conditions"> for condition in conditions { <li>{ condition }</li> } </ul>
            }
            if !example.is_empty() {
                <div class="sf-brief-example">
                    <span class="sf-eyebrow">{ "For example" }</span>
                    { givens(example) }
                </div>
            }
        </div>
    }
}

pub fn solution(exercise: &Exercise) -> Html {
    html! {
        <figure class="sf-lesson-given sf-solution">
            <figcaption><b>{ "A solution" }</b></figcaption>
            <pre>{ &exercise.task.solution }</pre>
        </figure>
    }
}
