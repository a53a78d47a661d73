//! Whoever keeps a workspace's document and its history: the site, or else the workspace's own box.

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::Value;
use yew::prelude::*;

use super::history::{Direction, History};
use super::{Origin, js, state};
use crate::engine::use_engine;
use crate::host::Report;
use crate::shell::Route;
use crate::undo::UndoButtonsProps;

/// A state for a mounted workspace to take.
pub struct Restored {
    pub state: Value,
    /// Whether it is another document, and not an earlier form of the same one.
    pub is_other: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct Owner {
    restorer: Rc<RefCell<Callback<Restored>>>,
    pub onload: Callback<(Value, Origin)>,
    pub onshow: Callback<Option<Value>>,
}

impl Owner {
    pub fn new(onload: Callback<(Value, Origin)>, onshow: Callback<Option<Value>>) -> Owner {
        Owner { restorer: Rc::default(), onload, onshow }
    }

    pub fn set_restorer(&self, restorer: Callback<Restored>) {
        self.restorer.replace(restorer);
    }

    /// The workspace's reducer takes it at once, so that no older state is reported afterwards.
    pub fn restore(&self, restored: Restored) {
        let restorer = self.restorer.borrow().clone();
        restorer.emit(restored);
    }
}

/// The owner of a workspace in a widget or a lesson. It has one history, in which opening an example is an entry too.
#[derive(Default)]
struct Standalone {
    owner: Owner,
    history: RefCell<Option<History>>,
    place: RefCell<Value>,
}

impl Standalone {
    fn new() -> Standalone {
        let owner = Owner::default();
        let target = owner.clone();
        let onload = Callback::from(move |(state, _)| target.restore(Restored { state, is_other: true }));
        Standalone { owner: Owner { onload, ..owner }, ..Standalone::default() }
    }

    fn record(&self, workspace: Route, state: Value) {
        let (content, place) = state::split(workspace, state);
        self.place.replace(place);
        let mut history = self.history.borrow_mut();
        history.get_or_insert_with(|| History::starting_at(content.clone())).record(content, js::current_action());
    }

    fn can_go(&self) -> [bool; 2] {
        [Direction::Undo, Direction::Redo].map(|way| self.history.borrow().iter().any(|history| history.can_go(way)))
    }

    fn go(&self, direction: Direction) {
        let mut history = self.history.borrow_mut();
        let Some(history) = history.as_mut() else { return };
        if history.go(direction)
            && let Some(state) = state::join(&history.present, &self.place.borrow())
        {
            self.owner.restore(Restored { state, is_other: false });
        }
    }
}

pub struct Ownership {
    pub owner: Owner,
    /// What the workspace reports to.
    pub report: Callback<Report>,
    /// `None` where the site has the buttons and the keys, or nothing is being edited.
    pub undo: Option<UndoButtonsProps>,
}

#[hook]
pub fn use_ownership(workspace: Route, site: Option<Owner>, outer: Callback<Report>) -> Ownership {
    let standalone = use_memo((), |()| Standalone::new());
    let can_go = use_state_eq(|| None);
    let hold_files = use_held_files(site.is_some());
    let report = use_callback((outer, site.is_none()), {
        let standalone = Rc::clone(&standalone);
        let can_go = can_go.setter();
        move |mut report, (outer, is_standalone)| {
            if let Report::State(state) = &mut report {
                hold_files.emit(state::files_in(state).into_iter().map(|(id, _)| id).collect());
                if *is_standalone {
                    standalone.record(workspace, state.clone());
                    can_go.set(state::is_editing(workspace, state).then(|| standalone.can_go()));
                }
            }
            outer.emit(report);
        }
    });
    let owner = site.unwrap_or_else(|| standalone.owner.clone());
    let ongo = use_callback((), move |direction, ()| standalone.go(direction));
    Ownership { owner, report, undo: can_go.map(|can_go| UndoButtonsProps { can_go, ongo }) }
}

/// Has the engine hold just the files that it is given the ids of, so that Undo can bring one back at no cost in memory.
#[hook]
fn use_held_files(outlasts_module: bool) -> Callback<Vec<String>> {
    let engine = use_engine();
    let held = use_mut_ref(Vec::<String>::new);
    let hold = use_callback((), move |ids: Vec<String>, ()| {
        let before = held.replace(ids.clone());
        before.iter().filter(|id| !id.is_empty() && !ids.contains(id)).for_each(|id| engine.close(id));
        ids.iter().filter(|id| !before.contains(id)).for_each(|id| js::hold_file(engine.engine(), id));
    });
    use_effect_with(hold.clone(), move |hold| {
        let hold = hold.clone();
        move || {
            if !(outlasts_module && crate::site::is_handed_over()) {
                hold.emit(Vec::new());
            }
        }
    });
    hold
}
