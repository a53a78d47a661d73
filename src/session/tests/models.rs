//! A model that is rewritten gives the same answers, as text and as a file.

use serde_json::{Value, json};

use crate::Engine;

fn run_requests() -> impl Iterator<Item = (String, Value)> {
    let cases = include_str!("../../../tests/conformance/onnx-graphs.jsonl").lines();
    let cases = cases.map(|line| serde_json::from_str::<Value>(line).unwrap());
    cases.map(|mut case| (case["id"].to_string(), case["request"].take()))
}

/// Gives the rewritten model's file.
fn assert_same_after(rules: Value, name: &str, request: &Value) -> Value {
    let mut engine = Engine::new();
    let wanted = engine.call(request.clone());
    assert!(wanted.get("outputs").is_some(), "{name}: {wanted}");
    let rewritten = engine.call(json!({"call": "rewrite", "program": request["program"], "rules": rules}));
    for program in [json!({"text": rewritten["program"]}), json!({"base64": rewritten["file"]})] {
        let again = engine.call(json!({"call": "run", "program": program, "inputs": request["inputs"]}));
        assert_eq!(again, wanted, "{name}: {program}");
    }
    json!({"base64": rewritten["file"]})
}

#[test]
fn every_model_is_saved_with_its_meaning() {
    run_requests().for_each(|(name, request)| _ = assert_same_after(json!([]), &name, &request));
}

#[test]
fn an_op_of_a_later_opset_brings_the_other_nodes_to_it() {
    let (name, request) = run_requests().find(|(name, _)| name.contains("old-forms")).unwrap();
    let rule = "(onnx.Relu x) => (onnx.Max x (onnx.Sub (onnx.Gelu x) (onnx.Gelu x)))";
    let saved = assert_same_after(json!([{"text": rule}]), &name, &request);
    let listed = Engine::new().call(json!({"call": "rewrite", "program": saved, "rules": []}))["program"].to_string();
    assert!(listed.contains("onnx.Gelu") && listed.contains("num_outputs = 2"), "{listed}");
    assert!(!listed.contains("opset") && !listed.contains("axes ="), "{listed}");
}

#[test]
fn a_model_is_read_again_when_its_weights_are_replaced() {
    let mut engine = Engine::new();
    engine.put_file("m", include_bytes!("../../../tests/fixtures/models/outside.onnx").to_vec());
    engine.call(json!({"call": "tensor_load", "source": {"text": "[1, 2]"}, "dtype": "float32", "to": "x"}));
    let program = json!({"blob": "m", "beside": [{"blob": "w", "name": "w.bin"}]});
    for weight in [10f32, 20.0] {
        engine.put_file("w", weight.to_le_bytes().repeat(2));
        for _ in 0..2 {
            engine.call(json!({"call": "run_kept", "program": program, "inputs": ["x"], "to": "y"}));
            let result = engine.call(json!({"call": "read", "source": {"blob": "y/0"}}));
            assert_eq!(result["outputs"][0]["data"][1].as_f64(), Some(f64::from(weight) + 2.0));
        }
    }
}
