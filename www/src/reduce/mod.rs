//! The Reduce workspace: a form on one side, and the picture of its op on the other.

mod draft;
mod form;
mod orders;
mod picture;
mod save;
mod saved;
mod stage;

use std::rc::Rc;

use stepfold::api::reduce::{Catalog, Form, FormInput, ListOps, OpInfo, OpenReduction};
use yew::prelude::*;

use self::draft::{Draft, Edit};
use self::form::FormPanel;
use self::stage::Stage;
use crate::engine::use_call;
use crate::shell::{ReduceSetup, TypedInput, use_handoff};

const SESSION: &str = "reduce";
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
    let draft = use_reducer(|| first_draft(catalog));
    let edit = use_callback(draft.dispatcher(), |edit, dispatcher| dispatcher.dispatch(edit));
    use_handoff({
        let (catalog, edit) = (Rc::clone(catalog), edit.clone());
        Callback::from(move |setup: ReduceSetup| {
            if let Some(op) = find_op(&catalog, &setup.op) {
                edit.emit(Edit::Adopt(Rc::clone(&op), handed_over(&op, setup)));
            }
        })
    });
    use_effect_with(Rc::clone(&draft.form), |form| saved::save(form));

    let op = use_memo(draft.form.op.clone(), |name| find_op(catalog, name));
    let opened = use_call(Some(OpenReduction { session: SESSION.to_owned(), form: (*draft.form).clone() }));
    // What was said of another op's fields does not apply to these.
    let is_same_op = opened.request.as_ref().is_some_and(|request| request.form.op == draft.form.op);
    let verdict = opened.reply.clone().filter(|_| is_same_op).unwrap_or_default();
    let steps = opened.reply.as_ref().filter(|_| opened.failure.is_none()).and_then(|verdict| verdict.steps);
    let Some(op) = (*op).clone() else { return Html::default() };
    html! {
        <div class="sf-reduce">
            <FormPanel catalog={Rc::clone(catalog)} {op} form={Rc::clone(&draft.form)} {verdict}
                failure={opened.problems().to_vec()} can_undo={draft.can_undo()} edit={edit.clone()} />
            <Stage catalog={Rc::clone(catalog)} form={Rc::clone(&draft.form)} edition={draft.edition}
                serial={opened.serial} {steps} {edit} />
        </div>
    }
}

fn find_op(catalog: &Catalog, name: &str) -> Option<Rc<OpInfo>> {
    catalog.ops.iter().find(|op| op.name == name).cloned().map(Rc::new)
}

fn first_draft(catalog: &Catalog) -> Draft {
    let mut draft = Draft::new(find_op(catalog, FIRST_OP).map(|op| op.example.clone()).unwrap_or_default());
    match saved::load().and_then(|form| Some((find_op(catalog, &form.op)?, form))) {
        Some((op, form)) if form == op.example => draft.apply(Edit::LoadExample(form)),
        Some((op, form)) => draft.apply(Edit::Adopt(op, form)),
        None => {}
    }
    draft
}

fn handed_over(op: &OpInfo, setup: ReduceSetup) -> Form {
    let mut form = Form { op: setup.op, attrs: setup.attrs.into_iter().collect(), ..Form::default() };
    let count = setup.inputs.len();
    for (position, TypedInput { dtype, text }) in setup.inputs.into_iter().enumerate() {
        let (dtype, mut input) = (dtype.parse().ok(), FormInput::text(text));
        match op.input_at(position, count) {
            Some((info, _)) if info.dtypes.is_empty() => form.dtype = dtype,
            _ => input.dtype = dtype,
        }
        form.inputs.push(input);
    }
    form
}
