//! A program as a model: its overview in place of the code, and each layer's statistics under the picture.
//!
//! Only the module with every workspace links this in.

mod feed;
mod opening;
mod overview;
mod statistics;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use stepfold_protocol::trace::{FindLayer, OpenedProgram};
use web_sys::File;
use yew::prelude::*;

pub use self::opening::open_files;
use self::overview::Overview;
use self::statistics::Statistics;
use super::state::Action;
use super::{Parts, code, compare, explanation, inputs, session_of};
use crate::engine::{use_call_after, use_engine};
use crate::icon::Icon;
use crate::player::{PlayerAction, grouped};

/// The parts of the workspace that a model replaces.
pub struct ModelViews {
    pub(super) panel: fn(Parts, Callback<Vec<File>>) -> Html,
    pub(super) statistics: fn(Parts) -> Html,
    pub(super) comparison: fn(Parts) -> Html,
    /// The example's file, as base64.
    pub(super) example: fn() -> String,
}

pub fn views() -> ModelViews {
    ModelViews {
        panel: |parts, open_files| html! { <ModelPanel {parts} {open_files} /> },
        statistics: |parts| html! { <Statistics ..parts /> },
        comparison: |parts| html! { <compare::Comparison ..parts /> },
        example: || STANDARD.encode(include_bytes!("../../../../static/examples/trace/tiny-with-nan.onnx")),
    }
}

#[derive(PartialEq, Properties)]
struct ModelPanelProps {
    parts: Parts,
    open_files: Callback<Vec<File>>,
}

#[component]
fn ModelPanel(ModelPanelProps { parts, open_files }: &ModelPanelProps) -> Html {
    let client = use_engine();
    use_sought_layer(parts);
    let Parts { state, opened, host, .. } = parts;
    let name = state.script.file.as_ref().and_then(|file| file.name.clone());
    // A fault opens the inputs. They stay open when it is mended, since the user is typing in them.
    let has_had_fault = use_mut_ref(|| false);
    *has_had_fault.borrow_mut() |= opened.inputs.iter().any(|input| !input.problems.is_empty());
    let has_field =
        |problem| !host.options.hides_form && opened.inputs.iter().any(|input| input.problems.contains(problem));
    html! {
        <div class="sf-panel sf-trace-side sf-model">
            <div class="sf-trace-code">
                <header class="sf-form-part">
                    <h2 title={name.clone()}>{ name.unwrap_or_else(|| "Overview".to_owned()) }</h2>
                    <div class="sf-trace-tools">{ host.undo_buttons() }{ code::usual_tools(parts, open_files, client.clone()) }</div>
                </header>
                if let Some(program) = &opened.program {
                    <div class="sf-model-tools sf-form-part">
                        <span>{ summary(&opened.library, program) }</span>
                        if !parts.is_model() {
                            <button type="button" class="btn btn-sm btn-outline-secondary" onclick={parts.on(Action::ShowOverview(false))}>{ "Show the code" }</button>
                        }
                        { compare::tools(parts, client) }
                    </div>
                }
                { code::notice(parts) }
                for problem in parts.problems.iter().filter(|problem| !has_field(problem)).take(3) {
                    <p class="sf-model-problem" role="alert">{ Icon::Warning.view() }<span>{ &problem.message }</span></p>
                }
                if opened.program.is_some() {
                    <Overview ..parts.clone() />
                } else if parts.problems.is_empty() {
                    <p class="sf-trace-empty" role="status">{ "Running the model…" }</p>
                }
            </div>
            <div class="sf-trace-under">
                { explanation::trouble(parts) }
                if let Some(program) = &opened.program {
                    <div class="sf-model-feed sf-form-part">
                        { feed::settings(parts, &program.feed) }
                        if !opened.inputs.is_empty() {
                            <details open={*has_had_fault.borrow()}>
                                <summary><b>{ "Inputs" }</b>{ " " }{ feed::gist(parts) }</summary>
                                { inputs::view(parts) }
                            </details>
                        }
                    </div>
                }
            </div>
        </div>
    }
}

/// Such as "ONNX · 69 layers · 11.7 million weights".
fn summary(format: &str, program: &OpenedProgram) -> String {
    let weights = match program.weights {
        0 => String::new(),
        count @ ..1_000_000 => format!(" · {} weights", grouped(count)),
        count => format!(" · {:.1} million weights", count as f64 / 1e6),
    };
    format!("{format} · {} layers{weights}", grouped(program.layers as u64))
}

/// Goes to the layer that the state names, once the model has run.
#[hook]
fn use_sought_layer(parts: &Parts) {
    let sought =
        parts.state.sought.clone().filter(|_| parts.is_current && parts.state.playback.last() == parts.opened.steps);
    let request = sought.as_ref().map(|(name, _)| FindLayer { session: session_of(&parts.host), name: name.clone() });
    let answer = use_call_after(parts.serial, request.clone());
    let is_answered = request.is_some() && answer.request.as_deref() == request.as_ref();
    let dispatch = parts.dispatch.clone();
    use_effect_with(sought.filter(|_| is_answered), move |sought| {
        let Some((_, cell)) = sought else { return };
        dispatch.emit(Action::ShowLayer(None));
        dispatch.emit(match (answer.problems().first(), &answer.reply) {
            (None, Some(found)) => match found.key.zip(*cell) {
                Some((key, cell)) => Action::Follow(key, cell, found.step),
                None => Action::Player(PlayerAction::Seek(found.step)),
            },
            (problem, _) => Action::Notice(problem.map(|problem| problem.message.clone())),
        });
    });
}
