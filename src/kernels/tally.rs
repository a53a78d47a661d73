//! What a heat map needs to know of a run: the sum, the range and the number of its finite values.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tally {
    pub sum: f64,
    pub low: f64,
    pub high: f64,
    pub count: usize,
}

impl Tally {
    pub const EMPTY: Tally = Tally { sum: 0.0, low: f64::INFINITY, high: f64::NEG_INFINITY, count: 0 };

    /// Passes over a NaN or an infinity.
    #[inline]
    pub fn add(&mut self, value: f64) {
        if value.is_finite() {
            self.merge(Tally { sum: value, low: value, high: value, count: 1 });
        }
    }

    #[inline]
    pub fn merge(&mut self, other: Tally) {
        self.sum += other.sum;
        self.low = if other.low < self.low { other.low } else { self.low };
        self.high = if other.high > self.high { other.high } else { self.high };
        self.count += other.count;
    }

    pub fn of_run(run: &[f32]) -> Tally {
        const LANES: usize = 4;
        let (groups, rest) = run.as_chunks::<LANES>();
        let mut sums = [0.0; LANES];
        let mut lows = [f32::INFINITY; LANES];
        let mut highs = [f32::NEG_INFINITY; LANES];
        for group in groups {
            for lane in 0..LANES {
                sums[lane] += f64::from(group[lane]);
                lows[lane] = if group[lane] < lows[lane] { group[lane] } else { lows[lane] };
                highs[lane] = if group[lane] > highs[lane] { group[lane] } else { highs[lane] };
            }
        }
        let mut tally = Tally::EMPTY;
        // No sum of finite float32 values overflows a float64.
        let is_finite = sums.iter().all(|sum| sum.is_finite());
        for lane in (0..LANES).filter(|_| is_finite) {
            tally.merge(Tally {
                sum: sums[lane],
                low: lows[lane].into(),
                high: highs[lane].into(),
                count: groups.len(),
            });
        }
        for &value in if is_finite { rest } else { run } {
            tally.add(value.into());
        }
        tally
    }
}
