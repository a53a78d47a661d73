//! The Lessons workspace: an index, a lesson to play, an editor and a worksheet.

mod built_in;
mod clicker;
mod drafts;
mod edit;
mod example;
mod exercise;
mod files;
mod finished;
mod index;
mod library;
mod marking;
mod play;
mod print;
mod prose;
mod question;
mod rehearsal;
mod shelf;
mod state;
mod variant;

use std::rc::Rc;

use stepfold_base::diagnostic::did_you_mean;
use stepfold_protocol::Problem;
use stepfold_protocol::lessons::{Entry, OpenLesson};
use yew::prelude::*;

pub use self::built_in::BuiltInLessons;
use self::state::{Action, Mode, State};
use crate::documents::Origin;
use crate::engine::use_latest;
use crate::host::{Host, Report, use_host, use_reported_state, use_restored};
use crate::icon::Icon;

/// What every page of the workspace draws from.
#[derive(Clone, PartialEq, Properties)]
pub struct View {
    state: Rc<State>,
    catalog: Rc<BuiltInLessons>,
    host: Host,
    dispatch: Callback<Action>,
}

impl View {
    fn entry(&self) -> Option<&Entry> {
        self.catalog.lessons.iter().find(|entry| Some(&entry.id) == self.state.lesson.as_ref())
    }

    /// The open lesson's text.
    fn text(&self) -> &str {
        self.entry().map(|entry| &entry.text).or(self.state.text.as_ref()).map_or("", String::as_str)
    }

    /// Asks for the open lesson, in the learner's library.
    fn opening(&self, seed: u32) -> OpenLesson {
        OpenLesson { text: self.text().to_owned(), seed, library: self.state.library, is_thorough: false }
    }

    /// Says so if the state names a lesson that does not exist.
    fn unknown_lesson(&self) -> Option<Problem> {
        let id = self.state.lesson.as_ref().filter(|_| self.entry().is_none())?;
        let hint = did_you_mean(id, self.catalog.lessons.iter().map(|entry| entry.id.as_str()));
        Some(Problem { message: format!("There is no lesson named “{id:.40}”.{hint}"), ..Problem::default() })
    }

    fn button(&self, class: &'static str, label: Html, action: Action) -> Html {
        html! { <button type="button" {class} onclick={self.dispatch.reform(move |_| action.clone())}>{ label }</button> }
    }

    /// A button that opens the editor on a new lesson, which starts as `text`.
    fn write_button(&self, class: &'static str, label: Html, text: &str) -> Html {
        let host = self.host.clone();
        let state = State { text: Some(text.to_owned()), mode: Mode::Edit, ..State::default() };
        html! { <button type="button" {class} onclick={move |_| host.load(&state, Origin::Example)}>{ label }</button> }
    }

    /// Opens the text of a file as another lesson of the user's.
    fn open_file(&self, mode: Mode) -> Callback<String> {
        let host = self.host.clone();
        Callback::from(move |text| {
            host.load(&State { text: Some(text), mode, ..State::default() }, Origin::File(String::new()))
        })
    }

    fn back_button(&self, label: &'static str, mode: Mode) -> Html {
        self.button("btn sf-tool sf-lesson-back", html! { <>{ Icon::Previous.view() }{ label }</> }, Action::Show(mode))
    }

    fn variant_button(&self, class: &'static str) -> Html {
        html! { <variant::AnotherButton {class} view={self.clone()} /> }
    }
}

#[component]
pub fn Lessons() -> Html {
    let (host, root) = (use_host(), use_node_ref());
    let state = use_reducer(|| host.state::<State>().unwrap_or_default().or_in(library::remembered()));
    let dispatch = use_callback(state.dispatcher(), |action, dispatcher| dispatcher.dispatch(action));
    use_restored(state.dispatcher(), |State { text, mode, .. }, is_other| {
        let text = text.unwrap_or_default();
        if is_other { Action::Load(text, mode) } else { Action::Type(text) }
    });
    use_reported_state((*state).clone());

    // Another page starts at its top, for the eye and for the keyboard.
    let page = (state.mode(), state.lesson.clone(), if state.mode() == Mode::Play { state.seed } else { 0 });
    let is_first_page = use_mut_ref(|| true);
    use_effect_with((page.clone(), root.clone()), move |(_, root)| {
        if !is_first_page.replace(false) {
            bring_into_view(root);
        }
    });

    let loaded = use_state(|| None);
    let setter = loaded.setter();
    let catalog = loaded.as_ref().cloned().and_then(Result::ok);
    let is_loaded = catalog.is_some();
    use_latest((), move |client, ()| async move {
        if !is_loaded {
            setter.set(Some(BuiltInLessons::load(&client).await.map(Rc::new)));
        }
    });
    let view = catalog.map(|catalog| View { state: Rc::new((*state).clone()), catalog, host: host.clone(), dispatch });
    let unknown = view.as_ref().and_then(View::unknown_lesson).filter(|_| state.mode() != Mode::Index);
    use_effect_with((unknown.clone(), host.report.clone()), |(unknown, report)| {
        unknown.iter().for_each(|problem| report.emit(Report::Problems(vec![problem.clone()])));
    });
    let is_played = state.mode() == Mode::Play || (state.mode() == Mode::Edit && host.options.hides_tools);
    let has_no_steps = view.is_some() && !is_played;
    use_effect_with((has_no_steps, host.report.clone()), |(has_no_steps, report)| {
        if *has_no_steps {
            report.emit(Report::Step { step: 0, steps: 0 });
            report.emit(Report::Result(Vec::new()));
        }
    });
    let key = format!("{page:?}");
    let content = match (view, state.mode()) {
        (None, _) => match &*loaded {
            Some(Err(failure)) => problem_list(&failure.errors),
            _ => html! { <p class="sf-lesson-wait" role="status">{ "Starting the engine…" }</p> },
        },
        (Some(_), _) if unknown.is_some() && host.options.hides_tools => problem_list(unknown.as_slice()),
        (Some(view), mode) if mode == Mode::Index || unknown.is_some() => {
            html! { <>{ problem_list(unknown.as_slice()) }<index::Index ..view /></> }
        }
        (Some(view), Mode::Edit) if host.options.hides_tools => html! { <rehearsal::Rehearsal ..view /> },
        (Some(view), Mode::Edit) => html! { <edit::Edit ..view /> },
        (Some(view), Mode::Print) => html! { <print::Print ..view /> },
        (Some(view), _) => html! { <play::Play {key} ..view /> },
    };
    html! { <div ref={root} class="sf-lessons" tabindex="-1">{ content }</div> }
}

fn bring_into_view(node: &NodeRef) {
    if let Some(element) = node.cast::<web_sys::HtmlElement>() {
        let without_scrolling = web_sys::FocusOptions::new();
        without_scrolling.set_prevent_scroll(true);
        // An element that cannot take the focus leaves it where it was.
        let _ = element.focus_with_options(&without_scrolling);
        element.scroll_into_view();
    }
}

fn problem_list(problems: &[Problem]) -> Html {
    html! {
        if !problems.is_empty() {
            <div class="sf-lesson-problems" role="alert">
                for Problem { message, line, .. } in problems {
                    <p>{ line.map(|line| format!("Line {line}: ")) }{ message }</p>
                }
            </div>
        }
    }
}
