//! Puts what the search found into words and figures for the learner.

use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_protocol::Failure as Problems;
use stepfold_protocol::lessons::{Marking, Node, Setup, SideBySide, Standing, Workspace};
use stepfold_python::Library;
use stepfold_tensor::{Change, Margin, Scalar, Tensor, shape};

use super::Rubric;
use super::code::{Code, Run};
use super::search::{Case, Failure, Miss, as_compared, margins, outputs};
use crate::Value;
use crate::compose::shown;

type Trap = (String, Vec<Node>);

impl Rubric {
    pub(super) fn mark(&self, text: &str, traps: &[Trap]) -> Result<Marking, Diagnostic> {
        let placed = |problem: Diagnostic| Problems::in_text(text, problem).errors;
        let code = match self.code(text) {
            Ok(code) if self.gradient.is_some() && code.library == Library::NumPy => {
                return Ok(Marking::new(Standing::Unjudged, "NumPy has no gradients, so write this one in PyTorch."));
            }
            Ok(code) => code,
            Err(problem) => {
                let marking = Marking::new(Standing::Unjudged, "Mend the marked place, and check again.");
                return Ok(Marking { problems: placed(problem), ..marking });
            }
        };
        let findings = self.search(&code)?;
        let tried = format!("{}, in {}", counted(findings.inputs, "input"), counted(findings.shapes, "shape"));
        Ok(match (findings.failure, findings.breach) {
            (Some(failure), _) => {
                let failure = self.shrink(&code, failure);
                let fault = failure.run.watched.recording.fault.as_ref().filter(|_| failure.miss == Miss::Fault);
                let problem = fault.map(|fault| Diagnostic {
                    span: fault.diagnostic.span.and_then(|span| code.place(&failure.run, span)),
                    message: fault.diagnostic.message.clone(),
                });
                let hint = traps.iter().find(|(trap, hint)| !hint.is_empty() && self.is_alike(trap, &code, &failure));
                Marking {
                    problems: problem.map(placed).unwrap_or_default(),
                    hint: hint.map(|trap| trap.1.clone()).unwrap_or_default(),
                    ..self.failed(&code, &failure)
                }
            }
            (None, Some((breach, run))) => {
                let span = breach.span.and_then(|span| code.place(&run, span));
                let problem = span.map(|span| Diagnostic::at(span, "The task does not allow this."));
                let marking = Marking::new(Standing::Disallowed, format!("The values are right. {}", breach.remark));
                Marking {
                    problems: problem.map(placed).unwrap_or_default(),
                    steps: Some(traced(&code, &run)),
                    ..marking
                }
            }
            (None, None) if findings.inputs == 0 => {
                return Err(Diagnostic::new("The task allows no input to test with."));
            }
            (None, None) => Marking::new(
                Standing::Tested,
                format!("It gave the right answer on {tried}. That is a test, not a proof."),
            ),
        })
    }

    fn failed(&self, code: &Code, Failure { case, run, miss }: &Failure) -> Marking {
        let output = if let Miss::Differs(output, _) = *miss { output } else { 0 };
        let noun = ["result", "gradient"][output];
        let wanted = &case.wanted[output];
        let given = outputs(run).ok().map(|mut outputs| outputs.swap_remove(output));
        let is_refusal = run.watched.recording.fault.as_ref().is_some_and(|fault| fault.is_refusal);
        let remark = match (miss, &given) {
            (Miss::Fault, _) if is_refusal => "stepfold could not run it to its end on this input.".to_owned(),
            (Miss::Gives(thing), _) => format!("It gives {thing}, where one tensor is wanted."),
            (_, None) => format!("In {}, it stops with an error on this input.", code.library.name()),
            (_, Some(given)) if given.shape() != wanted.shape() => {
                format!("On this input, its {noun} has the shape {}, where {} is wanted.", tuple(given), tuple(wanted))
            }
            (Miss::Differs(_, Change::Shape), Some(given)) => {
                format!("On this input it gives another {noun}, which is {} and not {}.", given.dtype(), wanted.dtype())
            }
            _ if output == 1 => "On this input its result is right, but its gradient is not.".to_owned(),
            _ => "It gives another answer on this input, the smallest that was found.".to_owned(),
        };
        let differing = given.as_ref().map(|given| self.differing(case, run, output, given)).unwrap_or_default();
        // Fewer digits are easier to read, unless they hide the difference.
        let is_clear = |given: &Tensor| {
            let (given, wanted) = (rounded(given), rounded(wanted));
            differing.iter().all(|&at| given.show(at) != wanted.show(at))
        };
        let may_round = given.as_ref().is_none_or(is_clear);
        let figure = |x: &Tensor| shown(&Value::Tensor(if may_round { rounded(x) } else { x.clone() }));
        let is_small = |x: &&Tensor| x.len() <= 4 * stepfold_base::limits::MAX_LESSON_CELLS;
        let inputs = self.domain.inputs.iter().zip(&case.inputs);
        Marking {
            inputs: inputs.map(|(input, x)| (input.name.clone(), shown(&Value::Tensor(x.clone())))).collect(),
            results: Some(SideBySide {
                yours: given.as_ref().filter(is_small).map(|given| (format!("Your {noun}"), figure(given))),
                wanted: (format!("The right {noun}"), figure(wanted)),
                differing,
            }),
            steps: Some(traced(code, run)),
            ..Marking::new(if is_refusal { Standing::Unjudged } else { Standing::Wrong }, remark)
        }
    }

    fn differing(&self, case: &Case, run: &Run, output: usize, given: &Tensor) -> Vec<usize> {
        let wanted = &case.wanted[output];
        let given = as_compared(given, wanted);
        if given.ty() != wanted.ty() {
            return Vec::new();
        }
        let margins = margins(case, run, output);
        let differs = |&at: &usize| {
            let [wanted, given] = [wanted, &given].map(|x| [Tensor::scalar(x.dtype(), x.get(at))]);
            let own = || margins.each_ref().map(|side| vec![Margin::from_iter(side[0].get(at).copied())]);
            Change::between(&wanted, &given, own) > Change::Rounding
        };
        (0..wanted.len()).filter(differs).collect()
    }

    /// Whether the code does as a trap does: where it failed, and on some other inputs.
    fn is_alike(&self, trap: &str, code: &Code, failure: &Failure) -> bool {
        /// Every so many of the cases are tried.
        const STRIDE: usize = 3;
        let Ok(trap) = self.code(trap) else { return false };
        let agree = |inputs: &[Tensor], run: &Run| {
            let solved = self.run(&trap, inputs);
            let Ok(wanted) = outputs(&solved) else { return run.watched.recording.fault.is_some() };
            self.miss(&Case { sizes: Vec::new(), inputs: inputs.to_vec(), solved, wanted }, run).is_none()
        };
        agree(&failure.case.inputs, &failure.run)
            && self.cases().step_by(STRIDE).flatten().all(|case| agree(&case.inputs, &self.run(code, &case.inputs)))
    }
}

fn traced(code: &Code, run: &Run) -> Setup {
    let fields = [("trace", run.script.as_str()), ("library", code.library.name())];
    Setup {
        workspace: Workspace::Trace,
        fields: fields.map(|(name, text)| (name.to_owned(), text.to_owned())).into(),
        library: None,
    }
}

fn tuple(x: &Tensor) -> String {
    let sizes = shape::bracketed(x.shape());
    format!("({}{})", sizes.trim_matches(['[', ']']), if x.rank() == 1 { "," } else { "" })
}

/// With each fraction cut to four digits.
pub fn rounded(x: &Tensor) -> Tensor {
    let cell = |at| match x.get(at) {
        Scalar::Float(value) if value.abs() < 1e3 => {
            Scalar::Float(format!("{value:.3e}").parse().unwrap_or(value) + 0.0)
        }
        other => other,
    };
    Tensor::from_fn(x.dtype(), x.shape(), cell).unwrap_or_else(|_| x.clone())
}
