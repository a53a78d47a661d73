//! The facts of the selected node.

use stepfold_protocol::rewriting::{Inspect, Site};
use yew::prelude::*;

use crate::engine::{use_call_after, use_engine};
use crate::icon::Icon;
use crate::rewrite::View;
use crate::rewrite::session::open_in_trace;
use crate::rewrite::state::Action;
use crate::rewrite::widgets::{button, icon_button};
use crate::unbroken::unbroken;

#[derive(PartialEq, Properties)]
pub(super) struct InspectorProps {
    pub view: View,
    pub site: Site,
    pub onreduce: Callback<Site>,
}

#[component]
pub(super) fn Inspector(&InspectorProps { ref view, site, ref onreduce }: &InspectorProps) -> Html {
    let client = use_engine();
    let answer = use_call_after(view.cursor.serial, Some(Inspect { at: view.cursor.at.clone(), site }));
    // A node that an earlier step removed has no facts.
    let Some(node) = answer.reply.as_ref().filter(|_| answer.failure.is_none()) else { return Html::default() };
    html! {
        <aside class="sf-inspector" aria-label="Selected node">
            <header>
                <h3>{ &node.title }</h3>
                { icon_button(Icon::Close, "Clear the selection", view.on(Action::Select(None))) }
            </header>
            <p>{ &node.help }</p>
            <dl>for (name, fact) in &node.facts { <dt>{ name }</dt><dd>{ unbroken(fact) }</dd> }</dl>
            <div class="sf-row">
                if node.is_reduction { { button("Open in Reduce", onreduce.reform(move |_| site)) } }
                if !view.opened.program.is_go && !view.host.is_answer_hidden {
                    { button("Open in Trace", open_in_trace(client, view, site)) }
                }
                { button("Nearest misses", view.on(Action::AskWhyNot(String::new()))) }
            </div>
        </aside>
    }
}
