//! What the Rewrite workspace is told. Ranges are in UTF-16 units.

use serde::{Deserialize, Serialize};

use super::{Pick, RuleKey, RuleKind, Site};
use crate::{Failure, Problem};

pub type Range = (usize, usize);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Opened {
    pub program: ProgramReport,
    /// While the program is faulty, those of the last good one.
    pub inputs: Vec<InputReport>,
    pub sets: Vec<SetReport>,
    /// While any field is faulty, the last good one.
    pub run: Option<RunSummary>,
}

impl Opened {
    /// Each with its field: `program`, an input's name, or `rules`.
    pub fn problems(&self) -> Vec<Problem> {
        let inputs = self.inputs.iter().map(|input| (input.name.as_str(), &input.problems));
        let sets = self.sets.iter().map(|set| ("rules", &set.problems));
        let fields = [("program", &self.program.problems)].into_iter().chain(inputs).chain(sets);
        fields.flat_map(|(field, problems)| Failure { errors: problems.clone() }.in_field(field).errors).collect()
    }

    pub fn is_valid(&self) -> bool {
        self.problems().is_empty()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProgramReport {
    pub problems: Vec<Problem>,
    pub warnings: Vec<Problem>,
    pub understood: String,
    pub is_go: bool,
    /// Whether it came as an ONNX file, and so can be saved as one.
    pub is_onnx: bool,
    /// The program as text, if it came as a file's bytes.
    pub printed: Option<String>,
    /// Where the text defines each node.
    pub places: Vec<Place>,
    /// The passes of an `ssa.html`, and the one that was read.
    pub passes: Vec<String>,
    pub pass: Option<String>,
    /// The nodes of a GraphDef.
    pub fetchable: Vec<String>,
    /// When the gradient is shown: for each input, which result is its gradient or why it has none.
    pub gradients: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub site: Site,
    pub range: Range,
    pub line: usize,
    /// The op's name, if it is a reduction that the Reduce workspace can show.
    pub reduction: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InputReport {
    /// Its key in the request's `inputs`.
    pub key: String,
    pub name: String,
    /// What the program declares.
    pub expected: String,
    pub problems: Vec<Problem>,
    /// What the reader skipped or assumed.
    pub notes: Vec<String>,
    /// Absent while the field is empty.
    pub understood: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SetReport {
    pub problems: Vec<Problem>,
    pub warnings: Vec<Problem>,
    pub understood: String,
    /// The set is for another kind of program.
    pub is_skipped: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunSummary {
    /// The number of firings.
    pub last: usize,
    /// Why it stopped, as a sentence.
    pub stop: String,
    /// If the rules loop, the step whose program the last step repeats.
    pub cycle_since: Option<usize>,
    /// Whether the rules reached a fixed point, or wait for the user's pick.
    pub is_settled: bool,
    pub evaluation: Evaluation,
    /// What else the user should know, such as an unsupported rule whose pattern matched.
    pub notes: Vec<String>,
}

/// What is known so far of what the steps did to the program's value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evaluation {
    /// Every step up to this one has been evaluated.
    pub through: usize,
    pub first_change: Option<usize>,
    pub first_rounding: Option<usize>,
}

/// What a step did to the program's value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// One side has no value, or was not evaluated.
    #[default]
    Unknown,
    Same,
    Rounding,
    Changed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Steps {
    pub rows: Vec<StepRow>,
    /// How many more steps pass the filter, before and after the rows.
    pub earlier: usize,
    pub later: usize,
    /// Every step that passes the filter, if there is a filter.
    pub passing: Option<Vec<usize>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepRow {
    pub step: usize,
    /// Absent for step 0.
    pub rule: Option<String>,
    /// Such as `Com64 → I64Xor`.
    pub summary: String,
    pub value: Option<String>,
    pub effect: Effect,
    /// The program after the step, if it was typed as an expression and is still short.
    pub expression: Option<String>,
    pub cost: Cost,
}

/// A rough price for running the program, in additions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    pub before: u64,
    pub after: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    pub step: usize,
    pub firing: Option<Firing>,
    /// The program's results, or why it has none.
    pub value: Result<Vec<String>, String>,
    /// The results a step earlier, if they differ.
    pub was: Option<Vec<String>>,
    pub effect: Effect,
    /// Where the rounding of many steps has added up to a change, the step before them. `was` is then its results.
    pub drift_since: Option<usize>,
    /// The program before and after the step, if it was typed as an expression and is still short.
    pub expressions: [Option<String>; 2],
    pub cost: Cost,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Firing {
    pub rule: RuleCard,
    pub bindings: Vec<Binding>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuleCard {
    pub key: RuleKey,
    pub name: String,
    pub line: usize,
    pub range: Range,
    pub text: String,
    /// Why the rule holds, in its author's words.
    pub why: String,
    pub assumes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    pub name: String,
    /// A node's name and op, or a constant.
    pub bound: String,
    pub value: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diff {
    /// Absent at step 0.
    pub before: Option<Listing>,
    pub after: Listing,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    pub text: String,
    pub changed_lines: Vec<Range>,
    pub changed_words: Vec<Range>,
    pub places: Vec<Place>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeReport {
    pub title: String,
    pub help: String,
    /// Its type, attributes and value, each under a heading.
    pub facts: Vec<(String, String)>,
    pub is_reduction: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Misses {
    pub misses: Vec<Miss>,
    pub more: usize,
    /// Whether there were too many rules and nodes to try them all.
    pub is_partial: bool,
    /// What to say when there are none.
    pub otherwise: String,
    /// The nodes to choose from.
    pub sites: Vec<(Site, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Miss {
    pub rule: RuleCard,
    pub title: String,
    pub reason: String,
    /// The part of the rule's text that failed, in bytes.
    pub failed: Option<(usize, usize)>,
    pub matches: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choices {
    /// Each with the name of its rule, and where it would fire.
    pub choices: Vec<(Pick, String, String)>,
    pub more: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    pub rows: Vec<RuleRow>,
    pub more: usize,
    pub total: usize,
    pub counts: Vec<(RuleKind, usize)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuleRow {
    pub rule: RuleCard,
    pub fired: usize,
    /// What it needs and the engine lacks.
    pub unsupported: Option<String>,
    /// Why it can never fire.
    pub shadowed: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sets {
    pub sets: Vec<BuiltInSet>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suggestions {
    pub names: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BuiltInSet {
    pub name: String,
    pub summary: String,
    pub text: String,
    pub is_go: bool,
}
