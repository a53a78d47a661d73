//! A button that opens a Bootstrap drop-down menu.

use gloo::events::EventListener;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement, ScrollBehavior, ScrollIntoViewOptions, ScrollLogicalPosition};
use yew::prelude::*;

#[derive(PartialEq, Properties)]
pub struct MenuProps {
    pub label: Html,
    /// The button's classes.
    pub class: Classes,
    /// Whether it stays open after a click on an item.
    #[prop_or_default]
    pub stays_open: bool,
    pub children: Html,
}

#[component]
pub fn Menu(props: &MenuProps) -> Html {
    let (is_open, whole, button) = (use_state_eq(|| false), use_node_ref(), use_node_ref());
    use_effect_with((*is_open, whole.clone()), {
        let setter = is_open.setter();
        move |(is_open, whole)| {
            let whole = whole.cast::<Element>().filter(|_| *is_open);
            if let Some(list) = whole.as_ref().and_then(Element::last_element_child) {
                let nearest = ScrollIntoViewOptions::new();
                nearest.set_block(ScrollLogicalPosition::Nearest);
                nearest.set_behavior(ScrollBehavior::Instant);
                list.scroll_into_view_with_scroll_into_view_options(&nearest);
            }
            let listeners = whole.map(|whole| {
                ["pointerdown", "focusin"].map(|kind| {
                    let (whole, setter) = (whole.clone(), setter.clone());
                    EventListener::new(&gloo::utils::document(), kind, move |event| {
                        if !event.composed_path().includes(&whole, 0) {
                            setter.set(false);
                        }
                    })
                })
            });
            move || drop(listeners)
        }
    });
    let close = Callback::from({
        let (is_open, button) = (is_open.setter(), button.clone());
        move |()| {
            is_open.set(false);
            button.cast::<HtmlElement>().map(|button| button.focus());
        }
    });
    let onkeydown = close.filter_reform(|event: KeyboardEvent| (event.key() == "Escape").then_some(()));
    let stays_open = props.stays_open;
    let onclick = close.filter_reform(move |event: MouseEvent| {
        let item = event.target()?.dyn_into::<Element>().ok()?.closest(".dropdown-item").ok()?;
        item.filter(|_| !stays_open).map(drop)
    });
    let toggle = {
        let is_open = is_open.clone();
        move |_| is_open.set(!*is_open)
    };
    html! {
        <div ref={whole} class="sf-menu" onkeydown={move |event| { onkeydown.emit(event); }}>
            <button ref={button} type="button" class={props.class.clone()} aria-expanded={is_open.to_string()} onclick={toggle}>
                { props.label.clone() }
            </button>
            if *is_open {
                <div class="dropdown-menu show" onclick={move |event| { onclick.emit(event); }}>{ props.children.clone() }</div>
            }
        </div>
    }
}
