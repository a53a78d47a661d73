//! Opens the files that the user drops or picks.

use base64::Engine as _;
use stepfold::api::Source;
use stepfold::api::rewriting::SetSource;
use stepfold::limits::MAX_TEXT_BYTES;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{DataTransfer, File};
use yew::platform::spawn_local;
use yew::prelude::*;

use super::state::{Action, Edit};
use crate::browser::read_bytes;

pub const RULES_SUFFIX: &str = ".rules";

#[wasm_bindgen(raw_module = "../js/folders.js")]
extern "C" {
    #[wasm_bindgen(js_name = droppedWithin)]
    fn dropped_within(transfer: &DataTransfer, suffix: &str) -> js_sys::Promise;
}

pub fn open_dropped(event: &DragEvent, dispatch: &Callback<Action>) {
    // Dragged text is left to the field under it.
    let has_files = |transfer: &DataTransfer| transfer.files().is_some_and(|files| files.length() > 0);
    let Some(transfer) = event.data_transfer().filter(has_files) else { return };
    event.prevent_default();
    let (listing, dispatch) = (JsFuture::from(dropped_within(&transfer, RULES_SUFFIX)), dispatch.clone());
    spawn_local(async move {
        let files = listing.await.map(|files| js_sys::Array::from(&files)).unwrap_or_default();
        open(files.iter().map(JsCast::unchecked_into).collect(), &dispatch);
    });
}

pub fn open(files: Vec<File>, dispatch: &Callback<Action>) {
    let dispatch = dispatch.clone();
    spawn_local(async move {
        let actions = read_all(files).await.and_then(actions_for);
        for action in actions.unwrap_or_else(|problem| vec![Action::Notice(Some(problem))]) {
            dispatch.emit(action);
        }
    });
}

async fn read_all(files: Vec<File>) -> Result<Vec<(String, Vec<u8>)>, String> {
    let mut read = Vec::new();
    for file in files {
        if file.size() > MAX_TEXT_BYTES as f64 {
            return Err(format!("{} is larger than the limit of {} MiB.", file.name(), MAX_TEXT_BYTES >> 20));
        }
        read.push((file.name(), read_bytes(&file).await?));
    }
    Ok(read)
}

/// Rule files are remembered, and one on its own is used at once. Any other file is the program.
fn actions_for(files: Vec<(String, Vec<u8>)>) -> Result<Vec<Action>, String> {
    let (rules, mut programs): (Vec<_>, Vec<_>) = files.into_iter().partition(|(name, _)| name.ends_with(RULES_SUFFIX));
    if programs.len() > 1 {
        return Err(format!("Open one program at a time. The name of a rule file must end in {RULES_SUFFIX}."));
    }
    let as_set = |(name, bytes): (String, Vec<u8>)| SetSource {
        name,
        text: Some(String::from_utf8_lossy(&bytes).replace("\r\n", "\n")),
    };
    let sets: Vec<SetSource> = rules.into_iter().map(as_set).collect();
    let mut actions = vec![Action::SetAside, Action::Notice(None)];
    match &sets[..] {
        [] if programs.is_empty() => return Err(format!("The folder holds no {RULES_SUFFIX} files.")),
        [] => {}
        [set] => actions.push(Action::Edit(Edit::Set(set.clone()))),
        many => {
            let notice = format!("This browser now remembers {} rule files. Choose one under Add rules.", many.len());
            actions.push(Action::Notice(Some(notice)));
        }
    }
    actions.push(Action::Remember(sets));
    actions.extend(programs.pop().map(|(name, bytes)| Action::Edit(program_edit(name, &bytes))));
    Ok(actions)
}

fn program_edit(name: String, bytes: &[u8]) -> Edit {
    let is_plain = |text: &&str| !text.contains(|each: char| each.is_control() && !each.is_whitespace());
    match std::str::from_utf8(bytes).ok().filter(is_plain) {
        Some(text) if !name.ends_with(".html") => Edit::Program(text.replace("\r\n", "\n")),
        _ => {
            let base64 = Some(base64::engine::general_purpose::STANDARD.encode(bytes));
            Edit::File(Source { base64, name: Some(name), ..Source::default() })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::state::State;
    use super::*;

    fn opened(files: &[(&str, &[u8])]) -> State {
        let mut state = State::default();
        let files = files.iter().map(|&(name, bytes)| (name.to_owned(), bytes.to_vec())).collect();
        actions_for(files).unwrap().into_iter().for_each(|action| state.apply(action));
        state
    }

    #[test]
    fn one_rule_file_is_used_and_several_are_only_remembered() {
        let one = opened(&[("Wasm.rules", b"a"), ("f.dump", b"f\r\n")]);
        assert_eq!((one.document.sets.len(), one.document.program.as_str()), (1, "f\n"));
        let two = opened(&[("Wasm.rules", b"a"), ("ARM64.rules", b"b")]);
        assert_eq!((two.document.sets.len(), two.library.len()), (0, 2));
    }

    #[test]
    fn a_binary_file_stays_out_of_the_editor() {
        assert!(opened(&[("graph.pb", b"\n\x05\x12x")]).document.file.is_some());
    }
}
