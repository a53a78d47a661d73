//! A finished run, and what each of its steps did to the program's value.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use super::rulebook::Rulebook;
use super::snapshot::Snapshot;
use super::values::{NoValue, Results, Values};
use super::{ByHand, Effect, RuleKey, Run};
use crate::ir::Graph;
use crate::rules::{Change, Rewriter, Stop};
use crate::tensor::Tensor;

/// Elements that opening a session may compute. Past it only some steps are evaluated at first.
const EVALUATION_BUDGET: usize = 4_000_000;
/// A program that grows by more than this factor has its later steps spaced more widely.
const USUAL_GROWTH: usize = 4;
const SNAPSHOTS_KEPT: usize = 3;

pub struct History {
    pub rewriter: Rewriter,
    pub rulebook: Rulebook,
    pub inputs: Vec<Option<Tensor>>,
    pub run: Run,
    /// Of the steps that have been evaluated.
    results: BTreeMap<usize, Results>,
    latest_cost: usize,
    snapshots: VecDeque<(usize, Rc<Snapshot>)>,
}

impl History {
    pub fn new(
        graph: Graph,
        inputs: Vec<Option<Tensor>>,
        rulebook: Rulebook,
        off: &[RuleKey],
        by_hand: Option<&ByHand>,
    ) -> History {
        let mut rewriter = Rewriter::new(graph, rulebook.sets());
        for id in off.iter().flat_map(|key| rulebook.expansions(key).take(1)) {
            rewriter.switch_off(id.set, rewriter.rule(id).line);
        }
        let stop = match by_hand {
            Some(by_hand) => drive(&mut rewriter, &rulebook, by_hand),
            None => rewriter.run(),
        };
        let run = Run {
            last: rewriter.steps().len(),
            stop: if by_hand.is_some() { "Pick the rule to fire next.".to_owned() } else { rewriter.explain(stop) },
            cycle_since: if let Stop::Cycle { since } = stop { Some(since) } else { None },
            is_settled: stop == Stop::FixedPoint,
            notes: notes(&rewriter),
            ..Run::default()
        };
        let mut history = History {
            rewriter,
            rulebook,
            inputs,
            run,
            results: BTreeMap::new(),
            latest_cost: 0,
            snapshots: VecDeque::new(),
        };
        history.evaluate_all();
        history
    }

    pub fn clamp(&self, step: usize) -> usize {
        step.min(self.run.last)
    }

    pub fn snapshot(&mut self, step: usize) -> Rc<Snapshot> {
        let step = self.clamp(step);
        if let Some((_, kept)) = self.snapshots.iter().find(|kept| kept.0 == step) {
            return kept.clone();
        }
        self.rewriter.seek(step);
        let snapshot = Rc::new(Snapshot::new(self.rewriter.graph().clone(), &self.inputs));
        self.results.insert(step, snapshot.values.results.clone());
        self.snapshots.truncate(SNAPSHOTS_KEPT - 1);
        self.snapshots.push_front((step, snapshot.clone()));
        snapshot
    }

    /// The program's results at a step, if it has been evaluated and has any.
    pub fn known_results(&self, step: usize) -> Option<&[Tensor]> {
        self.results.get(&step)?.as_deref().ok()
    }

    /// The results that a step is judged against: the last before it, across steps that have none.
    pub fn earlier_results(&self, step: usize) -> Option<&[Tensor]> {
        self.results.get(&step.checked_sub(1)?)?;
        self.results.range(..step).rev().find_map(|(_, results)| results.as_deref().ok())
    }

    pub fn effect(&self, step: usize) -> Effect {
        match self.results.get(&step) {
            Some(Ok(now)) => self.earlier_results(step).map_or(Effect::Unknown, |was| effect_between(was, now)),
            Some(Err(NoValue::Failed(_))) if step > 0 && self.known_results(step - 1).is_some() => Effect::Changed,
            _ => Effect::Unknown,
        }
    }

    fn evaluate(&mut self, step: usize) -> &Results {
        self.results.entry(step).or_insert_with(|| {
            self.rewriter.seek(step);
            let values = Values::new(self.rewriter.graph(), &self.inputs);
            self.latest_cost = values.cost(self.rewriter.graph());
            values.results
        })
    }

    /// Evaluates every step, or spaced ones and then enough between them to corner each difference.
    fn evaluate_all(&mut self) {
        let (first, last) = (self.snapshot(0), self.run.last);
        if first.values.results.is_err() && self.evaluate(last).is_err() {
            return;
        }
        let first_cost = first.values.cost(&first.graph);
        self.latest_cost = first_cost;
        let (mut reached, mut halvings) = (0, 0);
        while reached < last {
            let affordable = EVALUATION_BUDGET / first_cost.max(self.latest_cost / USUAL_GROWTH);
            let from = reached;
            // A small share goes to the very first steps, where an endless rule shows what it does.
            let stride = if from < affordable / 64 { 1 } else { last.div_ceil(affordable.max(8)) };
            reached = last.min(from + stride);
            let mut gaps = vec![(from, reached)];
            while let Some((from, to)) = gaps.pop() {
                let was = self.evaluate(from).clone();
                if *self.evaluate(to) != was && to - from > 1 && halvings < affordable.max(64) {
                    halvings += 1;
                    gaps.extend([(from.midpoint(to), to), (from, from.midpoint(to))]);
                }
            }
        }
        let first_with = |effect| self.results.keys().copied().find(|&step| self.effect(step) == effect);
        (self.run.first_change, self.run.first_rounding) = (first_with(Effect::Changed), first_with(Effect::Rounding));
        if self.results.len() <= last {
            self.run.notes.push(format!(
                "The run is long, so {} of its steps were evaluated. Any other is evaluated when you go to it.",
                self.results.len()
            ));
        }
    }
}

pub fn effect_between(was: &[Tensor], now: &[Tensor]) -> Effect {
    match Change::between(was, now) {
        Change::Same => Effect::Same,
        Change::Rounding => Effect::Rounding,
        _ => Effect::Changed,
    }
}

/// Stops at the first pick that an edit has made impossible.
fn drive(rewriter: &mut Rewriter, rulebook: &Rulebook, by_hand: &ByHand) -> Stop {
    while rewriter.steps().len() < by_hand.after && rewriter.step().is_ok() {}
    for pick in &by_hand.picks {
        if !rulebook.expansions(&pick.rule).any(|id| !rewriter.is_off(id) && rewriter.fire(id, pick.site.into())) {
            break;
        }
    }
    Stop::FixedPoint
}

fn notes(rewriter: &Rewriter) -> Vec<String> {
    const MOST_SHOWN: usize = 3;
    let all = rewriter.notes();
    let shown = all.iter().take(MOST_SHOWN).map(|note| {
        let (rule, set) = (rewriter.rule(note.rule), &rewriter.sets()[note.rule.set].name);
        format!("{} ({set}, line {}) matched, but could not fire: {}.", rule.name, rule.line, note.fault)
    });
    shown.chain((all.len() > MOST_SHOWN).then(|| format!("So did {} more.", all.len() - MOST_SHOWN))).collect()
}
