//! The buttons and the keys for undo and redo.

use wasm_bindgen::JsCast;
use web_sys::Element;
use yew::prelude::*;

use crate::documents::history::Direction;
use crate::icon::Icon;

/// Fields whose text is no part of a document, and which keep the browser's own undo.
const OUTSIDE_DOCUMENT: &str = "dialog, .dropdown-menu input, input[type=search], [role=combobox][aria-expanded=true]";

#[derive(Clone, PartialEq, Properties)]
pub struct UndoButtonsProps {
    /// Whether there is something to undo, and to redo.
    pub can_go: [bool; 2],
    pub ongo: Callback<Direction>,
}

#[component]
pub fn UndoButtons(UndoButtonsProps { can_go, ongo }: &UndoButtonsProps) -> Html {
    let buttons = [
        (Direction::Undo, Icon::Undo, "Undo", "Undo (Ctrl+Z or ⌘Z)"),
        (Direction::Redo, Icon::Redo, "Redo", "Redo (Ctrl+Shift+Z or ⇧⌘Z)"),
    ];
    // A button that was really disabled would lose the focus at the last entry.
    html! {
        <span class="sf-undo">
            for ((direction, icon, name, title), &is_enabled) in buttons.into_iter().zip(can_go) {
                <button type="button" class={classes!("btn", "sf-icon-button", (!is_enabled).then_some("disabled"))} {title}
                    aria-label={name} aria-disabled={(!is_enabled).to_string()} onclick={ongo.reform(move |_| direction)}>
                    { icon.view() }
                </button>
            }
        </span>
    }
}

/// Takes a key press that asks to undo or redo, unless something nearer to the focus has.
pub fn take_key(event: &KeyboardEvent) -> Option<Direction> {
    if event.default_prevented() || event.alt_key() || !(event.ctrl_key() || event.meta_key()) {
        return None;
    }
    // A layout without Latin letters has its shortcuts where a Latin one has them.
    let key = Some(event.key()).filter(|key| key.is_ascii()).unwrap_or_else(|| event.code());
    let direction = match key.as_str() {
        "z" | "Z" | "KeyZ" if event.shift_key() => Direction::Redo,
        "z" | "Z" | "KeyZ" => Direction::Undo,
        "y" | "Y" | "KeyY" if event.ctrl_key() => Direction::Redo,
        _ => return None,
    };
    let target = event.composed_path().get(0).dyn_into::<Element>().ok();
    if target.is_some_and(|element| matches!(element.closest(OUTSIDE_DOCUMENT), Ok(Some(_)))) {
        return None;
    }
    event.prevent_default();
    Some(direction)
}
