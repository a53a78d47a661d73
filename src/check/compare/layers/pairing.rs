//! Which value of the first model each value of the second stands for.
//!
//! The surest evidence goes first: a name, then the values themselves, then the place in the graph. A guess is taken
//! back if what follows it agrees far better than it does, since a real difference would have been passed on.

use std::collections::{BTreeSet, HashMap};

use stepfold_base::budget::check_cancelled;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_exec::shapes;
use stepfold_ir::NodeId;

use super::model::{Model, is_product};
use super::sketch::{Sketch, Sketches};

/// Values that are less alike than this are not paired for their values alone.
const ALIKE: f64 = 0.3;
/// Up to here two sketches differ by no more than float32's rounding could explain.
const EXACT: f64 = 2e-5;
/// A guess is taken back if all that follows it agrees this many times better, and about as well as what came before.
const HEALED: f64 = 30.0;
/// The ops in a row that one model may have between two others where the other model has none.
const MOST_SKIPPED: usize = 2;

#[derive(Clone, Debug)]
pub struct Link {
    pub nodes: [NodeId; 2],
    /// As [`super::sketch::aligned`] takes them, from the first model's value to the second's.
    pub axes: Vec<usize>,
    distance: f64,
    evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Evidence {
    /// The same name and op, on operands of the same names.
    Name,
    /// Both are the same input or result.
    Position,
    Guess,
}

impl Link {
    /// A node of a model with itself.
    pub fn same(id: NodeId) -> Link {
        Link { nodes: [id, id], axes: Vec::new(), distance: 0.0, evidence: Evidence::Name }
    }
}

struct Pairing<'a> {
    models: [&'a Model; 2],
    sketches: &'a [Sketches; 2],
    links: Vec<Link>,
    /// For each model, the first counterpart that a node was given.
    counterparts: [HashMap<NodeId, NodeId>; 2],
}

/// In the second model's order.
pub fn links(models: [&Model; 2], sketches: &[Sketches; 2]) -> Result<Vec<Link>, Diagnostic> {
    let mut pairing = Pairing { models, sketches, links: Vec::new(), counterparts: Default::default() };
    let namesakes = pairing.namesakes();
    for &pair in &namesakes {
        if pairing.are_written_alike(pair) {
            pairing.add(pair, Evidence::Name);
        }
    }
    for ends in [models.map(|model| &model.inputs), models.map(|model| &model.results)] {
        let order = matching(models, ends.map(|ids| &ids[..]));
        for (&b, at) in ends[1].iter().zip(order) {
            ends[0].get(at).into_iter().for_each(|&a| pairing.add([a, b], Evidence::Position));
        }
    }
    pairing.by_values()?;
    for pair in namesakes {
        pairing.guess(pair);
    }
    pairing.by_operands();
    pairing.by_readers();
    pairing.by_products();
    pairing.take_back_healed();
    pairing.links.sort_by_key(|link| models[1].facts(link.nodes[1]).place);
    Ok(pairing.links)
}

/// For each of the second model's inputs or results, the place of the first's: by name if all have a namesake.
pub fn matching(models: [&Model; 2], ids: [&[NodeId]; 2]) -> Vec<usize> {
    let namesake = |&b: &NodeId| {
        let name = telling_name(models[1], b)?;
        ids[0].iter().position(|&a| models[0].name(a) == Some(name))
    };
    ids[1].iter().map(namesake).collect::<Option<_>>().unwrap_or_else(|| (0..ids[1].len()).collect())
}

/// A number only says where a value stands in its own file.
fn telling_name(model: &Model, id: NodeId) -> Option<&str> {
    model.name(id).filter(|name| !name.bytes().all(|byte| byte.is_ascii_digit()))
}

impl<'a> Pairing<'a> {
    fn sketch(&self, side: usize, id: NodeId) -> Option<&'a Sketch> {
        self.sketches[side].get(&id)
    }

    fn is_free(&self, side: usize, id: NodeId) -> bool {
        !self.counterparts[side].contains_key(&id)
    }

    /// The variable tensors that have no counterpart yet, in order.
    fn free(&self, side: usize) -> Vec<NodeId> {
        let model = self.models[side];
        let is_open = |&id: &NodeId| model.facts(id).is_variable && self.is_free(side, id);
        model.order.iter().copied().filter(is_open).filter(|&id| self.sketch(side, id).is_some()).collect()
    }

    fn add(&mut self, nodes: [NodeId; 2], evidence: Evidence) {
        let (Some(a), Some(b)) = (self.sketch(0, nodes[0]), self.sketch(1, nodes[1])) else { return };
        if self.counterparts[1].get(&nodes[1]) == Some(&nodes[0]) {
            return;
        }
        let (distance, axes) = a.likeness(b);
        // A wrong transpose must not pass for another layout.
        let are_moves = self.have_one_op(nodes) && self.models[1].only_moves(nodes[1]);
        let is_plain = a.shape == b.shape && (evidence != Evidence::Guess || are_moves || self.are_namesakes(nodes));
        let axes = if is_plain { Vec::new() } else { axes.to_vec() };
        self.links.push(Link { nodes, axes, distance, evidence });
        for side in [0, 1] {
            self.counterparts[side].entry(nodes[side]).or_insert(nodes[1 - side]);
        }
    }

    fn have_one_length(&self, [a, b]: [NodeId; 2]) -> bool {
        self.sketch(0, a).zip(self.sketch(1, b)).is_some_and(|(a, b)| a.len() == b.len())
    }

    fn guess(&mut self, [a, b]: [NodeId; 2]) {
        if self.is_free(0, a) && self.is_free(1, b) && self.have_one_length([a, b]) {
            self.add([a, b], Evidence::Guess);
        }
    }

    fn are_namesakes(&self, [a, b]: [NodeId; 2]) -> bool {
        telling_name(self.models[0], a).is_some_and(|name| self.models[1].name(b) == Some(name))
    }

    /// A weight is no layer, so only what is computed counts.
    fn namesakes(&self) -> Vec<[NodeId; 2]> {
        let named = |side: usize| {
            let model = self.models[side];
            let computed = model.order.iter().filter(move |&&id| !model.facts(id).needs.is_empty());
            computed.filter_map(move |&id| Some((telling_name(model, id)?, id)))
        };
        let firsts: HashMap<&str, NodeId> = named(0).collect();
        named(1).filter_map(|(name, b)| Some([*firsts.get(name)?, b])).collect()
    }

    fn have_one_op(&self, [a, b]: [NodeId; 2]) -> bool {
        self.models[0].op(a).op == self.models[1].op(b).op
    }

    fn are_written_alike(&self, pair: [NodeId; 2]) -> bool {
        let [first, second] = [0, 1].map(|side| {
            let model = self.models[side];
            let mut names = Vec::from_iter(model.variable_operands(pair[side]).into_iter().map(|id| model.name(id)));
            names.sort_unstable();
            names
        });
        self.have_one_op(pair) && first == second
    }

    /// Whether the value holds the same numbers as the one that it is made from, or as those made from it.
    fn is_restated(&self, side: usize, id: NodeId) -> bool {
        let model = self.models[side];
        let length = |id| self.sketch(side, id).map(Sketch::len);
        let is_moved = model.only_moves(id) && model.op(id).args.first().is_some_and(|&x| length(x) == length(id));
        let facts = model.facts(id);
        is_moved || facts.scale.is_some() && facts.readers.iter().all(|&it| model.op_name(it) == "DequantizeLinear")
    }

    fn by_values(&mut self) -> Result<(), Diagnostic> {
        let [firsts, seconds] = [0, 1].map(|side| {
            let sketched = self.free(side).into_iter().filter_map(|id| Some((id, self.sketch(side, id)?)));
            Vec::from_iter(sketched.filter(|&(id, sketch)| sketch.is_telling() && !self.is_restated(side, id)))
        });
        let mut by_length: HashMap<usize, Vec<(NodeId, &Sketch)>> = HashMap::new();
        firsts.into_iter().for_each(|first| by_length.entry(first.1.len()).or_default().push(first));
        let mut candidates = Vec::new();
        for (b, second) in seconds {
            check_cancelled()?;
            for &(a, first) in by_length.get(&second.len()).into_iter().flatten() {
                let distance = first.likeness(second).0;
                if distance < ALIKE {
                    let doubt = |holds: bool, factor: f64| if holds { 1.0 } else { factor };
                    let doubt = doubt(self.are_namesakes([a, b]), 2.0) * doubt(self.have_one_op([a, b]), 1.2);
                    candidates.push(((distance + EXACT / 100.0) * doubt, [a, b]));
                }
            }
        }
        candidates.sort_by(|x, y| x.0.total_cmp(&y.0));
        candidates.into_iter().for_each(|(_, pair)| self.guess(pair));
        Ok(())
    }

    /// Whether two of one op have the same attributes and weights.
    fn are_set_alike(&self, pair: [NodeId; 2]) -> bool {
        let [first, second] = [0, 1].map(|side| {
            let model = self.models[side];
            let node = model.op(pair[side]);
            let fixed = node.args.iter().filter(|&&arg| !model.facts(arg).is_variable);
            (&node.attrs, Vec::from_iter(fixed.map(|&arg| shapes::constant(&model.graph, arg))))
        });
        first == second
    }

    /// The paired values that a node reads, as the first model's nodes, and whether it reads them through other ops.
    fn paired_operands(&self, side: usize, id: NodeId) -> Option<(Vec<NodeId>, bool)> {
        let model = self.models[side];
        let direct = model.variable_operands(id);
        let paired = |&operand: &NodeId| {
            let only_operand = |&id: &NodeId| <[NodeId; 1]>::try_from(model.variable_operands(id)).ok().map(|[it]| it);
            let mut chain = std::iter::successors(Some(operand), only_operand).take(MOST_SKIPPED + 1);
            let found = chain.find(|&id| !self.is_free(side, id))?;
            Some(if side == 0 { found } else { self.counterparts[1][&found] })
        };
        let mut operands: Vec<NodeId> = direct.iter().map(paired).collect::<Option<_>>()?;
        operands.sort_unstable();
        Some((operands, direct.iter().any(|&id| self.is_free(side, id))))
    }

    /// The same op on operands that are paired, or another op between the same operands and the same readers.
    fn by_operands(&mut self) {
        let [first, second] = self.models;
        for b in self.free(1) {
            let Some((operands, skips)) = self.paired_operands(1, b) else { continue };
            let mut near = Vec::from_iter(operands.last().copied());
            let mut start = 0;
            for _ in 0..=MOST_SKIPPED {
                let readers = near[start..].iter().flat_map(|&id| &first.facts(id).readers);
                let readers: BTreeSet<NodeId> = readers.copied().filter(|&a| self.is_free(0, a)).collect();
                start = near.len();
                near.extend(readers);
            }
            let are_read_alike = |a: NodeId| {
                let [left, right] = [&first.facts(a).readers, &second.facts(b).readers];
                let are_alike = |(&x, &y)| self.have_one_op([x, y]) && self.are_set_alike([x, y]);
                left.len() == right.len() && left.iter().zip(right).all(are_alike)
            };
            let doubt = |a: NodeId| {
                let (_, also_skips) = self.paired_operands(0, a).filter(|paired| paired.0 == operands)?;
                let misfit = match (skips || also_skips, self.have_one_op([a, b])) {
                    (false, true) => f64::from(!self.are_set_alike([a, b])),
                    (false, false) => are_read_alike(a).then_some(2.0)?,
                    (true, is_one_op) => (is_one_op && self.are_set_alike([a, b])).then_some(3.0)?,
                };
                Some((misfit + self.sketches[0][&a].likeness(&self.sketches[1][&b]).0, a))
            };
            let is_open = |&a: &NodeId| {
                self.is_free(0, a) && self.have_one_length([a, b]) && first.graph[a].aux_int == second.graph[b].aux_int
            };
            if let Some((_, a)) = near.into_iter().filter(is_open).filter_map(doubt).min_by(|x, y| x.0.total_cmp(&y.0))
            {
                self.guess([a, b]);
            }
        }
    }

    /// Where two of one op are paired, and so are all their operands but one, that one is paired too.
    fn by_readers(&mut self) {
        let mut next = 0;
        while let Some(link) = self.links.get(next).cloned() {
            next += 1;
            let [mut left, mut right] = [0, 1].map(|side| self.models[side].variable_operands(link.nodes[side]));
            if !self.have_one_op(link.nodes) || left.len() != right.len() || !self.are_set_alike(link.nodes) {
                continue;
            }
            right.retain(|b| {
                let at = left.iter().position(|a| self.counterparts[1].get(b) == Some(a));
                at.map(|at| left.remove(at)).is_none()
            });
            // An op that was left out at the very start leaves an input to stand for its value.
            let is_open = |side: usize, id| {
                self.is_free(side, id) || self.models[side].inputs.contains(&id) && !self.are_namesakes(link.nodes)
            };
            if let ([a], [b]) = (&left[..], &right[..])
                && is_open(0, *a)
                && is_open(1, *b)
                && (self.is_free(0, *a) || self.is_free(1, *b))
                && self.have_one_length([*a, *b])
            {
                self.add([*a, *b], Evidence::Guess);
            }
        }
    }

    /// Whatever is fused, the products stay. So what goes into them is paired, by how many products came before.
    fn by_products(&mut self) {
        let [first, second] = [0, 1].map(|side| {
            let model = self.models[side];
            let mut depths: HashMap<NodeId, usize> = HashMap::new();
            let mut fed: HashMap<(usize, usize), Vec<NodeId>> = HashMap::new();
            for &id in &model.order {
                let depth = model.facts(id).needs.iter().map(|need| depths[need]).max().unwrap_or(0);
                let is_product = is_product(&model.graph[id].op);
                depths.insert(id, depth + usize::from(is_product));
                if let (true, &[mut operand]) = (is_product, &model.variable_operands(id)[..]) {
                    while model.only_moves(operand) && self.is_restated(side, operand) {
                        operand = model.op(operand).args[0];
                    }
                    let Some(sketch) = self.sketch(side, operand) else { continue };
                    let operands = fed.entry((depth, sketch.len())).or_default();
                    operands.extend((!operands.contains(&operand)).then_some(operand));
                }
            }
            (depths.into_values().max(), fed)
        });
        for (key, seconds) in second.1.into_iter().filter(|_| first.0 == second.0) {
            if let (Some(&[a]), &[b]) = (first.1.get(&key).map(Vec::as_slice), &seconds[..]) {
                self.guess([a, b]);
            }
        }
    }

    fn take_back_healed(&mut self) {
        let model = self.models[1];
        let mut links: HashMap<NodeId, Vec<Link>> = HashMap::new();
        self.links.drain(..).for_each(|link| links.entry(link.nodes[1]).or_default().push(link));
        // For each node, the greatest distance at the nearest pairs up to it, and at those from it on.
        let mut behind: HashMap<NodeId, f64> = HashMap::new();
        let earlier =
            |behind: &HashMap<_, f64>, id| model.facts(id).needs.iter().map(|it| behind[it]).fold(0.0, f64::max);
        for &id in &model.order {
            let own = links.get(&id).and_then(|links| links.first()).map(|link| link.distance);
            behind.insert(id, own.unwrap_or_else(|| earlier(&behind, id)));
        }
        let mut ahead: HashMap<NodeId, f64> = HashMap::new();
        for &id in model.order.iter().rev() {
            let later = model.facts(id).readers.iter().filter_map(|reader| ahead.get(reader).copied()).reduce(f64::max);
            let floor = EXACT.max(4.0 * earlier(&behind, id));
            let is_healed = |link: &Link| later.is_some_and(|it| it <= floor && link.distance > EXACT.max(HEALED * it));
            let mut own = links.remove(&id).unwrap_or_default();
            own.retain(|link| link.evidence != Evidence::Guess || !is_healed(link));
            // A shape, a mask or an index may well agree where the numbers around it do not.
            let is_witness = model.graph[id].ty.as_tensor().is_none_or(|ty| ty.dtype.is_inexact());
            let distance = own.iter().map(|link| link.distance).reduce(f64::max);
            let distance = match distance {
                Some(distance) if is_witness => Some(distance),
                _ => later.into_iter().chain(distance.filter(|&distance| distance > 0.0)).reduce(f64::max),
            };
            ahead.extend(distance.map(|distance| (id, distance)));
            self.links.extend(own);
        }
    }
}
