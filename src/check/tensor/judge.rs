//! Runs a program before and after a firing, and says how the answers differ and whether an assumption excuses it.

use super::elements::epsilon;
use super::sizes::MOST_ELEMENTS;
use crate::check::Kind;
use crate::ir::eval::{self, Trace};
use crate::ir::{Graph, NodeId, dialects, widened, widened_tensor};
use crate::rules::{Assumption, Change};
use crate::tensor::{Complex, Scalar, Tensor};

/// Parts of the names of ops that overflow or saturate even in float64, each with the largest operand that is safe.
const STEEP: [(&[&str], f64); 2] = [
    (&["erf", "gamma"], 5.0),
    (&["exp", "pow", "tanh", "sinh", "cosh", "sigmoid", "logistic", "soft", ".elu", "selu", "gelu", "prod"], 10.0),
];
/// Rounding errors add up to at most this many units in the last place of the largest number in play.
const ROUNDINGS: f64 = 16.0;
/// No value may have more than this many times the elements of the largest input.
const GROWTH: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finding {
    pub kind: Kind,
    pub excuse: Option<Assumption>,
}

pub enum Outcome {
    /// The program has no answer even before the firing.
    Undefined,
    Same,
    Differs(Finding),
}

struct Run<'a> {
    graph: &'a Graph,
    trace: Trace,
}

impl<'a> Run<'a> {
    /// `None` if a value would be too large, as when an input sets the length of a range.
    fn of(graph: &'a Graph, inputs: &[Tensor]) -> Option<Self> {
        let most = inputs.iter().map(Tensor::len).fold(MOST_ELEMENTS, usize::max) * GROWTH;
        Some(Run { graph, trace: eval::trace_within(graph, inputs, most)? })
    }

    /// The operands and the result of each op that has one of these words in its name.
    fn uses_of(&self, words: &[&str]) -> Vec<(Vec<&Tensor>, &Tensor)> {
        let is_named = |id: &NodeId| words.iter().any(|word| self.graph[*id].op.to_lowercase().contains(word));
        let operands = |id: NodeId| self.graph[id].args.iter().filter_map(|&arg| self.trace.tensor(arg)).collect();
        let ids = (0..self.graph.node_count() as u32).map(NodeId).filter(is_named);
        ids.filter_map(|id| Some((operands(id), self.trace.tensor(id)?))).collect()
    }

    /// Whether it breaks an assumption that excuses even a result with no value.
    fn leaves_the_domain(&self, assumption: Assumption) -> bool {
        let mut inputs = eval::parameters(self.graph).iter().filter_map(|&id| self.trace.tensor(id));
        match assumption {
            Assumption::NoDivisionByZero => self.divides_by_zero(),
            Assumption::NoEmptyTensor => inputs.any(Tensor::is_empty),
            _ => false,
        }
    }

    fn divides_by_zero(&self) -> bool {
        let has_zero = |divisor: &&Tensor| divisor.dtype().is_integer() && divisor.iter().any(|n| n.as_int() == 0);
        self.uses_of(&["div", "remainder", "mod"]).iter().any(|(operands, _)| operands.get(1).is_some_and(has_zero))
    }

    fn casts_out_of_range(&self) -> bool {
        self.uses_of(&[".cast", ".convert"]).iter().any(|(operands, result)| {
            let Some((low, high)) = result.dtype().integer_range() else { return false };
            let fits = |x: f64| !x.is_nan() && (low..=high).contains(&(x as i128));
            operands.iter().any(|x| x.dtype().is_inexact() && !x.iter().all(|x| fits(x.as_complex().re)))
        })
    }

    fn may_saturate(&self) -> bool {
        STEEP.iter().any(|&(words, most)| {
            let operands = self.uses_of(words).into_iter().flat_map(|(operands, _)| operands);
            operands.filter(|x| x.dtype().is_inexact()).flat_map(parts).any(|x| x.is_finite() && x.abs() > most)
        })
    }

    /// As the square of a root may. What follows from such a number can be float64's own rounding.
    fn just_misses_a_round_number(&self) -> bool {
        let just_misses = |x: f64| (f64::MIN_POSITIVE..1e-12 * x.abs().max(1.0)).contains(&(x - x.round()).abs());
        self.numbers(&|id| !self.graph[id].args.is_empty()).into_iter().any(|x| just_misses(64.0 * x))
    }

    /// The real and imaginary parts in the float values that pass the filter.
    fn numbers(&self, wanted: &dyn Fn(NodeId) -> bool) -> Vec<f64> {
        let ids = (0..self.graph.node_count() as u32).map(NodeId).filter(|&id| wanted(id));
        let values = ids.filter_map(|id| self.trace.value(id)?.as_ref().ok()).flat_map(eval::Value::tensors);
        values.filter(|tensor| tensor.dtype().is_inexact()).flat_map(|tensor| parts(&tensor)).collect()
    }

    /// A reduction's starting value is often infinite, but is no data.
    fn is_data(&self, id: NodeId) -> bool {
        let mut users = (0..self.graph.node_count() as u32).map(|user| &self.graph[NodeId(user)]);
        !dialects::is_constant(&self.graph[id].op)
            || !users.any(|user| !user.regions.is_empty() && user.args.contains(&id))
    }

    fn leaves(&self) -> Vec<f64> {
        self.numbers(&|id| self.graph[id].args.is_empty() && self.is_data(id))
    }

    fn largest(&self) -> f64 {
        let computed = self.numbers(&|id| !dialects::is_constant(&self.graph[id].op));
        computed.into_iter().filter(|x| x.is_finite()).fold(0.0, |most, x| x.abs().max(most))
    }

    /// That of the coarsest float in the program.
    fn epsilon(&self) -> f64 {
        let tensors = (0..self.graph.node_count() as u32).filter_map(|id| self.trace.tensor(NodeId(id)));
        tensors.map(Tensor::dtype).filter(|dtype| dtype.is_inexact()).map(epsilon).fold(0.0, f64::max)
    }
}

fn parts(tensor: &Tensor) -> Vec<f64> {
    let count = 1 + usize::from(tensor.dtype().is_complex());
    tensor.iter().map(Scalar::as_complex).flat_map(|z| [z.re, z.im].into_iter().take(count)).collect()
}

/// A complex number with a NaN in either part is a NaN, and as like any other as real ones are.
fn with_one_nan(tensors: Vec<Tensor>) -> Vec<Tensor> {
    let plain = |z: Scalar| if z.as_complex().is_nan() { Scalar::Complex(Complex::new(f64::NAN, f64::NAN)) } else { z };
    let replaced = |x: &Tensor| Tensor::from_fn(x.dtype(), x.shape(), |at| plain(x.get(at))).ok();
    tensors.into_iter().map(|x| x.dtype().is_complex().then(|| replaced(&x)).flatten().unwrap_or(x)).collect()
}

fn are_close(before: &[Tensor], after: &[Tensor], tolerance: f64) -> bool {
    let close = |(x, y): (f64, f64)| x == y || x.is_nan() && y.is_nan() || (x - y).abs() <= tolerance;
    before
        .iter()
        .zip(after)
        .all(|(a, b)| if a.dtype().is_inexact() { parts(a).into_iter().zip(parts(b)).all(close) } else { a == b })
}

pub fn judge(programs: [&Graph; 2], inputs: &[Tensor], assumes: &[Assumption]) -> Outcome {
    let Some(old) = Run::of(programs[0], inputs) else { return Outcome::Undefined };
    let Ok(before) = old.trace.outputs().map(with_one_nan) else { return Outcome::Undefined };
    let Some(new) = Run::of(programs[1], inputs) else { return Outcome::Undefined };
    let Ok(after) = new.trace.outputs().map(with_one_nan) else {
        let excuse = assumes.iter().copied().find(|&assumption| old.leaves_the_domain(assumption));
        return Outcome::Differs(Finding { kind: Kind::Failure, excuse });
    };
    let precision = || ROUNDINGS * old.epsilon().max(new.epsilon());
    let kind = match Change::between(&before, &after) {
        Change::Same => return Outcome::Same,
        Change::Shape => return Outcome::Differs(Finding { kind: Kind::Shape, excuse: None }),
        Change::SignOfZero => Kind::SignOfZero,
        _ if are_close(&before, &after, precision() * old.largest().max(new.largest())) => Kind::Rounding,
        _ if old.leaves().iter().any(|x| !x.is_finite()) => Kind::NonFinite,
        _ => Kind::Value,
    };
    let met = if assumes.is_empty() { Vec::new() } else { old.numbers(&|id| old.is_data(id)) };
    let excuses = |assumption: &Assumption| match assumption {
        Assumption::NoNan => met.iter().any(|x| x.is_nan()),
        Assumption::NoInfinity => met.iter().any(|x| x.is_infinite()),
        Assumption::NoSignedZero => kind == Kind::SignOfZero || met.iter().any(|x| *x == 0.0 && x.is_sign_negative()),
        Assumption::ExactArithmetic => precision() > 0.0 && !outlasts_rounding(&old, &new, inputs, precision(), kind),
        Assumption::NoCastOutOfRange => old.casts_out_of_range(),
        Assumption::NoDivisionByZero | Assumption::NoEmptyTensor => old.leaves_the_domain(*assumption),
    };
    let excuse = Assumption::ALL.into_iter().filter(|assumption| assumes.contains(assumption)).find(excuses);
    Outcome::Differs(Finding { kind, excuse })
}

/// Whether the difference is still there in float64, at numbers so moderate that float64 speaks for exact arithmetic.
fn outlasts_rounding(old: &Run, new: &Run, inputs: &[Tensor], precision: f64, kind: Kind) -> bool {
    // A rule may fold its constants in their own dtype, and 16 bits soon overflow.
    let range = if precision > 1e-4 { 0.01..=1e4 } else { 1e-6..=1e6 };
    // Sums and products of eighths are exact, so no tie or step is met on one side and missed on the other.
    let is_moderate = |x: &f64| !x.is_finite() || x.abs() <= *range.end() && (x * 8.0).fract() == 0.0;
    let given = old.numbers(&|id| old.graph[id].args.is_empty() && !dialects::is_constant(&old.graph[id].op));
    let constants = old.numbers(&|id| dialects::is_constant(&old.graph[id].op) && old.is_data(id));
    if kind == Kind::Rounding
        || !given.iter().all(is_moderate)
        || constants.iter().any(|x| x.is_finite() && *x != 0.0 && !range.contains(&x.abs()))
    {
        return false;
    }
    let (graphs, inputs) =
        ([old, new].map(|run| widened(run.graph)), inputs.iter().map(widened_tensor).collect::<Vec<_>>());
    let [Some(old), Some(new)] = graphs.each_ref().map(|graph| Run::of(graph, &inputs)) else { return false };
    let runs = [old, new];
    if runs.iter().any(|run| run.may_saturate() || run.just_misses_a_round_number()) {
        return false;
    }
    let largest = runs[0].largest().max(runs[1].largest());
    match runs.map(|run| run.trace.outputs().map(with_one_nan)) {
        [Ok(before), Ok(after)] if kind == Kind::SignOfZero => Change::between(&before, &after) == Change::SignOfZero,
        // The programs' own constants were rounded to the narrow dtype, so its precision still bounds the agreement.
        [Ok(before), Ok(after)] => {
            largest < 1e12 && !are_close(&before, &after, precision.max(1e-9) * largest.max(1.0))
        }
        _ => false,
    }
}
