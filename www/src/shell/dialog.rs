//! What the dialogs are made of.

use std::cell::Cell;
use std::rc::Rc;

use wasm_bindgen::prelude::wasm_bindgen;
use web_sys::{HtmlDialogElement, HtmlInputElement};
use yew::platform::spawn_local;
use yew::prelude::*;

use super::Route;
use crate::browser::copy_text;
use crate::documents::{Audience, Documents, js};
use crate::icon::Icon;

#[wasm_bindgen(raw_module = "../js/browser.js")]
extern "C" {
    #[wasm_bindgen(js_name = qrModules)]
    fn qr_modules(text: &str) -> js_sys::Promise;
}

#[derive(PartialEq, Properties)]
pub struct OverlayProps {
    pub documents: Documents,
    pub workspace: Route,
    /// Goes up when the link may have changed.
    pub link_edition: u32,
    pub onclose: Callback<()>,
}

/// What `ask` came to. `None` until it is known. It asks again when `deps` change.
#[hook]
pub fn use_awaited<D, F, T>(deps: D, ask: F) -> Option<T>
where
    D: Clone + PartialEq + 'static,
    F: AsyncFnOnce(D) -> T + 'static,
    T: Clone + PartialEq + 'static,
{
    let outcome = use_state_eq(|| None);
    let setter = outcome.setter();
    use_effect_with(deps, move |deps| {
        let deps = deps.clone();
        let is_newest = Rc::new(Cell::new(true));
        let is_wanted = is_newest.clone();
        spawn_local(async move {
            let outcome = ask(deps).await;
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
pub fn use_link(props: &OverlayProps, audience: Audience) -> Option<Result<String, String>> {
    let deps = (props.documents.clone(), props.link_edition);
    use_awaited(deps, async move |(documents, _): (Documents, _)| documents.link(audience).await)
        .and_then(Result::transpose)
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
    let modules =
        use_awaited(link.clone(), async |link: AttrValue| js::text_of(qr_modules(&link)).await.ok().flatten());
    match modules {
        None => Html::default(),
        Some(None) => html! { <p class="sf-no-qr">{ "This link is too long for a QR code." }</p> },
        Some(Some(rows)) => {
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
