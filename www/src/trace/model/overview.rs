//! The layers, top to bottom, in modules that fold. Lines at the side show what reads what.

use stepfold_protocol::trace::{self as protocol, Block, FoldKey, GetOverview, OverviewEdge, OverviewRow};
use wasm_bindgen::prelude::wasm_bindgen;
use web_sys::{Element, HtmlInputElement};
use yew::prelude::*;

use crate::engine::use_call_after;
use crate::icon::Icon;
use crate::player::grouped;
use crate::trace::state::Action;
use crate::trace::{Parts, grid, session_of};

#[wasm_bindgen(raw_module = "../js/model.js")]
extern "C" {
    #[wasm_bindgen(js_name = revealCurrentRow)]
    fn reveal_current_row(list: &Element, may_go_far: bool);
}

/// In the units of the drawing: a row's height, and the room between two lanes.
const ROW: usize = 28;
const LANE: usize = 8;
/// Lanes that always have room, so that the rows hold still as modules open.
const LEAST_LANES: usize = 3;

/// What the user has folded.
#[derive(Clone, Default, PartialEq)]
struct Folds {
    chosen: Vec<(FoldKey, bool)>,
    /// Those that were closed around the layer on show, and its step.
    shut: (Vec<FoldKey>, u64),
}

impl Folds {
    fn with(&self, key: FoldKey, is_open: bool, step: u64) -> Folds {
        let others = self.chosen.iter().copied().filter(|&(other, _)| other != key);
        let shut = self.shut_at(step).into_iter().filter(|&other| other != key).chain((!is_open).then_some(key));
        Folds { chosen: others.chain([(key, is_open)]).collect(), shut: (shut.collect(), step) }
    }

    fn shut_at(&self, step: u64) -> Vec<FoldKey> {
        if self.shut.1 == step { self.shut.0.clone() } else { Vec::new() }
    }
}

#[component]
pub(super) fn Overview(parts: &Parts) -> Html {
    let folds = use_state_eq(Folds::default);
    let search = use_state_eq(String::new);
    let list = use_node_ref();
    let step = parts.state.playback.step();
    let request = GetOverview {
        session: session_of(&parts.host),
        step,
        folds: folds.chosen.clone(),
        shut: folds.shut_at(step),
        search: (*search).clone(),
    };
    let answer = use_call_after(parts.serial, Some(request).filter(|_| !parts.host.is_answer_hidden));
    // A model opens on its first rows, though the picture is of its last layer.
    let has_moved = use_mut_ref(|| false);
    let answered =
        answer.request.as_ref().map(|request| (request.step.min(parts.opened.steps), request.search.is_empty()));
    use_effect_with(answered, {
        let (list, last) = (list.clone(), parts.opened.steps);
        move |answered| {
            *has_moved.borrow_mut() |= answered.is_some_and(|(step, _)| step != last);
            list.cast::<Element>().inspect(|list| reveal_current_row(list, *has_moved.borrow()));
        }
    });
    let overview = answer.reply.clone().unwrap_or_default();
    let onfold = Callback::from(move |(key, is_open)| folds.set(folds.with(key, is_open, step)));
    let oninput = {
        let search = search.setter();
        move |event: InputEvent| search.set(event.target_unchecked_into::<HtmlInputElement>().value())
    };
    let first_match = overview.rows.iter().find_map(|row| row.step).filter(|_| overview.matches.is_some());
    let onkeydown = {
        let dispatch = parts.dispatch.clone();
        move |event: KeyboardEvent| {
            first_match.filter(|_| event.key() == "Enter").into_iter().for_each(|step| dispatch.emit(seek(step)))
        }
    };
    html! {
        <>
            <div class="sf-model-search sf-tool-part">
                { Icon::Search.view() }
                <input type="search" class="form-control form-control-sm" aria-label="Search the layers"
                    placeholder="Search a name, an op, or NaN" value={(*search).clone()} {oninput} {onkeydown} />
                <span role="status">{ overview.matches.map(|count| found(count, overview.rows.len())) }</span>
            </div>
            <div ref={list} class={classes!("sf-overview", overview.matches.is_some().then_some("sf-matches"))}>
                if overview.matches.is_none() { { lines(&overview) } }
                <ul aria-label={parts.host.landmark("Layers")}>{ for overview.rows.iter().map(|each| row(parts, each, &onfold)) }</ul>
            </div>
        </>
    }
}

fn found(count: usize, listed: usize) -> String {
    match count {
        0 => "none".to_owned(),
        _ if listed < count => format!("{listed} of {}", grouped(count as u64)),
        _ => format!("{count} found"),
    }
}

fn seek(step: u64) -> Action {
    Action::Visit(step)
}

fn row(parts: &Parts, row: &OverviewRow, onfold: &Callback<(FoldKey, bool)>) -> Html {
    let style = format!("--sf-depth: {}", row.depth);
    if !row.blocks.is_empty() {
        return html! { <li class="sf-blocks" {style}><div role="group" aria-label="Which block">{ for row.blocks.iter().map(|each| block(parts, each)) }</div></li> };
    }
    let onclick = {
        let (dispatch, onfold, fold, step) = (parts.dispatch.clone(), onfold.clone(), row.fold, row.step);
        move |_| match (fold, step) {
            (Some((key, is_open)), _) => onfold.emit((key, !is_open)),
            (None, Some(step)) => dispatch.emit(seek(step)),
            (None, None) => {}
        }
    };
    let class = classes!(
        row.fold.is_some().then_some("sf-module"),
        row.is_current.then_some("sf-current"),
        row.is_minor.then_some("sf-minor"),
        (row.step.is_none() && row.fold.is_none()).then_some("sf-not-run"),
    );
    let range = row.range.as_ref().map(|(low, high)| if low == high { low.clone() } else { format!("{low} … {high}") });
    html! {
        <li {class} {style}>
            <button type="button" aria-expanded={row.fold.map(|(_, is_open)| is_open.to_string())}
                aria-current={row.is_current.then_some("step")} title={row.name.clone()} {onclick}>
                <span class="sf-layer">
                    if row.fold.is_some() { { Icon::Next.view() } }
                    <b><bdi>{ &row.name }</bdi></b>{ " " }
                    if let Some(count) = row.repeats { <span class="sf-repeats">{ format!("× {count}") }</span> }
                    if !row.name.starts_with(&row.what) { <small>{ &row.what }</small> }
                </span>
                { " " }
                if row.is_faulty { <span class="sf-nan-badge">{ "stops here" }</span> }
                if row.nans > 0 && row.shape.is_none() { <span class="sf-nan-badge">{ "NaN" }</span> }
                if let Some(shape) = &row.shape {
                    { grid::nan_badge(row.nans) }
                    if row.nans == 0 && row.infinities > 0 { <span class="sf-inf-badge">{ format!("{} inf", grouped(row.infinities as u64)) }</span> }
                    { " " }<span class="sf-layer-shape">{ grid::sizes(shape) }</span>
                    { " " }<span class="sf-layer-range">{ range }</span>
                }
            </button>
        </li>
    }
}

fn block(parts: &Parts, Block { name, step, is_shown, has_nan }: &Block) -> Html {
    let number = &name[name.trim_end_matches(|sign: char| sign.is_ascii_digit()).len()..];
    html! {
        <button type="button" class={classes!(has_nan.then_some("sf-holds-nan"))} aria-label={name.clone()} aria-pressed={is_shown.to_string()}
            disabled={step.is_none()} onclick={step.map(|step| parts.on(seek(step)))}>{ if *is_shown || number.is_empty() { name } else { number } }</button>
    }
}

/// A dot for each row that holds layers. A value that skips rows goes round them on the left.
fn lines(overview: &protocol::Overview) -> Html {
    let lanes = overview.edges.iter().map(|edge| edge.lane).fold(LEAST_LANES, usize::max);
    let spine = LANE * lanes + 6;
    let (width, height) = (spine + 6, ROW * overview.rows.len().max(1));
    let middle = |row: usize| ROW * row + ROW / 2;
    let edge = |&OverviewEdge { from, to, lane }: &OverviewEdge| {
        let (top, bottom) = (middle(from.min(to)), middle(from.max(to)));
        let (side, bend) = (spine - LANE * lane - 4, ROW / 2);
        let path = match lane {
            0 => format!("M{spine} {top}V{bottom}"),
            _ => format!(
                "M{spine} {top}Q{side} {top} {side} {}V{}Q{side} {bottom} {spine} {bottom}",
                top + bend,
                bottom - bend
            ),
        };
        let is_current = overview.rows[to].is_current;
        html! { <path d={path} class={classes!((lane > 0).then(|| format!("sf-skip sf-axis-{}", (lane - 1) % 6)), is_current.then_some("sf-read"))} /> }
    };
    let dot = |(at, row): (usize, &OverviewRow)| {
        let is_joined = overview.edges.iter().any(|edge| edge.from == at || edge.to == at);
        let class = classes!(row.is_current.then_some("sf-here"), (row.nans > 0).then_some("sf-holds-nan"));
        html! { if is_joined { <circle {class} cx={spine.to_string()} cy={middle(at).to_string()} r={if row.is_minor { "2.5" } else { "4" }} /> } }
    };
    html! {
        <svg viewBox={format!("0 0 {width} {height}")} style={format!("width: calc({width} / {ROW} * var(--sf-row))")} aria-hidden="true">
            { for overview.edges.iter().map(edge) }
            { for overview.rows.iter().enumerate().map(dot) }
        </svg>
    }
}
