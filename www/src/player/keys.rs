//! Which key presses are the player's.

use wasm_bindgen::JsCast;
use web_sys::{Element, KeyboardEvent};

#[derive(Clone, Copy)]
pub enum Command {
    First,
    Previous,
    Toggle,
    Next,
    Last,
}

/// Controls that have their own use for arrows, Home and End.
const TAKES_ARROWS: &str = "input:not([type=checkbox], [type=button], [type=file], .sf-scrubber), textarea, select, \
                            [contenteditable=true], [role=listbox], [role=menu]";
/// Controls that have their own use for Space.
const TAKES_SPACE: &str = "input:not([type=range]), textarea, select, [contenteditable=true], button, summary, \
                           [role=button], [role=listbox], [role=menu]";

/// Any other control keeps a key for itself by preventing the event's default.
pub fn command_for(event: &KeyboardEvent) -> Option<Command> {
    if event.default_prevented() || event.alt_key() || event.ctrl_key() || event.meta_key() || event.shift_key() {
        return None;
    }
    let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
    let is_within = |selector| target.as_ref().is_some_and(|element| matches!(element.closest(selector), Ok(Some(_))));
    // A clicker sends the page keys, which otherwise scroll.
    let is_presenting = || matches!(gloo::utils::document().query_selector(".sf-presenting"), Ok(Some(_)));
    let (command, owners) = match event.key().as_str() {
        "Home" => (Command::First, TAKES_ARROWS),
        "ArrowLeft" => (Command::Previous, TAKES_ARROWS),
        " " => (Command::Toggle, TAKES_SPACE),
        "ArrowRight" => (Command::Next, TAKES_ARROWS),
        "End" => (Command::Last, TAKES_ARROWS),
        "PageUp" if is_presenting() => (Command::Previous, "textarea"),
        "PageDown" if is_presenting() => (Command::Next, "textarea"),
        _ => return None,
    };
    (!is_within(owners) && !is_within("dialog")).then_some(command)
}
