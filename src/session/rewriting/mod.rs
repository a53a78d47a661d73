//! The session behind the Rewrite workspace. [`Open`] runs the rules once, and the other calls look at any step.

mod compare;
mod handlers;
mod history;
mod input_file;
mod inputs;
mod open;
mod outcome;
mod outline;
mod rulebook;
mod samples;
mod snapshot;
#[cfg(test)]
mod tests;
mod values;
mod view;

pub(super) use inputs::{Parameter, parameters};
pub(super) use outcome::{Outcome, is_go, outcome};

use history::History;
pub(super) use rulebook::list_rules;

use super::Engine;
use stepfold_ir::{BlockId, NodeId};
use stepfold_protocol::Failure;
use stepfold_protocol::rewriting::Site;

/// The last run of the session of this name.
fn history<'a>(engine: &'a mut Engine, session: &str) -> Result<&'a mut History, Failure> {
    let history = engine.sessions.get::<open::Session>(session)?.history.as_mut();
    history.ok_or_else(|| Failure::new("The session has no run yet. Mend its fields and open it again."))
}

pub(super) fn last_step(engine: &mut Engine, session: &str) -> Option<u64> {
    Some(history(engine, session).ok()?.run.last as u64)
}

fn wire_site(site: stepfold_rules::Site) -> Site {
    match site {
        stepfold_rules::Site::Node(id) => Site::Node(id.0),
        stepfold_rules::Site::Block(id) => Site::Block(id.0),
    }
}

fn graph_site(site: Site) -> stepfold_rules::Site {
    match site {
        Site::Node(id) => stepfold_rules::Site::Node(NodeId(id)),
        Site::Block(id) => stepfold_rules::Site::Block(BlockId(id)),
    }
}
