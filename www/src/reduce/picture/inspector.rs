//! The bits of the selected cell.

use stepfold_base::picture::StoredWord;
use stepfold_protocol::reduce::Inspection;
use yew::prelude::*;

use crate::bit_fields::bit_fields;
use crate::icon::Icon;
use crate::player::grouped;
use crate::unbroken::unbroken;

#[derive(PartialEq, Properties)]
pub struct InspectorProps {
    pub inspection: Inspection,
    pub onseek: Callback<u64>,
    pub onclose: Callback<()>,
}

#[component]
pub fn Inspector(InspectorProps { inspection, onseek, onclose }: &InspectorProps) -> Html {
    html! {
        <section class="sf-bits" aria-label="Bits">
            <header>
                <b class="sf-code">{ unbroken(&format!("{} = {}", inspection.name, inspection.value)) }</b>
                <span>{ inspection.dtype.name() }</span>
                if let Some(step) = inspection.written_at {
                    <button type="button" class="btn btn-link btn-sm p-0" onclick={onseek.reform(move |_| step)}>
                        { format!("written at step {}", grouped(step)) }
                    </button>
                }
                <button type="button" class="btn btn-sm sf-tool ms-auto" aria-label="Close" onclick={onclose.reform(drop)}>
                    { Icon::Close.view() }
                </button>
            </header>
            { for inspection.words.iter().map(word) }
        </section>
    }
}

fn word(word: &StoredWord) -> Html {
    let part = word.part.as_ref().map_or_else(String::new, |part| format!("The {part}: "));
    let between =
        word.neighbours.as_ref().map_or_else(String::new, |(below, above)| format!(", between {below} and {above}"));
    html! {
        <>
            { bit_fields(&word.fields) }
            <p>{ unbroken(&format!("{part}{} is exactly {}{between}.", word.hex, word.exactly)) }</p>
        </>
    }
}
