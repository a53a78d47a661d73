//! What a lesson needs from the rest of the engine: the outcome of an example.

use super::Value;
use stepfold_protocol::lessons::{Brief, Setup, Task, Workspace};

/// The workspace that a field of this name starts an example in.
pub(super) fn workspace_started_by(field: &str) -> Option<Workspace> {
    match field {
        "op" => Some(Workspace::Reduce),
        "trace" => Some(Workspace::Trace),
        "program" => Some(Workspace::Rewrite),
        "check" => Some(Workspace::Check),
        _ => None,
    }
}

/// Why an example does not run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub message: String,
    /// The position of the field at fault.
    pub field: Option<usize>,
    /// Within that field, counted from 1.
    pub line: Option<usize>,
}

pub trait Lab {
    /// The values that the lesson may name from here on: `result`, the inputs as they were read, and any others.
    fn run(&mut self, setup: &Setup) -> Result<Vec<(String, Value)>, Vec<Fault>>;

    /// What the learner is told of a task. A fault counts the task's fields, and one with no field is the solution's.
    fn brief(&mut self, task: &Task) -> Result<Brief, Fault>;

    /// Whether a trap is known to meet its task, or why it cannot be read.
    fn passes(&mut self, task: &Task, answer: &str) -> Result<bool, String>;
}
