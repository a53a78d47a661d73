//! Runs a Python script, for Trace and for the `run` call.

use stepfold_formats::expression;
use stepfold_protocol::trace::OpenTrace;
use stepfold_protocol::{Failure, Source};
use stepfold_python::{Library, Options, run};
use stepfold_tensor::{DType, Tensor};
use stepfold_trace::{Recording, mentions};

use super::Recorded;
use super::open::{ReadInput, described, read_input};
use crate::Engine;

pub(super) fn record(engine: &Engine, request: &OpenTrace, text: &str) -> Recorded {
    let library = [Library::NumPy, Library::PyTorch]
        .into_iter()
        .find(|it| request.library.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(it.name())));
    let attempt = |float: DType| {
        let usual = |suits: DType| {
            if suits.is_float() {
                float
            } else if suits.is_integer() {
                DType::Int64
            } else {
                suits
            }
        };
        let names = request.inputs.iter().map(|input| &input.name).filter(|name| mentions(text, name));
        let read: Vec<ReadInput> = names.map(|name| read_input(engine, request, name, usual)).collect();
        let named_inputs = read.iter().filter_map(|it| Some((it.field.name.clone(), it.value.clone()?))).collect();
        (run(text, &Options { library, named_inputs, uses_samples: true, ..Options::default() }), read)
    };
    // Typed fractions become the library's own float, and only a run tells which library that is.
    let (mut recording, mut read) = attempt(DType::Float32);
    let may_be_wider = |input: &ReadInput| match &input.value {
        Some(value) => value.dtype() == DType::Float32,
        None => !input.field.problems.is_empty(),
    };
    if read.iter().any(may_be_wider) && recording.library == Library::NumPy.name() {
        (recording, read) = attempt(DType::Float64);
    }
    let field = |input: &stepfold_trace::Input| match read.iter().find(|it| it.field.name == input.name) {
        Some(ReadInput { value, field }) if value.is_some() || !field.problems.is_empty() => field.clone(),
        _ => described(
            stepfold_protocol::trace::InputField { name: input.name.clone(), ..Default::default() },
            &input.value,
            true,
        ),
    };
    let inputs: Vec<_> = recording.inputs.iter().map(field).collect();
    // A sample must not stand in for what the user gave.
    if inputs.iter().any(|input| !input.problems.is_empty()) {
        let mut empty = Recording::new();
        (empty.text, empty.library) = (recording.text, recording.library);
        recording = empty;
    }
    Recorded::of(recording, inputs)
}

/// Runs a script to its end. `inputs` are for the names that it never defines, in the order of their first use.
pub(crate) fn run_whole(text: &str, inputs: &[Tensor]) -> Result<Recording, Failure> {
    super::finished(run(text, &Options { inputs: inputs.to_vec(), ..Options::default() }))
}

/// What a script prints, or `None` if the program is no script.
pub(crate) fn outputs(
    engine: &Engine,
    program: &Source,
    fetch: &[String],
    inputs: &[Tensor],
) -> Result<Option<Vec<Tensor>>, Failure> {
    let content = engine.content(program)?;
    let text = super::python_text(&content).filter(|text| fetch.is_empty() && is_script(text, !inputs.is_empty()));
    text.map(|text| Ok(run_whole(&text, inputs)?.outputs)).transpose()
}

/// Whether a text is a script, and not an expression that is read as a program of TensorFlow's ops.
pub(crate) fn is_script(text: &str, has_inputs: bool) -> bool {
    let extent = stepfold_python::extent_of(text);
    if extent.is_script || has_inputs || !["np", "numpy", "torch", "F", "nn"].iter().any(|name| mentions(text, name)) {
        return extent.is_script;
    }
    // An expression's result may be its last assignment, and it has words that scripts lack, such as complex numbers.
    let is_refused = || stepfold_python::run(text, &Options::default()).fault.is_some_and(|fault| fault.is_refusal);
    !((extent.ends_in_assignment || is_refused()) && expression::read(text, &[]).is_ok())
}

/// Whether a script was refused for what may be an expression's word, such as `tf.argmax` or `top_k`.
pub(super) fn may_be_expression(recording: &Recording) -> bool {
    recording.fault.as_ref().is_some_and(|fault| fault.is_refusal)
        && !stepfold_python::extent_of(&recording.text).is_script
}
