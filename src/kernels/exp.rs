//! The exponential of floats that are not above 0, with the bits of [`plain`].
//!
//! exp(x) is a table's exp(h), for the nearest multiple h of 1/256, times a short series in x - h. That product is good
//! to 32 bits, which decides its rounding to 24 for all but one input in 256. Those few take the plain way.

use std::array::from_fn;
use std::hint::black_box;
use std::sync::LazyLock;

use crate::BLOCK;
use crate::simd::Quad;

const ENTRIES: usize = 1 << 15;
/// Subtracting x from this rounds it to a multiple of 1/256, whose number is then the low bits.
const ROUNDER: f32 = 32768.0;
/// The exponential of this, and of all below it, rounds to 0.
const LOWEST: f32 = -105.0;

/// Scaled so that a double's exponent has the bits of the float's. Where the exponential may be subnormal, and so round
/// at another bit, the entry is so large that the float comes out negative, which marks it as in doubt.
static TABLE: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let entry = |x: f64| match x {
        ..-104.5 => 0.0,
        ..-87.0 => libm::ldexp(1.0, 300 - 1023),
        _ => libm::ldexp(libm::exp(x), 127 - 1023),
    };
    (0..ENTRIES).map(|at| entry(at as f64 / -256.0)).collect()
});

/// As the Exp op takes it.
fn plain(x: f32) -> f32 {
    libm::exp(x.into()) as f32
}

/// Writes exp(x - max) for each of `x`, which is at most a block, and none of which is above `max`.
#[inline(never)]
pub fn shifted_exps(exps: &mut [f32], x: &[f32], max: f32) {
    let whole = if max.is_finite() { x.len() / 4 } else { 0 };
    let mut doubts = [0u8; BLOCK / 4];
    quickly(&mut exps.as_chunks_mut().0[..whole], &mut doubts[..whole], &x.as_chunks().0[..whole], max);
    for (group, doubts) in doubts.as_chunks().0[..whole.div_ceil(8)].iter().enumerate() {
        let mut doubts = u64::from_le_bytes(*doubts);
        while doubts != 0 {
            let bit = doubts.trailing_zeros() as usize;
            let at = 32 * group + bit / 8 * 4 + bit % 8;
            exps[at] = plain(x[at] - max);
            doubts &= doubts - 1;
        }
    }
    (4 * whole..x.len()).for_each(|at| exps[at] = plain(x[at] - max));
}

/// Each byte of `doubts` gets a bit for each lane of its quad that may be wrong.
#[inline(always)]
fn quickly(exps: &mut [[f32; 4]], doubts: &mut [u8], x: &[[f32; 4]], max: f32) {
    let table = &TABLE[..ENTRIES];
    // A browser would build each constant anew at every turn of the loop, if it could see that it was one.
    let [lowest, rounder, half, sixth] = black_box([LOWEST, ROUNDER, 0.5, 1.0 / 6.0].map(Quad::splat));
    // Rounding drops 29 bits. They are in doubt within 2^20 of their half, which this lifts to the lowest 2^21.
    let lift = f64::from_bits((1 << 28) + (1 << 20));
    let [lift, top_dropped_bits] = black_box([Quad::of_doubles(lift, lift), Quad::splat_bits(0xFF << 24)]);
    for ((exps, doubts), x) in exps.iter_mut().zip(doubts).zip(x) {
        let x = Quad::of(x).minus(Quad::splat(max)).or_greater(lowest);
        let rounded = rounder.minus(x);
        // With `map`, wasm64 would make a call here.
        let ([a, b, c, d], entry) = (rounded.words(), |bits: u32| table[bits as usize % ENTRIES]);
        let entries = [entry(a), entry(b), entry(c), entry(d)];
        let rest = x.plus(rounded.minus(rounder));
        let series = rest.plus(rest.times(rest).times(half.plus(rest.times(sixth)))).widened();
        let [dropped, floats] = Quad::low_and_high_words(from_fn(|pair| {
            let entries = Quad::of_doubles(entries[2 * pair], entries[2 * pair + 1]);
            entries.double_plus(entries.double_times(series[pair])).long_plus(lift).long_shifted_left(3)
        }));
        *exps = floats.floats();
        *doubts = dropped.and(top_dropped_bits).int_equals(Quad::splat(0.0)).or(floats).signs() as u8;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agrees_on_every(stride: usize) {
        let mut all = ((-0f32).to_bits()..=f32::NEG_INFINITY.to_bits()).rev().step_by(stride).map(f32::from_bits);
        let mut exps = [0.0; BLOCK];
        while let x @ [_, ..] = &Vec::from_iter(all.by_ref().take(BLOCK))[..] {
            shifted_exps(&mut exps[..x.len()], x, 0.0);
            x.iter().zip(exps).for_each(|(&x, exp)| assert_eq!(exp.to_bits(), plain(x).to_bits(), "exp({x:e})"));
        }
    }

    #[test]
    fn agrees_with_the_plain_way() {
        agrees_on_every(127);
    }

    #[test]
    #[ignore = "takes a minute"]
    fn agrees_on_every_negative_float() {
        agrees_on_every(1);
    }
}
