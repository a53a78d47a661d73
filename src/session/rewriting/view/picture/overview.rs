//! The sketch of a model, folded: layers in their groups, with weights and the arithmetic of shapes left out.
//! A group is open where the user opened it, or where the step changed something.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::groups::{self, Group};
use super::sketch::{Item, LONGEST_TEXT, Link, node_key};
use crate::outline::{Calls, Layer, Outline};
use crate::rewriting::snapshot::Snapshot;
use crate::rewriting::view::numbers::clipped;
use stepfold_protocol::rewriting::{Card, Change, Role, Site};

/// A program with up to this many layers is drawn as it is.
const MOST_UNFOLDED: usize = 30;
/// Groups open by themselves while the picture has no more cards than this.
const FEW_CARDS: usize = 9;

/// The part of a program that is too large to read unfolded.
pub struct Model {
    outline: Outline,
    /// The key of the call that holds it, where the entry function only wraps that, as in JAX's exports. Else empty.
    pub root: String,
}

pub fn model_in(program: &Snapshot) -> Option<Model> {
    let graph = Some(&program.graph).filter(|graph| graph.language.is_tensor())?;
    let outline = Outline::of(graph, Calls::Closed);
    if outline.layers.len() > MOST_UNFOLDED {
        return Some(Model { outline, root: String::new() });
    }
    let called = |layer: &Layer| {
        let [callee] = &stepfold_ir::callees(&graph[layer.node])[..] else { return None };
        let mut inner = graph.clone();
        inner.entry = graph.function_index(callee)?;
        Some(Model { outline: Outline::of(&inner, Calls::Closed), root: node_key("", layer.node) })
    };
    let largest = outline.layers.iter().filter_map(called).max_by_key(|model| model.outline.layers.len());
    largest.filter(|model| model.outline.layers.len() > MOST_UNFOLDED)
}

#[derive(Default)]
struct Places {
    /// A card for each group, after the one that holds it.
    boxes: Vec<Item>,
    /// The key of the whole model.
    root: String,
    /// For each key, that of the group that holds it.
    parents: HashMap<String, String>,
    /// What a layer is called within its group.
    names: HashMap<String, String>,
}

impl Places {
    fn add(&mut self, outline: &Outline, group: &Group, key: &str) {
        let mut taken: HashMap<&str, usize> = HashMap::new();
        for member in &group.members {
            if member.members.is_empty() {
                let own = node_key(&self.root, outline.layers[member.layers[0]].node);
                self.parents.insert(own.clone(), key.to_owned());
                self.names.insert(own, member.title.clone());
                continue;
            }
            let number = taken.entry(&member.title).and_modify(|number| *number += 1).or_default();
            let own = format!("{key}>{} {number}", member.title);
            let card = Card {
                key: own.clone(),
                title: clipped(&member.title, LONGEST_TEXT),
                name: member.size.clone(),
                role: Role::Module,
                ..Card::default()
            };
            self.boxes.push(Item { card, parent: key.to_owned(), ..Item::default() });
            self.parents.insert(own.clone(), key.to_owned());
            self.add(outline, member, &own);
        }
    }

    /// From the key itself out to the outermost group.
    fn chain<'a>(&'a self, key: &'a str) -> Vec<&'a str> {
        let parent = |key: &&str| self.parents.get(*key).map(String::as_str).filter(|parent| *parent != self.root);
        std::iter::successors(Some(key), parent).collect()
    }

    /// What is no layer, such as a weight or a node that the step removed, stands beside its reader.
    fn place_beside_readers(&mut self, items: &[Item]) {
        let by_key: HashMap<&str, &Item> = items.iter().map(|item| (&*item.card.key, item)).collect();
        let mut pending = Vec::from_iter(items.iter().filter(|item| self.parents.contains_key(&item.card.key)));
        // A weight may be shared, and then belongs to the reader that the step changed.
        pending.sort_by_key(|item| item.card.change != Change::None);
        while let Some(reader) = pending.pop() {
            for source in reader.links.iter().filter_map(|link| by_key.get(&*link.from)) {
                if !self.parents.contains_key(&source.card.key) {
                    self.parents.insert(source.card.key.clone(), self.parents[&reader.card.key].clone());
                    pending.push(source);
                }
            }
        }
    }
}

/// Opens the largest group in its place for as long as few cards result.
fn widened(mut whole: Group) -> Group {
    loop {
        let fits = |member: &Group| {
            !member.is_repeat
                && (2..=FEW_CARDS + 1 - whole.members.len().min(FEW_CARDS)).contains(&member.members.len())
        };
        let largest = (0..whole.members.len()).max_by_key(|&at| whole.members[at].layers.len());
        let Some(at) = largest.filter(|&at| {
            fits(&whole.members[at]) || whole.members.len() == 1 && !whole.members[at].members.is_empty()
        }) else {
            return whole;
        };
        let Group { title, members, .. } = whole.members.remove(at);
        let within = |member: Group| Group { title: format!("{title}/{}", member.title), ..member };
        whole.members.splice(at..at, members.into_iter().map(within));
    }
}

pub fn fold(
    items: Vec<Item>,
    program: &Snapshot,
    Model { outline, root }: &Model,
    open: &BTreeMap<String, bool>,
    wanted: &[Site],
    found: &[Site],
) -> Vec<Item> {
    let mut places = Places { root: root.clone(), ..Places::default() };
    places.add(outline, &widened(groups::of_part(outline, &program.graph, Outline::ROOT)), root);
    let (mut items, bodies): (Vec<Item>, Vec<Item>) = items.into_iter().partition(|item| item.parent == *root);
    places.place_beside_readers(&items);
    let is_wanted = |item: &Item| item.card.site.is_some_and(|site| wanted.contains(&site));
    let is_marked = |item: &Item| is_wanted(item) || item.card.change != Change::None;
    items.retain(|item| is_marked(item) || item.card.role == Role::Exit || places.names.contains_key(&item.card.key));

    // An operand that a rule only binds need not open its own module.
    let is_at_work =
        |item: &&Item| is_marked(item) && (!item.card.is_bound || is_wanted(item)) || item.card.is_open == Some(true);
    let at_work: HashSet<&str> =
        items.iter().filter(is_at_work).flat_map(|item| places.chain(&item.card.key)).collect();
    let is_open = |key: &str| open.get(key).copied().unwrap_or(at_work.contains(key));
    // From the card that shows a key out to the outermost group.
    let shown_as = |key| {
        let mut chain = places.chain(key);
        let folded = chain.iter().rposition(|&group| group != key && !is_open(group));
        chain.split_off(folded.unwrap_or(0))
    };

    let mut folded: Vec<Item> = Vec::new();
    for item in places.boxes.iter().chain(&items).filter(|item| shown_as(&item.card.key)[0] == item.card.key) {
        let key = &item.card.key;
        let mut card = item.card.clone();
        if card.role == Role::Module {
            card.is_open = Some(is_open(key));
        } else if let Some(name) = places.names.get(key).filter(|_| card.role != Role::Input) {
            let says_more = !card.title.ends_with(&format!(".{name}"));
            card.name = if says_more { clipped(name, LONGEST_TEXT) } else { String::new() };
        }
        let parent = places.parents.get(key).unwrap_or(root).clone();
        folded.push(Item { card, parent, ..Item::default() });
    }
    let place: HashMap<String, usize> =
        folded.iter().enumerate().map(|(at, item)| (item.card.key.clone(), at)).collect();
    let by_key: HashMap<&str, &Item> = items.iter().map(|item| (&*item.card.key, item)).collect();
    for item in &items {
        let readers = shown_as(&item.card.key);
        let holder = &mut folded[place[readers[0]]].card;
        if holder.role == Role::Module {
            holder.holds_found |= item.card.site.is_some_and(|site| found.contains(&site));
            if item.card.change != Change::None && (holder.tag.is_empty() || !item.card.is_bound) {
                holder.change = if item.card.is_bound { Change::Matched } else { Change::Rewritten };
                holder.tag = if item.card.is_bound { item.card.tag.clone() } else { "changed".to_owned() };
                holder.is_bound = item.card.is_bound;
            }
        }
        for link in &item.links {
            let Some(source) = by_key.get(&*link.from) else { continue };
            // Inputs that are many are weights, and a line from them would lead to every group.
            let is_weight = source.card.role == Role::Input && places.chain(&link.from).len() > 1;
            let (mut from, mut to) = (shown_as(&link.from), readers.clone());
            while from.last().is_some() && from.last() == to.last() {
                from.pop();
                to.pop();
            }
            let (Some(&from), Some(&to)) = (from.last(), to.last()) else { continue };
            let is_near = is_marked(item) || is_marked(source);
            let links = &mut folded[place[to]].links;
            let is_direct = from == link.from && to == item.card.key;
            let change = if is_direct { link.change } else { Change::None };
            let is_lost = !is_direct
                && link.change == Change::Removed
                && source.card.change != Change::Removed
                && item.card.change != Change::Removed;
            if (is_near || !is_weight) && !is_lost && (is_direct || links.iter().all(|other| other.from != from)) {
                let label = if is_near && is_direct { link.label.clone() } else { String::new() };
                links.push(Link { from: from.to_owned(), label, change, ..link.clone() });
            }
        }
    }
    let mut shown: HashSet<String> = place.into_keys().chain([String::new()]).collect();
    folded
        .extend(bodies.into_iter().filter(|item| shown.contains(&item.parent) && shown.insert(item.card.key.clone())));
    folded
}
