//! What the user brought to the workspace. It is the state that links and saved work hold.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stepfold_protocol::Source;
use stepfold_protocol::rewriting::{ByHand, Open, Opened, RuleKey, SetSource};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Document {
    pub program: String,
    /// A file that is not for editing, such as a binary GraphDef. It stands in for `program`.
    pub file: Option<Source>,
    pub fetch: Vec<String>,
    pub pass: Option<String>,
    pub gradient: bool,
    pub inputs: BTreeMap<String, String>,
    pub sets: Vec<SetSource>,
    pub off: Vec<RuleKey>,
    pub by_hand: Option<ByHand>,
    /// The second program of a comparison.
    pub other: String,
}

impl Document {
    pub fn source(&self) -> Source {
        self.file.clone().unwrap_or_else(|| Source::text(&self.program))
    }

    pub fn request(&self, session: &str) -> Open {
        Open {
            session: session.to_owned(),
            program: self.source(),
            fetch: self.fetch.clone(),
            pass: self.pass.clone(),
            gradient: self.gradient,
            inputs: self.inputs.clone(),
            rules: self.sets.clone(),
            off: self.off.clone(),
            by_hand: self.by_hand.clone(),
        }
    }

    /// What the form shows of it. The inputs of earlier programs stay out, and a file gives way to its printed program.
    pub fn shown(&self, opened: &Opened) -> Document {
        let mut shown = Document { file: None, ..self.clone() };
        shown.inputs.retain(|key, _| opened.inputs.iter().any(|input| input.key == *key));
        if self.file.is_some() {
            shown.program = opened.program.printed.clone().unwrap_or_default();
            // The printed program is what these made of the file.
            shown.fetch.clear();
            shown.pass = None;
            shown.gradient = false;
        }
        shown
    }

    /// `my rules`, numbered if a set has that name.
    pub fn unused_set_name(&self) -> String {
        let numbered = (2..).map(|number| format!("my rules {number}"));
        let is_free = |name: &String| self.sets.iter().all(|set| set.name != *name);
        std::iter::once("my rules".to_owned()).chain(numbered).find(is_free).unwrap_or_default()
    }
}
