//! The Embed dialog: the HTML that puts this work in another page, with a live preview.

use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::wasm_bindgen;
use web_sys::HtmlInputElement;
use yew::prelude::*;

use super::Route;
use super::dialog::{Copyable, Dialog, OverlayProps, use_awaited};
use crate::documents::{Audience, Documents, LINK_LIMIT, js};
use crate::select::Select;

#[wasm_bindgen(raw_module = "../js/browser.js")]
extern "C" {
    #[wasm_bindgen(js_name = defineWidget)]
    fn define_widget();
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Start {
    #[default]
    First,
    Here,
    Last,
}

const STARTS: [(Start, &str); 3] =
    [(Start::First, "Start at the beginning"), (Start::Here, "Start at this step"), (Start::Last, "Start at the end")];

/// `www/js/documents/embed-code.js` makes an [`Embedding`] of these.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Choices {
    start: Start,
    player: bool,
    form: bool,
    tools: bool,
    autoplay: bool,
    hides_answer: bool,
    as_iframe: bool,
}

#[derive(Deserialize)]
struct Embedding {
    code: String,
    /// The element alone, with its values escaped.
    tag: String,
    notes: Vec<String>,
}

/// An [`Embedding`] as JSON text. A lesson starts afresh, in the variant that is being played.
async fn embedding_of(documents: &Documents, choices: Choices) -> Result<Option<String>, String> {
    let Some(mut work) = documents.shared(Audience::Learners, LINK_LIMIT).await? else { return Ok(None) };
    if work.workspace == Route::Lessons
        && let Some(shown) = documents.shared(Audience::Anyone, LINK_LIMIT).await?
        && shown.state["mode"] == "play"
    {
        work.state["seed"] = shown.state["seed"].clone();
    }
    let choices = serde_json::to_string(&choices).unwrap_or_default();
    js::text_of(js::embed_code((&work).into(), &choices, documents.engine().engine())).await
}

#[component]
pub fn EmbedDialog(props: &OverlayProps) -> Html {
    let (has_player, is_lesson) = (props.workspace.has_player(), props.workspace == Route::Lessons);
    let start = if has_player { Start::Here } else { Start::First };
    let choices = use_state_eq(|| Choices { start, player: true, ..Choices::default() });
    use_effect_with((), |()| define_widget());
    let now = *choices;
    let deps = (props.documents.clone(), now, props.link_edition);
    let embedding = use_awaited(deps, async |(documents, choices, _)| embedding_of(&documents, choices).await);
    let checkbox = |label: &str, slot: fn(&mut Choices) -> &mut bool| {
        let choices = choices.setter();
        let onchange = move |event: Event| {
            let mut next = now;
            *slot(&mut next) = event.target_unchecked_into::<HtmlInputElement>().checked();
            // Neither is any use from the last step.
            if (next.hides_answer && !now.hides_answer) || (next.autoplay && !now.autoplay) {
                next.start = Start::First;
            }
            choices.set(next);
        };
        html! { <label><input type="checkbox" class="form-check-input" checked={*slot(&mut { now })} {onchange} />{ " " }{ label }</label> }
    };
    let onstart = {
        let choices = choices.setter();
        move |at: usize| choices.set(Choices { start: STARTS[at].0, ..now })
    };
    let body = |Embedding { code, tag, notes }| {
        html! {
            <>
                <div class="sf-embed-choices">
                    if has_player || is_lesson {
                        <Select class="form-select-sm" name="Starting step" names={STARTS.map(|each| each.1.to_owned()).to_vec()}
                            at={STARTS.iter().position(|each| each.0 == now.start)} onchoose={onstart} />
                        { checkbox("Play at once", |choices| &mut choices.autoplay) }
                    }
                    if !is_lesson { { checkbox("Hide the answer until asked", |choices| &mut choices.hides_answer) } }
                    { checkbox("As an iframe, for sites that strip scripts", |choices| &mut choices.as_iframe) }
                </div>
                <div class="sf-embed-choices" role="group" aria-label="Controls to show">
                    <span class="sf-eyebrow" aria-hidden="true">{ "Show" }</span>
                    if has_player { { checkbox("Player", |choices| &mut choices.player) } }
                    if !is_lesson { { checkbox("Form", |choices| &mut choices.form) } }
                    { checkbox("Tabs and tools", |choices| &mut choices.tools) }
                </div>
                <Copyable label="HTML" text={code} rows=4 />
                for note in notes { <p class="sf-embed-note">{ note }</p> }
                <h3 class="sf-eyebrow">{ "Preview" }</h3>
                <div>{ Html::from_html_unchecked(tag.into()) }</div>
            </>
        }
    };
    let embedding = embedding
        .and_then(Result::transpose)
        .map(|text| serde_json::from_str(&text?).map_err(|error| error.to_string()));
    html! {
        <Dialog title="Embed" class="sf-wide-dialog" onclose={&props.onclose}>
            { embedding.map(|made| made.map_or_else(|reason: String| html! { <p class="alert alert-warning">{ reason }</p> }, body)) }
        </Dialog>
    }
}
