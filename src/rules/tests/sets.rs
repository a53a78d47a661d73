use super::problems_in;
use crate::rules::{BUILT_IN, shadowed};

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
