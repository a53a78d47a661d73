//! A bounded number of saved states, from which any step can be replayed.

use std::collections::BTreeMap;
use std::ops::Range;

/// A run of more steps than this lays down its checkpoints while it is first computed, so that no jump replays it all.
pub const LONG_RUN: u64 = 1 << 15;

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

    /// Keeps the state after step `at`, if a checkpoint falls there.
    pub(super) fn offer(&mut self, at: u64, state: &S) {
        if at.is_multiple_of(self.every) {
            self.saved.insert(at, state.clone());
        }
    }

    /// The state after `count` steps of the run that follows step `origin` and begins in the state `start`.
    /// `advance` is given the number of the run's steps before the one that it takes.
    pub fn replay(&mut self, origin: u64, count: u64, start: S, mut advance: impl FnMut(&mut S, u64)) -> S {
        self.replay_spans(origin, count, start, |state, span| span.for_each(|taken| advance(state, taken)))
    }

    /// [`Checkpoints::replay`], with `advance` taking all the steps up to the next checkpoint at once.
    pub fn replay_spans(
        &mut self,
        origin: u64,
        count: u64,
        start: S,
        mut advance: impl FnMut(&mut S, Range<u64>),
    ) -> S {
        let nearest = self.saved.range(..=origin + count).next_back().filter(|&(&at, _)| at > origin);
        let (mut done, mut state) = nearest.map_or((0, start), |(at, state)| (at - origin, state.clone()));
        while done < count {
            let checkpoint = (origin + done + 1).next_multiple_of(self.every) - origin;
            advance(&mut state, done..count.min(checkpoint));
            done = count.min(checkpoint);
            self.offer(origin + done, &state);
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
