//! Which input each file beside a program fills.

use stepfold_base::diagnostic::listed;
use stepfold_base::shape::bracketed;
use stepfold_data::{ReadOptions, in_brief};
use stepfold_protocol::trace::{Attachment, FileKind, GivenInput};
use stepfold_tensor::{Tensor, TensorType};

use super::image::ImageAxes;
use crate::Engine;
use crate::rewriting::Parameter;
use crate::trace::open::ReadInput;

pub enum Found {
    Tensor(Box<ReadInput>),
    /// It is fitted to its input once the sizes are known.
    Image {
        name: String,
        pixels: Tensor,
    },
}

/// What the files hold for each parameter. `notes` gets a sentence for each file that fills none.
pub fn assign(
    engine: &Engine,
    files: &[Attachment],
    parameters: &[Parameter],
    notes: &mut Vec<String>,
) -> Vec<Option<Found>> {
    let mut found: Vec<Option<Found>> = parameters.iter().map(|_| None).collect();
    for Attachment { file, input } in files {
        let name = file.name.clone().unwrap_or_default();
        let kind = FileKind::of(&name);
        if input.is_none() && matches!(kind, FileKind::Weights | FileKind::Program) {
            continue;
        }
        if crate::trace::absent_file(engine, file).is_some() {
            notes.push(format!("{name} is not here, so it fills nothing. Drop it again."));
            continue;
        }
        let named = |name: &str| parameters.iter().position(|parameter| parameter.name == name);
        let chosen = input.as_deref().and_then(named);
        let read = |at: usize, key: Option<&String>| {
            let key = key.filter(|key| !key.is_empty()).cloned();
            let given = GivenInput { name: parameters[at].name.clone(), source: file.clone(), key, dtype: None };
            let mut input = super::read(engine, &given, &parameters[at]);
            input.field.file = Some(name.clone());
            Some(Found::Tensor(Box::new(input)))
        };
        let tensors = match (engine.tensors(file, ReadOptions::default()), chosen) {
            (Ok(reading), _) => reading.tensors,
            (Err(_), Some(at)) => {
                found[at] = read(at, None);
                continue;
            }
            (Err(unread), None) => {
                notes.extend(unread.failure.errors.first().map(|problem| format!("{name}: {}", problem.message)));
                continue;
            }
        };
        let by_name = tensors.iter().filter_map(|(key, _)| Some((named(key)?, key)));
        let by_name: Vec<(usize, &String)> = by_name.filter(|(at, _)| chosen.is_none_or(|it| it == *at)).collect();
        let (first_key, first) = &tensors[0];
        if kind == FileKind::Image {
            let takes_image = |parameter: &Parameter| dims(parameter).and_then(ImageAxes::of).is_some();
            match chosen.or_else(|| parameters.iter().position(takes_image)) {
                Some(at) => found[at] = Some(Found::Image { name, pixels: first.clone() }),
                None => notes.push(format!("{name} fills nothing, since no input is shaped like an image.")),
            }
        } else if !by_name.is_empty() {
            by_name.into_iter().for_each(|(at, key)| found[at] = read(at, Some(key)));
        } else {
            let by_file_name = || named(name.rsplit(['/', '\\']).next()?.rsplit_once('.')?.0);
            let by_itself = || by_file_name().or_else(|| sole_taker(parameters, first)).filter(|_| tensors.len() == 1);
            match chosen.or_else(by_itself) {
                Some(at) => found[at] = read(at, Some(first_key)),
                None => notes.push(unplaced(&name, &tensors, parameters)),
            }
        }
    }
    found
}

fn dims(parameter: &Parameter) -> Option<&[Option<usize>]> {
    parameter.ty.as_ref()?.dims.as_deref()
}

/// The only input, or else the only one of this tensor's shape.
fn sole_taker(parameters: &[Parameter], tensor: &Tensor) -> Option<usize> {
    let fits = |&at: &usize| {
        let merges = |ty: &TensorType| ty.merge(&TensorType::new(ty.dtype, tensor.shape())).is_some();
        parameters.len() == 1 || parameters[at].ty.as_ref().is_some_and(merges)
    };
    match (0..parameters.len()).filter(fits).collect::<Vec<_>>()[..] {
        [at] => Some(at),
        _ => None,
    }
}

fn unplaced(file: &str, tensors: &[(String, Tensor)], parameters: &[Parameter]) -> String {
    let held = match tensors {
        [(_, tensor)] => format!("a tensor of shape {}", bracketed(tensor.shape())),
        _ => in_brief(tensors.iter().map(|(key, _)| key.as_str())),
    };
    match listed(parameters.iter().take(8).map(|parameter| &parameter.name), "or") {
        names if names.is_empty() => format!("{file} fills nothing, since the program has no inputs."),
        names => format!(
            "{file} holds {held}, which leaves open what it is for. Give it to one input, or use the name {names}."
        ),
    }
}
