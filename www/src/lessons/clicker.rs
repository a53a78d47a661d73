//! While presenting, the page keys lead through a whole lesson: from question to answer, and on from an example's end.

use std::collections::BTreeMap;
use std::rc::Rc;

use gloo::events::{EventListener, EventListenerOptions, EventListenerPhase};
use gloo::utils::{document, document_element, window};
use stepfold_protocol::lessons::{Lesson, Part};
use wasm_bindgen::JsCast;
use yew::prelude::*;

use super::state::{Action, Progress};
use crate::shell::use_visible;

/// An example's step and last step.
pub type Position = (u64, u64);

/// Returns the callback that each example must tell its place among the parts, and its position.
#[hook]
pub fn use_clicker(
    lesson: &Rc<Lesson>,
    progress: Option<&Progress>,
    dispatch: &Callback<Action>,
) -> Callback<(usize, Position)> {
    let positions = use_mut_ref(BTreeMap::new);
    let onstep = use_callback((), {
        let positions = positions.clone();
        move |(part, position), ()| {
            positions.borrow_mut().insert(part, position);
        }
    });
    let is_visible = use_visible();
    let progress = progress.filter(|_| is_visible).cloned();
    use_effect_with((lesson.clone(), progress, dispatch.clone()), move |given| {
        let (lesson, progress, dispatch) = given.clone();
        let current = progress.as_ref().and_then(|progress| progress.current(&lesson.parts));
        positions.borrow_mut().retain(|&part, _| current.is_none_or(|last_shown| part <= last_shown));
        // It must hear the key before the player does, which would move to the last step with the same press.
        let options = EventListenerOptions { phase: EventListenerPhase::Capture, passive: false };
        let listener = progress.map(|progress| {
            EventListener::new_with_options(&document(), "keydown", options, move |event| {
                let is_presenting = || matches!(document().query_selector(".sf-presenting"), Ok(Some(_)));
                let key = event.dyn_ref::<KeyboardEvent>().filter(|key| !key.repeat() && is_presenting());
                if key.is_some_and(|key| key.key() == "PageDown") && current.is_some() && scroll_to_awaited().is_some()
                {
                    return event.prevent_default();
                }
                let example = current.and_then(|part| positions.borrow().get(&part).copied());
                let action = key.and_then(|key| action_for(&key.key(), &lesson.parts, &progress, example));
                if let Some(action) = action {
                    event.prevent_default();
                    dispatch.emit(action);
                }
            })
        });
        move || drop(listener)
    });
    onstep
}

/// The room must see a question before its answer, and an example before its steps. `None` if it is in sight already.
fn scroll_to_awaited() -> Option<()> {
    const MARGIN: f64 = 16.0;
    let part = document().query_selector(".sf-presenting .sf-lesson-part:last-child").ok()??.get_bounding_client_rect();
    let screen = f64::from(document_element().client_height());
    // Of a part that is higher than the screen, the top will do.
    let hidden = (part.bottom() - screen).min(part.top() - MARGIN);
    (hidden > MARGIN).then(|| window().scroll_by_with_x_and_y(0.0, hidden.min(0.9 * screen)))
}

fn action_for(key: &str, parts: &[Part], progress: &Progress, example: Option<Position>) -> Option<Action> {
    let back = || Some(Action::Return(progress.at_step(parts, progress.step(parts).checked_sub(1)?)));
    match (key, progress.current(parts).map(|at| &parts[at])) {
        ("PageDown", _) if progress.waits_at(parts).is_none() => None,
        ("PageDown", Some(Part::Question(_))) => Some(Action::Predict(String::new())),
        ("PageDown", Some(Part::Exercise(_))) => Some(Action::Pass(true)),
        ("PageDown", Some(_)) => example.filter(|(step, last)| step == last).map(|_| Action::Continue),
        ("PageUp", Some(Part::Steps(_))) => example.filter(|&(step, _)| step == 0).and_then(|_| back()),
        ("PageUp", _) => back(),
        _ => None,
    }
}
