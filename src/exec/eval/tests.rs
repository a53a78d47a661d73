use std::collections::HashSet;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_formats::program::{ReadOptions, read};
use stepfold_ir::{Graph, Node, NodeId};
use stepfold_ops::Conventions;
use stepfold_tensor::Tensor;

use super::*;

const LEN: usize = 256;
const PLENTY: u64 = 1 << 30;

/// `$T` stands for a vector of `LEN` floats, and `$N` for an integer.
fn program(text: &str) -> Graph {
    let text = text.replace("$T", &format!("tensor<{LEN}xf32>")).replace("$N", "tensor<i32>");
    read(text.as_bytes(), &ReadOptions::default()).unwrap()
}

fn input() -> [Option<Tensor>; 1] {
    [Tensor::from_vec(&[LEN], (0..LEN).map(|at| at as f32 / 7.0).collect()).ok()]
}

fn named(graph: &Graph, name: &str) -> NodeId {
    (0..graph.node_count() as u32).map(NodeId).find(|&id| graph[id].name.as_deref() == Some(name)).unwrap()
}

/// Four rounds, each of which calls a function that multiplies by 8 in three steps.
const LOOP: &str = "
    func.func @main(%x: $T) -> $T {
      %zero = stablehlo.constant dense<0> : $N
      %start = stablehlo.negate %x : $T
      %loop:2 = stablehlo.while(%i = %zero, %y = %start) : $N, $T cond {
        %four = stablehlo.constant dense<4> : $N
        %more = stablehlo.compare LT, %i, %four : ($N, $N) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %one = stablehlo.constant dense<1> : $N
        %next = stablehlo.add %i, %one : $N
        %grown = func.call @grow(%y) : ($T) -> $T
        stablehlo.return %next, %grown : $N, $T
      }
      return %loop#1 : $T
    }
    func.func private @grow(%a: $T) -> $T {
      %b = stablehlo.add %a, %a : $T
      %c = stablehlo.add %b, %b : $T
      %d = stablehlo.add %c, %c : $T
      return %d : $T
    }";

#[test]
fn a_value_is_freed_after_its_last_use_in_a_call_or_a_loop_too() {
    let graph = program(LOOP);
    let mut executor = Executor::new(&graph, &input(), Conventions::default());
    let mut most_live = 0;
    while executor.step(&graph, &mut ()).is_none() {
        let live: HashSet<_> = executor.live_tensors().filter(|x| x.len() == LEN).map(|x| x.allocation()).collect();
        most_live = most_live.max(live.len());
    }
    assert_eq!(most_live, 1);
    assert_eq!(outputs(&executor.finish(&graph, &mut ())).unwrap()[0].show(7), "-4096");
}

#[test]
fn an_observer_computes_each_op_and_knows_its_call_and_round() {
    struct SkipRoundTwo;
    impl Observer for SkipRoundTwo {
        fn compute(&mut self, mut operation: Operation) -> Result<Vec<Tensor>, Diagnostic> {
            match operation.path[..] {
                [Call { iteration: 2, .. }, _] => Ok(vec![operation.operands[0].clone()]),
                _ => operation.run(),
            }
        }
    }
    let results = execute(&program(LOOP), &input(), Conventions::default(), &mut SkipRoundTwo);
    assert_eq!(outputs(&results).unwrap()[0].show(7), "-512");
}

#[test]
fn every_round_s_value_can_be_had_under_any_budget() {
    let graph = program(LOOP);
    for most_bytes in [0, 16 << 10, PLENTY] {
        let store = ValueStore::new(&graph, &input(), None, most_bytes);
        let visits = store.visits(named(&graph, "c"));
        for (round, expected) in [(3, "-2048"), (0, "-4"), (1, "-32"), (1, "-32"), (2, "-256")] {
            assert_eq!(visits[round].path[0].iteration, round);
            assert_eq!(store.value(&graph, &visits[round]).unwrap().unwrap().tensors()[0].show(7), expected);
        }
    }
}

#[test]
fn after_a_change_only_what_differs_is_computed_again() {
    let mut graph = program(
        "func.func @main(%x: $T) -> $T {
          %a = stablehlo.exponential %x : $T
          %b = stablehlo.abs %a : $T
          %c = stablehlo.multiply %b, %b : $T
          %d = stablehlo.add %c, %b : $T
          return %d : $T
        }",
    );
    let mut store = ValueStore::new(&graph, &input(), None, PLENTY);
    store.margins(&graph);
    // The first change keeps every bit, since the operand is positive.
    for (op, args, expected) in [("stablehlo.maximum", 2, "b"), ("stablehlo.negate", 1, "bcd")] {
        let b = named(&graph, "b");
        let address = |store: &ValueStore, graph: &Graph, name: char| {
            let visit = &store.visits(named(graph, &name.to_string()))[0];
            store.value(graph, visit).unwrap().unwrap().tensors()[0].address()
        };
        let before = ['c', 'd', 'a'].map(|name| (name, address(&store, &graph, name)));
        graph.replace(b, Node { op: op.into(), args: vec![named(&graph, "a"); args], ..graph[b].clone() });
        let after = ValueStore::new(&graph, &input(), Some(&store), PLENTY);
        for (name, old) in before {
            assert_eq!(address(&after, &graph, name) != old, expected.contains(name), "{op}: {name}");
        }
        assert_eq!(outputs(&after.results), trace(&graph, &input()).outputs());
        assert_eq!(after.margins(&graph), Margins::of(&graph, &input(), Precision::default()).of_results());
        let work = after.work();
        after.margins(&graph);
        assert_eq!(after.work(), work);
        store = after;
    }
}
