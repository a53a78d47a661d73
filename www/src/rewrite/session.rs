//! How the workspace's panels reach the session that the engine keeps.

use std::rc::Rc;

use stepfold_protocol::Call;
use stepfold_protocol::rewriting::{At, GetReduction, Opened, Site};
use yew::platform::spawn_local;
use yew::prelude::*;

use super::state::Action;
use crate::engine::{use_call_after, use_engine};
use crate::host::use_host;
use crate::shell::Route;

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
            let notice = "These values belong to an earlier input. Mend the marked field, or wait for the new result.";
            return dispatch.emit(Action::Notice(Some(notice.to_owned())));
        }
        spawn_local(async move {
            match client.call(GetReduction { at, site, calls }).await {
                Ok(form) => host.open(Route::Reduce, &form, 0),
                Err(failure) => dispatch.emit(Action::Notice(failure.errors.first().map(|each| each.message.clone()))),
            }
        });
    })
}
