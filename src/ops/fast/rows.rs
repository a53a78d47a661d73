//! Kernels that work on whole rows: segments, pools over their channels, the top k, and the stages of a softmax.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Ranking, add_row, filled, room};
use crate::ops::fold::Kind;
use crate::ops::window::Slide;
use crate::tensor::{Tensor, shape};

/// An unsorted segment op. `rows` gives each kept row's segment and number, in the order of the steps.
pub fn segments(kind: Kind, x: &[f32], rows: &[(usize, usize)], sizes: &[usize]) -> Option<Tensor> {
    let (cells, width) = (shape::len(sizes), shape::len(&sizes[1..]));
    let spans = rows.iter().map(|&(segment, row)| (segment * width..(segment + 1) * width, &x[row * width..][..width]));
    let values = match kind {
        Kind::Sum => {
            let mut sums = filled(cells, 0.0)?;
            spans.for_each(|(span, row)| add_row(&mut sums[span], row));
            sums
        }
        Kind::Min | Kind::Max => {
            let ranking = Ranking::new(kind == Kind::Min);
            let mut keys = filled(cells, Ranking::new(false).key(f32::MIN))?;
            spans.for_each(|(span, row)| ranking.absorb(&mut keys[span], row));
            ranking.values(keys)
        }
        _ => return None,
    };
    Tensor::from_vec(sizes, values).ok()
}

/// MaxPool with a window over the middle two of four axes.
pub fn max_pool(x: &[f32], slides: &[Slide]) -> Option<Tensor> {
    let is_still = |slide: &Slide| slide.window == 1 && slide.stride == 1 && slide.places == slide.size;
    let [batch, down, across, channels] = slides else { return None };
    if !is_still(batch) || !is_still(channels) {
        return None;
    }
    let sizes = Vec::from_iter(slides.iter().map(|slide| slide.places));
    let (ranking, depth) = (Ranking::new(false), channels.size);
    let under =
        |slide: Slide, place| (0..slide.window).filter_map(move |within| slide.inside(slide.reach(place, within)));
    let (mut keys, mut values) = (filled(depth, 0)?, room(shape::len(&sizes))?);
    for image in x.chunks_exact(down.size * across.size * depth) {
        for (top, left) in (0..down.places).flat_map(|top| (0..across.places).map(move |left| (top, left))) {
            keys.fill(i32::MIN);
            for row in under(*down, top) {
                for column in under(*across, left) {
                    ranking.absorb(&mut keys, &image[(row * across.size + column) * depth..][..depth]);
                }
            }
            values.extend(keys.iter().map(|&key| ranking.value(key)));
        }
    }
    Tensor::from_vec(&sizes, values).ok()
}

/// The places of each row's `k` largest, largest first. A NaN ranks last, and of equals the first ranks higher.
pub fn top_k(x: &[f32], row_len: usize, k: usize) -> Option<Vec<usize>> {
    /// A stretch in which nothing beats the weakest kept is skipped whole.
    const STRETCH: usize = 32;
    let ranking = Ranking::new(false);
    // Adding 0 makes -0 equal to 0.
    let rank = |at: usize, x: f32| ((!x.is_nan()).then(|| ranking.key(x + 0.0)), Reverse(at));
    let (mut places, mut kept) = (room(x.len() / row_len * k)?, BinaryHeap::from(room(k)?));
    for row in x.chunks_exact(row_len).filter(|_| k > 0) {
        kept.extend(row[..k].iter().enumerate().map(|(at, &x)| Reverse(rank(at, x))));
        for (start, stretch) in (k..).step_by(STRETCH).zip(row[k..].chunks(STRETCH)) {
            let Reverse((_, Reverse(weakest))) = *kept.peek()?;
            let bar = row[weakest];
            if !bar.is_nan() && !stretch.iter().fold(false, |any, &x| any | (x > bar)) {
                continue;
            }
            for (at, &x) in (start..).zip(stretch).filter(|&(_, &x)| x > bar || bar.is_nan()) {
                let mut weakest = kept.peek_mut()?;
                if rank(at, x) > weakest.0 {
                    *weakest = Reverse(rank(at, x));
                }
            }
        }
        let mut sorted = kept.into_sorted_vec();
        places.extend(sorted.drain(..).map(|Reverse((_, Reverse(at)))| at));
        kept = BinaryHeap::from(sorted);
    }
    Some(places)
}

/// Combines each element of `x` with its row's entry of `column`.
pub fn per_row(x: &Tensor, column: &Tensor, combine: impl Fn(f32, f32) -> f32) -> Option<Tensor> {
    let (elements, column) = (x.as_slice::<f32>().filter(|x| !x.is_empty())?, column.as_slice::<f32>()?);
    let mut values = room(elements.len())?;
    for (row, &entry) in elements.chunks_exact(elements.len() / column.len()).zip(column) {
        values.extend(row.iter().map(|&x| combine(x, entry)));
    }
    Tensor::from_vec(x.shape(), values).ok()
}

pub fn map(x: &Tensor, function: impl Fn(f32) -> f32) -> Option<Tensor> {
    let mut values = room(x.len())?;
    values.extend(x.as_slice::<f32>()?.iter().copied().map(function));
    Tensor::from_vec(x.shape(), values).ok()
}
