//! The form, built from the op's definition. Every verdict in it is the engine's.

mod attrs;
mod examples;
mod fill;
mod library;
mod op_picker;
mod source_view;
mod switches;
pub mod tensor_field;

use std::rc::Rc;

use stepfold_protocol::Problem;
use stepfold_protocol::reduce::{COTANGENT_FIELD, Catalog, Form, OpInfo, Verdict, input_field};
use web_sys::File;
use yew::prelude::*;

use self::examples::Examples;
use self::library::LibrarySwitch;
use self::op_picker::OpPicker;
use self::switches::Switches;
use self::tensor_field::TensorField;
use super::draft::{Edit, InputEditions};
use crate::documents::Origin;
use crate::field::{Field, problems_in};
use crate::host::Host;
use crate::select::Select;

#[derive(Clone, PartialEq, Properties)]
pub struct FormProps {
    pub catalog: Rc<Catalog>,
    pub op: Rc<OpInfo>,
    pub form: Rc<Form>,
    pub verdict: Rc<Verdict>,
    /// Why the engine gave no verdict, if it did not.
    pub failure: Vec<Problem>,
    /// Why the last file could not be read.
    pub refusal: UseStateHandle<Vec<Problem>>,
    /// Files from the picture, each waiting for the field at its position to open it.
    pub dropped: UseStateHandle<Vec<(usize, File)>>,
    pub editions: InputEditions,
    pub host: Host,
    pub edit: Callback<Edit>,
}

impl FormProps {
    /// `edit`, for a field that the notation may be spelling: from now on the fields spell the notation.
    fn edit_field(&self, field: &str) -> Callback<Edit> {
        let (verdict, edit) = (Rc::clone(&self.verdict), self.edit.clone());
        let is_spelled = self.form.notation.is_some() && field != input_field(0);
        Callback::from(move |change| {
            if is_spelled {
                edit.emit(Edit::Spell(verdict.spelled.clone()));
            }
            edit.emit(change);
        })
    }

    fn spelled(&self, field: &str) -> Option<&String> {
        self.verdict.spelled.get(field).filter(|_| self.form.notation.is_some())
    }
}

#[component]
pub fn FormPanel(props: &FormProps) -> Html {
    let FormProps { catalog, op, form, verdict, edit, .. } = props;
    let general = [problems_in(&verdict.errors, "op"), props.failure.clone()].concat();
    let host = props.host.clone();
    let onload = move |form: Form| host.load(&form, Origin::Example);
    let tensor_field = |position| html! { <TensorField key={position} {position} all={props.clone()} /> };
    // As one node, so that another number of them does not rebuild the first field, which may be reading a file.
    let later_fields = Html::from_iter((1..form.inputs.len()).map(tensor_field));
    html! {
        <form class="sf-panel sf-reduce-form was-validated" novalidate=true onsubmit={|event: SubmitEvent| event.prevent_default()}>
            <LibrarySwitch ..props.clone() />
            <OpPicker catalog={Rc::clone(catalog)} chosen={Rc::clone(op)} onchoose={edit.reform(Edit::ChooseOp)} />
            <p id={props.host.id("op-doc")} class="sf-op-doc">{ &op.doc }</p>
            { dtype_select(props) }
            for problem in general {
                <div class="alert alert-danger py-2 mb-0" role="alert">{ problem.message }</div>
            }
            { tensor_field(0) }
            { notation_field(props) }
            { later_fields }
            { attrs::controls(props) }
            { form.backward.then(|| cotangent_field(props)) }
            if !op.switches.is_empty() {
                <Switches catalog={Rc::clone(catalog)} switches={op.switches.clone()} conventions={form.conventions}
                    onchange={edit.reform(Edit::SetConventions)} />
            }
            <div class="sf-reduce-foot">
                <Examples op={Rc::clone(op)} {onload} />
                { props.host.undo_buttons() }
            </div>
        </form>
    }
}

fn dtype_select(FormProps { op, form, verdict, edit, host, .. }: &FormProps) -> Html {
    let chosen = if form.converts { form.dtype } else { verdict.dtype.or(form.dtype) };
    let dtypes = op.dtypes.clone();
    let names = Vec::from_iter(dtypes.iter().map(|dtype| dtype.name().to_owned()));
    let at = dtypes.iter().position(|&dtype| Some(dtype) == chosen);
    html! {
        if !dtypes.is_empty() {
            <div class="sf-inline-choice mt-0">
                <label class="form-label mb-0" for={host.id("dtype")}>{ "Dtype" }</label>
                <Select id={host.id("dtype")} {names} {at} onchoose={edit.reform(move |at: usize| Edit::ChooseDType(dtypes[at]))} />
            </div>
        }
    }
}

fn notation_field(FormProps { op, form, verdict, edit, host, .. }: &FormProps) -> Html {
    let Some((label, help)) = op.notation.clone() else { return Html::default() };
    let value = form.notation.as_ref().or(verdict.spelled.get("notation")).cloned().unwrap_or_default();
    let understood = verdict.steps.map(|_| AttrValue::from("The fields below say the same."));
    html! {
        <Field id={host.id("notation")} {label} {help} {value} {understood} oninput={edit.reform(Edit::SetNotation)}
            problems={problems_in(&verdict.errors, "notation")} />
    }
}

fn cotangent_field(FormProps { form, verdict, edit, host, .. }: &FormProps) -> Html {
    let ones = verdict.spelled.get(COTANGENT_FIELD).map_or("1", String::as_str);
    let value = form.cotangent.as_deref().unwrap_or(ones).to_owned();
    let rows = value.split('\n').count().min(6) as u32;
    let understood = verdict.steps.map(|_| AttrValue::from("One for each result cell, or one number for all."));
    html! {
        <Field id={host.id("cotangent")} label="Incoming gradient" placeholder="1" {value} {rows} {understood}
            problems={problems_in(&verdict.errors, COTANGENT_FIELD)} oninput={edit.reform(Edit::SetCotangent)} />
    }
}
