//! Reductions and running sums along neighbouring axes. The tensor is seen as planes, each of `length` rows of `width`.

use stepfold_kernels::{self as kernels, End};

use super::{end_of, filled, indices, is_blocked, room};
use crate::fold::Kind;
use stepfold_tensor::{DType, Tensor, shape};

/// The length and the width, if `axes` (ascending) are neighbours.
pub fn plane(sizes: &[usize], axes: &[usize]) -> Option<(usize, usize)> {
    let (&first, &last) = (axes.first()?, axes.last()?);
    (last - first + 1 == axes.len()).then(|| (shape::len(&sizes[first..=last]), shape::len(&sizes[last + 1..])))
}

pub fn reduce(kind: Kind, x: &[f32], sizes: &[usize], axes: &[usize], output: &(DType, Vec<usize>)) -> Option<Tensor> {
    let (length, width) = plane(sizes, axes)?;
    let cells = x.len() / length;
    let values = match (kind, end_of(kind)) {
        (Kind::Sum | Kind::Mean, _) => {
            let mut sums = filled(cells, 0.0)?;
            match (is_blocked(length), width) {
                (true, 1) => kernels::sums_of_runs(&mut sums, x),
                (true, _) => by_planes(&mut sums, x, width, kernels::sums_of_columns),
                (false, 1) => by_planes(&mut sums, x, 1, |sum, run| sum[0] = run.iter().fold(0.0, |sum, x| sum + x)),
                (false, _) => by_rows(&mut sums, x, width, kernels::add_rows),
            }
            if kind == Kind::Mean {
                sums.iter_mut().for_each(|sum| *sum = (f64::from(*sum) / length as f64) as f32);
            }
            sums
        }
        (Kind::Min | Kind::Max, Some(end)) => {
            let mut extremes = filled(cells, end.start())?;
            match width {
                1 => kernels::extremes_of_runs(end, &mut extremes, x),
                _ => by_rows(&mut extremes, x, width, |into, x, rows| kernels::extremes_of_rows(end, into, x, rows)),
            }
            extremes
        }
        (_, Some(end)) => return indices(output.0, &output.1, &places(end, x, cells, width)?),
        _ => return None,
    };
    Tensor::from_vec(&output.1, values).ok()
}

fn places(end: End, x: &[f32], cells: usize, width: usize) -> Option<Vec<usize>> {
    let mut places = filled(cells, 0)?;
    match width {
        1 => kernels::places_in_runs(end, &mut places, x),
        _ => by_planes(&mut places, x, width, |places, plane| kernels::places_in_columns(end, places, plane)),
    }
    Some(places)
}

fn by_planes<T>(results: &mut [T], x: &[f32], width: usize, mut kernel: impl FnMut(&mut [T], &[f32])) {
    let planes = x.chunks_exact(x.len() / results.len() * width);
    results.chunks_exact_mut(width).zip(planes).for_each(|(results, plane)| kernel(results, plane));
}

/// Gives `kernel` a band of rows at a time, with where each starts.
fn by_rows(results: &mut [f32], x: &[f32], width: usize, kernel: impl Fn(&mut [f32], &[f32], &[usize])) {
    const BAND: usize = 256;
    let starts = Vec::from_iter((0..BAND.min(x.len() / results.len())).map(|row| row * width));
    by_planes(results, x, width, |results, plane| {
        plane.chunks(starts.len() * width).for_each(|band| kernel(results, band, &starts[..band.len() / width]));
    });
}

pub fn cumsum(x: &[f32], sizes: &[usize], axis: usize) -> Option<Tensor> {
    let ((length, width), mut sums) = (plane(sizes, &[axis])?, room(x.len())?);
    if width == 1 {
        kernels::running_sums(&mut sums, x, length);
    } else {
        let mut running = filled(width, 0.0)?;
        for plane in x.chunks_exact(length * width) {
            running.fill(0.0);
            for row in plane.chunks_exact(width) {
                kernels::add_rows(&mut running, row, &[0]);
                sums.extend_from_slice(&running);
            }
        }
    }
    Tensor::from_vec(sizes, sums).ok()
}
