//! Where rules come from: the editor, files, the built-in sets and the gallery.

use stepfold_base::diagnostic::counted;
use stepfold_base::limits::MAX_TEXT_BYTES;
use stepfold_check::gallery;
use stepfold_ir::go::Target;
use stepfold_rules::BUILT_IN;
use web_sys::File;
use yew::prelude::*;

use super::state::{Action, Document};
use super::{View, margin};
use crate::browser::{picked_files, read_for_editor};
use crate::documents::Origin;
use crate::editor::{Editor, Syntax};
use crate::icon::Icon;
use crate::menu::Menu;
use crate::select::Select;

/// Several files are joined, unless they are for different targets.
async fn read(files: Vec<File>) -> Result<Document, String> {
    let name = files[0].name();
    if files.iter().any(|file| Target::from_file_name(&file.name()) != Target::from_file_name(&name)) {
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
            match read(files).await {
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
    let names: Vec<String> =
        std::iter::once("Any language".to_owned()).chain(Target::ALL.map(|target| format!("Go, {target}"))).collect();
    let at = Target::from_file_name(&state.document.name).map_or(0, |target| target as usize + 1);
    let onchoose = view.dispatch.reform(|at: usize| {
        Action::Rename(format!("{}.rules", at.checked_sub(1).map_or("my", |at| Target::ALL[at].name())))
    });
    let onchange = {
        let view = view.clone();
        move |event: Event| open_files(picked_files(&event), &view)
    };
    let open_set = |name: &'static str, text: &'static str| {
        view.open_example(move || Document { name: name.to_owned(), text: text.to_owned() })
    };
    html! {
        <section class="sf-panel sf-check-form sf-form-part" aria-label={view.host.landmark("Rules to check")}>
            <header>
                <h2>{ "Rules" }</h2>
                <Menu class="btn btn-sm btn-outline-secondary" label={html! { <>{ "Built-in sets" }{ Icon::ChevronDown.view() }</> }}>
                    for set in BUILT_IN {
                        <button type="button" class="dropdown-item" title={set.summary} onclick={open_set(set.name, set.text)}>{ set.name }</button>
                    }
                </Menu>
                <label class="btn btn-sm btn-outline-secondary">
                    { Icon::Upload.view() }{ "Open" }
                    <input type="file" class="visually-hidden" multiple=true aria-label="Open a file of rules" {onchange} />
                </label>
            </header>
            <Editor label="Rules" syntax={Syntax::Rules} text={state.document.text.clone()} {understood} {notes}
                placeholder="(tf.Neg (tf.Neg x)) => x" oninput={view.dispatch.reform(Action::Type)}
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
