//! What each step of a rewrite did to the program's value, and so which step first changed the answer.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use stepfold_base::budget::Budget;
use stepfold_ir::Graph;
use stepfold_rules::Rewriter;
use stepfold_tensor::{Change, Margin, Tensor};

pub type Results = Result<Vec<Tensor>, NoValue>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoValue {
    /// An input is missing, or an op is one that the engine cannot run.
    Unknown(String),
    /// An op refused its operands.
    Failed(String),
}

impl fmt::Display for NoValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (NoValue::Unknown(reason) | NoValue::Failed(reason)) = self;
        f.write_str(reason)
    }
}

/// What a program computes at one step, in any language.
pub trait Evaluated {
    /// A short form of the results, which is kept for every step.
    type Preview: Default + Clone;

    /// What `earlier` has computed, for another step of the same run, is not computed again.
    fn evaluate(graph: &Graph, inputs: &[Option<Tensor>], earlier: Option<&Self>) -> Self;

    fn results(&self) -> &Results;

    /// How far rounding may have moved each result of `graph`, which may be any step of the same run.
    fn margins(&self, graph: &Graph) -> Vec<Margin>;

    /// Roughly the work that these values and their margins took, in elements.
    fn cost(&self, graph: &Graph) -> u64;

    fn preview(results: &[Tensor]) -> Self::Preview;
}

/// What is kept of a step. Its results are not, since a long run on large tensors would fill the memory.
#[derive(Clone, Default)]
pub struct Record<Preview> {
    /// `None` if either side has no value. A step that makes the program fail changes its value.
    pub change: Option<Change>,
    /// The step whose results it was judged against.
    pub baseline: Option<usize>,
    /// Whether it changed the answer only together with the rounding of the steps since the baseline.
    pub is_drift: bool,
    pub preview: Option<Rc<Preview>>,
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
pub struct Effects<V: Evaluated> {
    /// Of the steps from 0 on.
    records: Vec<Record<V::Preview>>,
    /// Of later steps that were looked at before their turn.
    early: BTreeMap<usize, Record<V::Preview>>,
    /// The last step that had results.
    latest: Option<Rc<Answer>>,
    /// The original, or the last step that changed the answer. Small roundings must not add up to a new one unseen.
    anchor: Option<Rc<Answer>>,
    pub first_change: Option<usize>,
    pub first_rounding: Option<usize>,
    /// The step that was evaluated last. The next one computes only what differs from it.
    recent: Option<(usize, Rc<V>)>,
}

impl<V: Evaluated> Default for Effects<V> {
    fn default() -> Self {
        Effects {
            records: Vec::new(),
            early: BTreeMap::new(),
            latest: None,
            anchor: None,
            first_change: None,
            first_rounding: None,
            recent: None,
        }
    }
}

impl<V: Evaluated> Effects<V> {
    /// Every step up to this one has been evaluated.
    pub fn through(&self) -> usize {
        self.records.len().saturating_sub(1)
    }

    pub fn of(&self, step: usize) -> Option<&Record<V::Preview>> {
        self.records.get(step).or_else(|| self.early.get(&step))
    }

    /// For a run in which no step has a value.
    pub fn pass_over(&mut self, last: usize) {
        self.records.resize(last + 1, Record::default());
    }

    /// Moves the subject to the step, and evaluates it there.
    pub fn values_at(&mut self, subject: &mut Subject, step: usize) -> Rc<V> {
        subject.rewriter.seek(step);
        let values = match self.recent.take() {
            Some((recent_step, values)) if recent_step == step => values,
            recent => {
                let earlier = recent.as_ref().map(|(_, values)| &**values);
                Rc::new(V::evaluate(subject.rewriter.graph(), subject.inputs, earlier))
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
            match record.change {
                None | Some(Change::Same) => {}
                Some(Change::Rounding) => _ = self.first_rounding.get_or_insert(step),
                Some(_) => _ = self.first_change.get_or_insert(step),
            }
            self.early.remove(&step);
            self.records.push(record);
        }
    }

    /// Judges a step before its turn, against the one before it alone.
    pub fn look_ahead(&mut self, subject: &mut Subject, step: usize, [was, now]: [&V; 2]) {
        if self.of(step).is_none() {
            let earlier = was.results().clone().ok().map(|results| Rc::new(Answer::new(step - 1, results)));
            let mut pair = Self { anchor: earlier.clone(), latest: earlier, ..Effects::default() };
            self.early.insert(step, pair.judge(subject, step, now));
        }
    }

    fn judge(&mut self, subject: &mut Subject, step: usize, values: &V) -> Record<V::Preview> {
        let baseline = self.latest.as_ref().map(|latest| latest.step);
        let now = match values.results().clone() {
            Ok(results) => Rc::new(Answer::new(step, results)),
            Err(NoValue::Failed(_)) if baseline.is_some_and(|baseline| baseline + 1 == step) => {
                return Record { change: Some(Change::Value), baseline, ..Record::default() };
            }
            Err(_) => return Record::default(),
        };
        let mut record = Record { baseline, ..Record::default() };
        if let (Some(latest), Some(anchor)) = (&self.latest, &self.anchor) {
            record.change = Some(subject.change_between(values, latest, &now));
            if record.change == Some(Change::Rounding)
                && subject.change_between(values, anchor, &now) > Change::Rounding
            {
                record =
                    Record { change: Some(Change::Value), baseline: Some(anchor.step), is_drift: true, preview: None };
            }
        }
        let shared =
            self.records.last().filter(|_| record.change == Some(Change::Same)).and_then(|last| last.preview.clone());
        record.preview = shared.or_else(|| Some(Rc::new(V::preview(&now.results))));
        if !matches!(record.change, Some(Change::Same | Change::Rounding)) {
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
    fn change_between(&mut self, values: &impl Evaluated, was: &Answer, now: &Answer) -> Change {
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
