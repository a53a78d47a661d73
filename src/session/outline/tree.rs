//! Puts layers into their modules.

use std::collections::{HashMap, HashSet};

use super::{Layer, Outline, Part, PartKind};

#[derive(Default)]
struct Tree<'a> {
    parts: Vec<Part>,
    /// For each part, those beside it whose results it reads.
    reads: Vec<HashSet<usize>>,
    /// The latest module of each name within each part.
    named: HashMap<(usize, &'a str), usize>,
}

pub fn grow(layers: &[Layer]) -> Vec<Part> {
    let mut tree = Tree::default();
    tree.add(None, "", PartKind::Module);
    // For each layer, the parts from the root down to itself.
    let mut chains: Vec<Vec<usize>> = Vec::new();
    for (at, layer) in layers.iter().enumerate() {
        let mut chain = vec![Outline::ROOT];
        for (depth, name) in layer.path.iter().enumerate() {
            let parent = chain[depth];
            let within = layer.inputs.iter().map(|&input| &chains[input]).filter(|it| it.get(depth) == Some(&parent));
            let read: Vec<usize> = within.map(|chain| chain[depth + 1]).collect();
            let part = if depth + 1 == layer.path.len() {
                tree.add(Some(parent), name, PartKind::Layer)
            } else {
                tree.module(parent, name, &read)
            };
            tree.reads[part].extend(read.into_iter().filter(|&other| other != part));
            chain.push(part);
        }
        chain.iter().for_each(|&part| tree.parts[part].last = at);
        chains.push(chain);
    }
    let lasts: Vec<usize> = tree.parts.iter().map(|part| part.last).collect();
    tree.parts.iter_mut().for_each(|part| part.children.sort_by_key(|&child| lasts[child]));
    tree.parts
}

impl<'a> Tree<'a> {
    fn add(&mut self, parent: Option<usize>, name: &str, kind: PartKind) -> usize {
        let part = self.parts.len();
        self.parts.push(Part { name: name.to_owned(), kind, children: Vec::new(), last: 0 });
        self.reads.push(HashSet::new());
        parent.into_iter().for_each(|parent| self.parts[parent].children.push(part));
        part
    }

    /// A module that is used again on what it led to, as a shared `relu` is, stands in the tree once for each use.
    fn module(&mut self, parent: usize, name: &'a str, read: &[usize]) -> usize {
        let known = self.named.get(&(parent, name)).copied().filter(|&module| !self.leads_to(module, read));
        let module = known.unwrap_or_else(|| self.add(Some(parent), name, PartKind::Module));
        self.named.insert((parent, name), module);
        module
    }

    fn leads_to(&self, module: usize, others: &[usize]) -> bool {
        let is_new = |other: &usize| *other != module && !self.reads[module].contains(other);
        let mut pending: Vec<usize> = others.iter().copied().filter(is_new).collect();
        let mut seen = HashSet::new();
        while let Some(part) = pending.pop() {
            if part == module {
                return true;
            }
            pending.extend(self.reads[part].iter().filter(|&&earlier| seen.insert(earlier)));
        }
        false
    }
}
