use super::{read, variables};
use crate::formats::{program, tensors};
use crate::ir::eval;
use crate::tensor::Tensor;

/// The results, or the fault after the text that it blames.
fn value(text: &str, inputs: &[&str]) -> String {
    let inputs: Vec<Tensor> = inputs.iter().map(|input| tensors::parse(input, None).unwrap()).collect();
    let types: Vec<_> = inputs.iter().map(|input| Some(input.ty())).collect();
    match read(text, &types).map_err(Vec::from).and_then(|graph| eval::run(&graph, &inputs)) {
        Ok(results) => results.iter().map(|x| format!("{} {x}", x.dtype())).collect::<Vec<_>>().join("; "),
        Err(faults) => format!("`{:.30}`: {}", &text[faults[0].span.unwrap().range()], faults[0]),
    }
}

#[test]
fn expressions_mean_what_they_do_in_numpy() {
    let matrix = "[[1, 5, 3], [4, 2, 6]]";
    for (text, expected) in [
        ("argmin(relu(-x), axis=0)", "int64 [0, 0, 0]"),
        ("argmax(x), x.sum(), np.max(x, axis=-1, keepdims=True)", "int64 5; int32 21; int32 [[5], [6]]"),
        ("-x[0, 1] ** 2 + 7 // 2 * 2", "int32 -19"),
        (
            "x / 2, x[0] * 0.5, mean(x[:, 0]), Mean(x[:, 0], 0)",
            "float32 [[0.5, 2.5, 1.5], [2, 1, 3]]; float32 [0.5, 2.5, 1.5]; float32 2.5; int32 2",
        ),
        ("x[::-1, 1:], x[..., None, -1], x[[1, 1]][0]", "int32 [[2, 6], [5, 3]]; int32 [[3], [6]]; int32 [4, 2, 6]"),
        ("x @ x.T, x @ [1, 0, 1], dot([1, 1], x)", "int32 [[35, 32], [32, 56]]; int32 [4, 10]; int32 [5, 7, 9]"),
        ("where((x > 2) & ~(x == 5), x, 0)", "int32 [[0, 0, 3], [4, 0, 6]]"),
        (
            "y = x.reshape(3, 2)\nconcatenate([y[0], arange(2)]), top_k(x, 2).indices",
            "int32 [1, 5, 0, 1]; int32 [[1, 2], [2, 0]]",
        ),
        (
            "var(x, 0), round(logsumexp(x * 100, 1)), softmax(x * 0, axis=0)[0]",
            "float32 [2.25, 2.25, 2.25]; float32 [500, 600]; float32 [0.5, 0.5, 0.5]",
        ),
        (
            "one_hot(x[0, :1], 3), x[0].astype(uint8) - 2, abs(x[0, 2] + 4j)",
            "float32 [[0, 1, 0]]; uint8 [255, 3, 1]; float32 5",
        ),
    ] {
        assert_eq!(value(text, &[matrix]), expected, "{text}");
    }
}

#[test]
fn a_fault_names_its_place() {
    let faulty =
        ["argmni(x)", "sum(x, axsi=0)", "relu(x", "x +", "2x", "x * 1.0 ^ 2", "cast(x, int8) + 300", "tile(x)"];
    insta::assert_snapshot!(faulty.map(|text| value(text, &["[1, 2]"])).join("\n"), @r"
    `argmni`: There is no function named argmni. Did you mean argmin?
    `axsi=0`: sum has no argument named axsi. It takes input, axis and keep_dims.
    `x`: Expected `,` or `)`, but the text ends here.
    `+`: Expected a value, such as x, 2 or relu(x), but the text ends here.
    `2x`: 2x is not a number. To multiply, write a `*`.
    `x * 1.0 ^ 2`: `^` is exclusive or, which floats do not have. For a power, write `**`.
    `cast(x, int8) + 300`: 300 does not fit int8. Cast the tensor to a wider dtype.
    `tile(x)`: tile needs its argument multiples. How many copies along each axis.
    ");
    assert!(value(&"(".repeat(5000), &[]).ends_with("nested more than 256 deep."));
}

#[test]
fn free_variables_become_arguments() {
    let text = "h = tf.nn.relu(x * w); segment_sum(h, ids) + sum(x, axis=0)";
    assert_eq!(variables(text), ["x", "w", "ids"]);
    let printed = program::print(&read(text, &[]).unwrap()).text;
    assert!(
        printed.starts_with("func.func @main(%x: tensor<*xf32>, %w: tensor<*xf32>, %ids: tensor<*xi32>)"),
        "{printed}"
    );
}
