//! Runs a program before and after a firing, and says how the answers differ and whether an assumption excuses it.

use super::elements::epsilon;
use crate::check::Kind;
use crate::ir::eval::{self, Trace};
use crate::ir::{Graph, NodeId, dialects, widened, widened_tensor};
use crate::rules::{Assumption, Change};
use crate::tensor::{Scalar, Tensor};

/// Parts of the names of ops that overflow or saturate, even in float64, at inputs of two or three digits.
const STEEP: [&str; 12] =
    ["exp", "log", "pow", "tanh", "sinh", "cosh", "sigmoid", "soft", "erf", "gamma", "elu", "prod"];
/// Rounding errors add up to at most this many units in the last place of the largest number in play.
const ROUNDINGS: f64 = 16.0;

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
    fn of(graph: &'a Graph, inputs: &[Tensor]) -> Self {
        Run { graph, trace: eval::trace(graph, &inputs.iter().cloned().map(Some).collect::<Vec<_>>()) }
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

fn are_close(before: &[Tensor], after: &[Tensor], tolerance: f64) -> bool {
    let close = |(x, y): (f64, f64)| x == y || x.is_nan() && y.is_nan() || (x - y).abs() <= tolerance;
    before
        .iter()
        .zip(after)
        .all(|(a, b)| if a.dtype().is_inexact() { parts(a).into_iter().zip(parts(b)).all(close) } else { a == b })
}

pub fn judge(programs: [&Graph; 2], inputs: &[Tensor], assumes: &[Assumption]) -> Outcome {
    let old = Run::of(programs[0], inputs);
    let Ok(before) = old.trace.outputs() else { return Outcome::Undefined };
    let new = Run::of(programs[1], inputs);
    let Ok(after) = new.trace.outputs() else { return Outcome::Differs(Finding { kind: Kind::Failure, excuse: None }) };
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
    };
    let excuse = Assumption::ALL.into_iter().filter(|assumption| assumes.contains(assumption)).find(excuses);
    Outcome::Differs(Finding { kind, excuse })
}

/// Whether the difference is still there in float64, at numbers so moderate that float64 speaks for exact arithmetic.
fn outlasts_rounding(old: &Run, new: &Run, inputs: &[Tensor], precision: f64, kind: Kind) -> bool {
    let ops = [old, new]
        .into_iter()
        .flat_map(|run| (0..run.graph.node_count() as u32).map(|id| run.graph[NodeId(id)].op.to_lowercase()));
    let is_steep = ops
        .into_iter()
        .any(|op| !op.contains("relu") && !op.contains("logical") && STEEP.iter().any(|part| op.contains(part)));
    let limit = if is_steep { 5.0 } else { 1e4 };
    // Sums and products of eighths are exact, so no tie or step is met on one side and missed on the other.
    let is_moderate = |x: &f64| !x.is_finite() || x.abs() <= limit && (x * 8.0).fract() == 0.0;
    if kind == Kind::Rounding
        || !old
            .numbers(&|id| old.graph[id].args.is_empty() && !dialects::is_constant(&old.graph[id].op))
            .iter()
            .all(is_moderate)
    {
        return false;
    }
    let constants = old.numbers(&|id| dialects::is_constant(&old.graph[id].op) && old.is_data(id));
    if constants.iter().any(|x| x.is_finite() && *x != 0.0 && !(0.01..=limit).contains(&x.abs())) {
        return false;
    }
    let (graphs, inputs) =
        ([old, new].map(|run| widened(run.graph)), inputs.iter().map(widened_tensor).collect::<Vec<_>>());
    let runs = graphs.each_ref().map(|graph| Run::of(graph, &inputs));
    let largest = runs[0].largest().max(runs[1].largest());
    match runs.map(|run| run.trace.outputs()) {
        [Ok(before), Ok(after)] if kind == Kind::SignOfZero => Change::between(&before, &after) == Change::SignOfZero,
        // The programs' own constants were rounded to the narrow dtype, so its precision still bounds the agreement.
        [Ok(before), Ok(after)] => {
            largest < 1e12 && !are_close(&before, &after, precision.max(1e-9) * largest.max(1.0))
        }
        _ => false,
    }
}
