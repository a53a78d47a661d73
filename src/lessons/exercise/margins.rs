//! How far rounding may have moved each cell of a script's result.
//!
//! The run's primitives are replayed with every float nudged by its own margin. A script has no graph, so this stands
//! in for the margins of `stepfold-exec`, and keeps their rule: a jump, as in `floor` or a comparison, is never rounding.

use stepfold_base::random::Random;
use stepfold_ops::primitive::Primitive;
use stepfold_tensor::{Margin, Scalar, Tensor, Tolerance};
use stepfold_trace::{Recording, Snapshot, ValueId};

/// In any one pattern the nudges may cancel.
const PATTERNS: u64 = 4;

pub fn margin(recording: &Recording, result: &Snapshot) -> Margin {
    let exact = recording.cells(result);
    let mut margin = vec![0.0_f64; exact.len()];
    for pattern in 0..PATTERNS {
        let [Some(near), Some(far)] = [1.0, 2.0].map(|distance| replay(recording, result, pattern, distance)) else {
            continue;
        };
        for (at, margin) in margin.iter_mut().enumerate() {
            let [first, both] = [&near, &far].map(|moved| (moved.get(at).as_f64() - exact.get(at).as_f64()).abs());
            if first.is_finite() && both.is_finite() {
                *margin = margin.max(first.min(both - first));
            }
        }
    }
    margin.into()
}

fn replay(recording: &Recording, result: &Snapshot, pattern: u64, distance: f64) -> Option<Tensor> {
    let mut random = Random::new(pattern);
    let mut values: Vec<Tensor> = Vec::new();
    for id in (0..=result.value.0).map(ValueId) {
        let dtype = recording.dtype(id);
        let origin = recording.origin(id).filter(|_| dtype.is_float());
        let value = match origin {
            Some((primitive, operands)) => {
                let operands = Vec::from_iter(operands.iter().map(|operand| values[operand.0].clone()));
                primitive.run(&operands, recording.conventions).ok()?
            }
            None => recording.tensor(id),
        };
        if !dtype.is_float() || matches!(origin, Some((Primitive::View(_), _))) {
            values.push(value);
            continue;
        }
        let reach = distance * Tolerance::of(dtype).relative;
        let nudged = |at| Scalar::Float(value.get(at).as_f64() * (1.0 + reach * (2.0 * random.unit() - 1.0)));
        values.push(Tensor::from_fn(dtype, value.shape(), nudged).ok()?);
    }
    values.pop()?.view(&result.layout).ok()
}
