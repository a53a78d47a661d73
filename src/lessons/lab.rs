//! What a lesson needs from the rest of the engine: the outcome of an example.

use serde::{Deserialize, Serialize};

use super::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Workspace {
    Reduce,
    Rewrite,
    Check,
}

impl Workspace {
    /// The workspace that a field of this name starts an example in.
    pub(super) fn started_by(field: &str) -> Option<Workspace> {
        match field {
            "op" => Some(Workspace::Reduce),
            "program" => Some(Workspace::Rewrite),
            "check" => Some(Workspace::Check),
            _ => None,
        }
    }
}

/// An example, with its holes filled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    pub workspace: Workspace,
    /// Each name and text, in the lesson's order. Only `rules` can repeat.
    pub fields: Vec<(String, String)>,
}

impl Setup {
    /// Empty if there is no such field.
    pub fn text(&self, name: &str) -> &str {
        self.fields.iter().find(|field| field.0 == name).map_or("", |field| &field.1)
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
}
