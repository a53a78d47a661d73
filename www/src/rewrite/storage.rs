//! Joins the workspace to the user's documents: what it opens, the rule files that it offers, and what a link holds.

use stepfold_protocol::rewriting::Opened;
use yew::prelude::*;

use super::document::Document;
use super::state::{Action, Edit, State};
use crate::documents::{Origin, use_documents};
use crate::host::{use_host, use_restored};

/// The callback that takes all of the workspace's actions.
#[hook]
pub fn use_dispatch(state: &UseReducerHandle<State>) -> Callback<Action> {
    let documents = use_documents();
    use_restored(
        state.dispatcher(),
        |document, is_other| {
            if is_other { Action::Load(document) } else { Action::Restore(document) }
        },
    );
    let revisions = Vec::from_iter(documents.iter().flat_map(|all| all.rule_files()).map(|file| file.revision));
    use_effect_with((documents.clone(), revisions), {
        let dispatcher = state.dispatcher();
        move |(documents, _)| {
            let Some(documents) = documents.clone() else { return };
            yew::platform::spawn_local(async move {
                dispatcher.dispatch(Action::Library(documents.read_rule_files().await));
            });
        }
    });

    let newest = use_mut_ref(State::default);
    newest.replace(State::clone(state));
    let host = use_host();
    use_callback((state.dispatcher(), documents), move |action, (dispatcher, documents)| {
        match (&action, documents) {
            (Action::OpenFiles(name, edits), _)
                if edits.iter().any(|edit| replaces(edit, &newest.borrow().document)) =>
            {
                let mut next = newest.borrow().clone();
                next.apply(action.clone());
                return host.load(&*next.document, Origin::File(name.clone()));
            }
            (Action::Remember(sets), Some(documents)) => documents.add_rule_files(sets.clone()),
            (Action::ForgetFiles, Some(documents)) => documents.delete_rule_files(),
            _ => {}
        }
        dispatcher.dispatch(action);
    })
}

/// Whether a file's edit would take the place of text. The file then opens as another document.
fn replaces(edit: &Edit, document: &Document) -> bool {
    let Edit::Set(new) = edit else { return true };
    document.sets.iter().any(|old| old.name == new.name && old != new)
}

/// Tells the host what a link may hold. `opened` is `None` until the engine has read this very document.
#[hook]
pub fn use_reported_shown(document: &Document, opened: Option<&Opened>) {
    let host = use_host();
    use_effect_with(opened.map(|opened| document.shown(opened)), move |shown| host.show(shown.as_ref()));
}
