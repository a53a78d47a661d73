//! The code editor that the workspaces share: CodeMirror, with the engine's problems shown in place.
//!
//! Positions are in UTF-16 units, as the engine gives them.

mod handle;

use serde::Serialize;
use stepfold_protocol::Problem;
use yew::prelude::*;

use handle::{Event, Handle};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Syntax {
    Python,
    /// MLIR, or a one-line expression.
    Tensor,
    Go,
    Rules,
    Lesson,
}

/// A range of the text that gets a CSS class.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mark {
    range: (usize, usize),
    class: &'static str,
    whole_lines: bool,
    title: Option<String>,
}

impl Mark {
    pub fn text(range: (usize, usize), class: &'static str) -> Self {
        Mark { range, class, whole_lines: false, title: None }
    }

    /// Marks every line that the range touches.
    pub fn lines(range: (usize, usize), class: &'static str) -> Self {
        Mark { whole_lines: true, ..Mark::text(range, class) }
    }

    pub fn titled(self, title: impl Into<String>) -> Self {
        Mark { title: Some(title.into()), ..self }
    }
}

/// A symbol in the margin. Screen readers skip the margin, so say the same elsewhere too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Note {
    /// Counted from 1.
    pub line: usize,
    pub class: &'static str,
    pub symbol: String,
    pub title: String,
}

#[derive(Clone, PartialEq, Properties)]
pub struct EditorProps {
    /// The accessible name.
    pub label: AttrValue,
    pub text: AttrValue,
    pub syntax: Syntax,
    /// Whether it is being stepped through. Its lines then always have numbers, and its notes stand after them.
    #[prop_or_default]
    pub is_traced: bool,
    /// Without it the text is read-only.
    #[prop_or_default]
    pub oninput: Option<Callback<String>>,
    /// Underlined in place and listed below. Any makes the editor invalid.
    #[prop_or_default]
    pub problems: Vec<Problem>,
    /// Underlined in place only.
    #[prop_or_default]
    pub warnings: Vec<Problem>,
    /// What the text was understood as. With no problems, it makes the editor valid.
    #[prop_or_default]
    pub understood: Option<AttrValue>,
    #[prop_or_default]
    pub placeholder: Option<AttrValue>,
    #[prop_or_default]
    pub marks: Vec<Mark>,
    #[prop_or_default]
    pub notes: Vec<Note>,
    /// A position to scroll to whenever it changes, unless the user is typing.
    #[prop_or_default]
    pub reveal: Option<usize>,
    /// The user moved the cursor, other than by typing.
    #[prop_or_default]
    pub oncursor: Callback<usize>,
    #[prop_or_default]
    pub onclick: Callback<usize>,
    /// The user clicked the note that was given for this line.
    #[prop_or_default]
    pub onnote: Callback<usize>,
    #[prop_or_default]
    pub class: Classes,
}

/// An id that no other component has, however many workspaces a page holds.
#[hook]
pub fn use_unique_id() -> AttrValue {
    use std::sync::atomic::{AtomicU32, Ordering};
    static COUNT: AtomicU32 = AtomicU32::new(0);
    (*use_memo((), |()| AttrValue::from(format!("sf-{}", COUNT.fetch_add(1, Ordering::Relaxed))))).clone()
}

#[component]
pub fn Editor(props: &EditorProps) -> Html {
    let (parent, feedback_id) = (use_node_ref(), use_unique_id());
    let handle = use_mut_ref(|| None::<Handle>);
    let listener = use_mut_ref(Callback::noop);
    listener.replace(listen(props));

    let (state, feedback) = match &props.understood {
        _ if !props.problems.is_empty() => (Some("invalid"), listed(&props.problems, &props.text)),
        Some(understood) => (Some("valid"), html! { understood }),
        None => (None, Html::default()),
    };
    use_effect_with((props.text.clone(), settings(props, &feedback_id)), {
        let parent = parent.clone();
        move |(text, settings)| {
            let Some(parent) = parent.cast() else { return };
            let forward = move |event| {
                let newest = listener.borrow().clone();
                newest.emit(event);
            };
            handle.borrow_mut().get_or_insert_with(|| Handle::new(&parent, forward)).update(text, settings);
        }
    });
    let frame = classes!(
        "sf-editor-frame",
        props.oninput.is_none().then_some("sf-read-only"),
        state.map(|state| format!("is-{state}"))
    );
    html! {
        <div class={classes!("sf-editor", props.class.clone())}>
            <div ref={parent} class={frame} />
            <div id={feedback_id} class={state.map(|state| format!("{state}-feedback"))} aria-live="polite">{ feedback }</div>
        </div>
    }
}

fn listen(props: &EditorProps) -> Callback<Event> {
    let (oninput, oncursor) = (props.oninput.clone().unwrap_or_default(), props.oncursor.clone());
    let (onclick, onnote) = (props.onclick.clone(), props.onnote.clone());
    Callback::from(move |event| match event {
        Event::Input(text) => oninput.emit(text),
        Event::Cursor(at) => oncursor.emit(at),
        Event::Click(at) => onclick.emit(at),
        Event::Note(line) => onnote.emit(line),
    })
}

/// The `Settings` of www/js/editor/view.js.
fn settings(props: &EditorProps, feedback_id: &str) -> String {
    let underline = |severity: &'static str| {
        move |problem: &Problem| {
            Some(serde_json::json!({ "range": problem.range?, "message": problem.message, "severity": severity }))
        }
    };
    let errors = props.problems.iter().filter_map(underline("error"));
    serde_json::json!({
        "setup": {
            "label": props.label.as_str(),
            "syntax": props.syntax,
            "read_only": props.oninput.is_none(),
            "is_traced": props.is_traced,
            "placeholder": props.placeholder.as_deref(),
            "described_by": feedback_id,
            "invalid": !props.problems.is_empty(),
        },
        "underlines": errors.chain(props.warnings.iter().filter_map(underline("warning"))).collect::<Vec<_>>(),
        "marks": props.marks,
        "notes": props.notes,
        "reveal": props.reveal,
    })
    .to_string()
}

fn listed(problems: &[Problem], text: &str) -> Html {
    let place = |problem: &Problem| match (problem.line, problem.column) {
        (Some(line), Some(column)) if text.contains('\n') => format!("Line {line}, column {column}: "),
        (_, Some(column)) => format!("Column {column}: "),
        _ => String::new(),
    };
    html! { for problem in problems { <div><b>{ place(problem) }</b>{ &problem.message }</div> } }
}
