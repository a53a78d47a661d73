//! No built-in rule is refuted. The effort is what an unoptimised build can afford.

use super::*;
use stepfold_ir::Language;

const BRIEF: Effort = Effort { programs: 20, samples: 60, conflicts: 30, mends: false };

/// Also fails for a rule that the search never fires, unless it is about calls.
fn assert_none_is_refuted(is_wanted: fn(Language) -> bool) {
    let mut faults = Vec::new();
    for set in BUILT_IN.iter().filter(|set| is_wanted(set.language)) {
        let checker = Checker::new(set.rules(), set.text);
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
                other => faults.push(format!("{}:{}: {}", set.name, rule.line, brief(&other))),
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn no_built_in_tensor_rule_is_refuted() {
    assert_none_is_refuted(|language| language == Language::Tensor);
}

#[test]
fn no_built_in_go_rule_is_refuted() {
    assert_none_is_refuted(|language| language != Language::Tensor);
}
