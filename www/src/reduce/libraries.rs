//! What NumPy, PyTorch and TensorFlow each answer to the call in the form.

use std::rc::Rc;

use stepfold_base::diagnostic::listed;
use stepfold_protocol::reduce::{LibraryAnswer, LibraryAnswers, Likeness};
use yew::prelude::*;

use crate::icon::Icon;

fn is_difference(answer: &LibraryAnswer) -> bool {
    answer.likeness >= Likeness::OtherDType
}

/// A button that names the libraries which answer differently, if any do.
pub fn notice(reply: &LibraryAnswers, onclick: Callback<MouseEvent>) -> Html {
    let names = Vec::from_iter(reply.answers.iter().filter(|it| is_difference(it)).map(|it| it.library.name()));
    let verb = if names.len() == 1 { "differs" } else { "differ" };
    html! {
        if !names.is_empty() {
            <button type="button" class="btn btn-sm sf-differs" {onclick}>
                { Icon::Warning.view() }{ format!(" {} {verb}", listed(&names, "and")) }
            </button>
        }
    }
}

#[derive(PartialEq, Properties)]
pub struct LibrariesProps {
    pub reply: Option<Rc<LibraryAnswers>>,
    pub is_invalid: bool,
}

#[component]
pub fn LibrariesView(LibrariesProps { reply, is_invalid }: &LibrariesProps) -> Html {
    match reply {
        Some(reply) => html! { <div class="sf-snippets sf-libraries">{ for reply.answers.iter().map(card) }</div> },
        None if *is_invalid => {
            html! { <p class="sf-show-empty">{ "The answers appear when every field is valid." }</p> }
        }
        None => html! { <p class="sf-show-empty" role="status">{ "Running the other libraries…" }</p> },
    }
}

fn card(answer: &LibraryAnswer) -> Html {
    let verdict = match answer.likeness {
        Likeness::Own => "Your call",
        Likeness::Absent => "No such call",
        Likeness::Same => "The same answer",
        Likeness::Rounding => "The same, up to rounding",
        Likeness::OtherDType => "The same values, in another dtype",
        Likeness::Differs => "A different answer",
        Likeness::Refuses => "Refuses this call",
    };
    html! {
        <section aria-label={answer.library.name()}>
            <div class="sf-snippet-head">
                <h2>{ answer.library.name() }</h2>
                <p class={classes!(is_difference(answer).then_some("sf-difference"))}>
                    if is_difference(answer) { { Icon::Warning.view() }{ " " } }
                    { verdict }
                </p>
            </div>
            if let Some(call) = &answer.call { <code>{ call }</code> }
            if !answer.results.is_empty() {
                <div class="sf-library-results">
                    for (title, values) in &answer.results {
                        <pre><small>{ title }</small>{ "\n" }{ values }</pre>
                    }
                </div>
            }
            if let Some(remark) = &answer.remark { <p class="sf-library-remark">{ remark }</p> }
        </section>
    }
}
