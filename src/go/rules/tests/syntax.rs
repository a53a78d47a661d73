use super::problems_in;
use crate::ssa::Target;
use stepfold_rules::{Assumption, RuleSet, parse, shadowed};

fn parsed(text: &str) -> RuleSet {
    assert_eq!(problems_in(text, Target::Generic), "");
    parse("test", text, &Target::Generic).0
}

#[test]
fn every_broken_rule_is_reported_and_the_rest_kept() {
    let text = "(Neg64 x) x
(Neg64 (Neg64 x)) => x
(Neg64 x) => [1]
(Neg64 (Com64 x) => x
(Ad64 x y) => x
(Add64 x) => x
(Add(32|64) x y) => (Sub(8|16|32) x y)
(Add64 (Const64 [c]) (Const32 [d])) && c < d => (Const64 [c])
(Const8 [c]) && c == 300 => (Const8 [0])
(Add64 x y) => z
(Add64 ...) => (Sub64 x y)
(Const32 [c]) => (Const64 [c])";
    assert_eq!(parse("test", text, &Target::Generic).0.rules.len(), 1);
    insta::assert_snapshot!(problems_in(text, Target::Generic), @r"
    1:11 Expected `=>` or `&&`, but found `x`.
    3:14 Expected a result: a name, or an op in parentheses, but found `[`.
    4:18 Expected an operand or `)`, but found `=>`.
    5:2 There is no op named Ad64 in generic rules. Did you mean Add64?
    6:1 Add64 takes 2 operands, but has 1 here.
    7:25 This group has 3 alternatives, but the rule's first has 2. All groups advance together, so make them equally long.
    8:40 Type error: `<` does not apply to int64 and int32. Convert one side, as in `int64(c)`.
    9:22 300 does not fit in int8, which holds -128 to 127.
    10:16 `z` is not bound. Name it in the pattern first.
    11:23 `x` is not bound. Name it in the pattern first.
    12:28 Type error: the auxint of Const64 is int64, not int32.
    ");
}

#[test]
fn alternatives_advance_together_and_skip_bitwise_ors() {
    let set = parsed(
        "(Or(32|64) (Const(32|64) [c]) // why not\n  (Const(32|64) [d])) && (c|d) != 0 =>\n (Const(32|64) [(c|d)])",
    );
    assert_eq!(set.rules[1].text(), "(Or64 (Const64 [c]) (Const64 [d])) && (c|d) != 0 => (Const64 [(c|d)])");
    assert_eq!((set.rules.len(), set.written().count(), set.rules[0].line), (2, 1, 2));
}

#[test]
fn a_comment_names_the_rules_under_it() {
    let set = parsed(
        "// add-zero: Zero is\n// neutral.\n// assumes: no signed zero\n(Add64F x (Const64F [0])) => x\n\n(Neg64 (Neg64 x)) => x",
    );
    let [named, plain] = &set.rules[..] else { panic!() };
    assert_eq!((&*named.name, &*named.why), ("add-zero", "Zero is neutral."));
    assert_eq!(named.assumes, [Assumption::NoSignedZero]);
    assert_eq!((&*plain.name, plain.assumes.len()), ("Neg64", 0));
}

#[test]
fn a_missing_helper_is_named() {
    assert_eq!(
        parsed("(Neg64 x) && isLucky(x) && x.Charm() => x").rules[0].missing,
        ["isLucky".into(), ".Charm".into()]
    );
}

#[test]
fn deep_nesting_is_refused() {
    for text in [
        format!("{}x{} => x", "(Neg64 ".repeat(1000), ")".repeat(1000)),
        format!("(Const64 [c]) => (Const64 [c{}])", "+c".repeat(1000)),
        format!("(Const64 [c]) => (Const64 [{}c])", "^".repeat(1000)),
        format!("(Const64 [c]) => (Const64 [{}c{}])", "(".repeat(1000), ")".repeat(1000)),
    ] {
        assert!(problems_in(&text, Target::Generic).contains("at most 100 levels"));
    }
}

#[test]
fn only_a_rule_that_can_never_fire_is_shadowed() {
    let count = |text: &str| shadowed(&parsed(text)).len();
    assert_eq!(count("(Mul64 x (Const64 [c])) => x\n(Mul64 (Const64 [1]) (Neg64 y)) => y"), 1);
    assert_eq!(count("(Const64 [c]) && c > 0 => (Const64 [0])\n(Const64 [d]) && d < 9 && d > 0 => (Const64 [0])"), 1);
    assert_eq!(count("(Const64 [c]) && c > 0 => (Const64 [0])\n(Const64 [d]) => (Const64 [0])"), 0);
    assert_eq!(count("(Sub64 x x) => x\n(Sub64 x y) => y"), 0);
    assert_eq!(count("(Sub64 x (Const64 [c])) => x\n(Sub64 (Const64 [1]) y) => y"), 0);
}

#[test]
fn every_rule_of_the_go_compiler_parses() {
    let Ok(output) = std::process::Command::new("go").args(["env", "GOROOT"]).output() else {
        return eprintln!("Skipped: Go is not installed.");
    };
    let root = String::from_utf8(output.stdout).unwrap();
    for target in Target::ALL {
        let path = format!("{}/src/cmd/compile/internal/ssa/_gen/{target}.rules", root.trim());
        assert_eq!(problems_in(&std::fs::read_to_string(path).unwrap(), target), "", "{target}");
    }
}
