//! How much work and memory a job may take, how far it has come, and whether it is still wanted.
//!
//! A job of unknown length, such as a loop, counts its work against a [`Budget`]. A job of known length, such as one
//! op, reports its [`Progress`]. Both ask the [`Host`] now and then, and fail once it has cancelled the request.

mod host;
mod memory;
mod progress;

pub use host::{Cancelled, Host, cancellable, check_cancelled, keep_going, poll, report_outgrown, set_host};
pub use memory::{check_room, check_room_for_json, check_room_to_parse};
pub use progress::Progress;

/// Why a budget refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exhausted {
    Work,
    Memory,
    /// Nobody will read the reply, so the wording of this failure does not matter.
    Cancelled,
}

/// The work that a job has done and the memory that it holds, each against a limit.
///
/// A unit of work is about ten nanoseconds, or one element computed the plain way. The engine has no clock, so a job
/// stops at the same place on every machine.
#[derive(Clone, Debug)]
pub struct Budget {
    spent: u64,
    most_work: u64,
    held: u64,
    most_bytes: u64,
}

impl Budget {
    pub const UNLIMITED: Budget = Budget::new(u64::MAX);

    /// For this many units of work, and any amount of memory.
    pub const fn new(most_work: u64) -> Budget {
        Budget { spent: 0, most_work, held: 0, most_bytes: u64::MAX }
    }

    pub const fn with_memory(self, most_bytes: u64) -> Budget {
        Budget { most_bytes, ..self }
    }

    /// Counts work, and then does as [`Budget::check`].
    #[inline]
    pub fn spend(&mut self, work: u64) -> Result<(), Exhausted> {
        self.charge(work);
        self.check()
    }

    /// Counts work at a place where the job cannot stop.
    #[inline]
    pub fn charge(&mut self, work: u64) {
        self.spent = self.spent.saturating_add(work);
        host::count_work(work);
    }

    /// Fails if the work is past its limit, or the request was cancelled.
    #[inline]
    pub fn check(&self) -> Result<(), Exhausted> {
        check_cancelled().map_err(|Cancelled| Exhausted::Cancelled)?;
        if self.spent > self.most_work { Err(Exhausted::Work) } else { Ok(()) }
    }

    pub fn spent(&self) -> u64 {
        self.spent
    }

    /// Counts bytes as held, unless they would pass the limit.
    pub fn hold(&mut self, bytes: u64) -> Result<(), Exhausted> {
        self.held = self.held.checked_add(bytes).filter(|&held| held <= self.most_bytes).ok_or(Exhausted::Memory)?;
        Ok(())
    }

    pub fn release(&mut self, bytes: u64) {
        self.held = self.held.saturating_sub(bytes);
    }

    pub fn held(&self) -> u64 {
        self.held
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::rc::Rc;

    use super::*;

    /// Cancels at one poll, counted from 1, and at no other.
    struct CancelAt(Cell<i32>);

    impl Host for CancelAt {
        fn should_cancel(&self, _: Option<f64>) -> bool {
            self.0.replace(self.0.get() - 1) == 1
        }
    }

    #[test]
    fn work_and_memory_stop_at_their_limits() {
        let mut budget = Budget::new(10).with_memory(100);
        assert_eq!([budget.spend(10), budget.spend(1)], [Ok(()), Err(Exhausted::Work)]);
        assert_eq!([budget.hold(60), budget.hold(60)], [Ok(()), Err(Exhausted::Memory)]);
        budget.release(20);
        assert_eq!((budget.hold(60), budget.held()), (Ok(()), 100));
    }

    #[test]
    fn cancelling_lasts_to_the_end_of_its_request_and_no_longer() {
        set_host(Rc::new(CancelAt(Cell::new(3))));
        let outcome = cancellable(|| {
            // Many small jobs add up to a poll.
            assert!((0..1000).any(|_| Budget::new(5000).spend(1000) == Err(Exhausted::Cancelled)));
            assert_eq!(Progress::new(1 << 20).reach(0), Err(Cancelled));
        });
        assert_eq!(outcome, Err(Cancelled));
        assert_eq!(cancellable(|| Budget::new(1 << 30).spend(1 << 20)), Ok(Ok(())));
    }
}
