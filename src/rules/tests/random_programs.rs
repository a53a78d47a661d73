//! The built-in sets on seeded random programs.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::built_in;
use crate::{Assumption, Rewriter, RuleSet, Site, Step, Stop, parse};
use stepfold_base::random::Random;
use stepfold_exec::eval;
use stepfold_formats::program::{ReadOptions, print, read, read_with};
use stepfold_ir::{Graph, NodeId};
use stepfold_tensor::{Change, DType, Scalar, Tensor, TensorType};

const PROGRAMS: u64 = 180;

/// `$` is the program so far, `A` an axis, `B` a flag and `N` a small count. `y` has the shape of `x`'s last axis.
#[rustfmt::skip]
const FORMS: &[&str] = &[
    "-$", "-(-$)", "abs($)", "abs(-$)", "square($)", "sign($)", "floor($)", "round($)", "exp($)", "log($)", "tanh($)",
    "sigmoid($)", "sqrt($)", "relu($)", "relu(relu($))", "relu6($ + y)", "elu($)", "selu($)", "softplus($)",
    "softsign($)", "leaky_relu($)", "lgamma($)", "reciprocal($)", "conj($)", "identity($)", "zeros_like($)",
    "$ + y", "y - $", "$ - -y", "$ * y", "$ / y", "$ // y", "$ % y", "$ + 0", "$ - 0", "1 * $", "$ * 0", "$ - $", "$ ** 2",
    "maximum($, y)", "minimum($, $)", "square($ - y)", "mul_no_nan($, y)", "div_no_nan($, y)", "xlogy($, y)",
    "clip($, -1, 2)", "where($ > y, $, y)", "logical_not($ < y)", "logical_not($ == y)", "is_nan($)", "$ + (2 * 3 - 5)",
    "cast($, float32)", "cast($, bool)", "cast(cast($, float64), float32)",
    "sum($, A, keep_dims=B)", "prod($, A)", "max($, A, keep_dims=B)", "min($)", "mean($, A, keep_dims=B)", "norm($, A)",
    "any($ > 0, A)", "all($ > 0, A, keep_dims=B)", "argmax($, A)", "argmin($, A)", "softmax($)", "log(softmax($))",
    "argmax(softmax($), A)", "argmin(log_softmax($), A)", "top_k($, N)", "l2_loss($)",
    "cumsum($, A, exclusive=B, reverse=B)", "cumprod($, A, exclusive=B, reverse=B)",
    "unsorted_segment_sum($, [2, -1, 0], 3)", "unsorted_segment_max($, [1, 1, 0], 3)", "segment_min($, [0, 2, 2])",
    "max_pool(reshape($, [1, 3, -1, 1]), ksize=[1, N, 2, 1], strides=[1, N, N, 1], padding=SAME)",
    "avg_pool(reshape($, [1, 3, -1, 1]), ksize=[1, 2, N, 1], strides=[1, N, N, 1], padding=SAME)",
    "avg_pool(reshape($, [1, 3, -1, 1]), ksize=[1, 2, 1, 1], strides=[1, N, N, 1], padding=VALID)",
    "transpose($)", "transpose(transpose($))", "reshape(reshape($, [-1]), [1, -1])", "expand_dims($, A)", "flip($, A)",
    "$[::-1]", "$[N:]", "$[..., ::2]", "$[-1]", "$[None, 2:0:-N]", "$[:A]", "tile($, [N, N])", "pad($, [[N, 0], [1, N]])",
    "concat([$, $], A)", "stack([$, $], axis=A)", "gather($, [1, 0, 1], A)", "one_hot(argmax($, A), 3)",
    "matmul($, transpose($))", "gather_nd($, [[N, 0]])", "split(0, $, num_split=3)", "unstack($)", "squeeze($[:N])",
    "left_shift($, y)", "right_shift($, y)", "log(1 + $)", "$ / sqrt(y)", "add_n([$, $, $])", "slice($, [N, 0], [1, -1])",
    "mirror_pad($, [[N, 1], [0, 0]], mode='REFLECT')", "einsum([$, $], equation='ij,kj->ki')",
    "conv2d(reshape($, [1, 3, -1, 1]), reshape(y, [1, -1, 1, 1]), strides=[1, N, N, 1], padding=SAME)",
];

const PIPELINES: [&[&str]; 6] = [
    &["simplify"],
    &["tf-to-hlo", "hlo-to-tf"],
    &["tf-to-hlo", "simplify"],
    &["tf-to-tfl", "simplify"],
    &["expand-lgamma", "simplify"],
    &["simplify", "tf-to-hlo"],
];

struct Samples(Random);

impl Samples {
    fn program(&mut self) -> String {
        (0..self.0.pick(&[1, 2, 3])).fold("x".to_owned(), |so_far, _| {
            let mut text = String::new();
            for piece in self.0.pick(FORMS).split_inclusive(|c: char| !c.is_alphanumeric()) {
                let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
                text += match word {
                    "A" => self.0.pick(&["0", "1", "-1"]),
                    "B" => self.0.pick(&["True", "False"]),
                    "N" => self.0.pick(&["1", "2"]),
                    _ => word,
                };
                text += &piece[word.len()..];
            }
            text.replace('$', &format!("({so_far})"))
        })
    }

    fn tensor(&mut self, dtype: DType, shape: &[usize], is_wild: bool) -> Tensor {
        let values = [-7.0, -2.5, -1.0, 1.0, 1.5, 2.0, 2.0, 3.0, 0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        let values = &values[..if is_wild && dtype.is_float() { values.len() } else { 8 }];
        Tensor::from_fn(dtype, shape, |_| Scalar::Float(self.0.pick(values)).to(dtype)).unwrap()
    }
}

/// A program that runs, with its inputs.
fn sample(seed: u64) -> Option<(String, Graph, Vec<Tensor>)> {
    let mut samples = Samples(Random::new(seed));
    let text = samples.program();
    let (dtype, is_wild) =
        (samples.0.pick(&[DType::Float64, DType::Float64, DType::Int32]), samples.0.pick(&[false, true]));
    let columns = samples.0.pick(&[1, 2, 4]);
    let shape_of = |name: &String| if name == "x" { vec![3, columns] } else { vec![columns] };
    let shapes = stepfold_formats::expression::variables(&text).iter().map(shape_of).collect::<Vec<_>>();
    let inputs: Vec<Tensor> = shapes.iter().map(|shape| samples.tensor(dtype, shape, is_wild)).collect();
    let rows = samples.0.pick(&[Some(3), Some(3), None]);
    let declared = |input: &Tensor| match input.rank() {
        2 => TensorType::ranked(dtype, vec![rows, Some(columns)]),
        _ => input.ty(),
    };
    let types: Vec<_> = inputs.iter().map(declared).map(Some).collect();
    let graph = read_with(text.as_bytes(), &ReadOptions::default(), &types).ok()?;
    eval::run(&graph, &inputs).ok()?;
    Some((text, graph, inputs))
}

fn for_each_run(every: usize, mut test: impl FnMut(&str, Graph, Rewriter, &[Tensor])) {
    let sets = |names: &[&str]| names.iter().map(|name| Rc::new(built_in(name).unwrap().rules())).collect();
    let pipelines: [Vec<Rc<RuleSet>>; 6] = PIPELINES.map(sets);
    let count = std::env::var("STEPFOLD_PROGRAMS").map_or(PROGRAMS, |count| count.parse().unwrap());
    for (seed, (text, graph, inputs)) in (0..count).step_by(every).filter_map(|seed| Some((seed, sample(seed)?))) {
        for sets in [seed, seed + 3].map(|at| &pipelines[at as usize % pipelines.len()]) {
            let mut rewriter = Rewriter::new(graph.clone(), sets.clone());
            assert_eq!(rewriter.run(), Stop::FixedPoint, "{text}");
            test(&format!("seed {seed}: {text}"), graph.clone(), rewriter, &inputs);
        }
    }
}

/// Whether what the rule declares covers a change of its root, given all the values that its pattern touched.
fn is_declared(assumes: &[Assumption], before: &[Tensor], after: &[Tensor], touched: &[Tensor]) -> bool {
    let holds = |test: fn(f64) -> bool| touched.iter().any(|tensor| tensor.iter().any(|x| test(x.as_f64())));
    let is_close =
        |(a, b): (Scalar, Scalar)| a.identical(b) || (a.as_f64() - b.as_f64()).abs() <= 1e-6 * (1.0 + a.as_f64().abs());
    let change = Change::by_own_size(before, after);
    change == Change::Same
        || change != Change::Shape
            && assumes.iter().any(|assumption| match assumption {
                Assumption::NoNan => holds(f64::is_nan),
                Assumption::NoInfinity => holds(f64::is_infinite),
                // Positions, as in top-k, can show how the two zeros are ordered.
                Assumption::NoSignedZero => {
                    let has_positions = before.iter().any(|tensor| tensor.dtype().is_integer());
                    change == Change::SignOfZero || has_positions && holds(|x| x == 0.0 && x.is_sign_negative())
                }
                Assumption::NoDivisionByZero => holds(|x| x == 0.0),
                Assumption::NoCastOutOfRange => holds(|x| !(0.0..128.0).contains(&x)),
                Assumption::NoEmptyTensor => touched.iter().any(Tensor::is_empty),
                // Exact arithmetic never overflows or saturates.
                Assumption::ExactArithmetic => {
                    holds(|x| x.is_finite() && x.abs() > 30.0) && touched.iter().any(|tensor| tensor.dtype().is_float())
                        || before.iter().zip(after).all(|(a, b)| a.iter().zip(b.iter()).all(is_close))
                }
            })
}

fn values(rewriter: &Rewriter, inputs: &[Tensor], nodes: &[NodeId]) -> Vec<Option<Vec<Tensor>>> {
    let trace = eval::trace(rewriter.graph(), &inputs.iter().cloned().map(Some).collect::<Vec<_>>());
    let value = |&id: &NodeId| Some(trace.value(rewriter.graph().source(id))?.as_ref().ok()?.tensors());
    nodes.iter().map(value).collect()
}

#[test]
fn each_firing_keeps_the_value_within_what_its_rule_declares() {
    let (mut fired, mut faults) = (BTreeSet::new(), BTreeSet::new());
    let mut report = |kind: String, detail: String| {
        if !faults.iter().any(|(known, _)| *known == kind) {
            faults.insert((kind, detail));
        }
    };
    for_each_run(1, |text, _, mut rewriter, inputs| {
        for note in rewriter.notes() {
            report(rewriter.rule(note.rule).text(), format!("{text}: {}", note.fault));
        }
        let reread = read(print(rewriter.graph()).text.as_bytes(), &ReadOptions::default());
        let outputs = eval::run(rewriter.graph(), inputs);
        if reread.and_then(|graph| eval::run(&graph, inputs)).ok() != outputs.ok() {
            report("the printed program differs".to_owned(), text.to_owned());
        }
        for (at, step) in rewriter.steps().to_vec().iter().enumerate() {
            let Step { site: Site::Node(root), .. } = *step else { continue };
            let nodes: Vec<NodeId> = step.values.iter().filter_map(|value| value.as_node().ok()).collect();
            rewriter.seek(at);
            let before = values(&rewriter, inputs, &nodes);
            let results_before = eval::run(rewriter.graph(), inputs);
            rewriter.seek(at + 1);
            // A root with several results is gone after the step, so the program's results stand in for it.
            let (old, new) = match (before[0].clone(), values(&rewriter, inputs, &[root]).remove(0)) {
                (Some(old), Some(new)) => (old, new),
                _ => match results_before {
                    Ok(old) => (old, eval::run(rewriter.graph(), inputs).unwrap_or_default()),
                    Err(_) => continue,
                },
            };
            let (rule, touched) =
                (rewriter.rule(step.rule), before.into_iter().flatten().flatten().collect::<Vec<_>>());
            fired.insert(rule.name.clone());
            if !is_declared(&rule.assumes, &old, &new, &touched) {
                let show = |tensors: &[Tensor]| tensors.iter().map(|t| format!("{t} ")).collect::<String>();
                report(rule.text(), format!("{text}: {}became {}from {}", show(&old), show(&new), show(&touched[1..])));
            }
        }
    });
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(fired.len() >= 60, "only {} rules fired", fired.len());
}

#[test]
fn replaying_the_steps_reaches_the_same_program() {
    for_each_run(5, |text, original, mut rewriter, _| {
        let (steps, last) = (rewriter.steps().to_vec(), rewriter.graph().clone());
        rewriter.seek(0);
        assert_eq!(print(rewriter.graph()).text, print(&original).text, "{text}");
        rewriter.seek(steps.len());
        assert!(*rewriter.graph() == last, "{text}");
        let mut by_hand = Rewriter::new(original, rewriter.sets().to_vec());
        assert!(steps.iter().all(|step| by_hand.fire(step.rule, step.site)), "{text}");
        assert_eq!(print(by_hand.graph()).text, print(&last).text, "{text}");
    });
}

#[test]
fn mangled_rules_are_refused_or_run_without_a_panic() {
    const PIECES: &[&str] =
        &["", "x", "v", "nil", "0", "-1", "99999999999999999999", "[]", "[[1], 2]", "é", "(", "...", "inf"];
    let text = built_in("tf-to-hlo").unwrap().text;
    let set = Rc::new(built_in("tf-to-hlo").unwrap().rules());
    let (mut samples, mut ran) = (Samples(Random::new(1)), 0);
    for (_, graph, _) in (0..60).filter_map(sample) {
        let mut rewriter = Rewriter::new(graph.clone(), vec![set.clone()]);
        for (rule, site) in rewriter.candidates() {
            let rule = &text[rewriter.rule(rule).span.range()];
            let words: Vec<&str> = rule.split_inclusive([' ', '(', ')', ',', '[', ']']).collect();
            for _ in 0..12 {
                let word = samples.0.pick(&words);
                let mangled = rule.replacen(word, &format!("{}{}", samples.0.pick(PIECES), &word[word.len() - 1..]), 1);
                let mut own =
                    Rewriter::new(graph.clone(), vec![Rc::new(parse("mangled", &mangled, &stepfold_ir::Tensors).0)]);
                super::misses(&mut own, site);
                ran += usize::from(own.step().is_ok());
                print(own.graph());
            }
        }
    }
    assert!(ran > 50, "only {ran} mangled rules fired");
}
