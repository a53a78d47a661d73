//! A lesson from top to bottom. It shows no further than the first thing that waits for the learner.

use std::rc::Rc;

use stepfold::api::lessons::OpenLesson;
use stepfold::lessons::{Lesson, Part};
use yew::prelude::*;

use super::clicker::use_clicker;
use super::example::Show;
use super::prose::{belief, prose};
use super::question::Ask;
use super::state::{Action, Mode, Progress};
use super::{View, bring_into_view, finished, problem_list};
use crate::engine::use_call;
use crate::host::{Report, use_host};
use crate::icon::Icon;

#[component]
pub fn Play(view: &View) -> Html {
    let (host, state) = (use_host(), &view.state);
    let opened = use_call(Some(OpenLesson { text: view.text().to_owned(), seed: state.seed }));
    let is_over = opened.reply.as_ref().is_some_and(|lesson| state.progress.waits_at(&lesson.parts).is_none());
    use_effect_with(state.lesson.clone().filter(|_| is_over), |id| id.iter().for_each(|id| finished::add(id)));
    let reached = opened.reply.as_ref().map(|lesson| (state.progress.waits_at(&lesson.parts), lesson.parts.len()));
    use_effect_with((reached, opened.problems().to_vec(), host.report.clone()), |(reached, problems, report)| {
        report.emit(Report::Problems(problems.clone()));
        if let &Some((waits_at, parts)) = reached {
            report.emit(Report::Step { step: waits_at.unwrap_or(parts) as u64, steps: parts as u64 });
        }
    });
    let has_tools = !host.options.hides_tools;
    html! {
        <article class="sf-lesson">
            if has_tools {
                { toolbar(view) }
            }
            { problem_list(opened.problems()) }
            if let Some(lesson) = opened.reply.clone() {
                <Body lesson={Rc::clone(&lesson)} seed={state.seed} progress={state.progress.clone()} dispatch={&view.dispatch} />
                if is_over {
                    { ending(view, &lesson, has_tools) }
                }
            }
        </article>
    }
}

fn toolbar(view: &View) -> Html {
    let edit = match view.entry() {
        Some(entry) => view.button("btn sf-tool", "Edit a copy".into(), Action::Adopt(entry.text.clone(), Mode::Edit)),
        None => view.button("btn sf-tool", "Edit".into(), Action::Show(Mode::Edit)),
    };
    html! {
        <div class="sf-lesson-bar">
            { view.back_button("All lessons", Mode::Index) }
            { view.button("btn sf-tool", "Worksheet".into(), Action::Show(Mode::Print)) }
            { edit }
        </div>
    }
}

fn ending(view: &View, lesson: &Lesson, offers_next: bool) -> Html {
    let mut from_here = view.catalog.lessons.iter().skip_while(|entry| Some(&entry.id) != view.state.lesson.as_ref());
    let next = from_here.nth(1).filter(|_| offers_next).map(|next| {
        let label = html! { <>{ "Next: " }{ prose(&next.cover.title) }{ " " }{ Icon::ArrowRight.view() }</> };
        view.button("btn btn-primary", label, Action::Play(Some(next.id.clone())))
    });
    html! {
        <footer class="sf-lesson-end">
            if lesson.varies {
                { view.variant_button("btn btn-outline-primary") }
            }
            { view.button("btn btn-outline-secondary", "Start again".into(), Action::Seed(0)) }
            { next }
        </footer>
    }
}

#[derive(PartialEq, Properties)]
pub struct BodyProps {
    pub lesson: Rc<Lesson>,
    pub seed: u32,
    /// `None` shows all of the lesson, with its answers.
    pub progress: Option<Progress>,
    pub dispatch: Callback<Action>,
}

#[component]
pub fn Body(BodyProps { lesson, seed, progress, dispatch }: &BodyProps) -> Html {
    let (host, latest) = (use_host(), use_node_ref());
    let waits_at = progress.as_ref().and_then(|progress| progress.waits_at(&lesson.parts));

    // The control that the learner used has gone, so the focus moves to what it revealed.
    let waited_at = use_mut_ref(|| None::<usize>);
    let revealed =
        waited_at.borrow().filter(|&before| Some(before) != waits_at).map(|before| match lesson.parts.get(before) {
            Some(Part::Question(_)) => before,
            _ => before + 1,
        });
    use_effect_with((waits_at, latest.clone()), move |(waits_at, latest)| {
        waited_at.replace(*waits_at);
        bring_into_view(latest);
    });

    let onstep = use_clicker(waits_at.and_then(|at| lesson.parts.get(at)), dispatch);

    let silent = use_callback((), |_: bool, ()| ());
    let (count, mut asked) = (lesson.questions().count(), 0);
    let parts = lesson.parts.iter().enumerate().take(waits_at.map_or(usize::MAX, |at| at + 1)).map(|(at, part)| {
        let content = match part {
            Part::Prose(nodes) => html! { <div class="sf-prose">{ prose(nodes) }</div> },
            Part::Question(question) => {
                let prediction =
                    progress.as_ref().map_or(Some(String::new()), |progress| progress.predictions.get(asked).cloned());
                asked += 1;
                let label = if count > 1 { format!("Predict · {asked} of {count}") } else { "Predict".to_owned() };
                html! {
                    <Ask id={host.id(&format!("prediction-{asked}"))} {label} question={(**question).clone()} {prediction}
                        onpredict={dispatch.reform(Action::Predict)} />
                }
            }
            Part::Steps(setup) => html! {
                <>
                    <Show setup={setup.clone()} is_editable=false is_current={waits_at == Some(at)}
                        onstep={if waits_at == Some(at) { onstep.clone() } else { silent.clone() }} />
                    if waits_at == Some(at) {
                        <div class="sf-lesson-pause">
                            <button type="button" class="btn btn-primary" onclick={dispatch.reform(|_| Action::Continue)}>
                                { "Continue " }{ Icon::ChevronDown.view() }
                            </button>
                        </div>
                    }
                </>
            },
            Part::Try(setup) => html! { <Show setup={setup.clone()} is_editable=true /> },
        };
        let node = if revealed == Some(at) { latest.clone() } else { NodeRef::default() };
        html! { <div key={at} ref={node} class="sf-lesson-part" tabindex="-1">{ content }</div> }
    });
    let variant = (*seed > 0 && lesson.varies).then(|| format!("Variant {seed}"));
    let labels: Vec<String> =
        Some(lesson.cover.topic.clone()).filter(|topic| !topic.is_empty()).into_iter().chain(variant).collect();
    html! {
        <>
            <header class="sf-lesson-head">
                <div class="sf-eyebrow">{ labels.join(" · ") }</div>
                <h1>{ prose(&lesson.cover.title) }</h1>
                { belief(&lesson.cover.belief) }
            </header>
            <div>{ for parts }</div>
        </>
    }
}
