//! The Rewrite workspace.

mod document;
mod evaluation;
mod examples;
mod files;
mod form;
mod graph;
mod headline;
mod panels;
mod session;
mod stage;
mod state;
mod steps;
mod storage;
mod widgets;

use std::rc::Rc;

use stepfold_protocol::rewriting::{At, GetResults, Opened};
use yew::prelude::*;

use document::Document;
pub use examples::first as first_example;
use session::Cursor;
use state::{Action, State, Tab};

use crate::engine::{use_call, use_call_after, use_engine};
use crate::host::{Host, Report, use_host, use_hosted_playback, use_reported_view};
use crate::icon::Icon;

/// What every part of the workspace draws from.
#[derive(Clone, PartialEq, Properties)]
struct View {
    state: Rc<State>,
    opened: Rc<Opened>,
    cursor: Cursor,
    /// Whether the session is that of an earlier input, so that nothing of it may be handed over.
    is_outdated: bool,
    host: Host,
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
    let host = use_host();
    let engine = use_engine();
    let state = use_reducer(|| {
        let mut state = State::default();
        state.apply(Action::Load(host.state().unwrap_or_else(examples::first)));
        // Without tabs, an empty comparison would be all that there is to see.
        let is_dead_end = |tab| tab == Tab::Compare && host.options.hides_tools && state.document.other.is_empty();
        let named = Tab::ALL.into_iter().find(|key| Some(key.1) == host.view() && !is_dead_end(key.0));
        state.tab = named.map_or(state.tab, |key| key.0);
        state
    });
    let dispatch = storage::use_dispatch(&state);
    let unusual = Tab::ALL.into_iter().find(|key| key.0 == state.tab && key.0 != Tab::usual_for(&state.document));
    use_reported_view(Document::clone(&state.document), unusual.map(|key| key.1));

    let session = host.session("rewrite");
    let request = state.document.request(&session);
    let answer = use_call(Some(request.clone()));
    let opened = session::use_last_run(answer.reply.clone());
    let problems = [&opened.problems(), answer.problems()].concat();
    // A reply that was already on its way counts the steps of an earlier document.
    let is_current = answer.request.as_deref() == Some(&request);
    storage::use_reported_shown(&state.document, is_current.then_some(&*opened));
    let last = opened.run.as_ref().map(|run| run.last).filter(|_| is_current);
    use_effect_with((last, state.seeks_end, state.playback.last()), {
        let dispatch = dispatch.clone();
        move |(last, ..)| last.iter().for_each(|&last| dispatch.emit(Action::Ran(last)))
    });
    use_hosted_playback(last.map(|last| last as u64), state.playback, dispatch.reform(Action::Player));
    let results = (host.options.wants_result && last.is_some() && problems.is_empty())
        .then(|| GetResults { session: session.clone() });
    let results = use_call_after(answer.serial, results);
    use_effect_with((results.reply.clone(), host.report.clone()), |(reply, report)| {
        reply.iter().for_each(|reply| report.emit(Report::Result(reply.outputs.clone())));
    });
    use_effect_with(([&problems, results.problems()].concat(), host.report.clone()), |(problems, report)| {
        report.emit(Report::Problems(problems.clone()));
    });

    let is_formless = host.options.hides_form || state.is_form_hidden;
    let unseen = if is_formless { &problems } else { answer.problems() };
    let cursor = Cursor { at: At { session, step: state.step(), radix: state.radix }, serial: answer.serial };
    let mut opened = opened;
    let evaluation = evaluation::use_evaluation(&cursor, opened.run.as_ref());
    if let Some(evaluation) = evaluation.filter(|&now| Some(now) != opened.run.as_ref().map(|run| run.evaluation)) {
        Rc::make_mut(&mut opened).run.iter_mut().for_each(|run| run.evaluation = evaluation);
    }
    let is_outdated = !is_current || !problems.is_empty();
    let view = View { state: Rc::new((*state).clone()), opened, cursor, is_outdated, host, dispatch };
    let ondrop = {
        let dispatch = view.dispatch.clone();
        move |event: DragEvent| files::open_dropped(&event, &engine, &dispatch)
    };
    let is_stale = !problems.is_empty();
    html! {
        <div class={classes!("sf-rewrite", is_formless.then_some("sf-form-hidden"))}
            {ondrop} ondragover={|event: DragEvent| event.prevent_default()}>
            <h1 class="visually-hidden sf-page-title">{ "Rewrite" }</h1>
            if !view.host.options.hides_form {
                <form::Form ..view.clone() />
            }
            <div class="sf-stage sf-panel">
                for problem in unseen.iter().take(3) {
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
                    <p class="sf-empty">{ format!("The picture appears once {} is mended.", if is_formless { "this" } else { "the marked field" }) }</p>
                } else {
                    <p class="sf-empty" role="status">{ "Starting the engine…" }</p>
                }
            </div>
        </div>
    }
}
