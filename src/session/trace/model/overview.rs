//! The `trace_overview` call: the outline as rows, folded around the layer on show, and the edges between them.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use stepfold_base::diagnostic::counted;
use stepfold_protocol::Failure;
use stepfold_protocol::trace::{Block, FoldKey, GetOverview, Overview, OverviewEdge, OverviewRow};

use super::{LayerRun, Model};
use crate::outline::{Outline, PartKind};
use crate::trace::Trace;
use crate::{Engine, Handler};

/// Modules are open from the start, the outermost first, for as long as the rows stay this few.
const ROWS_AT_FIRST: usize = 22;
const MOST_MATCHES: usize = 200;
const MOST_BLOCKS: usize = 128;
const MOST_LANES: usize = 6;

impl Handler for GetOverview {
    fn answer(self, engine: &mut Engine) -> Result<Overview, Failure> {
        let model = Trace::of(engine, &self.session)?.model()?;
        let steps_before = usize::try_from(self.step).unwrap_or(usize::MAX).checked_sub(1);
        let current = steps_before.and_then(|at| model.of_step.get(at).or(model.of_step.last()).copied());
        if !self.search.trim().is_empty() {
            return Ok(model.search(&self.search.to_lowercase(), current));
        }
        let mut writer = Writer {
            model,
            current,
            request: &self,
            open_at_first: model.open_at_first(),
            rows: Vec::new(),
            row_of_layer: vec![0; model.layers.len()],
        };
        writer.children(model.unwrapped(Outline::ROOT).0, FoldKey(0), 0);
        let edges = edges(&model.outline, &writer.row_of_layer);
        Ok(Overview { rows: writer.rows, edges, matches: None })
    }
}

fn child_key(parent: FoldKey, position: usize) -> FoldKey {
    FoldKey((parent.0 ^ (position as u32 + 1)).wrapping_mul(0x9e37_79b1).rotate_left(15))
}

impl Model {
    fn row(&self, layer: usize, name: String) -> OverviewRow {
        let run = &self.layers[layer];
        OverviewRow {
            name,
            what: run.op.clone(),
            step: run.step.map(|step| step as u64),
            shape: run.shape.clone(),
            range: run.range.clone(),
            nans: run.nans,
            infinities: run.infinities,
            is_minor: run.is_minor,
            is_faulty: run.is_faulty,
            ..OverviewRow::default()
        }
    }

    fn search(&self, words: &str, current: Option<usize>) -> Overview {
        let matches = |&at: &usize| {
            let run = &self.layers[at];
            let text = format!("{} {} {}", self.outline.layers[at].name(), run.op, run.names.join(" ")).to_lowercase();
            words.split_whitespace().all(|word| match word {
                "nan" => run.nans > 0,
                "inf" | "infinity" => run.infinities > 0,
                // PyTorch writes a module's path with dots.
                _ => text.contains(word) || text.replace('/', ".").contains(word),
            })
        };
        let found: Vec<usize> = (0..self.layers.len()).filter(matches).collect();
        let row = |&at: &usize| OverviewRow {
            is_current: current == Some(at),
            ..self.row(at, self.outline.layers[at].name())
        };
        Overview {
            rows: found.iter().take(MOST_MATCHES).map(row).collect(),
            edges: Vec::new(),
            matches: Some(found.len()),
        }
    }

    /// Goes into a module that holds one thing. The name has those that were passed, but a layer goes by its module's alone.
    fn unwrapped(&self, mut at: usize) -> (usize, String) {
        let parts = &self.outline.parts;
        let mut name = parts[at].name.clone();
        while let (PartKind::Module, &[only]) = (parts[at].kind, &parts[at].children[..]) {
            if at == Outline::ROOT && parts[only].kind != PartKind::Module {
                break;
            }
            if parts[only].kind != PartKind::Layer {
                name = format!("{name}/{}", parts[only].name);
            }
            at = only;
        }
        (at, name)
    }

    fn open_at_first(&self) -> HashSet<FoldKey> {
        let parts = &self.outline.parts;
        let root = self.unwrapped(Outline::ROOT).0;
        let within = |at: usize, key: FoldKey| {
            (0..).zip(&parts[at].children).map(move |(position, &child)| (child, child_key(key, position)))
        };
        let mut pending: VecDeque<(usize, FoldKey)> = within(root, FoldKey(0)).collect();
        let mut rows = pending.len();
        let mut open = HashSet::new();
        while let Some((at, key)) = pending.pop_front() {
            let at = self.unwrapped(at).0;
            let (body, extra) = if parts[at].kind == PartKind::Repeat { (parts[at].children[0], 2) } else { (at, 0) };
            let added = parts[body].children.len() + extra;
            if added > 0 && rows + added <= ROWS_AT_FIRST {
                rows += added;
                open.insert(key);
                pending.extend(within(body, key));
            }
        }
        open
    }
}

struct Writer<'a> {
    model: &'a Model,
    current: Option<usize>,
    request: &'a GetOverview,
    open_at_first: HashSet<FoldKey>,
    rows: Vec<OverviewRow>,
    /// The row that shows each layer, or that it is folded into.
    row_of_layer: Vec<usize>,
}

impl Writer<'_> {
    fn children(&mut self, parent: usize, key: FoldKey, depth: usize) {
        for (position, &child) in self.model.outline.parts[parent].children.iter().enumerate() {
            self.part(child, child_key(key, position), depth);
        }
    }

    fn part(&mut self, at: usize, key: FoldKey, depth: usize) {
        let model = self.model;
        let (at, name) = model.unwrapped(at);
        let part = &model.outline.parts[at];
        let layers = model.outline.layers_in(at);
        let mut row = OverviewRow { depth, ..self.folded(&layers, part.last, name) };
        if part.kind == PartKind::Layer {
            return self.push(row, &layers);
        }
        let is_inside = row.is_current && self.current != Some(part.last) && !self.request.shut.contains(&key);
        let choice = self.request.folds.iter().rfind(|(other, _)| *other == key).map(|&(_, is_open)| is_open);
        let is_open = is_inside || choice.unwrap_or(self.open_at_first.contains(&key));
        row.fold = Some((key, is_open));
        row.repeats = (part.kind == PartKind::Repeat).then_some(part.children.len());
        row.what = if row.repeats.is_some() { String::new() } else { counted(layers.len(), "op") };
        if !is_open {
            return self.push(row, &layers);
        }
        self.push(OverviewRow { is_current: false, shape: None, range: None, ..row }, &[]);
        if part.kind == PartKind::Repeat {
            self.blocks(&part.children, key, depth + 1);
        } else {
            self.children(at, key, depth + 1);
        }
    }

    /// One row for some layers, with the result of `last`.
    fn folded(&self, layers: &[usize], last: usize, name: String) -> OverviewRow {
        let runs = || [last].into_iter().chain(layers.iter().copied()).map(|layer| &self.model.layers[layer]);
        let first = |count: fn(&LayerRun) -> usize| runs().map(count).find(|&count| count > 0).unwrap_or(0);
        OverviewRow {
            nans: first(|run| run.nans),
            is_minor: layers.len() == 1 && self.model.layers[last].is_minor,
            is_faulty: runs().any(|run| run.is_faulty),
            is_current: self.current.is_some_and(|current| layers.contains(&current)),
            ..self.model.row(last, name)
        }
    }

    /// One block of a repeat, between a row to pick it and a row for those that follow.
    fn blocks(&mut self, blocks: &[usize], key: FoldKey, depth: usize) {
        let (model, parts) = (self.model, &self.model.outline.parts);
        let layers: Vec<Vec<usize>> = blocks.iter().map(|&block| model.outline.layers_in(block)).collect();
        let place_in = |(block, layers): (usize, &Vec<usize>)| {
            Some((block, layers.iter().position(|&it| Some(it) == self.current)?))
        };
        let place = layers.iter().enumerate().find_map(place_in);
        let shown = place.map_or(0, |(block, _)| block);
        let block = |at: usize| Block {
            name: parts[blocks[at]].name.clone(),
            step: {
                let alike = place.and_then(|(_, position)| layers[at].get(position).copied());
                model.layers[alike.unwrap_or(parts[blocks[at]].last)].step.map(|step| step as u64)
            },
            is_shown: at == shown,
            has_nan: layers[at].iter().any(|&layer| model.layers[layer].nans > 0),
        };
        let near = (shown.saturating_sub(MOST_BLOCKS / 2)..blocks.len()).take(MOST_BLOCKS);
        self.push(
            OverviewRow { depth, blocks: near.map(block).collect(), ..OverviewRow::default() },
            &layers[..shown].concat(),
        );
        self.children(blocks[shown], key, depth);
        if let [.., last] = blocks[shown + 1..] {
            let rest = layers[shown + 1..].concat();
            let name = format!("then {} more like it", blocks.len() - shown - 1);
            let row = self.folded(&rest, parts[last].last, name);
            self.push(OverviewRow { depth, what: String::new(), is_minor: true, ..row }, &rest);
        }
    }

    fn push(&mut self, row: OverviewRow, layers: &[usize]) {
        layers.iter().for_each(|&layer| self.row_of_layer[layer] = self.rows.len());
        self.rows.push(row);
    }
}

/// The edges from one row share a lane, and the shortest lie nearest to the line.
fn edges(outline: &Outline, row_of_layer: &[usize]) -> Vec<OverviewEdge> {
    let stops: BTreeSet<usize> = row_of_layer.iter().copied().collect();
    let mut pairs = BTreeSet::new();
    for (layer, &to) in outline.layers.iter().zip(row_of_layer) {
        pairs.extend(layer.inputs.iter().map(|&input| (row_of_layer[input], to)).filter(|&(from, _)| from != to));
    }
    let is_straight = |&(from, to): &(usize, usize)| stops.range(from + 1..).next() == Some(&to);
    let mut spans: BTreeMap<usize, (usize, usize)> = BTreeMap::new();
    for &(from, to) in pairs.iter().filter(|pair| !is_straight(pair)) {
        let span = spans.entry(from).or_insert((from, from));
        *span = (span.0.min(to), span.1.max(to));
    }
    let mut by_length = Vec::from_iter(spans);
    by_length.sort_by_key(|&(_, (top, bottom))| bottom - top);
    let mut placed: BTreeMap<usize, (usize, usize, usize)> = BTreeMap::new();
    for (from, (top, bottom)) in by_length {
        let is_free =
            |lane: &usize| !placed.values().any(|other| other.2 == *lane && other.0 < bottom && top < other.1);
        placed.insert(from, (top, bottom, (1..MOST_LANES).find(is_free).unwrap_or(MOST_LANES)));
    }
    let edge = |&pair: &(usize, usize)| OverviewEdge {
        from: pair.0,
        to: pair.1,
        lane: if is_straight(&pair) { 0 } else { placed[&pair.0].2 },
    };
    pairs.iter().map(edge).collect()
}
