//! Compare and Run it in…: the open model against another, or against itself in a lower precision, layer by layer.
//!
//! Only the module with every workspace links this in.

mod layer;
mod plot;
mod tools;

use std::rc::Rc;

use stepfold_protocol::Agreement;
use stepfold_protocol::layers::{OpenLayers, OpenedLayers};
use yew::prelude::*;

pub use self::tools::{read_second, tools};
use super::Parts;
use super::state::{Action, ComparedView};
use crate::browser::dropped_files;
use crate::engine::{use_call, use_engine};
use crate::host::Host;
use crate::icon::Icon;

fn session_of(host: &Host) -> String {
    host.session("layers")
}

/// A listener that passes on what `pick` makes of an event, if anything.
fn filtered<E: 'static, T: 'static>(callback: &Callback<T>, pick: impl Fn(E) -> Option<T> + 'static) -> Callback<E> {
    let callback = callback.clone();
    Callback::from(move |event| pick(event).into_iter().for_each(|picked| callback.emit(picked)))
}

/// It stays while Trace's own picture is on show, so that coming back runs nothing again.
#[component]
pub(super) fn Comparison(parts: &Parts) -> Html {
    let Parts { state, host, dispatch, .. } = parts;
    let client = use_engine();
    let session = session_of(host);
    use_effect_with(session.clone(), {
        let client = client.clone();
        move |session| {
            let session = session.clone();
            move || client.close(&session)
        }
    });
    let against = state.script.against.clone().unwrap_or_default();
    let request = OpenLayers { session, model: state.script.request(""), against };
    let can_run = parts.is_current && parts.problems.is_empty();
    let answer = use_call(can_run.then(|| request.clone()));
    let is_answered = can_run && answer.request.as_deref() == Some(&request);
    let opened = answer.reply.clone().filter(|_| is_answered && answer.failure.is_none());
    let lacks_second = is_answered && answer.problems().iter().any(|it| it.field.as_deref() == Some("against"));
    let ondrop = tools::chooser(client, parts).reform(|event: DragEvent| {
        event.stop_propagation();
        dropped_files(&event)
    });
    let body = match &opened {
        Some(opened) => findings(parts, opened, answer.serial),
        None if is_answered => html! {
            <div class="sf-layers-refusal" role="alert">
                for problem in answer.problems().iter().take(3) {
                    <p class="sf-model-problem">{ Icon::Warning.view() }<span>{ tools::blamed(parts, problem) }</span></p>
                }
            </div>
        },
        None if !parts.problems.is_empty() => {
            html! { <p class="sf-trace-empty">{ "The comparison appears once the model has run." }</p> }
        }
        None => html! { <p class="sf-trace-empty" role="status">{ "Running both, layer by layer…" }</p> },
    };
    html! {
        <section class="sf-panel sf-layers" aria-label={host.landmark("Comparison")} hidden={state.compared.is_away}
            data-takes-models={lacks_second.then_some("")} ondrop={lacks_second.then_some(ondrop)}>
            <div class="sf-trace-bar">
                { tools::subjects(parts) }
                <button type="button" class="btn btn-sm sf-tool sf-tool-part" aria-label="Close the comparison" title="Close the comparison"
                    onclick={dispatch.reform(|_| Action::Compare(None))}>{ Icon::Close.view() }</button>
            </div>
            { body }
        </section>
    }
}

fn findings(parts: &Parts, opened: &Rc<OpenedLayers>, serial: u32) -> Html {
    let view = &parts.state.compared;
    let chosen = view.layer.filter(|&at| at < opened.layers.len()).or(opened.landing);
    let onchoose = parts
        .dispatch
        .reform(|layer| Action::LookAtCompared(ComparedView { layer: Some(layer), ..ComparedView::default() }));
    let agrees = matches!(opened.verdict, Agreement::Same | Agreement::SignOfZero | Agreement::Rounding);
    let (tone, icon) = match opened.method {
        Some(_) if opened.layers.iter().all(|layer| layer.non_finite == 0) => ("sf-neutral", Icon::Info),
        None if agrees && opened.first_difference.is_none() => ("sf-agrees", Icon::Check),
        _ => ("sf-disagrees", Icon::Warning),
    };
    let named = opened.landing.and_then(|at| {
        let name = &opened.layers[at].names[1];
        Some((at, name, opened.headline.rsplit_once(&format!("{name} "))?))
    });
    html! {
        <>
            <div class={classes!("sf-layers-verdict", tone)} role="status">
                { icon.view() }
                <div>
                    <h2>
                        if let Some((at, name, (before, after))) = named {
                            { before }
                            <button type="button" title="Go to this layer" onclick={onchoose.reform(move |_| at)}>{ name }</button>
                            { " " }{ after }
                        } else {
                            { &opened.headline }
                        }
                    </h2>
                    <p>{ opened.findings.join(" ") }</p>
                </div>
            </div>
            if let Some(at) = chosen {
                <plot::Plot opened={opened.clone()} {at} onchoose={onchoose.clone()} />
                <layer::Layer parts={parts.clone()} opened={opened.clone()} {serial} {at} {onchoose} />
            }
            if let Some(method) = &opened.method {
                <p class="sf-layers-method"><b>{ "What is modelled. " }</b>{ method }</p>
            }
        </>
    }
}
