//! An op of any dialect is its primitives: they give its value, its steps, its sources and its gradient.

use std::collections::BTreeSet;

use crate::eval::{self, Executor, Observer, Operation};
use crate::{as_op_def, autodiff, random};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::random::Random;
use stepfold_formats::program::{ReadOptions, print, read};
use stepfold_ir::{Graph, Node, NodeId};
use stepfold_ops::fold::Order;
use stepfold_ops::primitive::{Builder, Eager, Names, OperandType, Primitive, ValueId};
use stepfold_ops::{Attr, Cell, Conventions, NanInMax, OpResult};
use stepfold_tensor::{DType, Tensor};

const DIALECTS: [&[&str]; 3] = [&["stablehlo", "chlo"], &["tf"], &["tfl"]];

fn program(text: &str) -> Graph {
    read(text.as_bytes(), &ReadOptions::default()).unwrap()
}

/// Holds the last cell of each primitive to its steps, and its sources to its regions.
#[derive(Default)]
struct Examiner(Eager);

impl Builder for Examiner {
    fn constant(&mut self, value: Tensor) -> ValueId {
        self.0.constant(value)
    }

    fn emit(&mut self, primitive: Primitive, ids: &[ValueId]) -> OpResult<ValueId> {
        let id = self.0.emit(primitive.clone(), ids)?;
        let (operands, result) =
            (Vec::from_iter(ids.iter().map(|id| self.0.values[id.0].clone())), &self.0.values[id.0]);
        let Some(last) = result.len().checked_sub(1) else { return Ok(id) };
        let mut steps = primitive.plan(&operands, Conventions::default(), &Names::default()).unwrap();
        let written = steps.step(steps.written_at(Cell::output(0, last))).writes[0].1;
        assert!(written.identical(result.get(last)), "{primitive:?} on {operands:?}");
        let (sources, mask) = (primitive.sources(&operands, last), Vec::from_iter((0..=last).map(|cell| cell == last)));
        for at in 0..operands.len() {
            let read = primitive.reads(&operands, at, &mask);
            let listed: BTreeSet<usize> = sources.iter().filter(|it| it.operand == at).map(|it| it.index).collect();
            assert!((0..read.len()).filter(|&cell| read[cell]).eq(listed), "{primitive:?} on {operands:?}");
        }
        Ok(id)
    }

    fn type_of(&self, value: ValueId) -> OperandType<'_> {
        self.0.type_of(value)
    }

    fn known(&self, value: ValueId) -> Option<Tensor> {
        self.0.known(value)
    }
}

/// The names of the ops that ran.
#[derive(Default)]
struct BothWays(BTreeSet<&'static str>);

impl Observer for BothWays {
    fn compute(&mut self, mut operation: Operation) -> Result<Vec<Tensor>, Diagnostic> {
        let mut examiner = Examiner::default();
        let ids: Vec<ValueId> = operation.operands.iter().map(|x| examiner.constant(x.clone())).collect();
        let lowered = operation.lower(&mut examiner, &ids);
        let lowered = lowered.map(|ids| Vec::from_iter(ids.iter().map(|id| examiner.0.values[id.0].clone())));
        let results = operation.run();
        assert_eq!(lowered.ok(), results.clone().ok(), "{} on {:?}", operation.op.name, operation.operands);
        self.0.insert(operation.op.name);
        results
    }
}

#[test]
fn an_ops_primitives_give_its_results() {
    let mut both_ways = BothWays::default();
    for seed in 0..300 {
        let graph = random::program(seed, DIALECTS[seed as usize % 3], 12);
        let inputs: Vec<Option<Tensor>> = random::inputs(&graph, seed).into_iter().map(Some).collect();
        Executor::new(&graph, &inputs, Conventions::default()).finish(&graph, &mut both_ways);
    }
    assert!(both_ways.0.len() > 200, "only {} ops ran", both_ways.0.len());
}

/// Changes one integer in an attribute of one primitive.
fn spoil(graph: &mut Graph, random: &mut Random) {
    let primitives = Vec::from_iter(
        (0..graph.node_count() as u32)
            .map(NodeId)
            .filter(|&id| graph[id].op.starts_with("prim.") && !graph[id].attrs.is_empty()),
    );
    let id = random.pick(&primitives);
    let (mut attrs, number) = (graph[id].attrs.clone(), random.pick(&[-1, 0, 1, 2, 7, i64::MAX, i64::MIN]));
    let names: Vec<&str> = graph[id].attrs.iter().map(|(name, _)| name).collect();
    let name = random.pick(&names);
    match attrs.get(name).and_then(Attr::as_ints) {
        Some(mut numbers) if !numbers.is_empty() => {
            let at = random.below(numbers.len());
            numbers[at] = number;
            attrs.set(name, Attr::ints(numbers));
        }
        _ => attrs.set(name, Attr::Int(number)),
    }
    graph.replace(id, Node { attrs, ..graph[id].clone() });
}

#[test]
fn gradients_in_primitives_are_programs_that_read_back_and_never_panic() {
    let (mut random, mut names) = (Random::new(1), BTreeSet::new());
    for line in include_str!("../../tests/conformance/jax-grads.jsonl").lines() {
        let text = line.split_once(r#""text":""#).unwrap().1.split_once(r#""},"inputs""#).unwrap().0;
        let forward = program(&text.replace("\\n", "\n").replace("\\\"", "\""));
        let inputs = random::inputs(&forward, 1);
        let first = autodiff::gradients_on(&forward, &inputs).unwrap().graph;
        let printed = print(&first).text;
        assert_eq!(eval::run(&program(&printed), &inputs).unwrap(), eval::run(&first, &inputs).unwrap(), "{printed}");
        eval::run(&autodiff::gradients(&first).unwrap().graph, &inputs).unwrap();
        names.extend(printed.split('"').filter(|word| word.starts_with("prim.")).map(str::to_owned));
        for _ in 0..20 {
            let mut spoilt = first.clone();
            spoil(&mut spoilt, &mut random);
            _ = eval::run(&spoilt, &inputs);
        }
    }
    assert!(names.len() >= 10, "{names:?}");
}

#[test]
fn a_gradient_takes_open_sizes_from_the_inputs() {
    let graph = program(
        "func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
          %0 = stablehlo.multiply %x, %x : tensor<?xf32>
          return %0 : tensor<?xf32>
        }",
    );
    let inputs = [Tensor::from_vec(&[2], vec![1f32, 4.0]).unwrap()];
    let gradient = autodiff::gradients_on(&graph, &inputs).unwrap().graph;
    assert_eq!(eval::run(&gradient, &inputs).unwrap()[0].to_string(), "[2, 8]");
}

/// `body` across axis 0 of a constant vector, from `start`.
fn reduction(elements: &str, body: &str, start: &str) -> Graph {
    program(&format!(
        "%x = stablehlo.constant dense<{elements}> : tensor<3xf32>
        %s = stablehlo.constant dense<{start}> : tensor<f32>
        %r = stablehlo.reduce(%x init: %s) applies stablehlo.{body} across dimensions = [0] : (tensor<3xf32>, tensor<f32>) -> tensor<f32>"
    ))
}

#[test]
fn conventions_reach_programs() {
    let usual = Conventions::default();
    let both =
        |graph: Graph, other| [usual, other].map(|rules| eval::run_under(&graph, &[], rules).unwrap()[0].to_string());
    let reversed = Conventions { order: Order::Reversed, ..usual };
    assert_eq!(both(reduction("[16777216.0, 1.0, 1.0]", "add", "0.0"), reversed), ["16777216", "16777218"]);
    let ignoring = Conventions { nan_in_max: NanInMax::Ignored, ..usual };
    assert_eq!(both(reduction("[1.0, 0x7FC00000, 2.0]", "maximum", "0xFF800000"), ignoring), ["NaN", "2"]);
    let wide = Conventions { accumulator: Some(DType::Float64), ..usual };
    assert_eq!(both(reduction("[16777216.0, 1.0, 1.0]", "add", "0.0"), wide), ["16777216", "16777218"]);
    let integers = program(
        "%x = stablehlo.constant dense<[2, 3]> : tensor<2xi32>
        %y = stablehlo.dot %x, %x : (tensor<2xi32>, tensor<2xi32>) -> tensor<i32>",
    );
    assert_eq!(both(integers, wide), ["13", "13"]);
    let tiny = program(
        r#"%x = "tf.Const"() {value = dense<1.0e-20> : tensor<f32>} : () -> tensor<f32>
        %y = "tf.Square"(%x) : (tensor<f32>) -> tensor<f32>"#,
    );
    assert_eq!(both(tiny, Conventions { flush_to_zero: true, ..usual }), ["1e-40", "0"]);
}

/// Holds each op that opens in Reduce to the node's own value.
struct Opener<'a>(&'a Graph, BTreeSet<&'static str>);

impl Observer for Opener<'_> {
    fn compute(&mut self, mut operation: Operation) -> Result<Vec<Tensor>, Diagnostic> {
        let results = operation.run()?;
        if let Some(step) = as_op_def(self.0, operation.id, operation.operands) {
            let shown = step.op.run(&step.inputs, &step.attrs).unwrap().swap_remove(0);
            let is_shown = |result: &Tensor| shown.cast(result.dtype()).unwrap() == *result;
            assert!(results.iter().any(is_shown), "{} as {}", operation.op.name, step.op.name);
            self.1.insert(step.op.name);
        }
        Ok(results)
    }
}

#[test]
fn what_opens_in_reduce_gives_the_nodes_own_bits() {
    let mut opened = BTreeSet::new();
    let jax = |file: &'static str| file.lines().filter_map(|line| Some(line.split_once(r#""text":"module @jit"#)?.1));
    let files = [
        include_str!("../../tests/conformance/jax-grads.jsonl"),
        include_str!("../../tests/conformance/exported.jsonl"),
    ];
    for rest in files.into_iter().flat_map(jax) {
        let text = format!("module @jit{}", rest.split_once(r#""},"inputs""#).unwrap().0);
        if text.contains("custom_call") || text.contains("stablehlo.while") || text.contains('?') {
            continue;
        }
        let graph = program(&text.replace("\\n", "\n").replace("\\\"", "\""));
        let inputs: Vec<Option<Tensor>> = random::inputs(&graph, 2).into_iter().map(Some).collect();
        let mut opener = Opener(&graph, opened);
        Executor::new(&graph, &inputs, Conventions::default()).finish(&graph, &mut opener);
        opened = opener.1;
    }
    for name in ["ArgMax", "Conv2D", "Cumsum", "Einsum", "MatMul", "Max", "MaxPool", "Sum", "TopKV2"] {
        assert!(opened.contains(name), "{name} is not among {opened:?}");
    }
}
