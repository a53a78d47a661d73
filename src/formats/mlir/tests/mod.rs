mod attributes;
mod fetch;
mod grammar;
mod quantized;
mod round_trip;
mod specification;

use crate::program::{ReadOptions, print, read};
use stepfold_base::limits::{MAX_NESTING, MAX_NODES};
use stepfold_exec::eval;
use stepfold_ir::{Node, live_nodes, structural};
use stepfold_tensor::Tensor;

fn graph(text: &str) -> stepfold_ir::Graph {
    read(text.as_bytes(), &ReadOptions::default()).unwrap()
}

/// Each fault of reading or of running without inputs, after its line; or else the results.
fn outcome(text: &str) -> String {
    let results = read(text.as_bytes(), &ReadOptions::default()).and_then(|graph| eval::run(&graph, &[]));
    let line = |span: Option<stepfold_base::diagnostic::Span>| {
        span.map_or(0, |span| text[..span.start].matches('\n').count() + 1)
    };
    let lines: Vec<String> = match results {
        Ok(results) => results.iter().map(Tensor::to_string).collect(),
        Err(faults) => faults.iter().map(|fault| format!("{}: {fault}", line(fault.span))).collect(),
    };
    lines.join("\n")
}

#[test]
fn all_faults_are_reported_at_once() {
    insta::assert_snapshot!(outcome(r#"func.func @main(%x: tensor<3xf32>, %counts: tensor<3xi32>) -> tensor<3xi32> {
        %0 = stablehlo.exponentail %x : tensor<3xf32>
        %1 = stablehlo.add %0, %count : tensor<3xf32>
        %2 = stablehlo.add %1 : tensor<3xf32>
        %3 = "tf.Relo"(%2) : (tensor<3xf32>) -> tensor<3xf32>
        %4 = stablehlo.negate %3 : tensor<3xfloat32>
        %5 = stablehlo.multiply %4, %counts : tensor<3xf32>
        %6 = "tf.Sum"(%5, %counts) {keepdims = true} : (tensor<3xf32>, tensor<3xi32>) -> tensor<f32>
        %7 = stablehlo.reshape %5 : (tensor<3xf32>) -> tensor<2x2xf32>
        %8 = stablehlo.constant dense<[1, 300]> : tensor<2xi8>
        %9 = stablehlo.abs %5
        return %5 : tensor<3xf32>
    }"#), @r"
    2: stepfold does not know the op stablehlo.exponentail. Did you mean stablehlo.exponential?
    3: %count is not defined before this point. Did you mean %counts?
    4: stablehlo.add takes 2 operands, but has 1.
    5: stepfold does not know the op tf.Relo. Did you mean tf.Relu?
    6: float32 is not an element type. MLIR writes f32.
    7: %counts is tensor<3xi32>, but is used here as tensor<3xf32>. Convert it, or mend the type.
    8: tf.Sum has no attribute named keepdims. Did you mean keep_dims?
    9: stablehlo.reshape cannot turn 3 elements (vector of 3) into 4 (2 × 2).
    10: 300 is not a value of i8.
    11: Expected `:` and a type, such as tensor<3xf32>, but the line ends here.
    12: @main declares the result tensor<3xi32>, but returns tensor<3xf32>.
    ");
}

#[test]
fn an_unknown_op_stops_only_what_depends_on_it() {
    let graph = graph(
        r#"func.func @main(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
        %0 = "acme.warp"(%x) {level = 3 : i8, map = #acme.map<a -> b>} : (tensor<2xf32>) -> tensor<2xf32>
        %1 = "tf.Neg"(%0) : (tensor<2xf32>) -> tensor<2xf32>
        %2 = "tf.Neg"(%x) : (tensor<2xf32>) -> tensor<2xf32>
        return %1, %2 : tensor<2xf32>, tensor<2xf32>
    }"#,
    );
    let trace = eval::trace(&graph, &[Some(Tensor::from_vec(&[2], vec![1f32, 2.0]).unwrap())]);
    let missing = trace.results[0].as_ref().unwrap_err();
    assert_eq!((&*graph[missing.node].op, missing.cause), ("acme.warp", eval::Cause::Opaque));
    assert_eq!(trace.results[1].as_ref().unwrap().tensors()[0].to_string(), "[-1, -2]");
    assert!(print(&graph).text.contains("{level = 3 : i8, map = #acme.map<a -> b>}"));
}

#[test]
fn lines_without_a_function_make_one() {
    insta::assert_snapshot!(print(&graph("%y = mhlo.add %a, %b : tensor<2xf32>\n%z = mhlo.tanh %y : tensor<2xf32>")).text, @r"
    func.func @main(%a: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<2xf32> {
      %y = stablehlo.add %a, %b : tensor<2xf32>
      %z = stablehlo.tanh %y : tensor<2xf32>
      return %z : tensor<2xf32>
    }
    ");
}

#[test]
fn a_rewrite_changes_no_other_name() {
    let mut graph = graph("y = exp(x); relu(-y) + y");
    let (body, before) = (graph.functions[0].blocks[0], print(&graph).text);
    let negation = live_nodes(&graph, body)[1];
    graph.replace(negation, Node::new(structural::COPY, graph[negation].ty.clone(), graph[negation].args.clone()));
    let after = print(&graph);
    let changed: Vec<&str> = after.text.lines().filter(|line| !before.contains(line)).collect();
    assert_eq!(changed, [r#"  %1 = "tf.Relu"(%y) : (tensor<*xf32>) -> tensor<*xf32>"#]);
    assert!(
        after
            .spans
            .iter()
            .all(|&(id, span)| after.text[span.range()].starts_with(&format!("%{}", graph[id].name.as_ref().unwrap())))
    );
}

/// Goes on while `%n` is below 3, with `%next` for `%n` and one more for `%count`.
/// The ballast takes no time to hand on, but counts against the limit.
fn counting_loop(next: &str) -> String {
    format!(
        "%zero = stablehlo.constant dense<0> : tensor<i32>
        %ballast = stablehlo.constant dense<0> : tensor<65536xi8>
        %r:3 = stablehlo.while(%n = %zero, %count = %zero, %b = %ballast) : tensor<i32>, tensor<i32>, tensor<65536xi8> cond {{
          %end = stablehlo.constant dense<3> : tensor<i32>
          %go = stablehlo.compare LT, %n, %end : (tensor<i32>, tensor<i32>) -> tensor<i1>
          stablehlo.return %go : tensor<i1>
        }} do {{
          %one = stablehlo.constant dense<1> : tensor<i32>
          %next = stablehlo.{next} : tensor<i32>
          %more = stablehlo.add %count, %one : tensor<i32>
          %same = stablehlo.reshape %b : (tensor<65536xi8>) -> tensor<65536xi8>
          stablehlo.return %next, %more, %same : tensor<i32>, tensor<i32>, tensor<65536xi8>
        }}
        %rounds = stablehlo.abs %r#1 : tensor<i32>"
    )
}

#[test]
fn a_loop_that_never_ends_is_stopped() {
    assert!(outcome(&counting_loop("abs %n")).starts_with("3: This loop never ends"));
    assert!(outcome(&counting_loop("subtract %n, %one")).starts_with("3: The program's loops and calls ran past"));
}

#[test]
fn a_condition_may_stand_still_for_a_round() {
    assert_eq!(outcome(&counting_loop("abs %count")), "4");
}

#[test]
fn input_past_a_limit_is_refused() {
    let deep = 2 * MAX_NESTING;
    for text in [
        "module {".repeat(deep),
        "\"a.b\"() ({".repeat(deep),
        format!("\"a.b\"() {{x = {}", "[".repeat(deep)),
        format!("%0 = a.b {}", "(".repeat(deep)),
        format!("%0 = {}", "tf_executor.island wraps ".repeat(deep)),
        (0..deep)
            .map(|at| format!("func.func @f{at}() {{ call @f{}() : () -> ()\n return }}\n", (at + 1) % deep))
            .collect(),
    ] {
        assert!(outcome(&text).contains("nested more than 256 deep"), "{text:.40}");
    }
    assert!(outcome(&format!("module {{\n{}}}", "a.b\n".repeat(MAX_NODES))).contains("more than 200000 ops"));
    assert!(outcome("%0 = stablehlo.constant dense<0> : tensor<99999x99999x99xi8>").contains("too large"));
    assert!(outcome("func.func @f() { call @f() : () -> ()\n return }").contains("@f calls itself"));
}

#[test]
fn branches_nested_to_the_limit_run_and_print() {
    let open = "%r = \"stablehlo.case\"(%c) ({\n".repeat(MAX_NESTING - 2);
    let close = "}) : (tensor<i32>) -> tensor<i32>\nstablehlo.return %r : tensor<i32>\n".repeat(MAX_NESTING - 2);
    let text =
        format!("%c = stablehlo.constant dense<7> : tensor<i32>\n{open}stablehlo.return %c : tensor<i32>\n{close}");
    assert_eq!(outcome(&print(&graph(&text)).text), "7");
}

/// The ops that neither JAX nor TensorFlow prints. The answers are worked out from the specification.
#[test]
fn rare_ops_run() {
    insta::assert_snapshot!(outcome(include_str!("rare_ops.mlir")), @r"
    [1, 4, 9]
    [1, 2, 3]
    [[1, 2, 3], [1, 2, 3]]
    [0, 1, 0, 2, 0, 3]
    [2, 3]
    14
    [-1, -2, -3]
    [[[12], [23]]]
    [3, 1]
    [1, 4, 9]
    [1, -2.5]
    ");
}

#[test]
fn a_reduction_opens_in_the_stepper() {
    let opened = |start: &str, body: &str| {
        let graph = graph(&format!(
            "%x = stablehlo.constant dense<[[1.0, 5.0], [2.0, 3.0]]> : tensor<2x2xf32>
            %s = stablehlo.constant dense<{start}> : tensor<f32>
            %r = stablehlo.reduce(%x init: %s) applies stablehlo.{body} across dimensions = [1] : (tensor<2x2xf32>, tensor<f32>) -> tensor<2xf32>"
        ));
        let (id, trace) = (graph[graph.functions[0].blocks[0]].controls[0], eval::trace(&graph, &[]));
        let operands: Vec<Tensor> = graph[id].args.iter().map(|&arg| trace.tensor(arg).unwrap().clone()).collect();
        stepfold_exec::as_op_def(&graph, id, &operands).map(|step| format!("{} {}", step.op.name, step.inputs[1]))
    };
    assert_eq!(opened("0xFF800000", "maximum").as_deref(), Some("Max [1]"));
    assert_eq!(opened("0.0", "add").as_deref(), Some("Sum [1]"));
    assert_eq!(opened("1.0", "add"), None);
}
