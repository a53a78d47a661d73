//! The built-in rule sets of both languages.

use crate::languages::{built_in_sets, frontend};
use stepfold_check::{Checker, Effort, Verdict};
use stepfold_rules::{BuiltIn, parse, shadowed};

/// What an unoptimised build can afford.
const BRIEF: Effort = Effort { programs: 20, samples: 60, conflicts: 30, mends: false };

/// Also fails for a rule that the search never fires, unless it is about calls.
fn assert_none_is_refuted(sets: &[BuiltIn]) {
    let mut faults = Vec::new();
    for set in sets {
        let checker = Checker::new(set.name, set.text, frontend(set.language)).0;
        for (index, rule) in checker.rules().enumerate() {
            let verdict = match checker.check(index, BRIEF).unwrap().verdict {
                Verdict::Unsupported { .. } | Verdict::Vacuous(_) => {
                    checker.check(index, Effort::QUICK).unwrap().verdict
                }
                settled => settled,
            };
            match verdict {
                Verdict::Proved(_) | Verdict::Tested { .. } => {}
                Verdict::Unsupported { missing, .. } if missing.to_lowercase().ends_with("call") => {}
                other => faults.push(format!("{}:{}: {}", set.name, rule.line, other.label())),
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn no_built_in_tensor_rule_is_refuted() {
    assert_none_is_refuted(&stepfold_rules::BUILT_IN);
}

#[test]
fn no_built_in_go_rule_is_refuted() {
    assert_none_is_refuted(&stepfold_go::BUILT_IN);
}

#[test]
fn every_built_in_rule_parses_is_explained_and_can_fire() {
    for built_in in built_in_sets() {
        let (set, problems) = parse(built_in.name, built_in.text, built_in.language);
        assert_eq!([problems, shadowed(&set)].concat(), [], "{}", set.name);
        for rule in &set.rules {
            assert!(rule.why.ends_with('.') && rule.missing.is_empty(), "{}:{}", set.name, rule.line);
        }
    }
}
