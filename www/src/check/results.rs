//! The tally, the progress and the list of verdicts.

use yew::prelude::*;

use super::View;
use super::card::{Card, VERDICTS, symbol};
use super::state::{Action, Document, gallery};
use crate::icon::Icon;

/// With more rules than this, only the refuted ones start open.
const FEW_RULES: usize = 3;

#[component]
pub(super) fn Results(view: &View) -> Html {
    let state = &view.state;
    let (total, done) = (state.rules().len(), state.verdicts.iter().flatten().count());
    let is_wanted = |at: &usize| match (state.focus, state.only) {
        (Some(line), _) => state.rules()[*at].line == line,
        (_, Some(only)) => state.verdicts[*at].as_ref().is_some_and(|judged| judged.verdict == only),
        _ => true,
    };
    let wanted: Vec<usize> = (0..total).filter(is_wanted).collect();
    let language = state.listing.as_ref().map(|(_, listing)| listing.language.clone()).unwrap_or_default();
    let cards = wanted.iter().take(state.most_shown).map(|&at| {
        html! {
            <Card key={at} rule={state.rules()[at].clone()} judged={state.verdicts[at].clone()} language={language.clone()}
                is_alone={wanted.len() <= FEW_RULES} is_paused={state.is_paused} is_outdated={!state.is_current()}
                is_withheld={state.withholds_from.is_some_and(|first| at >= first)} dispatch={view.dispatch.clone()} />
        }
    });
    let has_problems = state.listing.as_ref().is_some_and(|(_, listing)| !listing.problems.is_empty());
    let unseen =
        state.listing.iter().flat_map(|(_, listing)| &listing.problems).filter(|_| view.host.options.hides_form);
    html! {
        <section class="sf-panel sf-verdicts" aria-label={view.host.landmark("Verdicts")} aria-busy={(!state.is_current() || done < state.withholds_from.unwrap_or(total)).to_string()}>
            for problem in state.failure.iter().chain(unseen).take(3) {
                <p class="sf-check-notice" role="alert">{ Icon::Warning.view() }<span>{ &problem.message }</span></p>
            }
            if let Some(notice) = &state.notice {
                <p class="sf-check-notice" role="alert">
                    { Icon::Warning.view() }<span>{ notice }</span>
                    <button type="button" class="btn btn-sm btn-link" onclick={view.on(|| Action::Notice(None))}>{ "Dismiss" }</button>
                </p>
            }
            if state.withholds_from.is_none() {
                { story(view) }
                if total > 1 { { tally(view, done, total) } }
            }
            <ol class={classes!((!state.is_current() && !state.failure.is_empty()).then_some("sf-stale"))}>{ for cards }</ol>
            if wanted.len() > state.most_shown {
                <button type="button" class="btn btn-outline-secondary" onclick={view.on(|| Action::ShowMore)}>
                    { format!("Show more ({} left)", wanted.len() - state.most_shown) }
                </button>
            }
            if total == 0 {
                <p class="sf-check-empty" role="status">{ match () {
                    () if state.listing.is_none() => "Starting the engine…",
                    () if has_problems && view.host.options.hides_form => "A verdict appears once this is mended.",
                    () if has_problems => "A verdict appears once the marked rule is mended.",
                    () => "Type a rule, drop a file of rules, or choose one from the gallery.",
                } }</p>
            }
        </section>
    }
}

fn story(view: &View) -> Html {
    let shown = gallery().into_iter().find_map(|exhibit| Some((view.state.document.shows(&exhibit)?, exhibit)));
    let Some((is_mended, exhibit)) = shown else { return Html::default() };
    let forms = [("As released", false), ("Mended", true)].map(|(label, mended)| {
        let document = Document::of_exhibit(&exhibit, mended);
        html! {
            <button type="button" class="sf-chip" aria-pressed={(mended == is_mended).to_string()}
                onclick={view.open_example(move || document.clone())}>{ label }</button>
        }
    });
    html! {
        <header class="sf-story">
            <h2>{ &exhibit.title }</h2>
            <div class="sf-chips sf-tool-part">{ for forms }</div>
            <p>
                { &exhibit.story }{ " " }
                <a href={exhibit.report.clone()} target="_blank" rel="noreferrer">{ format!("The report against {}", exhibit.compiler) }</a>
            </p>
        </header>
    }
}

fn tally(view: &View, done: usize, total: usize) -> Html {
    let state = &view.state;
    let chip = |only: Option<&'static str>, label: String| {
        let is_pressed = state.only == only && state.focus.is_none();
        html! {
            <button type="button" class={classes!("sf-chip", only.map(|verdict| format!("sf-{verdict}")))}
                aria-pressed={is_pressed.to_string()} onclick={view.on(move || Action::Only(only))}>{ label }</button>
        }
    };
    let counts = VERDICTS.map(|verdict| (verdict, state.count(verdict)));
    let is_paused = state.is_paused;
    html! {
        <div class="sf-tally">
            <div class="sf-chips">
                { chip(None, format!("All {total}")) }
                for (verdict, count) in counts.into_iter().filter(|&(verdict, count)| count > 0 || state.only == Some(verdict)) {
                    { chip(Some(verdict), format!("{} {count} {verdict}", symbol(verdict))) }
                }
                if done < total {
                    <span class="sf-check-progress">{ format!("{done} of {total} checked") }</span>
                    <button type="button" class="btn btn-sm btn-outline-secondary" onclick={view.on(move || Action::Pause(!is_paused))}>
                        { if is_paused { "Resume" } else { "Pause" } }
                    </button>
                }
            </div>
            <div class="sf-tally-bar" role="progressbar" aria-label="Rules checked" aria-valuemax={total.to_string()} aria-valuenow={done.to_string()}>
                for (verdict, count) in counts {
                    <span class={format!("sf-{verdict}")} style={format!("width: {}%", 100.0 * count as f64 / total as f64)} />
                }
            </div>
        </div>
    }
}
