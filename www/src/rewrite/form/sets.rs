//! The rule sets, in the order in which they run.

use std::rc::Rc;

use gloo::timers::callback::Timeout;
use stepfold_protocol::rewriting::{BuiltInSet, IdentifyTargets, ListSets, SetSource, SuggestSets, Suggestions};
use yew::prelude::*;

use crate::browser::{Pending, picked_files};
use crate::check::CheckedEditor;
use crate::editor::{EditorProps, Syntax};
use crate::engine::{use_call, use_call_after, use_engine};
use crate::icon::Icon;
use crate::rewrite::state::{Action, Edit};
use crate::rewrite::widgets::{button, click_on, icon_button, menu, menu_item};
use crate::rewrite::{View, files};

#[component]
pub(super) fn Sets(view: &View) -> Html {
    let (catalogue, folder_picker) = (use_call(Some(ListSets {})), use_node_ref());
    let suggestions = use_suggestions(view);
    let built_in = catalogue.reply.as_ref().map_or(&[][..], |reply| &reply.sets);
    let sets = &view.state.document.sets;
    let is_unused = |name: &str| sets.iter().all(|set| set.name != name);
    let add = |set: SetSource| view.on(Action::Edit(Edit::Set(set)));
    let named = |name: &str| SetSource { name: name.to_owned(), text: None };
    let offered = built_in.iter().filter(|set| set.is_go == view.opened.program.is_go && is_unused(&set.name));
    let files = view.state.library.iter().map(|file| file.name.clone()).collect();
    let targets = use_call(Some(IdentifyTargets { files })).reply.clone().unwrap_or_default();
    let suits = |name: &String| {
        !targets.unsupported.contains(name) && (view.opened.program.is_go || !targets.of_file.contains_key(name))
    };
    let suggested: Vec<_> = suggestions.iter().flat_map(|reply| &reply.names).filter(|name| is_unused(name)).collect();

    let dispatch = view.dispatch.clone();
    let engine = use_engine();
    let onfolder = move |event: Event| {
        let rules = picked_files(&event).into_iter().filter(|file| file.name().ends_with(files::RULES_SUFFIX));
        files::open(rules.collect(), &engine, &dispatch);
    };
    let pick_folder = click_on(&folder_picker);
    html! {
        <section class="sf-sets">
            <header>
                <h2>{ "Rules" }</h2>
                { menu("Add rules", html! { <>
                    { menu_item("Write my own", "", view.on(Action::NewSet)) }
                    <h3 class="dropdown-header">{ "Built in" }</h3>
                    for set in offered { { menu_item(&set.name, &set.summary, add(named(&set.name))) } }
                    <h3 class="dropdown-header">{ "My files" }</h3>
                    for file in view.state.library.iter().filter(|file| is_unused(&file.name) && suits(&file.name)) {
                        { menu_item(&file.name, "", add(file.clone())) }
                    }
                    { menu_item("Open a folder…", "Such as Go's ssa/_gen. This browser remembers it.", pick_folder) }
                    if !view.state.library.is_empty() {
                        { menu_item("Forget my files", "Deletes them from this browser for good.", view.on(Action::ForgetFiles)) }
                    }
                </> }) }
                <input ref={folder_picker} type="file" webkitdirectory=true hidden=true aria-label="Folder of rule files"
                    onchange={onfolder} />
            </header>
            <ol>{ for (0..sets.len()).map(|at| row(view, at, built_in)) }</ol>
            if !suggested.is_empty() {
                <div class="sf-row">
                    <span class="sf-aside">{ if sets.is_empty() { "Try" } else { "Then try" } }</span>
                    for name in suggested { { button(format!("+ {name}"), add(named(name))) } }
                </div>
            }
        </section>
    }
}

/// Asked for once typing pauses, so that reading every built-in set never holds up the picture.
#[hook]
fn use_suggestions(view: &View) -> Option<Rc<Suggestions>> {
    const PAUSE_MILLIS: u32 = 600;
    let settled = use_state_eq(|| 0);
    use_effect_with((view.cursor.serial, settled.setter()), |(serial, settled)| {
        let (serial, settled) = (*serial, settled.clone());
        let pending = Pending::begin();
        let timer = Timeout::new(PAUSE_MILLIS, move || {
            settled.set(serial);
            drop(pending);
        });
        move || drop(timer)
    });
    let request = (*settled > 0).then(|| SuggestSets { session: view.cursor.at.session.clone() });
    use_call_after(*settled, request).reply.clone()
}

fn row(view: &View, at: usize, built_in: &[BuiltInSet]) -> Html {
    let set = &view.state.document.sets[at];
    let (name, report) = (&set.name, view.opened.sets.get(at).cloned().unwrap_or_default());
    let original = built_in.iter().find(|each| each.name == *name).map(|each| &each.text);
    let shown = view.state.shown_set.as_ref().filter(|shown| shown.0 == *name);
    let is_open = shown.is_some() || !report.problems.is_empty();
    let edited = name.clone();
    let oninput =
        view.dispatch.reform(move |text| Action::Edit(Edit::Set(SetSource { name: edited.clone(), text: Some(text) })));
    // A set that a mistake opened must stay open once the mistake is mended.
    let keep_open = shown.is_none().then(|| view.on(Action::ShowSet(Some((name.clone(), 0)))));
    html! {
        <li key={name.as_str()} class={classes!(report.is_skipped.then_some("sf-skipped"))}>
            <div class="sf-set-head">
                <button type="button" class="sf-set-name" aria-expanded={is_open.to_string()}
                    onclick={view.on(Action::ShowSet((!is_open).then(|| (name.clone(), 0))))}>
                    { Icon::Next.view() }<b>{ name }</b>
                    if !is_open { <small>{ &report.understood }</small> }
                </button>
                if at > 0 {
                    <span class="sf-raise">
                        { icon_button(Icon::ChevronDown, format!("Run {name} earlier"), view.on(Action::Edit(Edit::RaiseSet(at)))) }
                    </span>
                }
                { icon_button(Icon::Close, format!("Remove {name}"), view.on(Action::Edit(Edit::RemoveSet(name.clone())))) }
            </div>
            if is_open {
                <div onfocusin={keep_open}>
                    <CheckedEditor name={name.clone()} editor={yew::props!(EditorProps {
                        label: format!("Rules of {name}"), syntax: Syntax::Rules, oninput,
                        text: set.text.as_ref().or(original).cloned().unwrap_or_default(),
                        placeholder: if view.opened.program.is_go { "x * 2 => x << 1, or (Neg64 (Neg64 x)) => x" } else { "log(exp(x)) => x, or (tf.Neg (tf.Neg x)) => x" },
                        problems: report.problems, warnings: report.warnings, understood: report.understood,
                        reveal: shown.map(|shown| shown.1),
                    })} />
                </div>
                if set.text.is_some() && original.is_some() {
                    { button("Restore the built-in text", view.on(Action::Edit(Edit::Set(SetSource { text: None, ..set.clone() })))) }
                }
            }
        </li>
    }
}
