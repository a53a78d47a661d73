use super::gradients;
use crate::eval;
use stepfold_data::parse;
use stepfold_formats::program::{self, ReadOptions};
use stepfold_tensor::{DType, Tensor};

/// Each input's gradient or the reason why it has none, from the printed gradient program read afresh.
fn differentiated(text: &str, inputs: &[&str]) -> Vec<String> {
    let inputs: Vec<Tensor> = inputs.iter().map(|input| parse(input, Some(DType::Float32)).unwrap()).collect();
    let types: Vec<_> = inputs.iter().map(|input| Some(input.ty())).collect();
    let read = |text: &str| program::read_with(text.as_bytes(), &ReadOptions::default(), &types).unwrap();
    let found = match gradients(&read(text)) {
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
