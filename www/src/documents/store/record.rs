//! One revision of a document, as storage holds it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::documents::state::{self, Work};
use crate::shell::Route;

/// All of a revision but its content.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub id: String,
    /// Empty until the document is first stored. It equals `id` in one that was stored as it came.
    pub revision: String,
    pub workspace: Route,
    pub name: String,
    /// Otherwise the name follows the content.
    pub is_named: bool,
    /// In milliseconds since 1970.
    pub modified: f64,
    /// Whether Rewrite offers it under Add rules.
    pub is_rule_file: bool,
    /// The blobs that its content names. `www/js/documents/storage.js` stores them too.
    pub files: Vec<String>,
    pub place: Value,
    pub step: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub summary: Summary,
    pub content: String,
}

impl Record {
    /// An empty `name` is taken from the content.
    pub fn new(Work { workspace, state, step }: Work, name: &str) -> Record {
        let (content, place) = state::split(workspace, state);
        let is_named = !name.is_empty();
        Record {
            summary: Summary { workspace, name: name.to_owned(), is_named, place, step, ..Summary::default() },
            content,
        }
    }

    pub fn work(&self) -> Option<Work> {
        let Summary { workspace, step, ref place, .. } = self.summary;
        Some(Work { workspace, state: state::join(&self.content, place)?, step })
    }
}
