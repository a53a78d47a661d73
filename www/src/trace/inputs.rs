//! A field for each name that the code uses and never defines.

use std::cell::Cell;
use std::rc::Rc;

use stepfold_protocol::Failure;
use stepfold_protocol::trace::FileKind;
use web_sys::File;
use yew::platform::spawn_local;
use yew::prelude::*;

use super::script::Input;
use super::state::Action;
use super::{Parts, files, grid};
use crate::browser::{dropped_files, picked_files};
use crate::engine::use_engine;
use crate::field::Field;
use crate::icon::Icon;
use crate::select::Select;

/// Longer text would make each keystroke slow.
const LONGEST_SHOWN: usize = 1 << 17;

pub fn view(parts: &Parts) -> Html {
    html! {
        if !parts.opened.inputs.is_empty() {
            <section class="sf-trace-inputs sf-form-part" aria-label={parts.host.landmark("Inputs")}>
                <h2 class="sf-eyebrow">{ "Inputs" }</h2>
                <div>
                    for (at, input) in parts.opened.inputs.iter().enumerate() {
                        <InputField key={input.name.as_str()} parts={parts.clone()} {at} />
                    }
                </div>
            </section>
        }
    }
}

#[derive(PartialEq, Properties)]
struct InputFieldProps {
    parts: Parts,
    at: usize,
}

#[component]
fn InputField(&InputFieldProps { ref parts, at }: &InputFieldProps) -> Html {
    let client = use_engine();
    let refusal = use_state_eq(|| None::<String>);
    // Goes up with each keystroke and each file, so that a slow file cannot overwrite what came after it.
    let edition = use_memo((), |()| Cell::new(0u32));
    let field = &parts.opened.inputs[at];
    let given = parts.state.script.inputs.get(&field.name).cloned().unwrap_or_default();
    let set = parts.dispatch.reform({
        let name = field.name.clone();
        let edition = Rc::clone(&edition);
        let refusal = refusal.setter();
        move |input| {
            edition.update(|number| number.wrapping_add(1));
            refusal.set(None);
            Action::Input(name.clone(), input)
        }
    });
    let open = Callback::from({
        // A program declares the shape that an image must be fitted to.
        let name = field.name.clone();
        let attach = parts
            .opened
            .program
            .as_ref()
            .map(|_| parts.dispatch.reform(move |file| Action::Attach(file, Some(name.clone()))));
        let held = (client, parts.host.clone(), set.clone(), refusal.setter(), edition);
        move |file: Option<File>| {
            let Some(file) = file else { return };
            let (client, host, set, refusal, edition) = held.clone();
            edition.update(|number| number.wrapping_add(1));
            let opened_at = edition.get();
            let attach = attach.clone().filter(|_| FileKind::of(&file.name()) == FileKind::Image);
            spawn_local(async move {
                match files::read_input(&client, &host, &file).await {
                    _ if edition.get() != opened_at => {}
                    Ok(input) => match attach.zip(input.file.clone()) {
                        Some((attach, file)) => attach.emit(file),
                        None => set.emit(input),
                    },
                    Err(message) => refusal.set(Some(message)),
                }
            });
        }
    });
    let ondrop = open.reform(|event: DragEvent| {
        event.stop_propagation();
        dropped_files(&event).pop()
    });
    let onchoose = set.reform({
        let keys = field.keys.clone();
        let given = given.clone();
        move |at: usize| Input { key: Some(keys[at].clone()), ..given.clone() }
    });

    let sample = field.sample.as_ref().map(|sample| Vec::from_iter(sample.split_whitespace()).join(" "));
    let kind = grid::type_name(&field.dtype, &field.shape);
    let is_sample = !given.is_given() && field.file.is_none();
    let (value, placeholder, said) = match &given.file {
        Some(file) => (String::new(), file.name.clone(), kind),
        None if field.file.is_some() && !given.is_given() => {
            let making = field.making.iter().map(|words| format!(": {words}"));
            (given.text, field.file.clone(), kind + &String::from_iter(making))
        }
        None if is_sample && parts.is_model() => {
            let said = format!(
                "{kind}: {}. Type values, or drop a file.",
                field.making.as_deref().unwrap_or("the model's default")
            );
            (given.text, sample, said)
        }
        None if given.text.len() > LONGEST_SHOWN => (String::new(), Some("Too many values to show".to_owned()), kind),
        None if is_sample => {
            let remedy = field
                .meant
                .as_ref()
                .map_or("Type values, or drop a file.".to_owned(), |name| format!("Did you mean {name}?"));
            (given.text, sample, format!("The code never defines it, so a sample stands in: {kind}. {remedy}"))
        }
        None => (given.text, None, kind),
    };
    // A sample earns no tick.
    let (help, understood) = if is_sample { (Some(said), None) } else { (None, Some(said)) };
    let rows = value.split('\n').count().min(4) as u32;
    let problems = (*refusal).clone().map_or_else(|| field.problems.clone(), |message| Failure::new(message).errors);
    html! {
        <div class="sf-trace-input" {ondrop}>
            <Field id={parts.host.id(&format!("input-{at}"))} label={field.name.clone()} {value} {rows} {placeholder}
                {problems} {understood} {help} oninput={set.reform(|text| Input { text, ..Input::default() })}>
                if field.keys.len() > 1 && field.file.is_none() {
                    <Select class="form-select-sm" name={format!("Tensor for {}", field.name)} names={field.keys.clone()}
                        at={field.keys.iter().position(|key| Some(key) == field.key.as_ref())} {onchoose} />
                }
                <label class="btn btn-sm sf-tool sf-file-button" title="Read a file: .npy, .npz, CSV, xlsx, safetensors or an image">
                    { Icon::Upload.view() }{ "File" }
                    <input type="file" class="visually-hidden" aria-label={format!("File for {}", field.name)}
                        onchange={open.reform(|event| picked_files(&event).pop())} />
                </label>
            </Field>
        </div>
    }
}
