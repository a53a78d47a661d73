//! Opens a model that was dropped anywhere on the site.

use serde::Deserialize;
use stepfold_protocol::Source;
use stepfold_protocol::layers::Against;
use web_sys::File;

use crate::documents::state::Work;
use crate::documents::{Documents, Origin};
use crate::shell::Route;
use crate::trace::compare::read_second;
use crate::trace::files::{is_program, read_program};
use crate::trace::state::{Saved, SavedView};

/// A model opens on its outputs.
const LAST_STEP: u64 = u32::MAX as u64;

/// Of two models, the second is compared with the first. Work that is waiting for one of these very files, after a
/// reload or from a link, goes on where it was.
pub fn open_files(documents: &Documents, files: Vec<File>) {
    // A saved part, like a model's folder, comes with a README.
    let files = files.into_iter().filter(|file| !file.name().ends_with(".md"));
    let (mut models, others): (Vec<File>, Vec<File>) = files.partition(is_program);
    let Some(name) = models.first().map(File::name) else { return };
    if models.len() > 2 {
        return documents.notify(Some("Drop one model to trace it, or two to compare them.".to_owned()));
    }
    documents.notify(None);
    documents.spawn(async move |documents| {
        let client = documents.engine();
        let awaited = |file: Option<&Source>| {
            let file = file.filter(|file| file.blob.as_ref().is_none_or(|id| client.engine().blob(id).is_none()))?;
            models.iter().position(|model| file.name == Some(model.name()))
        };
        let waiting = documents.work_on_show().filter(|work| work.workspace == Route::Trace).and_then(|work| {
            let saved = Saved::deserialize(&work.state).ok()?;
            let second = saved.script.against.as_ref().and_then(|against| against.file.as_ref());
            let places = [awaited(saved.script.file.as_ref()), awaited(second)];
            (places != [None, None]).then_some((saved, work.step, places))
        });
        let (Saved { script, view }, step, places) = waiting.unwrap_or((Saved::default(), LAST_STEP, [Some(0), None]));
        let first = match places {
            [None, Some(_)] if models.len() == 1 => None,
            [first, second] => Some(models.remove(first.unwrap_or(usize::from(second == Some(0))))),
        };
        let owner = documents.fresh_name();
        let beside = |model: File| [&[model], &others[..]].concat();
        let reading = async {
            let mut script = match first {
                Some(first) => read_program(&client, &owner, &beside(first), script).await?,
                None => script,
            };
            if let Some(second) = models.pop() {
                script.against = Some(read_second(&client, &owner, &beside(second), Against::default()).await?);
            }
            Ok(script)
        };
        match reading.await {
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
