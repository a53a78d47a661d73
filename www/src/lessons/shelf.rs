//! The lessons among the user's documents.

use yew::prelude::*;

use crate::documents::{Summary, use_documents};
use crate::shell::Route;

#[component]
pub fn Shelf() -> Html {
    let Some(documents) = use_documents() else { return Html::default() };
    let lessons = Vec::from_iter(documents.list().into_iter().filter(|summary| summary.workspace == Route::Lessons));
    let card = |summary: &Summary| {
        let held = (documents.clone(), summary.clone());
        let onclick = move |_| {
            let (documents, summary) = held.clone();
            yew::platform::spawn_local(async move { documents.notify(documents.open(summary).await.err()) });
        };
        html! { <li><button type="button" class="sf-lesson-card" {onclick}><b>{ &summary.name }</b></button></li> }
    };
    html! {
        if !lessons.is_empty() {
            <section class="sf-topic sf-shelf">
                <h2>{ "Yours" }</h2>
                <ul>{ for lessons.iter().map(card) }</ul>
            </section>
        }
    }
}
