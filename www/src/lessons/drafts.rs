//! What a learner has written in this browser. It outlasts the lesson's progress, which a new start wipes.
//!
//! An exercise never fills itself from here, since the screen may be a projector. It offers a list.

use gloo::utils::window;
use yew::prelude::*;

use crate::documents::js::site_key;

/// For each exercise.
const MOST_KEPT: usize = 20;

fn key(exercise: &str) -> String {
    site_key(&format!("answers to {exercise}"))
}

/// The oldest first. Empty where the browser forbids storage.
fn all(exercise: &str) -> Vec<String> {
    let stored = || window().local_storage().ok()??.get_item(&key(exercise)).ok()?;
    stored().and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
}

/// Keeps each change of `text`. A draft gives way to its next form, unless it was checked, or much of it was deleted.
#[hook]
pub fn use_kept(exercise: &AttrValue, text: &str, checked: Option<&str>) {
    // What the exercise opens with may be from a link, and is kept only once it is changed.
    let last = use_mut_ref(|| (text.to_owned(), false));
    let (exercise, checked) = (exercise.clone(), checked.map(str::to_owned));
    use_effect_with(text.to_owned(), move |text| {
        if last.borrow().0 == *text {
            return;
        }
        let mut kept = all(&exercise);
        let (old, is_own) = last.replace((text.clone(), !kept.contains(text)));
        let is_superseded = is_own && checked.as_ref() != Some(&old) && is_small_edit(&old, text);
        kept.retain(|each| each != text && !(is_superseded && *each == old));
        kept.extend((!text.trim().is_empty()).then(|| text.clone()));
        let newest = serde_json::to_string(&kept[kept.len().saturating_sub(MOST_KEPT)..]).unwrap_or_default();
        if let Ok(Some(storage)) = window().local_storage() {
            // If the store is full, the text is still in the lesson's state.
            let _ = storage.set_item(&key(&exercise), &newest);
        }
    });
}

/// Whether the change deleted no more than a word or two.
fn is_small_edit(old: &str, new: &str) -> bool {
    const MOST_DELETED: usize = 12;
    let start = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let end = old.bytes().rev().zip(new.bytes().rev()).take_while(|(a, b)| a == b).count();
    old.len().saturating_sub(start + end) <= MOST_DELETED
}

#[derive(PartialEq, Properties)]
pub struct EarlierProps {
    pub name: AttrValue,
    pub current: String,
    pub onchoose: Callback<String>,
}

#[component]
pub fn EarlierAnswers(EarlierProps { name, current, onchoose }: &EarlierProps) -> Html {
    // The list is read before the newest keystroke is stored, so it still holds the text before that one.
    let before = use_mut_ref(String::new);
    let redraw = use_force_update();
    use_effect_with(current.clone(), {
        let before = before.clone();
        move |current| {
            before.replace(current.clone());
            yew::platform::spawn_local(async move { redraw.force_update() });
        }
    });
    let earlier =
        Vec::from_iter(all(name).into_iter().rev().filter(|text| text != current && *text != *before.borrow()));
    html! {
        if !earlier.is_empty() {
            <details class="sf-earlier-answers">
                <summary>{ format!("Your earlier answers ({})", earlier.len()) }</summary>
                <ul>
                    for text in earlier {
                        <li>
                            <pre>{ &text }</pre>
                            <button type="button" class="btn btn-sm sf-tool" onclick={onchoose.reform(move |_| text.clone())}>{ "Use this" }</button>
                        </li>
                    }
                </ul>
            </details>
        }
    }
}
