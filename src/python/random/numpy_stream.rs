//! The draws of NumPy's `RandomState`, which `np.random.seed` sets, and of the `Generator` from `default_rng`.

use std::collections::HashSet;

use rand_mt::Mt;
use rand_pcg::Pcg64;
use rand_pcg::rand_core::Rng;

use super::{seed_sequence, ziggurat};

#[derive(Clone)]
pub(crate) enum NumpyStream {
    /// Normal draws come in pairs, and the second is kept.
    RandomState { bits: Box<Mt>, spare_normal: Option<f64> },
    /// A 64-bit word serves two draws of 32 bits.
    Generator { bits: Pcg64, spare_half: Option<u32> },
}

/// What is left of a 32-bit word that narrower integers are cut from. It lasts for one call.
#[derive(Default)]
pub(super) struct Leftover {
    word: u32,
    bits: u32,
}

impl NumpyStream {
    pub(crate) fn random_state(seed: u32) -> NumpyStream {
        NumpyStream::RandomState { bits: Box::new(Mt::new(seed)), spare_normal: None }
    }

    /// `entropy` is the seed, lowest word first.
    pub(super) fn generator(entropy: &[u32]) -> NumpyStream {
        let (state, stream) = seed_sequence::state_and_stream(entropy);
        NumpyStream::Generator { bits: Pcg64::new(state, stream), spare_half: None }
    }

    pub(super) fn is_generator(&self) -> bool {
        matches!(self, NumpyStream::Generator { .. })
    }

    fn next_u32(&mut self) -> u32 {
        match self {
            NumpyStream::RandomState { bits, .. } => bits.next_u32(),
            NumpyStream::Generator { bits, spare_half } => spare_half.take().unwrap_or_else(|| {
                let word = bits.next_u64();
                *spare_half = Some((word >> 32) as u32);
                word as u32
            }),
        }
    }

    fn next_u64(&mut self) -> u64 {
        match self {
            NumpyStream::RandomState { bits, .. } => u64::from(bits.next_u32()) << 32 | u64::from(bits.next_u32()),
            NumpyStream::Generator { bits, .. } => bits.next_u64(),
        }
    }

    fn next_bits(&mut self, width: u32, leftover: &mut Leftover) -> u64 {
        match width {
            64 => self.next_u64(),
            32 => self.next_u32().into(),
            _ => {
                if leftover.bits == 0 {
                    *leftover = Leftover { word: self.next_u32(), bits: 32 };
                }
                let lowest = leftover.word & ((1 << width) - 1);
                *leftover = Leftover { word: leftover.word >> width, bits: leftover.bits - width };
                lowest.into()
            }
        }
    }

    /// From 0 up to 1, which is left out.
    pub(super) fn unit(&mut self) -> f64 {
        let fraction = match self {
            NumpyStream::RandomState { .. } => u64::from(self.next_u32() >> 5) << 26 | u64::from(self.next_u32() >> 6),
            NumpyStream::Generator { .. } => self.next_u64() >> 11,
        };
        libm::ldexp(fraction as f64, -53)
    }

    pub(super) fn unit_float32(&mut self) -> f64 {
        libm::ldexp((self.next_u32() >> 8).into(), -24)
    }

    pub(super) fn normal(&mut self) -> f64 {
        let NumpyStream::RandomState { spare_normal, .. } = self else {
            return ziggurat::standard_normal(&mut Precision::Float64(self));
        };
        if let Some(spare) = spare_normal.take() {
            return spare;
        }
        let (first, second) = self.polar_pair();
        if let NumpyStream::RandomState { spare_normal, .. } = self {
            *spare_normal = Some(second);
        }
        first
    }

    pub(super) fn normal_float32(&mut self) -> f64 {
        ziggurat::standard_normal(&mut Precision::Float32(self))
    }

    /// Marsaglia's polar method.
    fn polar_pair(&mut self) -> (f64, f64) {
        loop {
            let x = 2.0 * self.unit() - 1.0;
            let y = 2.0 * self.unit() - 1.0;
            let square = x * x + y * y;
            if square < 1.0 && square != 0.0 {
                let scale = libm::sqrt(-2.0 * libm::log(square) / square);
                return (scale * y, scale * x);
            }
        }
    }

    /// From 0 to `most`, for a dtype of `dtype_bits`.
    pub(super) fn integer(&mut self, most: u64, dtype_bits: u32, leftover: &mut Leftover) -> u64 {
        let width = if most <= u32::MAX.into() { dtype_bits.min(32) } else { 64 };
        if most == 0 {
            0
        } else if self.is_generator() {
            self.by_multiplying(most, width, leftover)
        } else {
            self.by_masking(most, width, leftover)
        }
    }

    /// From 0 to `most`, as an `int64` is drawn.
    pub(super) fn index(&mut self, most: usize) -> usize {
        self.integer(most as u64, 64, &mut Leftover::default()) as usize
    }

    fn by_masking(&mut self, most: u64, width: u32, leftover: &mut Leftover) -> u64 {
        let mask = u64::MAX >> most.leading_zeros();
        loop {
            let candidate = self.next_bits(width, leftover) & mask;
            if candidate <= most {
                return candidate;
            }
        }
    }

    /// Lemire's method: the high half of a product, unless the low half shows it to be one of the uneven few.
    fn by_multiplying(&mut self, most: u64, width: u32, leftover: &mut Leftover) -> u64 {
        let count = u128::from(most) + 1;
        let words = 1u128 << width;
        loop {
            let product = u128::from(self.next_bits(width, leftover)) * count;
            if product % words >= words % count {
                return (product >> width) as u64;
            }
        }
    }

    pub(super) fn permutation(&mut self, len: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..len).collect();
        for last in (1..len).rev() {
            order.swap(last, self.by_masking(last as u64, 32, &mut Leftover::default()) as usize);
        }
        order
    }

    /// `count` different positions below `len`, all equally likely.
    pub(super) fn distinct(&mut self, len: usize, count: usize) -> Vec<usize> {
        if !self.is_generator() {
            let mut order = self.permutation(len);
            order.truncate(count);
            return order;
        }
        let is_dense = len > 10_000 && count > len / 50;
        let mut picks: Vec<usize> = if is_dense { (0..len).collect() } else { self.floyd_sample(len, count) };
        let first = picks.len() - count;
        for last in (first.max(1)..picks.len()).rev() {
            picks.swap(last, self.index(last));
        }
        picks.split_off(first)
    }

    fn floyd_sample(&mut self, len: usize, count: usize) -> Vec<usize> {
        let mut taken = HashSet::new();
        let pick = |most: usize| {
            let candidate = self.index(most);
            let pick = if taken.contains(&candidate) { most } else { candidate };
            taken.insert(pick);
            pick
        };
        (len - count..len).map(pick).collect()
    }

    /// `count` positions, each drawn with its own chance.
    pub(super) fn weighted(&mut self, chances: &[f64], count: usize) -> Vec<usize> {
        let mut total = 0.0;
        let mut add = |chance: &f64| {
            total += chance;
            total
        };
        let running: Vec<f64> = chances.iter().map(&mut add).collect();
        let draw = |_| {
            let point = self.unit();
            running.partition_point(|sum| sum / total <= point)
        };
        (0..count).map(draw).collect()
    }

    /// As [`NumpyStream::weighted`], with no position twice. At least `count` chances must be above 0.
    pub(super) fn weighted_distinct(&mut self, mut chances: Vec<f64>, count: usize) -> Vec<usize> {
        let mut picks = Vec::with_capacity(count);
        while picks.len() < count {
            for pick in self.weighted(&chances, count - picks.len()) {
                if std::mem::take(&mut chances[pick]) > 0.0 {
                    picks.push(pick);
                }
            }
        }
        picks
    }

    /// Whether [`NumpyStream::binomial`] is the method that NumPy uses for these.
    pub(super) fn is_small_binomial(trials: u64, chance: f64) -> bool {
        trials as f64 * chance.min(1.0 - chance) <= 30.0
    }

    /// By walking up the distribution until a uniform draw is used up.
    pub(super) fn binomial(&mut self, trials: u64, chance: f64) -> u64 {
        if self.is_generator() && (trials == 0 || chance == 0.0) {
            return 0;
        }
        if chance > 0.5 {
            return trials - self.rare_successes(trials, 1.0 - chance);
        }
        self.rare_successes(trials, chance)
    }

    fn rare_successes(&mut self, trials: u64, chance: f64) -> u64 {
        let n = trials as f64;
        let miss = 1.0 - chance;
        let bound = n.min(n * chance + 10.0 * libm::sqrt(n * chance * miss + 1.0)) as u64;
        loop {
            let mut left = self.unit();
            let mut mass = libm::exp(n * libm::log(miss));
            for successes in 0..=bound {
                if left <= mass {
                    return successes;
                }
                left -= mass;
                mass = (n - successes as f64) * chance * mass / ((successes + 1) as f64 * miss);
            }
        }
    }
}

enum Precision<'a> {
    Float32(&'a mut NumpyStream),
    Float64(&'a mut NumpyStream),
}

impl ziggurat::Source for Precision<'_> {
    fn fraction_bits(&self) -> u32 {
        if let Precision::Float32(_) = self { 23 } else { 52 }
    }

    fn word(&mut self) -> u64 {
        match self {
            Precision::Float32(stream) => stream.next_u32().into(),
            Precision::Float64(stream) => stream.next_u64(),
        }
    }

    fn unit(&mut self) -> f64 {
        match self {
            Precision::Float32(stream) => stream.unit_float32(),
            Precision::Float64(stream) => stream.unit(),
        }
    }
}
