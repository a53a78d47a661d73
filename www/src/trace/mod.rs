//! The Trace workspace: code on one side, and the tensors of one of its steps on the other. The front page holds it too.

mod code;
mod compare;
mod examples;
mod explanation;
mod files;
mod front;
mod gallery;
mod grid;
mod inputs;
pub mod model;
mod scene;
mod script;
mod stage;
mod state;
mod strip;
mod thumbnail;

use std::rc::Rc;

use stepfold_protocol::Problem;
use stepfold_protocol::trace::{FindLine, Frame, GetFrame, GetResults, OpenedTrace};
use yew::prelude::*;

pub use self::front::Front;
use self::state::{Action, Anchor, Saved, State};
use crate::browser::dropped_files;
use crate::documents::use_documents;
use crate::engine::{Answer, use_call, use_call_after, use_engine};
use crate::host::{Host, Report, use_host, use_hosted_playback, use_reported_state, use_restored};

/// What every part of the workspace draws from.
#[derive(Clone, PartialEq, Properties)]
struct Parts {
    state: Rc<State>,
    opened: Rc<OpenedTrace>,
    /// Those of the code, of its inputs and of the request itself.
    problems: Rc<[Problem]>,
    frame: Option<Rc<Frame>>,
    /// Changes whenever the code has been run anew.
    serial: u32,
    /// Whether the session holds the run of the present code.
    is_current: bool,
    /// As against in a widget or a lesson.
    is_on_site: bool,
    host: Host,
    dispatch: Callback<Action>,
}

impl Parts {
    fn is_model(&self) -> bool {
        self.state.script.is_model(&self.opened)
    }

    /// The views of a model, if the overview is on show and this module has them.
    fn model_views(&self) -> Option<&'static model::ModelViews> {
        let is_wanted = self.is_model() || (self.state.shows_overview && self.opened.program.is_some());
        Some(&crate::whole().filter(|_| is_wanted)?.model)
    }

    /// A listener that dispatches one action, whatever the event.
    fn on<E: 'static>(&self, action: Action) -> Callback<E> {
        self.dispatch.reform(move |_| action.clone())
    }
}

fn session_of(host: &Host) -> String {
    host.session("trace")
}

#[component]
pub fn Trace() -> Html {
    let parts = use_trace(|| State::new(examples::ATTENTION.saved(), 1));
    html! {
        <div class="sf-trace-page">
            <h1 class="visually-hidden sf-page-title">{ "Trace" }</h1>
            <Workspace {parts} />
        </div>
    }
}

#[derive(PartialEq, Properties)]
struct WorkspaceProps {
    parts: Parts,
    /// In place of the usual tools over the code.
    #[prop_or_default]
    tools: Option<Html>,
}

#[component]
fn Workspace(WorkspaceProps { parts, tools }: &WorkspaceProps) -> Html {
    let open_files = files::opener(use_engine(), parts).reform(files::noted);
    let ondrop = open_files.reform(|event| dropped_files(&event));
    let compared = parts.model_views().filter(|_| parts.state.script.against.is_some());
    html! {
        <div class="sf-trace" {ondrop} ondragover={|event: DragEvent| event.prevent_default()}>
            if let Some(views) = parts.model_views() {
                { (views.panel)(parts.clone(), open_files) }
            } else {
                <code::CodePanel parts={parts.clone()} tools={tools.clone()} {open_files} />
            }
            if let Some(views) = compared { { (views.comparison)(parts.clone()) } }
            if compared.is_none() || parts.state.compared.is_away { <stage::Stage ..parts.clone() /> }
        </div>
    }
}

/// Keeps the state, has the engine run it, and tells the host. `example` is the start for a host that gives none.
#[hook]
fn use_trace(example: fn() -> State) -> Parts {
    let host = use_host();
    let is_on_site = use_documents().is_some() && host.options.example.is_none();
    // Step 0 has nothing to draw.
    let first_step = host.pending_seek().unwrap_or(u64::from(!host.is_answer_hidden));
    let state = use_reducer(|| host.state().map_or_else(example, |saved| State::new(saved, first_step)));
    let dispatch = use_callback(state.dispatcher(), |action, dispatcher| dispatcher.dispatch(action));
    let restore = |saved: Saved, is_other| if is_other { Action::Load(saved) } else { Action::Restore(saved.script) };
    use_restored(state.dispatcher(), restore);
    use_reported_state(state.saved());

    let session = session_of(&host);
    let request = state.script.request(&session);
    let is_waiting = use_whole_page(state.script.file.is_some() || state.shows_overview);
    let answer = use_call((!is_waiting).then(|| request.clone()));
    // What was said of another file, or before this one was refused, would mislead.
    let is_of_another = state.script.file.is_some()
        && (answer.failure.is_some() || answer.request.as_ref().is_none_or(|last| last.program != request.program));
    let opened = answer.reply.clone().filter(|_| !is_of_another).unwrap_or_default();
    let is_answered = answer.request.as_deref() == Some(&request);
    let is_current = is_answered && answer.failure.is_none() && !opened.is_stale;
    let of_inputs = opened.inputs.iter().flat_map(|input| &input.problems);
    let problems: Rc<[Problem]> = answer.problems().iter().chain(&opened.problems).chain(of_inputs).cloned().collect();
    use_effect_with(is_answered.then(|| state.script.shown(&opened)), {
        let host = host.clone();
        move |shown| host.show(shown.as_ref())
    });

    let steps = is_current.then_some(opened.steps);
    use_effect_with((steps, state.anchor, state.playback.last()), {
        let dispatch = dispatch.clone();
        move |(steps, ..)| steps.iter().for_each(|&steps| dispatch.emit(Action::Ran(steps)))
    });
    use_hosted_playback(steps, state.playback, dispatch.reform(Action::Player));
    use_anchored_line(&state, steps.and(Some(answer.serial)), &dispatch);
    use_reported_results(answer.serial, is_current, &problems);

    let request = GetFrame {
        session,
        step: if state.anchor == Some(Anchor::End) { u64::MAX } else { state.playback.step() },
        stage: state.stage(),
        decimals: state.script.decimals,
        views: state.focus.grids.clone(),
        lighting: state.focus.lighting,
        pinned: state.focus.pinned.clone(),
    };
    let frame = use_call_after(answer.serial, (answer.serial > 0).then_some(request));
    Parts {
        state: Rc::new(State::clone(&state)),
        opened,
        problems,
        frame: frame.reply.clone().filter(|_| !is_of_another),
        serial: answer.serial,
        is_current,
        is_on_site,
        host,
        dispatch,
    }
}

/// Has the module with every workspace take over the site if it is needed. Returns whether that is under way.
#[hook]
fn use_whole_page(is_needed: bool) -> bool {
    let site = use_documents().filter(|_| is_needed && crate::whole().is_none());
    let is_waiting = site.is_some();
    use_effect_with(is_waiting, move |_| site.iter().for_each(|documents| documents.load_whole("")));
    is_waiting
}

/// Goes to the anchor's line after each run. `serial` is `None` while the engine has yet to run the present code.
#[hook]
fn use_anchored_line(state: &State, serial: Option<u32>, dispatch: &Callback<Action>) {
    let session = session_of(&use_host());
    let request = match (state.anchor, serial) {
        (Some(Anchor::Line(line)), Some(_)) => Some(FindLine { session, line, from: state.playback.step() }),
        _ => None,
    };
    let found = use_call_after(serial.unwrap_or(0), request);
    let dispatch = dispatch.clone();
    use_effect_with(found.serial, move |_| {
        let Answer { request: Some(request), reply: Some(reply), .. } = &*found else { return };
        reply.step.into_iter().for_each(|step| dispatch.emit(Action::FoundLine(request.line, step)));
    });
}

#[hook]
fn use_reported_results(serial: u32, is_current: bool, problems: &[Problem]) {
    let host = use_host();
    let is_wanted = host.options.wants_result && is_current && problems.is_empty();
    let results = use_call_after(serial, is_wanted.then(|| GetResults { session: session_of(&host) }));
    use_effect_with(([problems, results.problems()].concat(), host.report.clone()), |(problems, report)| {
        report.emit(Report::Problems(problems.clone()));
    });
    use_effect_with((results.serial, host.report), move |(_, report)| {
        results.reply.iter().for_each(|reply| report.emit(Report::Result(reply.outputs.clone())));
    });
}
