//! Writes a form as a line of Python, and runs it.

use super::spelling_of;
use super::staged::Staged;
use super::table::{Parameter, RoleKind};
use crate::Engine;
use crate::reduce::gradient::read_cotangent;
use stepfold_ops::{Computation, OpDef};
use stepfold_protocol::Failure;
use stepfold_protocol::reduce::{Form, Library, Verdict, attr_field};
use stepfold_python::Options;
use stepfold_tensor::Tensor;
use stepfold_trace::{Recording, mentions};

/// Gives the steps of a form whose inputs have been read.
pub(crate) type Runner =
    fn(&Engine, &Form, &'static OpDef, &[Tensor], &mut Verdict) -> Result<Box<dyn Computation>, Failure>;

/// The [`Runner`] of an engine that has no interpreter. On these words, the worker asks the whole engine.
pub(crate) const WITHOUT_PYTHON: Runner = |_, _, _, _, _| Err(Failure::new(stepfold_protocol::NEEDS_WHOLE_ENGINE));

pub(crate) fn run(
    engine: &Engine,
    form: &Form,
    op: &'static OpDef,
    inputs: &[Tensor],
    verdict: &mut Verdict,
) -> Result<Box<dyn Computation>, Failure> {
    let call = call_text(form)?;
    let named = Vec::from_iter(op.inputs.iter().map(|input| input.symbol.to_owned()).zip(inputs.iter().cloned()));
    let recording = record(op, &format!("result = {call}"), named.clone()).map_err(|message| {
        let culprit = op.attrs.iter().find(|attr| mentions(&message, attr.name));
        Failure::new(&message).in_field(&culprit.map_or("op".to_owned(), |attr| attr_field(attr.name)))
    })?;
    let forward = Box::new(Staged::new(op, inputs, recording)?);
    if !form.backward {
        return Ok(forward);
    }
    let refused = |message: &str| Failure::new(message).in_field("backward");
    if Library::of_op(op.name) == Library::NumPy {
        return Err(refused("NumPy has no gradients. Switch to PyTorch or TensorFlow."));
    }
    let with_gradient = Vec::from_iter((0..inputs.len()).filter(|&at| inputs[at].dtype().is_inexact()));
    if with_gradient.is_empty() || !forward.args().output_dtype().is_inexact() {
        return Err(refused("Only a float or complex input and result have a gradient."));
    }
    let cotangent = read_cotangent(engine, form, forward.args(), verdict)?;
    let names = Vec::from_iter(with_gradient.iter().map(|&at| op.inputs[at].symbol));
    let first = if forward.args().outputs.len() > 1 { "[0]" } else { "" };
    let mut script: String = names.iter().map(|name| format!("{name}.requires_grad_()\n")).collect();
    script += &format!("{call}{first}.backward(incoming)\n");
    script.extend(names.iter().map(|name| format!("print({name}.grad)\n")));
    let named = [named, vec![("incoming".to_owned(), cotangent.clone())]].concat();
    let gradients = record(op, &script, named).map_err(|message| refused(&message))?.outputs;
    if gradients.len() != with_gradient.len() {
        return Err(refused("PyTorch sends no gradient to one of these inputs."));
    }
    let gradients = with_gradient.into_iter().zip(gradients).collect();
    stepfold_ops::backward_with(forward, cotangent, gradients).map_err(|error| refused(&error.message))
}

fn record(op: &OpDef, script: &str, named_inputs: Vec<(String, Tensor)>) -> Result<Recording, String> {
    let (library, imports) = match Library::of_op(op.name) {
        Library::NumPy => (stepfold_python::Library::NumPy, "import numpy as np\n"),
        _ => (stepfold_python::Library::PyTorch, "import torch\nimport torch.nn.functional as F\n"),
    };
    let options = Options { library: Some(library), named_inputs, ..Options::default() };
    let mut recording = stepfold_python::run(&format!("{imports}{script}"), &options);
    recording.fault.take().map_or(Ok(recording), |fault| Err(fault.diagnostic.message))
}

/// Such as `torch.sum(x, dim=1)`. An argument that has its default is left out.
pub(in crate::reduce) fn call_text(form: &Form) -> Result<String, Failure> {
    let parameters = spelling_of(&form.op).map_or(&[][..], |spelling| &spelling.parameters);
    let mut arguments = Vec::new();
    let mut errors = Vec::new();
    for (at, parameter) in parameters.iter().enumerate() {
        let Parameter { name, default, brackets: (open, close), .. } = *parameter;
        let is_positional = parameters[at..].iter().any(Parameter::is_tensor);
        let typed = form.attrs.get(name).map(|text| text.trim()).filter(|text| !text.is_empty());
        let value = match (typed, default) {
            _ if parameter.is_tensor() => Ok(format!("{open}{name}{close}")),
            (_, Some(fixed)) if parameter.is_fixed => Ok(fixed.to_owned()),
            (_, None) if parameter.is_fixed => {
                arguments.push(name.to_owned());
                continue;
            }
            (Some(text), _) if !default.is_some_and(|default| default.eq_ignore_ascii_case(text)) => {
                literal(parameter, text)
            }
            (_, Some(_)) => continue,
            (_, None) => Err(format!("{name} is empty, but {} needs it.", form.op)),
        };
        match value {
            Ok(value) if is_positional => arguments.push(value),
            Ok(value) => arguments.push(format!("{name}={value}")),
            Err(message) => errors.extend(Failure::new(message).in_field(&attr_field(name)).errors),
        }
    }
    if errors.is_empty() { Ok(format!("{}({})", form.op, arguments.join(", "))) } else { Err(Failure { errors }) }
}

/// A field's text as one Python value. Nothing else gets through, so the call stays the one that the form names.
fn literal(parameter: &Parameter, text: &str) -> Result<String, String> {
    let name = parameter.name;
    match parameter.kind() {
        RoleKind::Flag if text.eq_ignore_ascii_case("true") => Ok("True".to_owned()),
        RoleKind::Flag if text.eq_ignore_ascii_case("false") => Ok("False".to_owned()),
        RoleKind::Flag => Err(format!("{name} must be true or false.")),
        RoleKind::Text | RoleKind::Choice(_) => Ok(format!("{:?}", text.trim_matches(['"', '\'']))),
        _ => numbers(text, parameter.kind() == RoleKind::List)
            .ok_or_else(|| format!("{name} takes a number, or several such as (0, 1). {text:.40} is neither.")),
    }
}

fn numbers(text: &str, is_list: bool) -> Option<String> {
    const LONGEST: usize = 400;
    let mut depth = 0;
    let mut is_bare_list = is_list && text.parse::<i64>().is_ok();
    for sign in text.chars() {
        depth += i32::from(matches!(sign, '(' | '[')) - i32::from(matches!(sign, ')' | ']'));
        is_bare_list |= depth == 0 && sign == ',';
        if depth < 0 {
            return None;
        }
    }
    let python = |word: &str| match word.trim().parse::<f64>() {
        Ok(number) if !number.is_finite() => Some(format!("float(\"{number}\")")),
        Ok(_) => Some(word.to_owned()),
        Err(_) => ["", "None"].contains(&word.trim()).then(|| word.to_owned()),
    };
    let is_separator = |sign: char| "()[],".contains(sign);
    let piece = |piece: &str| {
        let word = piece.trim_end_matches(is_separator);
        Some(python(word)? + &piece[word.len()..])
    };
    let value: String = text.replace('−', "-").split_inclusive(is_separator).map(piece).collect::<Option<_>>()?;
    let closing = if value.contains(',') { ")" } else { ",)" };
    (depth == 0 && text.len() <= LONGEST).then(|| if is_bare_list { format!("({value}{closing}") } else { value })
}
