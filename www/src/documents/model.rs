//! A seeded model of a browser with several tabs, in which no sequence of actions may lose an edit.
//!
//! Each edit adds a new number to its document's text. Storage must hold every number until the user takes it away.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::{Value, json};
use stepfold_base::random::Random;

use super::history::Direction;
use super::state::Work;
use super::store::{Action, DocumentStore, Effect, Entry, Origin, Record, Visit};
use crate::shell::Route;

const WORKSPACES: [Route; 3] = [Route::Reduce, Route::Check, Route::Lessons];

#[derive(Clone, Default)]
struct Address {
    workspace: Route,
    entry: Option<Entry>,
    link: Option<Work>,
}

#[derive(Clone, Default)]
struct Tab {
    store: DocumentStore,
    /// The state of each mounted workspace.
    screens: BTreeMap<&'static str, Value>,
    history: Vec<Address>,
    at: usize,
    /// Sent to storage, and not yet carried out.
    writes: VecDeque<Effect>,
}

impl Tab {
    fn screen(&self) -> Value {
        self.screens[self.store.route.key()].clone()
    }
}

#[derive(Default)]
struct Browser {
    tabs: Vec<Tab>,
    storage: BTreeMap<String, Record>,
    /// The edits that the user has neither undone nor deleted.
    owed: BTreeSet<u32>,
    clock: u32,
    writes_sent: usize,
    forks: usize,
}

fn edits_in(state: &Value) -> BTreeSet<u32> {
    state["text"].as_str().unwrap_or_default().split(' ').filter_map(|word| word.parse().ok()).collect()
}

fn example(workspace: Route) -> Work {
    let state = if workspace == Route::Lessons { json!({"text": "a", "mode": "edit"}) } else { json!({"text": "a"}) };
    Work { workspace, state, step: 0 }
}

impl Browser {
    fn tick(&mut self) -> u32 {
        self.clock += 1;
        self.clock
    }

    fn apply(&mut self, tab: usize, action: Action) {
        let now = self.tick();
        let effects = self.tabs[tab].store.apply(action, now.into());
        self.perform(tab, effects);
    }

    fn perform(&mut self, at: usize, effects: Vec<Effect>) {
        let mut given = Vec::new();
        let tab = &mut self.tabs[at];
        for effect in effects {
            match effect {
                Effect::Mount { workspace, state, .. } => {
                    let mut state = state.unwrap_or(example(workspace).state);
                    // A workspace spells out the defaults that it was not given.
                    if workspace != Route::Lessons {
                        state["default"] = true.into();
                    }
                    given.push((workspace, state));
                }
                Effect::Restore { workspace, state, .. } => given.push((workspace, state)),
                Effect::Push => {
                    tab.history.truncate(tab.at + 1);
                    tab.history.push(Address { workspace: tab.store.route, entry: tab.store.entry(), link: None });
                    tab.at += 1;
                }
                Effect::Forked => self.forks += 1,
                write => {
                    self.writes_sent += 1;
                    tab.writes.push_back(write);
                }
            }
        }
        given.into_iter().for_each(|(workspace, state)| self.report(at, workspace, state));
    }

    fn report(&mut self, tab: usize, workspace: Route, state: Value) {
        self.tabs[tab].screens.insert(workspace.key(), state.clone());
        let action = self.tick();
        self.apply(tab, Action::State(workspace, state, action));
    }

    /// Storage carries out a tab's oldest write. Returns the revision to confirm.
    fn commit(&mut self, tab: usize) -> Option<String> {
        match self.tabs[tab].writes.pop_front()? {
            Effect::Write { record, replaces } => {
                let revision = record.summary.revision.clone();
                self.storage.insert(revision.clone(), record);
                self.storage.retain(|revision, _| !replaces.contains(revision));
                return Some(revision);
            }
            Effect::Delete(revisions) => self.storage.retain(|revision, _| !revisions.contains(revision)),
            Effect::Rename(summary) => {
                if let Some(record) = self.storage.get_mut(&summary.revision) {
                    record.summary = summary;
                }
            }
            other => panic!("{other:?} is no write"),
        }
        None
    }

    fn settle(&mut self, tab: usize) {
        while !self.tabs[tab].writes.is_empty() {
            if let Some(revision) = self.commit(tab) {
                self.apply(tab, Action::Written { revision });
            }
        }
    }

    /// A read waits for the tab's own writes.
    fn list(&mut self, tab: usize) {
        self.settle(tab);
        self.apply(tab, Action::Listed(self.storage.values().map(|record| record.summary.clone()).collect()));
    }

    fn arrive(&mut self, at: usize) {
        self.list(at);
        let tab = &self.tabs[at];
        let Address { workspace, entry, link } = tab.history[tab.at].clone();
        let visit = Visit { workspace, entry, link };
        let fetched = tab.store.needed_for(&visit).map(|summary| self.storage[&summary.revision].clone());
        self.apply(at, Action::Visit(visit, fetched));
        let tab = &mut self.tabs[at];
        tab.history[tab.at].entry = tab.store.entry();
    }

    fn navigate(&mut self, at: usize, workspace: Route, link: Option<Work>) {
        let tab = &mut self.tabs[at];
        tab.history.truncate(tab.at + 1);
        tab.history.push(Address { workspace, entry: None, link });
        tab.at = tab.history.len() - 1;
        self.arrive(at);
    }

    /// Starts the page anew from `saved`, as a reload, an update or a change of module does.
    fn restart(&mut self, at: usize, saved: &DocumentStore) {
        let prefix = format!("visit{}", self.tick());
        let tab = &mut self.tabs[at];
        tab.store = serde_json::from_str(&serde_json::to_string(saved).unwrap()).unwrap();
        tab.screens.clear();
        let effects = tab.store.start(prefix);
        self.perform(at, effects);
        self.arrive(at);
    }

    /// The writes under way may arrive unconfirmed, or edits among them may be lost with the page.
    fn reload(&mut self, tab: usize, loses_writes: bool) {
        if loses_writes {
            self.tabs[tab].writes.retain(|write| !matches!(write, Effect::Write { .. }));
        }
        while !self.tabs[tab].writes.is_empty() {
            self.commit(tab);
        }
        self.restart(tab, &self.tabs[tab].store.snapshot());
    }

    fn open_tab(&mut self, workspace: Route) {
        self.tabs.push(Tab { history: vec![Address { workspace, ..Address::default() }], ..Tab::default() });
        self.restart(self.tabs.len() - 1, &DocumentStore::default());
    }

    fn edit(&mut self, tab: usize) {
        let number = self.tick();
        let mut state = self.tabs[tab].screen();
        state["text"] = format!("{} {number}", state["text"].as_str().unwrap()).into();
        self.owed.insert(number);
        self.report(tab, self.tabs[tab].store.route, state);
    }

    fn stored(&mut self, tab: usize, roll: usize) -> Option<Record> {
        self.list(tab);
        self.storage.values().nth(roll % self.storage.len().max(1)).cloned()
    }

    /// Something that is no edit, and so must write nothing new.
    fn look(&mut self, tab: usize, kind: usize, roll: usize) {
        let workspace = WORKSPACES[roll % WORKSPACES.len()];
        let route = self.tabs[tab].store.route;
        match kind {
            0 => self.apply(tab, Action::Step(route, roll as u64)),
            1 => {
                let mut state = self.tabs[tab].screen();
                state["view"] = roll.into();
                self.report(tab, route, state);
            }
            2 => self.navigate(tab, workspace, None),
            3 => self.navigate(tab, workspace, Some(example(workspace))),
            4 => self.apply(tab, Action::Load(example(route), Origin::Example)),
            5 => self.apply(tab, Action::Open(example(workspace), Origin::Example)),
            6 | 7 => {
                let Tab { at, history, .. } = &mut self.tabs[tab];
                *at = if kind == 6 { at.saturating_sub(1) } else { (*at + 1).min(history.len() - 1) };
                self.arrive(tab);
            }
            8 => self.stored(tab, roll).into_iter().for_each(|record| self.apply(tab, Action::OpenStored(record))),
            9 if self.tabs.len() < 4 => self.open_tab(route),
            _ => {
                self.settle(tab);
                self.reload(tab, false);
            }
        }
    }

    fn act(&mut self, tab: usize, kind: usize, roll: usize) {
        match kind {
            0..=10 => {
                let before = self.writes_sent;
                self.look(tab, kind, roll);
                assert_eq!(self.writes_sent, before, "only an edit writes");
            }
            11..=17 => self.edit(tab),
            18 | 19 => {
                let before = edits_in(&self.tabs[tab].screen());
                self.apply(tab, Action::Go(if kind == 18 { Direction::Undo } else { Direction::Redo }));
                let after = edits_in(&self.tabs[tab].screen());
                assert!(before.symmetric_difference(&after).count() <= 1, "one entry is one action");
                self.owed.retain(|edit| !before.contains(edit) || after.contains(edit));
                self.owed.extend(after.difference(&before));
            }
            20 => self.reload(tab, roll.is_multiple_of(2)),
            // An update reloads every tab.
            21 => (0..self.tabs.len()).for_each(|tab| self.reload(tab, false)),
            22 => self.restart(tab, &self.tabs[tab].store.clone()),
            23 => self.apply(tab, Action::Load(example(self.tabs[tab].store.route), Origin::File("file".into()))),
            24 => {
                let Some(record) = self.stored(tab, roll) else { return };
                self.apply(tab, Action::Rename { revision: record.summary.revision, name: "mine".into() });
            }
            25 => {
                let Some(record) = self.stored(tab, roll) else { return };
                let deleted = edits_in(&record.work().unwrap().state);
                self.owed.retain(|edit| !deleted.contains(edit));
                self.apply(tab, Action::Delete { revision: record.summary.revision.clone() });
                self.settle(tab);
                assert!(!self.storage.contains_key(&record.summary.revision));
            }
            // A duplicated tab starts from the other's snapshot.
            26 if self.tabs.len() < 4 => {
                self.tabs.push(Tab { writes: VecDeque::new(), ..self.tabs[tab].clone() });
                self.reload(self.tabs.len() - 1, false);
            }
            27 if self.tabs.len() > 1 => {
                self.settle(tab);
                self.tabs.remove(tab);
            }
            28 => self.list(tab),
            _ => self.commit(tab).into_iter().for_each(|revision| self.apply(tab, Action::Written { revision })),
        }
    }

    /// Each edit is stored, or is on its way.
    fn lost(&self) -> Vec<u32> {
        let sent = self.tabs.iter().flat_map(|tab| &tab.writes);
        let sent = sent.filter_map(|write| if let Effect::Write { record, .. } = write { Some(record) } else { None });
        let safe = self.storage.values().chain(sent).flat_map(|record| edits_in(&record.work().unwrap().state));
        self.owed.difference(&safe.collect()).copied().collect()
    }
}

#[test]
fn no_sequence_of_actions_loses_an_edit() {
    let mut forks = 0;
    for seed in 0..200 {
        let mut random = Random::new(seed);
        let mut browser = Browser::default();
        browser.open_tab(Route::Reduce);
        for turn in 0..80 {
            let [tab, kind, roll] = [browser.tabs.len(), 32, 1000].map(|sides| (random.bits() % sides as u64) as usize);
            browser.act(tab, kind, roll);
            assert_eq!(browser.lost(), [0; 0], "seed {seed}, turn {turn}, action {kind}");
        }
        (0..browser.tabs.len()).for_each(|tab| browser.settle(tab));
        assert_eq!(browser.lost(), [0; 0], "seed {seed}, at the end");
        forks += browser.forks;
    }
    assert!(forks > 20, "the tabs should often edit one document");
}

#[test]
fn editing_in_one_tab_keeps_one_document_through_reloads() {
    let mut browser = Browser::default();
    browser.open_tab(Route::Reduce);
    for loses_writes in [false, true, false] {
        browser.edit(0);
        browser.edit(0);
        browser.reload(0, loses_writes);
    }
    assert_eq!((browser.storage.len(), edits_in(&browser.tabs[0].screen())), (1, browser.owed));
}

#[test]
fn two_tabs_that_edit_one_document_leave_two() {
    let mut browser = Browser::default();
    browser.open_tab(Route::Check);
    browser.edit(0);
    browser.settle(0);
    browser.open_tab(Route::Check);
    for tab in [1, 0, 1, 0] {
        browser.list(tab);
        browser.edit(tab);
        browser.settle(tab);
    }
    let ids = BTreeSet::from_iter(browser.storage.values().map(|record| &record.summary.id));
    assert_eq!((browser.storage.len(), ids.len(), browser.forks), (2, 2, 1));
}

#[test]
fn content_too_long_for_a_snapshot_comes_back_from_storage() {
    let mut browser = Browser::default();
    browser.open_tab(Route::Check);
    let state = json!({"text": "x".repeat(300_000), "default": true});
    browser.report(0, Route::Check, state.clone());
    assert!(serde_json::to_string(&browser.tabs[0].store.snapshot()).unwrap().len() < 1000);
    browser.reload(0, false);
    assert_eq!(browser.tabs[0].screen(), state);
}
