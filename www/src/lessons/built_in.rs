//! The lessons that come with the site. They are files, fetched on first use.

use serde::Deserialize;
use stepfold_protocol::Failure;
use stepfold_protocol::lessons::{Entry, LessonFile, ListLessons};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use crate::engine::Client;

#[wasm_bindgen(raw_module = "../js/browser.js")]
extern "C" {
    #[wasm_bindgen(js_name = lessonFiles)]
    fn lesson_files() -> js_sys::Promise;
}

#[derive(Deserialize)]
struct Files {
    lessons: Vec<LessonFile>,
    template: String,
}

#[derive(PartialEq)]
pub struct BuiltInLessons {
    pub lessons: Vec<Entry>,
    /// What a new lesson starts as.
    pub template: String,
}

impl BuiltInLessons {
    pub async fn load(client: &Client) -> Result<BuiltInLessons, Failure> {
        let json = JsFuture::from(lesson_files()).await.ok().and_then(|json| json.as_string());
        let files: Files = json.and_then(|json| serde_json::from_str(&json).ok()).ok_or_else(|| {
            Failure::new("The lessons could not be fetched. Check the connection, and reload the page.")
        })?;
        let catalog = client.call(ListLessons { files: files.lessons }).await?;
        Ok(BuiltInLessons { lessons: catalog.lessons, template: files.template })
    }
}
