//! Opens a model that was dropped anywhere on the site.

use serde::Deserialize;
use web_sys::File;

use crate::documents::state::Work;
use crate::documents::{Documents, Origin};
use crate::shell::Route;
use crate::trace::files::{is_program, read_program};
use crate::trace::state::{Saved, SavedView};

/// A model opens on its outputs.
const LAST_STEP: u64 = u32::MAX as u64;

/// Work that is waiting for this very file, after a reload or from a link, goes on where it was.
pub fn open_files(documents: &Documents, files: Vec<File>) {
    let Some(name) = files.iter().find(|file| is_program(file)).map(File::name) else { return };
    documents.spawn(async move |documents| {
        let client = documents.engine();
        let waiting = documents.work_on_show().filter(|work| work.workspace == Route::Trace).and_then(|work| {
            let saved = Saved::deserialize(&work.state).ok()?;
            let file = saved.script.file.as_ref()?;
            let is_held = file.blob.as_ref().is_some_and(|id| client.engine().blob(id).is_some());
            (file.name.as_ref() == Some(&name) && !is_held).then_some((saved, work.step))
        });
        let (Saved { script, view }, step) = waiting.unwrap_or((Saved::default(), LAST_STEP));
        match read_program(&client, &documents.fresh_name(), &files, script).await {
            Ok(script) => {
                let of_text = || SavedView { shows_overview: true, ..SavedView::default() };
                let view = if script.file.is_some() { view } else { Some(of_text()) };
                let state = serde_json::to_value(Saved { script, view }).unwrap_or_default();
                documents.open_work(Work { workspace: Route::Trace, state, step }, Origin::File(name));
            }
            Err(message) => documents.notify(Some(message)),
        }
    });
}
