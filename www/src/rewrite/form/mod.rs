//! The column in which the user gives a program, its inputs and the rules.

mod input_field;
pub mod inputs;
mod program;
mod sets;

use yew::prelude::*;

use super::View;

#[component]
pub(super) fn Form(view: &View) -> Html {
    html! {
        <form class="sf-rewrite-form sf-form-part sf-panel was-validated" novalidate=true hidden={view.state.is_form_hidden}
            onsubmit={|event: SubmitEvent| event.prevent_default()}>
            <program::Program ..view.clone() />
            { inputs::view(view) }
            <sets::Sets ..view.clone() />
            { view.host.undo_buttons() }
        </form>
    }
}
