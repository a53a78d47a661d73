//! One rule and its verdict.

use std::rc::Rc;

use serde_json::json;
use stepfold_protocol::check::{Example, Judged, Listed};
use yew::prelude::*;

use super::state::Action;
use crate::host::{Host, use_host};
use crate::icon::Icon;
use crate::shell::Route;
use crate::unbroken::unbroken;

pub const VERDICTS: [&str; 5] = ["refuted", "proved", "tested", "vacuous", "unsupported"];

/// So that colour is not the only signal. Only a proof gets a tick.
pub fn symbol(verdict: &str) -> &'static str {
    match verdict {
        "refuted" => "✗",
        "proved" => "✓",
        "tested" => "≈",
        "vacuous" => "∅",
        _ => "?",
    }
}

#[derive(PartialEq, Properties)]
pub struct CardProps {
    pub rule: Listed,
    pub judged: Option<Rc<Judged>>,
    pub language: String,
    /// Whether there is room to show everything at once.
    pub is_alone: bool,
    pub is_paused: bool,
    pub is_withheld: bool,
    /// Whether the verdict is about an earlier text.
    pub is_outdated: bool,
    pub dispatch: Callback<Action>,
}

/// Opens Rewrite on the counterexample, just after the firing.
pub fn open_in_rewrite(host: &Host, language: &str, rule: &Listed, example: &Example) {
    let key = |name: &str| if language == "tensor" { name.to_owned() } else { format!("go:{name}") };
    let inputs: serde_json::Map<_, _> = example.inputs.iter().map(|it| (key(&it.name), json!(it.value))).collect();
    // A rule without a name of its own is called after its op.
    let is_named = !example.rule.starts_with(&format!("({}", rule.name));
    let heading = if is_named { format!("// {}: The rule that was checked.\n", rule.name) } else { String::new() };
    let text = format!("{heading}{}\n", example.rule);
    let sets = [json!({ "name": format!("{language}.rules"), "text": text })];
    host.open(Route::Rewrite, &json!({ "program": example.program, "inputs": inputs, "sets": sets }), 1);
}

#[component]
pub fn Card(props: &CardProps) -> Html {
    let (host, rule) = (use_host(), &props.rule);
    let verdict = props.judged.as_ref().map_or("waiting", |judged| &judged.verdict);
    let picture = |example: &Example| {
        let (host, language, rule, opened) = (host.clone(), props.language.clone(), rule.clone(), example.clone());
        let open = Callback::from(move |_| open_in_rewrite(&host, &language, &rule, &opened));
        picture(example, (!props.is_outdated).then_some(open))
    };
    let head = match &props.judged {
        Some(judged) => html! {
            <><b class="sf-verdict">{ format!("{} {verdict}", symbol(verdict)) }</b><span class="sf-summary">{ unbroken(&judged.summary) }</span></>
        },
        None if props.is_withheld => html! { <b class="sf-verdict">{ "Right or wrong?" }</b> },
        None => html! { <b class="sf-verdict">{ if props.is_paused { "paused" } else { "checking…" } }</b> },
    };
    let body = props.judged.as_ref().map(|judged| {
        let mend = judged.mend.clone().map(|mend| {
            let sentence = format!(" it is {}: {}.", mend.verdict, mend.summary);
            let addition = mend.addition.clone();
            html! {
                <p class="sf-mend">
                    <span>{ "With " }<code>{ addition }</code>{ sentence }</span>
                    <button type="button" class="btn btn-sm btn-outline-secondary sf-form-part"
                        onclick={props.dispatch.reform(move |_| Action::Mend(mend.clone()))}>{ "Add it" }</button>
                </p>
            }
        });
        html! {
            <>
                { judged.counterexample.as_ref().map(picture) }
                { mend }
                for note in &judged.notes { <p class="sf-note">{ with_code(note) }</p> }
                for (assumption, example) in &judged.costs {
                    <div class="sf-cost">
                        <h3>{ format!("Without “{assumption}”: {}", example.kind) }</h3>
                        { picture(example) }
                    </div>
                }
            </>
        }
    });
    html! {
        <li class={classes!("sf-card", format!("sf-{verdict}"), props.is_alone.then_some("sf-alone"))}>
            <details open={props.is_alone || verdict == "refuted"}>
                <summary>
                    { head }
                    <span class="sf-place">{ format!("{}, line {}", rule.name, rule.line) }</span>
                    <code class="sf-rule-text">{ unbroken(&rule.text) }</code>
                </summary>
                if !rule.assumes.is_empty() {
                    <p class="sf-assumes">{ format!("Assumes {}.", rule.assumes.join(", ")) }</p>
                }
                { body }
            </details>
        </li>
    }
}

/// What a sentence has between backquotes is code.
fn with_code(sentence: &str) -> Html {
    let part = |(at, text): (usize, &str)| {
        if at % 2 == 1 {
            html! { <code>{ unbroken(text) }</code> }
        } else {
            unbroken(text)
        }
    };
    sentence.split('`').enumerate().map(part).collect()
}

fn picture(example: &Example, open: Option<Callback<MouseEvent>>) -> Html {
    let is_long = example.before.len().max(example.after.len()) > 16;
    let longest_word =
        [&example.before, &example.after].into_iter().flat_map(|side| side.split(' ')).map(str::len).max();
    html! {
        <div class={classes!("sf-example", is_long.then_some("sf-long"))}>
            <dl class="sf-given">
                for given in &example.given {
                    <div><dt>{ &given.name }</dt><dd>{ unbroken(&given.value) }<small>{ &given.r#type }</small></dd></div>
                }
            </dl>
            <div class="sf-both-sides" style={format!("--sf-letters: {}", longest_word.unwrap_or(1))}>
                <p><span>{ "As written" }</span><samp>{ unbroken(&example.before) }</samp></p>
                { Icon::ArrowRight.view() }
                <p class="sf-wrong"><span>{ "After the rule" }</span><samp>{ unbroken(&example.after) }</samp></p>
            </div>
            <button type="button" class="btn btn-primary sf-tool-part" disabled={open.is_none()} onclick={open}>{ "Open in Rewrite" }</button>
        </div>
    }
}
