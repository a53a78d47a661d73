//! Checks a Go rule: it searches for a counterexample, and then asks the solver to find one or rule it out.
//!
//! A rule becomes formulas over its registers and constants. What formulas cannot hold, such as a type or the argument
//! of a helper that has no formula, is split into cases.

mod claim;
mod difference;
mod expressions;
mod helpers;
mod operands;
mod rotations;
mod search;
#[cfg(test)]
mod tests;
mod unknowns;
mod verifier;
mod witness;

use std::collections::BTreeSet;
use std::rc::Rc;

use claim::Claim;
use expressions::NO_CRASH;
use search::{Search, is_input};
use unknowns::{Fixed, Key, Obstacle, Role};

use crate::bits::{Answer, Method, Problem, Word};
use crate::ssa::Target;
use crate::ssa::meaning::{self, Primitive};
use stepfold_base::budget::poll;
use stepfold_base::diagnostic::listed;
use stepfold_base::random::Random;
use stepfold_check::{Counterexample, Discrepancy, Effort, Verdict};
use stepfold_rules::RuleSet;

const MOST_CASES: usize = 1024;
/// A guard such as `isPowerOfTwo(c)` leaves few enough constants to take one by one.
const FEW_CONSTANTS: usize = 130;
/// What the solver may spend before equal words are merged.
const GLANCING_CONFLICTS: u64 = 150;
/// What it may then spend before constants are taken one by one.
const FIRST_CONFLICTS: u64 = 1500;
const OUT_OF_BUDGET: &str = "Not proved: the solver used up its budget.";

struct Prover<'a> {
    set: &'a Rc<RuleSet>,
    index: usize,
    target: Target,
    effort: Effort,
    conflicts_left: u64,
    random: Random,
    /// How often the search saw the rule apply.
    cases: u64,
    can_apply: bool,
    /// Whether some case got past the guards on types, of which only a few are tried.
    has_types: bool,
    methods: BTreeSet<Method>,
    granted: BTreeSet<&'static str>,
    /// The constants that the solver needed to be given one by one.
    hard_constants: BTreeSet<Key>,
    /// Why there is no proof.
    gaps: BTreeSet<String>,
    refutation: Option<Counterexample>,
    unsupported: Option<Verdict>,
}

fn check(set: &Rc<RuleSet>, index: usize, target: Target, effort: Effort) -> Verdict {
    let mut prover = Prover {
        set,
        index,
        target,
        effort,
        conflicts_left: effort.conflicts,
        random: Random::new(0),
        cases: 0,
        can_apply: false,
        has_types: false,
        methods: BTreeSet::new(),
        granted: BTreeSet::new(),
        hard_constants: BTreeSet::new(),
        gaps: BTreeSet::new(),
        refutation: None,
        unsupported: None,
    };
    prover.explore(&Fixed::new(), MOST_CASES, true);
    prover.verdict()
}

impl Prover<'_> {
    fn verdict(self) -> Verdict {
        let granted = self
            .granted
            .iter()
            .map(|sentence| format!("Taken for granted: {}{}", sentence[..1].to_lowercase(), &sentence[1..]));
        if let Some(settled) = self.refutation.map(|found| Verdict::Refuted(Box::new(found))).or(self.unsupported) {
            return settled;
        }
        match (self.can_apply, self.gaps.is_empty()) {
            (false, true) if !self.has_types => Verdict::Unsupported {
                missing: "a type that satisfies the guard".to_owned(),
                reason:
                    "The checker tries only the plain types that each op reads, and its guard holds for none of them."
                        .to_owned(),
            },
            (false, true) if self.granted.contains(NO_CRASH) => Verdict::Vacuous(
                "It never fires: the constants that satisfy its guard would crash Go's compiler.".to_owned(),
            ),
            (false, true) => Verdict::Vacuous(
                "No constants satisfy its guard, on a 64-bit target with stepfold's build settings.".to_owned(),
            ),
            (true, true) => {
                let how = |method: &Method| match method {
                    Method::Algebra => "By algebra: the two sides simplify to one formula.",
                    Method::Exhaustion => "By exhaustion: every value of the bits that matter was tried.",
                    Method::Sat => "By a SAT solver, at full width.",
                };
                let mut methods: Vec<&str> = self.methods.iter().map(how).collect();
                methods.extend(methods.is_empty().then(|| how(&Method::Algebra)));
                Verdict::Proved(methods.into_iter().map(str::to_owned).chain(granted).collect())
            }
            _ if self.cases == 0 => {
                let reason = format!("The search found no case in which the rule fires. {}", listed(&self.gaps, "and"));
                Verdict::Unsupported { missing: "a case that satisfies the guard".to_owned(), reason }
            }
            _ => {
                let tried = "Tried values near zero, near powers of two and near the rule's own numbers, special floats, and random bits.";
                Verdict::Tested {
                    cases: self.cases,
                    notes: [tried.to_owned()].into_iter().chain(self.gaps.iter().cloned()).chain(granted).collect(),
                }
            }
        }
    }

    /// Settles the case `fixed`, in at most `room` smaller cases. A case that is only a sample is not worth proving.
    fn explore(&mut self, fixed: &Fixed, room: usize, may_prove: bool) {
        if poll().is_err()
            || self.unsupported.is_some()
            || self.refutation.as_ref().is_some_and(|found| found.kind != Discrepancy::UpperBits)
        {
            return;
        }
        let set = Rc::clone(self.set);
        let mut claim = Claim::new(&set, &set.rules[self.index], self.target, fixed);
        let lowered = claim.both_sides().and_then(|result| claim.goals(result));
        self.granted.extend(claim.granted.get(NO_CRASH));
        match lowered {
            Ok(goals) => self.settle(claim, &goals, room, may_prove),
            Err(Obstacle::Never) => self.has_types |= !claim.asked_type.get(),
            Err(Obstacle::Unsupported(name, clause)) => self.unsupported = Some(Verdict::unsupported(&name, &clause)),
            Err(Obstacle::Split { key, mut values, mut is_complete }) => {
                if !is_complete && let Some(few) = few_values(&claim, key) {
                    (values, is_complete) = (few, true);
                }
                if values.len() > room {
                    self.random.shuffle(&mut values);
                    values.truncate(room.max(1));
                    is_complete = false;
                }
                if !is_complete {
                    self.gaps.insert("Not proved: its constants go through float arithmetic or a helper without a formula, so they were only sampled.".to_owned());
                }
                self.split(fixed, key, &values, room, may_prove && is_complete);
            }
        }
    }

    fn split(&mut self, fixed: &Fixed, key: Key, values: &[u64], room: usize, may_prove: bool) {
        for &value in values {
            let mut case = fixed.clone();
            case.insert(key, value);
            self.explore(&case, room / values.len(), may_prove);
        }
    }

    fn settle(&mut self, mut claim: Claim, goals: &[(Discrepancy, Word)], room: usize, may_prove: bool) {
        self.has_types = true;
        let mut start = vec![0; claim.unknowns.len()];
        if claim.words.evaluate(&start)[claim.applies] == 0 {
            match Problem::new(&claim.words, claim.applies).solve(&mut self.conflicts_left) {
                Answer::Impossible(_) => return,
                Answer::Possible(point) => start = point,
                Answer::OutOfBudget => {}
            }
        }
        self.can_apply = true;
        self.granted.extend(&claim.granted);
        if may_prove && goals.iter().all(|&(_, goal)| goal == Word::ZERO) {
            self.cases += 1;
            return;
        }
        let samples = (self.effort.samples * room / MOST_CASES).max(12);
        let truths: Vec<Word> = goals.iter().map(|&(_, goal)| goal).collect();
        let (cases, found) = Search::new(&claim, self.random.bits()).run(start.clone(), &truths, samples);
        self.cases += cases;
        for (&(kind, goal), point) in goals.iter().zip(found) {
            if self.refutation.as_ref().is_some_and(|found| found.kind <= kind) {
                return;
            }
            if point.is_some_and(|point| self.refute(&mut claim, point, kind, goal)) {
                return;
            }
            if may_prove && goal != Word::ZERO && self.prove(&mut claim, kind, goal, &start, room) {
                return;
            }
        }
    }

    /// Lets the solver spend at most so much of what is left.
    fn attempt(&mut self, problem: &Problem, conflicts: u64) -> Answer {
        let mut share = conflicts.min(self.conflicts_left);
        self.conflicts_left -= share;
        let answer = problem.solve(&mut share);
        self.conflicts_left += share;
        answer
    }

    /// True if that has settled the whole case.
    fn prove(&mut self, claim: &mut Claim, kind: Discrepancy, goal: Word, start: &[u64], room: usize) -> bool {
        if self.conflicts_left == 0 {
            self.gaps.insert(OUT_OF_BUDGET.to_owned());
            return false;
        }
        // What was hard in one case is hard in its siblings, and trying each anew would use up the budget.
        let known_hard = self.hard_constants.clone();
        if self.split_constant(claim, goal, room, &|key| known_hard.contains(key)) {
            return true;
        }
        let mut problem = Problem::new(&claim.words, goal);
        let mut answer = self.attempt(&problem, GLANCING_CONFLICTS);
        if answer == Answer::OutOfBudget && self.conflicts_left > 0 {
            let points = Search::new(claim, 2).points(start.to_vec());
            let merged = claim.words.merged(claim.applies, goal, &points, &mut self.conflicts_left);
            problem = Problem::new(&claim.words, merged);
            answer = match self.attempt(&problem, FIRST_CONFLICTS) {
                // The solver had its part in the merging.
                Answer::Impossible(_) => Answer::Impossible(Method::Sat),
                other => other,
            };
        }
        if answer == Answer::OutOfBudget && self.conflicts_left > 0 {
            if self.split_constant(claim, goal, room, &|key| matches!(key.1, Role::Constant(_))) {
                return true;
            }
            answer = problem.solve(&mut self.conflicts_left);
        }
        let gap = match answer {
            Answer::Impossible(method) => {
                self.methods.insert(method);
                return false;
            }
            Answer::OutOfBudget => OUT_OF_BUDGET.to_owned(),
            Answer::Possible(point) if claim.words.evaluate(&point)[goal] == 0 => {
                "Not proved: the solver does not model float arithmetic or 128-bit division.".to_owned()
            }
            Answer::Possible(point) => {
                if self.refute(claim, point.clone(), kind, goal)
                    || self.refute_plainly(claim, kind, goal)
                    || self.refute_by_upper_bits(claim, point, kind, goal)
                {
                    return true;
                }
                match claim.open_helper {
                    Some(helper) => {
                        format!("Not proved: it depends on what `{helper}` sees of the rest of the program.")
                    }
                    None => "Not proved: it reads bits above a narrow result, or an address, which Go leaves open."
                        .to_owned(),
                }
            }
        };
        self.gaps.insert(gap);
        false
    }

    /// Settles the case by the values of one of the goal's constants, if one that is wanted has few.
    fn split_constant(&mut self, claim: &Claim, goal: Word, room: usize, is_wanted: &dyn Fn(&Key) -> bool) -> bool {
        let keys = claim.words.support(goal).into_iter().map(|at| claim.unknowns[at].key).filter(is_wanted);
        let mut few = keys.filter_map(|key| Some((key, few_values(claim, key)?)));
        let Some((key, values)) = few.find(|(_, values)| (3..=room * 4).contains(&values.len())) else { return false };
        self.hard_constants.insert(key);
        self.split(claim.fixed, key, &values, room.max(values.len()), true);
        true
    }

    /// Asks for a counterexample in which nothing that a real program cannot choose has a part.
    fn refute_plainly(&mut self, claim: &mut Claim, kind: Discrepancy, goal: Word) -> bool {
        let mut truths = vec![goal];
        for at in (0..claim.unknowns.len()).filter(|&at| !is_input(&claim.unknowns[at])) {
            let variable = claim.words.variable_numbered(at);
            truths.push(claim.words.with(Primitive::Equal, variable, 0));
        }
        let plain = claim.words.all(&truths);
        match Problem::new(&claim.words, plain).solve(&mut self.conflicts_left) {
            Answer::Possible(point) => self.refute(claim, point, kind, plain),
            _ => false,
        }
    }

    /// Has the evaluator leave zeros or ones above each narrow result, in place of the bits that it computes there.
    fn refute_by_upper_bits(&mut self, claim: &mut Claim, point: Vec<u64>, kind: Discrepancy, goal: Word) -> bool {
        let compared = claim.compared();
        let points = [Search::new(claim, 1).shrink(point.clone(), goal), point];
        let mut attempts = points.iter().flat_map(|point| [false, true].map(|ones| (point, Some(ones))));
        let confirm = |(point, upper): (&Vec<u64>, _)| {
            witness::confirm(self.set, self.index, claim, &compared, point, kind, upper)
        };
        let Some(found) = attempts.find_map(confirm) else { return false };
        self.refutation = Some(found);
        true
    }

    fn refute(&mut self, claim: &mut Claim, point: Vec<u64>, kind: Discrepancy, goal: Word) -> bool {
        let compared = claim.compared();
        let mut search = Search::new(claim, 1);
        let mut points = vec![search.shrink(point.clone(), goal), point];
        // Where the first point needs NaN or infinity, or differs by little, another may show a plain difference.
        if claim.unknowns.iter().any(|unknown| matches!(unknown.kind, meaning::MachineType::Float(_))) {
            for _ in 0..12 {
                let found =
                    search.run(vec![0; claim.unknowns.len()], &[goal], self.effort.samples / 12).1.pop().flatten();
                points.extend(found.map(|point| search.shrink(point, goal)));
            }
        }
        let confirmed = points
            .iter()
            .filter_map(|point| witness::confirm(self.set, self.index, claim, &compared, point, kind, None));
        let Some(found) = confirmed.min_by_key(|found| found.kind) else { return false };
        self.refutation = Some(found);
        true
    }
}

/// All the values of a constant that the guards so far allow, if they are few.
fn few_values(claim: &Claim, key: Key) -> Option<Vec<u64>> {
    let at = claim.unknowns.iter().position(|unknown| unknown.key == key)?;
    let bits = claim.unknowns[at].bits;
    let allowed = Problem::new(&claim.words, claim.applies).values_of(at, FEW_CONSTANTS, FIRST_CONFLICTS * 4);
    allowed.or_else(|| (bits <= 7).then(|| (0..1 << bits).collect()))
}
