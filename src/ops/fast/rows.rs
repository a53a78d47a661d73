//! Kernels that work on whole rows: segments, pools over their channels, the top k, and softmax.

use super::{end_of, filled, indices, is_blocked, room};
use crate::fold::Kind;
use crate::primitive::Slide;
use crate::primitive::window::Track;
use stepfold_tensor::{DType, Tensor, shape};

/// An unsorted segment op. `rows` gives each kept row's segment and number, in the order of the steps.
pub fn segments(kind: Kind, x: &[f32], rows: &[(usize, usize)], sizes: &[usize]) -> Option<Tensor> {
    let start = match kind {
        Kind::Sum => 0.0,
        Kind::Min => f32::MAX,
        Kind::Max => f32::MIN,
        _ => return None,
    };
    let (mut values, width, mut starts) = (filled(shape::len(sizes), start)?, shape::len(&sizes[1..]), Vec::new());
    for members in rows.chunk_by(|a, b| a.0 == b.0).flat_map(|members| members.chunks(256)) {
        let segment = &mut values[members[0].0 * width..][..width];
        starts.clear();
        starts.extend(members.iter().map(|&(_, row)| row * width));
        match end_of(kind) {
            Some(end) => stepfold_kernels::extremes_of_rows(end, segment, x, &starts),
            None => stepfold_kernels::add_rows(segment, x, &starts),
        }
    }
    Tensor::from_vec(sizes, values).ok()
}

/// MaxPool with a window over the middle two of four axes.
pub fn max_pool(x: &[f32], slides: &[Track]) -> Option<Tensor> {
    let is_still = |track: &Track| track.slide == Slide::NONE;
    let [batch, down, across, channels] = slides else { return None };
    if !is_still(batch) || !is_still(channels) || down.slide.window.saturating_mul(across.slide.window) > 1 << 16 {
        return None;
    }
    let is_plain = |Track { slide, .. }: &Track| {
        let pads = [slide.before, slide.after].iter().all(|width| (0..slide.window as i64).contains(width));
        pads && slide.dilation == 1 && slide.input_dilation == 1
    };
    if !is_plain(down) || !is_plain(across) {
        return None;
    }
    let (sizes, depth) = (Vec::from_iter(slides.iter().map(|slide| slide.places)), channels.size);
    // Padding takes no part, so a window that reaches it is the box that is left.
    let under = |slide: &Track, place| {
        let (first, end) = (slide.reach(place, 0), slide.reach(place, slide.slide.window));
        first.max(0) as usize..end.clamp(0, slide.size as i64) as usize
    };
    let (mut values, step) =
        (room(shape::len(&sizes))?, usize::try_from(across.slide.stride).ok()?.checked_mul(depth)?);
    // Neighbours that are as wide as the window are taken together, and each of the others alone.
    let all_columns = Vec::from_iter((0..across.places).map(|left| under(across, left)));
    let stretches =
        Vec::from_iter(all_columns.chunk_by(|a, b| a.len() == across.slide.window && b.len() == across.slide.window));
    let mut starts = Vec::new();
    for image in x.chunks_exact(down.size * across.size * depth) {
        for rows in (0..down.places).map(|top| under(down, top)) {
            for stretch in &stretches {
                let (columns, written) = (&stretch[0], values.len());
                let row_starts = |row: usize| columns.clone().map(move |column| (row * across.size + column) * depth);
                starts.clear();
                starts.extend(rows.clone().flat_map(row_starts));
                values.resize(written + stretch.len() * depth, 0.0);
                stepfold_kernels::maxima_of_windows(&mut values[written..], image, &starts, depth, step);
            }
        }
    }
    Tensor::from_vec(&sizes, values).ok()
}

/// The values and the indices of each row's `k` largest, where `k` is the last of `sizes`.
pub fn top_k(x: &[f32], row_len: usize, (dtype, sizes): &(DType, Vec<usize>)) -> Option<Vec<Tensor>> {
    let k = sizes.last().copied().filter(|&k| k > 0 && u32::try_from(row_len).is_ok())?;
    let (mut places, mut values) = (room(shape::len(sizes))?, room(shape::len(sizes))?);
    stepfold_kernels::top_k(&mut places, x, row_len, k);
    for (row, places) in x.chunks_exact(row_len).zip(places.chunks_exact(k)) {
        values.extend(places.iter().map(|&place| row[place]));
    }
    Some(vec![Tensor::from_vec(sizes, values).ok()?, indices(*dtype, sizes, &places)?])
}

/// Each row's maximum, the sum of its exponentials, and the probabilities.
pub fn softmax(x: &[f32], sizes: &[usize], per_row: &[usize]) -> Option<[Tensor; 3]> {
    let rows = shape::len(per_row);
    let (mut maxima, mut sums, mut probabilities) = (filled(rows, 0.0)?, filled(rows, 0.0)?, room(x.len())?);
    stepfold_kernels::softmax(&mut probabilities, &mut maxima, &mut sums, x, is_blocked(x.len() / rows));
    let tensor = |sizes, values| Tensor::from_vec(sizes, values).ok();
    Some([tensor(per_row, maxima)?, tensor(per_row, sums)?, tensor(sizes, probabilities)?])
}

/// The exponentials of the same, given the rows' maxima.
pub fn softmax_exps(x: &[f32], sizes: &[usize], maxima: &[f32]) -> Option<Tensor> {
    let mut exps = filled(x.len(), 0.0)?;
    stepfold_kernels::softmax_exps(&mut exps, maxima, x);
    Tensor::from_vec(sizes, exps).ok()
}
