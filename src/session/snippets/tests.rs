//! Holds the snippets to what the real libraries answered. `tests/record/snippets.py` records that.

use std::collections::HashMap;

use serde::Deserialize;

use crate::{Engine, Handler};
use stepfold_protocol::{GetSnippets, JsonTensor, RunOp};
use stepfold_tensor::{DType, Scalar, Tensor};

#[derive(Deserialize)]
struct Case {
    request: RunOp,
    answers: HashMap<String, Option<Recorded>>,
}

#[derive(Deserialize)]
struct Recorded {
    /// Of the code that was run.
    crc32: u32,
    answer: Answer,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Answer {
    Tensors(Vec<JsonTensor>),
    Raised(String),
}

fn cases() -> Vec<Case> {
    let usual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/snippets.jsonl");
    let text = std::fs::read_to_string(std::env::var("SNIPPET_ANSWERS").as_deref().unwrap_or(usual)).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Each library has its own dtype for indices and counts.
const COUNTING: [&str; 7] = ["ArgMax", "ArgMin", "TopKV2", "Size", "Rank", "InvertPermutation", "PopulationCount"];

/// Alike but for rounding and the sign of zero.
fn agrees(op: &str, ours: &Tensor, theirs: &Tensor) -> bool {
    let tolerance = match ours.dtype().real() {
        DType::Float16 => 4e-3,
        DType::BFloat16 => 3e-2,
        DType::Float32 => 2e-5,
        _ => 1e-9,
    };
    let close = |(a, b): (Scalar, Scalar)| {
        let (z, w) = (a.as_complex(), b.as_complex());
        let is_near = ours.dtype().is_inexact() && z.is_finite() && (z - w).norm() <= tolerance * z.norm().max(0.1);
        a == b || (a.is_nan() && b.is_nan()) || is_near
    };
    let both_count = COUNTING.contains(&op) && ours.dtype().is_integer() && theirs.dtype().is_integer();
    (ours.dtype() == theirs.dtype() || both_count)
        && ours.shape() == theirs.shape()
        && ours.iter().zip(theirs.iter()).all(close)
}

fn decoded(tensors: &[JsonTensor]) -> Vec<Tensor> {
    tensors.iter().map(|tensor| crate::tensor::decode(tensor).unwrap()).collect()
}

#[test]
fn a_large_input_is_loaded_and_the_rest_is_spelt_out() {
    let inputs =
        [Tensor::from_vec(&[300], vec![0.5f64; 300]).unwrap(), Tensor::from_vec(&[2, 1], vec![f64::NAN, 2.0]).unwrap()];
    let args = stepfold_ops::find("Maximum").unwrap().bind(&inputs, &Default::default(), Default::default()).unwrap();
    insta::assert_snapshot!(super::for_call(&args)[3].code.as_ref().unwrap(), @r#"
    from math import nan
    import jax
    import jax.numpy as jnp
    import numpy as np

    jax.config.update("jax_enable_x64", True)
    x = jnp.array(np.load("x.npy"))
    y = jnp.array([[nan],
                   [2.0]], dtype=jnp.float64)
    result = jnp.maximum(x, y)
    print(result)
    "#);
}

#[test]
fn each_snippet_agrees_with_stepfold_or_has_a_note() {
    let (mut engine, mut faults, mut notes) = (Engine::new(), Vec::new(), Vec::new());
    for Case { request, answers } in cases() {
        let ours = decoded(&request.clone().answer(&mut engine).unwrap().outputs);
        for snippet in GetSnippets(request.clone()).answer(&mut engine).unwrap().snippets {
            let (library, op, recorded) = (&snippet.library, &request.op, answers[&snippet.library].as_ref());
            if snippet.code.as_ref().map(|code| crc32fast::hash(code.as_bytes())) != recorded.map(|each| each.crc32) {
                faults.push(format!("{library} {op}: the code has changed. Record the answers again."));
                continue;
            }
            let difference = recorded.and_then(|recorded| match &recorded.answer {
                Answer::Raised(error) => Some(error.replace('\n', " ")),
                Answer::Tensors(theirs) => {
                    let theirs = decoded(theirs);
                    let is_same = ours.len() == theirs.len() && ours.iter().zip(&theirs).all(|(a, b)| agrees(op, a, b));
                    (!is_same).then(|| format!("{theirs:?}, not {ours:?}"))
                }
            });
            match (snippet.note, difference) {
                (None, Some(found)) => faults.push(format!(
                    "{library} {op}: {found}, for {:?} {:?}",
                    decoded(&request.inputs),
                    request.attrs
                )),
                (Some(note), Some(_)) => notes.push(note),
                (_, None) => {}
            }
        }
    }
    let unfounded = super::notes::texts().filter(|text| !notes.iter().any(|note| note.contains(text)));
    faults.extend(unfounded.map(|note| format!("No recorded answer bears out: {note}")));
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}
