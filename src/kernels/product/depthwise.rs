//! Products in which no element serves a whole row or column of a matrix, as in a depthwise convolution.

use std::array::from_fn;

use crate::buffer::typed;
use crate::number::Number;
use crate::simd::Quad;
use crate::strided::pieces;
use crate::windows::{SPAN, by_spans, span};
use crate::{BLOCK, Buffer, Meter, Strided};

/// Along the result's last axis `b` must lie side by side. `a` must too (channels last), or else be a short filter
/// that stays the same (channels first).
pub(super) fn suits(a: &Strided, b: &Strided, kept: usize, has_one_row: bool) -> bool {
    const SHORT: usize = 64;
    let Some(last) = last_axis(a, kept) else { return false };
    let steps: usize = a.shape[kept..].iter().product();
    let fits = match a.strides[last] {
        0 => has_one_row && steps <= SHORT,
        1 => steps <= BLOCK,
        _ => false,
    };
    fits && b.strides[last] == 1 && b.shape[last] >= SPAN && a.format == a.format.working()
}

fn last_axis(x: &Strided, kept: usize) -> Option<usize> {
    x.shape[..kept].iter().rposition(|&size| size > 1)
}

pub(super) fn multiply<W: Number>(
    into: &mut Buffer,
    a: &Strided,
    b: &Strided,
    kept: usize,
    meter: &mut Meter,
) -> Option<()> {
    let last = last_axis(a, kept)?;
    let width = a.shape[last];
    let offsets = [a, b].map(|x| {
        let (depth, mut offsets) = (x.walk(kept..x.shape.len()), Vec::new());
        depth.list(0, 0..depth.len(), &mut offsets);
        offsets
    });
    let runs = [a.walk(0..last), b.walk(0..last)];
    let mut firsts = [Vec::new(), Vec::new()];
    for batch in pieces(runs[0].len(), BLOCK.div_ceil(width)) {
        runs[0].list(a.first(), batch.clone(), &mut firsts[0]);
        runs[1].list(b.first(), batch.clone(), &mut firsts[1]);
        let sums = into.grow_by::<W>(batch.len() * width);
        let elements = [typed(a.bytes), typed(b.bytes)];
        match a.strides[last] {
            0 => add_up::<W, true>(sums, elements, &firsts, &offsets),
            _ => add_up::<W, false>(sums, elements, &firsts, &offsets),
        }
        meter.count(sums.len().saturating_mul(offsets[0].len()))?;
    }
    Some(())
}

#[inline(never)]
fn add_up<W: Number, const A_REPEATS: bool>(
    sums: &mut [W],
    [a, b]: [&[W]; 2],
    firsts: &[Vec<usize>; 2],
    offsets: &[Vec<usize>; 2],
) {
    let width = sums.len() / firsts[0].len();
    for (sums, (&first_of_a, &first_of_b)) in sums.chunks_exact_mut(width).zip(firsts[0].iter().zip(&firsts[1])) {
        by_spans(sums, |left| {
            let mut quads = [Quad::splat(W::ZERO); 4];
            for (&in_a, &in_b) in offsets[0].iter().zip(&offsets[1]) {
                let factors = match A_REPEATS {
                    true => [Quad::splat(a[first_of_a.wrapping_add(in_a)]); 4],
                    false => span(a, first_of_a + left, in_a),
                };
                let others = span(b, first_of_b + left, in_b);
                quads = from_fn(|at| quads[at].plus(factors[at].times(others[at])));
            }
            quads
        });
    }
}
