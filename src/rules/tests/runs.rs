use std::rc::Rc;

use super::problems_in;
use crate::formats::program::{ReadOptions, print, read_with};
use crate::ir::{Graph, NodeId, eval};
use crate::rules::{Change, Fault, Rewriter, RuleId, Site, Stop, parse};
use crate::tensor::{DType, Tensor, TensorType};

fn rewriter(program: &str, rules: &str) -> Rewriter {
    let vector = Some(TensorType::new(DType::Float32, &[4]));
    let graph = read_with(program.as_bytes(), &ReadOptions::default(), &[vector.clone(), vector]).unwrap();
    assert_eq!(problems_in(rules, graph.language), "");
    let set = parse("test", rules, graph.language).0;
    Rewriter::new(graph, vec![Rc::new(set)])
}

fn site_of(graph: &Graph, op: &str) -> Site {
    Site::Node((0..graph.node_count() as u32).map(NodeId).rfind(|&id| graph[id].is(op)).unwrap())
}

fn why_not(program: &str, rule: &str, op: &str) -> String {
    let mut rewriter = rewriter(program, rule);
    let graph = rewriter.graph().clone();
    let name = |id: NodeId| graph[id].name.as_deref().map_or(format!("%{}", id.0), |name| format!("%{name}"));
    rewriter
        .why_not(RuleId { set: 0, index: 0 }, site_of(&graph, op), &name)
        .map_or("fires".to_owned(), |miss| miss.sentence)
}

#[test]
fn dropping_relu_under_argmin_changes_the_answer() {
    let mut rewriter = rewriter("argmin(relu(x), axis=0)", "(tf.ArgMin (tf.Relu x) a) => (tf.ArgMin x a)");
    let input = [Tensor::from_vec(&[4], vec![1f32, -1.0, -5.0, 2.0]).unwrap()];
    let before = eval::run(rewriter.graph(), &input).unwrap();
    assert_eq!(rewriter.run(), Stop::FixedPoint);
    let after = eval::run(rewriter.graph(), &input).unwrap();
    assert_eq!((before[0].ints(), after[0].ints()), (vec![1], vec![2]));
    assert_eq!(Change::between(&before, &after), Change::Value);
    let step = &rewriter.steps()[0];
    assert_eq!(rewriter.bindings(step).map(|(name, _)| &**name).collect::<Vec<_>>(), ["x", "a"]);
    assert_eq!(rewriter.matched(step).len(), 2);
}

#[test]
fn a_false_condition_tries_the_other_arrangement() {
    let mut rewriter = rewriter("exp(x) + sin(y)", r#"(tf.AddV2 p q) && p.Op == "tf.Sin" => q"#);
    rewriter.run();
    let text = print(rewriter.graph()).text;
    assert!(text.contains("tf.Exp") && !text.contains("tf.Sin"), "{text}");
}

#[test]
fn a_loop_stops_and_names_its_rules() {
    let rules = "// there: Why.\n(tf.Sin x) => (tf.Cos x)\n// back: Why.\n(tf.Cos x) => (tf.Neg (tf.Neg (tf.Sin x)))\n\
                 // tidy: Why.\n(tf.Neg (tf.Neg x)) => x";
    let mut rewriter = rewriter("exp(sin(x))", rules);
    let stop = rewriter.run();
    assert!(matches!(stop, Stop::Cycle { .. }), "{stop:?}");
    assert!(["there", "back", "tidy"].iter().all(|name| rewriter.explain(stop).contains(name)));
}

#[test]
fn endless_growth_meets_a_limit() {
    assert_eq!(rewriter("sin(x)", "(tf.Sin x) => (tf.Sin (tf.Neg x))").run(), Stop::TooManySweeps);
}

#[test]
fn rules_are_fired_by_hand_undone_and_switched_off() {
    let mut rewriter = rewriter("sin(x) + sin(y)", "(tf.Sin x) => (tf.Cos x)\n(tf.AddV2 x y) => x");
    let original = rewriter.graph().clone();
    let candidates = rewriter.candidates();
    assert_eq!((candidates.len(), rewriter.graph()), (3, &original));
    assert!(!rewriter.fire(candidates[0].0, candidates[2].1));
    assert!(rewriter.fire(candidates[2].0, candidates[2].1));
    assert_eq!(rewriter.candidates().len(), 1);
    rewriter.undo();
    assert_eq!((rewriter.steps().len(), rewriter.graph()), (0, &original));
    rewriter.switch_off(0, 2);
    rewriter.run();
    assert_eq!(rewriter.steps().len(), 2);
}

#[test]
fn a_faulty_rule_is_noted_and_changes_nothing() {
    for (rule, complaint) in [
        ("(tf.Sin x) && rank(x) < dtype(x) => x", "`<` does not apply to untyped int and dtype"),
        ("y:(tf.Sin x) => (tf.Neg y)", "uses the value that it replaces"),
        ("(tf.Sin x) => (tf.LogicalNot (tf.Neg x))", "bool"),
    ] {
        let mut rewriter = rewriter("sin(x)", rule);
        let original = rewriter.graph().clone();
        assert_eq!((rewriter.run(), rewriter.graph()), (Stop::FixedPoint, &original));
        assert!(matches!(&rewriter.notes()[0].fault, Fault::Invalid(text) if text.contains(complaint)), "{rule}");
    }
}

#[test]
fn why_not_gives_the_first_failure_with_its_values() {
    let answers = [
        why_not("exp(sin(x))", "(tf.Exp (tf.Log x)) => x", "tf.Exp"),
        why_not("x - y", "(tf.Sub p p) => p", "tf.Sub"),
        why_not("sum(x, axis=0)", "(tf.Sum {keep_dims: true} x a) => x", "tf.Sum"),
        why_not("x * 2", "(tf.Mul x c) && splat(c) == 1 => x", "tf.Mul"),
        why_not("x * y", "(tf.Mul x c) && splat(c) == 1 => x", "tf.Mul"),
        why_not("x * 1", "(tf.Mul x c) && splat(c) == 1 && isInteger(x) => x", "tf.Mul"),
        why_not("1 * x", "(tf.Mul x c) && splat(c) == 1 => x", "tf.Mul"),
    ];
    insta::assert_snapshot!(answers.join("\n"), @r"
    Operand 1 of %1 is %0, which is tf.Sin, but the rule needs tf.Log.
    `p` must be one value in both places, but it is %x in one and %y in the other.
    The attribute keep_dims of %0 is false, but the rule needs true.
    The condition `splat(c) == 1` is false: `splat(c)` is 2.
    `splat(c) == 1` cannot be decided: %y is not a constant.
    The condition `isInteger(x)` is false: `x` is %x (float32, vector of 4).
    fires
    ");
}
