//! Small pieces that several parts of the workspace use.

use stepfold_protocol::rewriting::{Cost, Effect, Place, RuleCard};
use web_sys::{HtmlElement, HtmlInputElement};
use yew::prelude::*;

use crate::editor::Syntax;
use crate::icon::Icon;
use crate::menu::Menu;
use crate::unbroken::unbroken;

/// The text of the input or select that an event came from.
pub fn value_of(event: &impl TargetCast) -> String {
    event.target_unchecked_into::<HtmlInputElement>().value()
}

pub fn syntax(is_go: bool) -> Syntax {
    if is_go { Syntax::Go } else { Syntax::Tensor }
}

/// The innermost node whose text holds a position.
pub fn place_at(places: &[Place], at: usize) -> Option<&Place> {
    let around = places.iter().filter(|place| (place.range.0..=place.range.1).contains(&at));
    around.min_by_key(|place| place.range.1 - place.range.0)
}

pub fn icon_button(icon: Icon, name: impl Into<AttrValue>, onclick: Callback<MouseEvent>) -> Html {
    let name = name.into();
    html! {
        <button type="button" class="btn sf-icon-button sf-small" aria-label={name.clone()} title={name} {onclick}>
            { icon.view() }
        </button>
    }
}

pub fn button(name: impl Into<AttrValue>, onclick: Callback<MouseEvent>) -> Html {
    html! { <button type="button" class="btn btn-sm btn-outline-secondary" {onclick}>{ name.into() }</button> }
}

pub fn toggle(name: impl Into<AttrValue>, is_on: bool, onclick: Callback<MouseEvent>) -> Html {
    html! {
        <button type="button" class={classes!("btn", "btn-sm", "btn-outline-secondary", is_on.then_some("active"))}
            aria-pressed={is_on.to_string()} {onclick}>{ name.into() }</button>
    }
}

pub fn search_box(name: &'static str, value: &str, oninput: Callback<String>) -> Html {
    html! {
        <input type="search" class="form-control form-control-sm" aria-label={name} placeholder={name}
            value={value.to_owned()} oninput={oninput.reform(|event: InputEvent| value_of(&event))} spellcheck="false" />
    }
}

/// The class, the sign and the words for an effect that deserves notice.
pub fn flag(effect: Effect) -> Option<(&'static str, Html, &'static str)> {
    match effect {
        Effect::Changed => Some(("sf-is-changed", Icon::Warning.view(), "changed the answer")),
        Effect::Rounding => Some(("sf-is-rounding", html! { "≈" }, "changed only the rounding")),
        Effect::Same | Effect::Unknown => None,
    }
}

pub fn assumptions(rule: &RuleCard) -> Html {
    html! {
        if !rule.assumes.is_empty() {
            <span class="sf-tag sf-tag-caution">{ format!("assumes {}", rule.assumes.join(", ")) }</span>
        }
    }
}

pub fn and_more(more: usize) -> Html {
    html! { if more > 0 { <p class="sf-aside">{ format!("And {more} more.") }</p> } }
}

pub fn menu(label: &str, items: Html) -> Html {
    html! { <Menu label={html! { label }} class="btn btn-sm btn-outline-secondary dropdown-toggle">{ items }</Menu> }
}

/// A listener that opens a hidden file input.
pub fn click_on(picker: &NodeRef) -> Callback<MouseEvent> {
    let picker = picker.clone();
    Callback::from(move |_| picker.cast::<HtmlElement>().iter().for_each(HtmlElement::click))
}

pub fn menu_item(name: &str, detail: &str, onclick: Callback<MouseEvent>) -> Html {
    html! {
        <button type="button" class="dropdown-item" {onclick}>
            { name }
            if !detail.is_empty() { <small>{ detail }</small> }
        </button>
    }
}

/// A sentence whose parts between backticks are set as code.
pub fn with_code(sentence: &str) -> Html {
    html! { for (at, part) in sentence.split('`').enumerate() { if at % 2 == 1 { <code>{ unbroken(part) }</code> } else { { unbroken(part) } } } }
}

/// The program's cost after a step, and which way the step moved it.
pub fn cost(Cost { before, after }: Cost) -> Html {
    let (class, sign, word) =
        if after > before { ("sf-cost-up", "▲", "up") } else { ("sf-cost-down", "▼", "down") };
    html! {
        <span class="sf-cost" title="A rough count of the work, in additions">
            { format!("cost {}", abbreviated(after)) }
            if after != before {
                <span {class}>
                    <span aria-hidden="true">{ sign }</span><span class="visually-hidden">{ format!(", {word} ") }</span>
                    { abbreviated(after.abs_diff(before)) }
                </span>
            }
        </span>
    }
}

fn abbreviated(count: u64) -> String {
    let units = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    match units.into_iter().find(|unit| count as f64 >= 10.0 * unit.0) {
        Some((size, unit)) => format!("{:.1}{unit}", count as f64 / size),
        None => count.to_string(),
    }
}
