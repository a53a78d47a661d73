//! Every lesson, by topic.

use stepfold_protocol::lessons::Entry;
use yew::prelude::*;

use super::files::OpenFile;
use super::prose::prose;
use super::shelf::Shelf;
use super::state::{Action, Mode};
use super::{View, finished};
use crate::icon::Icon;

#[component]
pub fn Index(view: &View) -> Html {
    let (finished, mut number) = (finished::all(), 0);
    let mut card = |entry: &Entry| {
        number += 1;
        let is_finished = finished.contains(&entry.id);
        let face = html! {
            <>
                <span class={classes!("sf-lesson-card-number", is_finished.then_some("sf-finished"))}>
                    if is_finished {
                        { Icon::Check.view() }<span class="visually-hidden">{ "Finished: " }</span>
                    } else {
                        { number }
                    }
                </span>
                <b>{ prose(&entry.cover.title) }</b>
                <q>{ prose(&entry.cover.belief) }</q>
            </>
        };
        html! { <li>{ view.button("sf-lesson-card", face, Action::Play(Some(entry.id.clone()))) }</li> }
    };
    let topics = view.catalog.lessons.chunk_by(|one, other| one.cover.topic == other.cover.topic);
    let topics = topics.enumerate().map(|(at, entries)| {
        html! {
            <section class={classes!("sf-topic", format!("sf-axis-{}", at % 6))}>
                <h2>{ &entries[0].cover.topic }</h2>
                <ul>{ for entries.iter().map(&mut card) }</ul>
            </section>
        }
    });
    let write = html! { <>{ Icon::Plus.view() }{ " Write a lesson" }</> };
    html! {
        <div class="sf-lesson-index">
            <header>
                <div>
                    <h1>{ "Lessons" }</h1>
                    <p>{ "Each starts from something that is tempting to believe. Make a prediction, and then watch what really happens." }</p>
                </div>
                <div class="sf-lesson-buttons">
                    if view.state.text.is_some() {
                        { view.button("btn btn-primary", "Back to your lesson".into(), Action::Show(Mode::Edit)) }
                    }
                    { view.write_button("btn btn-outline-secondary", write, &view.catalog.template) }
                    <OpenFile class="btn btn-outline-secondary" onopen={view.open_file(Mode::Play)} />
                </div>
            </header>
            <Shelf />
            { for topics }
        </div>
    }
}
