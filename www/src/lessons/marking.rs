//! The verdict on a written answer, and the learner's own code on the input that it fails on.

use std::rc::Rc;

use stepfold_protocol::lessons::{Marking, Setup, SideBySide, Standing, Workspace};
use yew::prelude::*;

use super::example::Show;
use super::prose::{givens, marked_figure, prose};
use super::state::Changes;
use crate::icon::Icon;

#[derive(PartialEq, Properties)]
pub struct VerdictProps {
    pub marking: Rc<Marking>,
    /// Whether the answer has changed since.
    pub is_stale: bool,
    pub is_tracing: bool,
    pub ontrace: Callback<()>,
}

#[component]
pub fn Verdict(VerdictProps { marking, is_stale, is_tracing, ontrace }: &VerdictProps) -> Html {
    let (class, icon, headline) = match marking.standing {
        Standing::Proved => ("sf-graded-right", Icon::Check, "Proved."),
        Standing::Tested => ("sf-graded-right", Icon::Check, "Tested."),
        Standing::Disallowed => ("sf-graded-near", Icon::Info, "Nearly."),
        Standing::Wrong => ("sf-graded-wrong", Icon::Close, "Not yet."),
        Standing::Unjudged => ("sf-graded-near", Icon::Warning, "Not judged."),
    };
    let invitation = marking.steps.as_ref().map(|setup| match setup.workspace {
        _ if *is_tracing => "Put the steps away",
        Workspace::Trace => "Trace my code on this input",
        _ => "Watch my rule at work",
    });
    html! {
        <div class={classes!("sf-judgement", "sf-marking", class, is_stale.then_some("sf-outdated"))}>
            if *is_stale {
                <span class="sf-eyebrow">{ "Before your last change" }</span>
            }
            <div class="sf-judgement-words">
                <b>{ icon.view() }{ headline }</b>{ " " }{ &marking.remark }
                if !marking.hint.is_empty() {
                    <p class="sf-hint">{ prose(&marking.hint) }</p>
                }
            </div>
            { givens(&marking.inputs) }
            if let Some(SideBySide { yours, wanted, differing }) = &marking.results {
                <div class="sf-givens sf-side-by-side">
                    for (name, value) in yours.iter().chain([wanted]) {
                        { marked_figure(name, value, differing) }
                    }
                </div>
            }
            if let Some(invitation) = invitation {
                <button type="button" class="btn btn-outline-primary" aria-expanded={is_tracing.to_string()}
                    onclick={ontrace.reform(|_| ())}>{ Icon::StepInto.view() }{ " " }{ invitation }</button>
            }
        </div>
    }
}

#[derive(PartialEq, Properties)]
pub struct OwnStepsProps {
    pub setup: Setup,
}

/// It opens on the last step, where the wrong result is.
#[component]
pub fn OwnSteps(OwnStepsProps { setup }: &OwnStepsProps) -> Html {
    /// Past the numbers of the lesson's own examples.
    const NUMBER: usize = 100;
    let root = use_node_ref();
    use_effect_with(root.clone(), super::bring_into_view);
    let (onstep, onchange) = (use_callback((), |_, ()| ()), use_callback((), |_, ()| ()));
    let changes = Changes { state: None, step: Some(u64::MAX) };
    html! {
        <div ref={root} class="sf-own-steps" tabindex="-1">
            <Show setup={setup.clone()} is_editable=false gives_result=false part=0 number={NUMBER} {changes} {onstep} {onchange} />
        </div>
    }
}
