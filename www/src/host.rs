//! What a workspace and its host say to each other. The host is the site, a `<step-fold>` element or a lesson.
//!
//! A workspace starts from [`Host::state`], reports its state and step, and keeps nothing itself: links, saved work
//! and widgets all rest on that. For Undo and for examples, the host gives it another state: see [`use_restored`].
//!
//! In its styles, a workspace asks `@container host` rather than `@media` for its width, is `--sf-host-height` high
//! where it would fill the screen, and heeds the classes that [`Options`] names.

use std::cell::RefCell;
use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stepfold_protocol::{JsonTensor, Problem};
use yew::prelude::*;

use crate::documents::{Origin, Owner, Ownership, Restored, use_ownership};
use crate::engine::{Client, use_engine};
use crate::export::use_offered_for_export;
use crate::player::{Playback, PlayerAction};
use crate::shell::Route;
use crate::undo::{UndoButtons, UndoButtonsProps, take_key};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    /// `sf-without-form`: what has the class `sf-form-part` is hidden, and the picture takes its room.
    pub hides_form: bool,
    /// `sf-without-tools`: tabs, menus and all else that has the class `sf-tool-part` are hidden.
    pub hides_tools: bool,
    /// `sf-without-player`.
    pub hides_player: bool,
    /// Nothing gives the result away before the steps reach it.
    pub hides_answer: bool,
    pub autoplay: bool,
    /// Whether its player takes keys only while the workspace has the focus, as one of several in a page must.
    pub needs_focus: bool,
    /// Whether the workspace should send [`Report::Result`], which costs a request.
    pub wants_result: bool,
    /// Which of a lesson's examples it is, from 1.
    pub example: Option<usize>,
    /// Which of a page's widgets it is in, from 2. The first needs no number.
    pub widget: Option<usize>,
}

#[derive(Clone, PartialEq)]
pub enum Report {
    /// All that is needed to mount the workspace again as it is now, but for the step.
    State(Value),
    Step {
        step: u64,
        steps: u64,
    },
    /// The outputs of the op, or of the program after its last step. It is empty where there is nothing to compute.
    Result(Vec<JsonTensor>),
    /// What Check has in place of outputs: a word for each rule.
    Verdicts(Vec<String>),
    /// What is wrong with the state. It is empty when nothing is.
    Problems(Vec<Problem>),
    /// Asks for another workspace to be opened on a state.
    Open {
        workspace: Route,
        state: Value,
        step: u64,
    },
}

/// A request to go to a step. Each new one counts, even for the same step.
#[derive(Clone, Debug)]
pub struct Seek(Rc<u64>);

impl Seek {
    pub fn to(step: u64) -> Seek {
        Seek(Rc::new(step))
    }
}

impl PartialEq for Seek {
    fn eq(&self, other: &Seek) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Host {
    name: AttrValue,
    state: Option<Rc<Value>>,
    example: Option<Rc<Value>>,
    seek: Option<Seek>,
    /// It outlasts the workspace's components, so that a new one does not act on an old seek.
    handled_seek: Rc<RefCell<Option<Seek>>>,
    owner: Owner,
    undo: Option<UndoButtonsProps>,
    pub options: Options,
    /// Whether the engine is withholding the answer, so that a view of nothing else is not worth offering.
    pub is_answer_hidden: bool,
    pub report: Callback<Report>,
}

impl Host {
    /// The state to start from. `None` means the workspace's first example.
    pub fn state<T: DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(&**self.state.as_ref()?).ok()
    }

    /// The state that the host's author gave, if it has one: what a reset goes back to.
    pub fn example<T: DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(&**self.example.as_ref()?).ok()
    }

    /// The tab to start on, as [`use_reported_view`] named it.
    pub fn view(&self) -> Option<&str> {
        self.state.as_ref()?.get("view")?.as_str()
    }

    /// Whether a step was asked for, which outranks the step that a workspace would choose.
    pub fn seeks(&self) -> bool {
        self.seek.is_some()
    }

    /// The step that was asked for, until the workspace has acted on it.
    pub fn pending_seek(&self) -> Option<u64> {
        self.seek.as_ref().filter(|&seek| self.handled_seek.borrow().as_ref() != Some(seek)).map(|Seek(step)| **step)
    }

    /// A name for an engine session or a blob, which is freed when the workspace goes.
    pub fn session(&self, part: &str) -> String {
        format!("{}/{part}", self.name)
    }

    /// An element id that no other workspace in the page has.
    pub fn id(&self, part: &str) -> String {
        format!("{}-{part}", self.name)
    }

    /// A region's name. A screen reader lists those of a whole page, and must be able to tell them apart.
    pub fn landmark(&self, name: &str) -> String {
        let numbers = [("example", self.options.example), ("widget", self.options.widget)];
        let places = numbers.into_iter().filter_map(|(word, number)| Some(format!(", {word} {}", number?)));
        name.to_owned() + &String::from_iter(places)
    }

    /// Asks for an example or a file to be opened in this workspace, as another document.
    pub fn load(&self, state: &impl Serialize, origin: Origin) {
        self.owner.onload.emit((serde_json::to_value(state).unwrap_or_default(), origin));
    }

    /// Says what part of the state is on show, which is all that a link may hold. `None` while that is not known.
    pub fn show(&self, state: Option<&impl Serialize>) {
        self.owner.onshow.emit(state.and_then(|state| serde_json::to_value(state).ok()));
    }

    /// Nothing on the site, which has them in its bar.
    pub fn undo_buttons(&self) -> Html {
        html! { if let Some(props) = self.undo.clone() { <UndoButtons ..props /> } }
    }

    /// Asks for another workspace to be opened on a state.
    pub fn open(&self, workspace: Route, state: &impl Serialize, step: u64) {
        self.report.emit(Report::Open { workspace, state: serde_json::to_value(state).unwrap_or_default(), step });
    }
}

#[hook]
pub fn use_host() -> Host {
    use_context().unwrap_or_default()
}

/// Takes the states that the host gives: an earlier one, or with `true` one that [`Host::load`] asked for.
#[hook]
pub fn use_restored<R, T, F>(dispatcher: UseReducerDispatcher<R>, action: F)
where
    R: Reducible + 'static,
    T: DeserializeOwned + 'static,
    F: Fn(T, bool) -> R::Action + 'static,
{
    use_host().owner.set_restorer(Callback::from(move |Restored { state, is_other }| {
        T::deserialize(&state).into_iter().for_each(|state| dispatcher.dispatch(action(state, is_other)));
    }));
}

/// Reports `state` at first and whenever it changes.
#[hook]
pub fn use_reported_state<T: Serialize + PartialEq + 'static>(state: T) {
    use_reported_view(state, None);
}

/// [`use_reported_state`], with the name of the open tab unless that is the usual one.
#[hook]
pub fn use_reported_view<T: Serialize + PartialEq + 'static>(state: T, view: Option<&'static str>) {
    let report = use_host().report;
    use_effect_with((state, view), move |(state, view)| {
        let mut state = serde_json::to_value(state).unwrap_or_default();
        if let (Some(fields), &Some(view)) = (state.as_object_mut(), view) {
            fields.insert("view".to_owned(), view.into());
        }
        report.emit(Report::State(state));
    });
}

/// Follows the host's seeks, and reports the step. `position` is the step and the last step, once they are known.
#[hook]
pub fn use_hosted_steps(position: Option<(u64, u64)>, go_to: Callback<u64>) {
    let host = use_host();
    use_effect_with((position, host.seek.clone()), move |(position, seek)| {
        let &Some((step, steps)) = position else { return };
        let sought = host.pending_seek();
        host.handled_seek.replace(seek.clone());
        match sought.map(|sought| steps.min(sought)) {
            Some(sought) if sought != step => go_to.emit(sought),
            _ => host.report.emit(Report::Step { step, steps }),
        }
    });
}

/// [`use_hosted_steps`] and autoplay, for a player. `steps` is `None` until the engine has counted the steps of the
/// present state; the workspace resizes `playback` to it.
#[hook]
pub fn use_hosted_playback(steps: Option<u64>, playback: Playback, dispatch: Callback<PlayerAction>) {
    let (autoplay, applied) = (use_host().options.autoplay, use_mut_ref(|| false));
    let is_ready = steps == Some(playback.last());
    use_hosted_steps(is_ready.then(|| (playback.step(), playback.last())), dispatch.reform(PlayerAction::Seek));
    use_effect_with((is_ready, autoplay), move |_| {
        if is_ready && applied.replace(autoplay) != autoplay && playback.is_playing() != autoplay {
            dispatch.emit(PlayerAction::Toggle);
        }
    });
}

#[derive(PartialEq, Properties)]
pub struct HostedProps {
    pub workspace: Route,
    /// What its sessions and files are kept under, if they are to outlast this module. Read once.
    #[prop_or_default]
    pub name: Option<AttrValue>,
    /// Read once, when the workspace is mounted.
    #[prop_or_default]
    pub state: Option<Rc<Value>>,
    #[prop_or_default]
    pub example: Option<Rc<Value>>,
    #[prop_or_default]
    pub seek: Option<Seek>,
    #[prop_or_default]
    pub options: Options,
    /// Without one, the box keeps a history of its own.
    #[prop_or_default]
    pub owner: Option<Owner>,
    /// It should stay the same from render to render, as one from `use_callback` does.
    #[prop_or_default]
    pub report: Callback<Report>,
}

/// A workspace in a box that it fits itself to.
#[component]
pub fn Hosted(props: &HostedProps) -> Html {
    let &HostedProps { workspace, ref name, ref state, ref seek, options, .. } = props;
    let Ownership { owner, report, undo } = use_ownership(workspace, props.owner.clone(), props.report.clone());
    let onkeydown =
        undo.clone().map(|undo| move |event| take_key(&event).into_iter().for_each(|way| undo.ongo.emit(way)));
    let (engine, is_lent) = (use_engine(), name.is_some());
    let name = (*use_memo((), |()| name.clone().unwrap_or_else(|| engine.engine().fresh_name().into()))).clone();
    use_effect_with(name.clone(), move |name| {
        let name = name.clone();
        move || {
            if !(is_lent && crate::site::is_handed_over()) {
                engine.close(&name);
            }
        }
    });
    // A lesson decides for each of its examples, and these classes would reach into them.
    let styled = if workspace == Route::Lessons { Options::default() } else { options };
    let class = classes!(
        "sf-host",
        styled.hides_form.then_some("sf-without-form"),
        styled.hides_tools.then_some("sf-without-tools"),
        styled.hides_player.then_some("sf-without-player"),
    );
    let handled_seek = use_mut_ref(|| None);
    // A step short of the end counts as none, since a new client sends every request again.
    let reached = use_state_eq(|| 0);
    let client = use_engine();
    let hides_answer = options.hides_answer && workspace.has_player();
    let report = use_callback((report, reached.setter(), hides_answer), |report, (outer, reached, hides)| {
        if let (&Report::Step { step, steps }, true) = (&report, hides) {
            reached.set(if step == steps { step } else { 0 });
        }
        outer.emit(report);
    });
    let element = use_node_ref();
    let report = use_offered_for_export(&element, workspace, options, report);
    let client = if hides_answer { client.hiding_answer(*reached) } else { client };
    let is_answer_hidden = hides_answer && *reached == 0;
    let context = Host {
        name,
        state: state.clone(),
        example: props.example.clone(),
        seek: seek.clone(),
        handled_seek,
        owner,
        undo,
        options,
        is_answer_hidden,
        report,
    };
    html! {
        <div ref={element} {class} tabindex={options.needs_focus.then_some("-1")} {onkeydown}>
            <ContextProvider<Client> context={client}>
                <ContextProvider<Host> {context}>{ crate::view_of(workspace) }</ContextProvider<Host>>
            </ContextProvider<Client>>
        </div>
    }
}
