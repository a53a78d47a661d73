//! The sweep on Go functions, where it must do what the compiler's does.

use std::rc::Rc;

use super::problems_in;
use crate::Target;
use crate::text::{read, terms};
use stepfold_formats::printer::Printer;
use stepfold_rules::{Fault, Rewriter, Stop, parse};

fn run(program: &str, rules: &str) -> Rewriter {
    let graph = read(program, None, None).unwrap();
    assert_eq!(problems_in(rules, Target::of(&graph)), "");
    let set = parse("test", rules, Target::of(&graph).language()).0;
    let mut rewriter = Rewriter::new(graph, vec![Rc::new(set)]);
    assert_eq!(rewriter.run(), Stop::FixedPoint);
    rewriter
}

fn term(program: &str, rules: &str) -> String {
    terms(run(program, rules).graph()).unwrap().join(" ")
}

#[test]
fn the_latest_commutative_op_varies_fastest() {
    let program = "(Add64 (Mul64 (Const64 [1]) (Const64 [2])) (Mul64 (Const64 [3]) (Const64 [4])))";
    let rule = "(Add64 (Mul64 (Const64 [c]) _) (Mul64 (Const64 [d]) _)) && c+d > 4 => (Const64 [10*c+d])";
    assert_eq!(term(program, rule), "(Const64 [14])");
}

#[test]
fn expressions_have_the_widths_and_precedence_of_go() {
    for (expression, value) in [
        ("int64(c + 100)", -56),
        ("int64(uint8(-c) >> 1)", 78),
        ("int64(-c >> 1)", -50),
        ("int64(c << 9)", 0),
        ("1 << uint(c - 37) - 1", i64::MAX),
        ("int64(-c / 7 * 7 + -c % 7)", -100),
        ("int64(c &^ 0b100 | 1 ^ 0x10)", 113),
        ("int64(float32(16777217))", 16777216),
        ("int64(0x1.8p+3) + 010", 20),
    ] {
        let rule = format!("(SignExt8to64 (Const8 [c])) => (Const64 [{expression}])");
        assert_eq!(term("(SignExt8to64 (Const8 [100]))", &rule), format!("(Const64 [{value}])"), "{expression}");
    }
}

#[test]
fn equal_subterms_are_built_once_and_names_may_come_first() {
    let rules = "(Neg64 x) => (Sub64 n (Or64 n:(Com64 x) (Xor64 (Const64 [1]) (Const64 [1]))))\n(Xor64 y y) => y";
    assert_eq!(term("(Neg64 x)", rules), "(Sub64 (Com64 (Arg {x})) (Or64 (Com64 (Arg {x})) (Const64 [1])))");
}

#[test]
fn a_failed_condition_takes_its_effects_back() {
    let rule = "(Neg64 y:(Com64 x)) && clobberIfDead(y) && y.Uses == 7 => x";
    assert_eq!(term("(Neg64 (Com64 x))", rule), "(Neg64 (Com64 (Arg {x})))");
}

#[test]
fn an_unsupported_rule_is_noted_only_if_its_pattern_matched() {
    let rewriter = run("(Neg64 x)", "(Neg64 (Com64 x)) && isOdd(x) => x\n(Neg64 x) && isLucky(x) => x");
    let faults: Vec<_> = rewriter.notes().iter().map(|note| &note.fault).collect();
    assert_eq!(faults, [&Fault::Missing("isLucky".into())]);
}

#[test]
fn a_block_rule_swaps_successors_and_can_be_taken_back() {
    let program = "f func(bool)
  b1:
    (?) v1 = InitMem <mem>
    (1) v2 = ArgIntReg <bool> {x+0} [0]
    (1) v3 = Not <bool> v2
    (1) v4 = MakeResult <mem> v1
    If v3 -> b2 b3
  b2: <- b1
    Ret v4
  b3: <- b1
    Ret v4
";
    let mut rewriter = run(program, "(If (Not cond) yes no) => (If cond no yes)");
    assert!(Target::Generic.print(rewriter.graph()).text.contains("If v2 -> b3 b2"));
    rewriter.seek(0);
    assert!(Target::Generic.print(rewriter.graph()).text.contains("If v3 -> b2 b3"));
}
