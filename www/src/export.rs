//! What a workspace tells the Export dialog, which is `www/js/export`.

use gloo::events::EventListener;
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;
use web_sys::{Element, Event};
use yew::prelude::*;

use crate::engine::{Engine, use_engine};
use crate::host::{Options, Report};
use crate::shell::Route;

#[wasm_bindgen(raw_module = "../js/browser.js")]
extern "C" {
    /// Opens the dialog for the site's workspace.
    #[wasm_bindgen(js_name = openExport)]
    pub fn open_export();

    #[wasm_bindgen(js_name = answerExport)]
    fn answer_export(question: &Event, work: &str, engine: &Engine);
}

#[derive(Default)]
struct Latest {
    state: Value,
    step: u64,
    steps: u64,
}

/// Passes reports on, and answers the event `sf-export` on `element` with the work that they last told of.
#[hook]
pub fn use_offered_for_export(
    element: &NodeRef,
    workspace: Route,
    options: Options,
    report: Callback<Report>,
) -> Callback<Report> {
    let latest = use_mut_ref(Latest::default);
    let client = use_engine();
    use_effect_with((element.clone(), options.hides_answer), {
        let latest = latest.clone();
        move |&(ref element, hides_answer)| {
            let answer = move |question: &Event| {
                let Latest { state, step, steps } = &*latest.borrow();
                let work = json!({
                    "workspace": workspace.key(),
                    "state": state,
                    "step": step,
                    "steps": steps,
                    "hidesAnswer": hides_answer,
                });
                answer_export(question, &work.to_string(), client.engine());
            };
            let listener = element.cast::<Element>().map(|element| EventListener::new(&element, "sf-export", answer));
            move || drop(listener)
        }
    });
    use_callback(report, move |report, outer| {
        match &report {
            Report::State(state) => latest.borrow_mut().state = state.clone(),
            &Report::Step { step, steps } => {
                let mut latest = latest.borrow_mut();
                latest.step = step;
                latest.steps = steps;
            }
            _ => {}
        }
        outer.emit(report);
    })
}
