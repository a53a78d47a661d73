//! Copies or saves the result, and the picture.

use std::rc::Rc;

use stepfold::api::reduce::{Export, ExportFormat, Frame, PanelFrame};
use stepfold::ops::Panel;
use wasm_bindgen::prelude::wasm_bindgen;
use wasm_bindgen_futures::JsFuture;
use web_sys::Element;
use yew::prelude::*;

use super::use_session;
use crate::browser::{copy_text, download};
use crate::engine::{Client, use_engine};
use crate::icon::Icon;
use crate::menu::Menu;

#[wasm_bindgen(raw_module = "../js/reduce.js")]
extern "C" {
    #[wasm_bindgen(js_name = savePicture)]
    fn save_picture(element: &Element, name: &str) -> js_sys::Promise;
}

#[derive(Clone, Copy)]
enum Job {
    Copy(usize, ExportFormat),
    Save(usize, ExportFormat),
    /// By the file's extension.
    Picture(&'static str),
}

#[derive(PartialEq, Properties)]
pub struct SaveProps {
    pub frame: Rc<Frame>,
    pub scene: NodeRef,
}

#[component]
pub fn SaveMenu(SaveProps { frame, scene }: &SaveProps) -> Html {
    let (engine, session, outcome) = (use_engine(), use_session(), use_state_eq(String::new));
    use_effect_with((*outcome).clone(), {
        let outcome = outcome.setter();
        move |_| {
            let timer = gloo::timers::callback::Timeout::new(4000, move || outcome.set(String::new()));
            move || drop(timer)
        }
    });
    let start = Callback::from({
        let (name, scene, outcome) = (frame.op.clone(), scene.clone(), outcome.setter());
        move |job| {
            let (engine, name, scene, outcome) = (engine.clone(), name.clone(), scene.clone(), outcome.clone());
            let session = session.clone();
            yew::platform::spawn_local(async move {
                outcome.set(perform(job, &engine, &session, &name, &scene).await.unwrap_or_else(|refusal| refusal));
            });
        }
    });
    let item = |job: Job, words: &str| {
        html! { <button type="button" class="dropdown-item" onclick={start.reform(move |_| job)}>{ words }</button> }
    };
    let output = |panel: &PanelFrame| {
        let Panel::Output(at) = panel.panel else { return Html::default() };
        html! {
            <>
                <div class="dropdown-header sf-eyebrow">{ &panel.symbol }</div>
                { item(Job::Copy(at, ExportFormat::Text), "Copy as text") }
                { item(Job::Copy(at, ExportFormat::Csv), "Copy as CSV") }
                { item(Job::Save(at, ExportFormat::Text), "Save as text") }
                { item(Job::Save(at, ExportFormat::Csv), "Save as CSV") }
                { item(Job::Save(at, ExportFormat::Npy), "Save as .npy") }
            </>
        }
    };
    html! {
        <div class="sf-save">
            <span role="status">{ &*outcome }</span>
            <Menu class="btn btn-sm sf-tool" label={html! { <>{ Icon::Download.view() }{ "Save" }</> }}>
                { for frame.panels.iter().map(output) }
                <div class="dropdown-header sf-eyebrow">{ "picture" }</div>
                { item(Job::Picture("svg"), "Save as SVG") }
                { item(Job::Picture("png"), "Save as PNG") }
            </Menu>
        </div>
    }
}

/// Says what was done, or why it was not.
async fn perform(job: Job, engine: &Client, session: &str, op: &str, scene: &NodeRef) -> Result<String, String> {
    let export = async |output, format| {
        let exported = engine.call(Export { session: session.to_owned(), output, format }).await;
        exported
            .map(|reply| reply.bytes())
            .map_err(|failure| failure.errors.into_iter().map(|each| each.message).collect::<String>())
    };
    match job {
        Job::Copy(output, format) => match copy_text(&String::from_utf8_lossy(&export(output, format).await?)).await {
            true => Ok("Copied.".to_owned()),
            false => Err("The browser does not allow copying here. Save a file instead.".to_owned()),
        },
        Job::Save(output, format) => {
            let (extension, media_type) = match format {
                ExportFormat::Text => ("txt", "text/plain"),
                ExportFormat::Csv => ("csv", "text/csv"),
                ExportFormat::Npy => ("npy", "application/octet-stream"),
            };
            download(&format!("{op}.{extension}"), media_type, &export(output, format).await?);
            Ok(String::new())
        }
        Job::Picture(extension) => {
            let scene = scene.cast::<Element>().ok_or("There is no picture yet.")?;
            let saving = JsFuture::from(save_picture(&scene, &format!("{op}.{extension}"))).await;
            saving.map(|_| String::new()).map_err(|_| "The browser could not draw the picture. Try SVG.".to_owned())
        }
    }
}
