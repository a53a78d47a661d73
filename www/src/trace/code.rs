//! The code with its lit line and its margin of shapes, and what belongs under it.

use std::collections::BTreeMap;

use serde_json::json;
use stepfold_protocol::trace::{Clash, Frame, GetProgram, LineShape};
use web_sys::File;
use yew::platform::spawn_local;
use yew::prelude::*;

use super::state::Action;
use super::{Parts, examples, explanation, files, grid, inputs, session_of};
use crate::browser::picked_files;
use crate::documents::Origin;
use crate::editor::{Editor, Mark, Note, Syntax};
use crate::engine::{Client, use_engine};
use crate::icon::Icon;
use crate::menu::Menu;
use crate::select::Select;
use crate::shell::Route;

const LIBRARIES: [&str; 2] = ["NumPy", "PyTorch"];

#[derive(PartialEq, Properties)]
pub struct CodePanelProps {
    pub parts: Parts,
    pub tools: Option<Html>,
    pub open_files: Callback<Vec<File>>,
}

#[component]
pub fn CodePanel(CodePanelProps { parts, tools, open_files }: &CodePanelProps) -> Html {
    let client = use_engine();
    let Parts { state, opened, host, dispatch, .. } = parts;
    let text = AttrValue::from(match &state.script.file {
        Some(_) => opened.text.clone().unwrap_or_default(),
        None => state.script.code.clone(),
    });
    let is_editable = state.script.file.is_none() && !host.options.hides_form;
    let frame = parts.frame.as_deref().filter(|_| !opened.is_stale);
    let line_start = frame.and_then(|frame| start_of_line(&text, frame.line?));
    let lit_line = line_start.map(|start| Mark::lines((start, start), "sf-lit-line"));
    let lit_op = frame.and_then(|frame| Some(Mark::text(frame.range?, "sf-lit-op")));
    let shapes = frame.iter().flat_map(|frame| &frame.shapes);
    let notes = Vec::from_iter(shapes.filter(|shape| shape.has_run || !host.is_answer_hidden).map(note));
    let go_to = dispatch.reform({
        let text = text.clone();
        move |at| Action::GoToLine(1 + text.encode_utf16().take(at).filter(|&unit| unit == u16::from(b'\n')).count())
    });
    let is_python = opened.library.is_empty() || LIBRARIES.contains(&opened.library.as_str());
    let has_field =
        |problem| !host.options.hides_form && opened.inputs.iter().any(|input| input.problems.contains(problem));
    let problems = Vec::from_iter(parts.problems.iter().filter(|problem| !has_field(problem)).cloned());
    html! {
        <div class="sf-panel sf-trace-side">
            <div class="sf-trace-code">
                <header class="sf-form-part">
                    <h2>{ "Code" }</h2>
                    { library(parts) }
                    if opened.program.is_some() && tools.is_none() && (parts.is_on_site || crate::whole().is_some()) {
                        <button type="button" class="btn btn-sm btn-outline-secondary sf-tool-part" title="See its layers, folded by module"
                            onclick={parts.on(Action::ShowOverview(true))}>{ "Overview" }</button>
                    }
                    <div class="sf-trace-tools">
                        { host.undo_buttons() }
                        { tools.clone().unwrap_or_else(|| usual_tools(parts, open_files, client)) }
                    </div>
                </header>
                { notice(parts) }
                if let Some(file) = state.script.file.as_ref().filter(|_| !parts.is_model()) {
                    <div class="sf-trace-file sf-form-part">
                        <code>{ file.name.clone() }</code>
                        <button type="button" class="btn btn-sm sf-tool" onclick={parts.on(Action::Code(text.to_string()))}>
                            { "Edit as text" }
                        </button>
                    </div>
                }
                <Editor label="Code" {text} syntax={if is_python { Syntax::Python } else { Syntax::Tensor }} is_traced=true
                    placeholder="Paste NumPy or PyTorch, or drop a program or a model file"
                    oninput={is_editable.then(|| dispatch.reform(Action::Code))} {problems} {notes}
                    marks={Vec::from_iter(lit_line.into_iter().chain(lit_op))} reveal={line_start}
                    oncursor={go_to.clone()} onclick={go_to} onnote={dispatch.reform(Action::GoToLine)} />
                { opened.clash.as_ref().map(clash) }
            </div>
            <div class="sf-trace-under">
                { explanation::trouble(parts) }
                { inputs::view(parts) }
                { frame.map(|frame| output(frame, host.landmark("Output"))) }
            </div>
        </div>
    }
}

pub fn notice(parts: &Parts) -> Html {
    html! {
        if let Some(notice) = &parts.state.notice {
            <div class="sf-banner" role="alert">
                { Icon::Info.view() }<span>{ notice }</span>
                { explanation::close_button("Dismiss", parts.on(Action::Notice(None))) }
            </div>
        }
    }
}

/// In UTF-16 units. Lines count from 1.
fn start_of_line(text: &str, line: usize) -> Option<usize> {
    let mut lengths = text.split('\n').map(|each| each.encode_utf16().count() + 1);
    let start = lengths.by_ref().take(line.checked_sub(1)?).sum();
    lengths.next().and(Some(start))
}

fn note(&LineShape { line, ref shape, has_nan, has_run }: &LineShape) -> Note {
    let sizes = grid::sizes(shape);
    let (class, symbol) = match (has_nan, has_run) {
        (true, _) => ("sf-shape-note sf-holds-nan", format!("NaN {sizes}")),
        (false, true) => ("sf-shape-note sf-has-run", sizes.clone()),
        (false, false) => ("sf-shape-note", sizes.clone()),
    };
    Note { line, class, symbol, title: format!("This line makes a tensor of shape {sizes}") }
}

fn library(parts: &Parts) -> Html {
    let name = &parts.opened.library;
    html! {
        if parts.opened.is_library_guessed {
            <Select name="Library" class="form-select-sm" names={LIBRARIES.map(str::to_owned).to_vec()}
                at={LIBRARIES.iter().position(|each| each == name)}
                onchoose={parts.dispatch.reform(|at: usize| Action::Library(LIBRARIES[at].to_owned()))} />
        } else if !name.is_empty() {
            <span class="sf-trace-library">{ name }</span>
        }
    }
}

pub fn usual_tools(parts: &Parts, open_files: &Callback<Vec<File>>, client: Client) -> Html {
    let item = |example: &'static examples::Example| {
        let host = parts.host.clone();
        html! {
            <button type="button" class="dropdown-item" onclick={move |_| host.load(&example.saved(), Origin::Example)}>
                <b>{ example.title }</b><small>{ example.point }</small>
            </button>
        }
    };
    // A widget that has loaded Trace alone has no overview.
    let has_models = parts.is_on_site || crate::whole().is_some();
    let reset = parts.host.example::<serde_json::Value>().map(|written| {
        let host = parts.host.clone();
        html! {
            <button type="button" class="btn btn-sm sf-tool" onclick={move |_| host.load(&written, Origin::Example)}>
                { "Reset to example" }
            </button>
        }
    });
    let held = (client, parts.host.clone(), parts.dispatch.clone());
    let model = parts.is_model().then(|| parts.state.script.with_weights());
    let set = if parts.opened.library == "ONNX" { "onnx-simplify" } else { "simplify" };
    let rewrite = move |_| {
        let (client, host, dispatch) = held.clone();
        let model = model.clone();
        spawn_local(async move {
            let program = client.call(GetProgram { session: session_of(&host) }).await;
            let inputs = program.iter().flat_map(|program| program.inputs.clone());
            let inputs = BTreeMap::from_iter(inputs.map(|(name, _, list)| (name, list)));
            let state = match (model, program) {
                // A model goes on without inputs that are too large to type.
                (Some(file), _) => json!({ "file": file, "inputs": inputs, "sets": [{ "name": set }] }),
                (None, Ok(program)) => {
                    json!({ "program": program.text, "inputs": inputs, "sets": [{ "name": "simplify" }] })
                }
                (None, Err(failure)) => return dispatch.emit(Action::Notice(Some(files::first_message(failure)))),
            };
            host.open(Route::Rewrite, &state, 0);
        });
    };
    html! {
        if let Some(reset) = reset {
            { reset }
        } else {
            <Menu class="btn btn-sm sf-tool" label={html! { <>{ "Examples" }{ Icon::ChevronDown.view() }</> }}>
                { for examples::ALL.into_iter().map(item) }
                if has_models { { item(&examples::MODEL) } }
            </Menu>
            <label class="btn btn-sm sf-tool sf-file-button" title="Open a script, a dump or a model file">
                { Icon::Upload.view() }{ "Open" }
                <input type="file" multiple=true class="visually-hidden" aria-label="Open a script or a program"
                    onchange={open_files.reform(|event| picked_files(&event))} />
            </label>
            <button type="button" class="btn btn-sm sf-tool" title="Watch a compiler's rules change this program"
                disabled={!parts.is_current} onclick={rewrite}>{ "Send to Rewrite" }</button>
        }
    }
}

/// The two shapes, one over the other, as the op lines them up.
fn clash(Clash { names, rows, column }: &Clash) -> Html {
    let class = |at| classes!((Some(at) == *column).then_some("sf-clashing"));
    html! {
        <table class="sf-clash" aria-label="The two shapes, aligned">
            <tbody>
                for (name, sizes) in names.iter().zip(rows) {
                    <tr>
                        <th scope="row">{ name }</th>
                        for (at, size) in sizes.iter().enumerate() {
                            <td class={classes!(class(at), size.is_none().then_some("sf-absent"))}>{ size.map(|size| size.to_string()) }</td>
                        }
                    </tr>
                }
            </tbody>
            if column.is_some() {
                <tfoot>
                    <tr><td />for at in 0..rows[0].len() { <td class={class(at)}>{ (Some(at) == *column).then_some("clash") }</td> }</tr>
                </tfoot>
            }
        </table>
    }
}

fn output(frame: &Frame, name: String) -> Html {
    let (earlier, latest) = frame.output.split_at_checked(frame.output_from).unwrap_or((&frame.output, ""));
    html! {
        if !frame.output.is_empty() {
            <section class="sf-trace-output" aria-label={name}>
                <h2 class="sf-eyebrow">{ "Output" }</h2>
                <div tabindex="0"><pre>{ earlier }if !latest.is_empty() { <mark>{ latest }</mark> }</pre></div>
            </section>
        }
    }
}
