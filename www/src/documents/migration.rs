//! Moves what format 1 stored, one slot for each kind of work, into documents.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::pin::Pin;

use serde_json::{Value, json};

use super::library::rule_file;
use super::state::Work;
use super::store::{Action, Record};
use super::{Documents, js};
use crate::shell::Route;

pub fn migrate(documents: Documents) -> Pin<Box<dyn Future<Output = ()>>> {
    Box::pin(async move {
        let slots = js::text_of(js::read_old_slots()).await.ok().flatten().unwrap_or_default();
        let slots: Vec<(String, String)> = serde_json::from_str(&slots).unwrap_or_default();
        if slots.is_empty() {
            return;
        }
        let mut ids = Vec::new();
        for mut record in slots.iter().flat_map(|(key, text)| records_in(&documents, key, text)) {
            // The same work may be in several slots, and several tabs may be moving it.
            record.summary.id = id_of(&record);
            if !ids.contains(&record.summary.id) {
                ids.push(record.summary.id.clone());
                documents.apply(Action::Add(record));
            }
        }
        // Storage answers in order, so by now it has taken or refused them all.
        let Ok(stored) = js::settled(js::list_summaries()).await else { return };
        let stored = Vec::from_iter(js_sys::Array::from(&stored).iter().filter_map(|text| text.as_string()));
        if ids.iter().all(|id| stored.iter().any(|summary| summary.contains(id))) {
            js::settled(js::delete_old_slots()).await.ok();
        }
    })
}

fn id_of(record: &Record) -> String {
    let mut hasher = DefaultHasher::new();
    (record.summary.workspace.key(), record.summary.is_rule_file, &record.content).hash(&mut hasher);
    record.summary.place["lesson"].as_str().hash(&mut hasher);
    format!("moved-{:x}", hasher.finish())
}

fn records_in(documents: &Documents, key: &str, text: &str) -> Vec<Record> {
    let works = match key {
        "stepfold-rule-files" => {
            return serde_json::from_str::<Vec<_>>(text).unwrap_or_default().into_iter().map(rule_file).collect();
        }
        "stepfold-written-lessons" => {
            let texts: Vec<Value> = serde_json::from_str(text).unwrap_or_default();
            texts.iter().rev().map(own_lesson).collect()
        }
        "stepfold-rewrite-set-aside" => {
            let state = serde_json::from_str(text).ok().filter(Value::is_object);
            Vec::from_iter(state.map(|state| Work { workspace: Route::Rewrite, state, step: 0 }))
        }
        _ => js::from_file_text(text).ok().and_then(js::work_in).map(apart).unwrap_or_default(),
    };
    works.into_iter().map(|work| Record::new(documents.detached(work), "")).collect()
}

fn own_lesson(text: &Value) -> Work {
    Work { workspace: Route::Lessons, state: json!({ "mode": "edit", "text": text }), step: 0 }
}

/// The slot of Lessons could hold two things: the user's own text, and a built-in lesson that they had started.
fn apart(mut work: Work) -> Vec<Work> {
    if work.workspace != Route::Lessons {
        return vec![work];
    }
    if !work.state["lesson"].is_string() {
        return Vec::from_iter(work.state["text"].is_string().then_some(work));
    }
    let text = work.state["text"].take();
    work.state["mode"] = "play".into();
    let is_started = work.state["predictions"][0].is_string() || work.state["examples"].is_object();
    text.is_string().then(|| own_lesson(&text)).into_iter().chain(is_started.then_some(work)).collect()
}
