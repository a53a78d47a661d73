//! What each step of a run did to the program's value.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::numbers::{clipped, lists};
use super::values::{NoValue, Values};
use stepfold_base::budget::Budget;
use stepfold_protocol::rewriting::{Effect, Evaluation, Radix};
use stepfold_rules::Rewriter;
use stepfold_tensor::{Change, Margin, Tensor};

const RADIXES: [Radix; 3] = [Radix::Decimal, Radix::Hex, Radix::Bits];

/// What is kept of a step. Its results are not, since a long run on large tensors would fill the memory.
#[derive(Clone, Default)]
pub struct Record {
    pub effect: Effect,
    /// The step whose results it was judged against.
    pub baseline: Option<usize>,
    /// Whether it changed the answer only together with the rounding of the steps since the baseline.
    pub is_drift: bool,
    previews: Option<Rc<[String; 3]>>,
}

impl Record {
    /// The start of its results.
    pub fn preview(&self, radix: Radix) -> Option<&str> {
        Some(&self.previews.as_ref()?[RADIXES.iter().position(|&other| other == radix)?])
    }
}

/// A step that has results.
struct Answer {
    step: usize,
    results: Vec<Tensor>,
    margins: OnceCell<Vec<Margin>>,
}

/// The run, and the inputs to evaluate it on.
pub struct Subject<'a> {
    pub rewriter: &'a mut Rewriter,
    pub inputs: &'a [Option<Tensor>],
}

/// Every step is evaluated, in order and a few at a time: a later step may undo a change.
#[derive(Default)]
pub struct Effects {
    /// Of the steps from 0 on.
    records: Vec<Record>,
    /// Of later steps that were looked at before their turn.
    early: BTreeMap<usize, Record>,
    /// The last step that had results.
    latest: Option<Rc<Answer>>,
    /// The original, or the last step that changed the answer. Small roundings must not add up to a new one unseen.
    anchor: Option<Rc<Answer>>,
    first_change: Option<usize>,
    first_rounding: Option<usize>,
    /// The step that was evaluated last. The next one computes only what differs from it.
    recent: Option<(usize, Rc<Values>)>,
}

impl Effects {
    pub fn of(&self, step: usize) -> Option<&Record> {
        self.records.get(step).or_else(|| self.early.get(&step))
    }

    pub fn progress(&self) -> Evaluation {
        let Effects { first_change, first_rounding, .. } = *self;
        Evaluation { through: self.records.len().saturating_sub(1), first_change, first_rounding }
    }

    /// For a run in which no step has a value.
    pub fn pass_over(&mut self, last: usize) {
        self.records.resize(last + 1, Record::default());
    }

    /// Moves the subject to the step, and evaluates it there.
    pub fn values_at(&mut self, subject: &mut Subject, step: usize) -> Rc<Values> {
        subject.rewriter.seek(step);
        let values = match self.recent.take() {
            Some((recent_step, values)) if recent_step == step => values,
            recent => {
                let earlier = recent.as_ref().map(|(_, values)| &**values);
                Rc::new(Values::new(subject.rewriter.graph(), subject.inputs, earlier))
            }
        };
        self.recent = Some((step, values.clone()));
        values
    }

    /// Evaluates further steps until `most_work` elements have been computed, and at least one.
    pub fn advance(&mut self, subject: &mut Subject, most_work: u64) {
        let mut budget = Budget::new(most_work);
        while self.records.len() <= subject.rewriter.steps().len() && budget.check().is_ok() {
            let step = self.records.len();
            let values = self.values_at(subject, step);
            let record = self.judge(subject, step, &values);
            budget.charge(values.cost(subject.rewriter.graph()));
            match record.effect {
                Effect::Changed => _ = self.first_change.get_or_insert(step),
                Effect::Rounding => _ = self.first_rounding.get_or_insert(step),
                Effect::Same | Effect::Unknown => {}
            }
            self.early.remove(&step);
            self.records.push(record);
        }
    }

    /// Judges a step before its turn, against the one before it alone.
    pub fn look_ahead(&mut self, subject: &mut Subject, step: usize, [was, now]: [&Values; 2]) {
        if self.of(step).is_none() {
            let earlier = was.results.clone().ok().map(|results| Rc::new(Answer::new(step - 1, results)));
            let mut pair = Effects { anchor: earlier.clone(), latest: earlier, ..Effects::default() };
            self.early.insert(step, pair.judge(subject, step, now));
        }
    }

    fn judge(&mut self, subject: &mut Subject, step: usize, values: &Values) -> Record {
        let baseline = self.latest.as_ref().map(|latest| latest.step);
        let now = match values.results.clone() {
            Ok(results) => Rc::new(Answer::new(step, results)),
            Err(NoValue::Failed(_)) if baseline.is_some_and(|baseline| baseline + 1 == step) => {
                return Record { effect: Effect::Changed, baseline, ..Record::default() };
            }
            Err(_) => return Record::default(),
        };
        let mut record = Record { baseline, ..Record::default() };
        if let (Some(latest), Some(anchor)) = (&self.latest, &self.anchor) {
            record.effect = effect_of(subject.change_between(values, latest, &now));
            if record.effect == Effect::Rounding && subject.change_between(values, anchor, &now) > Change::Rounding {
                record =
                    Record { effect: Effect::Changed, baseline: Some(anchor.step), is_drift: true, previews: None };
            }
        }
        let shared =
            self.records.last().filter(|_| record.effect == Effect::Same).and_then(|last| last.previews.clone());
        let preview = |radix| clipped(&lists(&now.results, radix, 8).join(", "), 80);
        record.previews = shared.or_else(|| Some(Rc::new(RADIXES.map(preview))));
        if matches!(record.effect, Effect::Changed | Effect::Unknown) {
            self.anchor = Some(now.clone());
        }
        self.latest = Some(now);
        record
    }
}

impl Answer {
    fn new(step: usize, results: Vec<Tensor>) -> Answer {
        Answer { step, results, margins: OnceCell::new() }
    }
}

impl Subject<'_> {
    /// `values` may be of any step. The nearer it is, the less is computed.
    fn change_between(&mut self, values: &Values, was: &Answer, now: &Answer) -> Change {
        let margins = |answer: &Answer| {
            let compute = || {
                self.rewriter.seek(answer.step);
                values.margins(self.rewriter.graph())
            };
            answer.margins.get_or_init(compute).clone()
        };
        Change::between(&was.results, &now.results, || [was, now].map(margins))
    }
}

pub fn effect_of(change: Change) -> Effect {
    match change {
        Change::Same => Effect::Same,
        Change::Rounding => Effect::Rounding,
        _ => Effect::Changed,
    }
}
