//! The Rust face of `www/js/documents.js`.

use js_sys::Promise;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use super::state::Work;
use crate::browser::Pending;
use crate::engine::Engine;
use crate::shell::Route;

#[wasm_bindgen(raw_module = "../js/documents.js")]
extern "C" {
    #[wasm_bindgen(js_name = currentAction)]
    pub fn current_action() -> u32;

    #[wasm_bindgen(js_name = listSummaries)]
    pub fn list_summaries() -> Promise;

    #[wasm_bindgen(js_name = readContent)]
    pub fn read_content(revision: &str) -> Promise;

    #[wasm_bindgen(js_name = writeRevision)]
    pub fn write_revision(revision: &str, summary: &str, content: Option<&str>, replaced: Vec<String>) -> Promise;

    #[wasm_bindgen(js_name = deleteRevisions)]
    pub fn delete_revisions(revisions: Vec<String>) -> Promise;

    #[wasm_bindgen(js_name = isPersistent)]
    pub fn is_persistent() -> Promise;

    #[wasm_bindgen(js_name = watchOtherTabs)]
    pub fn watch_other_tabs(listener: JsValue);

    #[wasm_bindgen(js_name = siteKey)]
    pub fn site_key(name: &str) -> String;

    #[wasm_bindgen(js_name = readSnapshot)]
    pub fn read_snapshot() -> Option<String>;

    #[wasm_bindgen(js_name = writeSnapshot)]
    pub fn write_snapshot(text: &str);

    #[wasm_bindgen(js_name = readEntry)]
    pub fn read_entry() -> Option<String>;

    #[wasm_bindgen(js_name = writeEntry)]
    pub fn write_entry(entry: &str, fragment: Option<&str>, is_new: bool);

    #[wasm_bindgen(js_name = holdFile)]
    pub fn hold_file(engine: &Engine, id: &str);

    #[wasm_bindgen(js_name = addFile)]
    pub fn add_file(id: &str, base64: &str) -> bool;

    #[wasm_bindgen(js_name = isTooLarge)]
    pub fn is_too_large(id: &str) -> bool;

    #[wasm_bindgen(js_name = fileAsBase64)]
    pub fn file_as_base64(id: &str) -> Promise;

    #[wasm_bindgen(js_name = readOldSlots)]
    pub fn read_old_slots() -> Promise;

    #[wasm_bindgen(js_name = deleteOldSlots)]
    pub fn delete_old_slots() -> Promise;

    /// The `Work` of `www/js/documents/format.js`.
    pub type JsWork;

    #[wasm_bindgen(method, getter)]
    fn workspace(this: &JsWork) -> String;

    #[wasm_bindgen(method, getter)]
    fn state(this: &JsWork) -> String;

    #[wasm_bindgen(method, getter)]
    fn step(this: &JsWork) -> f64;

    #[wasm_bindgen(js_name = workOf)]
    fn work_of(workspace: &str, state: &str, step: f64) -> JsWork;

    #[wasm_bindgen(js_name = fromLink)]
    pub fn from_link(link: &str) -> Promise;

    #[wasm_bindgen(js_name = toFragment)]
    pub fn to_fragment(work: JsWork) -> Promise;

    #[wasm_bindgen(js_name = fromFileText, catch)]
    pub fn from_file_text(text: &str) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(js_name = toFileText)]
    pub fn to_file_text(work: JsWork) -> String;

    #[wasm_bindgen(js_name = saveAsPage)]
    pub fn save_as_page(work: JsWork) -> Promise;

    #[wasm_bindgen(js_name = embedCode)]
    pub fn embed_code(work: JsWork, choices: &str, engine: &Engine) -> Promise;
}

impl From<&Work> for JsWork {
    fn from(work: &Work) -> JsWork {
        work_of(work.workspace.key(), &work.state.to_string(), work.step as f64)
    }
}

/// `None` if there is no work in `value`.
pub fn work_in(value: JsValue) -> Option<Work> {
    let work: JsWork = value.is_object().then(|| value.unchecked_into())?;
    let state = serde_json::from_str(&work.state()).ok()?;
    Some(Work { workspace: Route::from_key(&work.workspace()), state, step: work.step() as u64 })
}

pub fn message_of(error: JsValue) -> String {
    error.dyn_into::<js_sys::Error>().map(|error| error.message().into()).unwrap_or_default()
}

/// What a promise came to, or its error's message.
pub async fn settled(promise: Promise) -> Result<JsValue, String> {
    let _pending = Pending::begin();
    JsFuture::from(promise).await.map_err(message_of)
}

/// [`settled`] for a promise of text, which may come to nothing.
pub async fn text_of(promise: Promise) -> Result<Option<String>, String> {
    Ok(settled(promise).await?.as_string())
}
