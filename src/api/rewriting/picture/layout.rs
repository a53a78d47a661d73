//! Places a sketch's cards and routes its links. An open body is laid out first, and becomes part of its card.

use std::collections::HashMap;

use dagre::graph::{Graph, GraphOptions};
use dagre::layout::types::LabelPos;
use dagre::{EdgeLabel, LayoutOptions, NodeLabel};

use super::metrics::{card_size, label_size};
use super::sketch::{Item, Link};
use crate::api::rewriting::{Change, Edge, Picture, Rect};

const BODY_PADDING: f64 = 22.0;
const PORT_SPACING: f64 = 20.0;

/// Lays out the items whose parent has this key, with all that is open inside them.
pub fn lay_out(items: &[Item], parent: &str) -> Picture {
    let members: Vec<&Item> = items.iter().filter(|item| item.parent == parent).collect();
    if members.is_empty() {
        return Picture::default();
    }
    let bodies: Vec<Picture> = members.iter().map(|item| lay_out(items, &item.card.key)).collect();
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
        let (width, height) = label_size(&link.label);
        // Heavier links come out straighter, and the eye should follow the program as it now is.
        let weight = if link.change == Change::Removed || link.is_control { 1 } else { 2 };
        let label = EdgeLabel { width, height, weight, labelpos: LabelPos::Center, ..EdgeLabel::default() };
        graph.set_edge(from.to_string(), to.to_string(), Some(label), Some(&number.to_string()));
    }
    let spacing =
        LayoutOptions { nodesep: 34.0, edgesep: 14.0, ranksep: 36.0, tie_keep_first: true, ..Default::default() };
    dagre::layout(&mut graph, Some(spacing));

    let rects: Vec<Rect> =
        (0..members.len()).map(|at| graph.node(&at.to_string()).map(rect).unwrap_or_default()).collect();
    let mut picture = Picture::default();
    for (number, &(from, to, link)) in links.iter().enumerate() {
        if let Some(route) = graph.edge(&from.to_string(), &to.to_string(), Some(&number.to_string())) {
            picture.edges.push(edge(link, route, rects[from], rects[to]));
        }
    }
    spread_arrivals(&mut picture.edges, &links, &rects);
    for ((item, body), rect) in members.into_iter().zip(bodies).zip(rects) {
        picture.nodes.push(item.card.clone());
        picture.nodes.last_mut().into_iter().for_each(|card| card.rect = rect);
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

/// Leaves the middle of one card's edge and meets the other's, where dagre would aim at their centres.
fn edge(link: &Link, route: &EdgeLabel, from: Rect, to: Rect) -> Edge {
    let bends = route.points.get(1..route.points.len().saturating_sub(1)).unwrap_or_default();
    let port = |rect: Rect, is_bottom| {
        ((rect.x + rect.width / 2.0).round(), rect.y + if is_bottom { rect.height } else { 0.0 })
    };
    let descends = from.y < to.y;
    let (start, end) = (port(from, descends), port(to, !descends));
    let points = [start].into_iter().chain(bends.iter().map(|bend| (bend.x.round(), bend.y.round()))).chain([end]);
    Edge {
        points: points.collect(),
        label: link.label.clone(),
        label_at: (route.x.unwrap_or(end.0).round(), route.y.unwrap_or(end.1).round()),
        change: link.change,
        is_control: link.is_control,
        is_fusable: link.is_fusable,
    }
}

/// Moves each edge's end toward where it comes from, and keeps the ends at one card apart.
fn spread_arrivals(edges: &mut [Edge], links: &[(usize, usize, &Link)], rects: &[Rect]) {
    let approach = |edge: &Edge| edge.points.iter().rev().nth(1).map_or(0.0, |bend| bend.0);
    for (target, rect) in rects.iter().enumerate() {
        let mut arriving: Vec<&mut Edge> =
            edges.iter_mut().zip(links).filter(|(_, link)| link.1 == target).map(|(edge, _)| edge).collect();
        arriving.sort_by(|a, b| approach(a).total_cmp(&approach(b)));
        // The card's tag covers its top left corner.
        let (left, right, count) = (rect.x + (rect.width / 2.0).min(38.0), rect.x + rect.width - 16.0, arriving.len());
        let spacing = PORT_SPACING.min((right - left) / count as f64);
        let mut least = left;
        for (at, edge) in arriving.into_iter().enumerate() {
            let x = approach(edge).min(right - spacing * (count - 1 - at) as f64).max(least).round();
            edge.points.last_mut().into_iter().for_each(|end| end.0 = x);
            least = x + spacing;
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
