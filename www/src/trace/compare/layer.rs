//! One layer of a comparison: its difference, and both values around a cell.

use std::rc::Rc;

use stepfold_base::shape::bracketed;
use stepfold_protocol::layers::{GetLayer, LayerCell, LayerDetail, OpenedLayers, SavePart};
use stepfold_protocol::trace::GridView;
use yew::platform::spawn_local;
use yew::prelude::*;

use super::{filtered, session_of};
use crate::browser::{download_array, focus_soon};
use crate::engine::{use_call_after, use_engine};
use crate::icon::Icon;
use crate::select::Select;
use crate::trace::Parts;
use crate::trace::files::first_message;
use crate::trace::grid::Pen;
use crate::trace::state::{Action, ComparedView};

#[derive(PartialEq, Properties)]
pub(super) struct LayerProps {
    pub parts: Parts,
    pub opened: Rc<OpenedLayers>,
    pub serial: u32,
    pub at: usize,
    pub onchoose: Callback<usize>,
}

#[component]
pub(super) fn Layer(&LayerProps { ref parts, ref opened, serial, at, ref onchoose }: &LayerProps) -> Html {
    let row = &opened.layers[at];
    let view = ComparedView { layer: Some(at), ..parts.state.compared.clone() };
    let request = GetLayer {
        session: session_of(&parts.host),
        layer: at,
        is_whole_run: view.is_whole_run.unwrap_or(row.shows_whole_run()),
        cell: view.cell,
        starts: view.starts.clone(),
        is_zoomed: view.is_zoomed,
    };
    let answer = use_call_after(serial, Some(request.clone()));
    let is_fresh = answer.request.as_ref().is_some_and(|asked| asked.layer == at) && answer.failure.is_none();
    let cell = answer.reply.as_ref().filter(|_| is_fresh).and_then(|detail| detail.cell.clone());
    let look = parts.dispatch.reform(Action::LookAtCompared);

    let in_trace = {
        let dispatch = parts.dispatch.clone();
        let sought = (row.names[0].clone(), cell.as_ref().map(|cell| cell.index_in_first));
        let view = ComparedView { is_away: true, ..view.clone() };
        move |_| {
            dispatch.emit(Action::LookAtCompared(view.clone()));
            dispatch.emit(Action::ShowLayer(Some(sought.clone())));
            focus_soon(".sf-layers-tools .btn-primary");
        }
    };
    let client = use_engine();
    let save = {
        let (session, dispatch) = (request.session.clone(), parts.dispatch.clone());
        move |_| {
            let (client, session, dispatch) = (client.clone(), session.clone(), dispatch.clone());
            spawn_local(async move {
                let to = format!("{session}/part");
                let saving = async {
                    let saved = client.call(SavePart { session, layer: at, to: to.clone(), zipped: true }).await?;
                    download_array(&saved.files[0], "application/zip", &client.take_blob(&format!("{to}/0")).await?);
                    Ok(())
                };
                dispatch.emit(Action::Notice(saving.await.err().map(first_message)));
            });
        }
    };
    // A button that was really disabled would lose the keyboard's focus.
    let step = |name: &'static str, icon: Icon, to: Option<usize>| {
        html! {
            <button type="button" class={classes!("btn", "btn-sm", "btn-outline-secondary", to.is_none().then_some("disabled"))}
                aria-label={name} title={name} aria-disabled={to.is_none().to_string()}
                onclick={to.map(|to| onchoose.reform(move |_| to))}>{ icon.view() }</button>
        }
    };
    let names = Vec::from_iter(opened.layers.iter().map(|layer| layer.names[1].clone()));
    let onscope = look.reform({
        let view = view.clone();
        move |at: usize| ComparedView { is_whole_run: Some(at == 1), ..view.clone() }
    });
    html! {
        <div class="sf-layers-layer">
            <div class="sf-trace-bar">
                <div class="sf-layers-choice">
                    { step("Previous layer", Icon::Previous, at.checked_sub(1)) }
                    { step("Next layer", Icon::Next, Some(at + 1).filter(|&next| next < opened.layers.len())) }
                    <Select name="Layer by name" class="form-select-sm" {names} at={Some(at)} onchoose={onchoose.clone()} />
                </div>
                <div class="sf-trace-actions sf-tool-part">
                    <button type="button" class="btn btn-sm btn-outline-secondary" onclick={in_trace}
                        title="See this layer of the first model, its stages and this cell's sources">{ Icon::StepInto.view() }{ "Open in Trace" }</button>
                    <button type="button" class="btn btn-sm btn-outline-secondary" onclick={save}
                        title="Save this layer alone, with its weights and what it reads, for a bug report">{ Icon::Download.view() }{ "Save this part" }</button>
                </div>
            </div>
            <p class="sf-layers-sentence">
                <code>{ &row.ops[0] }</code>
                if row.names[0] != row.names[1] { { format!(" ({})", row.names[0]) } }
                if row.ops[0] != row.ops[1] || row.names[0] != row.names[1] { { " against " }<code>{ &row.ops[1] }</code> }
                { ". " }{ answer.reply.as_ref().filter(|_| is_fresh).map(|detail| detail.sentence.clone()) }
                { answer.problems().first().map(|problem| problem.message.clone()) }
            </p>
            if let Some(detail) = &answer.reply {
                <div class={classes!("sf-layers-values", (!is_fresh).then_some("sf-stale"))}>
                    <div class="sf-layers-cell">
                        { detail.cell.as_ref().map(|cell| cell_words(cell, opened, &view, &look)) }
                        if row.passed_on > 0.0 || row.non_finite > 0 {
                            <Select name="Which difference" class="form-select-sm" at={Some(usize::from(request.is_whole_run))} onchoose={onscope}
                                names={vec!["On the same operands".to_owned(), "In the whole run".to_owned()]} />
                        }
                    </div>
                    { grids(detail, &view, &look) }
                </div>
            }
        </div>
    }
}

fn cell_words(cell: &LayerCell, opened: &OpenedLayers, view: &ComparedView, look: &Callback<ComparedView>) -> Html {
    let at_worst = ComparedView { cell: None, starts: None, ..view.clone() };
    html! {
        <p aria-live="polite">
            <b>{ format!("{} {}", if cell.is_worst { "Worst cell" } else { "Cell" }, bracketed(&cell.position)) }</b>
            for (title, value) in opened.titles.iter().zip(&cell.values) { <span>{ title }{ " " }<code>{ value }</code></span> }
            <span>{ "difference " }<code>{ &cell.difference }</code></span>
            if !cell.is_worst || view.starts.is_some() {
                <button type="button" class="btn btn-sm btn-link" onclick={look.reform(move |_| at_worst.clone())}>{ "Go to the worst" }</button>
            }
        </p>
    }
}

fn grids(detail: &LayerDetail, view: &ComparedView, look: &Callback<ComparedView>) -> Html {
    let view = view.clone();
    let shown = detail.grids.first().map(|grid| Vec::from_iter(grid.axes.iter().map(|axis| axis.start)));
    let dispatch = filtered(look, move |action| match action {
        Action::Look(GridView { starts, is_zoomed, .. }) => {
            Some(ComparedView { starts: Some(starts), is_zoomed, ..view.clone() })
        }
        Action::Light(Some(lighting)) => {
            Some(ComparedView { cell: Some(lighting.index), starts: shown.clone(), ..view.clone() })
        }
        _ => None,
    });
    let pen = Pen { lighting: None, ringed: detail.cell.as_ref().map(|cell| cell.index), dispatch: &dispatch };
    html! {
        <div class="sf-scene sf-shaded">
            { detail.grids.get(2).map(|grid| pen.grid(grid, "sf-subtracted")) }
            for grid in detail.grids.iter().take(2) { { pen.grid(grid, "sf-compared") } }
        </div>
    }
}
