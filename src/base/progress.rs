//! What a host may hear while a request runs. The engine has no clock, so the host decides how often to show it.

use std::cell::Cell;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum News {
    /// The share of the present piece of work that is done, from 0 to 1.
    Done(f64),
    /// A tensor was refused that a 64-bit build might hold.
    Outgrown,
}

/// The start and the width of the part of the whole that a piece of work stands for.
type Span = (f64, f64);

thread_local! {
    static LISTENER: Cell<Option<fn(News)>> = const { Cell::new(None) };
    /// `None` while nobody listens, or while a meter is running that covers all the work inside it.
    static FREE_SPAN: Cell<Option<Span>> = const { Cell::new(None) };
}

/// Sets the listener for this thread's engines.
pub fn listen(listener: fn(News)) {
    LISTENER.set(Some(listener));
    FREE_SPAN.set(Some((0.0, 1.0)));
}

pub fn tell(news: News) {
    LISTENER.get().into_iter().for_each(|listener| listener(news));
}

/// Reports on one piece of work, at most a thousand times.
pub struct Meter {
    span: Option<Span>,
    total: u64,
    next: u64,
}

impl Meter {
    /// Work of fewer units than this is not reported, and leaves the reporting to the work inside it.
    const LEAST: u64 = 4096;

    pub fn new(total: u64) -> Meter {
        let span = if total < Meter::LEAST { None } else { FREE_SPAN.take() };
        Meter { span, total, next: if span.is_some() { 0 } else { u64::MAX } }
    }

    /// For work in parts, each of which may have a meter of its own.
    pub fn of_parts(total: usize) -> Meter {
        Meter { span: FREE_SPAN.take(), total: total as u64, next: 0 }
    }

    #[inline]
    pub fn reach(&mut self, done: u64) {
        if done >= self.next {
            self.report(done);
        }
    }

    pub fn start_part(&mut self, part: usize) {
        self.reach(part as u64);
        if let Some(part) = self.unit(part as u64) {
            FREE_SPAN.set(Some(part));
        }
    }

    fn unit(&self, number: u64) -> Option<Span> {
        let (start, width) = self.span.map(|(start, width)| (start, width / self.total as f64))?;
        Some((start + width * number as f64, width))
    }

    #[cold]
    fn report(&mut self, done: u64) {
        self.next = done + self.total.div_ceil(1000);
        self.unit(done).into_iter().for_each(|(start, _)| tell(News::Done(start)));
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if self.span.is_some() {
            FREE_SPAN.set(self.span);
        }
    }
}
