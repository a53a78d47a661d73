//! The user's documents. [`store`] has the rules, and [`Documents`] carries them out in the browser.

mod address;
pub mod history;
pub mod js;
mod library;
pub mod migration;
#[cfg(test)]
mod model;
mod owner;
mod sharing;
pub mod state;
mod store;

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

use gloo::events::EventListener;
use gloo::timers::callback::Timeout;
use serde_json::Value;
use wasm_bindgen::prelude::*;
use yew::platform::spawn_local;
use yew::prelude::*;

pub use self::library::use_documents;
pub use self::owner::{Owner, Ownership, Restored, use_ownership};
pub use self::sharing::{Audience, LINK_LIMIT};
pub use self::store::{Origin, Summary};

use self::history::Direction;
use self::state::Work;
use self::store::{Action, DocumentStore, Effect};
use crate::browser::Pending;
use crate::engine::Client;
use crate::host::{Report, Seek};
use crate::shell::Route;

pub const NOT_KEPT: &str = "This browser is not keeping your work. Save it as a file before you close this page.";
const FORKED: &str = "Another tab has changed this too. Both versions are in Your work.";

/// A workspace as the site shows it.
#[derive(Clone, PartialEq)]
pub struct Mounted {
    pub workspace: Route,
    /// Differs for each mounting, in any tab.
    pub name: AttrValue,
    pub state: Option<Rc<Value>>,
    pub seek: Option<Seek>,
    pub owner: Owner,
    pub report: Callback<Report>,
}

#[derive(Default)]
pub struct Screen {
    pub mounted: Vec<Mounted>,
    pub notice: Option<String>,
    /// Goes up when the address has caught up with the work, so that a link on show can be made afresh.
    pub link_edition: u32,
    /// Goes up when the list of documents may have changed.
    pub list_edition: u32,
    pub is_storage_failing: bool,
    /// The part of its document that a workspace shows, if it has said. It cannot while the engine is reading the program.
    shown: Vec<(Route, Value)>,
    /// Those that were given once, and are not repeated.
    warnings: Vec<String>,
    inherited_names: Vec<PaneName>,
}

/// What a workspace's sessions are kept under, for the next module to go on with.
type PaneName = (Route, String);

type Task = Box<dyn FnOnce(&Documents)>;

#[derive(Default)]
struct Shared {
    store: RefCell<DocumentStore>,
    screen: RefCell<Screen>,
    engine: RefCell<Option<Client>>,
    redraw: RefCell<Callback<()>>,
    /// Has the module with every workspace take over, and press the button that it is given the name of.
    load_whole: Option<js_sys::Function>,
    waiting: RefCell<Vec<Task>>,
    address_timer: RefCell<Option<Timeout>>,
    /// Goes up with each move to another entry of the history, so that slow work on an earlier one is dropped.
    moves: Cell<u32>,
    is_arriving: Cell<bool>,
}

#[derive(Clone)]
pub struct Documents(Rc<Shared>);

impl PartialEq for Documents {
    fn eq(&self, other: &Documents) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Documents {
    /// Goes on from what another module has handed over, or else from before a reload.
    pub fn new(handed: Option<String>, load_whole: js_sys::Function) -> Documents {
        let text = handed.or_else(js::read_snapshot).unwrap_or_default();
        let (mut store, names): (DocumentStore, Option<_>) = serde_json::from_str(&text).unwrap_or_default();
        store.route = Route::current();
        Documents(Rc::new(Shared {
            store: RefCell::new(store),
            screen: RefCell::new(Screen { inherited_names: names.unwrap_or_default(), ..Screen::default() }),
            load_whole: Some(load_whole),
            ..Shared::default()
        }))
    }

    pub fn hand_over(&self) -> String {
        let names = self.screen().mounted.iter().map(|pane| (pane.workspace, pane.name.to_string())).collect();
        serialised(&self.store(), Some(names))
    }

    pub fn start(&self, engine: Client, redraw: Callback<()>) {
        self.0.engine.replace(Some(engine));
        self.0.redraw.replace(redraw);
        let prefix = format!("d{:x}", (js_sys::Math::random() * (1u64 << 53) as f64) as u64);
        let effects = self.0.store.borrow_mut().start(prefix);
        let opens_another = effects.iter().any(|effect| matches!(effect, Effect::Push));
        self.0.screen.borrow_mut().notice.take_if(|notice| opens_another && notice == FORKED);
        effects.into_iter().for_each(|effect| self.perform(effect));

        let documents = self.clone();
        EventListener::new(&gloo::utils::window(), "popstate", move |_| documents.arrive()).forget();
        let documents = self.clone();
        let refresh = move || documents.spawn(async |documents| documents.refresh().await);
        js::watch_other_tabs(Closure::<dyn Fn()>::new(refresh).into_js_value());
        self.spawn(async |documents| {
            if let Some(whole) = crate::whole() {
                (whole.migrate)(documents.clone()).await;
            }
            documents.arrive();
        });
    }

    pub fn screen(&self) -> Ref<'_, Screen> {
        self.0.screen.borrow()
    }

    fn store(&self) -> Ref<'_, DocumentStore> {
        self.0.store.borrow()
    }

    pub fn route(&self) -> Route {
        self.store().route
    }

    pub fn work_on_show(&self) -> Option<Work> {
        self.store().shown()?.work()
    }

    /// A name that nothing else has, in any tab.
    pub fn fresh_name(&self) -> String {
        self.0.store.borrow_mut().fresh_name()
    }

    /// Opens it as another document.
    pub fn open_work(&self, work: Work, origin: Origin) {
        self.command(Action::Open(work, origin));
    }

    /// `None` where there is nothing to edit.
    pub fn can_go(&self, direction: Direction) -> Option<bool> {
        self.store().history().map(|history| history.can_go(direction))
    }

    pub fn go(&self, direction: Direction) {
        self.command(Action::Go(direction));
    }

    pub fn notify(&self, notice: Option<String>) {
        self.0.screen.borrow_mut().notice = notice;
        self.redraw();
    }

    fn warn_once(&self, warning: &str) {
        if !self.screen().warnings.iter().any(|given| given == warning) {
            self.0.screen.borrow_mut().warnings.push(warning.to_owned());
            self.notify(Some(warning.to_owned()));
        }
    }

    pub fn load_whole(&self, button: &str) {
        let Some(Ok(loading)) = self.0.load_whole.as_ref().map(|load| load.call1(load, &button.into())) else { return };
        self.spawn(async move |documents| {
            if js::settled(loading.unchecked_into()).await.is_err() {
                documents.notify(Some("This could not be loaded. Check the connection, and try again.".to_owned()));
            }
        });
    }

    /// Runs `task` once the page is drawn. Until then, a workspace may have an edit that it has not reported.
    pub fn when_drawn(&self, task: impl FnOnce(&Documents) + 'static) {
        self.0.waiting.borrow_mut().push(Box::new(task));
        self.redraw();
    }

    /// The site calls this after each drawing.
    pub fn drawn(&self) {
        self.0.waiting.take().into_iter().for_each(|task| task(self));
    }

    fn redraw(&self) {
        self.0.redraw.borrow().emit(());
    }

    pub fn spawn(&self, task: impl AsyncFnOnce(Documents) + 'static) {
        let documents = self.clone();
        let pending = Pending::begin();
        spawn_local(async move {
            task(documents).await;
            drop(pending);
        });
    }

    /// [`Documents::apply`], for what the user has asked for.
    fn command(&self, action: Action) {
        self.when_drawn(|documents| documents.apply(action));
    }

    fn apply(&self, action: Action) {
        if crate::site::is_handed_over() {
            return;
        }
        let is_news_of_storage = matches!(action, Action::Listed(_) | Action::Written { .. });
        let keeps_list = matches!(action, Action::Step(..));
        let effects = self.0.store.borrow_mut().apply(action, js_sys::Date::now());
        js::write_snapshot(&serialised(&self.store().snapshot(), None));
        effects.into_iter().for_each(|effect| self.perform(effect));
        if !keeps_list {
            self.0.screen.borrow_mut().list_edition += 1;
        }
        if !is_news_of_storage {
            self.schedule_address();
        }
        self.redraw();
    }

    fn perform(&self, effect: Effect) {
        let json = |summary: &Summary| serde_json::to_string(summary).unwrap_or_default();
        match effect {
            Effect::Mount { workspace, state, step } => self.mount(workspace, state, step),
            Effect::Restore { workspace, state, is_other } => {
                if let Some(pane) = self.pane(workspace) {
                    pane.owner.restore(Restored { state, is_other });
                }
            }
            Effect::Push => self.push_entry(),
            Effect::Write { record, replaces } => {
                let revision = record.summary.revision.clone();
                let writing = js::write_revision(&revision, &json(&record.summary), Some(&record.content), replaces);
                self.watch_storage(writing, Some(Action::Written { revision }));
                if record.summary.files.iter().any(|id| js::is_too_large(id)) {
                    self.warn_of_large_files(record.work());
                }
            }
            Effect::Rename(summary) => {
                self.watch_storage(js::write_revision(&summary.revision, &json(&summary), None, Vec::new()), None);
            }
            Effect::Delete(revisions) => self.watch_storage(js::delete_revisions(revisions), None),
            Effect::Forked => self.notify(Some(FORKED.to_owned())),
        }
    }

    fn watch_storage(&self, writing: js_sys::Promise, confirmation: Option<Action>) {
        self.spawn(async move |documents| {
            let has_failed = js::settled(writing).await.is_err();
            let had_failed = std::mem::replace(&mut documents.0.screen.borrow_mut().is_storage_failing, has_failed);
            if has_failed && !had_failed {
                documents.notify(Some(NOT_KEPT.to_owned()));
            }
            if let Some(confirmation) = confirmation.filter(|_| !has_failed) {
                documents.apply(confirmation);
            }
        });
    }

    fn warn_of_large_files(&self, work: Option<Work>) {
        let files = work.map(|mut work| state::files_in(&mut work.state)).unwrap_or_default();
        for (_, name) in files.iter().filter(|(id, _)| js::is_too_large(id)) {
            self.warn_once(&format!("{} A reload will not bring it back.", sharing::too_large(name)));
        }
    }

    /// Learns what storage holds.
    pub async fn refresh(&self) {
        if let Ok(texts) = js::settled(js::list_summaries()).await {
            let texts = texts.unchecked_into::<js_sys::Array>();
            let summaries = texts.iter().filter_map(|text| serde_json::from_str(&text.as_string()?).ok());
            self.apply(Action::Listed(summaries.collect()));
        }
    }

    fn pane(&self, workspace: Route) -> Option<Mounted> {
        self.screen().mounted.iter().find(|pane| pane.workspace == workspace).cloned()
    }

    fn mount(&self, workspace: Route, state: Option<Value>, step: u64) {
        if !crate::holds(workspace) {
            return self.load_whole("");
        }
        let mut screen = self.0.screen.borrow_mut();
        let inherited = screen.inherited_names.iter().position(|(route, _)| *route == workspace);
        let inherited = inherited.map(|at| screen.inherited_names.swap_remove(at).1);
        let name = AttrValue::from(inherited.unwrap_or_else(|| self.0.store.borrow_mut().fresh_name()));
        let onload = self.listener(&name, move |documents, (state, origin)| {
            documents.command(Action::Load(Work { workspace, state, step: 0 }, origin));
        });
        let onshow = self.listener(&name, move |documents, shown: Option<Value>| {
            documents.0.screen.borrow_mut().shown.retain(|(route, _)| *route != workspace);
            documents.0.screen.borrow_mut().shown.extend(shown.map(|shown| (workspace, shown)));
            documents.schedule_address();
        });
        let mounted = Mounted {
            workspace,
            seek: (workspace.has_player() && state.is_some()).then(|| Seek::to(step)),
            state: state.map(Rc::new),
            owner: Owner::new(onload, onshow),
            report: self.listener(&name, move |documents, report| documents.hear(workspace, report)),
            name,
        };
        screen.shown.retain(|(route, _)| *route != workspace);
        match screen.mounted.iter_mut().find(|pane| pane.workspace == workspace) {
            Some(pane) => *pane = mounted,
            None => screen.mounted.push(mounted),
        }
    }

    /// Hears a mounting for as long as no other has taken its place.
    fn listener<T>(&self, name: &AttrValue, hear: impl Fn(&Documents, T) + 'static) -> Callback<T> {
        let documents = self.clone();
        let name = name.clone();
        Callback::from(move |news| {
            let is_mounted = documents.screen().mounted.iter().any(|pane| pane.name == name);
            if is_mounted {
                hear(&documents, news);
            }
        })
    }

    fn hear(&self, from: Route, report: Report) {
        match report {
            Report::State(state) => self.apply(Action::State(from, state, js::current_action())),
            Report::Step { step, .. } => self.apply(Action::Step(from, step)),
            Report::Open { workspace, state, step } => {
                self.command(Action::Open(Work { workspace, state, step }, Origin::Example));
            }
            _ => {}
        }
    }
}

fn serialised(store: &DocumentStore, names: Option<Vec<PaneName>>) -> String {
    serde_json::to_string(&(store, names)).unwrap_or_default()
}
