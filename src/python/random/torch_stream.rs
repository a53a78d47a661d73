//! The draws of PyTorch's generator for the CPU.

use std::f64::consts::TAU;

use rand_mt::Mt;
use stepfold_tensor::{DType, Scalar};

/// From this many elements on, a contiguous tensor's normal draws are made a block at a time.
const BLOCK: usize = 16;

#[derive(Clone)]
pub(crate) struct TorchStream {
    bits: Box<Mt>,
    seed: u64,
    /// Single normal draws come in pairs, and the second is kept.
    spare_normal: Option<f64>,
}

impl TorchStream {
    pub(crate) fn new(seed: u64) -> TorchStream {
        TorchStream { bits: Box::new(Mt::new(seed as u32)), seed, spare_normal: None }
    }

    pub(crate) fn seed(&self) -> u64 {
        self.seed
    }

    fn next_u64(&mut self) -> u64 {
        u64::from(self.bits.next_u32()) << 32 | u64::from(self.bits.next_u32())
    }

    /// From 0 up to 1, which is left out. Only float64 takes two words.
    pub(crate) fn unit(&mut self, dtype: DType) -> f64 {
        if dtype == DType::Float64 {
            libm::ldexp((self.next_u64() % (1 << 53)) as f64, -53)
        } else {
            libm::ldexp((self.bits.next_u32() % (1 << 24)).into(), -24)
        }
    }

    /// From `low` up to `high`, which is left out even where rounding would reach it.
    pub(crate) fn uniform(&mut self, dtype: DType, low: f64, high: f64) -> f64 {
        let unit = self.unit(dtype);
        let drawn = if dtype == DType::Float64 {
            unit * (high - low) + low
        } else {
            f64::from(high as f32 - low as f32) * unit + f64::from(low as f32)
        };
        let rounded = |x: f64| Scalar::Float(x).to(dtype).as_f64();
        if rounded(drawn) == rounded(high) { rounded(low) } else { rounded(drawn) }
    }

    /// Standard normal draws for a tensor of `len` elements.
    pub(crate) fn normals(&mut self, dtype: DType, len: usize, is_contiguous: bool) -> Vec<f64> {
        if len < BLOCK || !is_contiguous {
            return (0..len).map(|_| self.single_normal()).collect();
        }
        // For 16-bit floats, nothing is drawn for the cells that the last block will replace.
        let first_draws = if dtype.bytes() == 2 { len - len % BLOCK } else { len };
        let mut draws: Vec<f64> = (0..first_draws).map(|_| self.unit(dtype)).collect();
        draws.resize(len, 0.0);
        draws.chunks_exact_mut(BLOCK).for_each(|block| make_normal(block, dtype));
        if !len.is_multiple_of(BLOCK) {
            let last_block = &mut draws[len - BLOCK..];
            last_block.fill_with(|| self.unit(dtype));
            make_normal(last_block, dtype);
        }
        draws
    }

    fn single_normal(&mut self) -> f64 {
        self.spare_normal.take().unwrap_or_else(|| {
            let turn = self.unit(DType::Float64);
            let (first, second) = box_muller(self.unit(DType::Float64), TAU * turn);
            self.spare_normal = Some(second);
            first
        })
    }

    /// Of rate 1.
    pub(crate) fn exponential(&mut self) -> f64 {
        -libm::log1p(-self.unit(DType::Float64))
    }

    /// From 0 up to `count`, which is left out and must be positive.
    pub(crate) fn below(&mut self, count: u64) -> u64 {
        let word = if count < 1 << 28 { self.bits.next_u32().into() } else { self.next_u64() };
        word % count
    }

    pub(crate) fn permutation(&mut self, len: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..len).collect();
        for first in 0..len.saturating_sub(1) {
            order.swap(first, first + self.bits.next_u32() as usize % (len - first));
        }
        order
    }

    /// `count` positions of one row of `weights`, as `torch.multinomial` draws them.
    pub(crate) fn multinomial(&mut self, dtype: DType, weights: &[f64], count: usize, replaces: bool) -> Vec<usize> {
        let rounded = |x: f64| Scalar::Float(x).to(dtype).as_f64();
        if !replaces || count == 1 {
            // A race: each position waits for a random time, which is shorter as its weight is greater.
            let speeds: Vec<f64> = weights.iter().map(|weight| rounded(weight / rounded(self.exponential()))).collect();
            let mut order: Vec<usize> = (0..weights.len()).collect();
            order.sort_by(|&a, &b| speeds[b].total_cmp(&speeds[a]));
            order.truncate(count);
            return order;
        }
        let mut total = 0.0;
        let mut add = |weight: &f64| {
            total = rounded(total + weight);
            total
        };
        let running: Vec<f64> = weights.iter().map(&mut add).collect();
        let draw = |_| {
            let point = self.unit(DType::Float64);
            running.partition_point(|sum| rounded(sum / total) < point)
        };
        (0..count).map(draw).collect()
    }
}

/// Turns a block of uniform draws into normal ones, pairing each of the first half with its match in the second.
fn make_normal(block: &mut [f64], dtype: DType) {
    // Near a zero of the sine, how the angle was rounded shows in the leading digits.
    let angle = |turn: f64| if dtype == DType::Float64 { TAU * turn } else { f64::from(TAU as f32 * turn as f32) };
    let (firsts, seconds) = block.split_at_mut(BLOCK / 2);
    for (first, second) in firsts.iter_mut().zip(seconds) {
        (*first, *second) = box_muller(*first, angle(*second));
    }
}

fn box_muller(reach: f64, angle: f64) -> (f64, f64) {
    let radius = libm::sqrt(-2.0 * libm::log1p(-reach));
    let (sine, cosine) = libm::sincos(angle);
    (radius * cosine, radius * sine)
}
