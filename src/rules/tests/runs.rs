use std::rc::Rc;

use super::built_in;
use super::problems_in;
use crate::{Fault, Rewriter, RuleId, Site, Stop, parse};
use stepfold_exec::eval;
use stepfold_formats::program::{ReadOptions, print, read_with};
use stepfold_ir::{Graph, NodeId};
use stepfold_tensor::{Change, DType, Tensor, TensorType};

fn rewriter(program: &str, rules: &str) -> Rewriter {
    let vector = Some(TensorType::new(DType::Float32, &[4]));
    let graph = read_with(program.as_bytes(), &ReadOptions::default(), &[vector.clone(), vector]).unwrap();
    assert_eq!(problems_in(rules), "");
    let set = parse("test", rules, &stepfold_ir::Tensors).0;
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
    assert_eq!(Change::by_own_size(&before, &after), Change::Value);
    let step = &rewriter.steps()[0];
    assert_eq!(rewriter.bindings(step).map(|(name, _)| &**name).collect::<Vec<_>>(), ["x", "a"]);
    assert_eq!(rewriter.matched(step).len(), 2);
}

#[test]
fn a_rule_that_changes_a_shape_still_gives_a_program() {
    let mut rewriter = rewriter("exp(sum(x)) + 1", "(tf.Sum x _) => x");
    let input = [Tensor::from_vec(&[4], vec![0f32; 4]).unwrap()];
    let before = eval::run(rewriter.graph(), &input).unwrap();
    rewriter.run();
    let reread = read_with(print(rewriter.graph()).text.as_bytes(), &ReadOptions::default(), &[]).unwrap();
    assert_eq!(Change::by_own_size(&before, &eval::run(&reread, &input).unwrap()), Change::Shape);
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

/// An argmax as JAX prints it, through a call.
const JAX_ARGMAX: &str = "
func.func public @main(%x: tensor<3x3xf32>) -> tensor<3xi32> {
  %0 = call @argmax(%x) : (tensor<3x3xf32>) -> tensor<3xi32>
  return %0 : tensor<3xi32>
}
func.func private @argmax(%x: tensor<3x3xf32>) -> tensor<3xi32> {
  %0 = stablehlo.iota dim = 1 : tensor<3x3xi32>
  %low = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %1:2 = stablehlo.reduce(%x init: %low), (%0 init: %c) across dimensions = [1]
    : (tensor<3x3xf32>, tensor<3x3xi32>, tensor<f32>, tensor<i32>) -> (tensor<3xf32>, tensor<3xi32>)
   reducer(%p: tensor<f32>, %q: tensor<f32>) (%i: tensor<i32>, %j: tensor<i32>) {
    %2 = stablehlo.compare GT, %p, %q, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %3 = stablehlo.compare NE, %p, %p, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %4 = stablehlo.or %2, %3 : tensor<i1>
    %5 = stablehlo.compare EQ, %p, %q, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %6 = stablehlo.compare LT, %i, %j, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %7 = stablehlo.and %5, %6 : tensor<i1>
    %8 = stablehlo.or %4, %7 : tensor<i1>
    %9 = stablehlo.select %4, %p, %q : tensor<i1>, tensor<f32>
    %10 = stablehlo.select %8, %i, %j : tensor<i1>, tensor<i32>
    stablehlo.return %9, %10 : tensor<f32>, tensor<i32>
  }
  return %1#1 : tensor<3xi32>
}";

fn raised(program: &str) -> Rewriter {
    let mut rewriter = rewriter(program, built_in("hlo-to-tf").unwrap().text);
    rewriter.run();
    rewriter
}

#[test]
fn a_near_miss_of_argmax_stays_and_says_why() {
    let text = print(raised(JAX_ARGMAX).graph()).text;
    assert!(text.contains("tf.ArgMax") && !text.contains("stablehlo") && !text.contains("@argmax"), "{text}");
    let nearest = [("0xFF800000", "0.0"), ("LT, %i", "GT, %i"), ("dim = 1", "dim = 0")].map(|(right, wrong)| {
        let mut rewriter = raised(&JAX_ARGMAX.replace(right, wrong));
        let site = site_of(rewriter.graph(), "stablehlo.reduce");
        let miss = super::misses(&mut rewriter, site).remove(0);
        format!("{}: {}", rewriter.rule(miss.rule).name, miss.sentence)
    });
    insta::assert_snapshot!(nearest.join("\n"), @r#"
    jax-argmax: The condition `splat(init) == lowest(x)` is false: `splat(init)` is 0 and `lowest(x)` is -inf.
    jax-argmax: The attribute comparison_direction of it is "GT", but the rule needs "LT".
    jax-argmax: The condition `has(iotaAxes(positions), d[0])` is false: `iotaAxes(positions)` is [0] and `d[0]` is 1.
    "#);
}

#[test]
fn a_window_of_one_is_a_scan_only_along_an_axis_of_one() {
    let column = [Tensor::from_vec(&[3, 1], vec![1f32, 2.0, 3.0]).unwrap()];
    let graph = read_with(b"cumsum(x, 1)", &ReadOptions::default(), &[Some(column[0].ty())]).unwrap();
    let sets = ["tf-to-hlo", "hlo-to-tf"].map(|name| Rc::new(built_in(name).unwrap().rules()));
    let mut rewriter = Rewriter::new(graph, sets.to_vec());
    rewriter.run();
    assert_eq!(eval::run(rewriter.graph(), &column).unwrap(), column);
}

#[test]
fn a_shift_says_that_it_needs_integers() {
    let answer = why_not("a * 2", "x * 2 => x << 1", "tf.Mul");
    assert!(answer.starts_with("The rule has an op that needs integers, but %a is float32"), "{answer}");
}
