//! How Go's rules are judged and mended.

use std::rc::Rc;

use crate::Target;
use stepfold_check::{Counterexample, Effort, SearchHints, Verdict, Verifier};
use stepfold_rules::RuleSet;

/// Constants past this many are not combined into guards.
const MOST_CONSTANTS: usize = 3;

impl Verifier for Target {
    fn verify(&self, set: &Rc<RuleSet>, index: usize, effort: Effort, _: &mut SearchHints) -> Verdict {
        super::check(set, index, *self, effort)
    }

    fn candidate_guards(&self, example: &Counterexample) -> Vec<String> {
        let constants = example.given.iter().filter(|given| given.ty.is_empty() && given.value.parse::<i128>().is_ok());
        let constants: Vec<_> = constants.map(|given| (&given.name, &given.value)).take(MOST_CONSTANTS).collect();
        let mut guards = Vec::new();
        for (name, value) in &constants {
            let order = if value.starts_with('-') { [">", "!=", "<"] } else { ["<", "!=", ">"] };
            guards.extend(order.map(|operator| format!("{name} {operator} {value}")));
        }
        guards.sort_by_key(|guard| guard.ends_with("< 0") || guard.ends_with("< 1"));
        for (at, (name, _)) in constants.iter().enumerate() {
            guards.extend([format!("{name} >= 0"), format!("is32Bit({name})")]);
            for (other, _) in &constants[..at] {
                guards.extend([64, 32].map(|width| format!("{other}+{name} < {width}")));
                guards.push(format!("is32Bit(int64({other})+int64({name}))"));
            }
        }
        guards
    }
}
