//! Why a rule does not fire on a node.

use stepfold_protocol::rewriting::{Miss, WhyNot};
use yew::prelude::*;

use crate::icon::Icon;
use crate::rewrite::View;
use crate::rewrite::session::use_reply;
use crate::rewrite::state::Action;
use crate::rewrite::widgets::{and_more, value_of, with_code};
use crate::select::Select;
use crate::unbroken::unbroken;

#[component]
pub(in crate::rewrite) fn WhyNotPanel(view: &View) -> Html {
    let (site, rule) = (view.state.selected, view.state.asked_rule.clone());
    let is_by_hand = view.state.document.by_hand.is_some();
    let reply = use_reply(&view.cursor, WhyNot { at: view.cursor.at.clone(), site, rule: rule.clone(), is_by_hand });
    let Some(reply) = reply else { return Html::default() };
    let names: Vec<String> =
        ["any node".to_owned()].into_iter().chain(reply.sites.iter().map(|each| each.1.clone())).collect();
    let at = reply.sites.iter().position(|each| Some(each.0) == site).map_or(0, |at| at + 1);
    let onchoose = {
        let reply = reply.clone();
        view.dispatch.reform(move |at: usize| Action::Select(at.checked_sub(1).map(|at| reply.sites[at].0)))
    };
    let oninput = view.dispatch.reform(|event: InputEvent| Action::AskWhyNot(value_of(&event)));
    html! {
        <div class="sf-page">
            <div class="sf-question">
                <span>{ "Why does" }</span>
                <input type="search" class="form-control form-control-sm" aria-label="Rule" value={rule} {oninput}
                    placeholder="any rule (name, line or text)" spellcheck="false" />
                <span>{ "not fire on" }</span>
                <Select class="form-select-sm" name="Node" {names} {at} {onchoose} />
            </div>
            <ul class="sf-list" aria-label="Nearest misses">{ for reply.misses.iter().map(|each| miss(view, each)) }</ul>
            if reply.misses.is_empty() { <p class="sf-empty">{ &reply.otherwise }</p> }
            { and_more(reply.more) }
            if reply.is_partial { <p class="sf-aside">{ "There is too much to try it all. Choose a rule or a node." }</p> }
        </div>
    }
}

fn miss(view: &View, miss: &Miss) -> Html {
    let Miss { rule, failed, .. } = miss;
    let parts =
        failed.and_then(|(from, to)| Some((rule.text.get(..from)?, rule.text.get(from..to)?, rule.text.get(to..)?)));
    let (class, icon) = if miss.matches { ("sf-reason sf-fits", Icon::Check) } else { ("sf-reason", Icon::Close) };
    html! {
        <li>
            <div class="sf-row">
                { super::rules::name_link(view, rule) }
                <span class="sf-aside">{ "on " }<code>{ &miss.title }</code></span>
            </div>
            <p {class}>{ icon.view() }<span>{ with_code(&miss.reason) }</span></p>
            <pre>
                if let Some((before, failed, after)) = parts {
                    { unbroken(before) }<mark>{ unbroken(failed) }</mark>{ unbroken(after) }
                } else {
                    { unbroken(&rule.text) }
                }
            </pre>
        </li>
    }
}
