//! The Share dialog: the work as a link, as a file to open here, or as a web page that stands alone.

use crate::lessons::BuiltInLessons;
use stepfold_protocol::lessons::OpenLesson;
use yew::prelude::*;

use super::Route;
use super::dialog::{Copyable, Dialog, OverlayProps, QrCode, use_awaited, use_link};
use crate::browser::picked_files;
use crate::documents::{Audience, Documents, js};
use crate::icon::Icon;

const MOST_FILE_BYTES: usize = 48 << 20;
const NOT_YET: &str = "The engine is still reading this. Try again in a moment.";

#[component]
pub fn ShareDialog(props: &OverlayProps) -> Html {
    let link = use_link(props, Audience::Anyone);
    let refusal = use_state_eq(|| None::<String>);
    let for_learners = use_awaited(props.documents.clone(), link_for_learners).and_then(Result::transpose);
    let for_learners = for_learners.filter(|fresh| link.is_some() && Some(fresh) != link.as_ref());
    let traced = props.documents.work_on_show().filter(|work| work.workspace == Route::Trace);
    let model = traced.and_then(|work| Some(work.state["file"]["name"].as_str()?.to_owned()));
    let save = {
        let documents = props.documents.clone();
        let refusal = refusal.setter();
        move |_| {
            let documents = documents.clone();
            let refusal = refusal.clone();
            yew::platform::spawn_local(async move { refusal.set(save_shown(&documents).await.err()) });
        }
    };
    let is_making_page = use_state_eq(|| false);
    let save_page = {
        let documents = props.documents.clone();
        let refusal = refusal.setter();
        let is_making_page = is_making_page.setter();
        move |_| {
            let documents = documents.clone();
            let refusal = refusal.clone();
            let is_making_page = is_making_page.clone();
            is_making_page.set(true);
            yew::platform::spawn_local(async move {
                refusal.set(save_as_page(&documents).await.err());
                is_making_page.set(false);
            });
        }
    };
    html! {
        <Dialog title="Share" onclose={&props.onclose}>
            { match for_learners {
                Some(Ok(link)) => html! {
                    <div class="sf-learners-link">
                        <p><b>{ "For learners: " }</b>{ "this link starts the lesson afresh, with its answers hidden." }</p>
                        <div class="sf-link-and-code">
                            <Copyable label="For learners" text={link.clone()} rows=3 />
                            <QrCode {link} />
                        </div>
                    </div>
                },
                Some(Err(reason)) => html! { <p class="alert alert-warning">{ reason }</p> },
                None => Html::default(),
            } }
            { match link {
                Some(Ok(link)) => html! {
                    <>
                        <p>{ "This link holds what you see, at this step, and no more. Nothing is uploaded." }</p>
                        if let Some(name) = &model {
                            <p>{ format!("It only names {name} and the files that go with it. Send those too.") }</p>
                        }
                        <div class="sf-link-and-code">
                            <Copyable label="Link" text={link.clone()} rows=5 />
                            <QrCode {link} />
                        </div>
                    </>
                },
                Some(Err(reason)) => html! { <p class="alert alert-warning">{ reason }</p> },
                None => html! { <p role="status">{ "Making the link…" }</p> },
            } }
            <div class="sf-dialog-foot">
                <button type="button" class="btn btn-outline-secondary" onclick={save}>
                    { Icon::Download.view() }{ " Save to a file" }
                </button>
                <button type="button" class="btn btn-outline-secondary" onclick={(!*is_making_page).then_some(save_page)}
                    title="One file that opens in any browser, with no host and no network">
                    { Icon::Download.view() }{ " Save as a web page" }
                </button>
                <OpenSavedFile documents={props.documents.clone()} onopen={&props.onclose} />
                if *is_making_page { <span role="status">{ "Making the page…" }</span> }
                <span role="alert">{ (*refusal).clone() }</span>
            </div>
        </Dialog>
    }
}

async fn save_shown(documents: &Documents) -> Result<(), String> {
    let work = documents.shared(Audience::Anyone, MOST_FILE_BYTES).await?;
    let work = work.ok_or(NOT_YET)?;
    Documents::download(work.workspace.key(), &work);
    Ok(())
}

/// A lesson starts afresh there, since the page is for a class.
async fn save_as_page(documents: &Documents) -> Result<(), String> {
    let work = documents.shared(Audience::Learners, MOST_FILE_BYTES).await?.ok_or(NOT_YET)?;
    js::settled(js::save_as_page((&work).into())).await.map(drop)
}

/// `None` unless a lesson is open. A class is not sent to one that cannot be played.
async fn link_for_learners(documents: Documents) -> Result<Option<String>, String> {
    if documents.route() != Route::Lessons {
        return Ok(None);
    }
    let work = documents.shared(Audience::Learners, 0).await?;
    let Some(state) = work.map(|work| work.state).filter(|state| state["mode"] == "play") else { return Ok(None) };
    let engine = documents.engine();
    if let Some(text) = state["text"].as_str() {
        if let Err(failure) =
            engine.call(OpenLesson { text: text.to_owned(), seed: 0, library: None, is_thorough: true }).await
        {
            let first = failure.errors.into_iter().next().unwrap_or_default();
            let place = first.line.map(|line| format!("Line {line}: ")).unwrap_or_default();
            return Err(format!("There is no link for learners until the lesson is mended. {place}{}", first.message));
        }
    } else if let Ok(catalog) = BuiltInLessons::load(&engine).await
        && catalog.lessons.iter().all(|entry| state["lesson"] != entry.id)
    {
        return Err("There is no link for learners, since no lesson has this name.".to_owned());
    }
    documents.link(Audience::Learners).await
}

#[derive(PartialEq, Properties)]
pub struct OpenSavedFileProps {
    pub documents: Documents,
    pub onopen: Callback<()>,
}

#[component]
pub fn OpenSavedFile(OpenSavedFileProps { documents, onopen }: &OpenSavedFileProps) -> Html {
    let documents = documents.clone();
    let onchange = onopen.reform(move |event| {
        picked_files(&event).into_iter().take(1).for_each(|file| documents.open_saved_file(file));
    });
    html! {
        <label class="btn btn-outline-secondary sf-file-button">
            { Icon::Upload.view() }{ " Open a saved file" }
            <input type="file" class="visually-hidden" accept=".json" {onchange} />
        </label>
    }
}
