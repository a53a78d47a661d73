//! What runs the engine: it hears how far a request is, and may cancel it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::diagnostic::Diagnostic;

/// Units of work between two polls: less than a millisecond.
pub(super) const POLL_INTERVAL: u64 = 1 << 15;

/// The engine has no clock, so it polls often, and the host decides how often to act.
pub trait Host {
    /// `done` is the share of the present piece of work that is finished, from 0 to 1, where that is known.
    fn should_cancel(&self, done: Option<f64>) -> bool;

    /// A tensor was refused that a 64-bit build might hold.
    fn outgrown(&self) {}
}

/// The host no longer wants the request that is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

impl From<Cancelled> for Diagnostic {
    fn from(_: Cancelled) -> Diagnostic {
        Diagnostic::new("The request was cancelled.")
    }
}

thread_local! {
    static HOST: RefCell<Option<Rc<dyn Host>>> = const { RefCell::new(None) };
    static IS_CANCELLED: Cell<bool> = const { Cell::new(false) };
    static WORK_SINCE_POLL: Cell<u64> = const { Cell::new(0) };
}

/// Sets the host of this thread's engines.
pub fn set_host(host: Rc<dyn Host>) {
    HOST.set(Some(host));
}

/// Runs one request. Once it is cancelled every poll fails, so whatever it gives or stores after that is worthless.
pub fn cancellable<T>(request: impl FnOnce() -> T) -> Result<T, Cancelled> {
    let reply = request();
    if IS_CANCELLED.replace(false) { Err(Cancelled) } else { Ok(reply) }
}

/// Whether an earlier poll cancelled the request. It is cheap enough for an inner loop.
#[inline]
pub fn check_cancelled() -> Result<(), Cancelled> {
    if IS_CANCELLED.get() { Err(Cancelled) } else { Ok(()) }
}

/// Asks the host now. This is for long work that has neither a budget nor a known length.
pub fn poll() -> Result<(), Cancelled> {
    poll_with(None)
}

pub(super) fn poll_with(done: Option<f64>) -> Result<(), Cancelled> {
    WORK_SINCE_POLL.set(0);
    check_cancelled()?;
    IS_CANCELLED.set(HOST.with_borrow(|host| host.as_ref().is_some_and(|host| host.should_cancel(done))));
    check_cancelled()
}

#[inline]
pub(super) fn count_work(work: u64) {
    WORK_SINCE_POLL.set(WORK_SINCE_POLL.get().saturating_add(work));
    if WORK_SINCE_POLL.get() >= POLL_INTERVAL {
        _ = poll();
    }
}

/// Counts work that has no limit of its own, such as reading a file, and fails once the request is cancelled.
#[inline]
pub fn keep_going(work: u64) -> Result<(), Cancelled> {
    count_work(work);
    check_cancelled()
}

/// Tells the host that a tensor was refused which a 64-bit build might hold.
pub fn report_outgrown() {
    HOST.with_borrow(|host| host.iter().for_each(|host| host.outgrown()));
}
