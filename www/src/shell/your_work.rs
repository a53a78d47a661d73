//! The list of the user's documents.

use wasm_bindgen::JsValue;
use web_sys::{HtmlElement, HtmlInputElement};
use yew::platform::spawn_local;
use yew::prelude::*;

use super::dialog::{Dialog, OverlayProps, use_awaited};
use super::share::OpenSavedFile;
use crate::browser::focus_soon;
use crate::documents::{Documents, NOT_KEPT, Summary, js, use_documents};

#[component]
pub fn YourWork(props: &OverlayProps) -> Html {
    let documents = use_documents().unwrap_or_else(|| props.documents.clone());
    let problem = use_state_eq(|| None::<String>);
    let is_persistent = use_awaited(documents.clone(), async |documents| {
        documents.refresh().await;
        js::settled(js::is_persistent()).await.is_ok_and(|answer| answer.is_truthy())
    });
    let onproblem = use_callback(problem.setter(), |text, problem| problem.set(text));
    let shown = documents.shown_revision();
    let rows = |summaries: Vec<Summary>| {
        html! {
            <ul class="sf-documents">
                for summary in summaries {
                    <Row key={summary.revision.clone()} is_shown={shown.as_ref() == Some(&summary.revision)}
                        summary={summary.clone()} documents={documents.clone()} onproblem={&onproblem} onopened={&props.onclose} />
                }
            </ul>
        }
    };
    let (rule_files, work): (Vec<_>, Vec<_>) = documents.list().into_iter().partition(|summary| summary.is_rule_file);
    let is_failing = documents.screen().is_storage_failing;
    html! {
        <Dialog title="Your work" class="sf-your-work" onclose={&props.onclose}>
            if is_failing { <p class="alert alert-warning">{ NOT_KEPT }</p> }
            <div role="alert">{ problem.as_ref().map(|problem| html! { <p class="alert alert-warning">{ problem }</p> }) }</div>
            if work.is_empty() && is_persistent.is_none() {
                <p class="sf-no-documents">{ "Looking for your work…" }</p>
            } else if work.is_empty() {
                <p class="sf-no-documents">{ "Nothing yet. Change an example, or open a file, and it is kept here." }</p>
            } else {
                { rows(work) }
            }
            if !rule_files.is_empty() {
                <h3 class="sf-eyebrow">{ "Rule files" }</h3>
                { rows(rule_files) }
            }
            <div class="sf-dialog-foot">
                <OpenSavedFile documents={documents.clone()} onopen={&props.onclose} />
                if !is_failing {
                    <small>{ if is_persistent == Some(true) {
                        "All this stays in this browser until you delete it or clear the site's data."
                    } else {
                        "All this is in this browser only, which may clear it, as a private window does. Save what matters."
                    } }</small>
                }
            </div>
        </Dialog>
    }
}

#[derive(PartialEq, Properties)]
struct RowProps {
    documents: Documents,
    summary: Summary,
    is_shown: bool,
    onproblem: Callback<Option<String>>,
    onopened: Callback<()>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Listed,
    Renaming,
    Deleting,
}

#[derive(Clone, Copy)]
enum Command {
    Open,
    Copy,
    Save,
}

#[component]
fn Row(RowProps { documents, summary, is_shown, onproblem, onopened }: &RowProps) -> Html {
    let mode = use_state_eq(|| Mode::Listed);
    let focus = use_node_ref();
    let was_busy = use_mut_ref(|| false);
    use_effect_with((*mode, focus.clone()), move |(mode, focus)| {
        let is_busy = *mode != Mode::Listed;
        if was_busy.replace(is_busy) || is_busy {
            focus.cast::<HtmlElement>().map(|element| element.focus());
        }
        if *mode == Mode::Renaming {
            focus.cast::<HtmlInputElement>().inspect(|input| input.select());
        }
    });
    let enter = |next: Mode| {
        let mode = mode.setter();
        Callback::from(move |_| mode.set(next))
    };
    let run = |command: Command| {
        let held = (documents.clone(), summary.clone(), onproblem.clone(), onopened.clone());
        Callback::from(move |_| {
            let (documents, summary, onproblem, onopened) = held.clone();
            spawn_local(async move {
                let outcome = match command {
                    Command::Open => documents.open(summary).await.map(|()| onopened.emit(())),
                    Command::Copy => documents.copy(summary).await,
                    Command::Save => documents.save(summary).await,
                };
                onproblem.emit(outcome.err());
            });
        })
    };
    let rename = {
        let documents = documents.clone();
        let revision = summary.revision.clone();
        let field = focus.clone();
        let mode = mode.setter();
        move |event: SubmitEvent| {
            event.prevent_default();
            let name = field.cast::<HtmlInputElement>().map(|input| input.value()).unwrap_or_default();
            if !name.trim().is_empty() {
                documents.rename(revision.clone(), name.trim().to_owned());
            }
            mode.set(Mode::Listed);
        }
    };
    let delete = {
        let documents = documents.clone();
        let revision = summary.revision.clone();
        move |_| {
            documents.delete(revision.clone());
            focus_soon(".sf-your-work .sf-dialog-head button");
        }
    };
    let cancel = enter(Mode::Listed);
    // Without this, Escape would close the dialog.
    let onkeydown = {
        let mode = mode.clone();
        move |event: KeyboardEvent| {
            if event.key() == "Escape" && *mode != Mode::Listed {
                event.prevent_default();
                mode.set(Mode::Listed);
            }
        }
    };
    let name = &summary.name;
    let tool = |label: &str, onclick: Callback<MouseEvent>| {
        html! { <button type="button" class="btn btn-sm sf-tool" aria-label={format!("{label} {name}")} {onclick}>{ label }</button> }
    };
    let content = match *mode {
        Mode::Listed => html! {
            <>
                <button key="open" ref={focus} type="button" class="sf-document" onclick={run(Command::Open)}>
                    <b>{ name }</b>
                    <small>
                        { summary.workspace.name() }{ " · " }{ date(summary.modified) }
                        if *is_shown { <span class="sf-document-open">{ " · open now" }</span> }
                    </small>
                </button>
                <div key="tools" class="sf-document-tools">
                    { tool("Rename", enter(Mode::Renaming)) }
                    { tool("Copy", run(Command::Copy)) }
                    { tool("Save", run(Command::Save)) }
                    { tool("Delete", enter(Mode::Deleting)) }
                </div>
            </>
        },
        Mode::Renaming => html! {
            <form onsubmit={rename}>
                <input ref={focus} class="form-control" aria-label="Name" maxlength="200" value={name.clone()} />
                <button type="submit" class="btn btn-sm btn-primary">{ "Rename" }</button>
                <button type="button" class="btn btn-sm btn-outline-secondary" onclick={cancel}>{ "Cancel" }</button>
            </form>
        },
        Mode::Deleting => html! {
            <div class="sf-document-question" role="group" aria-label={format!("Delete {name}?")}>
                <span><b>{ name }</b><small>{ "Deleting cannot be undone." }</small></span>
                <button type="button" class="btn btn-sm btn-danger" onclick={delete}>{ "Delete for good" }</button>
                <button ref={focus} type="button" class="btn btn-sm btn-outline-secondary" onclick={cancel}>{ "Keep" }</button>
            </div>
        },
    };
    html! { <li aria-current={is_shown.then_some("true")} {onkeydown}>{ content }</li> }
}

fn date(milliseconds: f64) -> String {
    let style = js_sys::JSON::parse(r#"{"dateStyle": "medium", "timeStyle": "short"}"#).unwrap_or_default();
    js_sys::Date::new(&JsValue::from(milliseconds)).to_locale_string("default", &style).into()
}
