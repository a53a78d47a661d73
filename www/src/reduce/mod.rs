//! The Reduce workspace: a form on one side, and the picture of its op on the other.

mod code;
mod draft;
mod form;
mod orders;
mod picture;
mod save;
mod stage;

use std::rc::Rc;

use stepfold::api::reduce::{Catalog, Form, GetResult, ListOps, OpInfo, OpenReduction};
use yew::prelude::*;

use self::draft::Draft;
use self::form::FormPanel;
use self::stage::Stage;
use crate::engine::{use_call, use_call_after};
use crate::host::{Report, use_host};

const FIRST_OP: &str = "Max";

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
    let draft = use_reducer(|| first_draft(catalog, host.state()));
    let edit = use_callback(draft.dispatcher(), |edit, dispatcher| dispatcher.dispatch(edit));

    let op = use_memo(draft.form.op.clone(), |name| find_op(catalog, name));
    let opened = use_call(Some(OpenReduction { session: session.clone(), form: (*draft.form).clone() }));
    let answered = opened.request.as_ref().map(|request| &request.form);
    // What was said of another op's fields does not apply to these.
    let verdict =
        opened.reply.clone().filter(|_| answered.is_some_and(|form| form.op == draft.form.op)).unwrap_or_default();
    let steps = opened.reply.as_ref().filter(|_| opened.failure.is_none()).and_then(|verdict| verdict.steps);
    let problems = [&verdict.errors, opened.problems()].concat();

    use_effect_with((problems.clone(), host.report.clone()), |(problems, report)| {
        report.emit(Report::Problems(problems.clone()))
    });
    let result =
        use_call_after(opened.serial, (host.options.wants_result && steps.is_some()).then_some(GetResult { session }));
    use_effect_with((result.reply.clone(), host.report.clone()), |(reply, report)| {
        reply.iter().for_each(|reply| report.emit(Report::Result(reply.outputs.clone())));
    });

    let Some(op) = (*op).clone() else { return Html::default() };
    let unseen =
        problems.into_iter().filter(|problem| host.options.hides_form || problem.field.as_deref() == Some("backward"));
    html! {
        <div class="sf-reduce">
            <h1 class="visually-hidden sf-page-title">{ "Reduce" }</h1>
            if !host.options.hides_form {
                <FormPanel catalog={Rc::clone(catalog)} {op} form={Rc::clone(&draft.form)} {verdict}
                    failure={opened.problems().to_vec()} can_undo={draft.can_undo()} host={host.clone()} edit={edit.clone()} />
            }
            <Stage catalog={Rc::clone(catalog)} form={Rc::clone(&draft.form)} edition={draft.edition} serial={opened.serial}
                {steps} {edit} problems={Vec::from_iter(unseen)} />
        </div>
    }
}

#[hook]
fn use_session() -> String {
    use_host().session("reduce")
}

fn find_op(catalog: &Catalog, name: &str) -> Option<Rc<OpInfo>> {
    catalog.ops.iter().find(|op| op.name == name).cloned().map(Rc::new)
}

fn first_draft(catalog: &Catalog, given: Option<Form>) -> Draft {
    match given.and_then(|form| Some((find_op(catalog, &form.op)?, form))) {
        Some((op, form)) if form != op.example => Draft::owning(&op, form),
        Some((_, form)) => Draft::new(form),
        None => Draft::new(find_op(catalog, FIRST_OP).map(|op| op.example.clone()).unwrap_or_default()),
    }
}
