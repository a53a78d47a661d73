//! Makes a counterexample plainer, for as long as it shows the same kind of difference.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Comparer, Difference, WORK};
use stepfold_tensor::{Complex, Scalar, Tensor, TensorType, shape};

/// Each gives a plainer element. The plainest come first.
const PLAINER: [fn(f64) -> f64; 6] = [
    |_| 0.0,
    |x| if x == 0.0 { 0.0 } else { 1.0 },
    |x| if x.abs() > 1.0 { 1f64.copysign(x) } else { x },
    |x| if x.abs() > 2.0 && x.is_finite() { 2f64.copysign(x) } else { x },
    libm::round,
    |x| if x.abs() < 1e6 { libm::round(x * 10.0) / 10.0 } else { x },
];

pub(super) fn shrink(judge: &Comparer, types: &[TensorType], mut best: Difference) -> Difference {
    judge.work.set(0);
    while let Some(found) = smaller(types, &best.inputs)
        .into_iter()
        .take_while(|_| judge.work.get() <= WORK / 2)
        .find_map(|inputs| as_grave(judge, inputs, &best))
    {
        best = found;
    }
    plainer_inputs(best.inputs.clone(), |inputs| {
        if judge.work.get() > WORK {
            return None;
        }
        let Some(found) = as_grave(judge, inputs, &best) else { return Some(None) };
        best = found;
        Some(Some(best.inputs.clone()))
    });
    best
}

/// Offers inputs with ever plainer elements. `attempt` gives the inputs to go on from if an offer still shows the
/// difference, `Some(None)` if it does not, and `None` to stop.
pub fn plainer_inputs(mut best: Vec<Tensor>, mut attempt: impl FnMut(Vec<Tensor>) -> Option<Option<Vec<Tensor>>>) {
    for plainer in PLAINER {
        for input in 0..best.len() {
            // Whole runs go first, and a run that must stay is split in two.
            let mut runs = VecDeque::from([Range { start: 0, end: best[input].len() }]);
            while let Some(run) = runs.pop_front() {
                let Some(changed) = with_run(&best[input], &run, plainer) else { continue };
                let mut inputs = best.clone();
                inputs[input] = changed;
                match attempt(inputs) {
                    None => return,
                    Some(Some(found)) => best = found,
                    Some(None) if run.len() > 1 => {
                        runs.extend([run.start..run.start.midpoint(run.end), run.start.midpoint(run.end)..run.end])
                    }
                    Some(None) => {}
                }
            }
        }
    }
}

fn as_grave(judge: &Comparer, inputs: Vec<Tensor>, best: &Difference) -> Option<Difference> {
    judge.trial(inputs).ok().filter(|found| found.gravity() == best.gravity())
}

/// The inputs flattened where the rank is free, and then without each position of every axis whose size is free.
fn smaller(types: &[TensorType], inputs: &[Tensor]) -> Vec<Vec<Tensor>> {
    const MOST_POSITIONS: usize = 16;
    let each = |change: &dyn Fn(&TensorType, &Tensor) -> Option<Tensor>| {
        types
            .iter()
            .zip(inputs)
            .map(|(ty, x)| change(ty, x))
            .collect::<Option<Vec<_>>>()
            .filter(|changed| changed != inputs)
    };
    let flattened = each(&|ty, x| x.reshape(&if ty.dims.is_none() { vec![x.len()] } else { x.shape().to_vec() }).ok());
    let without = |position: usize| {
        each(&|ty, x| {
            let is_cut = |axis: usize| {
                ty.dims.as_ref().is_none_or(|dims| dims[axis].is_none()) && x.shape()[axis] > position.max(1)
            };
            let sizes: Vec<usize> = (0..x.rank()).map(|axis| x.shape()[axis] - usize::from(is_cut(axis))).collect();
            let source = |at: usize| {
                let index = shape::unravel(&sizes, at).into_iter().enumerate();
                shape::ravel(
                    x.shape(),
                    &index.map(|(axis, at)| at + usize::from(is_cut(axis) && at >= position)).collect::<Vec<_>>(),
                )
            };
            Tensor::from_fn(x.dtype(), &sizes, |at| x.get(source(at))).ok()
        })
    };
    flattened.into_iter().chain((0..MOST_POSITIONS).map_while(without)).collect()
}

/// `None` if that changes nothing.
fn with_run(x: &Tensor, run: &Range<usize>, plainer: fn(f64) -> f64) -> Option<Tensor> {
    let element = |at: usize| match x.get(at) {
        own if !run.contains(&at) => own,
        own @ Scalar::Int(_) if plainer(own.as_f64()) == own.as_f64() => own,
        own => Scalar::Complex(Complex::new(plainer(own.as_f64()), plainer(own.as_complex().im))),
    };
    let is_changed = run.clone().any(|at| !element(at).to(x.dtype()).identical(x.get(at)));
    is_changed.then(|| Tensor::from_fn(x.dtype(), x.shape(), element).ok()).flatten()
}
