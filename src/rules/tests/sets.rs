use crate::{BUILT_IN, RuleLanguage, Term};
use stepfold_ir::Tensors;

#[test]
fn the_manual_lists_every_tensor_helper() {
    let manual = include_str!("../../../docs/rules.md");
    let absent: Vec<_> =
        Tensors.function_names().into_iter().filter(|name| !manual.contains(&format!("`{name}("))).collect();
    assert_eq!(absent, [""; 0]);
}

#[test]
fn built_in_rules_build_only_ops_that_can_run() {
    let mut unknown = std::collections::BTreeSet::new();
    for set in BUILT_IN.iter() {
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
