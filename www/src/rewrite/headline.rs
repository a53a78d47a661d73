//! What the current step did, in words, and the program's value after it.

use stepfold_base::diagnostic::counted;
use stepfold_protocol::rewriting::{Effect, Frame, RunSummary};
use yew::prelude::*;

use super::View;
use super::form::inputs::FillButton;
use super::state::Action;
use super::widgets::{assumptions, cost, flag};
use crate::icon::Icon;
use crate::player::PlayerAction;
use crate::unbroken::unbroken;

pub(super) fn view(view: &View, frame: &Frame) -> Html {
    let run = view.opened.run.clone().unwrap_or_default();
    let (title, words) = match &frame.firing {
        Some(firing) => {
            let rule = &firing.rule;
            let title = html! {
                <>
                    <h2>{ &rule.name }</h2>
                    <span class="sf-aside">{ format!("{}, line {}", rule.key.set, rule.line) }</span>
                    { assumptions(rule) }
                </>
            };
            (title, html! { <><code title={rule.text.clone()}>{ unbroken(&rule.text) }</code><p>{ &rule.why }</p></> })
        }
        None => {
            let words = match run.last {
                0 => run.stop.clone(),
                last => format!("The rules rewrite this program in {}.", counted(last, "step")),
            };
            (html! { <h2>{ "As written" }</h2> }, html! { <p>{ words }</p> })
        }
    };
    html! {
        <>
            <div class="sf-firing" aria-live="polite" aria-atomic="true">
                <div class="sf-row">{ title }{ cost(frame.cost) }</div>
                { words }
                { pointer(view, &run, frame.step) }
            </div>
            { result(view, frame) }
        </>
    }
}

/// A program that was typed as an expression, before and after the step.
pub(super) fn expression(Frame { expressions: [before, after], .. }: &Frame) -> Html {
    let Some(after) = after else { return Html::default() };
    let is_short = after.len() + before.as_ref().map_or(0, String::len) <= 48;
    html! {
        <p class={classes!("sf-expression", is_short.then_some("sf-short"))} role="group" aria-label="The program as an expression">
            if let Some(before) = before.as_ref().filter(|before| *before != after) {
                <code class="sf-was">{ marked(before, after) }</code>
                <span class="visually-hidden">{ " became " }</span>{ Icon::ArrowRight.view() }
                <code>{ marked(after, before) }</code>
            } else {
                <code>{ after }</code>
            }
        </p>
    }
}

/// `text`, with the words between what it shares with `other` at its two ends marked.
fn marked(text: &str, other: &str) -> Html {
    let words = |text| Vec::from_iter(str::split_inclusive(text, [' ', '(']).flat_map(closing_brackets_apart));
    let (own, others) = (words(text), words(other));
    let same = |(a, b): &(&&str, &&str)| a == b;
    let start = own.iter().zip(&others).take_while(same).count();
    let end = own.len() - own[start..].iter().rev().zip(others[start..].iter().rev()).take_while(same).count();
    let changed = own[start..end].concat();
    let (changed, space) = changed.split_at(changed.trim_end().len());
    html! { <>{ own[..start].concat() }if !changed.is_empty() { <mark>{ changed }</mark> }{ space }{ own[end..].concat() }</> }
}

fn closing_brackets_apart(word: &str) -> impl Iterator<Item = &str> {
    let (own, brackets) = word.split_at(word.find([')', ',', ' ']).unwrap_or(word.len()));
    [own].into_iter().chain(brackets.split_inclusive(|_| true)).filter(|part| !part.is_empty())
}

/// Leads to the step that matters most, from any other.
fn pointer(view: &View, run: &RunSummary, step: usize) -> Html {
    let (target, effect) = match (run.evaluation.first_change, run.evaluation.first_rounding) {
        (Some(target), _) => (target, Effect::Changed),
        (None, Some(target)) => (target, Effect::Rounding),
        (None, None) => return Html::default(),
    };
    let Some((class, sign, words)) = flag(effect).filter(|_| target != step) else { return Html::default() };
    html! {
        <div class={classes!("sf-pointer", class)}>
            { sign }<span>{ format!("Step {target} {words}.") }</span>
            <button type="button" class="btn btn-sm btn-link"
                onclick={view.on(Action::Player(PlayerAction::Seek(target as u64)))}>{ "Show me" }</button>
        </div>
    }
}

fn result(view: &View, frame: &Frame) -> Html {
    let flag = flag(frame.effect);
    let body = match &frame.value {
        Ok(values) => {
            // The shorter the text, the larger it is set.
            let length: usize = values.iter().chain(frame.was.iter().flatten()).map(|value| value.len() + 1).sum();
            let (is_short, is_tiny) = (length <= 13, length <= 7);
            html! {
                <div class={classes!("sf-result-value", is_short.then_some("sf-short"), is_tiny.then_some("sf-tiny"))}
                    tabindex={(!is_short).then_some("0")}>
                    if let Some(was) = &frame.was {
                        <del>{ unbroken(&was.join(", ")) }</del>
                        <span class="visually-hidden">{ " became " }</span>{ Icon::ArrowRight.view() }
                    }
                    <output>{ unbroken(&values.join(", ")) }</output>
                </div>
            }
        }
        Err(reason) => html! {
            <>
                <p class="sf-aside">{ reason }</p>
                <FillButton view={view.clone()} name="Use sample inputs" />
            </>
        },
    };
    html! {
        <section class={classes!("sf-result", flag.as_ref().map(|flag| flag.0))} aria-label={view.host.landmark("Result")}>
            <span class="sf-eyebrow" aria-hidden="true">{ "Result" }</span>
            { body }
            if let Some((_, sign, words)) = flag {
                <strong>{ sign }{ format!(" This step {words}") }</strong>
                if let Some(since) = frame.drift_since {
                    <span class="sf-aside">{ format!("Roundings have added up since step {since}.") }</span>
                }
            } else if frame.effect == Effect::Same {
                <span class="sf-aside">{ Icon::Check.view() }{ " Unchanged" }</span>
            }
        </section>
    }
}
