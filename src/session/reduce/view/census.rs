//! The cells of a large tensor that a user would look for: NaNs, infinities, and the least and the greatest value.

use stepfold_kernels::Tally;
use stepfold_protocol::reduce::{Finding, Notable};

use stepfold_base::budget::Progress;
use stepfold_tensor::{Scalar, Tensor};

/// Cells of one kind past this many are counted, and not listed.
const MOST_LISTED: usize = 256;
/// The cells that are tallied together. Only a run that holds something of note is read a second time.
const RUN: usize = 4096;

pub fn if_not_finite(height: f64) -> Option<Notable> {
    match height {
        f64::INFINITY => Some(Notable::Infinity),
        f64::NEG_INFINITY => Some(Notable::NegativeInfinity),
        _ => height.is_nan().then_some(Notable::Nan),
    }
}

/// Counts a cell under its kind. `findings` stay in the order of their kinds.
pub fn record(findings: &mut Vec<Finding>, kind: Notable, tensor: &Tensor, index: usize) {
    let at = findings.iter().take_while(|finding| (finding.kind as u8) < kind as u8).count();
    if findings.get(at).is_none_or(|finding| finding.kind != kind) {
        findings.insert(at, Finding { kind, count: 0, cells: Vec::new(), value: tensor.show(index) });
    }
    findings[at].count += 1;
    if findings[at].cells.len() < MOST_LISTED {
        findings[at].cells.push(index);
    }
}

/// Where a value lies on a map's scale. For a complex number that is its magnitude.
pub fn height(value: Scalar) -> f64 {
    match value {
        Scalar::Complex(z) if z.is_nan() => f64::NAN,
        Scalar::Complex(z) if z.is_finite() => libm::hypot(z.re, z.im).min(f64::MAX),
        Scalar::Complex(_) => f64::INFINITY,
        _ => value.as_f64(),
    }
}

/// The tally of `count` cells, `stride` apart from `first` on.
pub fn tally(tensor: &Tensor, first: usize, stride: usize, count: usize) -> Tally {
    if let (Some(cells), 1) = (tensor.as_slice::<f32>(), stride) {
        return Tally::of_run(&cells[first..first + count]);
    }
    let mut tally = Tally::EMPTY;
    for at in 0..count {
        tally.add(height(tensor.get(first + at * stride)));
    }
    tally
}

/// Reads every cell.
pub fn take(tensor: &Tensor) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut progress = Progress::new(tensor.len() as u64);
    let mut whole = Tally::EMPTY;
    let mut runs = Vec::new();
    for first in (0..tensor.len()).step_by(RUN) {
        if progress.reach(first as u64).is_err() {
            return Vec::new();
        }
        let cells = first..tensor.len().min(first + RUN);
        let run = tally(tensor, first, 1, cells.len());
        if run.count < cells.len() {
            for index in cells.clone() {
                if let Some(kind) = if_not_finite(height(tensor.get(index))) {
                    record(&mut findings, kind, tensor, index);
                }
            }
        }
        whole.merge(run);
        runs.push((cells, run));
    }
    for (kind, end, sign) in [(Notable::Least, whole.low, -1), (Notable::Greatest, whole.high, 1)] {
        let holders = runs.iter().filter(|(_, run)| run.low == end || run.high == end);
        let mut cells = holders.flat_map(|(cells, _)| cells.clone()).filter(|&index| height(tensor.get(index)) == end);
        let Some(mut best) = cells.next().filter(|_| whole.count > 0) else { continue };
        // Integers this large may differ and yet have one height.
        if tensor.dtype().is_integer() && end.abs() >= (1u64 << f64::MANTISSA_DIGITS) as f64 {
            for index in cells {
                if (tensor.get(index).as_int() - tensor.get(best).as_int()).signum() == sign {
                    best = index;
                }
            }
        }
        record(&mut findings, kind, tensor, best);
    }
    findings
}
