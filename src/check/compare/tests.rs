use super::*;
use stepfold_formats::program::ReadOptions;

/// The verdict, the inputs, and the two ops where the programs part.
fn compared(before: &str, after: &str) -> String {
    let graphs = read_pair([&before.as_bytes().into(), &after.as_bytes().into()], &ReadOptions::default(), &[])
        .map(Result::unwrap);
    let comparison = match compare(graphs.each_ref(), &Search { trials: 64, ..Search::default() }) {
        Ok(comparison) => comparison,
        Err(refusal) => return refusal.problems[0].message.clone(),
    };
    let Some(difference) = &comparison.difference else { return comparison.summary() };
    let inputs: Vec<String> = difference.inputs.iter().map(Tensor::to_string).collect();
    let ops =
        difference.divergence.as_ref().map(|at| [0, 1].map(|side| &*graphs[side][at.nodes[side]].op).join(" against "));
    format!("{}\n{}\n{}", comparison.summary(), inputs.join(" "), ops.unwrap_or_default())
}

#[test]
fn a_dropped_relu_erases_a_tie() {
    insta::assert_snapshot!(compared("argmin(relu(x))", "argmin(x)"), @r"
    The programs give different answers.
    [0, -1]
    tf.Relu against Parameter
    ");
}

#[test]
fn variables_are_matched_by_name() {
    insta::assert_snapshot!(compared("a - b", "-b + a"), @"The programs gave the same bits on 64 inputs. That is a test, not a proof.");
}

#[test]
fn rounding_is_told_from_a_changed_value() {
    assert!(compared("x / 3", "x * 0.33333334").contains("only by rounding"));
    assert!(compared("x / 3", "x * 0.3333").contains("different answers"));
    assert!(compared("tanh(x)", "cast(cast(tanh(x), float16), float32)").contains("only by rounding"));
    assert!(compared("x", "cast(cast(x, float16), float32)").contains("In float64 they agree"));
}

#[test]
fn another_index_is_never_rounding() {
    let found = compared("argmax(cast(x + 1000, bfloat16))", "argmax(x + 1000)");
    assert!(found.contains("different answers. Rounding leads to that"), "{found}");
}

#[test]
fn a_mask_hides_no_change_and_makes_none() {
    let masked = |scores: &str| format!("softmax(where(x > 0, {scores}, -1e9))");
    assert!(compared(&masked("x / 3"), &masked("-x / 3")).contains("different answers"));
    assert!(!compared(&masked("x / 3"), &masked("x * 0.33333334")).contains("different answers"));
}

#[test]
fn the_numbers_and_sizes_that_a_program_names_are_tried() {
    for (before, after, input) in [
        ("x * 1", "where(x == 123.25, 0, x)", "[123.25]"),
        ("x * 1", "where(x * 2 == 86, 0, x)", "[43]"),
        ("x * 1", "where(x == 1e30, 0, x)", "[1e30]"),
        ("x > 77", "x >= 77", "[77]"),
        ("x + y", "where((x == 42) & (y == 17), 0, x + y)", "[42] [17]"),
        ("max(x)", "max(x[:40])", ", 0, 1]"),
    ] {
        let found = compared(before, after);
        assert!(found.contains("different answers") && found.contains(input), "{after}: {found}");
    }
}

#[test]
fn special_values_are_found() {
    assert!(compared("x + 0", "x").contains("only in the sign of zero.\n[-0]"));
    assert!(compared("x - x", "zeros_like(x)").contains("only with NaN, infinity"));
    assert!(!compared("exp(x) / sum(exp(x), -1, true)", "softmax(x)").contains("different answers"));
    assert!(compared("(a + b) + c", "a + (b + c)").ends_with("tf.AddV2 against tf.AddV2"));
    assert!(compared("(x + x) / 2", "x").contains("overflows or underflows"));
}

#[test]
fn integer_overflow_is_found() {
    let program = "func.func @f(%x: tensor<2xi8>) -> tensor<2xi8> { return %x : tensor<2xi8> }";
    let found = compared(program, "x * 2 // 2");
    assert!(found.contains("different answers") && found.ends_with("Parameter against tf.FloorDiv"), "{found}");
}

#[test]
fn the_first_differing_node_is_found_across_dialects() {
    let lowered = "func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
        %zero = stablehlo.constant dense<0.0> : tensor<3xf32>
        %0 = stablehlo.add %x, %x : tensor<3xf32>
        %1 = stablehlo.round_nearest_afz %0 : tensor<3xf32>
        %2 = stablehlo.compare GT, %1, %zero : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
        %3 = stablehlo.select %2, %1, %zero : tensor<3xi1>, tensor<3xf32>
        %4 = stablehlo.tanh %3 : tensor<3xf32>
        return %4 : tensor<3xf32>
    }";
    let found = compared("tanh(maximum(round(x * 2), 0))", lowered);
    assert!(
        found.contains("different answers") && found.ends_with("tf.Round against stablehlo.round_nearest_afz"),
        "{found}"
    );
}

#[test]
fn programs_that_cannot_be_compared_say_why() {
    let opaque = r#"%0 = "tf.Qr"(%x) : (tensor<2xf32>) -> tensor<2xf32>"#;
    insta::assert_snapshot!(compared("x", opaque), @"stepfold does not know the op tf.Qr.");
    insta::assert_snapshot!(compared("x + y", opaque), @"The first program takes 2 inputs and the second 1. They must take the same.");
}
