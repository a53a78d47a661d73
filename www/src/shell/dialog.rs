//! What the Share and Embed dialogs are made of.

use std::cell::Cell;
use std::rc::Rc;

use wasm_bindgen::JsCast;
use wasm_bindgen::prelude::wasm_bindgen;
use wasm_bindgen_futures::JsFuture;
use web_sys::{HtmlDialogElement, HtmlInputElement};
use yew::platform::spawn_local;
use yew::prelude::*;

use super::Route;
use super::desk::Desk;
use crate::browser::copy_text;
use crate::icon::Icon;

#[wasm_bindgen(raw_module = "../js/browser.js")]
extern "C" {
    #[wasm_bindgen(js_name = qrModules)]
    fn qr_modules(text: &str) -> js_sys::Promise;
}

#[derive(PartialEq, Properties)]
pub struct OverlayProps {
    pub desk: Desk,
    pub workspace: Route,
    #[prop_or_default]
    pub revision: u32,
    pub onclose: Callback<()>,
}

/// What a promise of text came to: the text, or its error's message.
pub async fn settled(promise: js_sys::Promise) -> Result<String, String> {
    let outcome = JsFuture::from(promise).await.map(|text| text.as_string().unwrap_or_default());
    outcome.map_err(|error| error.unchecked_into::<js_sys::Error>().message().into())
}

/// What the promise of `ask` came to. `None` until it is known. It asks again when `deps` change.
#[hook]
pub fn use_promised<D, F>(deps: D, ask: F) -> Option<Result<String, String>>
where
    D: PartialEq + 'static,
    F: FnOnce(&D) -> js_sys::Promise + 'static,
{
    let outcome = use_state_eq(|| None);
    let setter = outcome.setter();
    use_effect_with(deps, move |deps| {
        let (promise, is_newest) = (ask(deps), Rc::new(Cell::new(true)));
        let is_wanted = is_newest.clone();
        spawn_local(async move {
            let outcome = settled(promise).await;
            if is_wanted.get() {
                setter.set(Some(outcome));
            }
        });
        move || is_newest.set(false)
    });
    (*outcome).clone()
}

/// The link to the work on show, or why there is none.
#[hook]
pub fn use_link(props: &OverlayProps) -> Option<Result<String, String>> {
    use_promised((props.desk.clone(), props.revision), |(desk, _)| desk.link())
}

#[derive(PartialEq, Properties)]
pub struct DialogProps {
    pub title: AttrValue,
    #[prop_or_default]
    pub class: Classes,
    pub onclose: Callback<()>,
    pub children: Html,
}

#[component]
pub fn Dialog(props: &DialogProps) -> Html {
    let dialog = use_node_ref();
    use_effect_with(dialog.clone(), |dialog| {
        dialog.cast::<HtmlDialogElement>().map(|dialog| dialog.show_modal());
    });
    // Closing it, rather than removing it, gives the focus back to the button that opened it.
    let close = {
        let dialog = dialog.clone();
        move |_| dialog.cast::<HtmlDialogElement>().iter().for_each(HtmlDialogElement::close)
    };
    html! {
        <dialog ref={dialog} class={classes!("sf-panel", "sf-dialog", props.class.clone())} aria-labelledby="dialog-title"
            onclose={props.onclose.reform(drop)}>
            <div class="sf-dialog-head">
                <h2 id="dialog-title">{ &props.title }</h2>
                <button type="button" class="btn sf-icon-button" aria-label="Close" onclick={close}>{ Icon::Close.view() }</button>
            </div>
            { props.children.clone() }
        </dialog>
    }
}

#[derive(PartialEq, Properties)]
pub struct CopyableProps {
    pub label: AttrValue,
    pub text: AttrValue,
    pub rows: u32,
}

#[component]
pub fn Copyable(CopyableProps { label, text, rows }: &CopyableProps) -> Html {
    let copied = use_state_eq(|| None::<(AttrValue, bool)>);
    let onclick = {
        let (text, copied) = (text.clone(), copied.setter());
        move |_| {
            let (text, copied) = (text.clone(), copied.clone());
            spawn_local(async move { copied.set(Some((text.clone(), copy_text(&text).await))) });
        }
    };
    let outcome = copied.as_ref().filter(|(copy, _)| copy == text);
    html! {
        <div class="sf-copyable">
            <textarea class="form-control sf-code" readonly=true aria-label={label} rows={rows.to_string()} value={text}
                onfocus={|event: FocusEvent| event.target_unchecked_into::<HtmlInputElement>().select()} />
            <button type="button" class="btn btn-primary" {onclick}>{ Icon::Copy.view() }{ " Copy" }</button>
            <span role="status">
                { outcome.map(|&(_, worked)| if worked { "Copied." } else { "The browser would not copy. Select the text and copy it." }) }
            </span>
        </div>
    }
}

#[derive(PartialEq, Properties)]
pub struct QrProps {
    pub link: AttrValue,
}

#[component]
pub fn QrCode(QrProps { link }: &QrProps) -> Html {
    let modules = use_promised(link.clone(), |link| qr_modules(link));
    match modules {
        None => Html::default(),
        Some(Err(_)) => html! { <p class="sf-no-qr">{ "This link is too long for a QR code." }</p> },
        Some(Ok(rows)) => {
            let side = rows.lines().count();
            let dark = rows.lines().enumerate().flat_map(|(y, row)| row.match_indices('#').map(move |(x, _)| (x, y)));
            html! {
                <svg class="sf-qr" role="img" aria-label="QR code of the link" viewBox={format!("0 0 {side} {side}")}>
                    <path d={dark.map(|(x, y)| format!("M{x} {y}h1v1h-1z")).collect::<String>()} />
                </svg>
            }
        }
    }
}
