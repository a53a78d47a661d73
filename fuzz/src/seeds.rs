//! Good inputs for each target.

use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine as _;
use serde_json::{Value, json};
use stepfold_formats::program::{Format, format_of};
use stepfold_session::Engine;

use crate::zip;

type Inputs = Vec<Vec<u8>>;

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn text(path: &str) -> String {
    fs::read_to_string(in_project(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// None if there is no such folder.
pub fn files_in(folder: &str) -> Inputs {
    let entries = fs::read_dir(in_project(folder)).into_iter().flatten().flatten();
    let mut files: Inputs = entries.filter_map(|entry| fs::read(entry.path()).ok()).collect();
    files.sort();
    files
}

/// The inputs in one of `fuzz/seeds/`, where a blank line parts them.
fn written(name: &str) -> impl Iterator<Item = Vec<u8>> {
    Vec::from_iter(text(&format!("fuzz/seeds/{name}.txt")).split("\n\n").map(Vec::from)).into_iter()
}

/// The requests of some files of conformance cases.
fn cases(names: &[&str]) -> Vec<Value> {
    let lines: String = names.iter().map(|name| text(&format!("tests/conformance/{name}.jsonl"))).collect();
    lines.lines().filter_map(|line| Some(serde_json::from_str::<Value>(line).ok()?["request"].take())).collect()
}

fn content(source: &Value) -> Option<Vec<u8>> {
    let decoded = || base64::engine::general_purpose::STANDARD.decode(source["base64"].as_str()?).ok();
    source["text"].as_str().map(Vec::from).or_else(decoded)
}

fn tensors(encoding: &str) -> impl Iterator<Item = Vec<u8>> {
    let is_wanted = move |request: &Value| request["source"].get(encoding).is_some();
    cases(&["read"]).into_iter().filter(is_wanted).filter_map(|request| content(&request["source"]))
}

pub fn tensor_texts() -> Inputs {
    tensors("text").chain(written("tensors")).collect()
}

pub fn tensor_files() -> Inputs {
    let files = tensors("base64").chain(files_in("tests/fixtures/files"));
    files.flat_map(|file| [zip::spread(&file), Some(file)]).flatten().collect()
}

fn tensor_programs(format: Format) -> Inputs {
    let requests = cases(&["programs", "exported", "grads", "legalize", "shapes"]);
    let programs = requests.iter().filter_map(|request| content(&request["program"]));
    programs.filter(|program| format_of(program) == format).collect()
}

pub fn mlir() -> Inputs {
    let rare = text("src/formats/mlir/tests/rare_ops.mlir").into_bytes();
    tensor_programs(Format::Mlir).into_iter().chain(written("mlir")).chain([rare]).collect()
}

pub fn hlo() -> Inputs {
    let requests = cases(&["hlo", "hlo-variety"]);
    let rare = text("src/formats/hlo/rare_ops.hlo").into_bytes();
    requests.iter().filter_map(|request| content(&request["program"])).chain([rare]).collect()
}

pub fn graphdefs() -> Inputs {
    tensor_programs(Format::GraphDef)
}

pub fn onnx_models() -> Inputs {
    cases(&["onnx-graphs"]).iter().filter_map(|request| content(&request["program"])).collect()
}

pub fn tflite() -> Inputs {
    cases(&["tflite", "tflite-ops"]).iter().filter_map(|request| content(&request["program"])).collect()
}

pub fn expressions() -> Inputs {
    written("expressions").collect()
}

/// The written scripts, and a few of the generated ones, which are much alike.
pub fn scripts() -> Inputs {
    let scripts = cases(&["python"]).into_iter().filter_map(|request| content(&request["program"]));
    scripts.enumerate().filter(|(at, script)| script.len() > 200 || at % 8 == 0).map(|(_, script)| script).collect()
}

pub fn go() -> Inputs {
    let requests = cases(&["go-lower", "go-run"]);
    requests.iter().step_by(5).filter_map(|request| content(&request["program"])).chain(written("go")).collect()
}

/// Each rule by itself, with the comments above it.
pub fn rules() -> Inputs {
    let mut rules: Inputs = cases(&["go-check"]).iter().filter_map(|request| content(&request["rules"])).collect();
    for set in stepfold_session::languages::built_in_sets() {
        let (mut rule, mut is_whole) = (String::new(), false);
        let is_go = set.name.starts_with("go-");
        let mut found = Vec::new();
        for line in set.text.split_inclusive('\n') {
            if is_whole && !line.starts_with([' ', '\t']) {
                found.push(std::mem::take(&mut rule).into_bytes());
                is_whole = false;
            }
            is_whole |= line.starts_with('(');
            rule += line;
        }
        // Go's rules are many and alike.
        rules.extend(found.into_iter().step_by(if is_go { 12 } else { 1 }));
    }
    rules.extend(written("rules"));
    rules
}

/// Each lesson, and since a short one runs faster, also its start up to the end of its first block.
pub fn lessons() -> Inputs {
    let start = |lesson: &[u8]| Some(lesson[..lesson.windows(5).position(|end| end == b"\n```\n")? + 5].to_vec());
    files_in("static/lessons").into_iter().flat_map(|lesson| [start(&lesson), Some(lesson)]).flatten().collect()
}

pub fn requests() -> Inputs {
    let mut scripts: Inputs = written("requests").collect();
    let single = cases(&["ops"]).into_iter().step_by(5).chain(cases(&["grads", "programs"]).into_iter().step_by(20));
    scripts.extend(single.map(|request| request.to_string().into_bytes()));
    let catalog = Engine::new().call(json!({"call": "catalog"}));
    for (number, op) in catalog["ops"].as_array().into_iter().flatten().enumerate() {
        let mut form = op["example"].clone();
        form["backward"] = json!(number % 3 == 0);
        let cell = |panel: &str| json!({"panel": {panel: 0}, "index": 1});
        let script = [
            json!({"call": "reduce", "session": "s", "form": op["example"]}),
            json!({"call": "reduce", "session": "s", "form": form}),
            json!({"call": "reduce_frame", "session": "s", "step": 2, "pointed": cell("input")}),
            json!({"call": "reduce_frame", "session": "s", "step": 99, "pointed": cell("output")}),
            json!({"call": "reduce_snippets", "session": "s"}),
        ];
        let lines = script.iter().skip(usize::from(number % 3 != 0)).map(|request| format!("{request}\n"));
        scripts.push(String::from_iter(lines).into_bytes());
    }
    scripts
}
