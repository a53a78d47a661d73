//! A Go function lowered for all six targets, side by side.

use stepfold::api::rewriting::{LowerForAll, Lowering};
use stepfold::diagnostic::counted;
use stepfold::ir::go::Target;
use yew::prelude::*;

use crate::engine::use_call_after;
use crate::rewrite::View;
use crate::rewrite::widgets::flag;

#[component]
pub(in crate::rewrite) fn TargetsPanel(view: &View) -> Html {
    let is_for_a_target = |name: &str| Target::from_name(name.trim_end_matches(".rules")).is_some();
    // A set in use comes first, since it may have been edited.
    let files = view.state.document.sets.iter().chain(view.state.library.iter());
    let request = LowerForAll {
        session: view.cursor.at.session.clone(),
        radix: view.state.radix,
        files: files.filter(|file| is_for_a_target(&file.name)).cloned().collect(),
    };
    let answer = use_call_after(view.cursor.serial, Some(request));
    match (answer.problems().first(), &answer.reply) {
        (Some(problem), _) => html! { <p class="sf-empty">{ &problem.message }</p> },
        (None, Some(reply)) => html! {
            <div class="sf-page"><div class="sf-targets">{ for reply.targets.iter().map(target) }</div></div>
        },
        (None, None) => Html::default(),
    }
}

fn target(lowering: &Lowering) -> Html {
    html! {
        <section aria-label={lowering.target.clone()}>
            <header>
                <h3>{ &lowering.target }</h3>
                if let Some(value) = &lowering.value { <code>{ "= " }{ value }</code> }
            </header>
            <pre tabindex="0">
                for (name, op, rest) in &lowering.lines { { format!("{name} = ") }<b>{ op }</b>{ format!(" {rest}\n") } }
            </pre>
            if let Some((_, sign, words)) = flag(lowering.effect) { <p class="sf-caution">{ sign }{ format!(" Lowering {words}.") }</p> }
            if let Some(problem) = &lowering.problem { <p class="sf-caution">{ problem }</p> }
            <p class="sf-aside">{ format!("{} of {}", counted(lowering.steps, "step"), lowering.set) }</p>
        </section>
    }
}
