use super::{gradients, gradients_on};
use crate::{eval, random};
use stepfold_base::random::Random;
use stepfold_data::parse;
use stepfold_formats::program::{self, ReadOptions};
use stepfold_ir::{Graph, NodeId, widened};
use stepfold_ops::{Class, OpDef};
use stepfold_tensor::{DType, Scalar, Tensor};

fn read(text: &str) -> Graph {
    program::read(text.as_bytes(), &ReadOptions::default()).unwrap()
}

/// Each input's gradient or the reason why it has none, from the printed gradient program read afresh.
fn differentiated(text: &str, inputs: &[&str]) -> Vec<String> {
    let inputs: Vec<Tensor> = inputs.iter().map(|input| parse(input, Some(DType::Float32)).unwrap()).collect();
    let types: Vec<_> = inputs.iter().map(|input| Some(input.ty())).collect();
    let read = |text: &str| program::read_with(text.as_bytes(), &ReadOptions::default(), &types).unwrap();
    let found = match gradients_on(&read(text), &inputs) {
        Ok(found) => found,
        Err(problem) => return vec![format!("{}: {problem}", &text[problem.span.unwrap().range()])],
    };
    let values = eval::run(&read(&program::print(&found.graph).text), &inputs).unwrap();
    found.of_inputs.into_iter().map(|result| result.map_or_else(|reason| reason, |at| values[at].to_string())).collect()
}

#[test]
fn a_gradient_is_a_program_that_can_be_differentiated_again() {
    let x = parse("[1, 2]", Some(DType::Float32)).unwrap();
    let cube = program::read_with(b"x * x * x", &ReadOptions::default(), &[Some(x.ty())]).unwrap();
    let second = gradients(&gradients(&cube).unwrap().graph).unwrap();
    assert_eq!(eval::run(&second.graph, &[x]).unwrap()[0].to_string(), "[6, 12]");
}

#[test]
fn an_input_without_a_gradient_gets_the_reason() {
    let text = r#"func.func @main(%x: tensor<f32>, %y: tensor<f32>, %z: tensor<f32>) -> tensor<f32> {
      %0 = "tf.Floor"(%y) : (tensor<f32>) -> tensor<f32>
      %1 = "tf.Mul"(%x, %0) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      return %1 : tensor<f32>
    }"#;
    let floor = "tf.Floor passes none back, because its result is flat between jumps.";
    assert_eq!(differentiated(text, &["3", "2.5", "1"]), ["2", floor, "The first result does not depend on it."]);
}

#[test]
fn a_gradient_flows_through_calls_and_later_results() {
    let text = r#"func.func @main(%x: tensor<2xf32>) -> tensor<f32> {
      %0:2 = call @both(%x) : (tensor<2xf32>) -> (tensor<f32>, tensor<f32>)
      %1:2 = call @both(%x) : (tensor<2xf32>) -> (tensor<f32>, tensor<f32>)
      %2 = "tf.Mul"(%0#0, %1#1) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      return %2 : tensor<f32>
    }
    func.func private @both(%v: tensor<2xf32>) -> (tensor<f32>, tensor<f32>) {
      %0:2 = "tf.Unpack"(%v) {axis = 0 : i64} : (tensor<2xf32>) -> (tensor<f32>, tensor<f32>)
      %1 = "tf.Square"(%0#1) : (tensor<f32>) -> tensor<f32>
      return %1, %0#0 : tensor<f32>, tensor<f32>
    }"#;
    assert_eq!(differentiated(text, &["[5, 3]"]), ["[9, 30]"]);
}

#[test]
fn a_stablehlo_program_has_a_gradient() {
    let text = r#"func.func @main(%x: tensor<2x3xf32>, %w: tensor<3x2xf32>, %b: tensor<2xf32>) -> tensor<2xf32> {
      %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x2xf32>
      %1 = stablehlo.broadcast_in_dim %b, dims = [0] : (tensor<2xf32>) -> tensor<2x2xf32>
      %2 = stablehlo.multiply %0, %1 : tensor<2x2xf32>
      %low = stablehlo.constant dense<0xFF800000> : tensor<f32>
      %3 = stablehlo.reduce(%2 init: %low) applies stablehlo.maximum across dimensions = [1] : (tensor<2x2xf32>, tensor<f32>) -> tensor<2xf32>
      return %3 : tensor<2xf32>
    }"#;
    let found = differentiated(text, &["[[1, 0, 0], [0, 0, 1]]", "[[1, 2], [3, 4], [6, 5]]", "[10, 100]"]);
    assert_eq!(found, ["[[20, 40, 50], [100, 300, 600]]", "[[0, 10], [0, 0], [100, 0]]", "[2, 6]"]);
}

#[test]
fn an_unknown_op_is_an_error_only_on_the_gradients_path() {
    let text = r#"func.func @main(%x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
      %0 = "my.Op"(%x) : (tensor<f32>) -> tensor<f32>
      %1 = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
      return %1, %0 : tensor<f32>, tensor<f32>
    }"#;
    assert_eq!(differentiated(text, &["1"]), ["-1"]);
    let refusal = differentiated(&text.replace("%1, %0", "%0, %1"), &["1"]).remove(0);
    assert!(refusal.ends_with("stepfold has no gradient for my.Op, which the result depends on."), "{refusal}");
}

/// Squares x until it passes 10.
const SQUARING: &str = r#"func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.While"(%x) {cond = @small, body = @square} : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @small(%x: tensor<f32>) -> tensor<i1> {
  %ten = "tf.Const"() {value = dense<10.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "tf.Less"(%x, %ten) : (tensor<f32>, tensor<f32>) -> tensor<i1>
  return %0 : tensor<i1>
}
func.func private @square(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Square"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}"#;

#[test]
fn a_loop_has_the_gradient_of_the_rounds_that_its_inputs_take() {
    assert_eq!(["2", "4", "11"].map(|x| differentiated(SQUARING, &[x]).remove(0)), ["32", "8", "1"]);
}

#[test]
fn a_gradient_program_refuses_inputs_that_take_another_way() {
    let number = |text: &str| [parse(text, Some(DType::Float32)).unwrap()];
    let graph = read(SQUARING);
    assert!(gradients(&graph).err().unwrap().message.starts_with("The way through tf.While depends on the inputs"));
    let gradient = read(&program::print(&gradients_on(&graph, &number("2")).unwrap().graph).text);
    assert_eq!(eval::run(&gradient, &number("3")).unwrap()[0].to_string(), "108");
    assert!(eval::run(&gradient, &number("4")).unwrap_err()[0].message.contains("take another way"));
}

#[test]
fn a_loop_off_the_gradients_way_stays_a_loop() {
    let stopped = r#"%1 = "tf.StopGradient"(%0) : (tensor<f32>) -> tensor<f32>
      %2 = "tf.Mul"(%1, %x) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      return %2"#;
    let gradient = gradients(&read(&SQUARING.replacen("return %0", stopped, 1))).unwrap().graph;
    assert_eq!(eval::run(&gradient, &[parse("2", Some(DType::Float32)).unwrap()]).unwrap()[0].to_string(), "16");
}

#[test]
fn a_gradient_passes_through_switch_and_merge() {
    let text = r#"
      node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
      node { name: "y" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
      node { name: "less" op: "Less" input: "x" input: "y" }
      node { name: "sx" op: "Switch" input: "x" input: "less" }
      node { name: "sy" op: "Switch" input: "y" input: "less" }
      node { name: "square" op: "Square" input: "sx:1" }
      node { name: "neg" op: "Neg" input: "sy" }
      node { name: "merge" op: "Merge" input: "square" input: "neg" }"#;
    assert_eq!(differentiated(text, &["3", "5"]), ["6", "0"]);
    assert_eq!(differentiated(text, &["5", "3"]), ["0", "-1"]);
}

/// Holds the gradient of a float64 program to central differences, at distinct inputs between 0.55 and 0.95.
/// Returns whether any input had one.
fn agrees_with_differences(graph: &Graph, seed: u64) -> bool {
    const NUDGE: f64 = 1e-6;
    let mut random = Random::new(seed);
    let mut drawn = |x: Tensor| {
        Tensor::from_fn(x.dtype(), x.shape(), |_| Scalar::Float(0.55 + random.below(1 << 20) as f64 * 0.4 / 1048576.0))
    };
    let inputs: Vec<Tensor> = random::inputs(graph, seed).into_iter().map(|x| drawn(x).unwrap()).collect();
    let total = |inputs: &[Tensor]| Some(eval::run(graph, inputs).ok()?[0].iter().map(Scalar::as_f64).sum::<f64>());
    if !total(&inputs).is_some_and(|total| total.abs() < 1e4) {
        return false;
    }
    let text = program::print(graph).text;
    let found = gradients_on(graph, &inputs).unwrap_or_else(|problem| panic!("{problem}\n{text}"));
    let values = eval::run(&found.graph, &inputs).unwrap();
    for (input, x) in inputs.iter().enumerate() {
        for cell in 0..x.len() {
            let nudged = |by: f64| {
                let element = |at| Scalar::Float(x.get(at).as_f64() + if at == cell { by } else { 0.0 });
                let mut inputs = inputs.clone();
                inputs[input] = Tensor::from_fn(x.dtype(), x.shape(), element).unwrap();
                total(&inputs).unwrap()
            };
            let measured = (nudged(NUDGE) - nudged(-NUDGE)) / (2.0 * NUDGE);
            let claimed = found.of_inputs[input].as_ref().map_or(0.0, |&at| values[at].get(cell).as_f64());
            assert!((measured - claimed).abs() < 1e-4 * (1.0 + claimed.abs()), "{measured} {claimed}\n{text}");
        }
    }
    !values.is_empty()
}

#[test]
fn the_gradients_of_the_ops_of_programs_agree_with_finite_differences() {
    // These have no gradient in some operand, or mean to give another than the true one.
    let exempt = [
        "bitcast",
        "onnx.unique",
        "clamp",
        "polygamma",
        "zeta",
        "preventgradient",
        "reduce_precision",
        "stablehlo.scatter",
        "and_scatter",
    ];
    let is_wanted = |op: &&OpDef| {
        ["stablehlo", "chlo", "tf", "tfl", "onnx"].contains(&op.dialect())
            && (op.dialect() == "tfl" || !op.is_stepped())
            && op.class != Class::Structure
            && !exempt.iter().any(|word| op.name.to_lowercase().contains(word))
    };
    let mut checked = Vec::new();
    for op in stepfold_dialects::all().filter(is_wanted) {
        let programs = (0..16).map(|seed| (seed, widened(&random::program_of(seed, &[op.name], 1))));
        let is_in_floats = |graph: &Graph| {
            let body = &graph[eval::entry_block(graph).unwrap()];
            let is_wide = |id: &NodeId| graph[*id].ty.as_tensor().is_some_and(|ty| ty.dtype == DType::Float64);
            !body.params.contains(&body.controls[0]) && is_wide(&body.params[0]) && is_wide(&body.controls[0])
        };
        let agreeing = programs.filter(|(seed, graph)| is_in_floats(graph) && agrees_with_differences(graph, *seed));
        checked.extend((agreeing.take(2).count() > 0).then_some(op.name));
    }
    assert!(checked.len() > 120, "{} {checked:?}", checked.len());
}

#[test]
fn so_do_those_of_ops_that_random_programs_miss() {
    for (seed, text) in include_str!("rare_ops.mlir").split("\n\n").enumerate() {
        assert!(agrees_with_differences(&read(text), seed as u64), "{text}");
    }
}

#[test]
fn an_ops_settings_may_come_from_a_long_chain_of_constants() {
    let negated = |at: usize| format!("%k{} = stablehlo.negate %k{at} : tensor<1xi64>\n", at + 1);
    let text = format!(
        r#"%k0 = stablehlo.constant dense<2> : tensor<1xi64>
        {}%y = "onnx.Tile"(%x, %k100) : (tensor<2xf32>, tensor<1xi64>) -> tensor<4xf32>"#,
        String::from_iter((0..100).map(negated))
    );
    assert_eq!(differentiated(&text, &["[3, 4]"]), ["[2, 2]"]);
}
