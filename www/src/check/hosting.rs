//! Check as its host sees it: step `n` shows the verdicts of the first `n` rules, and the result is all the verdicts.

use std::rc::Rc;

use yew::prelude::*;

use super::state::State;
use crate::host::{Report, use_host, use_hosted_steps};

/// Reports the step and the result. Returns `state` without the verdicts that the step has not reached.
#[hook]
pub fn use_shown(state: Rc<State>) -> Rc<State> {
    let (host, sought) = (use_host(), use_state_eq(|| None::<usize>));
    let steps = state.verdicts.len();
    let step = sought.unwrap_or(if host.options.hides_answer { 0 } else { steps }).min(steps);
    use_hosted_steps(
        state.is_current().then_some((step as u64, steps as u64)),
        // Who has gone to the end stays there as rules are added.
        Callback::from(move |step| sought.set(Some(if step == steps as u64 { usize::MAX } else { step as usize }))),
    );

    let is_sound = state.is_current() && state.listing.iter().all(|(_, listing)| listing.problems.is_empty());
    let result = (host.options.wants_result && is_sound).then(|| {
        let words: Option<_> = state.verdicts.iter().map(|judged| Some(judged.as_ref()?.verdict.clone())).collect();
        words.map(Report::Verdicts).or(state.is_paused.then_some(Report::Result(Vec::new())))
    });
    use_effect_with((result.flatten(), host.report), |(result, report)| {
        result.iter().for_each(|result| report.emit(result.clone()));
    });

    if step == steps {
        return state;
    }
    let mut shown = State::clone(&state);
    shown.withholds_from = Some(step);
    shown.verdicts[step..].fill(None);
    Rc::new(shown)
}
