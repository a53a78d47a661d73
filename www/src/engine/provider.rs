//! Starts the engine for the components inside, and shows when it is busy.

use wasm_bindgen::closure::Closure;
use yew::html::ChildrenProps;
use yew::prelude::*;

use super::client::{Client, Engine};

#[component]
pub fn EngineProvider(props: &ChildrenProps) -> Html {
    let engine = use_memo((), |()| Engine::new());
    let redraw = use_force_update();
    use_effect_with(engine.clone(), move |engine| {
        let (engine, listener) = (engine.clone(), Closure::new(move || redraw.force_update()));
        engine.set_onchange(Some(&listener));
        move || {
            engine.set_onchange(None);
            drop(listener);
        }
    });
    let (client, busy) = (Client::new(&engine), engine.busy());
    html! {
        <ContextProvider<Client> context={client}>
            { props.children.clone() }
            <div aria-live="polite">
                if busy {
                    <div class="sf-busy">
                        <span class="spinner-border spinner-border-sm" aria-hidden="true" />
                        if engine.loaded() {
                            { "Working…" }
                            <button type="button" class="btn btn-sm btn-outline-secondary"
                                onclick={move |_| engine.cancel()}>{ "Cancel" }</button>
                        } else {
                            { "Loading the engine…" }
                        }
                    </div>
                }
            </div>
        </ContextProvider<Client>>
    }
}
