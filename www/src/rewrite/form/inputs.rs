//! A field for each argument of the program.

use stepfold_protocol::rewriting::SampleInputs;
use yew::platform::spawn_local;
use yew::prelude::*;

use super::input_field::InputField;
use crate::engine::use_engine;
use crate::rewrite::View;
use crate::rewrite::state::{Action, Edit};
use crate::rewrite::widgets::button;

#[derive(PartialEq, Properties)]
pub(in crate::rewrite) struct FillButtonProps {
    pub view: View,
    pub name: &'static str,
}

/// Gives a sample to each input whose field is empty. It shows only while there is one.
#[component]
pub(in crate::rewrite) fn FillButton(FillButtonProps { view, name }: &FillButtonProps) -> Html {
    let client = use_engine();
    let has_empty = view.opened.inputs.iter().any(|input| input.understood.is_none() && input.problems.is_empty());
    let view = view.clone();
    let fill = Callback::from(move |_| {
        let request = SampleInputs { of: view.state.document.request(&view.cursor.at.session) };
        let (client, dispatch) = (client.clone(), view.dispatch.clone());
        spawn_local(async move {
            dispatch.emit(match client.call(request).await {
                Ok(samples) => Action::Edit(Edit::FillEmpty(samples.texts)),
                Err(failure) => Action::Notice(failure.errors.first().map(|problem| problem.message.clone())),
            });
        });
    });
    html! { if has_empty { { button(*name, fill) } } }
}

pub(super) fn view(view: &View) -> Html {
    let fields = view.opened.inputs.iter().enumerate().map(|(at, input)| {
        html! { <InputField key={format!("{at} {}", input.key)} view={view.clone()} {at} /> }
    });
    html! {
        <section class="sf-inputs" hidden={view.opened.inputs.is_empty()}>
            <header>
                <h2>{ "Inputs" }</h2>
                <FillButton view={view.clone()} name="Fill inputs" />
            </header>
            <>{ for fields }</>
        </section>
    }
}
