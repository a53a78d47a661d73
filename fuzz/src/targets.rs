//! Each target hands its input to the engine as a user would, and then looks at whatever came of it.

use serde_json::{Value, json};
use stepfold_data::NpyStream;
use stepfold_session::Engine;

use crate::zip;

/// Holds no rule that is slow to match, and ops that most guards can ask about.
const TENSOR_PROGRAM: &str = "y = relu(identity(x)) * 1 + [[1, 2, 3]]\nargmin(y, 0), sum(-(-y.T), [0]), exp(y) / 2";
const GO_PROGRAM: &str = "func(x, y uint64) uint64 { return (x*8 + ^y) >> 3 & 255 - uint64(int32(x)/7) }";

fn answered(engine: &mut Engine, request: Value) -> Option<Value> {
    Some(engine.call(request)).filter(|reply| reply.get("errors").is_none_or(|errors| *errors == json!([])))
}

fn source(engine: &mut Engine, input: &[u8]) -> Value {
    engine.put_blob("input", input.to_vec());
    json!({"blob": "input"})
}

pub fn tensor(engine: &mut Engine, input: &[u8]) {
    let source = source(engine, input);
    let dtype = ["float16", "int8", "uint64", "complex64", "bool"][input.len() % 5];
    engine.call(json!({"call": "read", "source": source}));
    engine.call(json!({"call": "read", "source": source, "dtype": dtype}));
}

pub fn tensor_file(engine: &mut Engine, input: &[u8]) {
    tensor(engine, zip::pack(input).as_deref().unwrap_or(input));
    if NpyStream::reads(input) {
        stream(input);
    }
}

/// A `.npy` that arrives in pieces must give what it gives whole.
fn stream(input: &[u8]) {
    let (start, rest) = input.split_at(input.len().min(131));
    let Ok(mut stream) = NpyStream::open(start, input.len() as u64) else { return };
    rest.chunks(1 + input.len() % 7).for_each(|piece| stream.extend(piece));
    let bytes = |reading: stepfold_data::Reading| stepfold_data::write::npy(&reading.tensors[0].1);
    assert_eq!(stream.finish().ok().map(bytes), stepfold_data::read(input, &Default::default()).ok().map(bytes));
}

/// A program that is read must print as one that can be read again. It is then run, rewritten or differentiated.
pub fn program(engine: &mut Engine, input: &[u8]) {
    let program = source(engine, input);
    let Some(printed) = answered(engine, json!({"call": "rewrite", "program": program, "rules": []})) else { return };
    let again = engine.call(json!({"call": "shapes", "program": {"text": printed["program"]}}));
    assert!(again.get("errors").is_none(), "the printed program is refused: {again}\n{}", printed["program"]);
    let is_go = printed.get("terms").is_some();
    let sets = if is_go { ["go-simplify", "go-amd64", "go-wasm"] } else { ["simplify", "tf-to-hlo", "hlo-to-tf"] };
    // Doing one thing with each input tries more inputs.
    match input.len() % 6 {
        set @ 0..3 => _ = engine.call(json!({"call": "rewrite", "program": program, "rules": [sets[set]]})),
        other => rewrite(engine, json!({"call": "rewrite_open", "program": program, "gradient": other == 3})),
    }
}

/// A model that is read and saved must be read again. It is then run on a seeded fill.
pub fn model(engine: &mut Engine, input: &[u8]) {
    engine.put_file("input", input.to_vec());
    let program = json!({"blob": "input"});
    if answered(engine, json!({"call": "rewrite", "program": program, "rules": [], "to": "saved"})).is_some() {
        let again = engine.call(json!({"call": "shapes", "program": {"blob": "saved"}}));
        assert!(again.get("errors").is_none(), "the saved model is refused: {again}");
    }
    engine.call(json!({"call": "trace_open", "session": "s", "program": program}));
    engine.call(json!({"call": "close", "name": "s"}));
}

/// A script is run, and then its last step is drawn, or it is sent to Rewrite.
pub fn script(engine: &mut Engine, input: &[u8]) {
    let program = source(engine, input);
    let opened = engine.call(json!({"call": "trace_open", "session": "s", "program": program}));
    engine.call(match input.len() % 4 {
        0 => json!({"call": "trace_program", "session": "s"}),
        _ => json!({"call": "trace_frame", "session": "s", "step": opened["steps"]}),
    });
    engine.call(json!({"call": "close", "name": "s"}));
}

pub fn rules(engine: &mut Engine, input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if answered(engine, json!({"call": "check_open", "session": "check", "rules": {"text": text}})).is_none() {
        return;
    }
    for program in [TENSOR_PROGRAM, GO_PROGRAM] {
        let rules = json!([{"name": "mine", "text": text}]);
        rewrite(engine, json!({"call": "rewrite_open", "program": {"text": program}, "rules": rules}));
    }
    // A check takes a hundred times as long as all the rest.
    if input.len().is_multiple_of(64) {
        engine.call(json!({"call": "check_rule", "session": "check", "index": 0, "quick": true}));
    }
}

pub fn lesson(engine: &mut Engine, input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let lesson = engine.call(json!({"call": "lesson", "text": text, "seed": input.len() % 2}));
    for part in lesson["parts"].as_array().into_iter().flatten() {
        engine.call(match part.get("question") {
            Some(question) => {
                json!({"call": "lesson_judge", "key": question["key"], "prediction": text.lines().last()})
            }
            None => json!({"call": "lesson_example", "setup": part.get("steps").or(part.get("try"))}),
        });
    }
}

/// One request a line. Whatever they were, a good request must be answered afterwards.
pub fn requests(engine: &mut Engine, input: &[u8]) {
    for line in String::from_utf8_lossy(input).lines() {
        engine.call_json(line);
    }
    engine.call(json!({"call": "close", "name": "s"}));
    let reply = engine.call(json!({"call": "read", "source": {"text": "[7]"}}));
    assert_eq!(reply["outputs"][0]["data"], json!([7]));
}

/// Opens a rewrite session, and looks at its last step.
fn rewrite(engine: &mut Engine, open: Value) {
    let opened = engine.call(open);
    let at = json!({"step": opened["run"]["last"]});
    for call in ["rewrite_frame", "rewrite_diff"] {
        engine.call(json!({"call": call, "at": at}));
    }
    engine.call(json!({"call": "rewrite_results", "session": ""}));
    engine.call(json!({"call": "rewrite_why_not", "at": at, "site": {"node": 2}, "rule": ""}));
    engine.call(json!({"call": "close", "name": ""}));
}
