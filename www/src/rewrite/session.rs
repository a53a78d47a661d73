//! How the workspace's panels reach the session that the engine keeps.

use std::rc::Rc;

use serde_json::{Map, json};
use stepfold_protocol::Call;
use stepfold_protocol::rewriting::{At, GetDiff, GetReduction, Opened, Site};
use yew::platform::spawn_local;
use yew::prelude::*;

use super::View;
use super::state::Action;
use crate::engine::{Client, use_call_after, use_engine};
use crate::host::use_host;
use crate::shell::Route;

const OUTDATED: &str = "These values belong to an earlier input. Mend the marked field, or wait for the new result.";

/// A step of an open session.
#[derive(Clone, PartialEq)]
pub struct Cursor {
    pub at: At,
    /// Changes whenever the session is opened anew.
    pub serial: u32,
}

/// The last good reply to a request into the session.
#[hook]
pub fn use_reply<C>(cursor: &Cursor, request: C) -> Option<Rc<C::Reply>>
where
    C: Call + Clone + PartialEq + 'static,
{
    use_call_after(cursor.serial, Some(request)).reply.clone()
}

/// The reply to an opening, with the last run that there was. A new worker knows of none while a field is faulty.
#[hook]
pub fn use_last_run(reply: Option<Rc<Opened>>) -> Rc<Opened> {
    let mut opened = reply.unwrap_or_default();
    let last = use_mut_ref(|| None);
    if opened.run.is_some() {
        last.replace(opened.run.clone());
    } else {
        Rc::make_mut(&mut opened).run.clone_from(&last.borrow());
    }
    opened
}

/// A callback that opens a node in the Reduce workspace, on the inputs that it has at a step, within its calls.
/// It refuses while the session `is_outdated`, since those are an earlier input's.
#[hook]
pub fn use_step_through(is_outdated: bool, dispatch: &Callback<Action>) -> Callback<(At, Site, Vec<u32>)> {
    let (client, host) = (use_engine(), use_host());
    use_callback((client, host, dispatch.clone(), is_outdated), |(at, site, calls), held| {
        let (client, host, dispatch, is_outdated) = held.clone();
        if is_outdated {
            return dispatch.emit(Action::Notice(Some(OUTDATED.to_owned())));
        }
        spawn_local(async move {
            match client.call(GetReduction { at, site, calls }).await {
                Ok(form) => host.open(Route::Reduce, &form, 0),
                Err(failure) => dispatch.emit(Action::Notice(failure.errors.first().map(|each| each.message.clone()))),
            }
        });
    })
}

/// A listener that opens the program in Trace, as it is at this step, on a node's line.
pub(super) fn open_in_trace(client: Client, view: &View, site: Site) -> Callback<MouseEvent> {
    let view = view.clone();
    Callback::from(move |_| {
        let client = client.clone();
        let View { state, opened, cursor, is_outdated, host, dispatch } = view.clone();
        if is_outdated {
            return dispatch.emit(Action::Notice(Some(OUTDATED.to_owned())));
        }
        spawn_local(async move {
            // The listing that can be run has no places, and the same lines as the one that has.
            let listing = async |with_weights| client.call(GetDiff { at: cursor.at.clone(), with_weights }).await;
            let (placed, runnable) = match (listing(false).await, listing(true).await) {
                (Ok(placed), Ok(runnable)) => (placed.after, runnable.after),
                (Err(failure), _) | (_, Err(failure)) => {
                    return dispatch.emit(Action::Notice(failure.errors.first().map(|each| each.message.clone())));
                }
            };
            let typed = opened.inputs.iter().filter_map(|input| Some((input, state.document.inputs.get(&input.key)?)));
            let inputs = Map::from_iter(typed.map(|(input, text)| (input.name.clone(), json!({ "text": text }))));
            let line = placed.places.iter().find(|place| place.site == site).map(|place| place.line);
            host.open(Route::Trace, &json!({ "code": runnable.text, "inputs": inputs, "view": { "line": line } }), 1);
        });
    })
}
