//! Marsaglia and Tsang's ziggurat: the bell curve as 256 layers of equal area.

use std::f64::consts::{FRAC_PI_2, SQRT_2};
use std::sync::LazyLock;

const LAYERS: usize = 256;

/// Where the widest layer ends and the tail begins.
const TAIL_START: f64 = 3.654_152_885_361_009;

/// Each layer's half width. Layer 1 is the top, and layer 0 is the base with its tail.
static WIDTHS: LazyLock<[f64; LAYERS]> = LazyLock::new(|| {
    let area = TAIL_START * bell(TAIL_START) + libm::sqrt(FRAC_PI_2) * libm::erfc(TAIL_START / SQRT_2);
    let mut widths = [TAIL_START; LAYERS];
    widths[0] = area / bell(TAIL_START);
    for layer in (1..LAYERS - 1).rev() {
        let below = widths[layer + 1];
        widths[layer] = libm::sqrt(-2.0 * libm::log(area / below + bell(below)));
    }
    widths
});

fn bell(x: f64) -> f64 {
    libm::exp(-0.5 * x * x)
}

/// Random bits, in the two forms that the ziggurat takes them.
pub(super) trait Source {
    /// How many bits of a word place the point along its layer.
    fn fraction_bits(&self) -> u32;
    fn word(&mut self) -> u64;
    /// From 0 up to 1.
    fn unit(&mut self) -> f64;
}

pub(super) fn standard_normal(source: &mut impl Source) -> f64 {
    let span = 1u64 << source.fraction_bits();
    let signed = |bit: u64, x: f64| if bit & 1 == 1 { -x } else { x };
    loop {
        let word = source.word();
        let layer = word as usize % LAYERS;
        let fraction = word >> 9 & (span - 1);
        let x = fraction as f64 * (WIDTHS[layer] / span as f64);
        let width_above = match layer {
            0 => TAIL_START,
            1 => 0.0,
            _ => WIDTHS[layer - 1],
        };
        if x < width_above {
            return signed(word >> 8, x);
        }
        if layer == 0 {
            return signed(fraction >> 8, tail(source));
        }
        let floor = bell(WIDTHS[layer]);
        if (bell(width_above) - floor) * source.unit() + floor < bell(x) {
            return signed(word >> 8, x);
        }
    }
}

fn tail(source: &mut impl Source) -> f64 {
    loop {
        let beyond = -libm::log1p(-source.unit()) / TAIL_START;
        let height = -libm::log1p(-source.unit());
        if 2.0 * height > beyond * beyond {
            return TAIL_START + beyond;
        }
    }
}
