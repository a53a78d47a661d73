//! Choosing what to compare the open model with.

use stepfold_protocol::layers::{Against, Precision};
use stepfold_protocol::trace::{Attachment, FileKind};
use stepfold_protocol::{Problem, Source};
use web_sys::File;
use yew::platform::spawn_local;
use yew::prelude::*;

use crate::browser::picked_files;
use crate::engine::Client;
use crate::icon::Icon;
use crate::menu::Menu;
use crate::select::Select;
use crate::trace::Parts;
use crate::trace::files::{hand_over, is_program};
use crate::trace::state::{Action, ComparedView};

/// `against` with a second model and the weights that came with it. The engine keeps them under `owner`.
pub async fn read_second(
    client: &Client,
    owner: &str,
    files: &[File],
    mut against: Against,
) -> Result<Against, String> {
    if let Some(model) = files.iter().find(|file| is_program(file)) {
        against = Against { file: Some(hand_over(client, owner, model).await?), ..Against::default() };
    }
    for file in files.iter().filter(|file| FileKind::of(&file.name()) == FileKind::Weights) {
        against.weights.retain(|other| other.file.name != Some(file.name()));
        against.weights.push(Attachment { file: hand_over(client, owner, file).await?, input: None });
    }
    let no_model = || "Choose a model to compare with, together with any file that holds its weights.".to_owned();
    against.file.is_some().then_some(against).ok_or_else(no_model)
}

pub(super) fn chooser(client: Client, parts: &Parts) -> Callback<Vec<File>> {
    let parts = parts.clone();
    Callback::from(move |files: Vec<File>| {
        let client = client.clone();
        let Parts { state, host, dispatch, .. } = parts.clone();
        spawn_local(async move {
            let against = state.script.against.clone().unwrap_or_default();
            match read_second(&client, &host.session("file"), &files, against).await {
                _ if files.is_empty() => {}
                Ok(against) => dispatch.emit(Action::Compare(Some(against))),
                Err(message) => dispatch.emit(Action::Notice(Some(message))),
            }
        });
    })
}

/// Each precision, whether its weights have a scale for each channel, and what sets it apart.
const CHOICES: [(Precision, bool, &str); 8] = [
    (Precision::Float16, false, "3 digits, up to 65,504"),
    (Precision::Bfloat16, false, "2 digits, with float32's range"),
    (Precision::Int8, false, "One scale for a whole tensor of weights"),
    (Precision::Int8, true, "A scale for each output channel"),
    (Precision::Float8E4m3fn, false, "3 bits of fraction"),
    (Precision::Float8E4m3fn, true, "A scale for each output channel"),
    (Precision::Float8E5m2, false, "2 bits of fraction, and a wider range"),
    (Precision::Float8E5m2, true, "A scale for each output channel"),
];

fn choice_name(&(precision, per_channel, _): &(Precision, bool, &str)) -> String {
    match per_channel {
        _ if !precision.is_scaled() => precision.name().to_owned(),
        true => format!("{} per channel", precision.name()),
        false => format!("{} per tensor", precision.name()),
    }
}

fn choose(at: usize) -> Action {
    let (precision, per_channel, _) = CHOICES[at];
    Action::Compare(Some(Against { run_in: Some(precision), per_channel, ..Against::default() }))
}

/// The buttons over a model's overview.
pub fn tools(parts: &Parts, client: Client) -> Html {
    let open = chooser(client, parts);
    let back = Action::LookAtCompared(ComparedView { is_away: false, ..parts.state.compared.clone() });
    html! {
        <div class="sf-layers-tools">
            if parts.state.script.against.is_some() && parts.state.compared.is_away {
                <button type="button" class="btn btn-sm btn-primary" onclick={parts.on(back)}>{ "Back to the comparison" }</button>
            }
            <label class="btn btn-sm btn-outline-secondary sf-file-button" title="Find the first layer in which another model differs">
                { "Compare with…" }
                <input type="file" multiple=true class="visually-hidden" aria-label="Compare with another model"
                    onchange={open.reform(|event| picked_files(&event))} />
            </label>
            <Menu class="btn btn-sm btn-outline-secondary" label={html! { <>{ "Run it in…" }{ Icon::ChevronDown.view() }</> }}>
                for (at, choice) in CHOICES.iter().enumerate() {
                    <button type="button" class="dropdown-item" onclick={parts.on(choose(at))}>
                        <b>{ choice_name(choice) }</b><small>{ choice.2 }</small>
                    </button>
                }
            </Menu>
        </div>
    }
}

fn name_of(file: Option<&Source>) -> String {
    file.and_then(|file| file.name.clone()).unwrap_or_else(|| "the program".to_owned())
}

/// What is held against what.
pub(super) fn subjects(parts: &Parts) -> Html {
    let script = &parts.state.script;
    let against = script.against.clone().unwrap_or_default();
    let at = CHOICES.iter().position(|choice| (Some(choice.0), choice.1) == (against.run_in, against.per_channel));
    html! {
        <div class="sf-layers-subjects">
            <code>{ name_of(script.file.as_ref()) }</code>
            if against.run_in.is_some() {
                <span>{ "run in" }</span>
                <Select name="Precision" class="form-select-sm" {at} names={Vec::from_iter(CHOICES.iter().map(choice_name))}
                    onchoose={parts.dispatch.reform(choose)} />
            } else {
                <span>{ "against" }</span>
                <code>{ name_of(against.file.as_ref()) }</code>
                if script.file.is_some() {
                    <button type="button" class="btn btn-sm sf-tool sf-tool-part" title="Open the second model, and compare the first with it"
                        onclick={parts.on(Action::SwapModels)}>{ "Swap" }</button>
                }
            }
        </div>
    }
}

/// A fault of the second model begins with that one's name.
pub(super) fn blamed(parts: &Parts, problem: &Problem) -> String {
    let second = parts.state.script.against.as_ref().and_then(|against| against.file.as_ref());
    match second.filter(|_| problem.field.as_deref() == Some("against")) {
        Some(file) if !problem.message.contains(&name_of(second)) => {
            format!("{}: {}", name_of(Some(file)), problem.message)
        }
        _ => problem.message.clone(),
    }
}
