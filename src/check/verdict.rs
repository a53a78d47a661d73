//! What checking a rule can find.

use stepfold_ir::Graph;
use stepfold_rules::Assumption;
use stepfold_tensor::Tensor;

#[derive(Clone, Debug)]
pub enum Verdict {
    Refuted(Box<Counterexample>),
    /// For all inputs. The sentences say how, and what was taken for granted.
    Proved(Vec<String>),
    /// No counterexample among the `cases` in which the rule fired. The sentences say what was tried.
    Tested {
        cases: u64,
        notes: Vec<String>,
    },
    /// The guard never holds. The sentence says how that is proved.
    Vacuous(String),
    /// `missing` names an op or a helper, and `reason` is a sentence about it.
    Unsupported {
        missing: String,
        reason: String,
    },
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self {
            Verdict::Refuted(_) => "refuted",
            Verdict::Proved(_) => "proved",
            Verdict::Tested { .. } => "tested",
            Verdict::Vacuous(_) => "vacuous",
            Verdict::Unsupported { .. } => "unsupported",
        }
    }

    /// The name, or for a refutation its discrepancy. Tables of tests are written in these.
    pub fn label(&self) -> String {
        match self {
            Verdict::Refuted(found) => format!("{:?}", found.kind),
            other => other.name().to_owned(),
        }
    }

    pub fn unsupported(missing: &str, clause: &str) -> Verdict {
        Verdict::Unsupported { missing: missing.to_owned(), reason: format!("`{missing}` {clause}.") }
    }

    /// The verdict on a rule that stands for both of these.
    pub(super) fn and(self, other: Verdict) -> Verdict {
        use Verdict::*;
        let merged = |mut notes: Vec<String>, more: Vec<String>| {
            let fresh: Vec<String> = more.into_iter().filter(|note| !notes.contains(note)).collect();
            notes.extend(fresh);
            notes
        };
        match (self, other) {
            (Refuted(a), Refuted(b)) => Refuted(if b.kind < a.kind { b } else { a }),
            (found @ Refuted(_), _) | (_, found @ Refuted(_)) => found,
            (lacking @ Unsupported { .. }, _) | (_, lacking @ Unsupported { .. }) => lacking,
            (kept, Vacuous(_)) | (Vacuous(_), kept) => kept,
            (Proved(a), Proved(b)) => Proved(merged(a, b)),
            (Tested { cases, notes }, Tested { cases: more, notes: others }) => {
                Tested { cases: cases + more, notes: merged(notes, others) }
            }
            (tested @ Tested { .. }, Proved(_)) | (Proved(_), tested @ Tested { .. }) => tested,
        }
    }
}

/// How the two sides differ, from the gravest to the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Discrepancy {
    Shape,
    Value,
    /// The result has no value where the pattern has one.
    Failure,
    NonFinite,
    SignOfZero,
    Rounding,
    /// The register differs only above the width of the value in it.
    UpperBits,
}

impl Discrepancy {
    pub fn phrase(self) -> &'static str {
        match self {
            Discrepancy::Shape => "another shape or dtype",
            Discrepancy::Value => "another value",
            Discrepancy::Failure => "no value at all",
            Discrepancy::NonFinite => "only with NaN or infinity",
            Discrepancy::SignOfZero => "only the sign of zero",
            Discrepancy::Rounding => "only rounding",
            Discrepancy::UpperBits => "only the upper bits",
        }
    }

    /// Whether the search may stop at it.
    pub(super) fn is_grave(self) -> bool {
        self <= Discrepancy::Value
    }
}

/// A program on which the ordinary matcher fired the rule and the ordinary evaluator then gave another answer.
#[derive(Clone, Debug)]
pub struct Counterexample {
    pub kind: Discrepancy,
    /// The rule on one line, with its alternatives chosen.
    pub rule: String,
    pub program: Graph,
    /// The program's arguments, by name.
    pub inputs: Vec<(String, Tensor)>,
    /// The rule's variables, constants and attributes, in plain numbers.
    pub given: Vec<Given>,
    pub before: String,
    pub after: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Given {
    pub name: String,
    /// Empty for a constant or an attribute of the rule.
    pub ty: String,
    pub value: String,
}

/// What breaks when a declared assumption does not hold.
#[derive(Clone, Debug)]
pub struct Cost {
    pub assumption: Assumption,
    pub example: Counterexample,
}

/// How hard to look. Budgets count steps and never time, so a verdict is the same on every machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effort {
    /// Tensor programs on which to fire a rule.
    pub programs: usize,
    /// Inputs to try on a rule over scalars.
    pub samples: usize,
    /// Conflicts that the solver may meet on one rule.
    pub conflicts: u64,
    /// Whether to look for a guard that mends a refuted rule.
    pub mends: bool,
}

impl Effort {
    pub const FULL: Effort = Effort { programs: 400, samples: 4000, conflicts: 60_000, mends: true };
    /// For a verdict that follows typing.
    pub const QUICK: Effort = Effort { programs: 100, samples: 1000, conflicts: 8000, mends: false };
    /// Enough to find a fault that is not rare.
    pub(crate) const GLANCE: Effort = Effort { programs: 24, samples: 300, conflicts: 2000, mends: false };
}
