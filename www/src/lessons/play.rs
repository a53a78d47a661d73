//! A lesson from top to bottom. It shows no further than the first thing that waits for the learner.

use std::collections::BTreeMap;
use std::rc::Rc;

use stepfold_protocol::lessons::{Lesson, Part, plain_text};
use yew::prelude::*;

use super::clicker::use_clicker;
use super::example::Show;
use super::exercise::Write;
use super::prose::{belief, prose};
use super::question::Ask;
use super::state::{Action, Changes, Mode, Progress, Writing, stops};
use super::{View, bring_into_view, finished, library, problem_list};
use crate::engine::use_call;
use crate::host::{Report, use_host, use_hosted_steps};
use crate::icon::Icon;

#[component]
pub fn Play(view: &View) -> Html {
    let (host, state) = (use_host(), &view.state);
    let opened = use_call(Some(view.opening(state.seed)));
    let is_over = opened.reply.as_ref().is_some_and(|lesson| state.progress.waits_at(&lesson.parts).is_none());
    use_effect_with(state.lesson.clone().filter(|_| is_over), |id| id.iter().for_each(|id| finished::add(id)));
    use_effect_with((opened.problems().to_vec(), host.report.clone()), |(problems, report)| {
        report.emit(Report::Problems(problems.clone()));
    });
    let (lesson, progress) = (opened.reply.clone(), state.progress.clone());
    let position =
        lesson.as_ref().map(|lesson| (progress.step(&lesson.parts) as u64, stops(&lesson.parts).count() as u64));
    let go_to =
        move |step| Action::Seek(progress.at_step(lesson.as_ref().map_or(&[], |lesson| &lesson.parts), step as usize));
    use_hosted_steps(position, view.dispatch.reform(go_to));
    let has_tools = !host.options.hides_tools;
    html! {
        <article class="sf-lesson">
            if has_tools {
                { toolbar(view) }
            }
            { problem_list(opened.problems()) }
            if let Some(lesson) = opened.reply.clone() {
                <Body lesson={Rc::clone(&lesson)} seed={state.seed} progress={state.progress.clone()}
                    examples={state.examples.clone()} written={state.written.clone()} is_sought={state.is_sought} dispatch={&view.dispatch} />
                if is_over {
                    { ending(view, &lesson, has_tools) }
                }
            }
        </article>
    }
}

fn toolbar(view: &View) -> Html {
    let edit = match view.entry() {
        Some(entry) => view.write_button("btn sf-tool", "Edit a copy".into(), &entry.text),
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
    #[prop_or_default]
    pub examples: BTreeMap<usize, Changes>,
    pub written: BTreeMap<usize, Writing>,
    #[prop_or_default]
    pub is_sought: bool,
    pub dispatch: Callback<Action>,
}

#[component]
pub fn Body(BodyProps { lesson, seed, progress, examples: changed, written, is_sought, dispatch }: &BodyProps) -> Html {
    let (host, latest) = (use_host(), use_node_ref());
    let waits_at = progress.as_ref().and_then(|progress| progress.waits_at(&lesson.parts));
    let current = progress.as_ref().and_then(|progress| progress.current(&lesson.parts));

    let shown = &lesson.parts[..waits_at.map_or(lesson.parts.len(), |at| at + 1)];

    // The control that the learner used has gone, so the focus moves to what it revealed.
    let waited_at = use_mut_ref(|| waits_at);
    let revealed = match *waited_at.borrow() {
        before if before == waits_at || *is_sought => None,
        Some(before) if waits_at.is_none_or(|now| now > before) => {
            Some(if matches!(lesson.parts.get(before), Some(Part::Question(_) | Part::Exercise(_))) {
                before
            } else {
                before + 1
            })
        }
        _ => waits_at,
    };
    use_effect_with((waits_at, latest.clone()), move |(waits_at, latest)| {
        waited_at.replace(*waits_at);
        bring_into_view(latest);
    });

    let onstep = use_clicker(lesson, progress.as_ref(), dispatch);
    let onchange = use_callback((dispatch.clone(), progress.is_some()), |(part, changes), (dispatch, is_played)| {
        if *is_played {
            dispatch.emit(Action::Change(part, changes));
        }
    });
    let changes = |at| changed.get(&at).cloned().unwrap_or_default();

    // A lesson's result is that of the last example on show.
    let examples: Vec<usize> =
        (0..shown.len()).filter(|&at| matches!(shown[at], Part::Steps(_) | Part::Try(_))).collect();
    let (last_example, number) = (examples.last().copied(), |at| examples.partition_point(|&each| each <= at));
    let gives_result = |at| progress.is_some() && last_example == Some(at);
    let is_leaving = host.pending_seek().is_some_and(|step| {
        stops(&lesson.parts).nth(step.try_into().unwrap_or(usize::MAX)).map(|stop| stop.0) != waits_at
    });
    use_effect_with((last_example.is_none() && !is_leaving, host.report.clone()), |(has_none, report)| {
        if *has_none {
            report.emit(Report::Result(Vec::new()));
        }
    });

    let (count, mut asked) = (lesson.questions().count(), 0);
    let (exercises, mut set) = (lesson.exercises().count(), 0);
    let parts = shown.iter().enumerate().map(|(at, part)| {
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
            Part::Exercise(exercise) => {
                let number = set;
                set += 1;
                let label = if exercises > 1 { format!("Write · {set} of {exercises}") } else { "Write".to_owned() };
                let shows_solution = progress.as_ref().map_or(Some(true), |progress| progress.solutions.get(number).copied());
                html! {
                    <Write {label} exercise={(**exercise).clone()} name={format!("{}, {set}", plain_text(&lesson.cover.title))}
                        writing={written.get(&number).cloned().unwrap_or_default()} {shows_solution}
                        onwrite={dispatch.reform(move |writing| Action::Write(number, writing))}
                        onpass={dispatch.reform(Action::Pass)} />
                }
            }
            Part::Steps(setup) => html! {
                <>
                    <Show setup={setup.clone()} is_editable=false is_current={current == Some(at)} gives_result={gives_result(at)}
                        part={at} number={number(at)} changes={changes(at)} onstep={&onstep} onchange={&onchange} />
                    if waits_at == Some(at) {
                        <div class="sf-lesson-pause">
                            <button type="button" class="btn btn-primary" onclick={dispatch.reform(|_| Action::Continue)}>
                                { "Continue " }{ Icon::ChevronDown.view() }
                            </button>
                        </div>
                    }
                </>
            },
            Part::Try(setup) => html! {
                <Show setup={setup.clone()} is_editable=true gives_result={gives_result(at)} part={at} number={number(at)}
                    changes={changes(at)} onstep={&onstep} onchange={&onchange} />
            },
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
                <div class="sf-lesson-labels">
                    <div class="sf-eyebrow">{ labels.join(" · ") }</div>
                    { library::switch(&lesson.libraries, lesson.library, dispatch) }
                </div>
                <h1>{ prose(&lesson.cover.title) }</h1>
                { belief(&lesson.cover.belief) }
            </header>
            <div key={format!("{:?}", lesson.library)}>{ for parts }</div>
        </>
    }
}
