//! Runs an answer beside the solution on many inputs, and makes the first failure as small as it can.

use stepfold_base::budget::check_cancelled;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::random::Random;
use stepfold_check::compare::{Distribution, plainer_inputs};
use stepfold_tensor::{Change, Margin, Scalar, Tensor, Tolerance};
use stepfold_trace::Trouble;

use super::Rubric;
use super::code::{Code, Run};
use super::conditions::{Breach, changed_input};
use super::margins::margin;

/// A task with few shapes goes through them again, with other values.
const FEWEST_DRAWS: usize = 84;
/// Steps that making a failure smaller may run, in all.
const SHRINKING_STEPS: usize = 40_000;

/// Inputs that the task allows, with the solution's run on them.
pub struct Case {
    pub sizes: Vec<usize>,
    pub inputs: Vec<Tensor>,
    pub solved: Run,
    /// The result, and then the gradient if there is one.
    pub wanted: Vec<Tensor>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Miss {
    /// The code stopped with an error.
    Fault,
    /// It gave no tensor, but such a thing as `a list`.
    Gives(String),
    /// The output with this number differs in this way.
    Differs(usize, Change),
}

pub struct Failure {
    pub case: Case,
    pub run: Run,
    pub miss: Miss,
}

#[derive(Default)]
pub struct Findings {
    pub inputs: usize,
    pub shapes: usize,
    pub failure: Option<Failure>,
    /// The first broken condition, and the run that broke it.
    pub breach: Option<(Breach, Run)>,
}

impl Rubric {
    /// `Ok(None)` for inputs that the task's conditions leave out, or on which its solution is undefined.
    pub(super) fn case(&self, sizes: &[usize], inputs: Vec<Tensor>) -> Result<Option<Case>, Diagnostic> {
        check_cancelled()?;
        for assumption in &self.assumptions {
            let holds = outputs(&assumption.run(&self.domain, &inputs, None))
                .map_err(|why| Diagnostic::new(format!("An assume line cannot be worked out. {why}")))?;
            if !holds.iter().flat_map(Tensor::iter).all(Scalar::as_bool) {
                return Ok(None);
            }
        }
        let solved = self.run(&self.solution, &inputs);
        let wanted = outputs(&solved).map_err(|why| Diagnostic::new(format!("The solution fails. {why}")))?;
        let has = |tensors: &[Tensor], test: fn(Scalar) -> bool| tensors.iter().flat_map(Tensor::iter).any(test);
        let is_wild: fn(Scalar) -> bool = |cell| !cell.is_finite();
        let overflows = || solved.watched.recording.first(Trouble::Overflow).is_some();
        let is_undefined =
            has(&wanted, is_wild) && !has(&inputs, is_wild) && (has(&wanted, Scalar::is_nan) || overflows());
        Ok((!is_undefined).then(|| Case { sizes: sizes.to_vec(), inputs, solved, wanted }))
    }

    pub(super) fn run(&self, code: &Code, inputs: &[Tensor]) -> Run {
        code.run(&self.domain, inputs, self.gradient.as_deref())
    }

    /// Each shape with one kind of values, and then each with the next kind. The plainest come first.
    pub(super) fn cases(&self) -> impl Iterator<Item = Result<Case, Diagnostic>> {
        let (shapes, styles) = (self.domain.shapes(), self.domain.distributions());
        let count = if shapes.is_empty() { 0 } else { FEWEST_DRAWS.max(shapes.len() * styles.len()) };
        let mut random = Random::new(0);
        (0..count).filter_map(move |at| {
            self.drawn(&shapes[at % shapes.len()], styles[at / shapes.len() % styles.len()], &mut random).transpose()
        })
    }

    pub(super) fn drawn(
        &self,
        sizes: &[usize],
        style: Distribution,
        random: &mut Random,
    ) -> Result<Option<Case>, Diagnostic> {
        /// Conditions may leave out most inputs.
        const ATTEMPTS: usize = 6;
        let attempt =
            |_| self.domain.draw(sizes, style, random).and_then(|inputs| self.case(sizes, inputs)).transpose();
        (0..ATTEMPTS).find_map(attempt).transpose()
    }

    /// Stops at the first failure. It fails only if the task is faulty, or the request was cancelled.
    pub(super) fn search(&self, code: &Code) -> Result<Findings, Diagnostic> {
        let mut findings = Findings::default();
        let mut shapes = std::collections::HashSet::new();
        let mut tried = Vec::new();
        for case in self.cases() {
            let case = case?;
            if tried.contains(&case.inputs) {
                continue;
            }
            tried.push(case.inputs.clone());
            shapes.insert(case.sizes.clone());
            (findings.inputs, findings.shapes) = (tried.len(), shapes.len());
            let run = self.run(code, &case.inputs);
            if let Some(miss) = self.miss(&case, &run) {
                findings.failure = Some(Failure { case, run, miss });
                break;
            }
            if findings.breach.is_none() {
                findings.breach = self.breach(&case, &run).map(|breach| (breach, run));
            }
        }
        Ok(findings)
    }

    fn breach(&self, case: &Case, run: &Run) -> Option<Breach> {
        self.conditions.breach(run).or_else(|| self.other_dtype(case, run)).or_else(|| {
            let changed = |run| changed_input(run, &self.domain, &case.inputs);
            let name = changed(run).filter(|_| changed(&case.solved).is_none())?;
            let remark = format!("But it writes into {name}, which its caller still needs. Make a new tensor instead.");
            Some(Breach { remark, span: None })
        })
    }

    /// Unless the task names a dtype, one float is as good as another, and so is one integer.
    fn other_dtype(&self, case: &Case, run: &Run) -> Option<Breach> {
        let (own, wanted) = (run.watched.values[0].as_ref().ok()?.0.dtype(), case.wanted[0].dtype());
        let is_alike = own.is_float() && wanted.is_float() || own.is_integer() && wanted.is_integer();
        let remark = format!("But its result is {own}, where {wanted} is wanted.");
        (own != wanted && !(is_alike && self.dtype.is_none())).then_some(Breach { remark, span: None })
    }

    pub(super) fn miss(&self, case: &Case, run: &Run) -> Option<Miss> {
        let values = &run.watched.values;
        match (&run.watched.recording.fault, &values[0]) {
            // The lines after the code only fail because of what it gave.
            (Some(fault), Err(thing)) if fault.diagnostic.span.is_some_and(|span| span.start > run.body.end) => {
                return Some(Miss::Gives(thing.clone()));
            }
            (Some(_), _) => return Some(Miss::Fault),
            _ => {}
        }
        values.iter().enumerate().find_map(|(output, value)| match value {
            Err(thing) => Some(Miss::Gives(thing.clone())),
            Ok((given, _)) => {
                let given = as_compared(given, &case.wanted[output]);
                let change = Change::between(&case.wanted[output..=output], &[given], || margins(case, run, output));
                (change > Change::Rounding).then_some(Miss::Differs(output, change))
            }
        })
    }

    /// First fewer cells, and then plainer numbers.
    pub(super) fn shrink(&self, code: &Code, mut best: Failure) -> Failure {
        let mut steps = 0;
        let mut attempt = |case: &mut dyn FnMut() -> Result<Option<Case>, Diagnostic>| {
            let case = (steps < SHRINKING_STEPS).then(case)?.ok()??;
            let run = self.run(code, &case.inputs);
            // A run that reached the limit on work may have few steps.
            let is_cut_off = run.watched.recording.fault.as_ref().is_some_and(|fault| fault.is_refusal);
            steps += if is_cut_off { SHRINKING_STEPS } else { 50 + run.watched.recording.last_step() };
            self.miss(&case, &run).map(|miss| Failure { case, run, miss })
        };
        let mut random = Random::new(1);
        let styles = [&[Distribution::Small; 2][..], &self.domain.distributions()].concat();
        let smaller = self.domain.smaller_than(&best.case.sizes);
        let mut draws = smaller.iter().flat_map(|sizes| styles.iter().map(move |&style| (sizes, style)));
        best = draws.find_map(|(sizes, style)| attempt(&mut || self.drawn(sizes, style, &mut random))).unwrap_or(best);
        // Zeros would hide what a wrong shape does to the values.
        if let Miss::Differs(_, Change::Value | Change::NonFinite) = best.miss {
            let sizes = best.case.sizes.clone();
            plainer_inputs(best.case.inputs.clone(), |inputs| {
                let is_allowed = self.domain.allows(&sizes, &inputs);
                let found = is_allowed.then(|| attempt(&mut || self.case(&sizes, inputs.clone()))).flatten();
                let Some(found) = found.filter(|found| found.miss == best.miss) else { return Some(None) };
                best = found;
                Some(Some(inputs))
            });
        }
        best
    }
}

/// The tensors that a run gave, or why there are none.
pub fn outputs(run: &Run) -> Result<Vec<Tensor>, String> {
    if let Some(fault) = &run.watched.recording.fault {
        return Err(fault.diagnostic.message.clone());
    }
    let tensor = |value: &Result<(Tensor, _), String>| match value {
        Ok((tensor, _)) => Ok(tensor.clone()),
        Err(thing) => Err(format!("It gives {thing}, and must give one tensor or number.")),
    };
    run.watched.values.iter().map(tensor).collect()
}

/// The solution's margins, and the answer's. Code that throws its digits away must not be excused by the wide margins
/// that this earns it, so the answer's reach no further than a rounding of the largest input.
pub fn margins(case: &Case, run: &Run, output: usize) -> [Vec<Margin>; 2] {
    let of = |run: &Run| match &run.watched.values[output] {
        Ok((_, Some(snapshot))) => margin(&run.watched.recording, snapshot),
        _ => Margin::default(),
    };
    let sizes = case.inputs.iter().flat_map(Tensor::iter).map(|cell| cell.as_f64().abs());
    let largest = sizes.filter(|size| size.is_finite()).fold(1.0, f64::max);
    let most = Tolerance::of(case.wanted[output].dtype()).relative * largest;
    [vec![of(&case.solved)], vec![of(run).iter().map(|margin| margin.min(most)).collect()]]
}

/// In the solution's dtype, unless that would make a wrong number right.
pub fn as_compared(given: &Tensor, wanted: &Tensor) -> Tensor {
    let is_kept = |converted: &Tensor| converted.iter().map(Scalar::as_f64).eq(given.iter().map(Scalar::as_f64));
    let converted = given.cast(wanted.dtype()).ok().filter(|converted| wanted.dtype().is_float() || is_kept(converted));
    converted.unwrap_or_else(|| given.clone())
}
