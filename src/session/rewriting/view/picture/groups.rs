//! A model's layers in groups of a size that a screen holds: its modules, and stretches of what has no modules.

use std::collections::HashMap;

use crate::outline::{Outline, PartKind};
use stepfold_base::diagnostic::counted;
use stepfold_ir::Graph;
use stepfold_ops::Class;

/// A group with more members is cut into stretches.
const MOST_MEMBERS: usize = 12;
const MOST_STRETCHES: usize = 7;
const LEAST_STRETCH: usize = 5;
const MOST_NAMED_OPS: usize = 3;

/// A layer, or a group of them.
pub struct Group {
    pub title: String,
    /// Such as `6 × 38 layers`.
    pub size: String,
    /// A layer has none.
    pub members: Vec<Group>,
    /// All that it holds.
    pub layers: Vec<usize>,
    pub is_repeat: bool,
}

pub fn of_part(outline: &Outline, graph: &Graph, at: usize) -> Group {
    let part = &outline.parts[at];
    let layers = outline.layers_in(at);
    let mut members = Vec::from_iter(part.children.iter().map(|&child| of_part(outline, graph, child)));
    // A module with one member would be a box around a box.
    if let [only] = &members[..] {
        let title = match only.members.is_empty() {
            _ if part.name.is_empty() => only.title.clone(),
            true if outline.parts[part.children[0]].kind == PartKind::Layer => part.name.clone(),
            _ => format!("{}/{}", part.name, only.title),
        };
        return Group { title, ..members.remove(0) };
    }
    let is_repeat = part.kind == PartKind::Repeat;
    let size = match is_repeat {
        true => format!("{} × {}", members.len(), counted(layers.len() / members.len(), "layer")),
        false => counted(layers.len(), "layer"),
    };
    let members = if is_repeat { members } else { stretches(outline, graph, members) };
    Group { title: part.name.clone(), size, members, layers, is_repeat }
}

/// Cuts where the fewest values cross, near to even places.
fn stretches(outline: &Outline, graph: &Graph, mut members: Vec<Group>) -> Vec<Group> {
    if members.len() <= MOST_MEMBERS {
        return members;
    }
    let held = members.iter().enumerate().flat_map(|(at, member)| member.layers.iter().map(move |&layer| (layer, at)));
    let holders: HashMap<usize, usize> = held.collect();
    let mut last_readers: HashMap<usize, usize> = HashMap::new();
    for (&layer, &at) in &holders {
        for &input in outline.layers[layer].inputs.iter().filter(|input| holders.contains_key(input)) {
            last_readers.entry(input).and_modify(|last| *last = at.max(*last)).or_insert(at);
        }
    }
    let mut crossing = vec![0; members.len()];
    for (input, last) in last_readers {
        (holders[&input] + 1..=last).for_each(|cut| crossing[cut] += 1);
    }
    let total = members.len();
    let count = (total / LEAST_STRETCH).min(MOST_STRETCHES);
    let leeway = total / count / 3;
    let mut groups = Vec::new();
    for number in (0..count).rev() {
        let even = number * total / count;
        let near = (even.saturating_sub(leeway)..=even + leeway).filter(|_| number > 0);
        let members = members.split_off(near.min_by_key(|&cut| (crossing[cut], cut.abs_diff(even))).unwrap_or(0));
        let layers = Vec::from_iter(members.iter().flat_map(|member| member.layers.iter().copied()));
        groups.push(Group {
            title: stretch_title(outline, graph, &members),
            size: counted(layers.len(), "layer"),
            members: stretches(outline, graph, members),
            layers,
            is_repeat: false,
        });
    }
    groups.reverse();
    groups
}

/// Its first and last module, or else its most telling ops in their order.
fn stretch_title(outline: &Outline, graph: &Graph, members: &[Group]) -> String {
    let modules = Vec::from_iter(members.iter().filter(|member| !member.members.is_empty()));
    if let [first, .., last] = modules[..] {
        return format!("{} … {}", first.title, last.title);
    }
    let mut ops = Vec::new();
    for &layer in members.iter().flat_map(|member| &member.layers) {
        let op = &graph[outline.layers[layer].node].op;
        let name = op.rsplit('.').next().unwrap_or_default();
        let commonness = match stepfold_dialects::find(op).map(|op| op.class) {
            Some(Class::Layout) => 3,
            Some(Class::Pointwise)
                if ["add", "sub", "mul", "div"].iter().any(|it| name.to_lowercase().contains(it)) =>
            {
                2
            }
            Some(Class::Pointwise) => 1,
            _ => 0,
        };
        if ops.iter().all(|&(_, _, other)| other != name) {
            ops.push((commonness, ops.len(), name));
        }
    }
    ops.sort_unstable();
    ops.truncate(MOST_NAMED_OPS);
    ops.sort_unstable_by_key(|&(_, place, _)| place);
    Vec::from_iter(ops.into_iter().map(|(.., name)| name)).join(", ")
}
