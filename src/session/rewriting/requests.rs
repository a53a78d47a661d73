//! What the Rewrite workspace asks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Source;

/// Reads a program, its inputs and its rule sets, and runs the rules. A faulty field leaves the session as it was.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Open {
    pub session: String,
    pub program: Source,
    /// The nodes of a GraphDef to compute.
    pub fetch: Vec<String>,
    /// The pass of an `ssa.html` to start from.
    pub pass: Option<String>,
    /// Works on the program's gradient instead.
    pub gradient: bool,
    /// Each argument's text, by its name. The names of a Go function's start with `go:`.
    pub inputs: BTreeMap<String, String>,
    pub rules: Vec<SetSource>,
    pub off: Vec<RuleKey>,
    pub by_hand: Option<ByHand>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetSource {
    pub name: String,
    /// Absent for a built-in set.
    pub text: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RuleKey {
    pub set: String,
    pub name: String,
    /// How many earlier rules of the set have the same name. Unlike a line, it survives edits elsewhere.
    pub nth: usize,
}

/// The rules run by themselves for `after` steps, and then only `picks` fire.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ByHand {
    pub after: usize,
    pub picks: Vec<Pick>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pick {
    pub rule: RuleKey,
    pub site: Site,
}

/// What a rule rewrites: a node, or how a Go block ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Site {
    Node(u32),
    Block(u32),
}

/// How values are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Radix {
    #[default]
    Decimal,
    Hex,
    Bits,
}

/// A session after `step` firings. A step past the end means the end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct At {
    pub session: String,
    pub step: usize,
    pub radix: Radix,
}

/// The steps around `at` that pass a filter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListSteps {
    pub at: At,
    /// Part of a rule's name, of an op, of the rewritten value's name or of the result.
    pub filter: String,
    pub changes_only: bool,
}

/// The firing that led to a step, and the program's value there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GetFrame {
    pub at: At,
}

/// The laid-out graph.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Draw {
    pub at: At,
    /// Whether to draw what the step removed, too.
    pub removed: bool,
    /// Only the ops and their values: no constants, endings, names, types or match.
    pub plain: bool,
    /// Leaves no room for buttons on the nodes.
    pub inert: bool,
    /// For the key of a region's op or of a call, whether the user opened it or closed it.
    pub open: BTreeMap<String, bool>,
    /// What must be in the picture, if the graph is too large to draw whole.
    pub focus: Option<Site>,
    pub search: String,
}

/// The program's text before and after a step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GetDiff {
    pub at: At,
}

/// All about one node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inspect {
    pub at: At,
    pub site: Site,
}

/// A node as the Reduce workspace takes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GetReduction {
    pub at: At,
    pub site: Site,
    /// As its card has them. With none, a node of a function has the values of the last call.
    #[serde(default)]
    pub calls: Vec<u32>,
}

/// Why rules do not fire, nearest misses first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WhyNot {
    pub at: At,
    /// Absent for every node.
    pub site: Option<Site>,
    /// A rule's name or line number, or part of its text. Empty for every rule.
    pub rule: String,
    /// Whether the user fires the rules.
    #[serde(default)]
    pub is_by_hand: bool,
}

/// Every rule that could fire at a step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListChoices {
    pub at: At,
}

/// The session's rules, those that fired most first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListRules {
    pub session: String,
    pub search: String,
    pub only: Option<RuleKind>,
    /// The step on show. While the answer is hidden, later firings are not counted.
    #[serde(default)]
    pub step: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleKind {
    Fired,
    Off,
    Unsupported,
    Shadowed,
}

/// The program's results after the last step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GetResults {
    pub session: String,
}

/// Evaluates some more steps of a run that is too long to evaluate when it is opened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evaluate {
    pub session: String,
    /// The caller's own number for the run, by which it knows the reply.
    pub serial: u32,
    /// The last step that the caller knows to be evaluated.
    pub through: usize,
}

/// The built-in rule sets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListSets {}

/// The built-in sets with a rule that fires on the program after the last step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SuggestSets {
    pub session: String,
}
