//! Edits one cell in place. The tensor's text follows each keystroke that the engine accepts.

use stepfold_protocol::reduce::EditCell;
use web_sys::HtmlInputElement;
use yew::prelude::*;

use crate::engine::use_latest;
use crate::host::use_host;

#[derive(PartialEq, Properties)]
pub struct CellEditorProps {
    /// With the cell's present value as its text.
    pub request: EditCell,
    pub accept: Callback<String>,
    /// Goes to the cell this far on, or stops editing.
    pub onmove: Callback<Option<isize>>,
    /// Hears whether the typed text is refused.
    pub onverdict: Callback<bool>,
    pub row_length: usize,
}

#[component]
pub fn CellEditor(props: &CellEditorProps) -> Html {
    let (typed, refusal, control) = (use_state_eq(|| None::<String>), use_state_eq(|| None::<String>), use_node_ref());
    use_effect_with(control.clone(), |control| {
        if let Some(input) = control.cast::<HtmlInputElement>() {
            input.focus().ok();
            input.select();
        }
    });
    use_latest((*typed).clone(), {
        let (request, accept, refusal) = (props.request.clone(), props.accept.clone(), refusal.setter());
        move |engine, typed| async move {
            let Some(text) = typed else { return };
            let outcome = engine.call(EditCell { text, ..request }).await.map(|edited| accept.emit(edited.text));
            refusal.set(outcome.err().and_then(|failure| Some(failure.errors.into_iter().next()?.message)));
        }
    });
    use_effect_with(refusal.is_some(), {
        let onverdict = props.onverdict.clone();
        move |&is_refused| {
            onverdict.emit(is_refused);
            move || onverdict.emit(false)
        }
    });
    let onkeydown = {
        let (onmove, row) = (props.onmove.clone(), props.row_length as isize);
        move |event: KeyboardEvent| {
            onmove.emit(match event.key().as_str() {
                "Enter" | "Escape" => None,
                "Tab" => Some(if event.shift_key() { -1 } else { 1 }),
                "ArrowDown" => Some(row),
                "ArrowUp" => Some(-row),
                _ => return,
            });
            event.prevent_default();
            event.stop_propagation();
        }
    };
    let feedback = use_host().id("cell-feedback");
    let value = (*typed).clone().unwrap_or_else(|| props.request.text.clone());
    html! {
        <>
            <input ref={control} class={classes!("form-control", "sf-cell-editor", refusal.is_some().then_some("is-invalid"))}
                aria-label="Cell value" aria-invalid={refusal.is_some().to_string()} aria-describedby={feedback.clone()}
                style={format!("--sf-length: {}", value.chars().count())} value={value.clone()} spellcheck="false" autocomplete="off" {onkeydown}
                oninput={move |event: InputEvent| typed.set(Some(event.target_unchecked_into::<HtmlInputElement>().value()))} />
            <div id={feedback.clone()} class="invalid-tooltip" role="alert">{ (*refusal).clone() }</div>
        </>
    }
}
