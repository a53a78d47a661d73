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
    let (command, owners) = match event.key().as_str() {
        "Home" => (Command::First, TAKES_ARROWS),
        "ArrowLeft" => (Command::Previous, TAKES_ARROWS),
        " " => (Command::Toggle, TAKES_SPACE),
        "ArrowRight" => (Command::Next, TAKES_ARROWS),
        "End" => (Command::Last, TAKES_ARROWS),
        _ => return None,
    };
    let focused = event.composed_path().get(0).dyn_into::<Element>().ok();
    focused.and_then(|element| element.closest(owners).ok().flatten()).is_none().then_some(command)
}
