//! The menu of examples.

use std::rc::Rc;

use serde::Deserialize;
use stepfold_protocol::reduce::{Form, OpInfo};
use yew::prelude::*;

use crate::host::use_host;
use crate::icon::Icon;
use crate::menu::Menu;

#[derive(Deserialize)]
struct Example {
    title: String,
    lesson: String,
    form: Form,
}

fn examples() -> Vec<Example> {
    serde_json::from_str(include_str!("../../../../static/examples/reduce.json")).unwrap_or_default()
}

#[derive(PartialEq, Properties)]
pub struct ExamplesProps {
    pub op: Rc<OpInfo>,
    pub onload: Callback<Form>,
}

#[component]
pub fn Examples(ExamplesProps { op, onload }: &ExamplesProps) -> Html {
    let listed = use_memo((), |()| examples());
    let own = use_host().example().unwrap_or_else(|| op.example.clone());
    let item = |Example { title, lesson, form }: &Example| {
        let form = form.clone();
        html! {
            <button type="button" class="dropdown-item" onclick={onload.reform(move |_| form.clone())}>
                <b>{ title }</b><small>{ lesson }</small>
            </button>
        }
    };
    html! {
        <>
            <Menu class="btn btn-sm btn-outline-secondary" label={html! { <>{ "Examples " }{ Icon::ChevronDown.view() }</> }}>
                { for listed.iter().map(item) }
            </Menu>
            <button type="button" class="btn btn-sm btn-outline-secondary" title={format!("Load the example of {}", own.op)}
                onclick={onload.reform(move |_| own.clone())}>{ "Reset to example" }</button>
        </>
    }
}

#[cfg(test)]
mod tests {
    use stepfold_protocol::reduce::OpenReduction;
    use stepfold_session::{Engine, Handler};

    #[test]
    fn every_example_is_valid() {
        let examples = super::examples();
        assert!(!examples.is_empty());
        for example in examples {
            let verdict = OpenReduction { session: String::new(), form: example.form }.answer(&mut Engine::new());
            assert_eq!(verdict.unwrap().errors, [], "{}", example.title);
        }
    }
}
