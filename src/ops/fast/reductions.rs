//! Reductions, pools and scans.

use stepfold_kernels::{self as kernels, Combiner, End, Operation, Reduction};
use stepfold_tensor::{DType, Layout, Scalar, Tensor, format_of, shape};

use super::{Terms, made, maps, metered, moves, working};
use crate::fold::{Order, Partial, Reducer};
use crate::primitive::window::Track;
use crate::primitive::{Pool, Reduce, ReduceKind, Scan, Widths};
use crate::{Conventions, NanInArgMax, NanInMax, Tie};

pub fn reduce(reduce: &Reduce, x: &Tensor, conventions: Conventions) -> Option<Tensor> {
    let (along, mut order): (Vec<usize>, Vec<usize>) = (0..x.rank()).partition(|axis| reduce.axes.contains(axis));
    let kept = order.len();
    order.extend(along);
    let layout = Layout::contiguous(x.shape()).select(&order);
    let count = shape::len(&layout.shape[kept..]);
    let reducer = Reducer::new(reduce.kind, x.dtype(), conventions).ok()?;
    let terms = Terms::of(&lifted(&reducer, x)?, &layout)?;
    if reduce.kind.seeks_index() {
        return places(&reducer, &terms, kept);
    }
    let totals = totals(&reducer, reducer.schedule(count).order, &terms, kept)?;
    finished(&reducer, totals, &Tensor::scalar(DType::Int64, Scalar::Int(count as i128)))
}

pub fn pool(pool: &Pool, x: &Tensor, conventions: Conventions) -> Option<Tensor> {
    let tracks = Track::all(&pool.slides, x.shape().iter().copied()).ok()?;
    let reducer = Reducer::new(pool.kind, x.dtype(), conventions).ok()?;
    let (padded, layout) = windows(&lifted(&reducer, x)?, &tracks, reducer.start)?;
    let terms = Terms::of(&padded, &layout)?;
    let (places_shape, window) = layout.shape.split_at(x.rank());
    if pool.kind.seeks_index() {
        return flat_indices(&places(&reducer, &terms, x.rank())?, &tracks, window);
    }
    let count = window.iter().try_fold(1usize, |count, &size| count.checked_mul(size))?;
    let totals = totals(&reducer, reducer.schedule(count).order, &terms, x.rank())?;
    if pool.kind != ReduceKind::Mean {
        return finished(&reducer, totals, x);
    }
    // Padding is not counted, so the count changes along the axes that have any.
    let is_padded = |axis: usize| tracks[axis].slide.widths() != Widths::default();
    let sizes = Vec::from_iter((0..x.rank()).map(|axis| if is_padded(axis) { places_shape[axis] } else { 1 }));
    let counts = Tensor::from_fn(DType::Int64, &sizes, |cell| {
        let met =
            |(track, place): (&Track, usize)| (0..track.slide.window).flat_map(|at| track.under(place, at)).count();
        Scalar::Int(tracks.iter().zip(shape::unravel(&sizes, cell)).map(met).product::<usize>() as i128)
    });
    finished(&reducer, totals, &counts.ok()?)
}

/// `x` with its padding, and a layout over that with the axes of the places and then those of the window.
pub fn windows(x: &Tensor, tracks: &[Track], fill: Scalar) -> Option<(Tensor, Layout)> {
    let widths = Vec::from_iter(tracks.iter().map(|track| track.slide.widths()));
    let padded_len: f64 = widths.iter().zip(x.shape()).map(|(widths, &size)| widths.padded(size) as f64).product();
    let places: f64 = tracks.iter().map(|track| track.places as f64).product();
    // A long stride may step over far more padding than is worth storing.
    let is_modest = padded_len <= 16.0 * (x.len() as f64 + places + 256.0);
    if !is_modest || tracks.iter().any(|track| track.places == 0 || track.slide.window == 0) {
        return None;
    }
    let padded = moves::padded(x, &widths, fill)?;
    let own = Layout::contiguous(padded.shape()).strides;
    let places = tracks.iter().map(|track| (track.places, track.slide.stride));
    let offsets = tracks.iter().map(|track| (track.slide.window, track.slide.dilation));
    let scaled = |((size, step), stride): ((usize, i64), &i64)| (size, if size > 1 { step * stride } else { 0 });
    let (shape, strides) = places.chain(offsets).zip(own.iter().cycle()).map(scaled).unzip();
    Some((padded, Layout { shape, strides, offset: 0 }))
}

/// Turns positions within windows into flat indices of the tensor, unless one lies in the padding.
fn flat_indices(positions: &Tensor, tracks: &[Track], window: &[usize]) -> Option<Tensor> {
    let mut indices = crate::primitive::reserved(positions.len()).ok()?;
    for (mut cell, &position) in positions.as_slice::<i64>()?.iter().enumerate() {
        let mut position = position as usize;
        let mut index = 0;
        let mut stride = 1;
        for (track, size) in tracks.iter().zip(window).rev() {
            index += stride * track.under(cell % track.places, position % size)?;
            cell /= track.places;
            position /= size;
            stride *= track.size;
        }
        indices.push(index as i64);
    }
    Tensor::from_vec(positions.shape(), indices).ok()
}

pub fn scan(scan: &Scan, x: &Tensor) -> Option<Tensor> {
    let dtype = x.dtype();
    working(dtype).filter(|_| scan.kind == ReduceKind::Sum && !scan.exclusive)?;
    let size = x.shape()[scan.axis];
    let backwards = Layout::contiguous(x.shape()).slice(scan.axis, size - 1, -1, size);
    let in_order = |x: Tensor| if scan.reverse { x.view(&backwards).ok() } else { Some(x) };
    let x = in_order(x.clone())?;
    in_order(made(dtype, x.shape(), |into| kernels::running_sums(into, format_of(dtype), &x.strided()?, scan.axis))?)
}

/// What register 0 holds after the vector `terms`, if `so_far` is what it held before. Under the blocked order they
/// must be one whole block.
pub fn leap(reducer: &Reducer, order: Order, so_far: &Partial, terms: &Tensor) -> Option<Partial> {
    let count = terms.len();
    let mut terms = lifted(reducer, terms)?;
    let all_of = |terms: &Tensor| Terms::of(terms, &Layout::contiguous(terms.shape()));
    if reducer.kind.seeks_index() {
        let place = places(reducer, &all_of(&terms)?, 0)?.get(0).as_int() as usize;
        let best = reducer.lift(terms.get(place), so_far.terms + place);
        return Some(reducer.join(so_far, &Partial { terms: count, ..best }));
    }
    let is_chained = reducer.rounds() && order == Order::Sequential;
    if is_chained {
        let start = Tensor::from_scalars(reducer.accumulator, &[1], &[so_far.value]).ok()?;
        terms = moves::join(0, &[start, terms.cast(reducer.accumulator).ok()?], &[count + 1])?;
    }
    let value = totals(reducer, order, &all_of(&terms)?, 0)?.get(0).to(reducer.accumulator);
    let total = Partial { value, terms: count, ..reducer.fresh() };
    Some(if is_chained { Partial { terms: so_far.terms + count, ..total } } else { reducer.join(so_far, &total) })
}

/// How the kernels combine the elements of `x`, if they can follow the conventions.
pub fn combiner(kind: ReduceKind, x: &Tensor, conventions: Conventions) -> Option<Combiner> {
    Some(match kind {
        ReduceKind::Sum | ReduceKind::Mean | ReduceKind::Norm => Combiner::Sum,
        ReduceKind::Prod => Combiner::Product,
        _ if conventions.nan_in_max == NanInMax::Ignored && has_nan(x)? => return None,
        _ => Combiner::Extreme(end_of(kind)),
    })
}

fn end_of(kind: ReduceKind) -> End {
    if matches!(kind, ReduceKind::Min | ReduceKind::ArgMin | ReduceKind::All) { End::Least } else { End::Greatest }
}

fn has_nan(x: &Tensor) -> Option<bool> {
    let greatest = Reduce { kind: ReduceKind::Max, axes: Vec::from_iter(0..x.rank()), keep_dims: false };
    Some(x.dtype().is_float() && reduce(&greatest, x, Conventions::default())?.get(0).is_nan())
}

/// The terms that the elements of `x` make.
fn lifted(reducer: &Reducer, x: &Tensor) -> Option<Tensor> {
    match reducer.kind {
        ReduceKind::Norm if x.dtype().is_float() => {
            maps::apply(Operation::Square, std::slice::from_ref(x), &(reducer.accumulator, x.shape().to_vec()))
        }
        ReduceKind::Norm => None,
        _ => Some(x.clone()),
    }
}

/// Each cell's terms joined, in a working dtype. The first `kept` axes are those of the cells.
pub(super) fn totals(reducer: &Reducer, order: Order, terms: &Terms, kept: usize) -> Option<Tensor> {
    let own = working(terms.holder.dtype())?;
    // The mean of unsigned integers accumulates in uint64, which int64 can stand for.
    let dtype = if reducer.accumulator == DType::UInt64 { DType::Int64 } else { working(reducer.accumulator)? };
    let is_known = matches!(order, Order::Sequential | Order::Blocked) && dtype == reducer.accumulator;
    if (reducer.rounds() && !is_known) || own.is_float() != dtype.is_float() {
        return None;
    }
    let combiner = combiner(reducer.kind, &terms.holder, reducer.conventions)?;
    let (job, sizes) = (Reduction::new(terms.strided()?, kept), &terms.layout.shape);
    made(dtype, &sizes[..kept], |into| {
        metered(sizes, |meter| job.totals(into, format_of(dtype), combiner, order == Order::Blocked, meter))
    })
}

fn places(reducer: &Reducer, terms: &Terms, kept: usize) -> Option<Tensor> {
    let Conventions { tie, nan_in_argmax, .. } = reducer.conventions;
    working(terms.holder.dtype())?;
    if tie != Tie::First || (nan_in_argmax == NanInArgMax::Wins && has_nan(&terms.holder)?) {
        return None;
    }
    let (job, sizes) = (Reduction::new(terms.strided()?, kept), &terms.layout.shape);
    made(DType::Int64, &sizes[..kept], |into| metered(sizes, |meter| job.places(into, end_of(reducer.kind), meter)))
}

/// As [`Reducer::finish`]. Only a mean reads `counts`, which broadcasts to the totals.
fn finished(reducer: &Reducer, totals: Tensor, counts: &Tensor) -> Option<Tensor> {
    let result = (totals.dtype(), totals.shape().to_vec());
    let wide = |x: &Tensor| x.cast(DType::Float64).ok();
    match reducer.kind {
        ReduceKind::Mean if totals.dtype().is_float() => {
            maps::apply(Operation::Divide, &[wide(&totals)?, wide(counts)?], &result)
        }
        ReduceKind::Mean => {
            let counts = counts.broadcast(totals.shape()).ok()?;
            let mean = |(at, total): (usize, &i64)| total.checked_div(counts.get(at).as_int() as i64).unwrap_or(0);
            let mut means = crate::primitive::reserved(totals.len()).ok()?;
            means.extend(totals.as_slice()?.iter().enumerate().map(mean));
            Tensor::from_vec(totals.shape(), means).ok()
        }
        ReduceKind::Norm => maps::apply(Operation::Sqrt, &[totals], &result),
        _ => Some(totals),
    }
}
