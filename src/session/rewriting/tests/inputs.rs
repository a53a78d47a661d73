//! The ways to fill an input's field.

use base64::Engine as _;

use super::*;
use stepfold_data::write;
use stepfold_protocol::rewriting::{GetFrame, InputFile, Open, ReadInputFile, SampleInputs};
use stepfold_tensor::{DType, Tensor};

fn samples(open: &Open) -> Result<Vec<(String, String)>, Failure> {
    Ok(SampleInputs { of: open.clone() }.answer(&mut Engine::new())?.texts)
}

const DYNAMIC: &str = r#"func.func @main(%a: tensor<?x4xf32>, %b: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %0 = "tf.MatMul"(%a, %b) : (tensor<?x4xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}"#;

const UNRANKED: &str = r#"node { name: "a" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "b" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "c" op: "MatMul" input: "a" input: "b" attr { key: "T" value { type: DT_FLOAT } } }"#;

#[test]
fn the_program_runs_on_its_samples() {
    let alone = [
        "a @ b",
        "a @ b @ c + d",
        "a.T @ b",
        "a @ a",
        "a + a.T",
        "softmax(q @ k.T / 2) @ v",
        "relu(x @ w + b) @ u",
        "(a @ b).reshape(4, 5)",
        "x.reshape(3, 3)",
        "x.reshape(7)",
        "x.reshape(-1, 28, 28)",
        "x.reshape(5, 7) @ w",
        "reshape(x, s)",
        "transpose(x, [2, 0, 1]) * y",
        "transpose(x, p)",
        "sum(x, axis=3)",
        "sum(x * y, axis=(0, 4))",
        "argmax(x, axis=a)",
        "concat([a, b], axis=1) @ w",
        "x + [1, 2, 3, 4, 5]",
        "x[5]",
        "x[1, 2, -9]",
        "x[i]",
        "x[[0, 11]]",
        "take(x, i, axis=2)",
        "top_k(x, 7)",
        "segment_sum(x, ids)",
        "squeeze(x, 1)",
        "unstack(x, num=5)[0]",
        "where(m, a, b) @ c",
        "einsum([a, b], equation='bij,bjk->bik')",
        "conv2d(x, k, strides=[1, 1, 1, 1], padding=VALID)",
        "flatten(conv2d(x, k, strides=[1, 2, 2, 1], padding=SAME)) @ w",
        "max_pool(x, ksize=[1, 5, 5, 1], strides=[1, 1, 1, 1], padding=VALID)",
        "(Div64 x y)",
        DYNAMIC,
        UNRANKED,
        JAX_ARGMAX,
    ];
    let beside = [("x @ w", "x", "[1, 2, 3, 4, 5]"), ("x @ w", "w", "random(1, [784, 10])"), ("x[i]", "x", "[7]")];
    let given = beside.map(|(program, name, text)| request(program, &[(name, text)], ""));
    let mut failures = Vec::new();
    for mut open in alone.map(|program| request(program, &[], "")).into_iter().chain(given) {
        open.inputs.extend(samples(&open).unwrap_or_default());
        let mut engine = Engine::new();
        let problems = open.clone().answer(&mut engine).unwrap().problems();
        let value = GetFrame { at: at(0) }.answer(&mut engine).map(|frame| frame.value);
        if !problems.is_empty() || !matches!(value, Ok(Ok(_))) {
            failures.push(format!("{:?} on {:?}: {problems:?} {value:?}", open.program.text, open.inputs));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn only_empty_fields_get_a_sample() {
    let texts = samples(&request("a + b + c", &[("a", "[1, 2,, 3"), ("b", " "), ("c", "4")], "")).unwrap();
    assert_eq!(Vec::from_iter(texts.iter().map(|(key, _)| key)), ["b"]);
}

#[test]
fn a_program_that_no_input_suits_is_said_to_be_one() {
    let refusal = samples(&request("x.reshape(2) + x.reshape(3)", &[], "")).unwrap_err();
    assert!(refusal.errors[0].message.starts_with("No sample was found"));
}

#[test]
fn an_empty_go_input_is_only_awaited() {
    for program in ["(Add64 x y)", "func(x, y int8) int8 { return x / y }", views::BRANCHING] {
        let (mut driver, _) = Driver::new(request(program, &[("go:x", "1")], ""));
        assert_eq!(driver.ask(GetFrame { at: at(0) }).value, Err("y has no value yet.".to_owned()), "{program}");
    }
}

fn read_file(program: &str, input: &str, bytes: &[u8], array: Option<usize>) -> InputFile {
    let file = Source { base64: Some(base64::engine::general_purpose::STANDARD.encode(bytes)), ..Source::default() };
    ReadInputFile { of: request(program, &[], ""), input: input.to_owned(), file, array }
        .answer(&mut Engine::new())
        .unwrap()
}

#[test]
fn a_file_becomes_text_that_reads_back_as_the_same_tensor() {
    let thirds = Tensor::from_vec(&[2, 2], vec![1.0 / 3.0, 1.0, 0.0, 100.0]).unwrap();
    let parameter = crate::rewriting::inputs::Parameter::untyped("x".to_owned());
    for dtype in stepfold_tensor::DTypes::WIDE.iter().filter(|&dtype| dtype != DType::BFloat16) {
        let tensor = thirds.cast(dtype).unwrap();
        let text = read_file("x", "x", &write::npy(&tensor), None).text.unwrap();
        assert_eq!(parameter.parse(&text).unwrap().0, tensor, "{text}");
    }
}

#[test]
fn the_array_that_fits_is_chosen_and_the_others_stay_on_offer() {
    let header = r#"{"bias":{"dtype":"U8","shape":[2],"data_offsets":[0,2]},"rows":{"dtype":"U8","shape":[1,4],"data_offsets":[2,6]}}"#;
    let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &[1, 2, 3, 4, 5, 6]].concat();
    let fitting = read_file(DYNAMIC, "a", &file, None);
    assert_eq!((fitting.arrays.len(), fitting.chosen, fitting.text), (2, 1, Ok("[[3, 4, 5, 6]]".to_owned())));
    assert_eq!(read_file(DYNAMIC, "a", &file, Some(0)).text, Ok("[1, 2]".to_owned()));
    assert_eq!(read_file("rows + 1", "rows", &file, None).chosen, 1);
}

#[test]
fn an_input_with_a_default_has_a_field_and_is_varied_in_a_comparison() {
    let program = |op: &str| {
        format!(
            r#"node {{ name: "c" op: "Const" attr {{ key: "value" value {{ tensor {{ dtype: DT_FLOAT float_val: 2 }} }} }} }}
            node {{ name: "rate" op: "PlaceholderWithDefault" input: "c" attr {{ key: "shape" value {{ shape {{}} }} }} }}
            node {{ name: "y" op: "{op}" input: "rate" input: "rate" }}"#
        )
    };
    for (inputs, answer) in [(&[][..], "4"), (&[("rate", "5")], "25")] {
        let (mut driver, _) = Driver::new(request(&program("Mul"), inputs, ""));
        assert_eq!(driver.ask(GetFrame { at: at(0) }).value, Ok(vec![answer.to_owned()]));
    }
    let [before, after] = ["Mul", "AddV2"].map(|op| serde_json::json!({ "text": program(op) }));
    let compared = Engine::new().call(serde_json::json!({ "call": "compare", "before": before, "after": after }));
    assert_eq!((&compared["verdict"], &compared["inputs"][0]["name"]), (&"value".into(), &"rate".into()));
}
