//! Every lesson that the user has typed in this browser. It is no part of the state, so no link, file or other tab
//! can take the place of one.

use gloo::utils::window;
use yew::prelude::*;

use super::View;
use super::state::{Action, Mode};
use crate::icon::Icon;

const KEY: &str = "stepfold-written-lessons";

/// The latest first. Empty where the browser forbids storage.
fn all() -> Vec<String> {
    let stored = window().local_storage().ok().flatten().and_then(|storage| storage.get_item(KEY).ok()?);
    stored.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
}

/// Puts `new` in the place of `old`. A blank text is no lesson.
pub fn revise(old: &str, new: &str) {
    let mut texts = all();
    texts.retain(|text| text != old && text != new);
    texts.splice(..0, (!new.trim().is_empty()).then(|| new.to_owned()));
    if let (Ok(Some(storage)), Ok(json)) = (window().local_storage(), serde_json::to_string(&texts)) {
        // The open lesson is kept with the workspace too, which says so when storage is full.
        let _ = storage.set_item(KEY, &json);
    }
}

fn title(text: &str) -> String {
    let heading = text.lines().find_map(|line| line.strip_prefix("# ")).map(str::trim);
    format!("{:.80}", heading.filter(|heading| !heading.is_empty()).unwrap_or("Untitled"))
}

#[component]
pub fn Shelf(view: &View) -> Html {
    let (texts, removed) = (all(), use_state(|| None::<String>));
    let change = |old: &str, new: &str| {
        let (old, new, removed) = (old.to_owned(), new.to_owned(), removed.setter());
        move |_| {
            revise(&old, &new);
            removed.set(new.is_empty().then(|| old.clone()));
        }
    };
    html! {
        if !texts.is_empty() || removed.is_some() {
            <section class="sf-topic sf-shelf">
                <h2>{ "Yours" }</h2>
                <ul>
                    for text in &texts {
                        <li>
                            { view.button("sf-lesson-card", html! { <b>{ title(text) }</b> }, Action::Adopt(text.clone(), Mode::Edit)) }
                            <button type="button" class="btn btn-sm sf-tool" title="Remove" aria-label={format!("Remove {}", title(text))}
                                onclick={change(text, "")}>{ Icon::Close.view() }</button>
                        </li>
                    }
                    if let Some(text) = &*removed {
                        <li>
                            <button type="button" class="btn btn-link" onclick={change("", text)}>
                                { format!("Put back “{}”", title(text)) }
                            </button>
                        </li>
                    }
                </ul>
            </section>
        }
    }
}
