//! Products in which no element serves a whole row or column of a matrix, as in a depthwise convolution.

use crate::buffer::{typed, typed_mut};
use crate::number::Number;
use crate::simd::Quad;
use crate::strided::pieces;
use crate::windows::{SPAN, span, spans};
use crate::{BLOCK, Buffer, Format, Meter, Strided};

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
    fits && b.strides[last] == 1 && b.shape[last] >= SPAN && matches!(a.format, Format::F32 | Format::F64)
}

fn last_axis(x: &Strided, kept: usize) -> Option<usize> {
    x.shape[..kept].iter().rposition(|&size| size > 1)
}

pub(super) fn multiply(into: &mut Buffer, a: &Strided, b: &Strided, kept: usize, meter: &mut Meter) -> Option<()> {
    let last = last_axis(a, kept)?;
    // `a` should be the filter, which stays the same from one run of results to the next.
    let is_image = a.strides[last] == 1 && last_axis(a, last).is_some_and(|axis| b.strides[axis] == 0);
    let (a, b) = if is_image { (b, a) } else { (a, b) };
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
        let add_up = match (a.format, a.strides[last]) {
            (Format::F32, 0) => add_up::<f32, true>,
            (Format::F32, _) => add_up::<f32, false>,
            (_, 0) => add_up::<f64, true>,
            _ => add_up::<f64, false>,
        };
        add_up(into.grow(batch.len() * width * a.format.width()), [a.bytes, b.bytes], &firsts, &offsets);
        meter.count((batch.len() * width).saturating_mul(offsets[0].len()))?;
    }
    Some(())
}

/// Two runs of results that meet the same elements of `a` are made together, and share the loads of those.
#[inline(never)]
fn add_up<W: Number, const A_REPEATS: bool>(
    sums: &mut [u8],
    [a, b]: [&[u8]; 2],
    [of_a, of_b]: &[Vec<usize>; 2],
    offsets: &[Vec<usize>; 2],
) {
    let mut sums = typed_mut::<W>(sums);
    let (a, b) = (typed::<W>(a), typed::<W>(b));
    let width = sums.len() / of_a.len();
    let mut run = 0;
    while run < of_a.len() {
        // A run with no partner is made twice.
        let partner = if of_a.get(run + 1) == Some(&of_a[run]) { 1 } else { 0 };
        let (first, firsts) = (of_a[run], [of_b[run], of_b[run + partner]]);
        for left in spans(width) {
            let mut quads = [[Quad::splat(W::ZERO); 4]; 2];
            for (&in_a, &in_b) in offsets[0].iter().zip(&offsets[1]) {
                let factor_at = |at: usize| match A_REPEATS {
                    true => Quad::splat(a[first.wrapping_add(in_a)]),
                    false => Quad::load(&span(a, first + left, in_a)[at]),
                };
                let others = [span(b, firsts[0] + left, in_b), span(b, firsts[1] + left, in_b)];
                for at in 0..4 {
                    let factor = factor_at(at);
                    (0..2).for_each(|run| {
                        quads[run][at] = quads[run][at].plus(factor.times(Quad::load(&others[run][at])))
                    });
                }
            }
            Quad::store_several(quads[0], &mut sums[left..]);
            Quad::store_several(quads[1], &mut sums[partner * width + left..]);
        }
        sums = &mut sums[(1 + partner) * width..];
        run += 1 + partner;
    }
}
