//! The library that the learner reads lessons in. This browser remembers it.

use gloo::utils::window;
use stepfold_protocol::reduce::Library;
use yew::prelude::*;

use super::state::Action;
use crate::documents::js::site_key;

const NAME: &str = "library of lessons";

pub fn remembered() -> Option<Library> {
    let name = window().local_storage().ok()??.get_item(&site_key(NAME)).ok()??;
    Library::ALL.into_iter().find(|library| library.name() == name)
}

/// Nothing, unless there is a choice.
pub fn switch(offered: &[Library], chosen: Option<Library>, dispatch: &Callback<Action>) -> Html {
    let button = |library: Library| {
        let (dispatch, is_chosen) = (dispatch.clone(), chosen == Some(library));
        let onclick = move |_| {
            if let Ok(Some(storage)) = window().local_storage() {
                // If the store is full, the choice still holds in this tab.
                let _ = storage.set_item(&site_key(NAME), library.name());
            }
            dispatch.emit(Action::Speak { library, is_other: !is_chosen });
        };
        html! {
            <button type="button" class={classes!("nav-link", is_chosen.then_some("active"))} aria-pressed={is_chosen.to_string()}
                {onclick}>{ library.name() }</button>
        }
    };
    html! {
        if offered.len() > 1 {
            <div class="nav nav-pills sf-lesson-libraries" role="group" aria-label="Library of the lesson">
                { for Library::ALL.into_iter().filter(|library| offered.contains(library)).map(button) }
            </div>
        }
    }
}
