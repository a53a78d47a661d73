//! The list of firings, and the choice of the next one when the user drives.

use std::rc::Rc;

use stepfold_protocol::rewriting::{ListChoices, Pick, StepRow, Steps};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};
use yew::prelude::*;

use super::View;
use super::session::use_reply;
use super::state::Action;
use super::widgets::{and_more, cost, flag, search_box, toggle};
use crate::icon::Icon;
use crate::player::PlayerAction;

/// A list up to this long needs no filter.
const AT_A_GLANCE: usize = 3;

#[derive(Clone, Default, PartialEq)]
pub struct Filter {
    pub text: String,
    pub changes_only: bool,
}

#[derive(PartialEq, Properties)]
pub(super) struct StepListProps {
    pub view: View,
    pub steps: Option<Rc<Steps>>,
    pub filter: Filter,
    pub onfilter: Callback<Filter>,
}

#[component]
pub(super) fn StepList(StepListProps { view, steps, filter, onfilter }: &StepListProps) -> Html {
    let (run, list) = (view.opened.run.clone().unwrap_or_default(), use_node_ref());
    use_effect_with((view.state.step(), steps.clone()), {
        let list = list.clone();
        move |_| {
            list.cast().as_ref().and_then(reveal_current);
        }
    });
    let is_by_hand = view.state.document.by_hand.is_some();
    let Filter { text, changes_only } = filter.clone();
    let ontext = onfilter.reform(move |text| Filter { text, changes_only });
    let onchanges = onfilter.reform(move |_| Filter { text: text.clone(), changes_only: !changes_only });
    let caveat = super::evaluation::caveat(&run);
    let so_far = if caveat.is_some() { " so far" } else { "" };
    let in_cycle = |step| run.cycle_since.is_some_and(|since| step > since);
    html! {
        <section class="sf-steps" aria-label={view.host.landmark("Steps")}>
            <header>
                <h2 class="sf-eyebrow">{ "Steps" }</h2>
                <span class="sf-tool-part">{ toggle("By hand", is_by_hand, view.on(Action::DriveByHand(!is_by_hand))) }</span>
            </header>
            if run.last > AT_A_GLANCE || *filter != Filter::default() {
                <div class="sf-step-filter sf-tool-part">
                    { search_box("Rule or value", &filter.text, ontext) }
                    <button type="button" class={classes!("btn", "btn-sm", "btn-outline-secondary", changes_only.then_some("active"))}
                        aria-pressed={changes_only.to_string()} aria-label="Only steps that change the result"
                        title="Only steps that change the result" onclick={onchanges}>{ Icon::Warning.view() }</button>
                </div>
            }
            <div ref={list} class="sf-step-list">
                if let Some(steps) = steps {
                    if steps.earlier > 0 { <p class="sf-aside">{ format!("{} earlier", steps.earlier) }</p> }
                    <ol>{ for steps.rows.iter().map(|each| row(view, each, in_cycle(each.step))) }</ol>
                    if steps.rows.is_empty() { <p class="sf-aside">{ format!("No step passes the filter{so_far}.") }</p> }
                    { and_more(steps.later) }
                }
                if run.is_settled && run.last > 0 && !is_by_hand { <p class="sf-aside">{ &run.stop }</p> }
            </div>
            if !run.is_settled { <p class="sf-caution" role="status">{ &run.stop }</p> }
            for note in caveat.iter().chain(&run.notes) { <p class="sf-caution">{ note }</p> }
            if is_by_hand { <ChoiceList ..view.clone() /> }
        </section>
    }
}

/// Scrolls the list alone, where `scrollIntoView` would move the page too.
fn reveal_current(list: &HtmlElement) -> Option<()> {
    let current = list.query_selector("[aria-current]").ok()??.get_bounding_client_rect();
    let frame = list.get_bounding_client_rect();
    if current.top() < frame.top() || current.bottom() > frame.bottom() {
        list.scroll_by_with_x_and_y(0.0, current.top() - frame.top() - frame.height() / 3.0);
    }
    Some(())
}

fn row(view: &View, row: &StepRow, in_cycle: bool) -> Html {
    let flag = flag(row.effect);
    let name = row.rule.as_deref().unwrap_or("as written");
    html! {
        <li key={row.step}>
            <button type="button" class={classes!("sf-step", flag.as_ref().map(|flag| flag.0))} title={name.to_owned()}
                aria-current={(row.step == view.state.step()).then_some("step")}
                onclick={view.on(Action::Player(PlayerAction::Seek(row.step as u64)))}>
                <span class="sf-step-number">{ row.step }</span>
                <b>{ name }</b>
                <span class="sf-step-flag">
                    if in_cycle { <span class="sf-tag sf-tag-caution">{ "loop" }</span> }
                    if let Some((_, sign, words)) = flag { { sign }<span class="visually-hidden">{ words }</span> }
                </span>
                if let Some(expression) = &row.expression {
                    <small class="sf-step-expression" title={expression.clone()}>
                        for piece in expression.split_inclusive('(') { { piece }<wbr /> }
                    </small>
                } else if !row.summary.is_empty() {
                    <small>{ &row.summary }</small>
                }
                <small>{ cost(row.cost) }</small>
                if let Some(value) = &row.value { <code>{ "= " }{ value }</code> }
            </button>
        </li>
    }
}

/// A listener for the clicks in `section`. When the button that was pressed goes, the focus moves to one that is left.
#[hook]
fn use_kept_focus(section: &NodeRef) -> Callback<MouseEvent> {
    let holder = use_mut_ref(|| None::<Element>);
    use_effect({
        let (section, holder) = (section.clone(), holder.clone());
        move || {
            let Some((section, held)) = section.cast::<Element>().zip(holder.take()) else { return };
            let is_focus_lost = gloo::utils::document().active_element() == Some(gloo::utils::body().into());
            if held.matches(":focus") == Ok(true) {
                holder.replace(Some(held));
            } else if is_focus_lost && !held.is_connected() {
                let heir =
                    [".sf-choice", "button"].iter().find_map(|selector| section.query_selector(selector).ok()?);
                heir.as_ref().and_then(JsCast::dyn_ref::<HtmlElement>).map(HtmlElement::focus);
                holder.replace(heir);
            }
        }
    });
    Callback::from(move |event: MouseEvent| {
        holder.replace(event.target_dyn_into::<Element>().and_then(|target| target.closest("button").ok()?));
    })
}

#[component]
fn ChoiceList(view: &View) -> Html {
    let reply = use_reply(&view.cursor, ListChoices { at: view.cursor.at.clone() });
    let section = use_node_ref();
    let onclick = use_kept_focus(&section);
    // Until the engine has answered the last firing, the choices are those from before it.
    let fire = |pick: &Pick| (!view.is_outdated).then(|| view.on(Action::Fire(pick.clone())));
    let can_take_back = view.state.playback.last() > 0;
    html! {
        <section ref={section} class="sf-choices" aria-label="Rules that could fire" {onclick}>
            <header>
                <h3 class="sf-eyebrow">{ "Fire next" }</h3>
                <button type="button" class={classes!("btn", "btn-sm", "btn-outline-secondary", (!can_take_back).then_some("disabled"))}
                    aria-disabled={(!can_take_back).to_string()} onclick={can_take_back.then(|| view.on(Action::TakeBack))}>{ "Take back" }</button>
            </header>
            if let Some(reply) = reply {
                <div>
                    for (pick, name, place) in &reply.choices {
                        <button type="button" class="sf-choice" onclick={fire(pick)}>
                            <b>{ name }</b><small>{ place }</small>
                        </button>
                    }
                    if reply.choices.is_empty() { <p class="sf-aside">{ "No rule can fire here." }</p> }
                    { and_more(reply.more) }
                </div>
            }
        </section>
    }
}
