//! A control for each of the op's attributes.

use stepfold_protocol::reduce::{AttrInfo, Control, attr_field};
use web_sys::HtmlInputElement;
use yew::prelude::*;

use super::FormProps;
use crate::field::{Field, problems_in};
use crate::reduce::draft::Edit;
use crate::select::Select;

pub fn controls(props: &FormProps) -> Html {
    html! {
        if !props.op.attrs.is_empty() {
            <div class="sf-reduce-inputs">{ for props.op.attrs.iter().map(|attr| control(props, attr)) }</div>
        }
    }
}

fn control(props: &FormProps, attr: &AttrInfo) -> Html {
    let (field, id, name) = (attr_field(&attr.name), props.host.id(&format!("attr-{}", attr.name)), attr.name.clone());
    let text = props.spelled(&field).or(props.form.attrs.get(&attr.name)).unwrap_or(&attr.default).clone();
    let problems = problems_in(&props.verdict.errors, &field);
    let set = props.edit_field(&field).reform(move |text| Edit::SetAttr(name.clone(), text));
    let feedback = html! {
        for problem in &problems {
            <div class="invalid-feedback d-block">{ &problem.message }</div>
        }
    };
    match &attr.control {
        Control::Checkbox => html! {
            <div key={id.clone()} class="form-check sf-wide">
                <input id={id.clone()} type="checkbox" class="form-check-input" checked={text.eq_ignore_ascii_case("true")}
                    aria-describedby={format!("{id}-help")}
                    onchange={set.reform(|event: Event| event.target_unchecked_into::<HtmlInputElement>().checked().to_string())} />
                <label class="form-check-label sf-code" for={id.clone()}>{ &attr.name }</label>
                <div id={format!("{id}-help")} class="form-text mt-0">{ &attr.help }</div>
                { feedback }
            </div>
        },
        Control::Choice(choices) => {
            let (names, at) = (choices.clone(), choices.iter().position(|choice| *choice == text));
            html! {
                <div key={id.clone()} title={attr.help.clone()}>
                    <label class="form-label" for={id.clone()}>{ &attr.name }</label>
                    <Select id={id.clone()} names={choices.clone()} {at} onchoose={set.reform(move |at: usize| names[at].clone())}
                        class={classes!((!problems.is_empty()).then_some("is-invalid"))} />
                    { feedback }
                </div>
            }
        }
        Control::Text | Control::List => {
            let understood = props.verdict.steps.map(|_| AttrValue::from(attr.help.clone()));
            html! {
                <div key={id.clone()} title={attr.help.clone()} class={classes!((attr.control == Control::List).then_some("sf-wide"))}>
                    <Field id={id.clone()} label={attr.name.clone()} value={text} placeholder={attr.default.clone()}
                        tooltip={problems.is_empty()} {problems} {understood} oninput={set} />
                </div>
            }
        }
    }
}
