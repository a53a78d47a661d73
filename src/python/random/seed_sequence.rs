//! NumPy's `SeedSequence`, which spreads a seed over the whole state of a generator.

const POOL_WORDS: usize = 4;

/// A hash whose multiplier moves on with each word.
struct RollingHash {
    multiplier: u32,
    step: u32,
}

impl RollingHash {
    fn hash(&mut self, word: u32) -> u32 {
        let salted = word ^ self.multiplier;
        self.multiplier = self.multiplier.wrapping_mul(self.step);
        folded(salted.wrapping_mul(self.multiplier))
    }
}

fn folded(word: u32) -> u32 {
    word ^ word >> 16
}

fn mixed(kept: u32, added: u32) -> u32 {
    folded(kept.wrapping_mul(0xca01_f9dd).wrapping_sub(added.wrapping_mul(0x4973_f715)))
}

/// The state and the stream that PCG64 starts from. `entropy` is the seed, lowest word first.
pub(super) fn state_and_stream(entropy: &[u32]) -> (u128, u128) {
    let mut inward = RollingHash { multiplier: 0x43b0_d7e5, step: 0x931e_8875 };
    let mut pool: [u32; POOL_WORDS] = std::array::from_fn(|at| inward.hash(entropy.get(at).copied().unwrap_or(0)));
    for from in 0..POOL_WORDS {
        for to in (0..POOL_WORDS).filter(|&to| to != from) {
            pool[to] = mixed(pool[to], inward.hash(pool[from]));
        }
    }
    for &word in entropy.iter().skip(POOL_WORDS) {
        for slot in &mut pool {
            *slot = mixed(*slot, inward.hash(word));
        }
    }

    let mut outward = RollingHash { multiplier: 0x8b51_f9dd, step: 0x58f3_8ded };
    let mut wide = || {
        let [a, b, c, d] = pool.map(|word| u128::from(outward.hash(word)));
        b << 96 | a << 64 | d << 32 | c
    };
    (wide(), wide())
}
