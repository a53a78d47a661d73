//! The program as a graph, with the step's match and change marked.

mod camera;
mod inspector;
mod scene;
mod viewport;

use std::collections::BTreeMap;

use stepfold_protocol::rewriting::{Draw, Picture, Role};
use yew::prelude::*;

pub use scene::Scene;
pub use viewport::Viewport;

use super::View;
use super::session::{use_reply, use_step_through};
use super::state::Action;
use super::widgets::{search_box, toggle};

#[component]
pub(super) fn GraphPanel(view: &View) -> Html {
    let (search, open) = (use_state(String::new), use_state(BTreeMap::new));
    let (shows_removed, shows_fusion) = (use_state(|| true), use_state(|| false));
    let (at, selected) = (view.cursor.at.clone(), view.state.selected);
    let request = Draw {
        at: at.clone(),
        removed: *shows_removed,
        inert: false,
        open: (*open).clone(),
        focus: selected,
        search: (*search).clone(),
    };
    let picture = use_reply(&view.cursor, request);
    let onreduce =
        use_step_through(view.is_outdated, &view.dispatch).reform(move |(site, calls)| (at.clone(), site, calls));
    let Some(picture) = picture else { return Html::default() };

    let onselect = view.dispatch.reform(move |site| Action::Select((Some(site) != selected).then_some(site)));
    let onfold = move |(key, is_open)| open.set((*open).clone().into_iter().chain([(key, is_open)]).collect());
    let place = picture.found.iter().position(|&site| Some(site) == selected);
    let next_found = picture.found.get(place.map_or(0, |at| at + 1)).or(picture.found.first()).copied();
    let onsubmit = view.dispatch.reform(move |event: SubmitEvent| {
        event.prevent_default();
        Action::Select(next_found)
    });
    let flip = |state: &UseStateHandle<bool>| {
        let state = state.clone();
        Callback::from(move |_| state.set(!*state))
    };
    let outlines = *shows_fusion && !view.opened.program.is_go;
    let set_search = search.setter();
    html! {
        <div class="sf-graph">
            <Viewport picture={picture.clone()} {selected}>
                <Scene picture={picture.clone()} {selected} shows_fusion={outlines} {onselect} {onfold}
                    onreduce={onreduce.clone()} />
            </Viewport>
            if let Some(site) = selected {
                <inspector::Inspector view={view.clone()} {site} onreduce={onreduce.reform(|site| (site, Vec::new()))} />
            }
            <div class="sf-graph-bar sf-tool-part">
                <form role="search" aria-label={view.host.landmark("Nodes")} {onsubmit}>
                    { search_box("Find a node", &search, Callback::from(move |text| set_search.set(text))) }
                    if !search.is_empty() {
                        <button class="btn btn-sm btn-link" title="Go to the next one (Enter)">{ format!("{} found", picture.found.len()) }</button>
                    }
                </form>
                { toggle("Removed", *shows_removed, flip(&shows_removed)) }
                if !view.opened.program.is_go { { toggle("Fusable", *shows_fusion, flip(&shows_fusion)) } }
                { legend(&picture, outlines) }
            </div>
        </div>
    }
}

fn legend(picture: &Picture, shows_fusion: bool) -> Html {
    let roles = [Role::Pointwise, Role::Reduction, Role::PointwiseReduction, Role::Window, Role::Layout, Role::Opaque];
    let drawn = roles.into_iter().filter(|&role| picture.nodes.iter().any(|card| card.role == role));
    html! {
        <div class="sf-legend">
            if picture.omitted > 0 { <b>{ format!("{} more nodes lie further away.", picture.omitted) }</b> }
            if shows_fusion && !picture.nodes.iter().any(|card| card.is_fusable) { <b>{ "Nothing here could fuse." }</b> }
            for (class, sign, name) in drawn.map(scene::legend) {
                <span {class}><span class="sf-sign" aria-hidden="true">{ sign }</span>{ name }</span>
            }
        </div>
    }
}
