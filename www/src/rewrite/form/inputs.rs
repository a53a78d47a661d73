//! A field for each argument of the program.

use yew::prelude::*;

use crate::field::Field;
use crate::rewrite::View;
use crate::rewrite::state::{Action, Edit};
use crate::rewrite::widgets::button;

/// Gives a sample to each input whose field is empty. Absent when none is.
pub fn fill(view: &View) -> Option<Action> {
    let lacking = view.opened.inputs.iter().filter(|input| input.understood.is_none() && input.problems.is_empty());
    let texts: Vec<_> = lacking.map(|input| (input.key.clone(), input.sample.clone())).collect();
    (!texts.is_empty()).then_some(Action::Edit(Edit::Inputs(texts)))
}

pub fn view(view: &View) -> Html {
    let fields = view.opened.inputs.iter().enumerate().map(|(at, input)| {
        let name = input.key.clone();
        let value = view.state.document.inputs.get(&name).cloned().unwrap_or_default();
        // Always a text area, since a one-line field would join the rows of a pasted table.
        let rows = value.lines().map(|line| line.len() as u32 / 36 + 1).sum::<u32>().clamp(1, 4);
        let oninput = view.dispatch.reform(move |text| Action::Edit(Edit::Inputs(vec![(name.clone(), text)])));
        html! {
            <Field key={at} id={view.host.id(&format!("input-{at}"))} label={input.name.clone()} {value} {oninput} {rows}
                placeholder={input.expected.clone()} problems={input.problems.clone()} understood={input.understood.clone()}
                notes={input.notes.clone()} />
        }
    });
    html! {
        <section class="sf-inputs" hidden={view.opened.inputs.is_empty()}>
            <header>
                <h2>{ "Inputs" }</h2>
                { fill(view).map(|fill| button("Fill inputs", view.on(fill))) }
            </header>
            <>{ for fields }</>
        </section>
    }
}
