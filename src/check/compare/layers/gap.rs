//! How far one value lies from another, and whether rounding explains it.

use std::collections::HashMap;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_exec::eval::{self, Propagation};
use stepfold_ir::NodeId;
use stepfold_tensor::{Change, DType, Margin, Tensor, Tolerance};

use super::model::{Segment, Walk};

/// A mask's cells, such as -1e9, are at least this large, and this many times as large as all others.
const MASK: f64 = 1e3;
/// The margins of a layer with more elements than this, weights included, would cost more than the runs.
const MOST_FOLLOWED: usize = 1 << 13;

#[derive(Clone, Copy, Debug, Default)]
pub struct Gap {
    /// The root mean square of the differences between finite cells, as a share of `typical`.
    pub error: f64,
    /// The root mean square of the first value, without a mask's cells.
    pub typical: f64,
    /// The first cell with a NaN or an infinity on one side alone, or else the one that differs most.
    pub worst: usize,
    pub non_finite: usize,
}

/// Both in one dtype that holds either exactly.
pub fn in_one_dtype(a: &Tensor, b: &Tensor) -> Result<[Tensor; 2], Diagnostic> {
    let dtypes = [a.dtype(), b.dtype()];
    let dtype = match dtypes {
        [a, b] if a == b => a,
        _ if dtypes.iter().any(|dtype| dtype.is_complex()) => DType::Complex128,
        _ if dtypes.iter().all(|dtype| !dtype.is_float()) => DType::Int64,
        _ if dtypes.iter().all(|dtype| fits_float32(*dtype)) => DType::Float32,
        _ => DType::Float64,
    };
    Ok([a.cast(dtype)?, b.cast(dtype)?])
}

fn fits_float32(dtype: DType) -> bool {
    dtype == DType::Float32 || dtype.bits() <= 16
}

impl Gap {
    /// Of two values of one shape. With `sized_by`, the error is a share of that one's typical size.
    pub fn between(a: &Tensor, b: &Tensor, sized_by: Option<&Gap>) -> Result<Gap, Diagnostic> {
        let is_short = fits_float32(a.dtype()) && fits_float32(b.dtype());
        let dtype = if is_short { DType::Float32 } else { DType::Float64 };
        let relative = if a.dtype().is_inexact() { Tolerance::of(a.dtype()).relative } else { 0.0 };
        let [a, b] = [a.cast(dtype)?.contiguous()?, b.cast(dtype)?.contiguous()?];
        let typical = sized_by.map(|gap| gap.typical);
        Ok(match (a.as_slice::<f32>(), b.as_slice::<f32>()) {
            (Some(a), Some(b)) => measured(a, b, relative, typical),
            _ => measured::<f64>(a.as_slice().unwrap_or_default(), b.as_slice().unwrap_or_default(), relative, typical),
        })
    }
}

fn typical_size<T: Copy + Into<f64>>(cells: &[T]) -> f64 {
    let below = |limit: f64| {
        let (mut peak, mut squares, mut count) = (0.0_f64, 0.0, 0_usize);
        for &cell in cells {
            let size = f64::abs(cell.into());
            if size < limit {
                peak = if size > peak { size } else { peak };
                squares += size * size;
                count += 1;
            }
        }
        (peak, libm::sqrt(squares / count.max(1) as f64))
    };
    let (peak, of_all) = below(f64::INFINITY);
    let rest = (peak >= MASK).then(|| below(peak / 2.0)).filter(|&(rest, _)| rest > 0.0 && rest * MASK <= peak);
    rest.map_or(of_all, |(_, of_rest)| of_rest)
}

/// A cell within `relative` of its own size is the worst only if no other differs by more than that.
fn measured<T: Copy + Into<f64>>(a: &[T], b: &[T], relative: f64, typical: Option<f64>) -> Gap {
    let mut gap = Gap { typical: typical.unwrap_or_else(|| typical_size(a)), ..Gap::default() };
    let mask = MASK * gap.typical;
    let (mut squares, mut worst) = (0.0, (false, 0.0));
    for at in 0..a.len().min(b.len()) {
        let (x, y): (f64, f64) = (a[at].into(), b[at].into());
        if x == y {
            continue;
        }
        let distance = (x - y).abs();
        if distance.is_finite() {
            // A mask that is rounded another way would drown all else.
            if x.abs() < mask || distance > x.abs() / 64.0 {
                squares += distance * distance;
            }
            let rank = (distance > relative * x.abs(), distance);
            if gap.non_finite == 0 && (rank.0 && !worst.0 || rank.0 == worst.0 && rank.1 > worst.1) {
                (worst, gap.worst) = (rank, at);
            }
        } else if !(x.is_nan() && y.is_nan()) {
            gap.worst = if gap.non_finite == 0 { at } else { gap.worst };
            gap.non_finite += 1;
        }
    }
    let size = if gap.typical > 0.0 { gap.typical } else { 1.0 };
    Gap { error: (libm::sqrt(squares / a.len().max(1) as f64) / size).min(f64::MAX), ..gap }
}

/// The share of a layer's typical size by which rounding may move a cell, where sums of `terms` terms make it.
pub fn band(dtype: DType, terms: f64) -> f64 {
    /// The channels of one layer differ in size by about this much, and so do their rounding errors.
    const UNEVEN: f64 = 4.0;
    const SHORT_SUM: f64 = 64.0;
    let grown = UNEVEN * Tolerance::of(dtype).relative * libm::sqrt(terms / SHORT_SUM).max(1.0);
    grown.min(libm::sqrt(dtype.epsilon()))
}

/// The change in a value that is too large for a margin of each cell's own. Its typical size stands in for the sizes
/// that flowed into a cell, so the worst cell decides.
pub fn by_typical_size(a: &Tensor, b: &Tensor, gap: &Gap, band: f64) -> Change {
    let cell = |x: &Tensor| [Tensor::scalar(x.dtype(), x.get(gap.worst))];
    if a.is_empty() || !a.dtype().is_float() || a.get(gap.worst).as_f64() == b.get(gap.worst).as_f64() {
        return Change::by_own_size(std::slice::from_ref(a), std::slice::from_ref(b));
    }
    let margin = band * gap.typical.max(a.get(gap.worst).as_f64().abs());
    Change::between(&cell(a), &cell(b), || [vec![Margin::from([margin])], Vec::new()])
}

/// The margin of each cell of a segment's last value, as a tensor. `None` if the segment is too large for that.
pub fn margins(walk: &Walk, segment: &Segment, root: NodeId) -> Option<Tensor> {
    let length =
        |id: &NodeId| Some(walk.values.get(id)?.iter().flat_map(|it| it.tensors()).map(|x| x.len()).sum::<usize>());
    let is_constant = |id: &NodeId| walk.model.facts(*id).needs.is_empty();
    let stated = |id: &NodeId| walk.model.graph[*id].ty.as_tensor()?.shape().map(|it| stepfold_tensor::shape::len(&it));
    let lengths = segment.nodes.iter().map(|id| length(id).or_else(|| stated(id).filter(|_| is_constant(id))));
    lengths.chain(segment.leaves.iter().map(length)).sum::<Option<usize>>().filter(|&total| total <= MOST_FOLLOWED)?;
    let mut values: HashMap<_, _> = segment.leaves.iter().map(|id| (*id, walk.values[id].clone())).collect();
    let mut propagation = Propagation::default();
    for &id in &segment.nodes {
        let operands = walk.model.facts(id).needs.iter().map(|need| (*need, values[need].clone())).collect();
        values.insert(id, eval::node_among(&walk.model.graph, id, operands, &mut propagation));
    }
    let value = values[&root].as_ref().ok()?.as_tensor()?;
    let mut margin = propagation.margin(value).to_vec();
    margin.resize(value.len(), 0.0);
    Tensor::from_vec(value.shape(), margin).ok()
}
