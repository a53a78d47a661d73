//! The Check workspace: rules on one side, and on the other each one's verdict as it is reached.

mod card;
mod form;
mod hosting;
mod margin;
mod results;
mod state;

use std::rc::Rc;

use stepfold_protocol::check::{CheckRule, OpenCheck};
use stepfold_protocol::{Rules, Source};
use yew::prelude::*;

pub use margin::CheckedEditor;
use state::{Action, Document, State};

use crate::documents::Origin;
use crate::engine::{Client, use_engine, use_latest};
use crate::host::{Host, Report, use_host, use_reported_state, use_restored};

/// What every part of the workspace draws from.
#[derive(Clone, PartialEq, Properties)]
struct View {
    state: Rc<State>,
    host: Host,
    client: Client,
    dispatch: Callback<Action>,
}

impl View {
    fn on<E: 'static>(&self, action: impl Fn() -> Action + 'static) -> Callback<E> {
        self.dispatch.reform(move |_| action())
    }

    fn open_example(&self, document: impl Fn() -> Document + 'static) -> Callback<MouseEvent> {
        let host = self.host.clone();
        Callback::from(move |_| host.load(&document(), Origin::Example))
    }
}

fn rules_in(name: &str, text: &str) -> Rules {
    Rules::Own(Source { name: Some(name.to_owned()), ..Source::text(text) })
}

/// Asks for one verdict after another, until the text changes, the user pauses or the workspace goes.
#[hook]
fn use_verdicts(session: String, state: &Rc<State>, dispatch: Callback<Action>) {
    let newest = use_mut_ref(|| None::<Rc<State>>);
    newest.replace(Some(state.clone()));
    use_effect_with((), {
        let newest = newest.clone();
        |()| move || drop(newest.take())
    });
    use_latest((state.document.clone(), state.is_paused), move |client, (document, is_paused)| async move {
        if is_paused {
            return;
        }
        let opened =
            client.call(OpenCheck { session: session.clone(), rules: rules_in(&document.name, &document.text) });
        let listing = match opened.await {
            Ok(listing) => listing,
            Err(failure) => return dispatch.emit(Action::Failed(failure.errors)),
        };
        let Some(mut known) = newest.borrow().as_deref().cloned() else { return };
        known.apply(Action::Listed(document.clone(), listing.clone()));
        dispatch.emit(Action::Listed(document.clone(), listing));
        for index in (0..known.verdicts.len()).filter(|&index| known.verdicts[index].is_none()) {
            if newest.borrow().as_ref().is_none_or(|state| state.document != document || state.is_paused) {
                return;
            }
            match client.call(CheckRule { session: session.clone(), index, quick: false }).await {
                Ok(judged) => dispatch.emit(Action::Judged(index, Box::new(judged))),
                Err(failure) => return dispatch.emit(Action::Failed(failure.errors)),
            }
        }
    });
}

#[component]
pub fn Check() -> Html {
    let host = use_host();
    let state = use_reducer(|| State::new(host.state().unwrap_or_else(Document::first)));
    let dispatch = use_callback(state.dispatcher(), |action, dispatcher| dispatcher.dispatch(action));
    use_restored(
        state.dispatcher(),
        |document, is_other| if is_other { Action::Load(document) } else { Action::Restore(document) },
    );
    let state = Rc::new(State::clone(&state));
    use_reported_state(Document::clone(&state.document));
    use_verdicts(host.session("check"), &state, dispatch.clone());
    let problems = state.listing.iter().flat_map(|(_, listing)| &listing.problems).chain(&state.failure);
    use_effect_with((problems.cloned().collect::<Vec<_>>(), host.report.clone()), |(problems, report)| {
        report.emit(Report::Problems(problems.clone()));
    });
    let state = hosting::use_shown(state);
    let view = View { client: use_engine(), state, host, dispatch };
    let ondrop = {
        let view = view.clone();
        move |event: DragEvent| form::open_files(crate::browser::dropped_files(&event), &view)
    };
    html! {
        <div class="sf-check" {ondrop} ondragover={|event: DragEvent| event.prevent_default()}>
            <h1 class="visually-hidden sf-page-title">{ "Check" }</h1>
            if !view.host.options.hides_form {
                <form::Form ..view.clone() />
            }
            <results::Results ..view.clone() />
            if !view.host.options.hides_form {
                <form::Gallery ..view />
            }
        </div>
    }
}
