//! One input: typed, or filled from a tensor file.

use std::cell::Cell;
use std::rc::Rc;

use stepfold_protocol::rewriting::{InputFile, ReadInputFile};
use stepfold_protocol::{Failure, Source};
use web_sys::File;
use yew::platform::spawn_local;
use yew::prelude::*;

use crate::browser::{dropped_files, picked_files};
use crate::engine::{Client, use_engine};
use crate::field::Field;
use crate::icon::Icon;
use crate::reduce::upload;
use crate::rewrite::View;
use crate::rewrite::files::RULES_SUFFIX;
use crate::rewrite::state::{Action, Edit};
use crate::rewrite::widgets::{click_on, icon_button};
use crate::select::Select;

/// Longer text would make the page slow to draw.
const LONGEST_SHOWN: usize = 1 << 17;

#[derive(PartialEq, Properties)]
pub(super) struct InputFieldProps {
    pub view: View,
    pub at: usize,
}

/// The last file that the field was given. It stays at hand, so that another of its arrays can be chosen.
struct Given {
    file: File,
    reading: Result<InputFile, Failure>,
    /// The field's text afterwards. Once that changes, the file has no more to do with the field.
    text: String,
}

#[component]
pub(super) fn InputField(&InputFieldProps { ref view, at }: &InputFieldProps) -> Html {
    let (client, picker) = (use_engine(), use_node_ref());
    let given = use_state(|| None::<Given>);
    // Goes up with each keystroke and each file, so that a slow file cannot overwrite what came after it.
    let edition = use_memo((), |()| Cell::new(0u32));
    let input = &view.opened.inputs[at];
    let text = view.state.document.inputs.get(&input.key).map_or("", String::as_str);

    let open = Callback::from({
        let (view, key, given, edition) = (view.clone(), input.key.clone(), given.setter(), Rc::clone(&edition));
        move |(file, array): (File, Option<usize>)| {
            let (client, view, key, given) = (client.clone(), view.clone(), key.clone(), given.clone());
            edition.update(|number| number.wrapping_add(1));
            let (opened_at, edition) = (edition.get(), Rc::clone(&edition));
            spawn_local(async move {
                let reading = read(&client, &view, &key, &file, array).await;
                if edition.get() != opened_at {
                    return;
                }
                let filled = reading.as_ref().ok().and_then(|reading| reading.text.clone().ok());
                let text = filled.clone().or_else(|| view.state.document.inputs.get(&key).cloned()).unwrap_or_default();
                given.set(Some(Given { file, reading, text }));
                filled
                    .into_iter()
                    .for_each(|text| view.dispatch.emit(Action::Edit(Edit::Inputs(vec![(key.clone(), text)]))));
            });
        }
    });
    let ondrop = open.filter_reform(|event: DragEvent| {
        // Rule files and folders are the workspace's, wherever they land.
        let file =
            dropped_files(&event).pop().filter(|file| file.size() > 0.0 && !file.name().ends_with(RULES_SUFFIX))?;
        event.stop_propagation();
        Some((file, None))
    });
    let onpick = open.filter_reform(|event: Event| Some((picked_files(&event).pop()?, None)));
    let oninput = view.dispatch.reform({
        let key = input.key.clone();
        move |text| {
            edition.update(|number| number.wrapping_add(1));
            Action::Edit(Edit::Inputs(vec![(key.clone(), text)]))
        }
    });

    let (value, placeholder) = match text.len() {
        ..=LONGEST_SHOWN => (text.to_owned(), input.expected.clone()),
        _ => (String::new(), "Too many values to show".to_owned()),
    };
    // Always a text area, since a one-line field would join the rows of a pasted table.
    let rows = value.lines().map(|line| line.len() as u32 / 32 + 1).sum::<u32>().clamp(1, 4);
    html! {
        <div class="sf-input" ondrop={move |event| { ondrop.emit(event); }}>
            <Field id={view.host.id(&format!("input-{at}"))} label={input.name.clone()} {value} {oninput} {rows} {placeholder}
                problems={input.problems.clone()} understood={input.understood.clone()} notes={input.notes.clone()} />
            if !view.opened.program.is_go {
                { icon_button(Icon::Upload, format!("Open a file as {}", input.name), click_on(&picker)) }
                <input ref={picker} type="file" hidden=true aria-label={format!("File for {}", input.name)}
                    onchange={move |event| { onpick.emit(event); }} />
            }
            { given.as_ref().filter(|given| given.text == text).map(|given| remarks(given, &input.name, &open)) }
        </div>
    }
}

async fn read(
    client: &Client,
    view: &View,
    key: &str,
    file: &File,
    array: Option<usize>,
) -> Result<InputFile, Failure> {
    let blob = upload(client, &view.host.session("file"), file).await?;
    let source = Source { blob: Some(blob.clone()), name: Some(file.name()), ..Source::default() };
    let of = view.state.document.request(&view.cursor.at.session);
    let request = ReadInputFile { of, input: key.to_owned(), file: source, array };
    let reading = client.call(request).await;
    client.close(&blob);
    reading
}

/// The choice among a file's arrays, what the reader skipped, and why the file was not taken if it was not.
fn remarks(given: &Given, name: &str, open: &Callback<(File, Option<usize>)>) -> Html {
    let file = given.file.clone();
    let refusal = given.reading.as_ref().map_or_else(Some, |reading| reading.text.as_ref().err());
    html! {
        <div class="sf-input-file">
            if let Ok(reading) = &given.reading {
                if reading.arrays.len() > 1 {
                    <label class="sf-aside">
                        { format!("One of {} in {}", reading.arrays.len(), file.name()) }
                        <Select class="form-select-sm" name={format!("Array for {name}")} names={reading.arrays.clone()}
                            at={reading.chosen} onchoose={open.reform(move |at| (file.clone(), Some(at)))} />
                    </label>
                }
                for note in &reading.notes { <p class="sf-aside">{ note }</p> }
            }
            if let Some(problem) = refusal.and_then(|refusal| refusal.errors.first()) {
                <p class="sf-caution" role="alert">
                    { given.file.name() }{ problem.line.map(|line| format!(", line {line}")) }{ ": " }{ &problem.message }
                </p>
            }
        </div>
    }
}
