//! The picture of a step: the program after it, with what it removed drawn beside what it made.

mod cells;
mod groups;
mod layout;
mod metrics;
mod overview;
mod routes;
mod sketch;

use std::collections::{HashMap, HashSet, VecDeque};

use sketch::{Item, Link};

use crate::rewriting::snapshot::Snapshot;
use stepfold_ir::NodeId;
use stepfold_protocol::rewriting::{Change, Draw, Picture, Role, Site};

/// More nodes than this take too long to lay out, and nobody could read them.
const MOST_DRAWN: usize = 120;
/// In a picture with more nodes than this, a value gets one row.
const MOST_WITH_GRIDS: usize = 14;

/// What a firing did, as far as a picture shows it.
pub struct Marks<'a> {
    pub before: &'a Snapshot,
    pub root: Site,
    pub matched: Vec<Site>,
    pub bound: Vec<(String, Site)>,
}

pub fn draw(after: &Snapshot, marks: Option<&Marks>, request: &Draw) -> Picture {
    let wanted: Vec<Site> = marks.map(|marks| marks.root).into_iter().chain(request.focus).collect();
    let model = overview::model_in(after);
    let mut open = request.open.clone();
    model.iter().for_each(|model| _ = open.entry(model.root.clone()).or_insert(true));
    let sketch = |program| sketch::sketch(program, &open, &wanted, model.is_some());
    let mut items = sketch(after);
    if let Some(marks) = marks {
        items = merge(sketch(marks.before), items, request.removed);
        mark(&mut items, marks);
    }
    let found = search(after, &request.search);
    if let Some(model) = model.as_ref().filter(|model| open[&model.root]) {
        items = overview::fold(items, after, model, &request.open, &wanted, &found);
    }
    let count = items.len();
    let mut items = nearest(items, &wanted);
    mark_fusable(&mut items);
    let most_rows = if items.len() > MOST_WITH_GRIDS || model.is_some() { 1 } else { 4 };
    for item in &mut items {
        // In a model a row of numbers on each card says little, and would take a run of it.
        let is_marked = item.card.change != Change::None || item.card.site.is_some_and(|site| wanted.contains(&site));
        if model.is_none() || is_marked {
            add_values(item, after, marks.map(|marks| marks.before), request, most_rows);
        }
        item.card.is_open = item.card.is_open.filter(|&is_open| is_open || !request.inert);
    }
    Picture { omitted: count - items.len(), found, ..layout::lay_out(&items, "", model.is_some()) }
}

fn add_values(item: &mut Item, after: &Snapshot, before: Option<&Snapshot>, request: &Draw, most_rows: usize) {
    let card = &mut item.card;
    let Some(Site::Node(id)) = card.site else { return };
    let calls = Vec::from_iter(card.calls.iter().copied().map(NodeId));
    let value_in = |program: &Snapshot| program.values.of_call(&program.graph, &calls, NodeId(id));
    let (value, was) = match (card.change, before) {
        (Change::Removed, Some(before)) => (value_in(before), Vec::new()),
        (Change::Added, _) | (_, None) => (value_in(after), Vec::new()),
        (_, Some(before)) => (value_in(after), value_in(before)),
    };
    let can_step = !request.inert && card.change != Change::Removed && !value.is_empty();
    card.is_reduction = can_step && after.is_reduction(NodeId(id));
    if card.is_open != Some(true) {
        card.cells = cells::preview(&value, &was, request.at.radix, most_rows);
    }
}

fn search(program: &Snapshot, words: &str) -> Vec<Site> {
    const MOST_FOUND: usize = 1000;
    let words = words.trim().to_lowercase();
    if words.is_empty() {
        return Vec::new();
    }
    let is_found = |&site: &Site| program.title(site).to_lowercase().contains(&words);
    program.shown_sites().into_iter().filter(is_found).take(MOST_FOUND).collect()
}

fn merge(before: Vec<Item>, mut after: Vec<Item>, keeps_removed: bool) -> Vec<Item> {
    let place: HashMap<String, usize> =
        after.iter().enumerate().map(|(at, item)| (item.card.key.clone(), at)).collect();
    for item in &mut after {
        item.card.change = Change::Added;
        item.links.iter_mut().for_each(|link| link.change = Change::Added);
    }
    let removed = |link: Link| Link { change: Change::Removed, label: String::new(), ..link };
    for mut old in before {
        let Some(new) = place.get(&old.card.key).map(|&at| &mut after[at]) else {
            // A body that went with its op is not drawn again.
            if keeps_removed && (old.parent.is_empty() || place.contains_key(&old.parent)) {
                (old.card.change, old.card.is_open) = (Change::Removed, None);
                after.push(Item { links: old.links.into_iter().map(removed).collect(), ..old });
            }
            continue;
        };
        new.card.change = Change::None;
        new.card.old_title = Some(old.card.title).filter(|title| *title != new.card.title);
        for link in old.links {
            match new.links.iter_mut().find(|new| new.from == link.from && new.change == Change::Added) {
                Some(kept) => kept.change = Change::None,
                None if keeps_removed => new.links.push(removed(link)),
                None => {}
            }
        }
    }
    after
}

fn mark(items: &mut [Item], marks: &Marks) {
    for card in items.iter_mut().map(|item| &mut item.card) {
        let Some(site) = card.site else { continue };
        let is_here = |other: Site| marks.before.shown_as(other) == site;
        let bound: Vec<&str> = marks.bound.iter().filter(|bound| is_here(bound.1)).map(|bound| &*bound.0).collect();
        card.change = match card.change {
            Change::None if site == marks.root => Change::Rewritten,
            Change::None if !bound.is_empty() || marks.matched.iter().copied().any(is_here) => Change::Matched,
            change => change,
        };
        card.is_bound = !bound.is_empty() && card.change != Change::Rewritten;
        card.tag = match card.change {
            _ if card.is_bound => bound.join(", "),
            Change::None => String::new(),
            Change::Matched => "matched".to_owned(),
            Change::Rewritten => "rewritten".to_owned(),
            Change::Added => "new".to_owned(),
            Change::Removed => "removed".to_owned(),
        };
    }
}

/// The items closest to `wanted`, or else to the first, with the cards that hold them.
fn nearest(items: Vec<Item>, wanted: &[Site]) -> Vec<Item> {
    if items.len() <= MOST_DRAWN {
        return items;
    }
    let place: HashMap<&str, usize> = items.iter().enumerate().map(|(at, item)| (&*item.card.key, at)).collect();
    let mut neighbours = vec![Vec::new(); items.len()];
    for (at, item) in items.iter().enumerate() {
        let keys = item.links.iter().map(|link| &link.from).chain([&item.parent]);
        for &other in keys.filter_map(|key| place.get(key.as_str())) {
            neighbours[at].push(other);
            neighbours[other].push(at);
        }
    }
    let is_wanted = |&at: &usize| items[at].card.site.is_some_and(|site| wanted.contains(&site));
    let is_changed = |&at: &usize| items[at].card.change != Change::None;
    let mut pending: VecDeque<usize> =
        (0..items.len()).filter(is_wanted).chain((0..items.len()).filter(is_changed)).collect();
    let (mut kept, mut others) = (HashSet::new(), 0..items.len());
    while kept.len() < MOST_DRAWN
        && let Some(next) = pending.pop_front().or_else(|| others.next())
    {
        for at in std::iter::successors(Some(next), |&at| place.get(items[at].parent.as_str()).copied()) {
            if kept.insert(at) {
                pending.extend(&neighbours[at]);
            }
        }
    }
    items.into_iter().enumerate().filter(|(at, _)| kept.contains(at)).map(|(_, item)| item).collect()
}

/// A pointwise or layout op can run inside the loop of its only reader, if that is pointwise, layout or a reduction.
fn mark_fusable(items: &mut [Item]) {
    let is_live = |link: &&Link| link.change != Change::Removed && !link.is_control;
    let mut readers: HashMap<String, HashSet<usize>> = HashMap::new();
    for (at, item) in items.iter().enumerate() {
        for link in item.links.iter().filter(is_live) {
            readers.entry(link.from.clone()).or_default().insert(at);
        }
    }
    for producer in 0..items.len() {
        let key = items[producer].card.key.clone();
        let only_reader =
            readers.get(&key).filter(|readers| readers.len() == 1).and_then(|readers| readers.iter().next());
        let Some(&reader) = only_reader else { continue };
        if matches!(items[producer].card.role, Role::Pointwise | Role::Layout)
            && matches!(
                items[reader].card.role,
                Role::Pointwise | Role::Layout | Role::Reduction | Role::PointwiseReduction
            )
        {
            (items[producer].card.is_fusable, items[reader].card.is_fusable) = (true, true);
            items[reader].links.iter_mut().filter(|link| link.from == key).for_each(|link| link.is_fusable = true);
        }
    }
}
