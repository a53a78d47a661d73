//! The steps, the picture of the current one, and the player.

use std::rc::Rc;

use stepfold_protocol::rewriting::{GetFrame, ListSteps, Radix};
use yew::prelude::*;

use super::session::{Cursor, use_reply};
use super::state::{Action, Tab};
use super::steps::{Filter, StepList};
use super::widgets::icon_button;
use super::{View, graph, headline, panels};
use crate::icon::Icon;
use crate::player::Player;
use crate::select::Select;

const RADIXES: [(Radix, &str); 3] = [(Radix::Decimal, "Decimal"), (Radix::Hex, "Hex"), (Radix::Bits, "Bits")];

#[component]
pub(super) fn Stage(view: &View) -> Html {
    let (at, filter) = (&view.cursor.at, use_state(Filter::default));
    // These two hold what the steps did, and are asked again as more steps are evaluated.
    let evaluated = view.opened.run.as_ref().map_or(0, |run| run.evaluation.through);
    let evaluating = Cursor { serial: view.cursor.serial.rotate_right(12) ^ evaluated as u32, ..view.cursor.clone() };
    let frame = use_reply(&evaluating, GetFrame { at: at.clone() });
    let listing = ListSteps { at: at.clone(), filter: filter.text.clone(), changes_only: filter.changes_only };
    let steps = use_reply(&evaluating, listing);
    let passing = steps.as_ref().and_then(|steps| steps.passing.as_ref()).filter(|_| *filter != Filter::default());
    let stops: Option<Rc<[u64]>> = passing.map(|passing| passing.iter().map(|&step| step as u64).collect());
    let document = &view.state.document;
    use_effect_with((document.program.clone(), document.file.clone(), document.pass.clone()), {
        let filter = filter.clone();
        move |_| {
            if *filter != Filter::default() {
                filter.set(Filter::default());
            }
        }
    });

    let absent = if view.opened.program.is_go { Tab::Compare } else { Tab::Targets };
    let is_offered = |tab| tab != absent && !(view.host.is_answer_hidden && matches!(tab, Tab::Compare | Tab::Targets));
    let shown = if is_offered(view.state.tab) { view.state.tab } else { Tab::Graph };
    let has_steps = !matches!(shown, Tab::Compare | Tab::Targets);
    let panel = match shown {
        Tab::Graph => html! { <graph::GraphPanel ..view.clone() /> },
        Tab::Diff => html! { <panels::DiffPanel ..view.clone() /> },
        Tab::Match => panels::matched(view, frame.as_ref().and_then(|frame| frame.firing.as_ref())),
        Tab::WhyNot => html! { <panels::WhyNotPanel ..view.clone() /> },
        Tab::Rules => html! { <panels::RulesPanel ..view.clone() /> },
        Tab::Compare => html! { <panels::ComparePanel ..view.clone() /> },
        Tab::Targets => html! { <panels::TargetsPanel ..view.clone() /> },
    };
    let (fold_icon, fold_name) =
        if view.state.is_form_hidden { (Icon::Last, "Show the editors") } else { (Icon::First, "Hide the editors") };
    let onfilter = {
        let filter = filter.setter();
        move |new| filter.set(new)
    };
    html! {
        <>
            if has_steps {
                <StepList view={view.clone()} {steps} filter={(*filter).clone()} {onfilter} />
            }
            <div class="sf-views">
                <div class="sf-tabs sf-tool-part">
                    <div class="nav nav-pills" role="tablist" aria-label="Views">
                        for (tab, _, name) in Tab::ALL.into_iter().filter(|&(tab, ..)| is_offered(tab)) {
                            <button type="button" role="tab" class={classes!("nav-link", (tab == shown).then_some("active"))}
                                aria-selected={(tab == shown).to_string()} onclick={view.on(Action::Show(tab))}>{ name }</button>
                        }
                    </div>
                    <span class="sf-form-toggle sf-form-part">{ icon_button(fold_icon, fold_name, view.on(Action::ToggleForm)) }</span>
                </div>
                <div class="sf-headline" hidden={!has_steps}>
                    { frame.as_ref().map(|frame| headline::view(view, frame)) }
                </div>
                { frame.as_deref().filter(|_| has_steps).map(headline::expression) }
                <div class="sf-view" role="tabpanel" aria-label={Tab::ALL.iter().find(|tab| tab.0 == shown).map(|tab| tab.2)}>
                    { panel }
                </div>
            </div>
            if has_steps {
                <Player playback={view.state.playback} dispatch={view.dispatch.reform(Action::Player)} {stops}>
                    <Select class="form-select-sm" name="Show values as" names={RADIXES.map(|(_, name)| name.to_owned()).to_vec()}
                        at={RADIXES.iter().position(|(radix, _)| *radix == view.state.radix)}
                        onchoose={view.dispatch.reform(|at: usize| Action::Radix(RADIXES[at].0))} />
                </Player>
            }
        </>
    }
}
