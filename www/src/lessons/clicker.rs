//! While presenting, Page Down leads through a whole lesson: it reveals an answer, and goes on after the last step.

use gloo::events::{EventListener, EventListenerOptions, EventListenerPhase};
use gloo::utils::document;
use stepfold::lessons::Part;
use wasm_bindgen::JsCast;
use yew::prelude::*;

use super::state::Action;
use crate::shell::use_visible;

/// Returns the callback that the awaited steps must tell whether they are at their end.
#[hook]
pub fn use_clicker(awaited: Option<&Part>, dispatch: &Callback<Action>) -> Callback<bool> {
    let is_at_end = use_mut_ref(|| false);
    let onstep = use_callback((), {
        let is_at_end = is_at_end.clone();
        move |now, ()| *is_at_end.borrow_mut() = now
    });
    let is_visible = use_visible();
    use_effect_with((awaited.cloned(), is_visible, dispatch.clone()), move |(awaited, is_visible, dispatch)| {
        is_at_end.replace(false);
        // It must hear the key before the player does, which would move to the last step with the same press.
        let options = EventListenerOptions { phase: EventListenerPhase::Capture, passive: false };
        let listener = awaited.as_ref().filter(|_| *is_visible).map(|part| {
            let (is_question, dispatch) = (matches!(part, Part::Question(_)), dispatch.clone());
            EventListener::new_with_options(&document(), "keydown", options, move |event| {
                let is_click =
                    event.dyn_ref::<KeyboardEvent>().is_some_and(|key| key.key() == "PageDown" && !key.repeat());
                let is_presenting = || matches!(document().query_selector(".sf-presenting"), Ok(Some(_)));
                if is_click && (is_question || *is_at_end.borrow()) && is_presenting() {
                    event.prevent_default();
                    dispatch.emit(if is_question { Action::Predict(String::new()) } else { Action::Continue });
                }
            })
        });
        move || drop(listener)
    });
    onstep
}
