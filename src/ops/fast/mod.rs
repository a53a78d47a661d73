//! Quick kernels for float32 under the default conventions. Each gives the very bits that its op's steps give.
//!
//! They fit an op's shapes to the loops of `stepfold_kernels`. Each returns `None` when it does not apply, or when
//! memory is short, and the plain kernel then runs or says why it cannot.

mod axes;
mod rows;
#[cfg(test)]
mod tests;

use stepfold_kernels::{self as kernels, End};

pub use axes::plane;
pub use rows::{segments, softmax, softmax_exps, top_k};

use super::fold::{BLOCK, BLOCK_LANES, Kind, Order, Partial, Reducer, Schedule};
use super::primitive::window::Track;
use super::primitive::{Pool, Primitive, Reduce, ResultType, Scan};
use super::{Args, Conventions};
use stepfold_tensor::{DType, Scalar, Tensor};

const _: () = assert!(BLOCK == kernels::BLOCK as u64 && BLOCK_LANES == kernels::LANES as u64);

/// The result of a primitive whose types are checked.
pub fn run(
    primitive: &Primitive,
    operands: &[Tensor],
    result: &ResultType,
    conventions: Conventions,
) -> Option<Tensor> {
    let x = operands.first()?.as_slice().filter(|x| !x.is_empty() && conventions == Conventions::default())?;
    let sizes = operands[0].shape();
    match primitive {
        Primitive::Reduce(Reduce { kind, axes, .. }) => {
            let ascending = Vec::from_iter((0..sizes.len()).filter(|axis| axes.contains(axis)));
            axes::reduce(*kind, x, sizes, &ascending, result)
        }
        Primitive::Scan(Scan { kind: Kind::Sum, axis, exclusive: false, reverse: false }) => {
            axes::cumsum(x, sizes, *axis)
        }
        Primitive::Pool(Pool { kind: Kind::Max, slides }) if !result.1.contains(&0) => {
            rows::max_pool(x, &Track::all(slides, sizes.iter().copied()).ok()?)
        }
        _ => None,
    }
}

/// The elements of the first input, if the quick kernels apply to it.
pub fn floats(args: &Args) -> Option<&[f32]> {
    args.inputs[0].as_slice().filter(|x| !x.is_empty() && args.conventions == Conventions::default())
}

/// What register 0 holds after one more whole block of `terms`, if `so_far` is what it held before.
pub fn leap(reducer: &Reducer, order: Order, so_far: &Partial, terms: &[f32]) -> Partial {
    let (mut value, mut place) = ([0.0], [0]);
    match (end_of(reducer.kind), order) {
        (None, Order::Blocked) => kernels::sums_of_runs(&mut value, terms),
        (None, _) => {
            let sum = terms.iter().fold(so_far.value.as_f64() as f32, |sum, term| sum + term);
            return Partial { value: Scalar::Float(sum.into()), terms: so_far.terms + terms.len(), ..*so_far };
        }
        (Some(end), _) if reducer.kind.seeks_index() => {
            kernels::places_in_runs(end, &mut place, terms);
            value = [terms[place[0]]];
        }
        (Some(end), _) => {
            value = [end.start()];
            kernels::extremes_of_runs(end, &mut value, terms);
        }
    }
    let block = reducer.lift(Scalar::Float(value[0].into()), so_far.terms + place[0]);
    reducer.join(so_far, &Partial { terms: terms.len(), ..block })
}

/// Whether [`leap`] knows this kind of fold.
pub fn leaps(kind: Kind) -> bool {
    matches!(kind, Kind::Sum | Kind::Mean) || end_of(kind).is_some()
}

fn end_of(kind: Kind) -> Option<End> {
    match kind {
        Kind::Min | Kind::ArgMin => Some(End::Least),
        Kind::Max | Kind::ArgMax => Some(End::Greatest),
        _ => None,
    }
}

fn is_blocked(terms: usize) -> bool {
    Schedule::new(Order::Default, terms, true).order == Order::Blocked
}

fn indices(dtype: DType, sizes: &[usize], places: &[usize]) -> Option<Tensor> {
    match dtype {
        DType::Int32 => Tensor::from_vec(sizes, gathered(places, |place| place as i32)?),
        DType::Int64 => Tensor::from_vec(sizes, gathered(places, |place| place as i64)?),
        _ => Tensor::from_fn(dtype, sizes, |at| Scalar::Int(places[at] as i128)),
    }
    .ok()
}

fn gathered<T>(places: &[usize], at: impl FnMut(usize) -> T) -> Option<Vec<T>> {
    let mut values = room(places.len())?;
    values.extend(places.iter().copied().map(at));
    Some(values)
}

fn room<T>(len: usize) -> Option<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).ok().map(|()| values)
}

fn filled<T: Clone>(len: usize, value: T) -> Option<Vec<T>> {
    let mut values = room(len)?;
    values.resize(len, value);
    Some(values)
}
