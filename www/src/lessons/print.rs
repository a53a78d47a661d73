//! A lesson on paper: worksheets without answers, and a key for each.

use stepfold_base::diagnostic::counted;
use stepfold_protocol::lessons::{Exercise, Lesson, ListVersions, Node, OpenLesson, Part, Question, Tag};
use yew::prelude::*;

use super::exercise::{brief, solution};
use super::prose::{belief, figure, givens, prose};
use super::state::Mode;
use super::{View, problem_list};
use crate::engine::use_call;
use crate::select::Select;
use crate::unbroken::unbroken;

const VERSION_COUNTS: [usize; 5] = [1, 2, 3, 4, 8];
/// Each name, and for each run of sheets whether it is the keys.
const CONTENTS: [(&str, &[bool]); 3] =
    [("Worksheet", &[false]), ("Key", &[true]), ("Worksheet, then key", &[false, true])];

#[component]
pub fn Print(view: &View) -> Html {
    let (contents, versions) = (use_state_eq(|| 0), use_state_eq(|| 0));
    let opened = use_call(Some(view.opening(view.state.seed)));
    let choose = |state: &UseStateHandle<usize>| {
        let setter = state.setter();
        Callback::from(move |at| setter.set(at))
    };
    let listed = use_call(Some(ListVersions {
        text: view.text().to_owned(),
        seed: view.state.seed,
        count: VERSION_COUNTS[*versions],
        library: view.state.library,
    }));
    let seeds = || listed.reply.iter().flat_map(|listed| listed.seeds.iter().copied());
    let is_short =
        listed.failure.is_none() && listed.request.as_ref().is_some_and(|asked| seeds().count() < asked.count);
    let sheets = CONTENTS[*contents].1.iter().flat_map(|&is_key| seeds().map(move |seed| (is_key, seed)));
    // A frame that may not print ignores the request, and there is nothing to add.
    let print = |_| drop(gloo::utils::window().print());
    html! {
        <div class="sf-lesson-print">
            <div class="sf-lesson-bar">
                { view.back_button("Back to the lesson", Mode::Play) }
                <Select name="What to print" names={CONTENTS.map(|each| each.0.to_owned()).to_vec()} at={*contents} onchoose={choose(&contents)} />
                if opened.reply.as_ref().is_some_and(|lesson| lesson.varies) {
                    <Select name="Versions" names={VERSION_COUNTS.map(|count| counted(count, "version")).to_vec()} at={*versions}
                        onchoose={choose(&versions)} />
                }
                <button type="button" class="btn btn-primary" onclick={print}>{ "Print" }</button>
            </div>
            { problem_list(listed.problems()) }
            if is_short {
                <p class="sf-lesson-note" role="status">
                    { format!("This lesson has only {}. ", counted(seeds().count(), "different worksheet")) }
                    { "For more, give its questions wider vary lines." }
                </p>
            }
            for (is_key, seed) in sheets {
                <Sheet key={format!("{is_key} {seed}")} request={view.opening(seed)} {is_key} />
            }
        </div>
    }
}

#[derive(PartialEq, Properties)]
struct SheetProps {
    request: OpenLesson,
    is_key: bool,
}

#[component]
fn Sheet(&SheetProps { ref request, is_key }: &SheetProps) -> Html {
    let (opened, seed) = (use_call(Some(request.clone())), request.seed);
    let Some(lesson) = &opened.reply else { return problem_list(opened.problems()) };
    let variant = if seed > 0 && lesson.varies { format!(" · Variant {seed}") } else { String::new() };
    let library = lesson.library.map(|library| format!(" · {}", library.name()));
    html! {
        <article class="sf-sheet">
            <div class="sf-sheet-top">
                <span class="sf-eyebrow">{ if is_key { "Key" } else { "Worksheet" } }{ variant }{ library }</span>
                if !is_key {
                    <span class="sf-sheet-name">{ "Name" }</span>
                }
            </div>
            <h1>{ prose(&lesson.cover.title) }</h1>
            { if is_key { key(lesson) } else { worksheet(lesson) } }
        </article>
    }
}

/// Prose after the first question or exercise explains answers, so only what comes before it is printed.
fn worksheet(lesson: &Lesson) -> Html {
    let opening = lesson.parts.iter().take_while(|part| !matches!(part, Part::Question(_) | Part::Exercise(_)));
    html! {
        <>
            { belief(&lesson.cover.belief) }
            <div class="sf-prose">{ for opening.map(prose_of).map(prose) }</div>
            <ol class="sf-sheet-questions">{ for lesson.parts.iter().filter_map(blank) }</ol>
        </>
    }
}

fn key(lesson: &Lesson) -> Html {
    let entry = |(at, part): (usize, &Part)| {
        let (posed, answer, traps, verb) = match part {
            Part::Question(it) => (asked(it), figure("The answer", &it.answer), &it.key.traps, "say"),
            Part::Exercise(it) => {
                (html! { <div class="sf-ask">{ prose(&it.ask) }</div> }, solution(it), &it.task.traps, "write")
            }
            _ => return None,
        };
        let following =
            lesson.parts[at + 1..].iter().map_while(|part| matches!(part, Part::Prose(_)).then(|| prose_of(part)));
        let is_heading = |node: &&Node| matches!(node, Node::Element(Tag::Title | Tag::Heading, _));
        let why: Vec<Node> = following.flatten().take_while(|node| !is_heading(node)).cloned().collect();
        Some(html! {
            <li>
                { posed }
                <div class="sf-givens sf-sheet-answer">{ answer }</div>
                <div class="sf-prose">
                    { prose(&why) }
                    for (trap, hint) in traps {
                        <p><b>{ format!("If they {verb} ") }<code>{ unbroken(trap) }</code>{ ": " }</b>{ prose(hint) }</p>
                    }
                </div>
            </li>
        })
    };
    html! { <ol class="sf-sheet-questions">{ for lesson.parts.iter().enumerate().filter_map(entry) }</ol> }
}

fn blank(part: &Part) -> Option<Html> {
    let content = match part {
        Part::Question(question) => html! {
            <>
                { asked(question) }
                if question.choices.is_empty() {
                    <div class="sf-sheet-blank">{ "My prediction" }</div>
                } else {
                    <ul class="sf-sheet-choices sf-code"> for choice in &question.choices { <li>{ choice }</li> } </ul>
                }
                <div class="sf-sheet-blank">{ "Because" }</div>
            </>
        },
        Part::Exercise(exercise) => set(exercise),
        _ => return None,
    };
    Some(html! { <li>{ content }</li> })
}

fn set(exercise: &Exercise) -> Html {
    html! {
        <>
            <div class="sf-ask">{ prose(&exercise.ask) }</div>
            { brief(&exercise.brief) }
            <div class="sf-sheet-lines">{ "My answer" }</div>
        </>
    }
}

fn prose_of(part: &Part) -> &[Node] {
    if let Part::Prose(nodes) = part { nodes } else { &[] }
}

fn asked(question: &Question) -> Html {
    html! { <><div class="sf-ask">{ prose(&question.ask) }</div>{ givens(&question.givens) }</> }
}
