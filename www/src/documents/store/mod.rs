//! The rules for one tab's documents, with no browser in them: actions go in, and effects come out.
//!
//! Each edit stores a new revision under a new key, and deletes the revision that it came from. No write depends on
//! a read, so two tabs that edit one document cannot overwrite each other: each leaves a revision of its own.

mod record;
mod visit;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::record::{Record, Summary};
#[cfg(test)]
pub use self::visit::Entry;
pub use self::visit::Visit;

use super::history::{Direction, History};
use super::state::{self, Work};
use crate::shell::Route;

/// A reload reads longer content from the browser's database, since a tab's own storage is small.
const LONGEST_IN_SNAPSHOT: usize = 200_000;

/// A document in this tab's memory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Document {
    /// What this tab knows it by, which stays when a conflict gives it another id.
    key: String,
    summary: Summary,
    history: History,
    /// Whether storage has yet to confirm its revision.
    is_pending: bool,
    /// The revisions that go when that one is stored.
    replaces: Vec<String>,
}

impl Document {
    /// What is typed on the front page is kept as a document of Trace's.
    fn record(&self) -> Record {
        let mut summary = self.summary.clone();
        if summary.workspace == Route::Front {
            summary.workspace = Route::Trace;
        }
        Record { summary, content: self.history.present.clone() }
    }

    fn state(&self) -> Option<Value> {
        state::join(&self.history.present, &self.summary.place)
    }

    /// Whether a snapshot left its content out.
    fn is_hollow(&self) -> bool {
        self.history.present.is_empty() && !self.summary.revision.is_empty()
    }

    fn write(&self) -> Effect {
        Effect::Write { record: self.record(), replaces: self.replaces.clone() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Status {
    #[default]
    Unmounted,
    /// Its first report only spells out the state that it was given, and is no edit.
    Opening,
    Ready,
}

/// Which document a workspace shows.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Pane {
    workspace: Route,
    key: String,
    #[serde(skip)]
    status: Status,
}

/// Where work comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// An example, a link or another workspace. It is stored once it is edited.
    Example,
    /// The user's own file, which is stored at once. An empty name is taken from the content.
    File(String),
}

#[derive(Clone, Debug)]
pub enum Action {
    /// With the revision that [`DocumentStore::needed_for`] named.
    Visit(Visit, Option<Record>),
    /// Opens work as another document, in a new mounting of its workspace.
    Open(Work, Origin),
    /// [`Action::Open`], in the mounted workspace that asks for it.
    Load(Work, Origin),
    OpenStored(Record),
    /// A workspace's state, with the number of the user's action that led to it.
    State(Route, Value, u32),
    Step(Route, u64),
    Go(Direction),
    /// Stores a document without opening it. It gets an id unless it has one.
    Add(Record),
    Rename {
        revision: String,
        name: String,
    },
    Delete {
        revision: String,
    },
    /// All that storage holds.
    Listed(Vec<Summary>),
    Written {
        revision: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Without a state, the workspace starts on its first example.
    Mount {
        workspace: Route,
        state: Option<Value>,
        step: u64,
    },
    /// Gives a mounted workspace an earlier state, or another document's.
    Restore {
        workspace: Route,
        state: Value,
        is_other: bool,
    },
    /// Adds an entry to the browser's history.
    Push,
    /// All at once, or not at all.
    Write {
        record: Record,
        replaces: Vec<String>,
    },
    Rename(Summary),
    Delete(Vec<String>),
    /// Another tab has edited the same document.
    Forked,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DocumentStore {
    /// The workspace on show.
    pub route: Route,
    documents: Vec<Document>,
    panes: Vec<Pane>,
    /// The keys of deleted documents, which Back must not bring back from their addresses.
    deleted: Vec<String>,
    #[serde(skip)]
    stored: Vec<Summary>,
    /// No other tab, and no earlier visit, has the same.
    #[serde(skip)]
    prefix: String,
    #[serde(skip)]
    names_given: u64,
    #[serde(skip)]
    effects: Vec<Effect>,
}

impl DocumentStore {
    /// Starts a new store, or one that was deserialised. It repeats the writes that may not have arrived.
    pub fn start(&mut self, prefix: String) -> Vec<Effect> {
        self.prefix = prefix;
        self.documents.iter().filter(|document| document.is_pending).map(Document::write).collect()
    }

    /// What a reload starts from.
    pub fn snapshot(&self) -> DocumentStore {
        let is_needed = |each: &&Document| each.is_pending || self.panes.iter().any(|pane| pane.key == each.key);
        let brief = |document: &Document| {
            let fits = document.history.present.len() <= LONGEST_IN_SNAPSHOT;
            (fits || !document.summary.revision.is_empty()).then(|| Document {
                key: document.key.clone(),
                summary: document.summary.clone(),
                history: History::starting_at(if fits { document.history.present.clone() } else { String::new() }),
                is_pending: document.is_pending && fits,
                replaces: document.replaces.clone(),
            })
        };
        DocumentStore {
            documents: self.documents.iter().filter(is_needed).filter_map(brief).collect(),
            panes: self.panes.clone(),
            deleted: self.deleted.clone(),
            ..DocumentStore::default()
        }
    }

    /// A name that nothing else has, in any tab.
    pub fn fresh_name(&mut self) -> String {
        self.names_given += 1;
        format!("{}-{}", self.prefix, self.names_given)
    }

    /// The user's documents, in no order. Those that storage has refused are there too.
    pub fn listed(&self) -> Vec<&Summary> {
        let pending = || self.documents.iter().filter(|document| document.is_pending);
        let is_superseded = |revision: &String| {
            pending().any(|each| each.summary.revision == *revision || each.replaces.contains(revision))
        };
        let stored = self.stored.iter().filter(|summary| !is_superseded(&summary.revision));
        stored.chain(pending().map(|document| &document.summary)).collect()
    }

    /// A revision, if this tab has it in memory.
    pub fn record(&self, revision: &str) -> Option<Record> {
        let document = self.documents.iter().find(|each| each.summary.revision == revision && !each.is_hollow())?;
        let mut record = document.record();
        if let Some(stored) = self.stored(revision) {
            record.summary.name.clone_from(&stored.name);
        }
        Some(record)
    }

    /// The document on show.
    pub fn shown(&self) -> Option<Record> {
        self.shown_document().map(Document::record)
    }

    /// The history of the document on show, while that can be edited.
    pub fn history(&self) -> Option<&History> {
        let is_ready = self.status(self.route) == Status::Ready;
        let document = self.shown_document()?;
        (is_ready && state::is_editing(self.route, &document.summary.place)).then_some(&document.history)
    }

    /// `now` is in milliseconds since 1970.
    pub fn apply(&mut self, action: Action, now: f64) -> Vec<Effect> {
        match action {
            Action::Visit(visit, fetched) => self.visit(visit, fetched),
            Action::Open(work, origin) => {
                let at = self.open(work, origin, now);
                self.show(at, false);
            }
            Action::Load(work, origin) => {
                let at = self.open(work, origin, now);
                self.show(at, true);
            }
            Action::OpenStored(record) => self.open_stored(record),
            Action::State(workspace, state, action) => self.hear(workspace, state, action, now),
            Action::Step(workspace, step) => {
                if let Some(at) = self.position_in(workspace) {
                    self.documents[at].summary.step = step;
                }
            }
            Action::Go(direction) => self.go(direction, now),
            Action::Add(record) => {
                let at = self.insert(record);
                self.store_as_it_came(at, now);
            }
            Action::Rename { revision, name } => self.rename(&revision, &name),
            Action::Delete { revision } => self.delete(revision),
            Action::Listed(stored) => self.stored = stored,
            Action::Written { revision } => self.confirm(&revision),
        }
        std::mem::take(&mut self.effects)
    }

    fn stored(&self, revision: &str) -> Option<&Summary> {
        self.stored.iter().find(|summary| summary.revision == revision)
    }

    fn status(&self, workspace: Route) -> Status {
        self.panes.iter().find(|pane| pane.workspace == workspace).map_or(Status::Unmounted, |pane| pane.status)
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.documents.iter().position(|document| document.key == key)
    }

    fn position_in(&self, workspace: Route) -> Option<usize> {
        self.position(&self.panes.iter().find(|pane| pane.workspace == workspace)?.key)
    }

    fn shown_document(&self) -> Option<&Document> {
        Some(&self.documents[self.position_in(self.route)?])
    }

    fn is_mounted(&self, at: usize) -> bool {
        self.panes.iter().any(|pane| pane.key == self.documents[at].key && pane.status != Status::Unmounted)
    }

    /// Whether storage no longer has the document as this tab knows it, and the tab has nothing new to store.
    fn is_outdated(&self, document: &Document) -> bool {
        !document.is_pending && self.stored(&document.summary.revision).is_none()
    }

    fn insert(&mut self, Record { mut summary, content }: Record) -> usize {
        let key = self.fresh_name();
        if summary.id.is_empty() {
            summary.id.clone_from(&key);
        }
        self.documents.push(Document { key, summary, history: History::starting_at(content), ..Document::default() });
        self.documents.len() - 1
    }

    fn example(&mut self, workspace: Route) -> usize {
        self.insert(Record { summary: Summary { workspace, ..Summary::default() }, content: String::new() })
    }

    fn open(&mut self, work: Work, origin: Origin, now: f64) -> usize {
        let Origin::File(name) = origin else { return self.insert(Record::new(work, "")) };
        let at = self.insert(Record::new(work, &name));
        self.store_as_it_came(at, now);
        at
    }

    fn show(&mut self, at: usize, is_in_place: bool) {
        let workspace = self.documents[at].summary.workspace;
        match self.documents[at].state().filter(|_| is_in_place) {
            Some(state) => {
                self.assign(at, Status::Ready);
                self.effects.push(Effect::Restore { workspace, state, is_other: true });
            }
            None => self.mount(at),
        }
        self.route = workspace;
        self.effects.push(Effect::Push);
    }

    fn assign(&mut self, at: usize, status: Status) {
        let Document { key, summary, .. } = &self.documents[at];
        self.panes.retain(|pane| pane.workspace != summary.workspace);
        self.panes.push(Pane { workspace: summary.workspace, key: key.clone(), status });
    }

    fn mount(&mut self, at: usize) {
        self.assign(at, Status::Opening);
        let document = &self.documents[at];
        let Summary { workspace, step, .. } = document.summary;
        self.effects.push(Effect::Mount { workspace, state: document.state(), step });
    }

    fn hear(&mut self, workspace: Route, state: Value, action: u32, now: f64) {
        let Some(at) = self.position_in(workspace) else { return };
        let is_opening = self.status(workspace) == Status::Opening;
        let (content, place) = state::split(workspace, state);
        let Document { summary, history, .. } = &mut self.documents[at];
        let is_turned = state::page(&content, &place) != state::page(&history.present, &summary.place);
        summary.place = place;
        if is_opening {
            history.present = content;
            return self.assign(at, Status::Ready);
        }
        if history.record(content, action) {
            self.store_edit(at, now);
        }
        if is_turned && workspace == self.route {
            self.effects.push(Effect::Push);
        }
    }

    fn go(&mut self, direction: Direction, now: f64) {
        let Some(at) = self.history().and(self.position_in(self.route)) else { return };
        if self.documents[at].history.go(direction)
            && let Some(state) = self.documents[at].state()
        {
            self.effects.push(Effect::Restore { workspace: self.route, state, is_other: false });
            self.store_edit(at, now);
        }
    }

    fn store_as_it_came(&mut self, at: usize, now: f64) {
        let id = self.documents[at].summary.id.clone();
        self.store(at, id, now);
    }

    fn store_edit(&mut self, at: usize, now: f64) {
        let revision = self.fresh_name();
        let Document { summary, replaces, .. } = &mut self.documents[at];
        if !summary.revision.is_empty() {
            replaces.push(summary.revision.clone());
        }
        // Another tab may have renamed it.
        if let Some(stored) = self.stored.iter().find(|stored| stored.revision == summary.revision) {
            summary.name.clone_from(&stored.name);
            summary.is_named = stored.is_named;
        }
        if self.stored.iter().any(|other| other.id == summary.id && !replaces.contains(&other.revision)) {
            summary.id = format!("{revision}-fork");
            summary.name.push_str(" (other version)");
            self.effects.push(Effect::Forked);
        }
        self.store(at, revision, now);
    }

    fn store(&mut self, at: usize, revision: String, now: f64) {
        let document = &mut self.documents[at];
        let mut state = document.state().unwrap_or_default();
        let summary = &mut document.summary;
        if !summary.is_named {
            summary.name = state::title(summary.workspace, &state);
        }
        summary.files = state::files_in(&mut state).into_iter().map(|(id, _)| id).collect();
        summary.revision = revision;
        summary.modified = now;
        document.is_pending = true;
        self.effects.push(document.write());
    }

    fn confirm(&mut self, revision: &str) {
        for document in self.documents.iter_mut().filter(|each| each.is_pending && each.summary.revision == revision) {
            let replaced = std::mem::take(&mut document.replaces);
            self.stored.retain(|stored| stored.revision != revision && !replaced.contains(&stored.revision));
            self.stored.push(document.record().summary);
            document.is_pending = false;
        }
    }

    fn rename(&mut self, revision: &str, name: &str) {
        let open = self.documents.iter_mut().map(|document| &mut document.summary);
        let mut renamed = None;
        for summary in open.chain(&mut self.stored).filter(|summary| summary.revision == revision) {
            name.clone_into(&mut summary.name);
            summary.is_named = true;
            renamed = Some(summary.clone());
        }
        self.effects.extend(renamed.map(Effect::Rename));
    }

    fn delete(&mut self, revision: String) {
        let id = self.stored(&revision).map(|summary| summary.id.clone());
        let mut revisions = vec![revision];
        loop {
            let holds = |each: &Document| {
                each.summary.revision == revisions[0]
                    || (Some(&each.summary.id) == id.as_ref() && self.is_outdated(each))
            };
            let Some(at) = self.documents.iter().position(holds) else { break };
            if self.is_mounted(at) {
                let example = self.example(self.documents[at].summary.workspace);
                self.mount(example);
            }
            let document = self.documents.remove(at);
            revisions.extend(document.replaces);
            self.deleted.push(document.key);
        }
        self.stored.retain(|stored| !revisions.contains(&stored.revision));
        self.effects.push(Effect::Delete(revisions));
    }
}
