//! Where rules come from: the editor, files, the built-in sets and the gallery.

use super::state::gallery;
use stepfold_base::diagnostic::counted;
use stepfold_base::limits::MAX_TEXT_BYTES;
use stepfold_protocol::rewriting::{BuiltInSet, IdentifyTargets, ListSets};
use web_sys::File;
use yew::prelude::*;

use super::state::{Action, Document};
use super::{View, margin};
use crate::browser::{picked_files, read_for_editor};
use crate::documents::Origin;
use crate::editor::{Editor, Syntax};
use crate::engine::{Client, use_call};
use crate::icon::Icon;
use crate::menu::Menu;
use crate::select::Select;

/// Several files are joined, unless they are for different targets.
async fn read(files: Vec<File>, client: &Client) -> Result<Document, String> {
    let name = files[0].name();
    let request = IdentifyTargets { files: files.iter().map(File::name).collect() };
    let targets = client.call(request).await.map_err(|failure| failure.errors[0].message.clone())?.of_file;
    if files.iter().any(|file| targets.get(&file.name()) != targets.get(&name)) {
        return Err("These files are for different targets. Open them one at a time.".to_owned());
    }
    if files.iter().map(|file| file.size()).sum::<f64>() > MAX_TEXT_BYTES as f64 {
        return Err(format!("That is more than the limit of {} MiB of text.", MAX_TEXT_BYTES >> 20));
    }
    let mut texts = Vec::new();
    for file in &files {
        texts.push(read_for_editor(file, "a file of rules").await?);
    }
    Ok(Document { name, text: texts.join("\n") })
}

pub(super) fn open_files(files: Vec<File>, view: &View) {
    let view = view.clone();
    if !files.is_empty() {
        yew::platform::spawn_local(async move {
            match read(files, &view.client).await {
                Ok(document) => view.host.load(&document, Origin::File(document.name.clone())),
                Err(why) => view.dispatch.emit(Action::Notice(Some(why))),
            }
        });
    }
}

#[component]
pub(super) fn Form(view: &View) -> Html {
    let state = &view.state;
    let listing = state.listing.as_ref().map(|(_, listing)| listing);
    let understood = listing.filter(|listing| !listing.rules.is_empty()).map(|listing| match &*listing.language {
        "tensor" => format!("{} for tensor programs", counted(listing.rules.len(), "rule")),
        target => format!("{} for Go, {target}", counted(listing.rules.len(), "rule")),
    });
    let notes: Vec<_> = state.verdicts.iter().flatten().map(|judged| margin::note(judged)).collect();
    let line_start =
        |line: usize| state.document.text.split_inclusive('\n').take(line - 1).flat_map(str::encode_utf16).count();
    let sets = use_call(Some(ListSets {}));
    let targets = use_call(Some(IdentifyTargets { files: vec![state.document.name.clone()] }));
    let targets = targets.reply.clone().unwrap_or_default();
    let for_go = targets.known.iter().map(|target| format!("Go, {target}"));
    let names: Vec<String> = std::iter::once("Any language".to_owned()).chain(for_go).collect();
    let target = targets.of_file.values().next();
    let at = targets.known.iter().position(|known| Some(known) == target).map_or(0, |at| at + 1);
    let onchoose = view.dispatch.reform(move |at: usize| {
        Action::Rename(format!("{}.rules", at.checked_sub(1).map_or("my", |at| &targets.known[at])))
    });
    let onchange = {
        let view = view.clone();
        move |event: Event| open_files(picked_files(&event), &view)
    };
    let open_set = |set: &BuiltInSet| {
        let document = Document { name: set.name.clone(), text: set.text.clone() };
        view.open_example(move || document.clone())
    };
    html! {
        <section class="sf-panel sf-check-form sf-form-part" aria-label={view.host.landmark("Rules to check")}>
            <header>
                <h2>{ "Rules" }</h2>
                <Menu class="btn btn-sm btn-outline-secondary" label={html! { <>{ "Built-in sets" }{ Icon::ChevronDown.view() }</> }}>
                    for set in sets.reply.iter().flat_map(|reply| &reply.sets) {
                        <button type="button" class="dropdown-item" title={set.summary.clone()} onclick={open_set(set)}>{ &set.name }</button>
                    }
                </Menu>
                <label class="btn btn-sm btn-outline-secondary">
                    { Icon::Upload.view() }{ "Open" }
                    <input type="file" class="visually-hidden" multiple=true aria-label="Open a file of rules" {onchange} />
                </label>
            </header>
            <Editor label="Rules" syntax={Syntax::Rules} text={state.document.text.clone()} {understood} {notes}
                placeholder="x * 2 => x << 1, or (tf.Neg (tf.Neg x)) => x" oninput={view.dispatch.reform(Action::Type)}
                problems={listing.map(|listing| listing.problems.clone()).unwrap_or_default()}
                onnote={view.dispatch.reform(Action::Focus)} reveal={state.focus.map(line_start)} />
            <footer>
                <Select name="Language" class="form-select-sm" {names} at={Some(at)} {onchoose} />
                { view.host.undo_buttons() }
            </footer>
        </section>
    }
}

#[component]
pub(super) fn Gallery(view: &View) -> Html {
    let exhibits = use_memo((), |()| gallery());
    let items = exhibits.iter().map(|exhibit| {
        let (document, is_shown) = (Document::of_exhibit(exhibit, false), view.state.document.shows(exhibit).is_some());
        html! {
            <button type="button" aria-pressed={is_shown.to_string()} onclick={view.open_example(move || document.clone())}>
                <b>{ &exhibit.title }</b><span>{ &exhibit.compiler }</span>
            </button>
        }
    });
    html! {
        <section class="sf-panel sf-gallery sf-form-part" aria-label={view.host.landmark("Gallery")}>
            <h2>{ "Wrong rules that real compilers released" }</h2>
            <div>{ for items }</div>
        </section>
    }
}
