//! The bits of a number, in their fields.

use stepfold_base::picture::BitField;
use yew::prelude::*;

use crate::unbroken::unbroken;

pub fn bit_fields(fields: &[BitField]) -> Html {
    html! {
        <div class="sf-bit-fields">
            for field in fields {
                <div class={format!("sf-bit-field sf-{}-bits", field.name)}>
                    <code>{ &field.bits }</code>
                    <small><b>{ &field.name }</b>{ " " }{ unbroken(&field.meaning) }</small>
                </div>
            }
        </div>
    }
}
