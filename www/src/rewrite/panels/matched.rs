//! The rule that fired, and what its variables bound to.

use stepfold_protocol::rewriting::Firing;
use yew::prelude::*;

use crate::editor::{Editor, Syntax};
use crate::rewrite::View;
use crate::rewrite::state::{Action, Edit};
use crate::rewrite::widgets::button;
use crate::unbroken::unbroken;

pub(in crate::rewrite) fn matched(view: &View, firing: Option<&Firing>) -> Html {
    let Some(Firing { rule, bindings, .. }) = firing else {
        return html! { <p class="sf-empty">{ "No rule has fired yet. Take a step to see its match." }</p> };
    };
    let show = Action::ShowSet(Some((rule.key.set.clone(), rule.range.0)));
    html! {
        <div class="sf-page sf-match">
            <Editor label="The rule" text={rule.text.clone()} syntax={Syntax::Rules} />
            if bindings.is_empty() {
                <p class="sf-aside">{ "This rule has no variables." }</p>
            } else {
                <table class="table" aria-label="Bindings">
                    <thead><tr><th>{ "Variable" }</th><th>{ "Bound to" }</th><th>{ "Value" }</th></tr></thead>
                    <tbody>
                        for binding in bindings {
                            <tr>
                                <th scope="row"><span class="sf-tag sf-tag-bound">{ &binding.name }</span></th>
                                <td><code>{ unbroken(&binding.bound) }</code></td>
                                <td><code>{ binding.value.as_deref().map(unbroken) }</code></td>
                            </tr>
                        }
                    </tbody>
                </table>
            }
            <div class="sf-row">
                { button(format!("Edit it at line {} of {}", rule.line, rule.key.set), view.on(show)) }
                { button("Switch it off", view.on(Action::Edit(Edit::ToggleRule(rule.key.clone())))) }
            </div>
        </div>
    }
}
