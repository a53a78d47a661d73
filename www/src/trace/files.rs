//! Opens a file that is dropped on the workspace or picked for it.

use stepfold_base::text::has_control_codes;
use stepfold_protocol::{Failure, Source};
use web_sys::File;
use yew::platform::spawn_local;
use yew::prelude::*;

use super::Parts;
use super::script::{Input, Script};
use super::state::Action;
use crate::browser::{is_tensor_file, read_text};
use crate::documents::{Origin, js};
use crate::engine::Client;
use crate::host::Host;
use crate::reduce::upload;

/// A longer program stays in the engine, and the editor shows its listing.
const LONGEST_EDITED: f64 = (16 << 20) as f64;

/// A program opens as another document. Data goes to the code's input, if it has just one.
pub fn opener(client: Client, parts: &Parts) -> Callback<Option<File>> {
    let parts = parts.clone();
    Callback::from(move |file: Option<File>| {
        let Some(file) = file else { return };
        let client = client.clone();
        let Parts { opened, host, dispatch, .. } = parts.clone();
        spawn_local(async move {
            let name = file.name();
            let outcome = match &opened.inputs[..] {
                _ if !is_tensor_file(&name) => {
                    read_program(&client, &host, &file).await.map(|script| host.load(&script, Origin::File(name)))
                }
                [input] => read_input(&client, &host, &file)
                    .await
                    .map(|read| dispatch.emit(Action::Input(input.name.clone(), read))),
                [] => Err(format!(
                    "{name} holds data. Use a name that the code does not define, and drop it on that name's field."
                )),
                _ => Err(format!("{name} holds data, not a program. Drop it on the input that it should fill.")),
            };
            dispatch.emit(Action::Notice(outcome.err()));
        });
    })
}

async fn read_program(client: &Client, host: &Host, file: &File) -> Result<Script, String> {
    if file.size() <= LONGEST_EDITED {
        let text = read_text(file).await?;
        if !has_control_codes(&text) {
            return Ok(Script::of(&text));
        }
    }
    Ok(Script { file: Some(hand_over(client, host, file).await?), ..Script::default() })
}

pub async fn read_input(client: &Client, host: &Host, file: &File) -> Result<Input, String> {
    Ok(Input { file: Some(hand_over(client, host, file).await?), ..Input::default() })
}

async fn hand_over(client: &Client, host: &Host, file: &File) -> Result<Source, String> {
    let id = upload(client, &host.session("file"), file).await.map_err(first_message)?;
    // A document that is opened from a file is stored before its workspace has reported it.
    js::hold_file(client.engine(), &id);
    Ok(Source { blob: Some(id), name: Some(file.name()), ..Source::default() })
}

pub fn first_message(failure: Failure) -> String {
    failure.errors.into_iter().next().map(|problem| problem.message).unwrap_or_default()
}
