//! Verdicts on rules: of a whole set, or one rule at a time.

use serde::{Deserialize, Serialize};

use crate::{Call, Problem, Rules};

/// Checks every rule of a set, or the one that `line` lies in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub rules: Rules,
    /// With it, problems elsewhere in the text are no failure.
    #[serde(default)]
    pub line: Option<usize>,
    /// Searches less, and offers no mends.
    #[serde(default)]
    pub quick: bool,
}

impl Call for Check {
    const NAME: &str = "check";
    type Reply = Checked;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checked {
    pub rules: Vec<Judged>,
}

/// Reads rules, and keeps those that are well formed for [`CheckRule`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenCheck {
    pub session: String,
    pub rules: Rules,
}

impl Call for OpenCheck {
    const NAME: &str = "check_open";
    type Reply = Listing;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    /// `tensor`, `generic` or a Go target.
    pub language: String,
    pub rules: Vec<Listed>,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listed {
    pub line: usize,
    pub name: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumes: Vec<String>,
}

/// Checks one rule of a [`Listing`], by its place there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckRule {
    pub session: String,
    pub index: usize,
    #[serde(default)]
    pub quick: bool,
}

impl Call for CheckRule {
    const NAME: &str = "check_rule";
    type Reply = Judged;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judged {
    #[serde(flatten)]
    pub rule: Listed,
    /// `proved`, `tested`, `refuted`, `vacuous` or `unsupported`.
    pub verdict: String,
    /// A few words to follow the verdict.
    pub summary: String,
    /// Sentences on how it was reached.
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cases: Option<u64>,
    /// The op or helper that keeps an unsupported rule from being checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Example>,
    /// What breaks without each assumption.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub costs: Vec<(String, Example)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mend: Option<Mending>,
}

/// `rewrite` and `run` take its program and its rule, and `read` its inputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Example {
    pub kind: String,
    pub given: Vec<Binding>,
    pub before: String,
    pub after: String,
    pub rule: String,
    pub program: String,
    pub inputs: Vec<Binding>,
}

impl Example {
    /// One line, such as `x = -0: 0 becomes -0`.
    pub fn sentence(&self) -> String {
        let shown = |it: &Binding| match &*it.r#type {
            "" => format!("{} = {}", it.name, it.value),
            ty => format!("{} = {} ({ty})", it.name, it.value),
        };
        let given: Vec<String> = self.given.iter().map(shown).collect();
        format!(
            "{}{}{} becomes {}",
            given.join(", "),
            if given.is_empty() { "" } else { ": " },
            self.before,
            self.after
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    pub name: String,
    pub r#type: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mending {
    pub addition: String,
    /// Of the mended rule, with its summary.
    pub verdict: String,
    pub summary: String,
    /// What to insert in the text, and where, in UTF-16 units.
    pub insert: String,
    pub at: usize,
}

/// A wrong rewrite that a real compiler released, as `static/examples/gallery.json` has it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Exhibit {
    pub title: String,
    /// The project that released it.
    pub compiler: String,
    /// The address of the bug report.
    pub report: String,
    pub story: String,
    /// The name of a rule file, which tells the target of a Go rule.
    pub file: String,
    /// The lines of the rule as released, and of a sound form of it.
    pub wrong: Vec<String>,
    pub mended: Vec<String>,
}
