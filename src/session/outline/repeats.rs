//! Finds the blocks that repeat, and cuts what is still too long to read into stretches.

use std::hash::{DefaultHasher, Hash, Hasher};

use stepfold_ir::{Graph, NodeId};

use super::{Outline, Part, PartKind};

/// A smaller block is quicker to read than to open.
const LEAST_LAYERS: usize = 4;
/// A module of no more parts than this gets no blocks that its author did not name.
const FEW_PARTS: usize = 12;
const LONGEST_BLOCK: usize = 500;
const MOST_PARTS: usize = 100;

struct Folder<'a> {
    outline: &'a mut Outline,
    graph: &'a Graph,
}

/// The same for parts that do the same.
#[derive(Clone, Copy, PartialEq, Hash)]
struct Signature {
    hash: u64,
    layers: usize,
}

pub fn fold(outline: &mut Outline, graph: &Graph) {
    Folder { outline, graph }.fold(Outline::ROOT);
}

impl Folder<'_> {
    fn fold(&mut self, at: usize) -> Signature {
        let mut hasher = DefaultHasher::new();
        let part = &self.outline.parts[at];
        if part.kind == PartKind::Layer {
            let layer = &self.outline.layers[part.last];
            let shape = |id: &NodeId| self.graph[*id].ty.as_tensor().and_then(|ty| ty.shape());
            let weights = layer.weights.iter().filter_map(shape).filter(|sizes| sizes.len() > 1);
            (&self.graph[layer.node].op, shape(&layer.node), Vec::from_iter(weights)).hash(&mut hasher);
            return Signature { hash: hasher.finish(), layers: 1 };
        }
        // A query and a key are alike, but only modules that are numbered alike are one block over again.
        part.name.trim_end_matches(|sign: char| sign.is_ascii_digit() || "._".contains(sign)).hash(&mut hasher);
        let children = part.children.clone();
        let signatures: Vec<Signature> = children.iter().map(|&child| self.fold(child)).collect();
        self.outline.parts[at].children = self.grouped(&children, &signatures);
        signatures.hash(&mut hasher);
        Signature { hash: hasher.finish(), layers: signatures.iter().map(|it| it.layers).sum() }
    }

    fn grouped(&mut self, parts: &[usize], signatures: &[Signature]) -> Vec<usize> {
        let longest = if parts.len() > FEW_PARTS { LONGEST_BLOCK } else { 1 };
        let mut grouped = Vec::new();
        let mut at = 0;
        while at < parts.len() {
            let Some((length, count)) = best_repeat(&signatures[at..], longest) else {
                grouped.push(parts[at]);
                at += 1;
                continue;
            };
            let mut blocks = Vec::new();
            for number in 0..count {
                let range = at + number * length..at + (number + 1) * length;
                let inner = self.grouped(&parts[range.clone()], &signatures[range]);
                blocks.push(match inner[..] {
                    [module] => module,
                    _ => self.add(format!("block {number}"), PartKind::Module, inner),
                });
            }
            grouped.push(self.add(self.span_name(&blocks), PartKind::Repeat, blocks));
            at += length * count;
        }
        while grouped.len() > MOST_PARTS {
            let stretch = |parts: &[usize]| self.add(self.span_name(parts), PartKind::Module, parts.to_vec());
            grouped = grouped.chunks(MOST_PARTS / 2).map(stretch).collect();
        }
        grouped
    }

    fn add(&mut self, name: String, kind: PartKind, children: Vec<usize>) -> usize {
        let last = children.last().map_or(0, |&child| self.outline.parts[child].last);
        self.outline.parts.push(Part { name, kind, children, last });
        self.outline.parts.len() - 1
    }

    /// Such as `layer.0 … 5`.
    fn span_name(&self, parts: &[usize]) -> String {
        let name = |at: usize| self.outline.parts[parts[at]].name.as_str();
        let first = name(0).split(" … ").next().unwrap_or_default();
        let last = name(parts.len() - 1).rsplit(" … ").next().unwrap_or_default();
        let stem = first.trim_end_matches(|sign: char| sign.is_ascii_digit());
        match last.strip_prefix(stem) {
            Some("") => first.to_owned(),
            Some(number) if stem != first => format!("{first} … {number}"),
            _ => format!("{first} … {last}"),
        }
    }
}

/// The length and the count of the blocks that cover most from the start. Of equals, it has the shortest blocks.
fn best_repeat(signatures: &[Signature], longest: usize) -> Option<(usize, usize)> {
    let mut best = None;
    let mut covered = 0;
    let mut layers = 0;
    for length in 1..=longest.min(signatures.len() / 2) {
        layers += signatures[length - 1].layers;
        if layers < LEAST_LAYERS || covered == signatures.len() {
            continue;
        }
        let count = signatures.chunks_exact(length).take_while(|block| **block == signatures[..length]).count();
        if count > 1 && count * length > covered {
            covered = count * length;
            best = Some((length, count));
        }
    }
    best
}
