//! What leaves the browser in a link, a tag or a shared file: the values on show, and nothing behind them.

use serde::Deserialize;
use serde_json::{Value, json};
use stepfold_protocol::Failure;
use stepfold_protocol::reduce::{Data, Form, ShareForm};
use stepfold_protocol::trace::ShareInputs;

use super::state::{self, Work};
use super::{Documents, js};
use crate::engine::Client;
use crate::shell::Route;

/// The most bytes of a file's values that are tried for a link. More would not pack small enough.
pub const LINK_LIMIT: usize = 1 << 20;
/// Shorter base64 stays in the state, where each request repeats it.
const LONGEST_INLINE: usize = 1 << 14;
const TOO_LARGE_FOR_LINK: &str = "This is too large for a link. Save it as a file, and share that.";

#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    /// Gets the page as it is.
    Anyone,
    /// Gets a lesson from its start, as it was written. Any other work is the same as for anyone.
    Learners,
}

pub(super) fn too_large(file_name: &str) -> String {
    format!("{file_name} is over 48 MiB, which is too large to keep or share.")
}

fn messages(failure: Failure) -> String {
    failure.errors.into_iter().map(|each| each.message).collect()
}

impl Documents {
    pub fn engine(&self) -> Client {
        self.0.engine.borrow().clone().expect("the site starts its documents before it shows anything")
    }

    /// The work on show, for others to see. `None` while the workspace is still finding out what that is.
    pub async fn shared(&self, audience: Audience, most_bytes: usize) -> Result<Option<Work>, String> {
        let Some(mut work) = self.store().shown().and_then(|record| record.work()) else { return Ok(None) };
        let view = work.state.get("view").cloned();
        match work.workspace {
            Route::Reduce => work.state = self.shared_form(work.state, most_bytes).await?,
            Route::Trace | Route::Rewrite => {
                let shown = self.screen().shown.iter().find(|(route, _)| *route == self.route()).cloned();
                let Some((_, shown)) = shown else { return Ok(None) };
                work.state = self.with_shared_inputs(shown, most_bytes).await?;
            }
            Route::Lessons => return Ok(Some(shared_lesson(work, audience))),
            Route::Check | Route::Front => {}
        }
        if let (Some(view), Some(fields)) = (view, work.state.as_object_mut()) {
            fields.insert("view".to_owned(), view);
        }
        Ok(Some(work))
    }

    /// A form has no field for the ops that the user has left, so going through one drops them.
    async fn shared_form(&self, state: Value, most_bytes: usize) -> Result<Value, String> {
        let mut form = Form::deserialize(&state).map_err(|error| error.to_string())?;
        let mut has_files = false;
        for input in &form.inputs {
            let Data::File(source) = &input.data else { continue };
            if source.blob.as_deref().is_some_and(js::is_too_large) {
                return Err(too_large(source.name.as_deref().unwrap_or_default()));
            }
            has_files = true;
        }
        if has_files {
            let session = self.pane(Route::Reduce).map(|pane| format!("{}/reduce", pane.name)).unwrap_or_default();
            let reply = self.engine().call(ShareForm { session, form, most_bytes }).await;
            form = reply.map_err(messages)?.form.ok_or(TOO_LARGE_FOR_LINK)?;
        }
        serde_json::to_value(form).map_err(|error| error.to_string())
    }

    /// Each of Trace's input files gives way to the one tensor that was read from it.
    async fn with_shared_inputs(&self, mut state: Value, most_bytes: usize) -> Result<Value, String> {
        let mut inputs = state["inputs"].as_object().into_iter().flat_map(|inputs| inputs.values());
        if inputs.any(|input| input["file"].is_object()) {
            let session = self.pane(self.route()).map(|pane| format!("{}/trace", pane.name)).unwrap_or_default();
            let reply = self.engine().call(ShareInputs { session, most_bytes }).await.map_err(messages)?;
            let shared = reply.inputs.ok_or(TOO_LARGE_FOR_LINK)?;
            for (name, input) in state["inputs"].as_object_mut().into_iter().flatten() {
                if input["file"].is_object() {
                    *input = json!({ "file": shared.iter().find(|each| each.0 == *name).map(|each| &each.1) });
                }
            }
        }
        Ok(state)
    }

    /// The part of a link from its `#`.
    pub(super) async fn fragment(&self, audience: Audience) -> Result<Option<String>, String> {
        let Some(work) = self.shared(audience, LINK_LIMIT).await? else { return Ok(None) };
        let fragment = js::text_of(js::to_fragment((&work).into())).await?;
        Ok(Some(fragment.ok_or(TOO_LARGE_FOR_LINK)?))
    }

    pub async fn link(&self, audience: Audience) -> Result<Option<String>, String> {
        let address = gloo::utils::window().location().href().unwrap_or_default();
        let page = address.split('#').next().unwrap_or_default();
        Ok(self.fragment(audience).await?.map(|fragment| format!("{page}{fragment}")))
    }

    /// Work from a link or a saved file, with its larger files as blobs.
    pub(super) fn detached(&self, mut work: Work) -> Work {
        state::for_each_source(&mut work.state, "base64", &mut |source| {
            let Some(base64) = source["base64"].as_str().filter(|text| text.len() > LONGEST_INLINE) else { return };
            let id = self.0.store.borrow_mut().fresh_name();
            if js::add_file(&id, base64) {
                source.remove("base64");
                source.insert("blob".to_owned(), id.into());
            }
        });
        work
    }
}

/// The user's own lesson travels only while it is the one on show, and the list of lessons carries none.
fn shared_lesson(mut work: Work, audience: Audience) -> Work {
    let Some(fields) = work.state.as_object_mut() else { return work };
    let is_built_in = fields.get("lesson").is_some_and(Value::is_string);
    if is_built_in {
        fields.insert("text".to_owned(), Value::Null);
    }
    let has_lesson = is_built_in || work.state["text"].is_string();
    if !has_lesson || work.state["mode"] == "index" {
        return Work { state: json!({ "mode": "index" }), step: 0, ..work };
    }
    match audience {
        Audience::Anyone => work,
        Audience::Learners => {
            let state = json!({
                "mode": "play",
                "lesson": work.state["lesson"],
                "text": work.state["text"],
                "seed": 0,
                "predictions": [],
                "continued": 0,
            });
            Work { state, step: 0, ..work }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shared(state: Value, audience: Audience) -> Value {
        shared_lesson(Work { workspace: Route::Lessons, state, step: 1 }, audience).state
    }

    #[test]
    fn a_draft_travels_only_while_it_is_on_show() {
        for state in [json!({"mode": "index", "text": "draft"}), json!({"lesson": "nan", "text": "draft"})] {
            assert!(!shared(state, Audience::Anyone).to_string().contains("draft"));
        }
        assert_eq!(shared(json!({"mode": "edit", "text": "draft"}), Audience::Anyone)["text"], "draft");
    }

    #[test]
    fn learners_start_at_the_top_of_the_lesson_as_written() {
        let state = json!({"mode": "edit", "text": "a", "seed": 3, "predictions": ["1"], "examples": {"2": {}}});
        let start = json!({"mode": "play", "lesson": null, "text": "a", "seed": 0, "predictions": [], "continued": 0});
        assert_eq!(shared(state, Audience::Learners), start);
    }
}
