//! Presenting: the workspace alone on the whole screen, with a code for the room to scan.

use gloo::events::EventListener;
use gloo::utils::{document, document_element};
use wasm_bindgen::JsCast;
use yew::prelude::*;

use super::dialog::{OverlayProps, QrCode, use_link};
use crate::documents::Audience;
use crate::icon::Icon;

#[component]
pub fn Presenter(props: &OverlayProps) -> Html {
    let (link, is_enlarged) = (use_link(props, Audience::Learners).and_then(Result::ok), use_state_eq(|| false));
    let onclose = props.onclose.clone();
    use_effect_with((), move |()| {
        // Where full screen is refused, as on some phones, the presentation fills the window.
        crate::browser::enter_full_screen(&document_element());
        let listeners = ["fullscreenchange", "keydown"].map(|kind| {
            let onclose = onclose.clone();
            EventListener::new(&document(), kind, move |event| {
                let is_escape = event.dyn_ref::<KeyboardEvent>().map(|key| key.key() == "Escape");
                if is_escape.unwrap_or_else(|| document().fullscreen_element().is_none()) {
                    onclose.emit(());
                }
            })
        });
        move || {
            drop(listeners);
            document().fullscreen_element().iter().for_each(|_| document().exit_fullscreen());
            crate::browser::focus_soon(".sf-navbar-actions > [name=Present], .sf-navbar-actions.sf-when-narrow button");
        }
    });
    let toggle = {
        let is_enlarged = is_enlarged.clone();
        move |_| is_enlarged.set(!*is_enlarged)
    };
    html! {
        <aside class={classes!("sf-presenter", is_enlarged.then_some("sf-enlarged"))} aria-label="Presentation">
            <button type="button" class="btn sf-tool" onclick={props.onclose.reform(drop)}>
                { Icon::Close.view() }{ "Stop presenting" }
            </button>
            if let Some(link) = link {
                <button type="button" class="sf-qr-button" aria-pressed={is_enlarged.to_string()} title="Enlarge" onclick={toggle}>
                    <QrCode {link} />
                </button>
            }
        </aside>
    }
}
