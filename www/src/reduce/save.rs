//! Copies or saves the result and the inputs.

use std::rc::Rc;

use stepfold_base::picture::Panel;
use stepfold_protocol::reduce::{ExportFormat, Frame, PanelFrame, Save};
use yew::prelude::*;

use super::use_session;
use crate::browser::{copy_text, download_array};
use crate::engine::{Client, use_engine};
use crate::icon::Icon;
use crate::menu::Menu;

#[derive(Clone)]
enum Job {
    Copy(Panel, ExportFormat),
    /// Under this name, with the format's extension.
    Save(Panel, ExportFormat, String),
}

#[derive(PartialEq, Properties)]
pub struct SaveProps {
    pub frame: Rc<Frame>,
    /// In both cases the frame is of an earlier input, and must not be handed over.
    pub is_invalid: bool,
    pub is_pending: bool,
}

#[component]
pub fn SaveMenu(&SaveProps { ref frame, is_invalid, is_pending }: &SaveProps) -> Html {
    let (engine, session, outcome) = (use_engine(), use_session(), use_state_eq(String::new));
    use_effect_with((*outcome).clone(), {
        let outcome = outcome.setter();
        move |_| {
            let timer = gloo::timers::callback::Timeout::new(4000, move || outcome.set(String::new()));
            move || drop(timer)
        }
    });
    let start = Callback::from({
        let outcome = outcome.setter();
        move |job| {
            let engine = engine.clone();
            let outcome = outcome.clone();
            let session = session.clone();
            // The same words again must get their full time.
            outcome.set(String::new());
            yew::platform::spawn_local(async move {
                outcome.set(perform(job, &engine, &session).await.unwrap_or_else(|refusal| refusal));
            });
        }
    });
    let item = |job: Job, words: &str| {
        html! {
            <button type="button" class="dropdown-item" disabled={is_invalid || is_pending}
                onclick={start.reform(move |_| job.clone())}>{ words }</button>
        }
    };
    let of_kind = |wanted: fn(&Panel) -> bool| frame.panels.iter().filter(move |each| wanted(&each.panel));
    let save = |each: &PanelFrame, format| Job::Save(each.panel, format, each.symbol.clone());
    let output = |each: &PanelFrame| {
        html! {
            <>
                <div class="dropdown-header sf-eyebrow">{ &each.symbol }</div>
                { item(Job::Copy(each.panel, ExportFormat::Text), "Copy as text") }
                { item(Job::Copy(each.panel, ExportFormat::Csv), "Copy as CSV") }
                { item(save(each, ExportFormat::Text), "Save as text") }
                { item(save(each, ExportFormat::Csv), "Save as CSV") }
                { item(save(each, ExportFormat::Npy), "Save as .npy") }
            </>
        }
    };
    let input = |each: &PanelFrame| item(save(each, ExportFormat::Npy), &format!("Save {}.npy", each.symbol));
    html! {
        <div class="sf-save">
            <span role="status">{ &*outcome }</span>
            <Menu class="btn btn-sm sf-tool" label={html! { <>{ Icon::Download.view() }{ "Save" }</> }}>
                if is_invalid {
                    <p class="sf-save-refusal">{ "There is nothing to save until every field is valid." }</p>
                }
                { for of_kind(|each| matches!(each, Panel::Output(_))).map(output) }
                <div class="dropdown-header sf-eyebrow">{ "inputs" }</div>
                { for of_kind(|each| matches!(each, Panel::Input(_))).map(input) }
            </Menu>
        </div>
    }
}

/// Says what was done, or why it was not.
async fn perform(job: Job, engine: &Client, session: &str) -> Result<String, String> {
    let export = async |panel, format| {
        let to = format!("{session}/saved");
        let saved = engine.call(Save { session: session.to_owned(), panel, format, to: to.clone() }).await;
        let bytes = match saved {
            Ok(_) => engine.take_blob(&to).await,
            Err(failure) => Err(failure),
        };
        bytes.map_err(|failure| failure.errors.into_iter().map(|each| each.message).collect::<String>())
    };
    match job {
        Job::Copy(panel, format) => {
            match copy_text(&String::from_utf8_lossy(&export(panel, format).await?.to_vec())).await {
                true => Ok("Copied.".to_owned()),
                false => Err("The browser does not allow copying here. Save a file instead.".to_owned()),
            }
        }
        Job::Save(panel, format, name) => {
            let (extension, media_type) = match format {
                ExportFormat::Text => ("txt", "text/plain"),
                ExportFormat::Csv => ("csv", "text/csv"),
                ExportFormat::Npy => ("npy", "application/octet-stream"),
            };
            download_array(&format!("{name}.{extension}"), media_type, &export(panel, format).await?);
            Ok(String::new())
        }
    }
}
