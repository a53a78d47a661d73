//! The same call in other libraries, with a note where their answer differs.

use stepfold_protocol::JsonSnippet;
use stepfold_protocol::reduce::GetSnippets;
use yew::prelude::*;

use super::use_session;
use crate::browser::copy_text;
use crate::engine::use_call_after;
use crate::icon::Icon;

#[derive(PartialEq, Properties)]
pub struct CodeProps {
    pub serial: u32,
    /// Whether the session holds the form that is on show. If not, the code is of an earlier one.
    pub is_current: bool,
}

#[component]
pub fn CodeView(props: &CodeProps) -> Html {
    let (session, copied) = (use_session(), use_state_eq(|| None::<(String, bool)>));
    let answer = use_call_after(props.serial, props.is_current.then_some(GetSnippets { session }));
    let is_stale = !props.is_current || answer.failure.is_some();
    let copy = Callback::from({
        let copied = copied.setter();
        move |code: String| {
            let copied = copied.clone();
            yew::platform::spawn_local(async move { copied.set(Some((code.clone(), copy_text(&code).await))) });
        }
    });
    let card = |JsonSnippet { library, code, note }: &JsonSnippet| {
        let label = match &*copied {
            Some((text, worked)) if Some(text) == code.as_ref() => {
                if *worked {
                    "Copied"
                } else {
                    "Select it to copy"
                }
            }
            _ => "Copy",
        };
        html! {
            <section aria-label={library.clone()}>
                <div class="sf-snippet-head">
                    <h2>{ library }</h2>
                    if let Some(code) = code.clone() {
                        <button type="button" class="btn btn-sm sf-tool" disabled={is_stale} onclick={copy.reform(move |_| code.clone())}>
                            { Icon::Copy.view() }{ label }
                        </button>
                    }
                </div>
                if let Some(code) = code {
                    <pre>{ code }</pre>
                } else {
                    <p>{ format!("stepfold knows no equivalent call in {library} for these inputs.") }</p>
                }
                if let Some(note) = note {
                    <p class="sf-difference">{ Icon::Warning.view() }{ " " }{ note }</p>
                }
            </section>
        }
    };
    if is_stale && answer.reply.is_none() {
        return html! { <p class="sf-show-empty">{ "The code appears when every field is valid." }</p> };
    }
    html! { <div class="sf-snippets">{ for answer.reply.iter().flat_map(|reply| &reply.snippets).map(card) }</div> }
}
