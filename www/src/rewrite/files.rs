//! Opens the files that the user drops or picks.

use base64::Engine as _;
use stepfold_base::limits::MAX_TEXT_BYTES;
use stepfold_base::text::has_control_codes;
use stepfold_protocol::Source;
use stepfold_protocol::rewriting::SetSource;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{DataTransfer, File};
use yew::platform::spawn_local;
use yew::prelude::*;

use super::state::{Action, Edit};
use crate::browser::{is_tensor_file, read_bytes, read_text};
use crate::engine::Client;

pub const RULES_SUFFIX: &str = ".rules";

#[wasm_bindgen(raw_module = "../js/folders.js")]
extern "C" {
    #[wasm_bindgen(js_name = droppedWithin)]
    fn dropped_within(transfer: &DataTransfer, suffix: &str) -> js_sys::Promise;
}

pub fn open_dropped(event: &DragEvent, engine: &Client, dispatch: &Callback<Action>) {
    // Dragged text is left to the field under it.
    let has_files = |transfer: &DataTransfer| transfer.files().is_some_and(|files| files.length() > 0);
    let Some(transfer) = event.data_transfer().filter(has_files) else { return };
    event.prevent_default();
    let (listing, dispatch) = (JsFuture::from(dropped_within(&transfer, RULES_SUFFIX)), dispatch.clone());
    let engine = engine.clone();
    spawn_local(async move {
        let files = listing.await.map(|files| js_sys::Array::from(&files)).unwrap_or_default();
        open(files.iter().map(JsCast::unchecked_into).collect(), &engine, &dispatch);
    });
}

pub fn open(files: Vec<File>, engine: &Client, dispatch: &Callback<Action>) {
    let (engine, dispatch) = (engine.clone(), dispatch.clone());
    spawn_local(async move {
        let actions = read_all(files, &engine).await.and_then(actions_for);
        for action in actions.unwrap_or_else(|problem| vec![Action::Notice(Some(problem))]) {
            dispatch.emit(action);
        }
    });
}

enum Content {
    Text(String),
    Bytes(Vec<u8>),
    /// A model that the engine holds.
    Model(Source),
}

fn suits_editor(name: &str, text: &str) -> bool {
    name.ends_with(RULES_SUFFIX) || (!has_control_codes(text) && !name.ends_with(".html"))
}

/// A small model in one file is kept with the document. Any other goes to the engine, and lasts as long as the page.
async fn take_model(files: &mut Vec<File>, engine: &Client) -> Result<Option<Source>, String> {
    const LARGEST_KEPT: f64 = (4 << 20) as f64;
    let is_model = |file: &&File| [".onnx", ".tflite"].iter().any(|end| file.name().to_lowercase().ends_with(end));
    let [model] = Vec::from_iter(files.iter().filter(is_model))[..] else { return Ok(None) };
    let is_other = |file: &File| file.name().ends_with(RULES_SUFFIX) || is_tensor_file(&file.name());
    let weights = Vec::from_iter(files.iter().filter(|&file| file != model && !is_other(file)));
    if weights.is_empty() && model.size() <= LARGEST_KEPT {
        return Ok(None);
    }
    let upload = async |file: &File| {
        // A stored document outlives the engine, so the id must never come to mean another file.
        let id = format!("models/{} {} {}", file.name(), file.size(), file.last_modified());
        let failure = engine.put_blob(&id, file).await.err();
        let source = Source { name: Some(file.name()), ..Source::blob(id) };
        failure
            .map_or(Ok(source), |failure| Err(failure.errors.into_iter().map(|each| each.message).collect::<String>()))
    };
    let mut source = upload(model).await?;
    for file in weights {
        source.beside.push(upload(file).await?);
    }
    files.retain(is_other);
    Ok(Some(source))
}

async fn read_all(mut files: Vec<File>, engine: &Client) -> Result<Vec<(String, Content)>, String> {
    let model = take_model(&mut files, engine).await?;
    let mut read = Vec::from_iter(model.map(|model| (model.name.clone().unwrap_or_default(), Content::Model(model))));
    for file in files {
        if file.size() > MAX_TEXT_BYTES as f64 {
            return Err(format!("{} is larger than the limit of {} MiB.", file.name(), MAX_TEXT_BYTES >> 20));
        }
        let text = read_text(&file).await?;
        let content = if suits_editor(&file.name(), &text) {
            Content::Text(text)
        } else {
            Content::Bytes(read_bytes(&file).await?)
        };
        read.push((file.name(), content));
    }
    Ok(read)
}

/// Rule files are remembered, and one on its own is used at once. Any other file is the program.
fn actions_for(files: Vec<(String, Content)>) -> Result<Vec<Action>, String> {
    let (rules, mut programs): (Vec<_>, Vec<_>) = files.into_iter().partition(|(name, _)| name.ends_with(RULES_SUFFIX));
    if let Some((name, _)) = programs.iter().find(|(name, _)| is_tensor_file(name)) {
        return Err(format!("{name} holds data, not a program. Drop it on the input that it should fill."));
    }
    if programs.len() > 1 {
        return Err(format!("Open one program at a time. The name of a rule file must end in {RULES_SUFFIX}."));
    }
    let as_set = |(name, content)| match content {
        Content::Text(text) => Some(SetSource { name, text: Some(text) }),
        Content::Bytes(_) | Content::Model(_) => None,
    };
    let sets: Vec<SetSource> = rules.into_iter().filter_map(as_set).collect();
    let mut actions = vec![Action::Notice(None)];
    let name = programs.first().map(|(name, _)| name).or(sets.first().map(|set| &set.name)).cloned();
    let mut edits = Vec::new();
    match &sets[..] {
        [] if programs.is_empty() => return Err(format!("The folder holds no {RULES_SUFFIX} files.")),
        [] => {}
        [set] => edits.push(Edit::Set(set.clone())),
        many => {
            let notice = format!("This browser now remembers {} rule files. Choose one under Add rules.", many.len());
            actions.push(Action::Notice(Some(notice)));
        }
    }
    actions.push(Action::Remember(sets));
    edits.extend(programs.pop().map(|(name, content)| program_edit(name, content)));
    actions.push(Action::OpenFiles(name.unwrap_or_default(), edits));
    Ok(actions)
}

fn program_edit(name: String, content: Content) -> Edit {
    match content {
        Content::Text(text) => Edit::Program(text),
        Content::Model(source) => Edit::File(source),
        Content::Bytes(bytes) => {
            let base64 = Some(base64::engine::general_purpose::STANDARD.encode(bytes));
            Edit::File(Source { base64, name: Some(name), ..Source::default() })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::state::State;
    use super::*;

    fn opened(files: &[(&str, &str)]) -> State {
        let mut state = State::default();
        let files = files.iter().map(|&(name, text)| (name.to_owned(), Content::Text(text.to_owned()))).collect();
        actions_for(files).unwrap().into_iter().for_each(|action| state.apply(action));
        state
    }

    #[test]
    fn one_rule_file_is_used_and_several_are_only_remembered() {
        let one = opened(&[("Wasm.rules", "a"), ("f.dump", "f\n")]);
        assert_eq!((one.document.sets.len(), one.document.program.as_str()), (1, "f\n"));
        let two = opened(&[("Wasm.rules", "a"), ("ARM64.rules", "b")]);
        assert_eq!((two.document.sets.len(), two.library.len()), (0, 2));
    }

    #[test]
    fn a_binary_file_stays_out_of_the_editor() {
        assert!(!suits_editor("graph.pb", "\n\x05\x12x"));
        assert!(suits_editor("graph.pbtxt", "node {\n}"));
    }
}
