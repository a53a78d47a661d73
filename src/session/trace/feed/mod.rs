//! Fills a program's inputs: with what is given by name, else from the files beside it, else from a seed.

mod axes;
mod files;
pub(super) mod image;
mod seeded;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_exec::eval;
use stepfold_ir::Graph;
use stepfold_protocol::Failure;
use stepfold_protocol::trace::{FeedReport, GivenInput, InputField, OpenTrace};
use stepfold_tensor::Tensor;

use self::axes::Axes;
use self::files::Found;
use super::open::{ReadInput, described, given_input, read_given};
use crate::Engine;
use crate::rewriting::{Parameter, parameters};

pub(crate) struct Fed {
    /// One for each of the graph's [`eval::traced_inputs`].
    pub values: Vec<Option<Tensor>>,
    pub fields: Vec<InputField>,
    pub report: FeedReport,
}

impl Fed {
    pub fn is_refused(&self) -> bool {
        self.fields.iter().any(|field| !field.problems.is_empty())
    }
}

/// A model gets numbers like those that it was trained on. A program that is read as text gets ones that are easy to read.
pub(crate) fn fill(engine: &Engine, request: &OpenTrace, graph: &Graph, is_model: bool) -> Fed {
    let parameters = parameters(graph, true);
    let mut report = FeedReport::default();
    let mut found = files::assign(engine, &request.feed.files, &parameters, &mut report.notes);
    let mut axes = Axes::of(graph, &parameters, is_model);
    for (at, parameter) in parameters.iter().enumerate() {
        if let Some(given) = given_input(request, &parameter.name) {
            found[at] = Some(Found::Tensor(Box::new(read(engine, given, parameter))));
        }
        if let Some(Found::Tensor(input)) = &found[at]
            && let Some(value) = &input.value
        {
            axes.settle(at, &parameter.name, value.shape());
        }
    }
    axes.choose(&request.feed.sizes);

    let seed = request.feed.seed.unwrap_or(0);
    let mut fields = Vec::new();
    let mut values = Vec::new();
    for (at, (node, found)) in eval::traced_inputs(graph).into_iter().zip(found).enumerate() {
        let parameter = &parameters[at];
        let sizes = axes.shape(at).unwrap_or_else(|| parameter.usual_sizes());
        let own_seed = seed.wrapping_mul(parameters.len() as u64).wrapping_add(at as u64 + 1);
        let input = match found {
            Some(Found::Tensor(input)) => *input,
            Some(Found::Image { name, pixels }) => {
                let fitted = image::fitted(&pixels, parameter.likely, &sizes, request.feed.scaling);
                report.scaling = report.scaling.or(fitted.as_ref().ok().and_then(|fitted| fitted.scaling));
                let mut input = made(parameter, fitted.map(|fitted| (fitted.value, fitted.words)), false);
                input.field.file = Some(name);
                input
            }
            None if !parameter.has_field || parameter.is_optional => {
                ReadInput { value: None, field: InputField { name: parameter.name.clone(), ..InputField::default() } }
            }
            None => {
                report.is_seeded = true;
                let readable = || Ok((parameter.random(own_seed, &sizes)?, "small random numbers".to_owned()));
                let sample =
                    if is_model { seeded::sample(graph, node, parameter, &sizes, own_seed) } else { readable() };
                made(parameter, sample, true)
            }
        };
        fields.extend(parameter.has_field.then_some(input.field));
        values.push(input.value);
    }
    let filled =
        eval::traced_inputs(graph).into_iter().zip(&values).filter_map(|(id, value)| Some((id, value.as_ref()?)));
    if let (Err(clash), Some(field)) = (eval::check_named_axes(graph, filled), fields.last_mut()) {
        field.problems.extend(Failure::from(clash).in_field(&field.name).errors);
    }
    report.axes = axes.report();
    Fed { values, fields, report }
}

/// Reads a tensor in the dtype that the program declares. One example becomes a batch of one.
fn read(engine: &Engine, given: &GivenInput, parameter: &Parameter) -> ReadInput {
    let dtype = given.dtype.clone().or_else(|| Some(parameter.ty.as_ref()?.dtype.to_string()));
    let mut input = read_given(engine, &GivenInput { dtype, ..given.clone() }, |suits| suits);
    let Some(value) = input.value.take() else { return input };
    let batched = value.reshape(&[&[1], value.shape()].concat()).ok();
    match (parameter.check(&value), batched.filter(|batched| parameter.check(batched).is_ok())) {
        (Ok(()), _) => input.value = Some(value),
        (_, Some(batched)) => {
            input.field.shape = batched.shape().to_vec();
            input.value = Some(batched);
        }
        (Err(mismatch), None) => input.field.problems = Failure::from(mismatch).in_field(&parameter.name).errors,
    }
    input
}

/// An input that stepfold has made, with the words that say how.
fn made(parameter: &Parameter, outcome: Result<(Tensor, String), Diagnostic>, is_sample: bool) -> ReadInput {
    let field = InputField { name: parameter.name.clone(), ..InputField::default() };
    match outcome {
        Ok((value, words)) => {
            let field = described(InputField { making: Some(words), ..field }, &value, is_sample);
            ReadInput { field, value: Some(value) }
        }
        Err(fault) => {
            let problems = Failure::from(fault).in_field(&parameter.name).errors;
            ReadInput { field: InputField { problems, ..field }, value: None }
        }
    }
}
