//! A lesson's text beside its preview.

use stepfold_base::diagnostic::counted;
use stepfold_protocol::lessons::{OpenLesson, plain_text};
use yew::prelude::*;

use super::View;
use super::files::{self, OpenFile};
use super::play::Body;
use super::state::{Action, Mode, Progress};
use crate::editor::{Editor, Syntax};
use crate::engine::use_call;
use crate::icon::Icon;

const REFERENCE: &[(&str, &str)] = &[
    ("```predict", "A question. It needs ask, and something to run."),
    ("```steps", "A player. If it is empty, it shows the example above."),
    ("```try", "The example with its form, for the learner's own numbers."),
    ("```write", "An exercise. It needs ask, solution, and a given line for each input."),
    ("```calls", "Lines such as NumPy: x.sum(), each shown with its answer."),
    ("```let", "Names some values, and shows nothing."),
    ("op: Max", "An op, then a line for each input and attribute: x, axis, keep_dims, dtype."),
    ("trace: y = x.sum()", "NumPy or PyTorch, then a line for each input. Indent a longer script below it."),
    ("program: relu(x)", "A program, then rules and a line for each input."),
    ("check: RULE", "A rule for the checker."),
    ("{{max(x)}}", "A computed value, in prose or in a field. Try result, answer and any input."),
    ("answer: shape(result)", "What to predict, if not the result."),
    ("show: x", "What the question displays."),
    ("choices: 0 | 1", "Buttons in place of typing."),
    ("trap: min(x)", "What the wrong belief predicts. A hint line below it says why not."),
    ("vary x: 1..9, shuffle", "How variants change a field. Or list alternatives: 0 | 1."),
    ("keep: sum(x) > 9", "What every variant must satisfy."),
    ("given x: (rows, columns), positive", "An input of an exercise: its axes, then a dtype or a range such as 0..9."),
    ("forbid: loops, softmax", "What an answer may not run. most ops: 3 caps its ops."),
    ("$\\sqrt{d}$", "A formula in TeX. Two dollar signs give it a line of its own."),
    ("ask in PyTorch: …", "A line for one library. List the lesson's libraries in its header."),
];

#[component]
pub fn Edit(view: &View) -> Html {
    let (text, seed) = (view.text().to_owned(), view.state.seed);
    let opened = use_call(Some(view.opening(seed)));
    let lesson = opened.reply.clone();
    // Faults in variants, in exercises or in other libraries should trouble the teacher, and not the class.
    let needs_trial =
        lesson.as_ref().is_some_and(|it| it.varies || it.libraries.len() > 1 || it.exercises().count() > 0);
    let trial = use_call(needs_trial.then(|| OpenLesson { is_thorough: true, ..view.opening(seed.max(1)) }));
    let problems = if opened.failure.is_none() && needs_trial { trial.problems() } else { opened.problems() }.to_vec();
    let understood = lesson.as_ref().map(|lesson| {
        format!(
            "{}, {}, {} variants",
            counted(lesson.questions().count(), "question"),
            counted(lesson.exercises().count(), "exercise"),
            if lesson.varies { "with" } else { "without" }
        )
    });
    let save = {
        let (title, text) =
            (lesson.as_ref().map(|lesson| plain_text(&lesson.cover.title)).unwrap_or_default(), text.clone());
        move |_| files::save(&title, &text)
    };
    let oninput = view.dispatch.reform(Action::Type);
    html! {
        <div class="sf-lesson-edit">
            <div class="sf-lesson-bar">
                { view.back_button("All lessons", Mode::Index) }
                { view.host.undo_buttons() }
                <OpenFile class="btn sf-tool" onopen={view.open_file(Mode::Edit)} />
                <button type="button" class="btn sf-tool" onclick={save}>{ Icon::Download.view() }{ " Save" }</button>
                { view.button("btn sf-tool", "Worksheet".into(), Action::Show(Mode::Print)) }
                { view.button("btn btn-primary", "Play as a learner".into(), Action::Play(None)) }
            </div>
            <div class="sf-lesson-source sf-panel">
                <Editor label="Lesson text" {text} syntax={Syntax::Lesson} {oninput}
                    {problems} understood={understood.map(AttrValue::from)} />
                <details>
                    <summary>{ "What can I write?" }</summary>
                    <dl>
                        for (sample, meaning) in REFERENCE {
                            <dt><code>{ *sample }</code></dt><dd>{ *meaning }</dd>
                        }
                    </dl>
                </details>
            </div>
            <section class="sf-lesson-preview" aria-label="Preview" tabindex="0">
                <div class="sf-lesson-bar">
                    <span class="sf-eyebrow sf-lesson-back">{ "Preview, with the answers" }</span>
                    if seed > 0 {
                        { view.button("btn sf-tool", "As written".into(), Action::Seed(0)) }
                    }
                    if lesson.as_ref().is_some_and(|lesson| lesson.varies) {
                        { view.variant_button("btn sf-tool") }
                    }
                </div>
                if let Some(lesson) = lesson {
                    <div class={classes!("sf-lesson", opened.failure.is_some().then_some("sf-stale"))}>
                        <Body {lesson} {seed} progress={None::<Progress>} written={view.state.written.clone()} dispatch={&view.dispatch} />
                    </div>
                } else if opened.failure.is_some() {
                    <p class="sf-lesson-wait">{ "The preview appears once the marked lines are mended." }</p>
                }
            </section>
        </div>
    }
}
