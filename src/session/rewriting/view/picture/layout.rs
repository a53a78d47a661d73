//! Places a sketch's cards and routes its links. An open body is laid out first, and becomes part of its card.

use std::collections::HashMap;

use dagre::graph::{Graph, GraphOptions};
use dagre::layout::types::LabelPos;
use dagre::{EdgeLabel, LayoutOptions, NodeLabel};

use super::metrics::{card_size, label_size, tag_width};
use super::routes::{self, Route};
use super::sketch::{Item, Link};
use stepfold_protocol::rewriting::{Card, Change, Edge, Picture, Rect};

const BODY_PADDING: f64 = 22.0;

/// Lays out the items whose parent has this key, with all that is open inside them.
pub fn lay_out(items: &[Item], parent: &str, is_tight: bool) -> Picture {
    let members: Vec<&Item> = items.iter().filter(|item| item.parent == parent).collect();
    if members.is_empty() {
        return Picture::default();
    }
    let bodies: Vec<Picture> = members.iter().map(|item| lay_out(items, &item.card.key, is_tight)).collect();
    let place: HashMap<&str, usize> = members.iter().enumerate().map(|(at, item)| (&*item.card.key, at)).collect();
    let links: Vec<(usize, usize, &Link)> = (members.iter().enumerate())
        .flat_map(|(to, item)| item.links.iter().map(move |link| (to, link)))
        .filter_map(|(to, link)| Some((*place.get(&*link.from).filter(|&&from| from != to)?, to, link)))
        .collect();

    let mut graph = Graph::with_options(GraphOptions { directed: true, multigraph: true, compound: true });
    for (at, (item, body)) in members.iter().zip(&bodies).enumerate() {
        let (mut width, mut height) = card_size(&item.card);
        if !body.nodes.is_empty() {
            (width, height) =
                (width.max(body.bounds.width + 2.0 * BODY_PADDING), height + body.bounds.height + BODY_PADDING);
        }
        graph.set_node(at.to_string(), Some(NodeLabel { width, height, ..NodeLabel::default() }));
    }
    for (number, &(from, to, link)) in links.iter().enumerate() {
        let (width, height) = if is_tight && link.label.is_empty() { (0.0, 0.0) } else { label_size(&link.label) };
        // Heavier links come out straighter, and the eye should follow the program as it now is.
        let weight = if link.change == Change::Removed || link.is_control { 1 } else { 2 };
        let label = EdgeLabel { width, height, weight, labelpos: LabelPos::Center, ..EdgeLabel::default() };
        graph.set_edge(from.to_string(), to.to_string(), Some(label), Some(&number.to_string()));
    }
    let ranksep = if is_tight { 22.0 } else { 34.0 };
    let spacing = LayoutOptions { nodesep: 34.0, edgesep: 14.0, ranksep, tie_keep_first: true, ..Default::default() };
    dagre::layout(&mut graph, Some(spacing));

    let rects: Vec<Rect> =
        (0..members.len()).map(|at| graph.node(&at.to_string()).map(rect).unwrap_or_default()).collect();
    let bends = |(number, &(from, to, _)): (usize, &(usize, usize, &Link))| {
        let route = graph.edge(&from.to_string(), &to.to_string(), Some(&number.to_string()));
        Route {
            from,
            to,
            bends: route.iter().flat_map(|route| &route.points).map(|point| (point.x, point.y)).collect(),
        }
    };
    let covered: Vec<f64> = members.iter().map(|item| tag_width(&item.card)).collect();
    let routes = routes::smooth(&links.iter().enumerate().map(bends).collect::<Vec<_>>(), &rects, &covered);
    let edges = links.iter().zip(routes).map(|(&(.., link), (points, label_at))| Edge {
        points,
        label: link.label.clone(),
        label_at,
        change: link.change,
        is_control: link.is_control,
        is_fusable: link.is_fusable,
    });
    let mut picture = Picture { edges: edges.collect(), ..Picture::default() };
    drop_repeated_labels(&mut picture.edges);
    for ((item, body), rect) in members.into_iter().zip(bodies).zip(rects) {
        picture.nodes.push(Card { rect, ..item.card.clone() });
        let corner =
            (rect.x + ((rect.width - body.bounds.width) / 2.0).round(), rect.y + card_size(&item.card).1 + 4.0);
        insert(&mut picture, body, corner);
    }
    let corners = picture.nodes.iter().map(|card| (card.rect.x + card.rect.width, card.rect.y + card.rect.height));
    let labels = picture.edges.iter().map(|edge| (edge.label_at.0 + label_size(&edge.label).0 / 2.0, edge.label_at.1));
    let bends = picture.edges.iter().flat_map(|edge| edge.points.iter().copied());
    let (width, height) = corners.chain(labels).chain(bends).fold((0.0, 0.0), |a, b| (b.0.max(a.0), b.1.max(a.1)));
    picture.bounds = Rect { width, height, ..Rect::default() };
    picture
}

fn rect(node: &NodeLabel) -> Rect {
    let (x, y) = (node.x.unwrap_or_default() - node.width / 2.0, node.y.unwrap_or_default() - node.height / 2.0);
    Rect { x: x.round(), y: y.round(), width: node.width, height: node.height }
}

/// Edges that run side by side share a label.
fn drop_repeated_labels(edges: &mut [Edge]) {
    for at in 0..edges.len() {
        let (Edge { label, label_at: (x, y), .. }, earlier) = (&edges[at], &edges[..at]);
        let (width, height) = label_size(label);
        let is_near =
            |(other_x, other_y): (f64, f64)| (other_x - x).abs() < width + 6.0 && (other_y - y).abs() < height;
        if earlier.iter().any(|other| other.label == *label && is_near(other.label_at)) {
            edges[at].label.clear();
        }
    }
}

fn insert(picture: &mut Picture, mut body: Picture, (x, y): (f64, f64)) {
    for card in &mut body.nodes {
        (card.rect.x, card.rect.y) = (card.rect.x + x, card.rect.y + y);
    }
    for point in body.edges.iter_mut().flat_map(|edge| edge.points.iter_mut().chain([&mut edge.label_at])) {
        *point = (point.0 + x, point.1 + y);
    }
    picture.nodes.append(&mut body.nodes);
    picture.edges.append(&mut body.edges);
}
