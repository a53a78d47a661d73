//! Addresses that open an example, such as `#/rewrite?example=relu&x=[1,2]`.

use gloo::events::EventListener;
use gloo::utils::window;
use yew::prelude::*;

use super::document::Document;
use super::examples;
use super::state::{Action, Landing};
use crate::shell::Route;

/// The address of an example with one input replaced. It lands on the step that changes the answer.
pub fn to_example(id: &str, input: &str, text: &str) -> String {
    format!("{}?example={id}&{input}={}", Route::Rewrite.href(), js_sys::encode_uri_component(text))
}

fn linked(fragment: &str) -> Option<Document> {
    let query = fragment.strip_prefix(Route::Rewrite.href())?.strip_prefix("?example=")?;
    let mut parts = query.split('&');
    let mut document = examples::find(parts.next()?)?.document();
    for (name, text) in parts.filter_map(|part| part.split_once('=')) {
        document.inputs.insert(name.to_owned(), js_sys::decode_uri_component(text).ok()?.into());
    }
    Some(document)
}

/// Once `ready`, follows such an address, and then shortens it so that a reload keeps later edits.
#[hook]
pub fn use_links(ready: bool, dispatch: &Callback<Action>) {
    use_effect_with((ready, dispatch.clone()), |(ready, dispatch)| {
        let dispatch = dispatch.clone();
        let follow = move || {
            let location = window().location();
            if let Some(document) = linked(&location.hash().unwrap_or_default()) {
                dispatch.emit(Action::Load(document, Some(Landing::FirstChange)));
                // Only a malformed address is refused.
                let _ = location.replace(Route::Rewrite.href());
            }
        };
        let listener = ready.then(|| {
            follow();
            EventListener::new(&window(), "hashchange", move |_| follow())
        });
        move || drop(listener)
    });
}
