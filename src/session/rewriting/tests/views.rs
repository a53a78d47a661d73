//! Why not, Compare and Six targets speak of the run that is on show.

use super::*;
use crate::languages;
use stepfold_protocol::rewriting::{
    ByHand, CompareWith, Effect, LowerForAll, LoweredBlock, Open, Radix, RuleKey, SetSource, WhyNot,
};

pub const BRANCHING: &str = "f func(x int64, y int64) int64
  b1:
    (?) v1 = InitMem <mem>
    (3) v6 = ArgIntReg <int64> {x+0} [0]
    (3) v7 = ArgIntReg <int64> {y+0} [1]
    (4) v8 = Less64 <bool> v6 v7
    If v8 -> b2 b3
  b2: <- b1
    (5) v9 = Com64 <int64> v7
    (5) v10 = MakeResult <int64,mem> v9 v1
    Ret v10
  b3: <- b1
    (6) v11 = MakeResult <int64,mem> v6 v1
    Ret v11
";

fn set(name: &str, text: Option<&str>) -> SetSource {
    SetSource { name: name.to_owned(), text: text.map(str::to_owned) }
}

fn key(set: &str, name: &str) -> RuleKey {
    RuleKey { set: set.to_owned(), name: name.to_owned(), nth: 0 }
}

#[test]
fn a_rule_that_fits_is_told_what_becomes_of_it() {
    let early =
        set("early", Some("// undo: Twice.\n(tf.Neg (tf.Neg x)) => x\n// rival: Also.\n(tf.Neg (tf.Neg x)) => x"));
    let late = set("late", Some("(tf.Identity x) => (tf.Neg (tf.Neg x))"));
    let open = |program| Open { rules: vec![early.clone(), late.clone()], ..request(program, &[], "") };
    let reason = |open: Open, step, rule: &str| {
        let is_by_hand = open.by_hand.is_some();
        let misses = Driver::new(open).0.ask(WhyNot { at: at(step), site: None, rule: rule.into(), is_by_hand }).misses;
        misses[0].reason.clone()
    };
    assert!(reason(open("identity(x)"), 1, "undo").contains("has already run. Move early below late"));
    assert!(reason(open("-(-x)"), 0, "undo").contains("fires at step 1"));
    assert!(reason(open("-(-x)"), 0, "rival").contains("undo takes the node first, at step 1"));
    assert!(reason(Open { off: vec![key("early", "undo")], ..open("-(-x)") }, 0, "undo").contains("switched off"));
    assert!(reason(Open { by_hand: Some(ByHand::default()), ..open("-(-x)") }, 0, "undo").contains("Fire next"));
}

#[test]
fn programs_that_agree_may_have_gradients_that_differ() {
    let (mut driver, _) = Driver::new(request("x * x", &[("x", "[3]")], ""));
    let [values, gradients] = [false, true].map(|gradient| {
        let other = "x * stop_gradient(x)".to_owned();
        driver.ask(CompareWith { at: at(0), program: Source::text("x * x"), fetch: Vec::new(), gradient, other })
    });
    assert_eq!((values.effect, gradients.effect), (Effect::Same, Effect::Changed));
    assert_eq!(gradients.sides.map(|side| side.value), ["[6]", "[3]"]);
}

fn lowered(program: &str, rules: Vec<SetSource>, off: Vec<RuleKey>, target: &str) -> (Vec<String>, String) {
    let (mut driver, _) = Driver::new(Open { rules, off: off.clone(), ..request(program, &[], "") });
    let all = driver.ask(LowerForAll { session: String::new(), radix: Radix::Decimal, files: Vec::new(), off }).targets;
    let lowering = all.into_iter().find(|each| each.target == target).unwrap();
    let text = |block: &LoweredBlock| {
        let lines = block.lines.iter().map(|line| format!("{} {}", line.op, line.operands));
        block.label.clone().into_iter().chain(lines).collect::<Vec<_>>()
    };
    (lowering.sets, lowering.blocks.iter().flat_map(text).collect::<Vec<_>>().join("; "))
}

#[test]
fn each_target_heeds_the_sets_in_use_their_edits_and_their_switches() {
    let edited = || set("go-amd64", Some("// flip: Wrong.\n(Com64 x) => (NEGQ x)"));
    assert!(lowered("(Com64 x)", vec![edited()], vec![], "AMD64").1.starts_with("NEGQ x"));
    assert!(lowered("(Com64 x)", vec![set("go-wasm", None), edited()], vec![], "AMD64").1.starts_with("NEGQ x"));
    assert!(lowered("(Com64 x)", vec![edited()], vec![key("go-amd64", "flip")], "AMD64").1.starts_with("Com64 x"));

    let mine = set("mine", Some("(Com64 x) => (Neg64 x)"));
    let (sets, text) = lowered("(Com64 x)", vec![mine.clone(), edited()], vec![], "ARM64");
    assert_eq!(sets, ["mine", "go-arm64"]);
    assert!(text.starts_with("NEG x"), "{text}");
    assert_eq!(lowered("(Com64 x)", vec![edited(), mine], vec![], "ARM64").0, ["go-arm64", "mine"]);
}

#[test]
fn a_target_shows_its_blocks_and_branches() {
    let text = lowered(BRANCHING, Vec::new(), Vec::new(), "AMD64").1;
    assert!(text.starts_with("b1:; CMPQ x y;"), "{text}");
    assert!(text.ends_with(" → b2 b3; b2: ← b1; NOTQ y; Ret v9; b3: ← b1; Ret x"), "{text}");
}

#[test]
fn rules_for_an_unsupported_machine_are_never_read_as_another_ones() {
    for name in ["ARM.rules", "386splitload.rules", "PPC64latelower.rules"] {
        let text = "(Add32 x y) => (ADD x y)";
        let mut driver = Driver(Engine::new());
        let opened = driver.ask(Open { rules: vec![set(name, Some(text))], ..request("(Add32 x y)", &[], "") });
        assert!(opened.sets[0].is_skipped && opened.run.unwrap().last == 0, "{name}");
        let (rules, problems) = stepfold_rules::parse(name, text, languages::language_of(name, text, None));
        assert!(rules.rules.is_empty() && problems[0].message.contains("supports only Wasm"), "{name}");
    }
}
