//! Checks a tensor rule: it makes up programs that the rule fires on, and runs them before and after.
//!
//! Guards can be anything, so the search climbs: it keeps the choices that got furthest, and changes a few.

mod elements;
mod exhaust;
mod instance;
mod integers;
mod judge;
mod leaves;
mod plans;
mod reals;
mod roles;
mod sizes;
mod subject;
mod tape;
#[cfg(test)]
mod tests;
mod trial;
mod vacuity;
mod verifier;

use std::collections::BTreeSet;
use std::rc::Rc;

use elements::ValuePool;
use judge::{Excuse, Outcome};
use subject::Subject;
use tape::{Choices, Tape};
use trial::{Failure, Harness, Refusal, Trial};

use super::{Cost, Discrepancy, Effort, Verdict, mentions};
use stepfold_base::budget::poll;
use stepfold_base::diagnostic::counted;
use stepfold_base::random::Random;
use stepfold_ir::structural;
use stepfold_rules::{Fault, RuleSet, Value};
use stepfold_tensor::DType;

const INPUTS_PER_PROGRAM: usize = 6;
/// One of each kind. An early program that the rule fires on is tried in each, so that a short search misses none.
const FIRST_DTYPES: [DType; 7] = {
    use DType::*;
    [Float32, Int32, Complex64, UInt8, Bool, Float16, Int64]
};
/// How many programs may be made for each one that the rule is to fire on.
const ATTEMPTS: usize = 8;
/// The same, until the rule has fired once.
const PATIENCE: usize = 30;
/// For so many programs, one is tried again with a long axis.
const PROGRAMS_PER_LONG_ONE: usize = 50;

#[derive(Default)]
struct Tally {
    fired: Vec<Rc<Trial>>,
    cases: u64,
    /// The nearest miss, with the number of tests that it passed.
    nearest: Option<(usize, Choices)>,
    misses: usize,
    fault: Option<Fault>,
    /// The gravest for each excuse, and for none.
    failures: Vec<Failure>,
}

type FailingCase = (Choices, Vec<Vec<elements::Code>>);

/// What the search of one rule leaves for that of its next alternative, or of a mended form.
#[derive(Clone, Default)]
pub struct SearchHints {
    /// What breaks without each assumption.
    pub costs: Vec<Cost>,
    /// The programs and inputs on which it was refuted.
    failing_cases: Vec<FailingCase>,
}

fn check(set: &Rc<RuleSet>, index: usize, effort: Effort, hints: &mut SearchHints) -> Verdict {
    let rule = &set.rules[index];
    for apply in
        mentions::ops(rule).into_iter().filter(|apply| !["_", "Results", structural::RESULT].contains(&&*apply.op))
    {
        match stepfold_dialects::find(&apply.op) {
            None => return Verdict::unsupported(&apply.op, "is an op that stepfold does not know"),
            Some(op) if op.control().is_some() => {
                return Verdict::unsupported(op.name, "runs other code, which the checker does not make up");
            }
            Some(_) => {}
        }
    }
    let harness = Harness { set, index, subject: Subject::new(set, rule) };
    if let Some(verdict) = vacuity::prove(&harness.subject) {
        return verdict;
    }
    let mut tally = search(&harness, effort, &hints.failing_cases);
    let mut refutation = None;
    for failure in std::mem::take(&mut tally.failures) {
        match failure.finding.excuse {
            None => {
                hints.failing_cases.push((failure.trial.choices.clone(), failure.codes.clone()));
                let failure = harness.shrink(failure);
                refutation = Some(Verdict::Refuted(Box::new(harness.example_of(&failure))));
                hints.failing_cases.push((failure.trial.choices.clone(), failure.codes));
            }
            Some(Excuse::Shows(assumption))
                if effort.mends && hints.costs.iter().all(|cost| cost.assumption != assumption) =>
            {
                hints.costs.push(Cost { assumption, example: harness.example_of(&harness.shrink(failure)) });
            }
            Some(_) => {}
        }
    }
    let dtypes = |trial: &Rc<Trial>| trial.instance.inputs.iter().map(|input| input.ty.0).collect();
    let seen: Vec<Vec<DType>> = tally.fired.iter().map(dtypes).collect();
    refutation.or_else(|| exhaust::prove(&harness, &seen)).unwrap_or_else(|| tally.verdict(&rule.pattern.op))
}

fn search(harness: &Harness, effort: Effort, failing_cases: &[FailingCase]) -> Tally {
    let (mut tally, mut random, mut seen) = (Tally::default(), Random::new(0), BTreeSet::new());
    // A guard on the dtype may only move the fault to another, where the same numbers show it again.
    for (choices, codes) in failing_cases {
        for choices in
            [choices.clone()].into_iter().chain(FIRST_DTYPES.map(|dtype| sizes::with_dtype(choices.clone(), dtype)))
        {
            if let Ok(trial) = harness.fire(Tape::new(choices, None), None) {
                tally.try_codes(harness, &Rc::new(trial), codes.clone());
            }
        }
    }
    let mut planned: Vec<Choices> = failing_cases.iter().take(2).flat_map(|(choices, _)| variations(choices)).collect();
    for literal in mentions::literals(harness.subject.rule) {
        if let Value::DType(dtype) = *literal
            && dtype.bits() <= 8
        {
            planned.extend(vec![sizes::with_dtype(Choices::new(), dtype); 4]);
        }
    }
    let mut is_varied = false;
    let mut last_attempt = (PATIENCE * effort.programs).clamp(600, 4000);
    for attempt in 0.. {
        if attempt >= last_attempt || tally.fired.len() >= effort.programs || tally.is_settled() || poll().is_err() {
            break;
        }
        let mut choices = match &tally.nearest {
            _ if random.one_in(3) => Choices::new(),
            // Of two programs the one with more elements, which has more room to go wrong.
            _ if !tally.fired.is_empty() => {
                let pair = [0; 2].map(|_| random.pick(&tally.fired));
                pair[usize::from(pair[1].result_len() > pair[0].result_len())].choices.clone()
            }
            Some((_, choices)) => choices.clone(),
            None => Choices::new(),
        };
        let odds = 2 + random.below(choices.len().max(1));
        choices.retain(|_, _| !random.one_in(odds));
        let is_telling = |trial: &&Rc<Trial>| trial.lengths().iter().any(|&length| length > 1);
        if !is_varied && let Some(trial) = tally.fired.last().filter(is_telling) {
            planned.splice(..0, variations(&trial.choices));
            is_varied = true;
        }
        let choices = planned.pop().unwrap_or(choices);
        match harness.fire(Tape::new(choices, Some(&mut random)), None) {
            Ok(trial) if seen.insert(trial.choices.clone()) => {
                if tally.fired.is_empty() {
                    last_attempt = attempt + ATTEMPTS * effort.programs;
                }
                tally.try_inputs(harness, Rc::new(trial), &mut random);
            }
            Err(Refusal::Missed { choices, passed, fault }) => {
                tally.misses += 1;
                tally.fault = tally.fault.or(fault.filter(|fault| !matches!(fault, Fault::Unknown(_))));
                if tally.nearest.as_ref().is_none_or(|(best, _)| passed >= *best) {
                    tally.nearest = Some((passed, choices));
                }
            }
            Ok(_) | Err(Refusal::Invalid) => {}
        }
    }
    tally.try_casts(harness, effort, &mut random);
    if !harness.subject.is_pointwise() {
        tally.try_cubes(harness, effort, &mut random);
        tally.try_empty_axes(harness, effort, &mut random);
        tally.try_long_axes(harness, effort, &mut random);
    }
    tally
}

/// A program in each kind of dtype, with an empty axis and with one of size 1, the first to try last.
fn variations(choices: &Choices) -> Vec<Choices> {
    let emptied = [2, 1, 0].map(|axis| sizes::with_empty_axis(choices.clone(), axis));
    let thinned = [2, 1, 0].map(|axis| sizes::with_unit_axis(choices.clone(), axis));
    let retyped = FIRST_DTYPES.into_iter().rev().map(|dtype| sizes::with_dtype(choices.clone(), dtype));
    thinned.into_iter().chain(emptied).chain(retyped).chain([choices.clone()]).collect()
}

impl Tally {
    fn is_settled(&self) -> bool {
        self.failures.iter().any(|failure| failure.finding.excuse.is_none() && failure.finding.kind.is_grave())
    }

    /// A cast may go wrong between just two kinds of dtype, which chance seldom pairs.
    fn try_casts(&mut self, harness: &Harness, effort: Effort, random: &mut Random) {
        let Some(first) = self.fired.first() else { return };
        let vector = sizes::with_shape(first.choices.clone(), &[5]);
        let pairs = FIRST_DTYPES.into_iter().flat_map(|from| FIRST_DTYPES.map(|to| (from, to)));
        for (from, to) in pairs.take(effort.programs / 2) {
            let Some(choices) = sizes::with_cast_to(sizes::with_dtype(vector.clone(), from), to) else { return };
            if !self.is_settled()
                && let Ok(trial) = harness.fire(Tape::new(choices, None), None)
            {
                self.try_inputs(harness, Rc::new(trial), random);
            }
        }
    }

    /// In a cube any mix-up of axes keeps the shape, and so gets past the guards on shapes.
    fn try_cubes(&mut self, harness: &Harness, effort: Effort, random: &mut Random) {
        let wanted = self.fired.len() + effort.programs / 8;
        for _ in 0..if harness.subject.ranks.is_empty() { effort.programs } else { 0 } {
            if self.is_settled() || self.fired.len() >= wanted {
                return;
            }
            let choices = sizes::with_dtype(sizes::with_shape(Choices::new(), &[2, 2, 2]), DType::Float32);
            if let Ok(trial) = harness.fire(Tape::new(choices, Some(random)), None) {
                self.try_inputs(harness, Rc::new(trial), random);
            }
        }
    }

    /// Gives a few of the programs that the rule fired on an empty axis.
    fn try_empty_axes(&mut self, harness: &Harness, effort: Effort, random: &mut Random) {
        let wanted = 4 * effort.programs.div_ceil(PROGRAMS_PER_LONG_ONE);
        let small = self.fired.iter().filter(|trial| matches!(trial.rank(), Some(1..=3)));
        let emptied = small.take(wanted).map(|trial| sizes::with_empty_axis(trial.choices.clone(), 0));
        for choices in Vec::from_iter(emptied) {
            if !self.is_settled()
                && let Ok(trial) = harness.fire(Tape::new(choices, None), None)
            {
                self.try_inputs(harness, Rc::new(trial), random);
            }
        }
    }

    /// Gives a few of them an axis so long that a narrow index or count overflows.
    fn try_long_axes(&mut self, harness: &Harness, effort: Effort, random: &mut Random) {
        let lengthen = |trial: &Trial, longest| {
            let longer = sizes::with_long_axis(&trial.choices, longest);
            Vec::from_iter(longer.filter_map(|choices| harness.fire(Tape::new(choices, None), None).ok()))
        };
        let mut vectors: Vec<Rc<Trial>> = self.fired.iter().filter(|trial| trial.rank() == Some(1)).cloned().collect();
        // An op may have been told to fold no axis, and then it counts nothing.
        vectors.sort_by_key(|trial| (!trial.shrinks(), !trial.is_static()));
        for (at, short) in vectors.iter().take(1 + effort.programs / PROGRAMS_PER_LONG_ONE).enumerate() {
            let longest = if at < 2 { harness.subject.longest_axis() } else { sizes::MOST_OF_A_LEAF };
            for trial in lengthen(short, longest).into_iter().map(Rc::new) {
                let lengths = trial.lengths();
                if self.is_settled() {
                    return;
                }
                ValuePool::extremes(&lengths).into_iter().for_each(|codes| self.try_codes(harness, &trial, codes));
                if lengths.iter().all(|&length| length <= sizes::MOST_OF_A_LEAF && !length.is_power_of_two()) {
                    self.try_inputs(harness, trial, random);
                }
            }
        }
    }

    fn try_inputs(&mut self, harness: &Harness, trial: Rc<Trial>, random: &mut Random) {
        let lengths = trial.lengths();
        for round in 0..if lengths.iter().sum::<usize>() == 0 { 1 } else { INPUTS_PER_PROGRAM } {
            let codes = harness.subject.pool.draw(&lengths, self.fired.len() * INPUTS_PER_PROGRAM + round, random);
            self.try_codes(harness, &trial, codes);
        }
        self.fired.push(trial);
    }

    fn try_codes(&mut self, harness: &Harness, trial: &Rc<Trial>, codes: Vec<Vec<elements::Code>>) {
        let finding = match harness.run(trial, &codes) {
            Outcome::Undefined => return,
            Outcome::Same => None,
            Outcome::Differs(finding) => Some(finding),
        };
        self.cases += u64::from(finding.is_none_or(|finding| finding.excuse.is_none()));
        let Some(finding) = finding else { return };
        let rival = |other: &Failure| other.finding.excuse == finding.excuse;
        let rank = |kind: Discrepancy| kind.max(Discrepancy::Value);
        if self.failures.iter().filter(|other| rival(other)).all(|other| rank(finding.kind) < rank(other.finding.kind))
        {
            self.failures.retain(|other| !rival(other));
            self.failures.push(Failure { trial: Rc::clone(trial), codes, finding });
        }
    }

    fn verdict(&self, op: &str) -> Verdict {
        match &self.fault {
            _ if self.cases > 0 => {}
            Some(fault) => {
                return Verdict::unsupported(
                    op,
                    &format!("could not be rewritten, because the rule is faulty: {fault}"),
                );
            }
            None if !self.fired.is_empty() => {
                return Verdict::unsupported(op, "gave no value on any input that the search made");
            }
            None if self.misses == 0 => {
                return Verdict::unsupported(op, "accepted no operands that the search made for this pattern");
            }
            None => {
                let tried = counted(self.misses, "program");
                return Verdict::Unsupported {
                    missing: "a guard for which no case was found".to_owned(),
                    reason: format!(
                        "No case was found: its guard held on none of {tried} that fit its pattern. The search makes \
                         only small tensors, so the rule may still fire on others, and nothing is known of it there."
                    ),
                };
            }
        }
        let tried = "Tried ties, signed zeros, NaN, infinities, subnormals, saturating and overflowing values and random ones, \
                     over the dtypes, ranks, axes, attributes, empty and size-one axes and broadcasts that it admits.";
        Verdict::Tested { cases: self.cases, notes: vec![tried.to_owned()] }
    }
}
