use super::{graph, outcome};
use crate::program::print;
use stepfold_dialects::Quantization;
use stepfold_exec::eval;
use stepfold_tensor::{DType, Tensor};

/// The results, which the printed program must give too.
fn results(text: &str) -> String {
    let printed = print(&graph(text)).text;
    assert_eq!(print(&graph(&printed)).text, printed);
    assert_eq!(outcome(&printed), outcome(text), "{printed}");
    outcome(text)
}

#[test]
fn stablehlo_computes_on_the_numbers_and_rounds_ties_to_even() {
    let text = r#"!half = !quant.uniform<i8:f32, 0.5:-1>
    !rows = tensor<2x2x!quant.uniform<u4<0:9>:f32:0, {1.0:3, 0.25}>>
    func.func @main() -> (tensor<2x2x!half>, !rows, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x!half>) {
        %x = stablehlo.constant dense<[[0.25, 0.75], [-1.0, 100.0]]> : tensor<2x2xf32>
        %q = stablehlo.uniform_quantize %x : (tensor<2x2xf32>) -> tensor<2x2x!half>
        %sum = stablehlo.add %q, %q : (tensor<2x2x!half>, tensor<2x2x!half>) -> !rows
        %real = stablehlo.uniform_dequantize %sum : (!rows) -> tensor<2x2xf32>
        %turned = stablehlo.transpose %q, dims = [1, 0] : (tensor<2x2x!half>) -> tensor<2x2x!half>
        %hybrid = stablehlo.dot_general %x, %turned, contracting_dims = [1] x [0] : (tensor<2x2xf32>, tensor<2x2x!half>) -> tensor<2x2xf32>
        %zero = "stablehlo.constant"() {value = dense<-1> : tensor<i8>} : () -> tensor<!half>
        %totals = stablehlo.reduce(%q init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<2x2x!half>, tensor<!half>) -> tensor<2x!half>
        return %q, %sum, %real, %hybrid, %totals : tensor<2x2x!half>, !rows, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x!half>
    }"#;
    insta::assert_snapshot!(results(text), @r"
    [[0, 0], [-3, 127]]
    [[4, 4], [0, 9]]
    [[1, 1], [0, 2.25]]
    [[0.5, 47.75], [49.5, 6401]]
    [1, 125]
    ");
    assert!(print(&graph(text)).text.contains("-> tensor<2x2x!quant.uniform<u4<0:9>:f32:0, {1.0:3,0.25}>>"));
}

const DENSE: &str = r#"!x = tensor<1x2x!quant.uniform<u8:f32, 5.000000e-01:128>>
    !w = tensor<2x2x!quant.uniform<u8<1:255>:f32, 2.500000e-01:128>>
    !y = tensor<1x2x!quant.uniform<u8:f32, 0.25:10>>
    %c = "tfl.pseudo_const"() <{value = dense<[[1.25, -2.0]]> : tensor<1x2xf32>}> : () -> tensor<1x2xf32>
    %x = "tfl.quantize"(%c) <{qtype = !x}> {volatile} : (tensor<1x2xf32>) -> !x
    %w = "tfl.pseudo_qconst"() <{qtype = !w, value = dense<[[-124, 127], [127, -126]]> : tensor<2x2xi8>}> : () -> !w
    %none = "tfl.no_value"() <{value}> : () -> none
    %y = "tfl.fully_connected"(%x, %w, %none) <{fused_activation_function = "RELU"}> : (!x, !w, none) -> !y
    "#;

#[test]
fn tflite_ops_run_as_they_do_in_a_model() {
    // x is [1.5, -2], and the weights are [[1, -0.25], [-0.25, 0.5]].
    assert_eq!(results(DENSE), "[[18, 10]]");
    assert_eq!(results(&format!("{DENSE}%z = \"tfl.dequantize\"(%y) : (!y) -> tensor<1x2xf32>")), "[[2, 0]]");
    assert!(print(&graph(DENSE)).text.contains("{qtype = tensor<1x2x!quant.uniform<u8:f32, 0.5:128>>}"));
}

#[test]
fn a_value_tells_what_its_integers_stand_for() {
    let graph = graph(DENSE);
    let own = Quantization::of(&graph, graph[graph.functions[0].blocks[0]].controls[0]).unwrap();
    let stored = &eval::run(&graph, &[]).unwrap()[0];
    assert_eq!(own.real(stored).unwrap(), Tensor::from_vec(&[1, 2], vec![2f32, 0.0]).unwrap());
    assert_eq!(&own.stored(&own.real(stored).unwrap(), DType::UInt8).unwrap(), stored);
}

#[test]
fn what_cannot_be_run_is_refused() {
    let with = |line: &str| outcome(&format!("{DENSE}{line}"));
    let constant = |ty: &str| {
        with(&format!(
            r#"%z = "tfl.pseudo_qconst"() {{value = dense<1> : tensor<2xi8>}} : () -> tensor<2x!quant.uniform<{ty}>>"#
        ))
    };
    let faults = [
        with(r#"%z = "tfl.sin"(%y) : (!y) -> !y"#),
        with(r#"%z = "tfl.relu"(%y) : (!x) -> !x"#),
        constant("i8:f32:0, {1.0, 2.0, 3.0}"),
        constant("i8:f32, 1.0:300"),
        constant("i8:f32, -1.0"),
    ];
    insta::assert_snapshot!(faults.join("\n"), @r"
    9: tfl.sin is not known to stepfold with these quantised types, from uint8 to uint8.
    9: %y is used here with another quantised type than it has. Quantise it, or mend the type.
    9: The quantised type needs 2 scales, but has 3.
    9: The quantised type has a zero point that int8 cannot hold.
    9: The quantised type has a scale that is negative or not finite.
    ");
}
