//! Follows the browser's address and history, and keeps them up with the work on show.

use gloo::timers::callback::Timeout;

use super::store::{Action, Record, Visit};
use super::{Audience, Documents, Summary, js};
use crate::browser::Pending;
use crate::shell::Route;

/// Safari refuses more than about three changes of address a second.
const ADDRESS_DELAY_MILLIS: u32 = 350;

impl Documents {
    /// Shows what the present entry of the history stands for.
    pub(super) fn arrive(&self) {
        if crate::site::is_handed_over() {
            return;
        }
        let this_move = self.count_move();
        self.0.is_arriving.set(true);
        let workspace = Route::current();
        if !crate::holds(workspace) {
            return self.load_whole("");
        }
        self.0.store.borrow_mut().route = workspace;
        self.redraw();
        let entry = js::read_entry().and_then(|text| serde_json::from_str(&text).ok());
        let reading = js::from_link(&gloo::utils::window().location().hash().unwrap_or_default());
        self.spawn(async move |documents| {
            let link = js::settled(reading).await.map(js::work_in).unwrap_or_else(|problem| {
                documents.notify(Some(format!("{problem} Your own work is unchanged.")));
                None
            });
            documents.refresh().await;
            let visit = Visit { workspace, entry, link: link.map(|work| documents.detached(work)) };
            let needed = documents.store().needed_for(&visit);
            let fetched = if let Some(summary) = needed { documents.fetch(summary).await.ok() } else { None };
            documents.when_drawn(move |documents| {
                if documents.0.moves.get() == this_move {
                    documents.apply(Action::Visit(visit, fetched));
                    documents.0.is_arriving.set(false);
                    documents.write_entry(None, false);
                }
            });
        });
    }

    fn count_move(&self) -> u32 {
        self.0.moves.update(|moves| moves.wrapping_add(1));
        self.0.moves.get()
    }

    pub(super) async fn fetch(&self, summary: Summary) -> Result<Record, String> {
        if let Some(record) = self.store().record(&summary.revision) {
            return Ok(record);
        }
        match js::text_of(js::read_content(&summary.revision)).await {
            Ok(Some(content)) => Ok(Record { summary, content }),
            _ => Err(format!("“{}” could not be read. Another tab may have just changed it.", summary.name)),
        }
    }

    pub(super) fn push_entry(&self) {
        self.count_move();
        self.0.is_arriving.set(false);
        self.write_entry(Some(self.route().href()), true);
    }

    fn write_entry(&self, fragment: Option<&str>, is_new: bool) {
        js::write_entry(&serde_json::to_string(&self.store().entry()).unwrap_or_default(), fragment, is_new);
    }

    pub(super) fn schedule_address(&self) {
        let documents = self.clone();
        let pending = Pending::begin();
        let write = move || {
            documents.spawn(async |documents| documents.write_address().await);
            drop(pending);
        };
        self.0.address_timer.replace(Some(Timeout::new(ADDRESS_DELAY_MILLIS, write)));
    }

    async fn write_address(&self) {
        if self.route() == Route::Front {
            return;
        }
        let this_move = self.0.moves.get();
        let fragment = self.fragment(Audience::Anyone).await.transpose();
        let is_wanted = this_move == self.0.moves.get() && !self.0.is_arriving.get();
        let Some(fragment) = fragment.filter(|_| is_wanted && !crate::site::is_handed_over()) else { return };
        self.write_entry(Some(fragment.as_deref().unwrap_or(self.route().href())), false);
        self.0.screen.borrow_mut().link_edition += 1;
        self.redraw();
    }
}
