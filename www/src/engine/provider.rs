//! Starts the engine for the components inside, and shows when it is busy.

use wasm_bindgen::closure::Closure;
use yew::prelude::*;

use super::client::{Client, Engine};

#[derive(PartialEq, Properties)]
pub struct ProviderProps {
    /// An engine to share. Without one, it starts its own.
    #[prop_or_default]
    pub engine: Option<Engine>,
    pub children: Html,
}

#[component]
pub fn EngineProvider(props: &ProviderProps) -> Html {
    let engine = use_memo((), |()| props.engine.clone().unwrap_or_else(Engine::new));
    let redraw = use_force_update();
    use_effect_with(engine.clone(), move |engine| {
        // A shared engine may have changed between the first drawing and now.
        redraw.force_update();
        let watcher = Closure::new(move || redraw.force_update());
        let stop = engine.watch(&watcher);
        move || {
            stop.call0(&stop).ok();
            drop(watcher);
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
