//! The program's editor, with the ways to fill it.

use stepfold_protocol::rewriting::{At, Place, SaveModel};
use yew::prelude::*;

use crate::browser::{download_array, picked_files};
use crate::documents::Origin;
use crate::editor::{Editor, Mark, Note};
use crate::engine::{Client, use_engine};
use crate::icon::Icon;
use crate::rewrite::session::use_step_through;
use crate::rewrite::state::{Action, Edit};
use crate::rewrite::widgets::{button, click_on, icon_button, menu, menu_item, place_at, syntax};
use crate::rewrite::{View, examples, files};
use crate::select::Select;

#[component]
pub(super) fn Program(view: &View) -> Html {
    let (document, report) = (&view.state.document, &view.opened.program);
    let (picker, step_through) = (use_node_ref(), use_step_through(view.is_outdated, &view.dispatch));
    let selected = report.places.iter().find(|place| Some(place.site) == view.state.selected);
    let reductions = || report.places.iter().filter(|place| place.reduction.is_some());

    let (opened, dispatch) = (view.opened.clone(), view.dispatch.clone());
    let oncursor =
        move |at| dispatch.emit(Action::Select(place_at(&opened.program.places, at).map(|place| place.site)));
    let as_written = At { step: 0, ..view.cursor.at.clone() };
    let open = step_through.reform(move |site| (as_written.clone(), site, Vec::new()));
    let onnote = {
        let (opened, open) = (view.opened.clone(), open.clone());
        move |line| {
            let found = opened.program.places.iter().find(|place| place.line == line && place.reduction.is_some());
            found.into_iter().for_each(|place| open.emit(place.site));
        }
    };
    let mut notes: Vec<Note> = reductions().map(note).collect();
    notes.dedup_by_key(|note| note.line);

    let engine = use_engine();
    let save = model_saver(view, engine.clone());
    let dispatch = view.dispatch.clone();
    let onpick = move |event: Event| files::open(picked_files(&event), &engine, &dispatch);
    let pick = click_on(&picker);
    let text =
        if document.file.is_some() { report.printed.clone().unwrap_or_default() } else { document.program.clone() };
    html! {
        <section class="sf-program">
            <header>
                <h2>{ "Program" }</h2>
                { examples_menu(view) }
                { icon_button(Icon::Upload, "Open files", pick) }
                <input ref={picker} type="file" multiple=true hidden=true aria-label="Program or rule files" onchange={onpick} />
            </header>
            if let Some(file) = &document.file {
                <div class="sf-row">
                    <code class="sf-grow">{ file.name.clone() }</code>
                    if report.is_onnx {
                        <fieldset disabled={view.is_outdated}>{ button("Save as .onnx", save) }</fieldset>
                    } else {
                        { button("Edit as text", view.on(Action::Edit(Edit::Program(text.clone())))) }
                    }
                </div>
            }
            { pass_choice(view) }
            { fetch_choice(view) }
            <Editor label="Program" {text} syntax={syntax(report.is_go)} {notes} {onnote} {oncursor}
                placeholder="Paste MLIR, a GraphDef or Go SSA, or type argmax(softmax(x))"
                oninput={document.file.is_none().then(|| view.dispatch.reform(|text| Action::Edit(Edit::Program(text))))}
                problems={report.problems.clone()} warnings={report.warnings.clone()}
                understood={(!report.understood.is_empty()).then(|| report.understood.clone())}
                marks={Vec::from_iter(selected.map(|place| Mark::text(place.range, "sf-text-selected")))}
                reveal={selected.map(|place| place.range.0)} />
            if !report.is_go || document.gradient {
                <label class="form-check form-switch">
                    <input class="form-check-input" type="checkbox" role="switch" checked={document.gradient}
                        onchange={view.on(Action::Edit(Edit::Gradient(!document.gradient)))} />
                    { "Show its gradient" }
                </label>
            }
            for sentence in &report.gradients { <p class="sf-aside">{ sentence }</p> }
        </section>
    }
}

/// Downloads the model as it is after the last step.
fn model_saver(view: &View, engine: Client) -> Callback<MouseEvent> {
    let name = view.state.document.file.as_ref().and_then(|file| file.name.as_deref()).unwrap_or("model");
    let name = format!("{}-rewritten.onnx", name.trim_end_matches(".onnx"));
    let session = view.cursor.at.session.clone();
    let request = SaveModel { to: format!("{session}/saved"), session };
    let dispatch = view.dispatch.clone();
    Callback::from(move |_| {
        let (engine, request, name, dispatch) = (engine.clone(), request.clone(), name.clone(), dispatch.clone());
        yew::platform::spawn_local(async move {
            let saving = async { engine.call(request.clone()).await.and(engine.take_blob(&request.to).await) };
            match saving.await {
                Ok(bytes) => download_array(&name, "application/octet-stream", &bytes),
                Err(failure) => dispatch.emit(Action::Notice(failure.errors.first().map(|each| each.message.clone()))),
            }
        });
    })
}

fn note(place: &Place) -> Note {
    let title = format!("Step through {} in Reduce", place.reduction.as_deref().unwrap_or_default());
    Note { line: place.line, class: "sf-note-reduction", symbol: "Σ".to_owned(), title }
}

fn examples_menu(view: &View) -> Html {
    let load = |example: &'static examples::Example| {
        let host = view.host.clone();
        Callback::from(move |_| host.load(&example.document(), Origin::Example))
    };
    html! {
        { menu("Examples", html! { <>
            for (heading, group) in examples::GROUPS {
                <h3 class="dropdown-header">{ *heading }</h3>
                for example in *group {
                    { menu_item(example.title, "", load(example)) }
                }
            }
        </> }) }
    }
}

fn pass_choice(view: &View) -> Html {
    let report = &view.opened.program;
    let (names, at) = (report.passes.clone(), report.passes.iter().position(|pass| report.pass.as_ref() == Some(pass)));
    let onchoose = view.dispatch.reform(move |at: usize| Action::Edit(Edit::Pass(names[at].clone())));
    html! {
        if !report.passes.is_empty() {
            <label class="sf-row">
                { "After pass" }
                <Select class="form-select-sm sf-grow" names={report.passes.clone()} {at} {onchoose} />
            </label>
        }
    }
}

fn fetch_choice(view: &View) -> Html {
    let (fetch, fetchable) = (&view.state.document.fetch, &view.opened.program.fetchable);
    let toggled = |name: &String| {
        let others = fetch.iter().filter(|other| *other != name);
        view.on(Action::Edit(Edit::Fetch(others.chain((!fetch.contains(name)).then_some(name)).cloned().collect())))
    };
    html! {
        if !fetchable.is_empty() || !fetch.is_empty() {
            <div class="sf-row">
                { menu("Fetch", html! { <>
                    for name in fetchable.iter().filter(|name| !fetch.contains(name)) {
                        { menu_item(name, "", toggled(name)) }
                    }
                </> }) }
                if fetch.is_empty() { <span class="sf-aside">{ "Every node that nothing reads" }</span> }
                for name in fetch {
                    <span class="sf-tag">{ name }{ icon_button(Icon::Close, format!("Do not fetch {name}"), toggled(name)) }</span>
                }
            </div>
        }
    }
}
