//! Opens the files that are dropped on the workspace or picked for it.

use stepfold_base::text::has_control_codes;
use stepfold_protocol::trace::FileKind;
use stepfold_protocol::{Failure, Source};
use wasm_bindgen::prelude::wasm_bindgen;
use web_sys::File;
use yew::platform::spawn_local;
use yew::prelude::*;

use super::Parts;
use super::script::{Input, Script};
use super::state::Action;
use crate::browser::read_text;
use crate::documents::{Origin, js};
use crate::engine::Client;
use crate::host::Host;
use crate::reduce::upload;

#[wasm_bindgen(raw_module = "../js/trace.js")]
extern "C" {
    #[wasm_bindgen(js_name = openInTrace)]
    fn open_on_site(files: Vec<File>) -> bool;

    #[wasm_bindgen(js_name = keepForModel)]
    fn keep_for_model(file: &File);
}

/// A longer program stays in the engine, and opens as a model.
const LONGEST_EDITED: f64 = (16 << 20) as f64;
/// A file's first bytes tell whether it is text.
const PROBED: f64 = 4096.0;

pub fn is_program(file: &File) -> bool {
    FileKind::of(&file.name()) == FileKind::Program
}

/// A program opens as another document, with the files that came with it. Other files go to the open one.
pub fn opener(client: Client, parts: &Parts) -> Callback<Vec<File>> {
    let parts = parts.clone();
    Callback::from(move |files: Vec<File>| {
        let client = client.clone();
        let parts = parts.clone();
        spawn_local(async move {
            let are_two = files.iter().filter(|file| is_program(file)).count() > 1;
            let outcome = match files.iter().find(|file| is_program(file)) {
                None if files.is_empty() => return,
                None => add_data(&client, &parts, &files).await,
                Some(program)
                    if parts.is_on_site
                        && (are_two || text_of(program).await == Ok(None))
                        && open_on_site(files.clone()) =>
                {
                    Ok(())
                }
                Some(program) => read_program(&client, &parts.host.session("file"), &files, Script::default())
                    .await
                    .map(|script| parts.host.load(&script, Origin::File(program.name()))),
            };
            parts.dispatch.emit(Action::Notice(outcome.err()));
        });
    })
}

async fn add_data(
    client: &Client,
    Parts { state, opened, host, dispatch, .. }: &Parts,
    files: &[File],
) -> Result<(), String> {
    let takes_files = opened.program.is_some() || state.script.file.is_some();
    for file in files {
        let name = file.name();
        let is_weights = FileKind::of(&name) == FileKind::Weights;
        match &opened.inputs[..] {
            inputs if takes_files => {
                let only = inputs.first().filter(|_| inputs.len() == 1 && !is_weights).map(|input| input.name.clone());
                dispatch.emit(Action::Attach(hand_over(client, &host.session("file"), file).await?, only));
            }
            _ if is_weights => return Err(format!("{name} holds a model's weights. Now drop the model itself.")),
            [input] => dispatch.emit(Action::Input(input.name.clone(), read_input(client, host, file).await?)),
            [] => {
                return Err(format!(
                    "{name} holds data. Use a name that the code does not define, and drop it on that name's field."
                ));
            }
            _ => return Err(format!("{name} holds data, not a program. Drop it on the input that it should fill.")),
        }
    }
    Ok(())
}

/// Remembers any weights among the files, in case their model comes next.
pub fn noted(files: Vec<File>) -> Vec<File> {
    files.iter().filter(|file| FileKind::of(&file.name()) == FileKind::Weights).for_each(keep_for_model);
    files
}

/// `None` for a model.
async fn text_of(file: &File) -> Result<Option<String>, String> {
    let start = file.slice_with_f64_and_f64(0.0, PROBED).unwrap_or_else(|_| file.clone().into());
    if file.size() > LONGEST_EDITED || has_control_codes(&read_text(&start).await?) {
        return Ok(None);
    }
    Ok(Some(read_text(file).await?).filter(|text| !has_control_codes(text)))
}

/// `script` with the first program among the files, and the others beside it. The engine keeps them under `owner`.
pub async fn read_program(client: &Client, owner: &str, files: &[File], mut script: Script) -> Result<Script, String> {
    let program = files.iter().position(is_program);
    for (at, file) in files.iter().enumerate() {
        if Some(at) != program {
            script.attach(hand_over(client, owner, file).await?, None);
        } else if let Some(text) = text_of(file).await? {
            script.code = Script::of(&text).code;
        } else {
            script.file = Some(hand_over(client, owner, file).await?);
        }
    }
    Ok(script)
}

pub async fn read_input(client: &Client, host: &Host, file: &File) -> Result<Input, String> {
    Ok(Input { file: Some(hand_over(client, &host.session("file"), file).await?), ..Input::default() })
}

pub async fn hand_over(client: &Client, owner: &str, file: &File) -> Result<Source, String> {
    let id = upload(client, owner, file).await.map_err(first_message)?;
    // A document that is opened from a file is stored before its workspace has reported it.
    js::hold_file(client.engine(), &id);
    Ok(Source { blob: Some(id), name: Some(file.name()), ..Source::default() })
}

pub fn first_message(failure: Failure) -> String {
    failure.errors.into_iter().next().map(|problem| problem.message).unwrap_or_default()
}
