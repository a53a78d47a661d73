//! Tries a Go rule's formulas on edge values and random ones, and shrinks what fails.

use super::claim::Claim;
use super::unknowns::{Role, Unknown};
use crate::bits::{Word, low_mask};
use crate::ssa::meaning::MachineType;
use stepfold_base::random::Random;
use stepfold_check::mentions;
use stepfold_rules::{Rule, Value};

const POINTS: usize = 48;
const STEPS_PER_POINT: usize = 2;

/// The plainest first.
#[rustfmt::skip]
const FLOATS: [f64; 21] = [
    0.0, 1.0, 2.0, 3.0, 0.5, 1.5, 2.5, 10.0, 0.1, 0.3, 16_777_217.0, 4_294_967_296.0, 9_007_199_254_740_992.0, 1e19,
    0.499_999_999_999_999_94, 1.000_000_059_604_645, 1e-45, 5e-324, 3e38, f64::MAX, f64::INFINITY,
];

fn float_bits(x: f64, bits: u32) -> u64 {
    if bits == 32 { (x as f32).to_bits().into() } else { x.to_bits() }
}

/// Where a comparison with these numbers may turn: at each of the first few, and at their quotients and differences.
fn thresholds(own: &[f64]) -> Vec<f64> {
    let own = Vec::from_iter(own.iter().copied().filter(|x| x.is_normal()).take(3));
    let pairs = own.iter().flat_map(|&a| own.iter().filter(move |&&b| a != b).flat_map(move |b| [a / b, a - b]));
    own.iter().copied().chain(pairs).collect()
}

/// Where bugs live: near zero, near powers of two, and near the rule's own numbers.
pub fn edge_values(unknown: &Unknown, rule: &Rule) -> Vec<u64> {
    let mut values: Vec<u64> = if let MachineType::Float(bits) = unknown.kind {
        let own = Vec::from_iter(mentions::literals(rule).filter_map(|literal| literal.as_float().ok()));
        let plain = FLOATS.iter().chain(&own).flat_map(|&x| [x, -x]).chain([f64::NAN]).map(|x| float_bits(x, bits));
        let beside = thresholds(&own).into_iter().map(|x| float_bits(x, bits));
        plain.chain(beside.flat_map(|word| [word, word.wrapping_sub(1), word.wrapping_add(1)])).collect()
    } else {
        let own = mentions::literals(rule)
            .filter_map(|literal| if let Value::Int(n, _) = literal { Some(*n as u64) } else { None });
        let centres = [0, 2, 4, 8, 16, 32, 64, 1 << 7, 1 << 8, 1 << 15, 1 << 16, 1 << 31, 1 << 32, 1 << 63]
            .into_iter()
            // Ties between two float32 and two float64, beside which rounding twice goes wrong.
            .chain([1 << 62 | 1 << 38, 1 << 53])
            .chain(own);
        centres.flat_map(|n| [n, n.wrapping_neg()]).flat_map(|n| [n, n.wrapping_add(1), n.wrapping_sub(1)]).collect()
    };
    let mut seen = std::collections::BTreeSet::new();
    values.iter_mut().for_each(|value| *value &= low_mask(unknown.bits));
    values.retain(|&value| seen.insert(value));
    values
}

pub struct Search<'a> {
    claim: &'a Claim<'a>,
    edges: Vec<Vec<u64>>,
    random: Random,
}

impl<'a> Search<'a> {
    pub fn new(claim: &'a Claim<'a>, seed: u64) -> Self {
        let edges = |unknown: &Unknown| if is_input(unknown) { edge_values(unknown, claim.rule) } else { vec![0] };
        Search { claim, edges: claim.unknowns.iter().map(edges).collect(), random: Random::new(seed) }
    }

    fn draw(&mut self, at: usize, others: &[u64]) -> u64 {
        let (unknown, random) = (self.claim.unknowns[at], &mut self.random);
        let value = match (unknown.kind, random.below(10)) {
            _ if !is_input(&unknown) => 0,
            (_, 0) => random.pick(others),
            (_, 1) => random.bits(),
            (MachineType::Float(bits), 2 | 3) => float_bits(random.bits() as i32 as f64 / 1e8, bits),
            (MachineType::Float(_), _) => random.pick(&self.edges[at]),
            (_, 2) => random.below(66) as u64,
            (_, 3) => (1u64 << random.below(64)).wrapping_sub(random.below(2) as u64),
            (kind, 4) => random.pick(&self.edges[at]) ^ random.bits().unbounded_shl(kind.bits()),
            _ => random.pick(&self.edges[at]),
        };
        value & low_mask(unknown.bits)
    }

    /// Walks from `start`, staying where the rule applies. Gives how often it did, and for each goal a point that met it.
    pub fn run(&mut self, start: Vec<u64>, goals: &[Word], samples: usize) -> (u64, Vec<Option<Vec<u64>>>) {
        let (mut current, mut cases, mut found) = (start, 0, vec![None; goals.len()]);
        let mut tried = std::collections::BTreeSet::new();
        for round in 0..samples {
            let (mut point, odds) = (current.clone(), 1 + round % 3);
            for at in 0..point.len() {
                if round > 0 && self.random.one_in(odds) {
                    point[at] = self.draw(at, &point);
                }
            }
            if !tried.insert(point.clone()) {
                continue;
            }
            let values = self.claim.words.evaluate(&point);
            if values[self.claim.applies] == 0 {
                continue;
            }
            cases += 1;
            for (first, _) in found.iter_mut().zip(goals).filter(|(_, goal)| values[**goal] != 0) {
                first.get_or_insert_with(|| point.clone());
            }
            if found.first().is_some_and(Option::is_some) {
                break;
            }
            current = point;
        }
        (cases, found)
    }

    /// Some points at which the rule applies, from a walk that begins at `current`.
    pub fn points(&mut self, mut current: Vec<u64>) -> Vec<Vec<u64>> {
        let mut points = Vec::new();
        for round in 0..POINTS * STEPS_PER_POINT * current.len() {
            let (at, mut point) = (round % current.len(), current.clone());
            let is_free = !is_input(&self.claim.unknowns[at]) || self.random.one_in(4);
            let value = if is_free { self.random.bits() } else { self.draw(at, &point) };
            point[at] = value & low_mask(self.claim.unknowns[at].bits);
            if self.claim.words.evaluate(&point)[self.claim.applies] != 0 {
                current = point;
            }
            if round % (STEPS_PER_POINT * current.len()) == 0 {
                points.push(current.clone());
            }
        }
        points
    }

    /// Makes each number as plain as it can be while the goal still holds.
    pub(crate) fn shrink(&self, mut point: Vec<u64>, goal: Word) -> Vec<u64> {
        let cost = |point: &[u64]| (0..point.len()).map(|at| self.oddness(at, point[at])).sum::<u128>();
        for _ in 0..8 {
            let before = point.clone();
            for at in 0..point.len() {
                for simpler in self.simpler(at, point[at]) {
                    // Unknowns that are equal often have to stay so.
                    let twins = point.iter().map(|&other| if other == point[at] { simpler } else { other }).collect();
                    let mut alone = point.clone();
                    alone[at] = simpler;
                    let is_better =
                        |trial: &Vec<u64>| cost(trial) < cost(&point) && self.claim.words.evaluate(trial)[goal] != 0;
                    point = [alone, twins].into_iter().find(is_better).unwrap_or(point);
                }
            }
            if point == before {
                break;
            }
        }
        self.rounded(point, goal)
    }

    /// Two odd numbers that matter together, as in a sum that overflows, cannot shrink alone. Two edge values may serve.
    fn rounded(&self, mut point: Vec<u64>, goal: Word) -> Vec<u64> {
        let is_odd = |at: usize| self.oddness(at, point[at]) > 256 && !self.edges[at].contains(&point[at]);
        let [a, b, ..] = Vec::from_iter((0..point.len()).filter(|&at| is_odd(at)))[..] else { return point };
        let mut pairs = Vec::from_iter(self.edges[a].iter().flat_map(|&x| self.edges[b].iter().map(move |&y| (x, y))));
        pairs.sort_by_key(|&(x, y)| self.oddness(a, x) + self.oddness(b, y));
        let found = (point[a], point[b]);
        let fails = |&pair: &(u64, u64)| {
            (point[a], point[b]) = pair;
            self.claim.words.evaluate(&point)[goal] != 0
        };
        let best = pairs.into_iter().find(fails).unwrap_or(found);
        (point[a], point[b]) = best;
        point
    }

    fn simpler(&self, at: usize, value: u64) -> Vec<u64> {
        let Unknown { kind, bits, .. } = self.claim.unknowns[at];
        let mut values = self.edges[at].clone();
        if !matches!(kind, MachineType::Float(_)) {
            values.extend(0..66);
            values.extend(
                (0..64).flat_map(|place| {
                    [value & low_mask(place), value | !low_mask(place), value ^ 1 << place, 1 << place]
                }),
            );
            values.extend((1..64).map(|by| (value as i64 >> by) as u64));
        }
        values.iter_mut().for_each(|value| *value &= low_mask(bits));
        values.sort_by_key(|&value| self.oddness(at, value));
        values.dedup();
        values
    }

    fn oddness(&self, at: usize, value: u64) -> u128 {
        let Unknown { kind, bits, .. } = self.claim.unknowns[at];
        let signed = (value << (64 - bits)) as i64 >> (64 - bits);
        match kind {
            MachineType::Float(_) => self.edges[at].iter().position(|&edge| edge == value).unwrap_or(1000) as u128,
            MachineType::Unsigned(_) | MachineType::Bool if bits < 64 => u128::from(value) * 2,
            _ => u128::from(signed.unsigned_abs()) * 2 + u128::from(signed < 0),
        }
    }
}

/// Whether a real program can be given any value for it.
pub fn is_input(unknown: &Unknown) -> bool {
    matches!(unknown.key.1, Role::Register | Role::Constant(_))
}
