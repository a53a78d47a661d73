//! Judges rules, by a small counterexample or a proof, and compares whole programs.

pub mod compare;
pub mod effects;
mod mend;
pub mod mentions;
mod tensor;
mod verdict;
mod verifier;

use std::ops::Range;
use std::rc::Rc;

pub use mend::Mend;
pub use tensor::SearchHints;
pub use verdict::{Cost, Counterexample, Discrepancy, Effort, Given, Verdict};
pub use verifier::Verifier;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::Language;
use stepfold_rules::{Rule, RuleSet};

/// However many rules its alternatives make of one, each gets this share of the search.
const SMALLEST_SHARE: usize = 4;

/// The rules of one text, to be checked one at a time as they were written.
pub struct Checker {
    verifier: &'static dyn Verifier,
    set: Rc<RuleSet>,
    text: String,
    /// For each written rule, its expansions in the set.
    written: Vec<Range<usize>>,
}

#[derive(Clone, Debug)]
pub struct Report {
    pub verdict: Verdict,
    pub costs: Vec<Cost>,
    pub mend: Option<Mend>,
}

impl Checker {
    /// Reads the rules. Those that have a problem are left out.
    pub fn new(name: &str, text: &str, verifier: &'static dyn Verifier) -> (Checker, Vec<Diagnostic>) {
        let (set, problems) = stepfold_rules::parse(name, text, verifier);
        let ranges = set.written().scan(0, |next, rules| Some(std::mem::replace(next, *next + rules.len())..*next));
        (Checker { verifier, written: ranges.collect(), set: Rc::new(set), text: text.to_owned() }, problems)
    }

    pub fn language(&self) -> &'static dyn Language {
        self.verifier
    }

    /// The first expansion of each written rule.
    pub fn rules(&self) -> impl ExactSizeIterator<Item = &Rule> {
        self.written.iter().map(|range| &self.set.rules[range.start])
    }

    /// A rule as it was written.
    pub fn source(&self, rule: &Rule) -> &str {
        self.text.get(rule.span.range()).unwrap_or_default().trim()
    }

    /// Checks written rule number `index`, if there is one.
    pub fn check(&self, index: usize, effort: Effort) -> Option<Report> {
        self.follow(index, effort, SearchHints::default())
    }

    fn follow(&self, index: usize, effort: Effort, mut hints: SearchHints) -> Option<Report> {
        let expansions = self.written.get(index)?.clone();
        let share = expansions.len().min(SMALLEST_SHARE);
        let each = Effort { programs: effort.programs.div_ceil(share), ..effort };
        let mut verdict = None::<Verdict>;
        for at in expansions.clone() {
            let found = match self.set.rules[at].missing.first() {
                Some(helper) => Verdict::unsupported(helper, "is a helper that stepfold lacks"),
                _ if mentions::is_circular(&self.set.rules[at]) => {
                    Verdict::unsupported(&self.set.rules[at].pattern.op, "holds a value that is its own operand")
                }
                None => self.verifier.verify(&self.set, at, each, &mut hints),
            };
            let is_final = matches!(&found, Verdict::Refuted(example) if example.kind.is_grave());
            verdict = Some(match verdict {
                Some(so_far) => so_far.and(found),
                None => found,
            });
            if is_final {
                break;
            }
        }
        let (verdict, rule) = (verdict?, &self.set.rules[expansions.start]);
        let mend = match &verdict {
            Verdict::Refuted(example) if effort.mends => mend::find(self, rule, example, effort, &hints),
            _ => None,
        };
        // In a rule that is wrong anyway, the fault would pass for the cost of each assumption.
        let costs = if let Verdict::Refuted(_) = verdict { Vec::new() } else { hints.costs };
        Some(Report { verdict, costs, mend })
    }
}
