//! How a long kernel says how far it has come, and learns whether to go on.

pub struct Meter<'a> {
    done: u64,
    next_report: u64,
    /// Hears the number of terms so far, and answers whether the result is still wanted.
    listener: &'a mut dyn FnMut(u64) -> bool,
}

impl<'a> Meter<'a> {
    /// A few milliseconds of work.
    const TERMS_BETWEEN_REPORTS: u64 = 1 << 24;

    pub fn new(listener: &'a mut dyn FnMut(u64) -> bool) -> Meter<'a> {
        Meter { done: 0, next_report: Meter::TERMS_BETWEEN_REPORTS, listener }
    }

    /// `None` means stop.
    #[inline]
    pub(crate) fn count(&mut self, terms: usize) -> Option<()> {
        self.done += terms as u64;
        if self.done < self.next_report {
            return Some(());
        }
        self.next_report = self.done + Meter::TERMS_BETWEEN_REPORTS;
        (self.listener)(self.done).then_some(())
    }
}
