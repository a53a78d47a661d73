//! The picture's panel: where the run is, its tensors, a sentence, the variables and the player.

use stepfold_protocol::trace::{Frame, Scene, StepInto};
use yew::prelude::*;

use super::scene::ScenePicture;
use super::state::Action;
use super::strip::Strip;
use super::{Parts, explanation, grid, session_of};
use crate::engine::use_call_after;
use crate::icon::Icon;
use crate::player::{Playback, Player, PlayerAction};
use crate::reduce::{OpCells, cells_session};
use crate::select::Select;
use crate::unbroken::unbroken;

const MOST_DECIMALS: u8 = 6;

#[component]
pub(super) fn Stage(parts: &Parts) -> Html {
    let Parts { state, opened, host, dispatch, .. } = parts;
    let cells = use_cells(parts);
    let stage_count =
        parts.frame.as_ref().filter(|frame| frame.step == state.playback.step()).map(|frame| frame.scene.stages.len());
    use_effect_with((stage_count, state.focus.stages.is_some()), {
        let dispatch = dispatch.clone();
        move |(count, _)| {
            count.iter().for_each(|&count| dispatch.emit(Action::StagePlayer(PlayerAction::Resize(count as u64))))
        }
    });
    let Some(frame) = &parts.frame else {
        let words = match (parts.problems.is_empty(), parts.is_model()) {
            (_, true) => "The picture appears once the model has run.",
            (true, false) => "Starting the engine…",
            (false, false) => "The picture appears once the code runs.",
        };
        return html! { <div class="sf-panel sf-trace-stage"><p class="sf-trace-empty" role="status">{ words }</p></div> };
    };

    let is_inside = state.focus.cells.is_some() || state.focus.stages.is_some();
    let escape = match state.focus.lighting {
        Some(_) if cells.is_none() => Some(Action::Light(None)),
        _ => is_inside.then_some(Action::StepOut),
    };
    let onkeydown = escape.map(|action| {
        let dispatch = dispatch.clone();
        move |event: KeyboardEvent| {
            if event.key() == "Escape" {
                // It would end a presentation too.
                event.stop_propagation();
                dispatch.emit(action.clone());
            }
        }
    });
    let (playback, action): (_, fn(PlayerAction) -> Action) = match (cells, state.focus.stages) {
        (Some((cells, _)), _) => (cells, Action::CellPlayer),
        (None, Some(stages)) => (stages, Action::StagePlayer),
        (None, None) => (state.playback, Action::Player),
    };
    let (previous, next) = (state.by_line && !is_inside).then_some(frame.line_stops).unzip();
    let explained = frame.explanation.as_ref().zip(state.focus.lighting);
    html! {
        <section class="sf-panel sf-trace-stage" aria-label={host.landmark("Picture")} {onkeydown}>
            <div class="sf-trace-bar">{ place(frame) }{ actions(parts, frame, is_inside) }</div>
            <div class={classes!("sf-trace-body", opened.is_stale.then_some("sf-stale"))}>
                { state.focus.stages.map(|stages| stage_links(parts, frame, stages)) }
                if let Some((cells, serial)) = cells {
                    <OpCells {serial} step={cells.step()} onseek={dispatch.reform(|step| Action::CellPlayer(PlayerAction::Seek(step)))} />
                } else {
                    <ScenePicture frame={frame.clone()} lighting={state.focus.lighting} stage={state.stage()} dispatch={dispatch.clone()} />
                    <div class="sf-trace-words">
                        if let Some((explanation, lighting)) = explained {
                            { explanation::sources(parts, explanation, lighting) }
                        } else {
                            <div class="sf-caption" tabindex="0" aria-live={if playback.is_playing() { "off" } else { "polite" }}>
                                <p class="sf-sentence">{ with_names(&frame.scene.sentence, &frame.scene) }</p>
                                if !frame.scene.notes.is_empty() { <p class="sf-remarks">{ with_names(&frame.scene.notes.join(" "), &frame.scene) }</p> }
                            </div>
                        }
                    </div>
                }
                if let Some(views) = parts.model_views() { { (views.statistics)(parts.clone()) } } else { <Strip ..parts.clone() /> }
            </div>
            <Player {playback} dispatch={dispatch.reform(action)} {previous} {next} onleave={is_inside.then(|| parts.on(Action::StepOut))}>
                if !parts.is_model() {
                    <Select name="Step size" class="form-select-sm" at={Some(usize::from(state.by_line))}
                        names={vec!["By op".to_owned(), "By line".to_owned()]} onchoose={dispatch.reform(|at| Action::ByLine(at == 1))} />
                }
            </Player>
        </section>
    }
}

/// While the user is inside an op's cells, and the engine has opened them: their player, and the serial of their session.
#[hook]
fn use_cells(parts: &Parts) -> Option<(Playback, u32)> {
    let state = &parts.state;
    let request = state.focus.cells.filter(|_| parts.is_current).map(|_| StepInto {
        session: session_of(&parts.host),
        step: state.playback.step(),
        stage: state.stage(),
        into: cells_session(&parts.host),
    });
    let answer = use_call_after(parts.serial, request.clone());
    let outcome =
        (request.is_some() && answer.request.as_deref() == request.as_ref()).then(|| match answer.problems() {
            [] => Ok(answer.reply.as_ref().map_or(0, |reply| reply.steps)),
            [problem, ..] => Err(problem.message.clone()),
        });
    let dispatch = parts.dispatch.clone();
    use_effect_with(outcome.clone(), move |outcome| match outcome {
        Some(Ok(steps)) => dispatch.emit(Action::CellPlayer(PlayerAction::Resize(*steps))),
        Some(Err(message)) => {
            dispatch.emit(Action::StepOut);
            dispatch.emit(Action::Notice(Some(message.clone())));
        }
        None => {}
    });
    outcome?.ok().and(state.focus.cells).map(|cells| (cells, answer.serial))
}

/// Sets the names of the scene's tensors as code, since many are ordinary words too.
fn with_names(text: &str, scene: &Scene) -> Html {
    let backward = scene.gradients.iter().flat_map(|gradients| {
        let shares = gradients.shares.iter().flat_map(|each| [&each.value, &each.share]);
        shares.chain([&gradients.result, &gradients.upstream])
    });
    let grids = scene.operands.iter().chain(&scene.results).chain(backward);
    // "a" is more often the article, and a number that is an operand is its own name.
    let names = grids.map(|grid| grid.name.as_str());
    let names = Vec::from_iter(names.filter(|name| !name.eq_ignore_ascii_case("a") && name.parse::<f64>().is_err()));
    let word = |spaced: &str| {
        let word = spaced.trim_end_matches([' ', '.', ',', ':', ';']);
        html! { if names.contains(&word) { <code>{ word }</code>{ &spaced[word.len()..] } } else { { unbroken(spaced) } } }
    };
    html! { { for text.split_inclusive(' ').map(word) } }
}

fn place(frame: &Frame) -> Html {
    html! {
        <div class="sf-trace-place">
            if let Some(line) = frame.line { <b>{ format!("line {line}") }</b> }
            if let Some(layer) = &frame.layer { <b>{ layer }</b> }
            if frame.scene.gradients.is_some() { <span class="sf-backward">{ "backward" }</span> }
            if !frame.scene.op.is_empty() { <code>{ &frame.scene.op }</code> }
            if !frame.calls.is_empty() { <span>{ format!("in {}", frame.calls.join(" › ")) }</span> }
            if let Some((round, rounds)) = frame.round { <span>{ format!("run {round} of {rounds}") }</span> }
            if let Some(origin) = &frame.origin { <span>{ format!("from {origin}") }</span> }
        </div>
    }
}

fn actions(parts: &Parts, frame: &Frame, is_inside: bool) -> Html {
    let Parts { state, opened, dispatch, .. } = parts;
    let step = state.playback.step();
    // As in a debugger, where there is nothing to go into, it steps on.
    let step_into = match frame.scene.stages.len() as u64 {
        _ if state.focus.cells.is_some() => None,
        count @ 1.. if state.stage().is_none() => Some(Action::EnterStage(1, count)),
        _ if frame.scene.has_cells => Some(Action::EnterCells),
        _ => (!is_inside && step < state.playback.last()).then_some(Action::Player(PlayerAction::Seek(step + 1))),
    };
    let find_nan = {
        let dispatch = dispatch.clone();
        let cause =
            explanation::first_trouble(opened).and_then(|trouble| trouble.causes.first()).map(explanation::go_to_cause);
        move |_| {
            let actions = [Action::Light(None), Action::ShowTrouble(true)].into_iter().chain(cause.clone());
            actions.for_each(|action| dispatch.emit(action));
        }
    };
    let decimals = (0..=MOST_DECIMALS).map(|count| format!("{count} decimal{}", if count == 1 { "" } else { "s" }));
    let decimals = Vec::from_iter(std::iter::once("Auto decimals".to_owned()).chain(decimals));
    // A button that was really disabled, or went away, would lose the keyboard's focus.
    let button = |name: &str, icon: Icon, title: &'static str, action: Option<Action>| {
        html! {
            <button type="button" class={classes!("btn", "btn-sm", "btn-outline-secondary", action.is_none().then_some("disabled"))}
                aria-disabled={action.is_none().to_string()} {title} onclick={action.map(|action| parts.on(action))}>
                { icon.view() }{ name }
            </button>
        }
    };
    html! {
        <div class="sf-trace-actions">
            <Select name="Decimals" class="form-select-sm sf-tool-part" names={decimals}
                at={Some(state.script.decimals.map_or(0, |count| usize::from(count) + 1))}
                onchoose={dispatch.reform(|at: usize| Action::Decimals(at.checked_sub(1).map(|count| count as u8)))} />
            { button("Step into", Icon::StepInto, "Watch this op's stages and cells", step_into) }
            { button("Step out", Icon::StepOut, "Come back out (Escape)", is_inside.then_some(Action::StepOut)) }
            if !parts.host.is_answer_hidden {
                <button type="button" class={classes!("btn", "btn-sm", "btn-outline-secondary", opened.first_nan.is_some().then_some("sf-holds-nan"))}
                    title="Go to the op that first makes a NaN, and see why" onclick={find_nan}>
                    { if opened.first_nan.is_some() { Icon::Warning } else { Icon::Search }.view() }{ "First NaN" }
                </button>
            }
        </div>
    }
}

fn stage_links(parts: &Parts, frame: &Frame, stages: Playback) -> Html {
    let count = frame.scene.stages.len() as u64;
    html! {
        <ol class="sf-stages" aria-label="Stages">
            for (number, stage) in (1..).zip(&frame.scene.stages) {
                <li>
                    <button type="button" aria-current={(number == stages.step()).then_some("step")} title={grid::sizes(&stage.shape)}
                        onclick={parts.on(Action::EnterStage(number, count))}>{ &stage.name }</button>
                </li>
            }
        </ol>
    }
}
