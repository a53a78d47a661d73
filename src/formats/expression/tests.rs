use super::{read, read_over, variables};
use crate::program;
use stepfold_exec::eval;
use stepfold_ir::live_nodes;
use stepfold_tensor::{DType, Tensor, TensorType};

/// The results, or the fault after the text that it blames.
fn value(text: &str, inputs: &[&str]) -> String {
    let inputs: Vec<Tensor> = inputs.iter().map(|input| stepfold_data::parse(input, None).unwrap()).collect();
    let types: Vec<_> = inputs.iter().map(|input| Some(input.ty())).collect();
    match read(text, &types).map_err(Vec::from).and_then(|graph| eval::run(&graph, &inputs)) {
        Ok(results) => results.iter().map(|x| format!("{} {x}", x.dtype())).collect::<Vec<_>>().join("; "),
        Err(faults) => format!("`{:.30}`: {}", &text[faults[0].span.unwrap().range()], faults[0]),
    }
}

const MATRIX: &str = "array([[1, 5, 3], [4, 2, 6]], dtype=int32)";

#[track_caller]
fn assert_values(input: &str, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(value(text, &[input]), *expected, "{text}");
    }
}

#[test]
fn expressions_mean_what_they_do_in_numpy() {
    assert_values(
        MATRIX,
        &[
            ("argmin(relu(-x), axis=0)", "int64 [0, 0, 0]"),
            ("argmax(x), x.sum(), np.max(x, axis=-1, keepdims=True)", "int64 5; int64 21; int32 [[5], [6]]"),
            ("-x[0, 1] ** 2 + 7 // 2 * 2", "int32 -19"),
            ("x[0] / 2, x[0] * 0.5, mean(x[:, 0])", "float64 [0.5, 2.5, 1.5]; float64 [0.5, 2.5, 1.5]; float64 2.5"),
            (
                "x[::-1, 1:], x[..., None, -1], x[[1, -1]][0]",
                "int32 [[2, 6], [5, 3]]; int32 [[3], [6]]; int32 [4, 2, 6]",
            ),
            ("x[x > 3], x[(0, 1)], x[:, [2, 0]]", "int32 [5, 4, 6]; int32 5; int32 [[3, 1], [6, 4]]"),
            ("x @ x.T, x @ [1, 0, 1], dot([1, 1], x)", "int32 [[35, 32], [32, 56]]; int64 [4, 10]; int64 [5, 7, 9]"),
            ("where((x > 2) & ~(x == 5), x, 0)", "int32 [[0, 0, 3], [4, 0, 6]]"),
            ("y = x.reshape(3, 2)\nconcatenate([y[0], arange(2)])", "int64 [1, 5, 0, 1]"),
            ("var(x, 0), round(logsumexp(x * 100, 1))", "float64 [2.25, 2.25, 2.25]; float64 [500, 600]"),
            ("x[0].astype(uint8) - 2, abs(x[0, 2] + 4j), x[0] << 32", "uint8 [255, 3, 1]; float64 5; int32 [0, 0, 0]"),
            ("x[0].astype(float32) / x.shape[0], x[0, 0] // 0.1", "float32 [0.5, 2.5, 1.5]; float64 9"),
        ],
    );
}

#[test]
fn tensorflows_names_mean_its_ops() {
    assert_values(
        MATRIX,
        &[
            ("Mean(x[:, 0], 0), reduce_sum(x), tf.argmax(x)", "int32 2; int32 21; int64 [1, 0, 1]"),
            ("top_k(x, 2).indices, ArgMax(x, 1, output_type=int32)", "int32 [[1, 2], [2, 0]]; int32 [1, 2]"),
            ("one_hot(x[0, :1], 3), softmax(x * 0, axis=0)[0]", "float32 [[0, 1, 0]]; float32 [0.5, 0.5, 0.5]"),
            ("cumsum(x[0], exclusive=True), sum(x, 1, true)", "int32 [0, 1, 6]; int32 [[9], [12]]"),
            ("argmax(x, output_type=int32), mean(x[0, 1:], 0, true)", "int32 5; float64 [4]"),
            ("jnp.sum(x), jnp.mean(x), jnp.argmax(x)", "int32 21; float32 3.5; int32 5"),
        ],
    );
}

#[test]
fn one_sign_of_pytorch_settles_the_whole_expression() {
    assert_values(
        MATRIX,
        &[
            ("x.float().var(0), x[0] / 2", "float32 [4.5, 4.5, 4.5]; float32 [0.5, 2.5, 1.5]"),
            ("x.max(dim=1)", "int32 [5, 6]; int64 [1, 2]"),
            ("x.max(1).indices, x.transpose(0, 1)[0]", "int64 [1, 2]; int32 [1, 4]"),
            ("F.leaky_relu(x[0, 0] * -100.0), x.size(1)", "float32 -1; int64 3"),
        ],
    );
}

#[test]
fn a_nan_wins_an_argmax_or_is_refused() {
    let input = "[4, 5.5, nan]";
    assert_values(input, &[("np.argmax(x), x.argmin(), ArgMax(x, 0)", "int64 2; int64 2; int64 1")]);
    assert!(value("argmax(x)", &[input]).contains("Write np.argmax(…) for NumPy's answer"));
    let x = stepfold_data::parse(input, None).unwrap();
    let compared = read_over("argmax(x)", &[], &[Some(x.ty())]).unwrap();
    assert_eq!(eval::run(&compared, &[x]).unwrap()[0].ints(), [2]);
}

#[test]
fn an_expression_read_before_its_inputs_is_right_or_refused() {
    let run = |text: &str, inputs: &[&str]| {
        let inputs: Vec<Tensor> =
            inputs.iter().map(|x| stepfold_data::parse(x, Some(DType::Float32)).unwrap()).collect();
        eval::run(&read(text, &[]).unwrap(), &inputs).ok().map(|results| results[0].to_string())
    };
    assert_eq!(run("x[x > 1]", &["[[1, 2], [3, 0]]"]).unwrap(), "[2, 3]");
    assert_eq!(run("x / x.shape[0] @ ones(2, float32)", &["[[2, 4], [6, 8]]"]).unwrap(), "[3, 7]");
    assert_eq!(run("x[y > 0]", &["[1, 2, 3]", "[1, 1]"]), None);
    assert_eq!(run("x @ ones(2, float32)", &["[3]"]), None);
    assert_eq!(run("max(x[x > 9])", &["[1, 2]"]), None);
}

#[test]
fn everyday_expressions_stay_few_ops() {
    let ops = |text: &str| {
        let graph = read(text, &[Some(TensorType::new(DType::Float32, &[4]))]).unwrap();
        let live = live_nodes(&graph, graph.functions[0].blocks[0]).into_iter().map(|id| &*graph[id].op);
        live.filter(|&op| op != "tf.Const").collect::<Vec<_>>().join(" ")
    };
    assert_eq!(ops("argmin(relu(x))"), "tf.Relu tf.ArgMin");
    assert_eq!(ops("sum(exp(x) / 2**32)"), "tf.Exp tf.RealDiv tf.Sum");
    assert_eq!(ops("x * (3 - 2)"), "tf.Sub tf.Cast tf.Mul");
}

#[test]
fn a_fault_names_its_place() {
    #[rustfmt::skip]
    let faulty = [
        "argmni(x)", "sum(x, axsi=0)", "relu(x", "x +", "2x", "x * 1.0 ^ 2", "cast(x, int8) + 300", "tile(x)",
        "0 < x < 1", "x @ 3", "np.linalg.inv(x)", "x.std()", "x.max(0)[0]", "x.transpose(-2, -1)", "x + [1] * 2",
        "np.sum(x, dim=0)", "(x * 1e10).astype(int8)", "x.gather(0, x)", "np.random.rand(x)",
    ];
    insta::assert_snapshot!(faulty.map(|text| value(text, &[MATRIX])).join("\n"), @r"
    `argmni`: There is no function named argmni. Did you mean argmin?
    `axsi=0`: sum has no argument named axsi here. It takes x, axis, dtype and keepdims=.
    `(`: This `(` is never closed.
    `+`: Expected a value, such as x or 2, but the line ends here.
    `x`: A number is followed by x. To multiply, write a `*`.
    `x * 1.0 ^ 2`: `^` is exclusive or, which floats do not have. For a power, write `**`.
    `cast(x, int8) + 300`: 300 does not fit int8. Cast the tensor to a wider dtype.
    `tile(x)`: tile needs its argument reps.
    `0 < x < 1`: Comparisons of tensors cannot be chained. Write (0 < x) & (x < 1), with the brackets.
    `x @ 3`: `@` multiplies vectors and matrices. To multiply by a number, write `*`.
    `inv`: inv is not among NumPy's functions that stepfold reads. Of linear algebra it has matmul, dot, einsum and norm.
    `x.std()`: std divides by n in NumPy, and by n − 1 in PyTorch. Write np.std(x) or torch.std(x), or give ddof=0 or ddof=1.
    `x.max(0)[0]`: In NumPy this is one element of the result, and in PyTorch its values or its indices. Write axis= for NumPy's meaning, or dim= for PyTorch's.
    `x.transpose(-2, -1)`: transpose takes the new order of all axes in NumPy, and two axes to swap in PyTorch. Write x.swapaxes(…) or x.mT to swap, or np.transpose(x, […]) for an order.
    `[1] * 2`: In Python, `*` repeats a list. To work on each element, make a tensor first, as in array([1, 2]).
    `dim`: `dim` is PyTorch's spelling, but `np.` is another library's, and their rules differ. Keep to one. For a plain number, write math.sqrt(2) or 2 ** 0.5.
    `(x * 1e10).astype(int8)`: 10000000000 does not fit int8, and the libraries define no result for it. Clip the values first, or use a wider dtype.
    `gather`: There is no method named gather. For TensorFlow's op, which may differ, write GatherV2(…).
    `np.random`: stepfold reads nothing from np.random. Use the functions of np, torch, jnp or tf, and give other values as inputs.
    ");
    assert!(value("np.cos(2**70)", &[]).ends_with("Write 1180591620717411303424.0 for a float."));
    assert!(value(&"(".repeat(5000), &[]).contains("nested more than 256 deep"));
    assert_eq!(value(&format!("x{}", " + x".repeat(999)), &["[1]"]), "int32 [1000]");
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
