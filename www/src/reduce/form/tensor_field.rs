//! One input of the op: typed, pasted, dropped, picked or generated.

use std::rc::Rc;

use stepfold_base::shape;
use stepfold_protocol::reduce::{Data, FormInput, input_field};
use stepfold_protocol::{Failure, Source};
use wasm_bindgen::JsCast;
use wasm_bindgen::prelude::wasm_bindgen;
use wasm_bindgen_futures::JsFuture;
use web_sys::File;
use yew::prelude::*;

use super::FormProps;
use super::fill::FillMenu;
use super::source_view::SourceView;
use crate::browser::{dropped_files, picked_files};
use crate::engine::{Client, use_engine};
use crate::field::{Field, problems_in};
use crate::icon::Icon;
use crate::reduce::draft::{Edit, label};
use crate::select::Select;

#[wasm_bindgen(raw_module = "../js/reduce.js")]
extern "C" {
    #[wasm_bindgen(js_name = tensorBytes)]
    fn tensor_bytes(file: &File) -> js_sys::Promise;

    #[wasm_bindgen(js_name = pastedFile)]
    fn pasted_file(event: &Event) -> Option<File>;
}

/// Longer text would make each keystroke in a text area slow.
const LONGEST_SHOWN: usize = 1 << 20;

#[derive(PartialEq, Properties)]
pub struct TensorFieldProps {
    pub position: usize,
    pub all: FormProps,
}

#[component]
pub fn TensorField(&TensorFieldProps { position, ref all }: &TensorFieldProps) -> Html {
    let (engine, refusal) = (use_engine(), all.refusal.clone());
    // A file that arrives after its field has gone is let go.
    use_effect_with((), {
        let editions = all.editions.clone();
        move |()| move || _ = editions.advance(position)
    });
    let opener = use_mut_ref(Callback::<Option<File>>::noop);
    use_effect_with(all.dropped.iter().find(|(at, _)| *at == position).cloned(), {
        let (opener, dropped) = (Rc::clone(&opener), all.dropped.setter());
        move |own| {
            if let Some((_, file)) = own {
                opener.borrow().emit(Some(file.clone()));
                dropped.set(Vec::new());
            }
        }
    });
    let FormProps { op, form, verdict, .. } = all;
    let (field, count) = (input_field(position), form.inputs.len());
    let (Some(input), Some((info, place))) = (form.inputs.get(position), op.input_at(position, count)) else {
        return Html::default();
    };
    let read = verdict.inputs.get(position).and_then(Option::as_ref);
    let (edit, problems) =
        (all.edit_field(&field), [problems_in(&verdict.errors, &field), problems_in(&refusal, &field)].concat());
    let set = edit.reform({
        let op = Rc::clone(op);
        move |input| Edit::Type(Rc::clone(&op), position, input)
    });
    let replace = edit.reform({
        let op = Rc::clone(op);
        move |data| Edit::Replace(Rc::clone(&op), position, data)
    });
    let open_file = Callback::from({
        let (replace, owner, editions) = (replace.clone(), all.host.session("file"), all.editions.clone());
        move |file: Option<File>| {
            let Some(file) = file else { return };
            let (engine, replace, refusal, owner) = (engine.clone(), replace.clone(), refusal.setter(), owner.clone());
            let (picked_at, editions) = (editions.advance(position), editions.clone());
            yew::platform::spawn_local(async move {
                match upload(&engine, &owner, &file).await {
                    outcome if editions.of(position) != picked_at => outcome.iter().for_each(|id| engine.close(id)),
                    Ok(id) => {
                        replace.emit(Data::File(Source {
                            blob: Some(id),
                            name: Some(file.name()),
                            ..Source::default()
                        }));
                    }
                    Err(failure) => refusal.set(failure.in_field(&input_field(position)).errors),
                }
            });
        }
    });
    opener.replace(open_file.clone());

    let id = all.host.id(&format!("input-{position}"));
    let own_dtype = read.map(|read| read.dtype).or(input.dtype).or(info.dtypes.first().copied());
    let tools = html! {
        <div class="sf-field-tools">
            if position == 0 && op.inputs.iter().filter(|each| each.is_drawn).count() > 1 {
                <span class="sf-code sf-symbol">{ &info.symbol }</span>
            }
            if info.is_drawn && !info.dtypes.is_empty() {
                <Select name={format!("Dtype of input {position}")} class="form-select-sm"
                    names={Vec::from_iter(info.dtypes.iter().map(|dtype| dtype.name().to_owned()))}
                    at={info.dtypes.iter().position(|&dtype| Some(dtype) == own_dtype)}
                    onchoose={set.reform({
                        let (input, dtypes) = (input.clone(), info.dtypes.clone());
                        move |at: usize| FormInput { dtype: Some(dtypes[at]), ..input.clone() }
                    })} />
            }
            if info.is_drawn {
                <FillMenu id={id.clone()} dtype={own_dtype.or(form.dtype)} shape={read.map(|read| read.shape.clone())}
                    onfill={replace.clone()} />
                <label class="btn btn-sm sf-tool sf-file-button" title="Read a file: .npy, .npz, CSV, xlsx, safetensors, TensorProto or an image">
                    { Icon::Upload.view() }{ "File" }
                    <input type="file" class="visually-hidden" onchange={open_file.reform(|event| picked_files(&event).pop())} />
                </label>
            }
            { list_buttons(place, count > op.inputs.len(), position, &edit) }
        </div>
    };
    let label = label(op, position, count);
    let understood = read.map(|read| AttrValue::from(read.understood.clone()));
    let (text, placeholder) = match (all.spelled(&field), &input.data) {
        (Some(text), _) | (None, Data::Text(text)) if text.len() <= LONGEST_SHOWN => (text.clone(), None),
        (_, Data::File(source)) => (String::new(), source.name.clone()),
        (_, Data::Generated(_)) => (String::new(), Some("Generated values".to_owned())),
        (_, Data::Text(text)) => (String::new(), Some(format!("{} MiB of pasted text", text.len() >> 20))),
    };
    let rows = info.is_drawn.then(|| text.split('\n').count().clamp(if position == 0 { 2 } else { 1 }, 8) as u32);
    let stands_in = placeholder.is_some();
    let oninput = Callback::from({
        let (set, replace, input) = (set.clone(), replace, input.clone());
        move |text| match stands_in {
            true => replace.emit(Data::Text(text)),
            false => set.emit(input.retyped(text)),
        }
    });
    html! {
        <div class={classes!("sf-tensor-field", stands_in.then_some("sf-stands-in"))}
            ondragover={|event: DragEvent| event.prevent_default()}
            ondrop={open_file.reform(|event| dropped_files(&event).pop())}
            onpaste={open_file.reform(|event| pasted_file(&event))}>
            <Field id={id.clone()} {label} value={text} {placeholder} {rows} {problems} {understood} {oninput}
                help={(position > 0 && place.is_none() && op.notation.is_none()).then(|| AttrValue::from(info.help.clone()))}>{ tools }</Field>
            if let Some(sizes) = read.and_then(|read| read.offered_shape.as_ref()) {
                <button type="button" class="btn btn-sm btn-primary mt-2" onclick={all.edit.reform(|_| Edit::AddAxes)}>
                    { format!("Reshape to {}", shape::in_words(sizes)) }
                </button>
            }
            <SourceView {id} offer={verdict.offers.get(position).cloned().unwrap_or_default()}
                notes={read.map(|read| read.notes.clone()).unwrap_or_default()} input={input.clone()} onchange={set} />
        </div>
    }
}

fn list_buttons(place: Option<usize>, has_spare: bool, position: usize, edit: &Callback<Edit>) -> Html {
    html! {
        if place.is_some() {
            <button type="button" class="btn btn-sm sf-tool" aria-label="Add one more" title="Add one more"
                onclick={edit.reform(move |_| Edit::Repeat(position))}>{ Icon::Plus.view() }</button>
            if has_spare {
                <button type="button" class="btn btn-sm sf-tool" aria-label="Remove" title="Remove"
                    onclick={edit.reform(move |_| Edit::Remove(position))}>{ Icon::Close.view() }</button>
            }
        }
    }
}

/// Hands a file to the engine, under a name that begins with `owner`.
pub async fn upload(engine: &Client, owner: &str, file: &File) -> Result<String, Failure> {
    let bytes = JsFuture::from(tensor_bytes(file)).await;
    let bytes = bytes.map_err(|error| Failure::new(error.unchecked_into::<js_sys::Error>().message()))?;
    let id = format!("{owner}/{}", engine.engine().fresh_name());
    engine.put_blob(&id, bytes.unchecked_ref()).await.map(|()| id)
}
