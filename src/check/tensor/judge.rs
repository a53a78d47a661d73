//! Runs a program before and after a firing, and says how the answers differ and whether an assumption excuses it.

use super::reals::differs_over_the_reals;
use super::sizes::MOST_ELEMENTS;
use crate::Discrepancy;
use stepfold_exec::eval::{self, Margins, Precision, Trace};
use stepfold_ir::{Graph, NodeId};
use stepfold_ops::Class;
use stepfold_rules::Assumption;
use stepfold_tensor::{Change, Complex, Scalar, Tensor};

/// No value may have more than this many times the elements of the largest input.
const GROWTH: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finding {
    pub kind: Discrepancy,
    pub excuse: Option<Excuse>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excuse {
    /// The difference comes from breaking this assumption, so it shows what that costs.
    Shows(Assumption),
    /// The case breaks an assumption, but the difference may have another cause.
    Unclear,
}

pub enum Outcome {
    /// The program has no answer even before the firing.
    Undefined,
    Same,
    Differs(Finding),
}

pub(super) struct Evaluation<'a> {
    pub graph: &'a Graph,
    pub trace: Trace,
}

impl<'a> Evaluation<'a> {
    /// `None` if a value would be too large, as when an input sets the length of a range.
    pub fn of(graph: &'a Graph, inputs: &[Tensor]) -> Option<Self> {
        let most = inputs.iter().map(Tensor::len).fold(MOST_ELEMENTS, usize::max) * GROWTH;
        Some(Evaluation { graph, trace: eval::trace_within(graph, inputs, most)? })
    }

    fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.graph.node_count() as u32).map(NodeId)
    }

    fn operand(&self, id: NodeId, position: usize) -> Option<&Tensor> {
        self.trace.tensor(*self.graph[id].args.get(position)?)
    }

    fn divides_by_zero(&self) -> bool {
        let divisions =
            self.ids().filter(|&id| stepfold_dialects::find(&self.graph[id].op).is_some_and(|op| op.divides));
        let mut divisors = divisions.filter_map(|id| self.operand(id, 1));
        divisors.any(|divisor| divisor.dtype().is_integer() && divisor.iter().any(|n| n.as_int() == 0))
    }

    /// A pointwise op that makes integers of floats is a cast.
    fn casts_out_of_range(&self) -> bool {
        let overflows = |id: NodeId| {
            stepfold_dialects::find(&self.graph[id].op).filter(|op| op.class == Class::Pointwise)?;
            let operand = self.operand(id, 0).filter(|x| x.dtype().is_inexact())?;
            let (low, high) = self.trace.tensor(id).filter(|y| y.dtype().is_integer())?.dtype().integer_range()?;
            Some(operand.iter().map(Scalar::as_f64).any(|x| x.is_nan() || !(low..=high).contains(&(x as i128))))
        };
        self.ids().any(|id| overflows(id) == Some(true))
    }

    /// The real and imaginary parts in the float values that pass the filter.
    pub fn numbers(&self, wanted: impl Fn(NodeId) -> bool) -> Vec<f64> {
        let values = self.ids().filter(|&id| wanted(id)).filter_map(|id| self.trace.value(id)?.as_ref().ok());
        values.flat_map(eval::Value::tensors).flat_map(|tensor| parts(&tensor)).collect()
    }

    /// A reduction's starting value is often infinite, but is no data.
    fn is_data(&self, id: NodeId) -> bool {
        let mut users = self.ids().map(|user| &self.graph[user]);
        !stepfold_dialects::is_constant(&self.graph[id].op)
            || !users.any(|user| !user.regions.is_empty() && user.args.contains(&id))
    }

    /// Those of the inputs and the constants.
    fn given_numbers(&self) -> Vec<f64> {
        self.numbers(|id| self.graph[id].args.is_empty() && self.is_data(id))
    }

    fn has_empty_input(&self) -> bool {
        eval::parameters(self.graph).iter().filter_map(|&id| self.trace.tensor(id)).any(Tensor::is_empty)
    }
}

/// The real and imaginary parts of a tensor of floats. Any other has none.
pub(super) fn parts(tensor: &Tensor) -> Vec<f64> {
    let count = usize::from(tensor.dtype().is_inexact()) + usize::from(tensor.dtype().is_complex());
    tensor.iter().map(Scalar::as_complex).flat_map(|z| [z.re, z.im].into_iter().take(count)).collect()
}

fn is_negative_zero(x: f64) -> bool {
    x == 0.0 && x.is_sign_negative()
}

/// A program before and after a firing, on one input.
struct Case<'a> {
    old: Evaluation<'a>,
    new: &'a Graph,
    inputs: &'a [Tensor],
    kind: Discrepancy,
}

/// `after` is `None` where the rule's result has no valid shape.
pub fn judge(before: &Graph, after: Option<&Graph>, inputs: &[Tensor], assumes: &[Assumption]) -> Outcome {
    let Some(old) = Evaluation::of(before, inputs).filter(|run| run.trace.outputs().is_ok()) else {
        return Outcome::Undefined;
    };
    let kind = match after.map(|after| difference(&old, after, inputs)) {
        None => Discrepancy::Failure,
        Some(Ok(kind)) => kind,
        Some(Err(outcome)) => return outcome,
    };
    let case = Case { old, new: after.unwrap_or(before), inputs, kind };
    Outcome::Differs(Finding { kind, excuse: case.excuse(assumes) })
}

fn difference(old: &Evaluation, after: &Graph, inputs: &[Tensor]) -> Result<Discrepancy, Outcome> {
    let new = Evaluation::of(after, inputs).ok_or(Outcome::Undefined)?;
    let was = old.trace.outputs().map_err(|_| Outcome::Undefined)?;
    let Ok(now) = new.trace.outputs() else { return Ok(Discrepancy::Failure) };
    let given: Vec<_> = inputs.iter().cloned().map(Some).collect();
    let margins = || [old.graph, after].map(|graph| Margins::of(graph, &given, Precision::default()).of_results());
    Ok(match Change::between(&was, &now, margins) {
        Change::Same => return Err(Outcome::Same),
        Change::Shape => Discrepancy::Shape,
        Change::SignOfZero => Discrepancy::SignOfZero,
        Change::Rounding => Discrepancy::Rounding,
        _ if old.given_numbers().iter().any(|x| !x.is_finite()) => Discrepancy::NonFinite,
        _ => Discrepancy::Value,
    })
}

impl Case<'_> {
    fn excuse(&self, assumes: &[Assumption]) -> Option<Excuse> {
        if assumes.is_empty() {
            return None;
        }
        let met = self.old.numbers(|id| self.old.is_data(id));
        let is_broken = |assumption: &Assumption| match assumption {
            _ if self.kind == Discrepancy::Shape => false,
            Assumption::NoDivisionByZero => self.old.divides_by_zero(),
            Assumption::NoEmptyTensor => self.old.has_empty_input(),
            _ if self.kind == Discrepancy::Failure => false,
            Assumption::NoNan => met.iter().any(|x| x.is_nan()),
            Assumption::NoInfinity => met.iter().any(|x| x.is_infinite()),
            Assumption::NoSignedZero => {
                self.kind == Discrepancy::SignOfZero || met.iter().copied().any(is_negative_zero)
            }
            Assumption::NoCastOutOfRange => self.old.casts_out_of_range(),
            Assumption::ExactArithmetic => false,
        };
        let broken: Vec<Assumption> = assumes.iter().copied().filter(is_broken).collect();
        if !broken.is_empty() {
            let shown = broken.iter().copied().find(|&assumption| self.shows(assumption, &met));
            return Some(shown.map_or(Excuse::Unclear, Excuse::Shows));
        }
        let is_inexact = assumes.contains(&Assumption::ExactArithmetic)
            && match self.kind {
                Discrepancy::Shape | Discrepancy::Failure => false,
                Discrepancy::Rounding => true,
                _ => !differs_over_the_reals([self.old.graph, self.new], self.inputs),
            };
        let is_clear = self.shows(Assumption::ExactArithmetic, &met);
        is_inexact.then_some(if is_clear { Excuse::Shows(Assumption::ExactArithmetic) } else { Excuse::Unclear })
    }

    /// Whether the difference is owed to a broken assumption, with nothing else in the case to distract from it.
    fn shows(&self, assumption: Assumption, met: &[f64]) -> bool {
        let given = self.old.given_numbers();
        let has = |numbers: &[f64], test: fn(f64) -> bool| numbers.iter().copied().any(test);
        let is_large = !matches!(self.kind, Discrepancy::Rounding | Discrepancy::SignOfZero);
        let is_finite = !has(&given, |x| !x.is_finite());
        match assumption {
            // A NaN that an infinity made is the infinity's doing.
            Assumption::NoNan => is_large && !has(met, f64::is_infinite) && self.hinges_on(f64::is_nan, 1.0),
            Assumption::NoInfinity => is_large && !has(&given, f64::is_nan) && self.hinges_on(f64::is_infinite, 1.0),
            Assumption::NoSignedZero => {
                let is_by_sign = is_large && has(&given, is_negative_zero) && self.hinges_on(is_negative_zero, 0.0);
                is_finite && (self.kind == Discrepancy::SignOfZero || is_by_sign)
            }
            Assumption::ExactArithmetic => is_finite && self.kind != Discrepancy::SignOfZero,
            Assumption::NoCastOutOfRange => is_large,
            Assumption::NoDivisionByZero | Assumption::NoEmptyTensor => is_large && is_finite,
        }
    }

    /// Whether the difference goes once the inputs hold `stand_in` for such numbers. Where the inputs hold none, the
    /// program made them, and then the results must show one.
    fn hinges_on(&self, is_culprit: fn(f64) -> bool, stand_in: f64) -> bool {
        let holds_one = |x: &Tensor| parts(x).into_iter().any(is_culprit);
        if !self.inputs.iter().any(holds_one) {
            let results = [self.old.graph, self.new].map(|graph| eval::run(graph, self.inputs).unwrap_or_default());
            return results.iter().flatten().any(|y| !y.dtype().is_inexact() || !y.iter().all(Scalar::is_finite));
        }
        let part = |x: f64| if is_culprit(x) { stand_in } else { x };
        let cleaned = |x: &Tensor| {
            let element = |at| Complex::new(part(x.get(at).as_f64()), part(x.get(at).as_complex().im));
            let clean = holds_one(x).then(|| Tensor::from_fn(x.dtype(), x.shape(), |at| Scalar::Complex(element(at))));
            clean.and_then(Result::ok).unwrap_or_else(|| x.clone())
        };
        let inputs: Vec<Tensor> = self.inputs.iter().map(cleaned).collect();
        let found = Evaluation::of(self.old.graph, &inputs).map(|old| difference(&old, self.new, &inputs));
        matches!(found, Some(Err(Outcome::Same) | Ok(Discrepancy::Rounding | Discrepancy::SignOfZero)))
    }
}
