//! Reductions and running sums along neighbouring axes. The tensor is seen as planes, each of `length` rows of `width`.

use super::{Ranking, add_row, filled, room};
use crate::ops::fold::{BLOCK, BLOCK_LANES, Kind, Order, Schedule};
use crate::tensor::{DType, Scalar, Tensor, shape};

const LANES: usize = BLOCK_LANES as usize;
const TERMS_IN_BLOCK: usize = BLOCK as usize;
/// Columns are taken this many at a time, so that their accumulators stay in the cache.
const STRIP: usize = 2048;

/// The length and the width, if `axes` (ascending) are neighbours.
fn plane(sizes: &[usize], axes: &[usize]) -> Option<(usize, usize)> {
    let (&first, &last) = (axes.first()?, axes.last()?);
    (last - first + 1 == axes.len()).then(|| (shape::len(&sizes[first..=last]), shape::len(&sizes[last + 1..])))
}

pub fn reduce(kind: Kind, x: &[f32], sizes: &[usize], axes: &[usize], output: &(DType, Vec<usize>)) -> Option<Tensor> {
    let (length, width) = plane(sizes, axes)?;
    let (planes, cells) = (x.chunks_exact(length * width), x.len() / length);
    let values = match kind {
        Kind::Sum | Kind::Mean => {
            let is_blocked = Schedule::new(Order::Default, length, true).order == Order::Blocked;
            let mut sums = filled(cells, 0.0)?;
            for (plane, sums) in planes.zip(sums.chunks_exact_mut(width)) {
                match (is_blocked, width) {
                    (false, 1) => sums[0] = plane.iter().fold(0.0, |sum, x| sum + x),
                    (false, _) => plane.chunks_exact(width).for_each(|row| add_row(sums, row)),
                    (true, 1) => sums[0] = blocked_sum(plane),
                    (true, _) => blocked_column_sums(plane, sums),
                }
            }
            if kind == Kind::Mean {
                sums.iter_mut().for_each(|sum| *sum = (f64::from(*sum) / length as f64) as f32);
            }
            sums
        }
        Kind::Min | Kind::Max => {
            let (ranking, mut keys) = (Ranking::new(kind == Kind::Min), filled(cells, i32::MIN)?);
            for (plane, keys) in planes.zip(keys.chunks_exact_mut(width)) {
                match width {
                    1 => keys[0] = greatest_key(ranking, plane),
                    _ => plane.chunks_exact(width).for_each(|row| ranking.absorb(keys, row)),
                }
            }
            ranking.values(keys)
        }
        Kind::ArgMin | Kind::ArgMax if u32::try_from(length).is_ok() => {
            let (sign, mut places) = (if kind == Kind::ArgMin { -1.0 } else { 1.0 }, filled(cells, 0)?);
            for (plane, places) in planes.zip(places.chunks_exact_mut(width)) {
                match width {
                    1 => places[0] = first_greatest(plane, sign) as u32,
                    _ => first_greatest_in_columns(plane, sign, places)?,
                }
            }
            return Tensor::from_fn(output.0, &output.1, |at| Scalar::Int(places[at].into())).ok();
        }
        _ => return None,
    };
    Tensor::from_vec(&output.1, values).ok()
}

/// Calls `merge(into, from)` as a block's lanes join: neighbours, then pairs of pairs. A lane that no term reached
/// holds +0 and none holds -0, so joining it changes nothing.
#[inline]
fn join_lanes(mut merge: impl FnMut(usize, usize)) {
    for gap in (0..LANES.ilog2()).map(|level| 1 << level) {
        (0..LANES).step_by(2 * gap).for_each(|into| merge(into, into + gap));
    }
}

/// Kept apart from its caller, whose joining of the lanes would otherwise shuffle them at every turn of the loop.
#[inline(never)]
fn add_in_lanes(block: &[f32], lanes: &mut [f32; LANES]) {
    let ((whole, rest), mut sums) = (block.as_chunks::<LANES>(), *lanes);
    for terms in whole {
        sums = std::array::from_fn(|lane| sums[lane] + terms[lane]);
    }
    *lanes = sums;
    add_row(lanes, rest);
}

fn blocked_sum(terms: &[f32]) -> f32 {
    terms.chunks(TERMS_IN_BLOCK).fold(0.0, |total, block| {
        let mut lanes = [0.0; LANES];
        add_in_lanes(block, &mut lanes);
        join_lanes(|into, from| lanes[into] += lanes[from]);
        total + lanes[0]
    })
}

fn blocked_column_sums(plane: &[f32], totals: &mut [f32]) {
    let width = totals.len();
    let mut lanes = vec![0.0; LANES * STRIP.min(width)];
    for block in plane.chunks(TERMS_IN_BLOCK.saturating_mul(width)) {
        for (start, totals) in (0..).step_by(STRIP).zip(totals.chunks_mut(STRIP)) {
            let strip = totals.len();
            lanes.fill(0.0);
            for (at, row) in block.chunks_exact(width).enumerate() {
                add_row(&mut lanes[at % LANES * strip..][..strip], &row[start..]);
            }
            join_lanes(|into, from| {
                let (before, after) = lanes.split_at_mut(from * strip);
                add_row(&mut before[into * strip..][..strip], after);
            });
            add_row(totals, &lanes);
        }
    }
}

fn greatest_key(ranking: Ranking, terms: &[f32]) -> i32 {
    let ((whole, rest), mut keys) = (terms.as_chunks::<LANES>(), [i32::MIN; LANES]);
    for terms in whole {
        keys = std::array::from_fn(|lane| ranking.key(terms[lane]).max(keys[lane]));
    }
    keys.into_iter().chain(rest.iter().map(|&x| ranking.key(x))).fold(i32::MIN, i32::max)
}

/// A NaN never wins, unless all are NaN.
fn first_greatest(terms: &[f32], sign: f32) -> usize {
    /// Only the first stretch that holds the greatest is searched for it.
    const STRETCH: usize = 256;
    let greater = |best: f32, x: f32| if best < x { x } else { best };
    let (mut best, mut start) = (f32::NEG_INFINITY, 0);
    for (number, stretch) in terms.chunks(STRETCH).enumerate() {
        let ((whole, rest), mut lanes) = (stretch.as_chunks::<LANES>(), [best; LANES]);
        for terms in whole {
            lanes = std::array::from_fn(|lane| greater(lanes[lane], sign * terms[lane]));
        }
        let greatest = lanes.into_iter().chain(rest.iter().map(|x| sign * x)).fold(best, greater);
        if greatest > best {
            (best, start) = (greatest, number * STRETCH);
        }
    }
    terms[start..].iter().position(|x| sign * x == best).map_or(0, |at| start + at)
}

fn first_greatest_in_columns(plane: &[f32], sign: f32, places: &mut [u32]) -> Option<()> {
    let mut greatest = filled(places.len(), f32::NAN)?;
    for (at, row) in (0..).zip(plane.chunks_exact(places.len())) {
        for ((best, place), x) in greatest.iter_mut().zip(&mut *places).zip(row) {
            let x = sign * x;
            let wins = (x > *best) | (best.is_nan() & !x.is_nan());
            (*best, *place) = (if wins { x } else { *best }, if wins { at } else { *place });
        }
    }
    Some(())
}

pub fn cumsum(x: &[f32], sizes: &[usize], axis: usize) -> Option<Tensor> {
    let ((length, width), mut sums) = (plane(sizes, &[axis])?, room(x.len())?);
    let mut running = filled(width, 0.0)?;
    for plane in x.chunks_exact(length * width) {
        if width == 1 {
            let mut sum = 0.0;
            sums.extend(plane.iter().map(|x| {
                sum += x;
                sum
            }));
            continue;
        }
        running.fill(0.0);
        for row in plane.chunks_exact(width) {
            add_row(&mut running, row);
            sums.extend_from_slice(&running);
        }
    }
    Tensor::from_vec(sizes, sums).ok()
}
