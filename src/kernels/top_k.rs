//! The k largest of each run. A NaN ranks last, and of equals the first ranks higher.

use crate::End;
use crate::places::Greatest;
use crate::streams::over_rows;

/// Appends the places of each run's `k` largest, largest first. A run has fewer than 2^32 elements.
pub fn top_k(places: &mut Vec<usize>, x: &[f32], length: usize, k: usize) {
    let (kernel, columns) = (Greatest { flip: End::Greatest.flip() }, k.saturating_mul(4).next_multiple_of(4));
    let starts = Vec::from_iter((0..length / columns.max(1)).map(|row| row * columns).take(4096));
    let (mut peaks, mut ranks) = (Vec::new(), Vec::new());
    for run in x.chunks_exact(length).filter(|_| k > 0) {
        // With the run laid out in columns, k elements reach the kth highest of the columns' peaks, and few more do.
        let mut bar = f32::NEG_INFINITY;
        if !starts.is_empty() {
            peaks.clear();
            peaks.resize(columns, bar);
            over_rows(&mut peaks, run, &starts, &kernel);
            bar = *peaks.select_nth_unstable_by_key(k - 1, |&peak| rank(peak, 0)).1;
        }
        let mut offer = |at: usize| {
            if ranks.len() >= k.saturating_mul(2).max(1024) {
                keep_best(&mut ranks, k);
            }
            ranks.push(rank(run[at], at));
            true
        };
        if bar > f32::NEG_INFINITY {
            kernel.each_reaching(run, bar, offer);
        } else {
            (0..length).for_each(|at| _ = offer(at));
        }
        ranks.sort_unstable();
        places.extend(ranks.drain(..).take(k).map(|rank| rank as u32 as usize));
    }
}

/// The better of two elements has the lower rank. Its low half is the place.
#[inline(always)]
fn rank(x: f32, place: usize) -> u64 {
    // Adding 0 makes -0 equal to 0.
    let bits = (x + 0.0).to_bits();
    let descending = if x.is_nan() { u32::MAX } else { bits ^ (!(bits as i32 >> 31) as u32 >> 1) };
    u64::from(descending) << 32 | place as u64
}

#[cold]
fn keep_best(ranks: &mut Vec<u64>, k: usize) {
    ranks.select_nth_unstable(k);
    ranks.truncate(k);
}
