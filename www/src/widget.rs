//! A workspace inside a `<step-fold>` element. `www/js/widget.js` owns the element and its attributes.

use std::rc::Rc;

use serde::Deserialize;
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;
use yew::prelude::*;

use crate::engine::{Engine, EngineProvider};
use crate::host::{Hosted, Options, Report, Seek};
use crate::shell::Route;

#[derive(Clone, PartialEq, Properties)]
struct RootProps {
    engine: Engine,
    workspace: Route,
    state: Option<Rc<Value>>,
    seek: Option<Seek>,
    options: Options,
    report: Callback<Report>,
}

#[component]
fn Root(props: &RootProps) -> Html {
    let RootProps { engine, workspace, state, seek, options, report } = props.clone();
    html! { <EngineProvider {engine} is_embedded=true><Hosted {workspace} example={state.clone()} {state} {seek} {options} {report} /></EngineProvider> }
}

#[derive(Deserialize)]
struct Opening {
    workspace: String,
    state: Option<Value>,
    step: Option<f64>,
    options: Options,
}

#[wasm_bindgen]
pub struct Widget {
    app: AppHandle<Root>,
    props: RootProps,
}

#[wasm_bindgen]
impl Widget {
    /// `opening` and what `listener` hears are JSON text.
    #[wasm_bindgen(constructor)]
    pub fn new(
        root: web_sys::Element,
        engine: Engine,
        opening: &str,
        listener: js_sys::Function,
    ) -> Result<Widget, JsError> {
        let Opening { workspace, state, step, options } = serde_json::from_str(opening)?;
        let report = Callback::from(move |report| {
            listener.call1(&JsValue::NULL, &told(report).to_string().into()).ok();
        });
        let (workspace, seek) = (Route::from_key(&workspace), step.map(|step| Seek::to(step as u64)));
        let props = RootProps { engine, workspace, state: state.map(Rc::new), seek, options, report };
        Ok(Widget { app: yew::Renderer::<Root>::with_root_and_props(root, props.clone()).render(), props })
    }

    pub fn seek(&mut self, step: f64) {
        self.props.seek = Some(Seek::to(step as u64));
        self.app.update(self.props.clone());
    }

    #[wasm_bindgen(js_name = setOptions)]
    pub fn set_options(&mut self, options: &str) -> Result<(), JsError> {
        self.props.options = serde_json::from_str(options)?;
        self.app.update(self.props.clone());
        Ok(())
    }

    pub fn destroy(self) {
        self.app.destroy();
    }
}

fn told(report: Report) -> Value {
    match report {
        Report::State(state) => json!({ "state": state }),
        Report::Step { step, steps } => json!({ "step": step, "steps": steps }),
        Report::Result(outputs) => json!({ "result": outputs }),
        Report::Verdicts(words) => json!({ "verdicts": words }),
        Report::Problems(problems) => json!({ "problems": problems }),
        Report::Open { workspace, state, step } => {
            json!({ "open": { "workspace": workspace.key(), "state": state.to_string(), "step": step } })
        }
    }
}
