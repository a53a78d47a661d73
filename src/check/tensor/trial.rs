//! One program with the rule fired on it, and shrinking it together with its inputs.

use std::rc::Rc;

use super::elements::Code;
use super::instance::{self, Argument, Chosen, Instance};
use super::judge::{Finding, Outcome, judge};
use super::sizes::{self, StaticType};
use super::subject::Subject;
use super::tape::{Choices, Tape};
use crate::{Counterexample, Given};
use stepfold_base::diagnostic::{Diagnostic, listed};
use stepfold_base::random::Random;
use stepfold_exec::eval;
use stepfold_ir::Graph;
use stepfold_rules::{Fault, Rewriter, RuleId, RuleSet, Site, Value};
use stepfold_tensor::{Tensor, shape};

/// How many new inputs a plainer program gets in which to fail as well.
const REDRAWS: usize = 24;
/// How many runs of a small program shrinking may make.
const SHRINKING_RUNS: usize = 2500;

const SMALL_SHAPES: [&[usize]; 7] = [&[], &[1], &[2], &[3], &[2, 1], &[1, 2], &[2, 2]];

pub struct Trial {
    pub choices: Choices,
    pub instance: Instance,
    /// Or why the result that the rule asks for has no valid shape.
    pub after: Result<Graph, String>,
}

pub enum Refusal {
    /// The choices make no valid program.
    Invalid,
    /// The rule passed so many of its tests and guards.
    Missed { choices: Choices, passed: usize, fault: Option<Fault> },
}

pub struct Harness<'a> {
    pub set: &'a Rc<RuleSet>,
    pub index: usize,
    pub subject: Subject<'a>,
}

pub struct Failure {
    pub trial: Rc<Trial>,
    pub codes: Vec<Vec<Code>>,
    pub finding: Finding,
}

impl Trial {
    /// How many elements the result is known to have, up to the few that tell them apart.
    pub fn result_len(&self) -> usize {
        let sizes = self.instance.program[self.instance.root].ty.as_tensor().and_then(|ty| ty.shape());
        sizes.map_or(2, |sizes| shape::len(&sizes).min(3))
    }

    /// That of the first input.
    pub fn rank(&self) -> Option<usize> {
        self.instance.inputs.first().map(|input| input.ty.1.len())
    }

    /// Whether the result is known to have fewer axes or elements than the first input.
    pub fn shrinks(&self) -> bool {
        let result = self.instance.program[self.instance.root].ty.as_tensor().and_then(|ty| ty.shape());
        let is_smaller = |(result, input): (Vec<usize>, &Argument)| {
            result.len() < input.ty.1.len() || shape::len(&result) < shape::len(&input.ty.1)
        };
        result.zip(self.instance.inputs.first()).is_some_and(is_smaller)
    }

    pub fn is_static(&self) -> bool {
        let is_known = |input: &Argument| self.instance.program[input.id].ty.as_tensor()?.shape();
        self.instance.inputs.iter().all(|input| is_known(input).is_some())
    }

    /// What one run counts for. Only the longest axes count for more than 1.
    fn cost(&self) -> usize {
        1 + self.lengths().iter().sum::<usize>() / 2048 * 8
    }

    pub fn lengths(&self) -> Vec<usize> {
        self.instance
            .inputs
            .iter()
            .map(|input| if input.fixed.is_some() { 0 } else { shape::len(&input.ty.1) })
            .collect()
    }
}

impl Harness<'_> {
    pub fn fire(&self, mut tape: Tape, base: Option<StaticType>) -> Result<Trial, Refusal> {
        let instance = instance::make(&self.subject, &mut tape, base).ok_or(Refusal::Invalid)?;
        let mut rewriter = Rewriter::new(instance.program.clone(), vec![Rc::clone(self.set)]);
        let (rule, site, choices) = (RuleId { set: 0, index: self.index }, Site::Node(instance.root), tape.finish());
        if rewriter.fire(rule, site) {
            // With its operands swapped, a match would leave a counterexample's names wrong.
            let is_swapped = |pair| matches!(pair, (&Value::Node(meant), &Value::Node(found)) if meant != found);
            if instance.meant.iter().zip(&rewriter.steps()[0].values).any(is_swapped) {
                return Err(Refusal::Invalid);
            }
            return Ok(Trial { choices, instance, after: Ok(rewriter.graph().clone()) });
        }
        match rewriter.shortfall(rule, site).ok_or(Refusal::Invalid)? {
            (_, Some(Fault::Misshapen(clause))) => Ok(Trial { choices, instance, after: Err(clause) }),
            (passed, fault) => Err(Refusal::Missed { choices, passed, fault }),
        }
    }

    /// Codes that are missing stand for 0.
    fn inputs(&self, trial: &Trial, codes: &[Vec<Code>]) -> Option<Vec<Tensor>> {
        let input = |(at, Argument { ty: (dtype, sizes), fixed, .. }): (usize, &Argument)| {
            let code = |place| codes.get(at).and_then(|own| own.get(place)).copied().unwrap_or_default();
            fixed.clone().or_else(|| self.subject.pool.tensor(*dtype, sizes, &code))
        };
        trial.instance.inputs.iter().enumerate().map(input).collect()
    }

    pub fn run(&self, trial: &Trial, codes: &[Vec<Code>]) -> Outcome {
        self.inputs(trial, codes).map_or(Outcome::Undefined, |inputs| self.run_on(trial, &inputs))
    }

    pub fn run_on(&self, trial: &Trial, inputs: &[Tensor]) -> Outcome {
        judge(&trial.instance.program, trial.after.as_ref().ok(), inputs, &self.subject.rule.assumes)
    }

    /// The failure on another program, with the same inputs, the same numbers in other places, or new ones.
    fn moved(&self, failure: &Failure, tape: Tape, random: &mut Random, runs_left: &mut usize) -> Option<Failure> {
        let trial = self.fire(tape, None).ok()?;
        let mut culprits = failure.codes.concat();
        culprits.sort_unstable();
        culprits.dedup();
        let lengths = trial.lengths();
        let redrawn = (0..REDRAWS).map(|round| match round % 2 {
            0 if !culprits.is_empty() => {
                lengths.iter().map(|&length| (0..length).map(|_| random.pick(&culprits)).collect()).collect()
            }
            _ => self.subject.pool.draw(&lengths, round / 2, random),
        });
        let (finding, codes) = std::iter::once(failure.codes.clone()).chain(redrawn).find_map(|codes| {
            *runs_left = runs_left.checked_sub(trial.cost())?;
            Some((self.fails_like(&trial, &codes, failure.finding)?, codes))
        })?;
        Some(Failure { trial: Rc::new(trial), codes, finding })
    }

    fn fails_like(&self, trial: &Trial, codes: &[Vec<Code>], wanted: Finding) -> Option<Finding> {
        let Outcome::Differs(found) = self.run(trial, codes) else { return None };
        (found.excuse == wanted.excuse && found.kind <= wanted.kind).then_some(found)
    }

    fn shrink_program(&self, mut failure: Failure) -> Failure {
        let (mut random, mut rechosen, mut runs_left) = (Random::new(0), Random::new(1), SHRINKING_RUNS);
        // A lower rank seldom suits the old axes, so those are also chosen anew.
        let smaller =
            SMALL_SHAPES.iter().flat_map(|sizes| [0, 1, 2].map(|round| (sizes, round))).find_map(|(sizes, round)| {
                let mut choices = failure.trial.choices.clone();
                choices.retain(|key, _| round == 0 || key.1 == "dtype");
                let tape = Tape::new(sizes::with_shape(choices, sizes), Some(&mut rechosen).filter(|_| round == 2));
                self.moved(&failure, tape, &mut random, &mut runs_left)
            });
        failure = smaller.unwrap_or(failure);
        while let Some(flatter) = sizes::with_an_axis_less(&failure.trial.choices).into_iter().find_map(|choices| {
            [choices.clone(), sizes::of_types(choices)]
                .into_iter()
                .find_map(|choices| self.moved(&failure, Tape::new(choices, None), &mut random, &mut runs_left))
        }) {
            failure = flatter;
        }
        for _ in 0..3 {
            let start = Rc::clone(&failure.trial);
            // The choices about the whole program, such as its rank, come last on the tape and help the most.
            for key in start.choices.keys().rev() {
                let plainer =
                    (0..failure.trial.choices.get(key).map_or(0, |&chosen| chosen.min(3))).find_map(|option| {
                        let mut choices = failure.trial.choices.clone();
                        choices.insert(*key, option);
                        self.moved(&failure, Tape::new(choices, None), &mut random, &mut runs_left)
                    });
                failure = plainer.unwrap_or(failure);
            }
            if start.choices == failure.trial.choices {
                break;
            }
        }
        failure
    }

    /// The plainest program and inputs that still fail as gravely.
    pub fn shrink(&self, failure: Failure) -> Failure {
        // With all else made 0, the numbers that matter are few enough to meet again in a smaller program.
        let failure = self.shrink_program(self.shrink_inputs(failure, &[1]));
        self.shrink_inputs(failure, &[3, self.subject.pool.len(), self.subject.pool.len()])
    }

    /// Each round tries the plainest codes, up to its reach, in every place.
    fn shrink_inputs(&self, Failure { trial, mut codes, mut finding }: Failure, reaches: &[usize]) -> Failure {
        codes.iter_mut().zip(trial.lengths()).for_each(|(own, length)| own.truncate(length));
        let places: Vec<_> = codes
            .iter()
            .enumerate()
            .flat_map(|(at, own)| (0..2 * own.len()).map(move |n| (at, n / 2, n % 2)))
            .collect();
        let mut runs_left = SHRINKING_RUNS / trial.cost();
        for &reach in reaches {
            for &(at, place, part) in &places {
                let kept = codes[at][place][part];
                let plainer = (0..kept.min(reach).min(runs_left)).find_map(|code| {
                    (codes[at][place][part], runs_left) = (code, runs_left.saturating_sub(1));
                    Some((code, self.fails_like(&trial, &codes, finding)?))
                });
                (codes[at][place][part], finding) = plainer.unwrap_or((kept, finding));
            }
        }
        Failure { trial, codes, finding }
    }

    pub fn example_of(&self, Failure { trial, codes, finding }: &Failure) -> Counterexample {
        self.counterexample(trial, self.inputs(trial, codes).unwrap_or_default(), *finding)
    }

    pub fn counterexample(&self, trial: &Trial, inputs: Vec<Tensor>, finding: Finding) -> Counterexample {
        let before = eval::run(&trial.instance.program, &inputs);
        let after = match &trial.after {
            Ok(graph) => eval::run(graph, &inputs),
            Err(clause) => Err(Diagnostic::new(format!("{clause}.")).into()),
        };
        let types = |results: &Result<Vec<Tensor>, _>| results.iter().flatten().map(Tensor::ty).collect::<Vec<_>>();
        let show_types = types(&before) != types(&after);
        let shown = |tensor: &Tensor| {
            if show_types { format!("{} ({})", in_brief(tensor), tensor.ty()) } else { in_brief(tensor) }
        };
        let [before, after] = [before, after].map(|results| match results {
            Ok(tensors) => tensors.iter().map(shown).collect::<Vec<_>>().join(" and "),
            Err(problems) => format!("an error: {}", problems.first().map_or("", |problem| &problem.message)),
        });
        let inputs: Vec<(String, Tensor)> =
            trial.instance.inputs.iter().map(|input| input.name.clone()).zip(inputs).collect();
        let tensor =
            |name: &String, x: &Tensor| Given { name: name.clone(), ty: x.ty().to_string(), value: in_brief(x) };
        // A rule of arithmetic shows its own numbers, and has no names for them.
        let rule = &self.subject.rule;
        let is_spelt_out = |chosen: &&Chosen| matches!(chosen, Chosen::Constant(name, _) if rule.is_readable && !rule.text().contains(name));
        let chosen = trial.instance.chosen.iter().filter(|chosen| !is_spelt_out(chosen)).map(|chosen| match chosen {
            Chosen::Constant(name, x) => tensor(name, x),
            Chosen::Attribute(op, name, attr) => {
                Given { name: format!("{name} of {}", op.short_name()), ty: String::new(), value: attr.to_string() }
            }
        });
        let arguments = trial.instance.inputs.iter().zip(&inputs).map(|(argument, (name, x))| {
            let mut given = tensor(name, x);
            let stated = trial.instance.program[argument.id].ty.as_tensor();
            given.ty.extend(stated.is_some_and(|ty| ty.shape().is_none()).then_some(", declared with an unknown size"));
            given
        });
        let given = arguments.chain(chosen).collect();
        Counterexample {
            kind: finding.kind,
            rule: self.subject.rule.text(),
            program: trial.instance.program.clone(),
            inputs,
            given,
            before,
            after,
        }
    }
}

/// A long tensor that has one value nearly everywhere is told by its exceptions, which an ellipsis would hide.
fn in_brief(x: &Tensor) -> String {
    const MOST_SHOWN: usize = 64;
    const MOST_EXCEPTIONS: usize = 8;
    let told_by_exceptions = |usual: usize| {
        let others = (0..x.len()).filter(|&at| !x.get(at).identical(x.get(usual))).take(MOST_EXCEPTIONS + 1);
        let others =
            Vec::from_iter(others.map(|at| format!("{} at {}", x.show(at), shape::cell_name("", x.shape(), at))));
        let but = if others.is_empty() { "" } else { " but " };
        (others.len() <= MOST_EXCEPTIONS).then(|| format!("all {}{but}{}", x.show(usual), listed(others, "and")))
    };
    (0..=MOST_EXCEPTIONS)
        .filter(|_| x.len() > MOST_SHOWN)
        .find_map(told_by_exceptions)
        .unwrap_or_else(|| format!("{x:.MOST_SHOWN$}"))
}
