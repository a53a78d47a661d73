//! Every rule, with how often it fired and a switch to turn it off.

use stepfold_protocol::rewriting::{ListRules, RuleCard, RuleKind, RuleRow};
use yew::prelude::*;

use crate::rewrite::View;
use crate::rewrite::session::use_reply;
use crate::rewrite::state::{Action, Edit};
use crate::rewrite::widgets::{and_more, assumptions, search_box, toggle};
use crate::unbroken::unbroken;

#[component]
pub(in crate::rewrite) fn RulesPanel(view: &View) -> Html {
    let (search, only) = (use_state(String::new), use_state(|| None));
    let at = &view.cursor.at;
    let request = ListRules { session: at.session.clone(), search: (*search).clone(), only: *only, step: at.step };
    let Some(reply) = use_reply(&view.cursor, request) else { return Html::default() };
    let choice = |kind: Option<RuleKind>, count: usize| {
        let name = match kind {
            None => "All",
            Some(RuleKind::Fired) => "Fired",
            Some(RuleKind::Off) => "Off",
            Some(RuleKind::Unsupported) => "Unsupported",
            Some(RuleKind::Shadowed) => "Shadowed",
        };
        let choose = only.setter();
        toggle(format!("{name} {count}"), *only == kind, Callback::from(move |_| choose.set(kind)))
    };
    let most = reply.rows.iter().map(|row| row.fired).max().unwrap_or_default();
    let set_search = search.setter();
    html! {
        <div class="sf-page">
            <div class="sf-row">
                <span class="sf-grow">{ search_box("Search the rules", &search, Callback::from(move |text| set_search.set(text))) }</span>
                { choice(None, reply.total) }
                for &(kind, count) in reply.counts.iter().filter(|&&(kind, count)| count > 0 || *only == Some(kind)) {
                    { choice(Some(kind), count) }
                }
            </div>
            <ul class="sf-list" aria-label="Rules">{ for reply.rows.iter().map(|each| row(view, each, most)) }</ul>
            if reply.rows.is_empty() { <p class="sf-empty">{ "No rules to show." }</p> }
            { and_more(reply.more) }
        </div>
    }
}

/// The rule's name, which leads to its text.
pub(super) fn name_link(view: &View, rule: &RuleCard) -> Html {
    html! {
        <button type="button" class="sf-rule-name" title={format!("Line {} of {}", rule.line, rule.key.set)}
            onclick={view.on(Action::ShowSet(Some((rule.key.set.clone(), rule.range.0))))}>{ &rule.name }</button>
    }
}

fn row(view: &View, row: &RuleRow, most: usize) -> Html {
    let rule = &row.rule;
    let is_off = view.state.document.off.contains(&rule.key);
    html! {
        <li key={format!("{}:{}", rule.key.set, rule.range.0)} class={classes!(is_off.then_some("sf-off"))}>
            <div class="sf-row">
                <span class="form-check form-switch">
                    <input class="form-check-input" type="checkbox" role="switch" checked={!is_off} aria-label={rule.name.clone()}
                        onchange={view.on(Action::Edit(Edit::ToggleRule(rule.key.clone())))} />
                </span>
                { name_link(view, rule) }
                <span class="sf-aside">{ format!("{}, line {}", rule.key.set, rule.line) }</span>
                { assumptions(rule) }
                <span class="sf-grow" />
                if row.fired > 0 {
                    <span class="sf-bar" style={format!("width: {}rem", 6.0 * row.fired as f64 / most as f64)} />
                    <b>{ format!("fired {}×", row.fired) }</b>
                } else {
                    <button type="button" class="btn btn-sm btn-link" onclick={view.on(Action::AskWhyNot(format!("{}, line {}", rule.name, rule.line)))}>
                        { "Why not?" }
                    </button>
                }
            </div>
            if let Some(lack) = &row.unsupported { <p class="sf-caution">{ format!("Unsupported: {lack}") }</p> }
            if let Some(why) = &row.shadowed { <p class="sf-caution">{ why }</p> }
            if !rule.why.is_empty() { <p class="sf-aside">{ &rule.why }</p> }
            <pre>{ unbroken(&rule.text) }</pre>
        </li>
    }
}
