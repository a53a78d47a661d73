//! The Embed dialog: the HTML that puts this work in another page, with a live preview.

use wasm_bindgen::prelude::wasm_bindgen;
use web_sys::HtmlInputElement;
use yew::prelude::*;

use super::dialog::{Copyable, Dialog, OverlayProps, use_link};

#[wasm_bindgen(raw_module = "../js/browser.js")]
extern "C" {
    #[wasm_bindgen(js_name = defineWidget)]
    fn define_widget();
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Choices {
    as_iframe: bool,
    shows_form: bool,
    autoplay: bool,
    hides_answer: bool,
}

impl Choices {
    fn controls(self) -> &'static str {
        if self.shows_form { "form player" } else { "player" }
    }

    fn flags(self) -> impl Iterator<Item = &'static str> {
        [self.autoplay.then_some("autoplay"), self.hides_answer.then_some("hide-answer")].into_iter().flatten()
    }

    /// `site` is the address of the folder that the site is in, and `state` a link's fragment.
    fn code(self, site: &str, state: &str) -> String {
        let quoted = |text: &str| format!("\"{}\"", text.replace('&', "&amp;").replace('"', "&quot;"));
        if self.as_iframe {
            let flags: String = self.flags().map(|flag| format!("&{flag}")).collect();
            let address = format!("{site}embed.html?controls={}{flags}#{state}", self.controls().replace(' ', "+"));
            return format!(
                r#"<iframe title="stepfold" width="100%" height="600" style="border: 0" src={}></iframe>"#,
                quoted(&address)
            );
        }
        let flags: String = self.flags().map(|flag| format!(" {flag}")).collect();
        let script = format!(r#"<script type="module" src={}></script>"#, quoted(&format!("{site}widget.js")));
        format!("{script}\n<step-fold controls={}{flags} state={}></step-fold>", quoted(self.controls()), quoted(state))
    }
}

#[component]
pub fn EmbedDialog(props: &OverlayProps) -> Html {
    let (link, choices) = (use_link(props), use_state_eq(Choices::default));
    use_effect_with((), |()| define_widget());
    let (now, preview) = (*choices, use_node_ref());
    use_effect({
        let preview = preview.clone();
        // Yew knows `controls` only as the flag of a video.
        move || {
            preview.cast::<web_sys::Element>().map(|element| element.set_attribute("controls", now.controls()));
        }
    });
    let checkbox = |label: &str, slot: fn(&mut Choices) -> &mut bool| {
        let choices = choices.setter();
        let onchange = move |event: Event| {
            let mut next = now;
            *slot(&mut next) = event.target_unchecked_into::<HtmlInputElement>().checked();
            choices.set(next);
        };
        html! { <label><input type="checkbox" class="form-check-input" checked={*slot(&mut { now })} {onchange} />{ " " }{ label }</label> }
    };
    let body = |link: String| {
        let (page, state) = link.split_once('#').unwrap_or_default();
        let page = page.split('?').next().unwrap_or_default();
        let site = &page[..page.rfind('/').map_or(0, |slash| slash + 1)];
        html! {
            <>
                <div class="sf-embed-choices">
                    { checkbox("Show the form", |choices| &mut choices.shows_form) }
                    { checkbox("Play at once", |choices| &mut choices.autoplay) }
                    { checkbox("Hide the answer until asked", |choices| &mut choices.hides_answer) }
                    { checkbox("As an iframe, for sites that strip scripts", |choices| &mut choices.as_iframe) }
                </div>
                <Copyable label="HTML" text={now.code(site, state)} rows=3 />
                <h3 class="sf-eyebrow">{ "Preview" }</h3>
                <step-fold ref={preview.clone()} state={state.to_owned()} hide-answer={now.hides_answer.then_some("")} autoplay={now.autoplay} />
            </>
        }
    };
    html! {
        <Dialog title="Embed" class="sf-wide-dialog" onclose={&props.onclose}>
            { link.map(|link| link.map_or_else(|reason| html! { <p class="alert alert-warning">{ reason }</p> }, body)) }
        </Dialog>
    }
}
