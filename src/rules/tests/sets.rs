use super::problems_in;
use crate::{BUILT_IN, Term, shadowed};
use stepfold_ir::Language;

#[test]
fn every_built_in_rule_parses_is_explained_and_can_fire() {
    let problems: String = BUILT_IN.iter().map(|set| problems_in(set.text, set.language)).collect();
    assert!(problems.is_empty(), "{problems}");
    for set in BUILT_IN.iter().map(|set| set.rules()) {
        assert_eq!(shadowed(&set), [], "{}", set.name);
        for rule in &set.rules {
            assert!(rule.why.ends_with('.') && rule.missing.is_empty(), "{}:{}", set.name, rule.line);
        }
    }
}

#[test]
fn the_manual_lists_every_tensor_helper() {
    let manual = include_str!("../../../docs/rules.md");
    let absent: Vec<_> =
        crate::tensor::function_names().filter(|name| !manual.contains(&format!("`{name}("))).collect();
    assert_eq!(absent, [""; 0]);
}

#[test]
fn built_in_rules_build_only_ops_that_can_run() {
    let mut unknown = std::collections::BTreeSet::new();
    for set in BUILT_IN.iter().filter(|set| set.language == Language::Tensor) {
        for rule in set.rules().rules {
            rule.result.walk(&mut |term| match term {
                Term::Apply(apply) if apply.op.contains('.') && stepfold_dialects::find(&apply.op).is_none() => {
                    unknown.insert(apply.op.to_string());
                }
                _ => {}
            });
        }
    }
    assert!(unknown.is_empty(), "{unknown:?}");
}
