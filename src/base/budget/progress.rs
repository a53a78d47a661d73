//! How far a piece of work of known length has come, as a share of the whole request.

use std::cell::Cell;

use super::host::{Cancelled, POLL_INTERVAL, check_cancelled, poll_with};

/// The part of the whole that a piece of work stands for.
#[derive(Clone, Copy)]
struct Share {
    start: f64,
    width: f64,
}

thread_local! {
    /// `None` while a piece of work is running whose progress covers all the work inside it.
    static FREE_SHARE: Cell<Option<Share>> = const { Cell::new(Some(Share { start: 0.0, width: 1.0 })) };
}

/// Reports on one piece of work, and learns whether to go on with it.
pub struct Progress {
    share: Option<Share>,
    total: u64,
    next_poll: u64,
}

impl Progress {
    /// Work of fewer units than this is never cancelled, and leaves the reporting to the work inside it.
    const LEAST: u64 = 4096;

    pub fn new(total: u64) -> Progress {
        if total < Progress::LEAST {
            return Progress { share: None, total, next_poll: u64::MAX };
        }
        Progress { share: FREE_SHARE.take(), total, next_poll: 0 }
    }

    /// For work in a few long parts, each of which may report a progress of its own.
    pub fn of_parts(total: usize) -> Progress {
        Progress { share: FREE_SHARE.take(), total: total as u64, next_poll: 0 }
    }

    /// Says that `done` of the units are finished.
    #[inline]
    pub fn reach(&mut self, done: u64) -> Result<(), Cancelled> {
        if done >= self.next_poll { self.report(done) } else { Ok(()) }
    }

    pub fn start_part(&mut self, part: usize) -> Result<(), Cancelled> {
        self.reach(part as u64)?;
        if let Some(part) = self.share_of(part as u64) {
            FREE_SHARE.set(Some(part));
        }
        check_cancelled()
    }

    fn share_of(&self, unit: u64) -> Option<Share> {
        let whole = self.share?;
        let width = whole.width / self.total as f64;
        Some(Share { start: whole.start + width * unit as f64, width })
    }

    #[cold]
    fn report(&mut self, done: u64) -> Result<(), Cancelled> {
        poll_with(self.share_of(done).map(|share| share.start))?;
        self.next_poll = done + self.total.div_ceil(100).min(POLL_INTERVAL);
        Ok(())
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.share.is_some() {
            FREE_SHARE.set(self.share);
        }
    }
}
