//! The button that leads to other numbers.

use stepfold_protocol::lessons::FindAnother;
use yew::prelude::*;

use super::View;
use super::state::Action;
use crate::engine::use_engine;
use crate::icon::Icon;

#[derive(PartialEq, Properties)]
pub struct AnotherProps {
    pub class: &'static str,
    pub view: View,
}

#[component]
pub fn AnotherButton(AnotherProps { class, view }: &AnotherProps) -> Html {
    let engine = use_engine();
    let request = FindAnother { text: view.text().to_owned(), seed: view.state.seed, library: view.state.library };
    let dispatch = view.dispatch.clone();
    let onclick = move |_| {
        let (engine, request, dispatch) = (engine.clone(), request.clone(), dispatch.clone());
        yew::platform::spawn_local(async move {
            // Opening the next variant says what is wrong with the lesson.
            let next = request.seed.wrapping_add(1);
            dispatch.emit(Action::Seed(engine.call(request).await.map_or(next, |another| another.seed)));
        });
    };
    html! { <button type="button" class={*class} {onclick}>{ Icon::Shuffle.view() }{ " Another like this" }</button> }
}
