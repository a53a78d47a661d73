//! Ops with kernels of their own, which work on whole rows: segments, the top k, and softmax.

use stepfold_kernels::{self as kernels, Strided};
use stepfold_tensor::{DType, Tensor, TensorBuilder, shape};

use super::reductions::combiner;
use super::{is_in_sequence, made, working};
use crate::fold::{Order, Reducer, Schedule};
use crate::primitive::{ResultType, reserved};

/// A row's segment, and its number.
pub type SegmentRow = (usize, usize);

/// An unsorted segment op. `rows` are those that are kept, in the order of the steps.
pub fn segments(reducer: &Reducer, x: &Tensor, rows: &[SegmentRow], sizes: &[usize]) -> Option<Tensor> {
    let dtype = x.dtype();
    working(dtype).filter(|_| !x.is_empty() && !sizes.contains(&0) && is_in_sequence(dtype, reducer.conventions))?;
    let combiner = combiner(reducer.kind, x, reducer.conventions)?;
    let width = shape::len(&sizes[1..]);
    let x = x.contiguous().ok()?;
    let row = Strided { shape: &[width], strides: &[1], ..x.strided()? };
    made(dtype, sizes, |into| {
        into.fill_to(shape::len(sizes) * dtype.bytes(), Tensor::scalar(dtype, reducer.start).as_bytes()?);
        let size = width * dtype.bytes();
        for members in rows.chunk_by(|a, b| a.0 == b.0).flat_map(|members| members.chunks(256)) {
            let offsets = Vec::from_iter(members.iter().map(|&(_, row)| row * width));
            kernels::combine_rows(&mut into.bytes_mut()[members[0].0 * size..][..size], combiner, &row, &offsets);
        }
        Some(())
    })
}

/// The values and the indices of each row's `k` largest, where `k` is the last of `sizes`.
pub fn top_k(x: &Tensor, (dtype, sizes): &ResultType) -> Option<Vec<Tensor>> {
    working(x.dtype()).filter(|_| !sizes.contains(&0))?;
    let (&k, &row_len) = sizes.last().zip(x.shape().last())?;
    let x = x.contiguous().ok()?;
    let mut places = reserved(shape::len(sizes)).ok()?;
    kernels::top_k(&mut places, &x.strided()?, k);
    let one = Strided { shape: &[], strides: &[], ..x.strided()? };
    let values = made(x.dtype(), sizes, |into| {
        for (row, places) in places.chunks(k).enumerate() {
            kernels::gather(into, &one, &Vec::from_iter(places.iter().map(|&place| Some(row * row_len + place))));
        }
        Some(())
    })?;
    let indices = made(DType::Int64, sizes, |into| {
        places.iter().for_each(|&place| into.extend(&(place as i64).to_le_bytes()));
        Some(())
    })?;
    Some(vec![values, indices.cast(*dtype).ok()?])
}

/// Each row's maximum, the sum of its exponentials, and the probabilities, under the default conventions.
pub fn softmax(x: &Tensor, per_row: &[usize]) -> Option<[Tensor; 3]> {
    working(x.dtype())?;
    let length = *x.shape().last().filter(|_| !x.is_empty())?;
    let builder = |sizes| TensorBuilder::new(x.dtype(), sizes).ok();
    let mut results = [builder(per_row)?, builder(per_row)?, builder(x.shape())?];
    let is_blocked = Schedule::new(Order::Default, length, true).order == Order::Blocked;
    kernels::softmax(results.each_mut().map(TensorBuilder::buffer), &x.strided()?, is_blocked);
    let [maxima, sums, probabilities] = results.map(|builder| builder.finish().ok());
    Some([maxima?, sums?, probabilities?])
}
