//! The Reduce workspace: a form on one side, and the picture of its op on the other.

mod cells;
mod code;
mod draft;
mod form;
mod libraries;
mod orders;
mod picture;
mod save;
mod stage;

use std::rc::Rc;

use serde_json::Value;
use stepfold_protocol::Problem;
use stepfold_protocol::reduce::{Catalog, GetResult, ListOps, OpInfo, OpenReduction};
use web_sys::File;
use yew::prelude::*;

pub(crate) use self::cells::OpCells;
use self::draft::{Draft, Edit};
use self::form::FormPanel;
pub(crate) use self::form::tensor_field::upload;
pub(crate) use self::picture::{Choreographer, use_choreographer};
use self::stage::Stage;
use crate::engine::{use_call, use_call_after};
use crate::host::{Host, Report, use_host, use_restored};

#[component]
pub fn Reduce() -> Html {
    let catalog = use_call(Some(ListOps {}));
    match (&catalog.reply, catalog.problems()) {
        (Some(catalog), _) => html! { <Workspace catalog={Rc::clone(catalog)} /> },
        (None, [problem, ..]) => html! { <p class="sf-notice" role="alert">{ &problem.message }</p> },
        (None, []) => html! { <p class="sf-notice" role="status">{ "Starting the engine…" }</p> },
    }
}

#[derive(PartialEq, Properties)]
struct WorkspaceProps {
    catalog: Rc<Catalog>,
}

#[component]
fn Workspace(WorkspaceProps { catalog }: &WorkspaceProps) -> Html {
    let (host, session) = (use_host(), use_session());
    let draft = use_reducer(|| Draft::of(catalog, &host.state().unwrap_or_default()));
    use_restored(draft.dispatcher(), {
        let catalog = Rc::clone(catalog);
        move |state: Value, is_other| {
            let draft = Box::new(Draft::of(&catalog, &state));
            if is_other { Edit::Load(draft) } else { Edit::Restore(draft) }
        }
    });
    let edit = use_callback(draft.dispatcher(), |edit, dispatcher| dispatcher.dispatch(edit));

    let op = use_memo(draft.form.op.clone(), |name| find_op(catalog, name));
    let opened = use_call(Some(OpenReduction { session: session.clone(), form: (*draft.form).clone() }));
    let answered = opened.request.as_ref().map(|request| &request.form);
    // What was said of another op's fields does not apply to these.
    let verdict =
        opened.reply.clone().filter(|_| answered.is_some_and(|form| form.op == draft.form.op)).unwrap_or_default();
    // A file that could not be read leaves the form as it was, and its field invalid until the next edit.
    let refusal = use_state_eq(Vec::<Problem>::new);
    use_effect_with(Rc::clone(&draft.form), {
        let refusal = refusal.setter();
        move |_| move || refusal.set(Vec::new())
    });
    let is_refused = opened.failure.is_some() || !refusal.is_empty();
    let steps = opened.reply.as_ref().filter(|_| !is_refused).and_then(|verdict| verdict.steps);
    let is_pending = answered != Some(&*draft.form);
    let problems = [&verdict.errors, opened.problems()].concat();
    let dropped = use_state(Vec::<(usize, File)>::new);

    use_effect_with((problems.clone(), host.report.clone()), |(problems, report)| {
        report.emit(Report::Problems(problems.clone()))
    });
    let result =
        use_call_after(opened.serial, (host.options.wants_result && steps.is_some()).then_some(GetResult { session }));
    // A fault takes the result back, so the same one is told again once that is mended.
    use_effect_with((result.reply.clone(), result.serial, host.report.clone()), |(reply, _, report)| {
        reply.iter().for_each(|reply| report.emit(Report::Result(reply.outputs.clone())));
    });

    let Some(op) = (*op).clone() else { return Html::default() };
    let onfiles = {
        let count = draft.form.inputs.len();
        let is_drawn = |&position: &usize| op.input_at(position, count).is_some_and(|(input, _)| input.is_drawn);
        let takers = Vec::from_iter((0..count).filter(is_drawn));
        let dropped = dropped.setter();
        move |(files, first): (Vec<File>, Option<usize>)| {
            dropped.set(takers.iter().copied().filter(|&position| Some(position) >= first).zip(files).collect())
        }
    };
    let unseen =
        problems.into_iter().filter(|problem| host.options.hides_form || problem.field.as_deref() == Some("backward"));
    html! {
        <div class="sf-reduce">
            <h1 class="visually-hidden sf-page-title">{ "Reduce" }</h1>
            if !host.options.hides_form {
                <FormPanel catalog={Rc::clone(catalog)} {op} form={Rc::clone(&draft.form)} verdict={Rc::clone(&verdict)} {refusal} {dropped}
                    failure={opened.problems().to_vec()} editions={draft.input_editions.clone()} host={host.clone()} edit={edit.clone()} />
            }
            <Stage verdict={Rc::clone(&verdict)} catalog={Rc::clone(catalog)} form={Rc::clone(&draft.form)} draft={draft.clone()} serial={opened.serial}
                {steps} {is_pending} {edit} {onfiles} problems={Vec::from_iter(unseen)} />
        </div>
    }
}

#[hook]
fn use_session() -> String {
    cells_session(&use_host())
}

/// The session that [`OpCells`] and the picture draw from.
pub(crate) fn cells_session(host: &Host) -> String {
    host.session("reduce")
}

fn find_op(catalog: &Catalog, name: &str) -> Option<Rc<OpInfo>> {
    catalog.all_ops().find(|op| op.name == name).cloned().map(Rc::new)
}
