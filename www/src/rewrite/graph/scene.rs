//! Draws a picture: its edges as SVG, under its nodes as HTML.

use std::fmt::Write;
use std::rc::Rc;

use stepfold_protocol::rewriting::{Card, Change, Edge, Picture, Rect, Role, Site};
use yew::prelude::*;

#[derive(PartialEq, Properties)]
pub struct SceneProps {
    pub picture: Rc<Picture>,
    #[prop_or_default]
    pub selected: Option<Site>,
    #[prop_or_default]
    pub shows_fusion: bool,
    /// Without it, nodes are not buttons.
    #[prop_or_default]
    pub onselect: Option<Callback<Site>>,
    #[prop_or_default]
    pub onfold: Option<Callback<(String, bool)>>,
    #[prop_or_default]
    pub onreduce: Option<Callback<(Site, Vec<u32>)>>,
}

#[component]
pub fn Scene(props: &SceneProps) -> Html {
    let Picture { bounds, nodes, edges, .. } = &*props.picture;
    html! {
        <>
            <svg class="sf-edges" width={bounds.width.to_string()} height={bounds.height.to_string()} aria-hidden="true">
                <g>
                    if props.shows_fusion {
                        // A wide stroke under a narrower one outlines the union of the shapes.
                        for class in ["sf-fusion-outline", "sf-fusion-fill"] { <path {class} d={fusion(nodes, edges)} /> }
                    }
                </g>
                <g>{ for edges.iter().enumerate().map(|(at, each)| edge(at, each)) }</g>
            </svg>
            <div>{ for nodes.iter().map(|each| card(props, each)) }</div>
        </>
    }
}

/// The class, the sign and the name of a kind of op.
pub fn legend(role: Role) -> (&'static str, &'static str, &'static str) {
    match role {
        Role::Input => ("sf-role-input", "", "input"),
        Role::Constant => ("sf-role-constant", "", "constant"),
        Role::Pointwise => ("sf-role-pointwise", "•", "pointwise"),
        Role::Reduction => ("sf-role-reduction", "Σ", "reduction"),
        Role::PointwiseReduction => ("sf-role-mixed", "•Σ", "pointwise + reduction"),
        Role::Window => ("sf-role-window", "[]", "window"),
        Role::Layout => ("sf-role-layout", "#", "layout"),
        Role::Exit => ("sf-role-exit", "", "result"),
        Role::Opaque => ("sf-role-opaque", "?", "unknown op"),
        Role::Module => ("sf-role-module", "", ""),
        Role::Other => ("sf-role-other", "", ""),
    }
}

fn change_name(change: Change) -> Option<&'static str> {
    match change {
        Change::None => None,
        Change::Matched => Some("matched"),
        Change::Rewritten => Some("rewritten"),
        Change::Added => Some("new"),
        Change::Removed => Some("removed"),
    }
}

fn card(props: &SceneProps, card: &Card) -> Html {
    let (role, sign, role_name) = legend(card.role);
    let change = change_name(card.change);
    let is_selected = card.site.is_some() && card.site == props.selected;
    let class = classes!(
        "sf-node",
        role,
        change.map(|name| format!("sf-{name}")),
        is_selected.then_some("sf-selected"),
        (card.is_open == Some(true)).then_some("sf-open"),
        (card.holds_found || card.site.is_some_and(|site| props.picture.found.contains(&site))).then_some("sf-found"),
    );
    let Rect { x, y, width, height } = card.rect;
    let columns = card.cells.first().map_or(0, Vec::len);
    let face = html! {
        <>
            if let Some(old) = &card.old_title { <del class="sf-node-old">{ old }</del> }
            <span class="sf-node-title">
                if !sign.is_empty() { <span class="sf-sign" title={role_name} aria-hidden="true">{ sign }</span> }
                { &card.title }
                if !card.name.is_empty() { <small>{ " " }{ &card.name }</small> }
            </span>
            if !card.detail.is_empty() { <span class="sf-node-detail">{ &card.detail }</span> }
            if columns > 0 {
                <span class="sf-cells" style={format!("grid-template-columns: repeat({columns}, auto)")}>
                    for cell in card.cells.iter().flatten() {
                        <span class={classes!(cell.was.is_some().then_some("sf-cell-changed"))}>
                            if let Some(was) = &cell.was { <del>{ was }</del>{ " " } }
                            { &cell.text }
                        </span>
                    }
                </span>
            }
        </>
    };
    let fold = card.is_open.zip(props.onfold.as_ref()).map(|(is_open, onfold)| {
        let (key, verb) = (card.key.clone(), if is_open { "Fold" } else { "Unfold" });
        html! {
            <button type="button" aria-label={format!("{verb} {}", card.title)} aria-expanded={is_open.to_string()}
                onclick={onfold.reform(move |_| (key.clone(), !is_open))}>{ verb }</button>
        }
    });
    html! {
        <div key={card.key.as_str()} {class} style={format!("translate: {x}px {y}px; width: {width}px; height: {height}px")}>
            if let (Some(site), Some(onselect)) = (card.site, &props.onselect) {
                <button type="button" class="sf-node-face" aria-pressed={is_selected.to_string()}
                    onclick={onselect.reform(move |_| site)}>{ face }</button>
            } else {
                <div class="sf-node-face">{ face }</div>
            }
            if !card.tag.is_empty() {
                <span class={classes!("sf-node-tag", card.is_bound.then_some("sf-tag-bound"))}>{ &card.tag }</span>
            }
            <span class="sf-node-actions">
                { fold }
                if let (Some(site), Some(onreduce)) = (card.site.filter(|_| card.is_reduction), &props.onreduce) {
                    <button type="button" aria-label={format!("Step through {}", card.title)}
                        onclick={{ let calls = card.calls.clone(); onreduce.reform(move |_| (site, calls.clone())) }}>{ "Step through" }</button>
                }
            </span>
        </div>
    }
}

fn edge(at: usize, edge: &Edge) -> Html {
    let class = classes!(
        "sf-edge",
        change_name(edge.change).map(|name| format!("sf-{name}")),
        edge.is_control.then_some("sf-control")
    );
    let (path, (x, y)) = (curve(&edge.points), edge.points.last().copied().unwrap_or_default());
    let points_down = edge.points.iter().rev().nth(1).is_none_or(|before| before.1 <= y);
    // A new key for a new route, so that the edge fades in once its nodes have moved.
    html! {
        <g key={format!("{at} {path}")} {class}>
            <path d={path} />
            <path class="sf-arrow" d={format!("M{x} {y}l-4.5 {}h9z", if points_down { -8 } else { 8 })} />
            <text x={edge.label_at.0.to_string()} y={edge.label_at.1.to_string()}>{ &edge.label }</text>
        </g>
    }
}

/// A line that leaves and meets each point vertically.
fn curve(points: &[(f64, f64)]) -> String {
    let mut path = points.first().map(|(x, y)| format!("M{x} {y}")).unwrap_or_default();
    for (&(from_x, from_y), &(x, y)) in points.iter().zip(points.iter().skip(1)) {
        let middle = (from_y + y) / 2.0;
        let _ = write!(path, "C{from_x} {middle} {x} {middle} {x} {y}");
    }
    path
}

fn fusion(nodes: &[Card], edges: &[Edge]) -> String {
    let boxes = nodes.iter().filter(|card| card.is_fusable).map(|card| {
        let Rect { x, y, width, height } = card.rect;
        format!("M{x} {y}h{width}v{height}H{x}z")
    });
    boxes.chain(edges.iter().filter(|edge| edge.is_fusable).map(|edge| curve(&edge.points))).collect()
}
