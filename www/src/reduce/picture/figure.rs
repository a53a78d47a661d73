//! The drawings that go beside the tensors: a heap, a table, or a network of devices. Their unit is the em.

use std::f64::consts::TAU;

use stepfold_base::picture::{Figure, HeapNode, Message, Topology};
use yew::prelude::*;

type Point = (f64, f64);

pub fn view(figure: &Figure) -> Html {
    match figure {
        Figure::Heap { capacity, nodes, not_shown, removed } => heap(*capacity, nodes, *not_shown, removed.as_ref()),
        Figure::Table { headings, rows, active_row } => table(headings, rows, *active_row),
        Figure::Network { topology, devices, links, messages } => network(*topology, devices, links, messages),
    }
}

/// Where node `at` of a binary tree, numbered by levels, stands in a drawing `width` wide.
fn tree_place(at: usize, width: f64, level_height: f64) -> Point {
    let level = (at + 1).ilog2();
    let across = ((at + 1 - (1 << level)) as f64 + 0.5) / f64::from(1 << level);
    (across * width, (f64::from(level) + 0.5) * level_height)
}

fn tree_size(nodes: usize, leaf_width: f64, level_height: f64) -> Point {
    let levels = nodes.max(1).ilog2() + 1;
    (f64::from(1 << (levels - 1)) * leaf_width, f64::from(levels) * level_height)
}

/// Lines lie in an SVG and boxes over it, so that the boxes can grow with their text.
fn drawing((width, height): Point, lines: Html, boxes: Html) -> Html {
    html! {
        <div class="sf-drawing" style={format!("width: {width}em; height: {height}em")}>
            <svg viewBox={format!("0 0 {width} {height}")} aria-hidden="true">{ lines }</svg>
            { boxes }
        </div>
    }
}

fn line(class: &'static str, from: Point, to: Point) -> Html {
    html! { <path {class} d={format!("M{} {}L{} {}", from.0, from.1, to.0, to.1)} /> }
}

fn placed((x, y): Point, class: Classes, content: Html) -> Html {
    html! { <div {class} style={format!("left: {x}em; top: {y}em")}>{ content }</div> }
}

fn heap(capacity: usize, nodes: &[HeapNode], not_shown: usize, removed: Option<&HeapNode>) -> Html {
    const LEVEL: f64 = 2.9;
    let places = capacity.min(15).max(nodes.len());
    let longest = nodes.iter().map(|node| node.value.chars().count()).max().unwrap_or(0);
    let size = tree_size(places, (0.62 * longest as f64 + 1.2).max(3.2), LEVEL);
    let place = |at| tree_place(at, size.0, LEVEL);
    let content = |node: &HeapNode| html! { <>{ &node.value }<small>{ format!("at {}", node.index) }</small></> };
    let boxes = (0..places).map(|at| match nodes.get(at) {
        Some(node) => placed(place(at), classes!("sf-figure-node", node.is_new.then_some("sf-active")), content(node)),
        None => placed(place(at), classes!("sf-figure-node", "sf-vacant"), Html::default()),
    });
    let out = removed.map_or_else(String::new, |node| format!("out: {} at {}", node.value, node.index));
    html! {
        <div class="sf-figure" role="group" aria-label="Heap">
            <span class="sf-register-label">{ "heap" }</span>
            { drawing(size, (1..places).map(|at| line("sf-link", place((at - 1) / 2), place(at))).collect(), boxes.collect()) }
            if not_shown > 0 {
                <span class="sf-register-label">{ format!("and {not_shown} more") }</span>
            }
            <span class="sf-evicted">{ out }</span>
        </div>
    }
}

fn table(headings: &[String], rows: &[Vec<String>], active_row: Option<usize>) -> Html {
    html! {
        <table class="sf-figure-table">
            <thead><tr>{ for headings.iter().map(|heading| html! { <th scope="col">{ heading }</th> }) }</tr></thead>
            <tbody>
                for (at, row) in rows.iter().enumerate() {
                    <tr class={classes!((active_row == Some(at)).then_some("sf-current"))}>
                        { for row.iter().map(|entry| html! { <td>{ entry }</td> }) }
                    </tr>
                }
            </tbody>
        </table>
    }
}

fn network(topology: Topology, devices: &[String], links: &[(usize, usize)], messages: &[Message]) -> Html {
    const LEVEL: f64 = 4.2;
    let radius = (0.85 * devices.len() as f64).max(3.6);
    let size = match topology {
        Topology::Ring => (2.0 * radius + 4.0, 2.0 * radius + 2.2),
        Topology::Tree => tree_size(devices.len(), 5.2, LEVEL),
    };
    let place = |at: usize| match topology {
        Topology::Ring => {
            let angle = TAU * at as f64 / devices.len() as f64;
            (size.0 / 2.0 + radius * angle.sin(), size.1 / 2.0 - radius * angle.cos())
        }
        Topology::Tree => tree_place(at, size.0, LEVEL),
    };
    let between = |message: &Message, share: f64| {
        let (from, to) = (place(message.from), place(message.to));
        (from.0 + (to.0 - from.0) * share, from.1 + (to.1 - from.1) * share)
    };
    let arrows = messages.iter().map(|message| {
        let (from, to, tip) = (place(message.from), place(message.to), between(message, 0.76));
        let turn = (to.1 - from.1).atan2(to.0 - from.0).to_degrees();
        let transform = format!("translate({} {}) rotate({turn})", tip.0, tip.1);
        html! { <>{ line("sf-link sf-busy-link", from, to) }<path class="sf-arrowhead" d="M.2 0L-.4 .32V-.32Z" {transform} /></> }
    });
    let lines = links.iter().map(|&(from, to)| line("sf-link", place(from), place(to))).chain(arrows);
    let nodes = devices.iter().enumerate().map(|(at, name)| {
        let receives = messages.iter().any(|message| message.to == at);
        placed(
            place(at),
            classes!("sf-figure-node", "sf-device", receives.then_some("sf-receives")),
            html! { <span>{ name }</span> },
        )
    });
    let labels = messages
        .iter()
        .map(|each| placed(between(each, 0.44), classes!("sf-message"), html! { <span>{ &each.label }</span> }));
    html! {
        <div class="sf-figure" role="group" aria-label="Devices">{ drawing(size, lines.collect(), nodes.chain(labels).collect()) }</div>
    }
}
