//! Where a player is, and how that changes.

use std::rc::Rc;

/// A position among the steps `0..=last`, where step 0 is the start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Playback {
    step: u64,
    last: u64,
    playing: bool,
    speed: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PlayerAction {
    /// The user goes to a step, which pauses.
    Seek(u64),
    /// Playing moves on to a step.
    Tick(u64),
    /// Plays or pauses. Playing at the end starts again.
    Toggle,
    /// A multiple of the usual pace.
    SetSpeed(f64),
    /// The input changed, and now has this many steps. A player at the end stays at the end.
    Resize(u64),
}

impl Default for Playback {
    fn default() -> Self {
        Playback::new(0, 0)
    }
}

impl Playback {
    pub fn new(step: u64, last: u64) -> Self {
        Playback { step: step.min(last), last, playing: false, speed: 1.0 }
    }

    pub fn step(&self) -> u64 {
        self.step
    }

    pub fn last(&self) -> u64 {
        self.last
    }

    pub fn is_playing(&self) -> bool {
        self.playing
    }

    pub fn speed(&self) -> f64 {
        self.speed
    }

    /// How long each step stays while playing.
    pub fn step_millis(&self) -> u32 {
        (1000.0 / self.speed) as u32
    }

    pub fn apply(&mut self, action: PlayerAction) {
        match action {
            PlayerAction::Seek(step) => (self.step, self.playing) = (step, false),
            PlayerAction::Tick(step) if self.playing => self.step = step,
            PlayerAction::Tick(_) => {}
            PlayerAction::Toggle if self.step == self.last => (self.step, self.playing) = (0, true),
            PlayerAction::Toggle => self.playing = !self.playing,
            PlayerAction::SetSpeed(speed) => self.speed = speed,
            PlayerAction::Resize(last) if self.step == self.last && self.last > 0 => {
                (self.step, self.last) = (last, last)
            }
            PlayerAction::Resize(last) => self.last = last,
        }
        self.step = self.step.min(self.last);
        self.playing &= self.step < self.last;
    }
}

impl yew::Reducible for Playback {
    type Action = PlayerAction;

    fn reduce(mut self: Rc<Self>, action: PlayerAction) -> Rc<Self> {
        Rc::make_mut(&mut self).apply(action);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::PlayerAction::*;
    use super::*;

    /// The step, and whether it plays, after these actions from step 0 of 6.
    fn after(actions: &[PlayerAction]) -> (u64, bool) {
        let mut playback = Playback::new(0, 6);
        actions.iter().for_each(|&action| playback.apply(action));
        (playback.step(), playback.is_playing())
    }

    #[test]
    fn seeking_pauses_and_stays_in_range() {
        assert_eq!(after(&[Toggle, Seek(3)]), (3, false));
        assert_eq!(after(&[Seek(u64::MAX)]), (6, false));
    }

    #[test]
    fn playing_stops_at_the_end_and_starts_again_from_there() {
        assert_eq!(after(&[Toggle, Tick(5)]), (5, true));
        assert_eq!(after(&[Toggle, Tick(6)]), (6, false));
        assert_eq!(after(&[Seek(6), Toggle]), (0, true));
        assert_eq!(after(&[Resize(0), Toggle]), (0, false));
    }

    #[test]
    fn a_tick_after_pausing_is_ignored() {
        assert_eq!(after(&[Toggle, Toggle, Tick(1)]), (0, false));
    }

    #[test]
    fn new_input_keeps_the_place_or_the_end() {
        assert_eq!(after(&[Seek(3), Resize(9)]), (3, false));
        assert_eq!(after(&[Seek(3), Resize(2)]), (2, false));
        assert_eq!(after(&[Seek(6), Resize(9)]), (9, false));
        assert_eq!(after(&[Resize(0), Resize(9)]), (0, false));
    }
}
