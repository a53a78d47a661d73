//! Whether a difference would still be there in exact arithmetic.

use super::judge::{Evaluation, parts};
use stepfold_exec::eval::{Margins, Precision, RoundedConstant};
use stepfold_ir::{Graph, NodeId, widened, widened_tensor};
use stepfold_ops::Attr;
use stepfold_tensor::{Change, Tensor};

/// The special functions are trusted to nine digits.
const FINEST: f64 = 1e-9;
/// Outside this range a square or a cube may leave the range of float64 inside an op, where no margin sees it.
const MODERATE: std::ops::RangeInclusive<f64> = 1e-100..=1e100;

/// Runs both programs in float64. That speaks for the real numbers if rounding decided nothing there, and the
/// results are still further apart than their margins, which by then have shrunk with the precision.
pub fn differs_over_the_reals(programs: [&Graph; 2], inputs: &[Tensor]) -> bool {
    let (wide, inputs) = (programs.map(widened), Vec::from_iter(inputs.iter().map(widened_tensor)));
    let [Some(old), Some(new)] = wide.each_ref().map(|graph| Evaluation::of(graph, &inputs)) else { return false };
    let [Ok(before), Ok(after)] = [&old, &new].map(|run| run.trace.outputs()) else { return false };
    let is_moderate = |x: f64| x == 0.0 || !x.is_finite() || MODERATE.contains(&x.abs());
    if matches!(Change::by_own_size(&before, &after), Change::Same | Change::Rounding)
        || ![old, new].iter().flat_map(|run| run.numbers(|_| true)).all(is_moderate)
    {
        return false;
    }
    let given: Vec<_> = inputs.into_iter().map(Some).collect();
    let runs = [(&wide[0], Vec::new()), (&wide[1], folded_constants(programs))]
        .map(|(graph, rounded)| Margins::of(graph, &given, Precision { finest: FINEST, rounded }));
    match Change::between(&before, &after, || runs.each_ref().map(Margins::of_results)) {
        Change::Same | Change::Rounding => false,
        // Any rounding can cost a zero its sign.
        Change::SignOfZero => runs.iter().all(Margins::is_exact),
        _ => runs.iter().all(Margins::is_settled),
    }
}

fn constants(graph: &Graph) -> Vec<&Tensor> {
    let values = (0..graph.node_count() as u32).filter_map(|id| graph[NodeId(id)].attrs.get("value"));
    values.filter_map(Attr::as_tensor).filter(|value| value.dtype().is_inexact()).collect()
}

/// The constants that the firing brought. The rule worked them out in their own dtype, and float64 cannot undo that.
fn folded_constants([before, after]: [&Graph; 2]) -> Vec<RoundedConstant> {
    let own = constants(before);
    let is_from_short = own.iter().copied().all(is_short);
    let rounded = |value: &Tensor| RoundedConstant {
        value: widened_tensor(value),
        dtype: value.dtype(),
        is_exact: is_from_short && is_short(value),
    };
    constants(after).into_iter().filter(|value| !own.contains(value)).map(rounded).collect()
}

/// Whether each element leaves half of its dtype's digits unused, which a number that was rounded does not.
fn is_short(x: &Tensor) -> bool {
    let room = libm::floor(1.0 / libm::sqrt(x.dtype().epsilon()));
    let fits = |x: f64| x.abs() <= room && (x * 8.0).fract() == 0.0;
    parts(x).into_iter().all(|x| !x.is_finite() || fits(x))
}
