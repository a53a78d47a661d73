//! The Rewrite workspace, and the front page.

mod document;
mod examples;
mod files;
mod form;
mod front;
mod graph;
mod headline;
mod link;
mod panels;
mod session;
mod stage;
mod state;
mod steps;
mod storage;
mod widgets;

use std::rc::Rc;

use stepfold::api::rewriting::{At, Opened};
use yew::prelude::*;

pub use front::Front;
use session::Cursor;
use state::{Action, State};

use crate::engine::use_call;
use crate::icon::Icon;

const SESSION: &str = "rewrite";

/// What every part of the workspace draws from.
#[derive(Clone, PartialEq, Properties)]
struct View {
    state: Rc<State>,
    opened: Rc<Opened>,
    cursor: Cursor,
    dispatch: Callback<Action>,
}

impl View {
    /// A listener that dispatches one action, whatever the event.
    fn on<E: 'static>(&self, action: Action) -> Callback<E> {
        self.dispatch.reform(move |_| action.clone())
    }
}

#[component]
pub fn Rewrite() -> Html {
    let state = use_reducer(|| {
        let mut state = State::default();
        state.apply(Action::Load(examples::first(), None));
        state
    });
    let dispatch = use_callback(state.dispatcher(), |action, dispatcher| dispatcher.dispatch(action));
    let restored = storage::use_storage(&state, &dispatch);
    link::use_links(restored, &dispatch);

    let request = restored.then(|| state.work.document.request(SESSION, state.by_hand.clone()));
    let answer = use_call(request.clone());
    let opened = answer.reply.clone().unwrap_or_default();
    // A landing waits for the reply to the newest request, and not for one that was already on its way.
    let is_current = answer.request.as_deref() == request.as_ref();
    use_effect_with((is_current.then(|| opened.run.clone()).flatten(), state.landing, state.playback.last()), {
        let dispatch = dispatch.clone();
        move |(run, ..)| run.iter().for_each(|run| dispatch.emit(Action::Ran(run.clone())))
    });

    let at = At { session: SESSION.to_owned(), step: state.step(), radix: state.radix };
    let cursor = Cursor { at, serial: answer.serial };
    let view = View { state: Rc::new((*state).clone()), opened, cursor, dispatch };
    let ondrop = {
        let dispatch = view.dispatch.clone();
        move |event: DragEvent| files::open_dropped(&event, &dispatch)
    };
    let is_stale = !view.opened.is_valid() || answer.failure.is_some();
    html! {
        <div class={classes!("sf-rewrite", state.is_form_hidden.then_some("sf-form-hidden"))}
            {ondrop} ondragover={|event: DragEvent| event.prevent_default()}>
            <h1 class="visually-hidden">{ "Rewrite" }</h1>
            if restored {
                <form::Form ..view.clone() />
            }
            <div class="sf-stage sf-panel">
                for problem in answer.problems() {
                    <div class="sf-banner sf-banner-bad" role="alert">{ Icon::Warning.view() }{ &problem.message }</div>
                }
                if let Some(notice) = &state.notice {
                    <div class="sf-banner" role="status">
                        { Icon::Info.view() }<span>{ notice }</span>
                        { widgets::icon_button(Icon::Close, "Dismiss", view.on(Action::Notice(None))) }
                    </div>
                }
                if view.opened.run.is_some() {
                    <div class={classes!("sf-stage-body", is_stale.then_some("sf-stale"))}>
                        <stage::Stage ..view.clone() />
                    </div>
                } else if is_stale {
                    <p class="sf-empty">{ "The picture appears once the marked field is mended." }</p>
                }
            </div>
        </div>
    }
}
