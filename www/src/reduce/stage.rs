//! The right-hand side: the picture with its sentence and player, and the other views of the same op.

use std::rc::Rc;

use stepfold_base::picture::{Cell, Event, Panel};
use stepfold_base::shape;
use stepfold_protocol::Problem;
use stepfold_protocol::reduce::{
    COTANGENT_FIELD, Catalog, CompareLibraries, Data, EditCell, Form, FormInput, Frame, GetFrame, Library, Verdict,
    View,
};
use web_sys::{Element, File};
use yew::prelude::*;

use super::code::CodeView;
use super::draft::{Draft, Edit};
use super::libraries::{self, LibrariesView};
use super::orders::OrdersView;
use super::picture::{Gesture, Inspector, Picture};
use super::save::SaveMenu;
use super::{find_op, use_session};
use crate::browser::dropped_files;
use crate::engine::{use_call, use_call_after};
use crate::host::{use_host, use_hosted_playback, use_reported_view};
use crate::player::{Playback, Player, PlayerAction};
use crate::select::Select;
use crate::unbroken::unbroken;

#[derive(PartialEq, Properties)]
pub struct StageProps {
    pub catalog: Rc<Catalog>,
    pub form: Rc<Form>,
    pub verdict: Rc<Verdict>,
    pub draft: UseReducerHandle<Draft>,
    /// Changes whenever the engine has checked the form.
    pub serial: u32,
    /// `None` while a field is invalid.
    pub steps: Option<u64>,
    /// Whether the engine has yet to answer the present form.
    pub is_pending: bool,
    /// Those that no field shows.
    pub problems: Vec<Problem>,
    pub edit: Callback<Edit>,
    /// Takes files that are dropped on the picture, and the position of the input that they fell on.
    pub onfiles: Callback<(Vec<File>, Option<usize>)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Steps,
    Backward,
    Orders,
    Libraries,
    Code,
}

/// As links name them. The form itself says whether the gradient is on show.
const VIEWS: [(Tab, &str); 3] = [(Tab::Orders, "orders"), (Tab::Libraries, "libraries"), (Tab::Code, "code")];

/// What the user is looking at.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Attention {
    pub pointed: Option<Cell>,
    pub selected: Option<Cell>,
    /// Whether the selected cell was jumped to, which does not open its editor.
    is_visiting: bool,
    is_mistyped: bool,
    pub views: Vec<View>,
}

impl Attention {
    fn look(&mut self, view: View) {
        self.views.retain(|other| other.panel != view.panel);
        self.views.push(view);
    }
}

impl Reducible for Attention {
    type Action = Gesture;

    fn reduce(self: Rc<Self>, gesture: Gesture) -> Rc<Self> {
        let mut next = (*self).clone();
        match gesture {
            Gesture::Point(cell) => next.pointed = cell,
            Gesture::Select(cell) => {
                next.selected = cell;
                next.is_visiting = false;
            }
            Gesture::Look(view) => {
                next.selected.take_if(|_| self.is_visiting && view.zoom == 0);
                next.look(view);
            }
            Gesture::Visit(view, cell) => {
                next.look(view);
                next.selected = Some(cell);
                next.is_visiting = true;
            }
            Gesture::Mistype(is_mistyped) => next.is_mistyped = is_mistyped,
            Gesture::Reset => next = Attention::default(),
        }
        Rc::new(next)
    }
}

#[component]
pub fn Stage(props: &StageProps) -> Html {
    let (playback, attention) = (use_reducer_eq(Playback::default), use_reducer_eq(Attention::default));
    let host = use_host();
    let by_cell = use_state_eq(|| false);
    let tab =
        use_state_eq(|| VIEWS.into_iter().find(|view| Some(view.1) == host.view()).map_or(Tab::Steps, |view| view.0));
    use_reported_view(props.draft.state(), VIEWS.into_iter().find(|view| view.0 == *tab).map(|view| view.1));
    let play = use_callback(playback.dispatcher(), |action, dispatcher| dispatcher.dispatch(action));
    let gesture = use_callback(attention.dispatcher(), |gesture, dispatcher| dispatcher.dispatch(gesture));
    // The editor of a cell would go on showing what was undone.
    use_effect_with(props.draft.restorations, {
        let gesture = gesture.clone();
        move |_| gesture.emit(Gesture::Select(None))
    });
    use_effect_with(props.draft.edition, {
        let (play, gesture) = (play.clone(), gesture.clone());
        move |_| {
            play.emit(PlayerAction::Seek(0));
            gesture.emit(Gesture::Reset);
        }
    });
    use_effect_with(props.steps, {
        let play = play.clone();
        move |steps| steps.iter().for_each(|&steps| play.emit(PlayerAction::Resize(steps)))
    });

    use_hosted_playback(props.steps, *playback, play.clone());

    let Attention { pointed, selected, views, is_visiting, is_mistyped } = (*attention).clone();
    let request =
        GetFrame { session: use_session(), step: playback.step(), views, pointed: pointed.or(selected), selected };
    let answer = use_call_after(props.serial, (props.serial > 0).then_some(request));
    let comparison = use_comparison(props, *tab == Tab::Libraries);
    let comparison = use_call(comparison);
    let is_compared =
        comparison.failure.is_none() && comparison.request.as_ref().is_some_and(|it| it.form.op == props.form.op);
    let answers = comparison.reply.clone().filter(|_| is_compared && !host.is_answer_hidden);
    let is_comparison_current = comparison.request.as_ref().is_some_and(|it| it.form == *props.form);
    let alerts = html! {
        for problem in &props.problems {
            <div class="alert alert-danger py-2 mb-0" role="alert">{ &problem.message }</div>
        }
    };
    let ondragover = Callback::from(|event: DragEvent| event.prevent_default());
    let ondrop = props.onfiles.reform(|event: DragEvent| {
        let tensor = event.target_dyn_into::<Element>().and_then(|target| target.closest("[data-input]").ok()?);
        (dropped_files(&event), tensor.and_then(|tensor| tensor.get_attribute("data-input")?.parse().ok()))
    });
    let Some(frame) = answer.reply.clone() else {
        return html! {
            <section class="sf-panel sf-show" {ondragover} {ondrop}>
                { alerts }
                if props.form.backward && answer.failure.is_some() {
                    <button type="button" class="btn btn-primary m-auto" onclick={props.edit.reform(|_| Edit::SetBackward(false))}>
                        { "Show the steps" }
                    </button>
                } else if answer.failure.is_some() && props.problems.is_empty() {
                    <p class="sf-show-empty">{ "The picture appears when every field is valid." }</p>
                }
            </section>
        };
    };

    let shown = match *tab {
        Tab::Libraries if !host.is_answer_hidden => Tab::Libraries,
        _ if props.form.backward => Tab::Backward,
        Tab::Orders if frame.compared_cell.is_some() => Tab::Orders,
        Tab::Code => Tab::Code,
        _ => Tab::Steps,
    };
    let tab_button = |each: Tab, name: &str| {
        let (tab, edit, was_backward) = (tab.setter(), props.edit.clone(), props.form.backward);
        let onclick = move |_| {
            tab.set(each);
            // The libraries are compared on what is on show, be it the result or the gradient.
            if each != Tab::Libraries && was_backward != (each == Tab::Backward) {
                edit.emit(Edit::SetBackward(!was_backward));
            }
        };
        html! {
            <button type="button" class={classes!("nav-link", (each == shown).then_some("active"))}
                aria-pressed={(each == shown).to_string()} {onclick}>{ name }</button>
        }
    };
    let stale = props.steps.is_none().then_some("sf-stale");
    let is_invalid = props.steps.is_none() || is_mistyped;
    let (previous, next) = (*by_cell).then_some(frame.stops).unzip();
    html! {
        <section class="sf-panel sf-show" aria-label={host.landmark("Picture")} {ondragover} {ondrop}>
            <div class="sf-show-bar sf-tool-part">
                <div class="nav nav-pills" role="group" aria-label="View">
                    { tab_button(Tab::Steps, "Steps") }
                    if !host.is_answer_hidden || shown == Tab::Backward {
                        { tab_button(Tab::Backward, "Gradient") }
                    }
                    if frame.compared_cell.is_some() {
                        { tab_button(Tab::Orders, "Orders") }
                    }
                    if !host.is_answer_hidden {
                        { tab_button(Tab::Libraries, "Libraries") }
                    }
                    { tab_button(Tab::Code, "Code") }
                </div>
                if let Some(answers) = answers.as_ref().filter(|_| shown != Tab::Libraries && is_comparison_current) {
                    { libraries::notice(answers, { let tab = tab.setter(); (move |_| tab.set(Tab::Libraries)).into() }) }
                }
                <SaveMenu frame={Rc::clone(&frame)} {is_invalid} is_pending={props.is_pending} />
            </div>
            { alerts }
            <div class={classes!("sf-show-body", stale)}>
                if let (Tab::Orders, Some(cell)) = (shown, frame.compared_cell) {
                    <OrdersView serial={props.serial} {cell} onchoose={props.edit.reform({
                        let (conventions, tab) = (props.form.conventions, tab.setter());
                        move |order| {
                            tab.set(Tab::Steps);
                            Edit::SetConventions(stepfold_base::conventions::Conventions { order, ..conventions })
                        }
                    })} />
                } else if shown == Tab::Libraries {
                    <LibrariesView reply={answers} {is_invalid} />
                } else if shown == Tab::Code {
                    <CodeView serial={props.serial} is_current={!is_invalid && !props.is_pending} />
                } else {
                    <Picture frame={Rc::clone(&frame)} serial={props.serial} views={attention.views.clone()}
                        editor={cell_editor(props, &frame).filter(|_| !is_visiting)} gesture={gesture.clone()} />
                    <div class="sf-caption-row">
                        { caption(&frame) }
                        if let Some(inspection) = &frame.inspection {
                            <Inspector inspection={inspection.clone()} onseek={play.reform(PlayerAction::Seek)}
                                onclose={gesture.reform(|()| Gesture::Select(None))} />
                        }
                    </div>
                }
            </div>
            if matches!(shown, Tab::Steps | Tab::Backward) {
                <Player playback={*playback} dispatch={play} {previous} {next}>
                    <Select name="Step size" class="form-select-sm" at={Some(usize::from(*by_cell))}
                        names={vec!["By element".to_owned(), "By result cell".to_owned()]}
                        onchoose={move |at| by_cell.set(at == 1)} />
                </Player>
            }
        </section>
    }
}

/// Comparing loads the whole engine and runs the op twice more. So it is done unasked only for small inputs, and only
/// once the user has come to NumPy or PyTorch, or has asked for it.
#[hook]
fn use_comparison(props: &StageProps, is_asked: bool) -> Option<CompareLibraries> {
    const MOST_CELLS_UNASKED: usize = 10_000;
    let (host, session, is_wanted) = (use_host(), use_session(), use_mut_ref(|| false));
    *is_wanted.borrow_mut() |= is_asked || Library::of_op(&props.form.op) != Library::TensorFlow;
    let cells: usize = props.verdict.inputs.iter().flatten().map(|input| shape::len(&input.shape)).sum();
    let is_due = is_asked || (*is_wanted.borrow() && cells <= MOST_CELLS_UNASKED);
    let is_ready = props.steps.is_some() && !props.is_pending && !host.is_answer_hidden;
    (is_due && is_ready).then(|| CompareLibraries { session, form: (*props.form).clone() })
}

/// For a selected cell of an input or of the incoming gradient: the request that would change it, and where the new text goes.
fn cell_editor(props: &StageProps, frame: &Frame) -> Option<(EditCell, Callback<String>)> {
    let inspection = frame.inspection.as_ref().filter(|_| props.steps.is_some())?;
    let request_on = |input| EditCell {
        input,
        dtype: inspection.dtype,
        index: inspection.cell.index,
        text: inspection.value.clone(),
    };
    if props.form.backward {
        const COTANGENT: Panel = Panel::Stage(1);
        let text = props.verdict.spelled.get(COTANGENT_FIELD).filter(|_| inspection.cell.panel == COTANGENT)?;
        return Some((request_on(FormInput::text(text)), props.edit.reform(Edit::SetCotangent)));
    }
    let Panel::Input(position) = inspection.cell.panel else { return None };
    let (input, op) = (props.form.inputs.get(position)?.clone(), find_op(&props.catalog, &props.form.op)?);
    let request = request_on(input);
    let (edit, dtype, is_shared) = (props.edit.clone(), inspection.dtype, position == 0 && !op.dtypes.is_empty());
    let accept = move |text| {
        // The new text no longer names the dtype that a pasted printout did.
        if is_shared && op.inputs[0].dtypes.is_empty() {
            edit.emit(Edit::KeepDType(dtype));
        }
        edit.emit(Edit::Replace(Rc::clone(&op), position, Data::Text(text)));
    };
    Some((request, accept.into()))
}

pub(super) fn caption(frame: &Frame) -> Html {
    html! {
        <div class="sf-caption">
            <div class="sf-caption-head">
                if !frame.formula.is_empty() {
                    <span class="sf-formula">{ unbroken(&frame.formula) }</span>
                }
                for &event in &frame.events {
                    <span class="sf-event">{ event_name(event) }</span>
                }
            </div>
            <p class="sf-sentence" aria-live="polite">{ unbroken(&frame.sentence) }</p>
        </div>
    }
}

fn event_name(event: Event) -> &'static str {
    match event {
        Event::Tie => "tie",
        Event::Nan => "NaN",
        Event::Overflow => "overflow",
        Event::Rounded => "rounded",
        Event::Flushed => "flushed",
        Event::Empty => "empty",
        Event::Dropped => "dropped",
        Event::Padding => "padding",
        Event::SpecialCase => "special case",
    }
}
