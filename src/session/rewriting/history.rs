//! A finished run, and the program at any of its steps.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use super::graph_site;
use super::rulebook::Rulebook;
use super::snapshot::Snapshot;
use super::values::Values;
use super::view::numbers::Previews;
use stepfold_check::effects::{Effects, Record, Subject};
use stepfold_formats::expression::Writer;
use stepfold_ir::Graph;
use stepfold_protocol::rewriting::{ByHand, Cost, Effect, Evaluation, RuleKey, RunSummary};
use stepfold_rules::{Rewriter, Stop};
use stepfold_tensor::{Change, Tensor};

/// Elements that opening a session may compute. The steps past that wait for [`History::evaluate_further`].
const OPENING_BUDGET: u64 = 4_000_000;
/// The same for each further slice, which a keystroke may have to wait for.
const SLICE_BUDGET: u64 = 1_000_000;
const SNAPSHOTS_KEPT: usize = 3;

pub struct History {
    pub rewriter: Rewriter,
    pub rulebook: Rulebook,
    pub inputs: Vec<Option<Tensor>>,
    pub run: RunSummary,
    /// For a program that was typed as an expression.
    pub writer: Option<Writer>,
    costs: HashMap<usize, u64>,
    effects: Effects<Values>,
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
        rulebook.switch_off(off, &mut rewriter);
        let stop = match by_hand {
            Some(by_hand) => drive(&mut rewriter, &rulebook, by_hand),
            None => rewriter.run(),
        };
        let run = RunSummary {
            last: rewriter.steps().len(),
            stop: if by_hand.is_some() { "Pick the rule to fire next.".to_owned() } else { rewriter.explain(stop) },
            cycle_since: if let Stop::Cycle { since } = stop { Some(since) } else { None },
            is_settled: stop == Stop::FixedPoint,
            notes: notes(&rewriter),
            ..RunSummary::default()
        };
        let mut history = History {
            rewriter,
            rulebook,
            inputs,
            run,
            writer: None,
            costs: HashMap::new(),
            effects: Effects::default(),
            snapshots: VecDeque::new(),
        };
        if [0, usize::MAX].into_iter().all(|step| history.snapshot(step).values.results.is_err()) {
            history.effects.pass_over(history.run.last);
        }
        history.evaluate(OPENING_BUDGET);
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
        let values = self.effects.values_at(&mut Subject { rewriter: &mut self.rewriter, inputs: &self.inputs }, step);
        let snapshot = Rc::new(Snapshot::with_values(self.rewriter.graph().clone(), values));
        self.snapshots.truncate(SNAPSHOTS_KEPT - 1);
        self.snapshots.push_front((step, snapshot.clone()));
        snapshot
    }

    pub fn cost(&mut self, step: usize) -> Cost {
        let [before, after] = [step.saturating_sub(1), step].map(|step| {
            *self.costs.entry(step).or_insert_with(|| {
                self.rewriter.seek(step);
                crate::languages::cost(self.rewriter.graph())
            })
        });
        Cost { before, after }
    }

    pub fn expression(&mut self, step: usize) -> Option<String> {
        let writer = self.writer.as_ref()?;
        self.rewriter.seek(step);
        writer.write(self.rewriter.graph())
    }

    /// `None` for a step that has not been evaluated yet.
    pub fn record(&self, step: usize) -> Option<&Record<Previews>> {
        self.effects.of(step)
    }

    pub fn effect(&self, step: usize) -> Effect {
        self.record(step).and_then(|record| record.change).map_or(Effect::Unknown, effect_of)
    }

    /// Evaluates the step now if its turn has not come.
    pub fn record_now(&mut self, step: usize) -> Record<Previews> {
        if self.record(step).is_none() {
            let (before, after) = (self.snapshot(step - 1), self.snapshot(step));
            let mut subject = Subject { rewriter: &mut self.rewriter, inputs: &self.inputs };
            self.effects.look_ahead(&mut subject, step, [&before.values, &after.values]);
        }
        self.record(step).cloned().unwrap_or_default()
    }

    pub fn evaluate_further(&mut self) {
        self.evaluate(SLICE_BUDGET);
    }

    fn evaluate(&mut self, budget: u64) {
        self.effects.advance(&mut Subject { rewriter: &mut self.rewriter, inputs: &self.inputs }, budget);
        let Effects { first_change, first_rounding, .. } = self.effects;
        self.run.evaluation = Evaluation { through: self.effects.through(), first_change, first_rounding };
    }
}

pub fn effect_of(change: Change) -> Effect {
    match change {
        Change::Same => Effect::Same,
        Change::Rounding => Effect::Rounding,
        _ => Effect::Changed,
    }
}

/// Stops at the first pick that an edit has made impossible.
fn drive(rewriter: &mut Rewriter, rulebook: &Rulebook, by_hand: &ByHand) -> Stop {
    while rewriter.steps().len() < by_hand.after && rewriter.step().is_ok() {}
    for pick in &by_hand.picks {
        if !rulebook.expansions(&pick.rule).any(|id| !rewriter.is_off(id) && rewriter.fire(id, graph_site(pick.site))) {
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
