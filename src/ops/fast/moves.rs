//! Primitives that move elements: joins, borders, gathers and scatters.

use stepfold_kernels::{self as kernels, Strided};
use stepfold_tensor::{DTypes, Layout, Scalar, Tensor, shape};

use super::reductions::combiner;
use super::{is_in_sequence, made, working};
use crate::Conventions;
use crate::primitive::{Border, Bounds, Indexing, Pad, ReduceKind, Scatter, Widths};

pub fn join(axis: usize, operands: &[Tensor], sizes: &[usize]) -> Option<Tensor> {
    let dtype = operands[0].dtype();
    made(dtype, sizes, |into| {
        let bytes = into.grow(shape::len(sizes) * dtype.bytes());
        let mut part = Layout::contiguous(sizes);
        for x in operands.iter().filter(|x| !x.is_empty()) {
            kernels::paste(bytes, &part.strides, part.offset, &x.strided()?);
            part.offset += x.shape()[axis] as i64 * part.strides[axis];
        }
        Some(())
    })
}

pub fn pad(pad: &Pad, operands: &[Tensor]) -> Option<Tensor> {
    (pad.border == Border::Constant).then(|| padded(&operands[0], &pad.widths, operands[1].get(0)))?
}

/// `x` within a constant border.
pub fn padded(x: &Tensor, widths: &[Widths], fill: Scalar) -> Option<Tensor> {
    if widths.iter().all(|widths| *widths == Widths::default()) {
        return Some(x.clone());
    }
    let size_of = |(widths, &size): (&Widths, &usize)| usize::try_from(widths.padded(size)).ok();
    let sizes: Vec<usize> = widths.iter().zip(x.shape()).map(size_of).collect::<Option<_>>()?;
    let dtype = x.dtype();
    made(dtype, &sizes, |into| {
        let mut kept = Layout::contiguous(x.shape());
        let mut target = Layout::contiguous(&sizes);
        for (axis, widths) in widths.iter().enumerate() {
            // The positions of `x` that are not cut off.
            let period = widths.between as i128 + 1;
            let landing_at = |place: i128| (place - i128::from(widths.before) + period - 1).div_euclid(period);
            let first = landing_at(0).max(0);
            let count = usize::try_from(landing_at(sizes[axis] as i128).min(x.shape()[axis] as i128) - first).ok();
            let count = count.filter(|&count| count > 0)?;
            kept = kept.slice(axis, first as usize, 1, count);
            target = target.slice(axis, (first * period + i128::from(widths.before)) as usize, period as i64, count);
        }
        let fill = Tensor::scalar(dtype, fill);
        kernels::spread(into, fill.as_bytes()?, &target.strides, target.offset, &x.view(&kept).ok()?.strided()?);
        into.fill_to(shape::len(&sizes) * dtype.bytes(), fill.as_bytes()?);
        Some(())
    })
}

/// The number of leading axes of the places along which an index changes. Each place of those names a whole slice.
fn indexed_rank(indexing: &Indexing) -> usize {
    let changes = |axis: usize| {
        indexing.indices.iter().any(|index| index.layout.strides[axis] != 0 || index.slice_axis == Some(axis))
    };
    (0..indexing.shape().len()).rposition(changes).map_or(0, |axis| axis + 1)
}

/// The first cell of each slice, which is `None` for one that is skipped. The whole is `None` if an index is refused.
fn slice_starts(indexing: &Indexing, indices: &[Tensor], rank: usize) -> Option<Vec<Option<usize>>> {
    let (outer, inner) = indexing.shape().split_at(rank);
    let mut starts = crate::primitive::reserved(shape::len(outer)).ok()?;
    starts.extend((0..shape::len(outer)).map(|slice| indexing.cell(indices, slice * shape::len(inner))));
    (indexing.bounds == Bounds::Skip || !starts.contains(&None)).then_some(starts)
}

pub fn gather(indexing: &Indexing, operands: &[Tensor]) -> Option<Tensor> {
    if let Some(view) = indexing.as_view(&operands[1..]) {
        return operands[0].view(&view).ok();
    }
    let x = operands[0].contiguous().ok()?;
    let rank = indexed_rank(indexing);
    let starts = slice_starts(indexing, &operands[1..], rank)?;
    let slice = Strided { shape: &indexing.shape()[rank..], strides: &indexing.base.strides[rank..], ..x.strided()? };
    // The kernel clears the bits of a slice that is skipped, and in a scale those are not what 0 becomes.
    if !DTypes::WITH_ZERO.contains(x.dtype()) && starts.contains(&None) {
        return None;
    }
    made(x.dtype(), indexing.shape(), |into| {
        kernels::gather(into, &slice, &starts);
        Some(())
    })
}

pub fn scatter(scatter: &Scatter, operands: &[Tensor], conventions: Conventions) -> Option<Tensor> {
    let view = scatter.indexing.as_view(&operands[2..]).map(Indexing::view);
    let (indexing, dtype) = (view.as_ref().unwrap_or(&scatter.indexing), operands[0].dtype());
    let places = indexing.shape();
    let axes_from = |rank: usize| indexing.base.select(&Vec::from_iter(rank..places.len()));
    let mut rank = indexed_rank(indexing);
    let x = operands[0].clone();
    let combiner = match scatter.combine {
        None => None,
        Some(kind) => {
            // A 16-bit sum is rounded only at its end.
            let is_plain = working(dtype) == Some(dtype) && kind != ReduceKind::Mean;
            let combiner =
                combiner(kind, &x, conventions).filter(|_| is_plain && is_in_sequence(dtype, conventions))?;
            rank = (rank..=places.len()).find(|&rank| axes_from(rank).is_contiguous())?;
            Some(combiner)
        }
    };
    if places.contains(&0) {
        return None;
    }
    let starts = slice_starts(indexing, &operands[2..], rank)?;
    let updates = operands[1].broadcast(places).ok()?;
    let all = updates.strided()?;
    let firsts = updates.layout().select(&Vec::from_iter(0..rank));
    let size = shape::len(&places[rank..]) * dtype.bytes();
    made(dtype, x.shape(), |into| {
        kernels::copy(into, &x.strided()?, all.format);
        for (slice, start) in starts.into_iter().enumerate().filter_map(|(slice, start)| Some((slice, start?))) {
            let offset = firsts.source(slice) as i64;
            let update = Strided { shape: &places[rank..], strides: &all.strides[rank..], offset, ..all };
            match combiner {
                None => kernels::paste(into.bytes_mut(), &indexing.base.strides[rank..], start as i64, &update),
                Some(combiner) => {
                    kernels::combine_rows(
                        &mut into.bytes_mut()[start * dtype.bytes()..][..size],
                        combiner,
                        &update,
                        &[0],
                    );
                }
            }
        }
        Some(())
    })
}
