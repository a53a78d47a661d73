//! Where a player's buttons lead.

use super::keys::Command;
use super::{Playback, PlayerAction};

/// A button that leads nowhere has the present step.
#[derive(Clone, Copy)]
pub struct Reach {
    pub first: u64,
    pub previous: u64,
    pub next: u64,
    pub last: u64,
}

impl Reach {
    /// Every step, or with `previous` and `next` longer strides.
    pub fn all(playback: Playback, previous: Option<u64>, next: Option<u64>) -> Reach {
        let (step, last) = (playback.step(), playback.last());
        // A stop that the engine gave for an earlier step may lie on the wrong side of this one.
        let previous = previous.filter(|&stop| stop < step).unwrap_or(step.saturating_sub(1));
        let next = next.filter(|&stop| stop > step).unwrap_or(step.saturating_add(1)).min(last);
        Reach { first: 0, previous, next, last }
    }

    /// Only `stops`, which are in order. `step` need not be one of them.
    pub fn among(stops: &[u64], step: u64) -> Reach {
        let or_here = |stop: Option<&u64>| stop.copied().unwrap_or(step);
        Reach {
            first: or_here(stops.first()),
            previous: or_here(stops.iter().rfind(|&&stop| stop < step)),
            next: or_here(stops.iter().find(|&&stop| stop > step)),
            last: or_here(stops.last()),
        }
    }

    pub fn can_play(self, step: u64) -> bool {
        self.next > step || self.first < self.last
    }

    pub fn actions(self, command: Command, playback: Playback) -> Vec<PlayerAction> {
        match command {
            Command::First => vec![PlayerAction::Seek(self.first)],
            Command::Previous => vec![PlayerAction::Seek(self.previous)],
            Command::Next => vec![PlayerAction::Seek(self.next)],
            Command::Last => vec![PlayerAction::Seek(self.last)],
            Command::Toggle if playback.is_playing() || self.next > playback.step() => vec![PlayerAction::Toggle],
            Command::Toggle if self.first < self.last => vec![PlayerAction::Seek(self.first), PlayerAction::Toggle],
            Command::Toggle => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Command::*;
    use super::*;

    /// The step after one command, among the stops 2 and 5 of 9 steps.
    fn after(step: u64, command: Command) -> u64 {
        let mut playback = Playback::new(step, 9);
        Reach::among(&[2, 5], step).actions(command, playback).into_iter().for_each(|action| playback.apply(action));
        playback.step()
    }

    #[test]
    fn no_command_leaves_the_stops() {
        assert_eq!([First, Previous, Next, Last].map(|command| after(2, command)), [2, 2, 5, 5]);
        assert_eq!([First, Previous, Next, Last, Toggle].map(|command| after(5, command)), [2, 2, 5, 5, 2]);
        assert_eq!([Previous, Next].map(|command| after(3, command)), [2, 5]);
    }
}
