//! The stored documents as Your work, Lessons and Rewrite's rule files use them.

use std::collections::HashMap;

use serde_json::json;
use stepfold_protocol::rewriting::SetSource;
use web_sys::File;
use yew::prelude::*;

use super::state::{self, Work};
use super::store::{Action, Record};
use super::{Documents, Origin, Summary, js};
use crate::browser::download;
use crate::shell::Route;

const SUFFIX: &str = ".stepfold.json";

/// The site's documents. The component is drawn again when their list changes. A widget has none.
#[hook]
pub fn use_documents() -> Option<Documents> {
    use_context::<(Documents, u32)>().map(|(documents, _)| documents)
}

pub(super) fn rule_file(SetSource { name, text }: SetSource) -> Record {
    let state = json!({ "name": name, "text": text.unwrap_or_default() });
    let mut record = Record::new(Work { workspace: Route::Check, state, step: 0 }, &name);
    record.summary.is_rule_file = true;
    record
}

impl Documents {
    /// The newest first.
    pub fn list(&self) -> Vec<Summary> {
        let mut summaries = Vec::from_iter(self.store().listed().into_iter().cloned());
        summaries.sort_by(|a, b| b.modified.total_cmp(&a.modified));
        summaries
    }

    pub fn shown_revision(&self) -> Option<String> {
        self.store().shown().map(|record| record.summary.revision)
    }

    pub async fn open(&self, summary: Summary) -> Result<(), String> {
        self.command(Action::OpenStored(self.fetch(summary).await?));
        Ok(())
    }

    pub fn rename(&self, revision: String, name: String) {
        self.apply(Action::Rename { revision, name });
    }

    pub async fn copy(&self, summary: Summary) -> Result<(), String> {
        let mut record = self.fetch(summary).await?;
        record.summary.id.clear();
        record.summary.name.push_str(" (copy)");
        record.summary.is_named = true;
        self.apply(Action::Add(record));
        Ok(())
    }

    pub fn delete(&self, revision: String) {
        self.apply(Action::Delete { revision });
    }

    /// Downloads a whole document, with its files as they were dropped.
    pub async fn save(&self, summary: Summary) -> Result<(), String> {
        let name = crate::browser::file_stem(&summary.name).unwrap_or_else(|| summary.workspace.key().to_owned());
        let mut work = self.fetch(summary).await?.work().ok_or("This document is damaged.")?;
        let mut encoded = HashMap::new();
        for (id, _) in state::files_in(&mut work.state) {
            encoded.insert(id.clone(), js::text_of(js::file_as_base64(&id)).await?);
        }
        // A file that was too large to keep leaves only its name.
        state::for_each_source(&mut work.state, "blob", &mut |source| {
            if let Some(Some(base64)) = source["blob"].as_str().and_then(|id| encoded.get(id)) {
                source.insert("base64".to_owned(), base64.as_str().into());
                source.remove("blob");
            }
        });
        Documents::download(&name, &work);
        Ok(())
    }

    pub fn download(name: &str, work: &Work) {
        download(&format!("{name}{SUFFIX}"), "application/json", js::to_file_text(work.into()).as_bytes());
    }

    pub fn open_saved_file(&self, file: File) {
        self.spawn(async move |documents| {
            let text = js::text_of(file.text()).await.map(Option::unwrap_or_default);
            match text.and_then(|text| js::from_file_text(&text).map_err(js::message_of)).map(js::work_in) {
                Ok(Some(work)) => {
                    documents.command(Action::Open(documents.detached(work), Origin::File(String::new())))
                }
                refusal => documents.notify(refusal.err()),
            }
        });
    }

    pub fn rule_files(&self) -> Vec<Summary> {
        self.list().into_iter().filter(|summary| summary.is_rule_file).collect()
    }

    /// The oldest first.
    pub async fn read_rule_files(&self) -> Vec<SetSource> {
        let mut sets = Vec::new();
        for summary in self.rule_files().into_iter().rev() {
            let record = self.fetch(summary).await;
            sets.extend(record.ok().and_then(|record| serde_json::from_str::<SetSource>(&record.content).ok()));
        }
        sets
    }

    /// Each takes the place of an earlier file of its name, unless the user has edited that.
    pub fn add_rule_files(&self, sets: Vec<SetSource>) {
        let earlier = self.rule_files();
        for set in sets {
            let replaced = earlier.iter().filter(|old| old.name == set.name && old.id == old.revision);
            replaced.for_each(|old| self.delete(old.revision.clone()));
            self.apply(Action::Add(rule_file(set)));
        }
    }

    pub fn delete_rule_files(&self) {
        self.spawn(async |documents| {
            documents.refresh().await;
            documents.rule_files().into_iter().for_each(|file| documents.delete(file.revision));
        });
    }
}
