//! A Go function lowered for all six targets, side by side.

use stepfold_base::diagnostic::{counted, listed};
use stepfold_protocol::rewriting::{IdentifyTargets, LowerForAll, LoweredLine, Lowering, Radix};
use yew::prelude::*;

use crate::engine::{use_call, use_call_after};
use crate::rewrite::View;
use crate::rewrite::widgets::{and_more, flag};
use crate::unbroken::unbroken;

#[component]
pub(in crate::rewrite) fn TargetsPanel(view: &View) -> Html {
    let targets = use_call(Some(IdentifyTargets { files: Vec::new() }));
    let request = targets.reply.as_ref().map(|targets| {
        let is_for_a_target =
            |name: &str| targets.known.iter().any(|target| name.strip_suffix(".rules") == Some(target));
        LowerForAll {
            session: view.cursor.at.session.clone(),
            radix: view.state.radix,
            files: view.state.library.iter().filter(|file| is_for_a_target(&file.name)).cloned().collect(),
            off: view.state.document.off.clone(),
        }
    });
    let answer = use_call_after(view.cursor.serial, request);
    match (answer.problems().first(), &answer.reply) {
        (Some(problem), _) => html! { <p class="sf-empty">{ &problem.message }</p> },
        (None, Some(reply)) => html! {
            <div class="sf-page">
                <div class={classes!("sf-targets", (view.state.radix == Radix::Bits).then_some("sf-in-bits"))}>
                    { for reply.targets.iter().map(target) }
                </div>
            </div>
        },
        (None, None) => Html::default(),
    }
}

fn target(lowering: &Lowering) -> Html {
    html! {
        <section aria-label={lowering.target.clone()}>
            <header>
                <h3>{ &lowering.target }</h3>
                if let Some(value) = &lowering.value { <code><span>{ "=" }</span><span>{ unbroken(value) }</span></code> }
            </header>
            <pre tabindex="0">
                for block in &lowering.blocks {
                    if let Some(label) = &block.label { <span class="sf-block-label">{ label }{ "\n" }</span> }
                    for each in &block.lines { { line(each, block.label.is_some()) } }
                }
            </pre>
            { and_more(lowering.omitted) }
            if let Some((_, sign, words)) = flag(lowering.effect) { <p class="sf-caution">{ sign }{ format!(" Lowering {words}.") }</p> }
            if let Some(problem) = &lowering.problem { <p class="sf-caution">{ problem }</p> }
            <p class="sf-aside">{ format!("{} of {}", counted(lowering.steps, "step"), listed(&lowering.sets, "and")) }</p>
        </section>
    }
}

fn line(line: &LoweredLine, is_indented: bool) -> Html {
    html! {
        <>
            { is_indented.then_some("  ") }{ line.name.as_ref().map(|name| format!("{name} = ")) }
            <b>{ &line.op }</b>{ format!(" {}\n", line.operands) }
        </>
    }
}
