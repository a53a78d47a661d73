//! A queue of length one: while a job runs, only the newest of those that arrive is kept.

use std::cell::{Cell, RefCell};
use std::pin::Pin;

type Job = Pin<Box<dyn Future<Output = ()>>>;

#[derive(Default)]
pub struct Lane {
    running: Cell<bool>,
    waiting: RefCell<Option<Job>>,
}

impl Lane {
    /// Replaces the job that waits, if any. Follow it with [`Lane::drain`].
    pub fn offer(&self, job: Job) {
        self.waiting.replace(Some(job));
    }

    /// Drops the job that waits, if any.
    pub fn withdraw(&self) {
        self.waiting.take();
    }

    /// Runs jobs until none waits, unless another call is doing so already.
    pub async fn drain(&self) {
        if self.running.replace(true) {
            return;
        }
        while let Some(job) = self.waiting.take() {
            job.await;
        }
        self.running.set(false);
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::rc::Rc;
    use std::task::{Context, Poll, Waker};

    use super::*;

    #[test]
    fn a_burst_runs_its_first_job_and_then_only_its_last() {
        let (lane, open, done) = (Lane::default(), Rc::new(Cell::new(false)), Rc::new(RefCell::new(Vec::new())));
        let job = |number: u32| -> Job {
            let (open, done) = (open.clone(), done.clone());
            Box::pin(async move {
                std::future::poll_fn(|_| if number > 1 || open.get() { Poll::Ready(()) } else { Poll::Pending }).await;
                done.borrow_mut().push(number);
            })
        };
        let context = &mut Context::from_waker(Waker::noop());
        lane.offer(job(1));
        let mut first = pin!(lane.drain());
        assert!(first.as_mut().poll(context).is_pending());
        for number in 2..=9 {
            lane.offer(job(number));
            assert!(pin!(lane.drain()).poll(context).is_ready());
        }
        open.set(true);
        assert!(first.poll(context).is_ready());
        assert_eq!(*done.borrow(), [1, 9]);
    }
}
