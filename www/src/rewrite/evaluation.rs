//! Evaluates the steps of a long run in the background, a slice at a time, so that other requests get their turn.

use stepfold_protocol::rewriting::{Evaluate, Evaluation, RunSummary};
use yew::prelude::*;

use super::session::Cursor;
use crate::engine::use_call_after;

/// Rules that never end leave more steps than are worth a battery.
fn is_worth_finishing(run: &RunSummary) -> bool {
    run.is_settled || run.cycle_since.is_some()
}

/// How far the evaluation of the run has come.
#[hook]
pub fn use_evaluation(cursor: &Cursor, run: Option<&RunSummary>) -> Option<Evaluation> {
    let latest = use_state_eq(|| None::<(u32, Evaluation)>);
    let own = latest.filter(|(serial, _)| *serial == cursor.serial).map(|(_, evaluation)| evaluation);
    let evaluation = own.or(run.map(|run| run.evaluation));
    let unfinished = run.zip(evaluation).filter(|(run, done)| done.through < run.last && is_worth_finishing(run));
    let request = unfinished.map(|(_, done)| Evaluate {
        session: cursor.at.session.clone(),
        serial: cursor.serial,
        through: done.through,
    });
    let answer = use_call_after(cursor.serial, request);
    let answered = answer.request.as_ref().map(|request| request.serial).filter(|_| answer.failure.is_none());
    use_effect_with(answered.zip(answer.reply.as_deref().copied()), move |answered| {
        if answered.is_some() {
            latest.set(*answered);
        }
    });
    evaluation
}

/// Says which steps are not yet known to leave the answer alone.
pub fn caveat(run: &RunSummary) -> Option<String> {
    let (next, last) = (run.evaluation.through + 1, run.last);
    (next <= last).then(|| match is_worth_finishing(run) {
        true => format!("Evaluating step {next} of {last}. A later one may still change the answer."),
        false => format!("Steps from {next} on are evaluated only when you go to them."),
    })
}
