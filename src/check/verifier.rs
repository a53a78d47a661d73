//! What the checker asks of a language.

use std::rc::Rc;

use super::{Counterexample, Discrepancy, Effort, SearchHints, Verdict};
use stepfold_rules::{Assumption, RuleLanguage, RuleSet};

pub trait Verifier: RuleLanguage {
    /// Judges rule number `index`, which needs no helper that is missing.
    fn verify(&self, set: &Rc<RuleSet>, index: usize, effort: Effort, hints: &mut SearchHints) -> Verdict;

    /// Conditions that may shut out the counterexample, those that keep the most of the rule first.
    fn candidate_guards(&self, example: &Counterexample) -> Vec<String>;

    /// Groups of assumptions that may excuse such a discrepancy, the weakest first.
    fn candidate_assumptions(&self, _discrepancy: Discrepancy) -> Vec<&'static [Assumption]> {
        Vec::new()
    }
}
