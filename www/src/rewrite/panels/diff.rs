//! The program's text before and after the step.

use stepfold_protocol::rewriting::{At, GetDiff, Listing, Site};
use yew::prelude::*;

use crate::browser::copy_text;
use crate::editor::{Editor, Mark, Note};
use crate::engine::{Client, use_engine};
use crate::icon::Icon;
use crate::rewrite::View;
use crate::rewrite::session::{use_reply, use_step_through};
use crate::rewrite::state::Action;
use crate::rewrite::widgets::{icon_button, place_at, syntax};

struct Side {
    title: &'static str,
    step: usize,
    line_class: &'static str,
    word_class: &'static str,
}

#[component]
pub(in crate::rewrite) fn DiffPanel(view: &View) -> Html {
    let diff = use_reply(&view.cursor, GetDiff { at: view.cursor.at.clone(), with_weights: false });
    let client = use_engine();
    let step_through = use_step_through(view.is_outdated, &view.dispatch);
    let Some(diff) = diff else { return Html::default() };
    let step = view.state.step();
    let before = Side {
        title: "Before",
        step: step.saturating_sub(1),
        line_class: "sf-line-removed",
        word_class: "sf-word-removed",
    };
    let title = if diff.before.is_some() { "After" } else { "As read" };
    let after = Side { title, step, line_class: "sf-line-added", word_class: "sf-word-added" };
    html! {
        <div class="sf-diff">
            { diff.before.as_ref().map(|listing| side(view, &client, &before, listing, &step_through)) }
            { side(view, &client, &after, &diff.after, &step_through) }
        </div>
    }
}

fn side(
    view: &View,
    client: &Client,
    side: &Side,
    listing: &Listing,
    step_through: &Callback<(At, Site, Vec<u32>)>,
) -> Html {
    let selected = listing.places.iter().find(|place| Some(place.site) == view.state.selected);
    let reductions = || listing.places.iter().filter_map(|place| Some((place, place.reduction.as_ref()?)));
    let hint = |op| format!("Step through {op} in Reduce");
    let marks: Vec<Mark> = (listing.changed_lines.iter().map(|&range| Mark::lines(range, side.line_class)))
        .chain(listing.changed_words.iter().map(|&range| Mark::text(range, side.word_class)))
        .chain(selected.map(|place| Mark::text(place.range, "sf-text-selected")))
        .chain(reductions().map(|(place, op)| Mark::text(place.range, "sf-text-reduction").titled(hint(op))))
        .collect();
    let notes: Vec<Note> = reductions()
        .map(|(place, op)| Note { line: place.line, class: "sf-note-reduction", symbol: "Σ".into(), title: hint(op) })
        .collect();

    let at = At { step: side.step, ..view.cursor.at.clone() };
    let open = step_through.reform(move |site| (at.clone(), site, Vec::new()));
    let onnote = {
        let (places, open) = (listing.places.clone(), open.clone());
        move |line| places.iter().filter(|place| place.line == line).take(1).for_each(|place| open.emit(place.site))
    };
    let (places, dispatch) = (listing.places.clone(), view.dispatch.clone());
    let onclick = move |at| match place_at(&places, at) {
        Some(place) if place.reduction.is_some() => open.emit(place.site),
        place => dispatch.emit(Action::Select(place.map(|place| place.site))),
    };
    let whole = GetDiff { at: At { step: side.step, ..view.cursor.at.clone() }, with_weights: true };
    let held = (client.clone(), listing.text.clone(), whole, view.dispatch.clone());
    let copy = Callback::from(move |_| {
        let (client, text, whole, dispatch) = held.clone();
        yew::platform::spawn_local(async move {
            dispatch.emit(Action::Notice(Some(copy_program(&client, text, whole).await.to_owned())));
        });
    });
    html! {
        <section>
            <header>
                <h3 class="sf-eyebrow">{ side.title }</h3>
                <fieldset disabled={view.is_outdated}>
                    { icon_button(Icon::Copy, format!("Copy the program {}", side.title.to_lowercase()), copy) }
                </fieldset>
            </header>
            <Editor label={side.title} text={listing.text.clone()} syntax={syntax(view.opened.program.is_go)}
                {marks} {notes} {onnote} {onclick}
                reveal={listing.changed_lines.first().or(selected.map(|place| &place.range)).map(|range| range.0)} />
        </section>
    }
}

/// Copies a program that can be run, and says how that went. The text on show only names its weights.
async fn copy_program(client: &Client, mut text: String, whole: GetDiff) -> &'static str {
    if text.contains("dense_resource<weight_") {
        let Ok(diff) = client.call(whole).await else { return "The program's weights could not be written out." };
        text = diff.after.text;
    }
    if copy_text(&text).await { "Copied." } else { "The browser did not allow copying." }
}
