//! Which attributes stay, which go, and which are refused.

use super::{graph, outcome};
use crate::program::print;

fn product(attrs: &str) -> String {
    format!(r#"%y = "tf.MatMul"(%x, %x) {{{attrs}}} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>"#)
}

#[test]
fn an_unknown_attribute_is_refused() {
    assert_eq!(
        outcome(&product("adj_x = true")),
        "1: tf.MatMul has no attribute named adj_x. It has transpose_a and transpose_b."
    );
    assert!(
        outcome("%y = stablehlo.add %x, %x {saturate = true} : tensor<i8>").contains("no attribute named saturate")
    );
    let smallest = "%y:2 = mhlo.topk(%x, k = 1, largest = false) : tensor<2xf32> -> (tensor<1xf32>, tensor<1xi32>)";
    assert_eq!(outcome(smallest), "1: stepfold knows chlo.top_k only with largest = true.");
}

#[test]
fn a_harmless_attribute_is_dropped() {
    let noted = product(r#"T = f32, device = "", grad_a = true, _class = ["a"], mhlo.sharding = "{replicated}""#);
    assert_eq!(print(&graph(&noted)).text, print(&graph(&product(""))).text);
}

#[test]
fn an_attribute_with_meaning_is_printed_again() {
    let printed = print(&graph(
        r#"func.func @main(%x: tensor<2xf32>) -> tensor<f32> {
        %0 = mhlo.exponential %x {result_accuracy = #mhlo.result_accuracy<ulps = 2, mode = #mhlo.result_accuracy_mode<TOLERANCE>>} : tensor<2xf32>
        %1 = "stablehlo.dot"(%0, %0) {precision_config = [#stablehlo<precision HIGH>, #stablehlo<precision DEFAULT>]} : (tensor<2xf32>, tensor<2xf32>) -> tensor<f32>
        %2 = stablehlo.dot_general %1, %1, contracting_dims = [] x [], precision = [DEFAULT, DEFAULT], algorithm = <lhs_precision_type = bf16> : (tensor<f32>, tensor<f32>) -> tensor<f32>
        %3 = stablehlo.composite "my.op" %2 {composite_attributes = {k = 3 : i8}, decomposition = @same, version = 2 : i32} : (tensor<f32>) -> tensor<f32>
        return %3 : tensor<f32>
    }
    func.func private @same(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> }"#,
    ))
    .text;
    for kept in [
        "{result_accuracy = #stablehlo.result_accuracy<ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>}",
        "{precision_config = [#stablehlo<precision HIGH>, #stablehlo<precision DEFAULT>]}",
        "[] x [], algorithm = <lhs_precision_type = bf16> :",
        r#"{composite_attributes = {k = 3 : i8}, decomposition = @same, name = "my.op", version = 2 : i32}"#,
    ] {
        assert!(printed.contains(kept), "{printed}");
    }
    assert_eq!(print(&graph(&printed)).text, printed);
}
