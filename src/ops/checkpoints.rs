//! A bounded number of saved states, from which any step can be replayed.

use std::collections::BTreeMap;

pub struct Checkpoints<S> {
    every: u64,
    saved: BTreeMap<u64, S>,
}

impl<S: Clone> Checkpoints<S> {
    /// For a computation of `steps` steps whose state holds about `state_len` values.
    pub fn new(steps: u64, state_len: usize) -> Self {
        const VALUES_KEPT: usize = 1 << 15;
        const SHORTEST_REPLAY: u64 = 1024;
        let most = (VALUES_KEPT / state_len.max(1)).clamp(1, 1024) as u64;
        Checkpoints { every: steps.div_ceil(most).max(SHORTEST_REPLAY), saved: BTreeMap::new() }
    }

    /// The state after `count` steps of the run that follows step `origin` and begins in the state `start`.
    /// `advance` is given the number of the run's steps before the one that it takes.
    pub fn replay(&mut self, origin: u64, count: u64, start: S, mut advance: impl FnMut(&mut S, u64)) -> S {
        let nearest = self.saved.range(..=origin + count).next_back().filter(|&(&at, _)| at > origin);
        let (done, mut state) = nearest.map_or((0, start), |(at, state)| (at - origin, state.clone()));
        for taken in done..count {
            advance(&mut state, taken);
            if (origin + taken + 1).is_multiple_of(self.every) {
                self.saved.insert(origin + taken + 1, state.clone());
            }
        }
        state
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_visit_replays_little_and_agrees() {
        let mut checkpoints = Checkpoints::new(3_000_000, 1);
        let mut visit = |origin, count| {
            let mut replayed = 0;
            let total = checkpoints.replay(origin, count, 0, |total, taken| {
                replayed += 1;
                *total += taken;
            });
            assert_eq!(total, count * (count - 1) / 2);
            replayed
        };
        assert_eq!(visit(0, 1_000_000), 1_000_000);
        assert!(visit(0, 765_432) < 3000);
        assert_eq!(visit(1_000_001, 10), 10, "another run does not start from this one's states");
        assert!(checkpoints.saved.len() <= 1024);
    }
}
