//! What the Rewrite workspace asks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Choices, Diff, Evaluation, Frame, Misses, NodeReport, Opened, Picture, Rules, Sets, Steps, Suggestions};
use crate::reduce::Form;
use crate::{Call, Outputs, Source};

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

impl Call for Open {
    const NAME: &str = "rewrite_open";
    type Reply = Opened;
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

impl Call for ListSteps {
    const NAME: &str = "rewrite_steps";
    type Reply = Steps;
}

/// The firing that led to a step, and the program's value there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GetFrame {
    pub at: At,
}

impl Call for GetFrame {
    const NAME: &str = "rewrite_frame";
    type Reply = Frame;
}

/// The laid-out graph.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Draw {
    pub at: At,
    /// Whether to draw what the step removed, too.
    pub removed: bool,
    /// Leaves no room for buttons on the nodes.
    pub inert: bool,
    /// For the key of a region's op or of a call, whether the user opened it or closed it.
    pub open: BTreeMap<String, bool>,
    /// What must be in the picture, if the graph is too large to draw whole.
    pub focus: Option<Site>,
    pub search: String,
}

impl Call for Draw {
    const NAME: &str = "rewrite_picture";
    type Reply = Picture;
}

/// The program's text before and after a step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GetDiff {
    pub at: At,
    /// Asks for the text after the step alone, with its weights written out, so that it can be run.
    #[serde(default)]
    pub with_weights: bool,
}

impl Call for GetDiff {
    const NAME: &str = "rewrite_diff";
    type Reply = Diff;
}

/// All about one node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inspect {
    pub at: At,
    pub site: Site,
}

impl Call for Inspect {
    const NAME: &str = "rewrite_node";
    type Reply = NodeReport;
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

impl Call for GetReduction {
    const NAME: &str = "rewrite_reduction";
    type Reply = Form;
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

impl Call for WhyNot {
    const NAME: &str = "rewrite_why_not";
    type Reply = Misses;
}

/// Every rule that could fire at a step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListChoices {
    pub at: At,
}

impl Call for ListChoices {
    const NAME: &str = "rewrite_choices";
    type Reply = Choices;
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

impl Call for ListRules {
    const NAME: &str = "rewrite_rules";
    type Reply = Rules;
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

impl Call for GetResults {
    const NAME: &str = "rewrite_results";
    type Reply = Outputs;
}

/// Writes the program after the last step as an ONNX file, into the blob `to`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SaveModel {
    pub session: String,
    pub to: String,
}

impl Call for SaveModel {
    const NAME: &str = "rewrite_save";
    type Reply = crate::reduce::Saved;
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

impl Call for Evaluate {
    const NAME: &str = "rewrite_evaluate";
    type Reply = Evaluation;
}

/// The built-in rule sets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListSets {}

impl Call for ListSets {
    const NAME: &str = "rewrite_sets";
    type Reply = Sets;
}

/// The built-in sets with a rule that fires on the program after the last step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SuggestSets {
    pub session: String,
}

impl Call for SuggestSets {
    const NAME: &str = "rewrite_suggestions";
    type Reply = Suggestions;
}
