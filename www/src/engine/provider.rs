//! Lends the engine to the components inside, and shows what it is busy with.

use wasm_bindgen::closure::Closure;
use yew::prelude::*;

use super::client::{Client, Engine};
use crate::dock::Docked;
use crate::icon::Icon;

#[derive(PartialEq, Properties)]
pub struct ProviderProps {
    pub engine: Engine,
    /// In another site's page, which has no dock, notices follow the children.
    #[prop_or_default]
    pub is_embedded: bool,
    pub children: Html,
}

#[component]
pub fn EngineProvider(ProviderProps { engine, is_embedded, children }: &ProviderProps) -> Html {
    let (redraw, dismissed) = (use_force_update(), use_state_eq(|| engine.notice()));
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
    let notice = engine.notice().filter(|notice| Some(notice) != dismissed.as_ref());
    let notices = html! {
        <div aria-live="polite">
            if engine.busy() {
                { activity(engine) }
            }
            if let Some(notice) = notice {
                <div class="sf-toast">
                    { Icon::Info.view() }
                    <span>{ &notice }</span>
                    <button type="button" class="btn btn-sm sf-tool" aria-label="Dismiss"
                        onclick={move |_| dismissed.set(Some(notice.clone()))}>{ Icon::Close.view() }</button>
                </div>
            }
        </div>
    };
    html! {
        <ContextProvider<Client> context={Client::new(engine)}>
            { children.clone() }
            if *is_embedded { { notices } } else { <Docked>{ notices }</Docked> }
        </ContextProvider<Client>>
    }
}

fn activity(engine: &Engine) -> Html {
    let words = match (engine.loaded(), engine.is_reading()) {
        (false, _) => "Loading the engine…",
        (true, true) => "Reading the file…",
        (true, false) => "Working…",
    };
    let percent = engine.done().map(|share| (100.0 * share) as u32);
    let engine = engine.clone();
    html! {
        <div class="sf-busy">
            { words }
            <span class={classes!("sf-progress", percent.is_none().then_some("sf-progress-unknown"))} role="progressbar"
                aria-label="Progress" aria-valuenow={percent.map(|percent| percent.to_string())}>
                // A style attribute would need a looser Content-Security-Policy.
                <svg viewBox="0 0 100 1" preserveAspectRatio="none" aria-hidden="true">
                    <rect width={percent.unwrap_or(30).to_string()} height="1" />
                </svg>
            </span>
            if engine.loaded() {
                <button type="button" class="btn btn-sm btn-outline-secondary" onclick={move |_| engine.cancel()}>{ "Cancel" }</button>
            }
        </div>
    }
}
