//! Which document an address or an item of the list leads to.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Document, DocumentStore, Record, Summary};
use crate::documents::history::History;
use crate::documents::state::{self, Work};
use crate::shell::Route;

/// What an entry of the browser's history remembers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    key: String,
    id: String,
    place: Value,
}

/// An arrival at an address: by a link, a reload, Back or Forward.
#[derive(Clone, Debug)]
pub struct Visit {
    pub workspace: Route,
    pub entry: Option<Entry>,
    pub link: Option<Work>,
}

enum Target<'a> {
    Open(usize),
    Stored(&'a Summary),
    Link,
    Example,
}

impl DocumentStore {
    pub fn entry(&self) -> Option<Entry> {
        let Document { key, summary, .. } = self.shown_document()?;
        Some(Entry { key: key.clone(), id: summary.id.clone(), place: summary.place.clone() })
    }

    /// The revision to read from storage for a visit.
    pub fn needed_for(&self, visit: &Visit) -> Option<Summary> {
        if let Target::Stored(summary) = self.target(visit) { Some(summary.clone()) } else { None }
    }

    fn newest(&self, suits: &dyn Fn(&Summary) -> bool) -> Option<&Summary> {
        self.stored.iter().filter(|summary| suits(summary)).max_by(|a, b| a.modified.total_cmp(&b.modified))
    }

    fn target(&self, Visit { workspace, entry, link }: &Visit) -> Target<'_> {
        let with_id = |id: &str| self.newest(&|summary| summary.id == id && summary.workspace == *workspace);
        // What is on the screen stays. Anything else catches up with the other tabs.
        let resumed = |at: usize| {
            let document = &self.documents[at];
            if document.is_hollow() {
                return self.stored(&document.summary.revision).or(with_id(&document.summary.id)).map(Target::Stored);
            }
            let newer = with_id(&document.summary.id).filter(|_| self.is_outdated(document) && !self.is_mounted(at));
            Some(newer.map_or(Target::Open(at), Target::Stored))
        };
        let remembered = |entry: &Entry| {
            let at = self.position(&entry.key).filter(|&at| self.documents[at].summary.workspace == *workspace);
            at.and_then(resumed).or_else(|| with_id(&entry.id).map(Target::Stored))
        };
        let is_deleted = entry.as_ref().is_some_and(|entry| self.deleted.contains(&entry.key));
        // Lessons opens on its list, which has the user's own.
        let is_resumable = |summary: &Summary| {
            summary.workspace == *workspace && *workspace != Route::Lessons && !summary.is_rule_file
        };
        (entry.as_ref().and_then(remembered))
            .or_else(|| (link.is_some() && !is_deleted).then_some(Target::Link))
            .or_else(|| self.position_in(*workspace).and_then(resumed))
            .or_else(|| self.newest(&is_resumable).map(Target::Stored))
            .unwrap_or(Target::Example)
    }

    pub(super) fn visit(&mut self, visit: Visit, fetched: Option<Record>) {
        let workspace = visit.workspace;
        let at = match (self.target(&visit), fetched, visit.link) {
            (Target::Open(at), ..) => at,
            (Target::Stored(_), Some(record), _) => self.take_in(record, workspace),
            (Target::Link | Target::Stored(_), _, Some(work)) => self.insert(Record::new(work, "")),
            _ => self.example(workspace),
        };
        let Document { key, summary, history, .. } = &mut self.documents[at];
        let is_elsewhere = |entry: &Entry| {
            entry.key == *key
                && state::page(&history.present, &entry.place) != state::page(&history.present, &summary.place)
        };
        let earlier = visit.entry.filter(is_elsewhere);
        if let Some(earlier) = &earlier {
            summary.place = state::turned(&history.present, &summary.place, &earlier.place);
        }
        self.route = workspace;
        if earlier.is_some() || !self.is_mounted(at) {
            self.mount(at);
        }
    }

    /// The document that holds a stored revision, for a workspace to show. Trace takes the front page's away from it.
    fn take_in(&mut self, record: Record, workspace: Route) -> usize {
        let at = self.holder_of(record);
        let Document { key, summary, .. } = &mut self.documents[at];
        if std::mem::replace(&mut summary.workspace, workspace) != workspace {
            self.panes.retain(|pane| pane.key != *key);
        }
        at
    }

    /// A document that this tab knows in an older form is brought up to date.
    fn holder_of(&mut self, record: Record) -> usize {
        let Summary { id, revision, .. } = &record.summary;
        let holds = |each: &Document| each.summary.revision == *revision || each.replaces.contains(revision);
        if let Some(at) = self.documents.iter().position(|each| holds(each) && !each.is_hollow()) {
            return at;
        }
        let is_older = |each: &Document| holds(each) || (each.summary.id == *id && self.is_outdated(each));
        let Some(at) = self.documents.iter().position(is_older) else { return self.insert(record) };
        let document = &mut self.documents[at];
        document.summary =
            Summary { place: document.summary.place.take(), step: document.summary.step, ..record.summary };
        document.history = History::starting_at(record.content);
        document.replaces.clear();
        self.panes.retain(|pane| pane.key != document.key);
        at
    }

    pub(super) fn open_stored(&mut self, record: Record) {
        let stored_place = self.stored(&record.summary.revision).map(|stored| stored.place.clone());
        let workspace = record.summary.workspace;
        let at = self.take_in(record, workspace);
        let Document { summary, history, .. } = &mut self.documents[at];
        // The user may have gone on from the document's lesson to the list, or to another.
        let is_own = state::has_own_lesson(&history.present);
        let home = if is_own { serde_json::json!({ "mode": "edit" }) } else { stored_place.unwrap_or_default() };
        let is_on_it =
            state::page(&history.present, &summary.place).is_some_and(|(_, lesson)| lesson == home["lesson"]);
        if summary.workspace == Route::Lessons && !is_on_it {
            summary.place = home;
        } else if summary.workspace == self.route && self.is_mounted(at) {
            return;
        }
        self.show(at, false);
    }
}
