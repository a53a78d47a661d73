//! The Rust face of `www/js/desk.js`, and the workspaces that it has asked for.

use std::rc::Rc;

use js_sys::Promise;
use serde::Deserialize;
use serde_json::Value;
use wasm_bindgen::prelude::*;
use yew::prelude::*;

use super::Route;
use crate::host::{Report, Seek};

#[wasm_bindgen]
extern "C" {
    #[derive(Clone, PartialEq)]
    pub type Desk;

    #[wasm_bindgen(method)]
    fn attach(this: &Desk, obey: &JsValue);

    #[wasm_bindgen(method, js_name = reportState)]
    fn report_state(this: &Desk, workspace: &str, state: &str);

    #[wasm_bindgen(method, js_name = reportStep)]
    fn report_step(this: &Desk, workspace: &str, step: f64);

    #[wasm_bindgen(method)]
    fn open(this: &Desk, workspace: &str, state: &str, step: f64);

    #[wasm_bindgen(method, js_name = openFile)]
    pub fn open_file(this: &Desk, file: &web_sys::File);

    #[wasm_bindgen(method, js_name = returnToOwnWork)]
    pub fn return_to_own_work(this: &Desk);

    #[wasm_bindgen(method)]
    pub fn link(this: &Desk) -> Promise;

    #[wasm_bindgen(method, js_name = linkForLearners)]
    pub fn link_for_learners(this: &Desk) -> Promise;

    #[wasm_bindgen(method)]
    pub fn embedding(this: &Desk, choices: &str) -> Promise;

    #[wasm_bindgen(method, js_name = saveFile)]
    pub fn save_file(this: &Desk) -> Promise;
}

impl Desk {
    pub fn hear(&self, from: Route, report: Report) {
        match report {
            Report::State(state) => self.report_state(from.key(), &state.to_string()),
            Report::Step { step, .. } => self.report_step(from.key(), step as f64),
            Report::Open { workspace, state, step } => self.open(workspace.key(), &state.to_string(), step as f64),
            Report::Result(_) | Report::Verdicts(_) | Report::Problems(_) => {}
        }
    }
}

/// Steps are floats here because JavaScript sends them.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Mount {
        workspace: String,
        name: String,
        state: Option<Value>,
        step: Option<f64>,
    },
    Seek {
        workspace: String,
        step: f64,
    },
    Notice(Option<Notice>),
    /// The address has caught up with the work.
    Address(()),
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Notice {
    pub text: String,
    /// Whether the user's own work was displaced, and can be brought back.
    pub offers_return: bool,
}

#[derive(Clone, PartialEq)]
pub struct Mounted {
    pub workspace: Route,
    /// Differs for each mounting.
    pub name: AttrValue,
    pub state: Option<Rc<Value>>,
    pub seek: Option<Seek>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Panes {
    pub mounted: Vec<Mounted>,
    pub notice: Option<Notice>,
    /// Goes up with each order, so that a link on show can be made afresh.
    pub revision: u32,
}

impl Reducible for Panes {
    type Action = Order;

    fn reduce(self: Rc<Self>, order: Order) -> Rc<Self> {
        let mut panes = Panes { revision: self.revision.wrapping_add(1), ..(*self).clone() };
        match order {
            Order::Mount { workspace, name, state, step } => {
                let (workspace, seek) = (Route::from_key(&workspace), step.map(|step| Seek::to(step as u64)));
                let fresh = Mounted { workspace, name: name.into(), state: state.map(Rc::new), seek };
                match panes.mounted.iter_mut().find(|pane| pane.workspace == workspace) {
                    Some(_) if workspace == Route::Front => {}
                    Some(pane) => *pane = fresh,
                    None => panes.mounted.push(fresh),
                }
            }
            Order::Seek { workspace, step } => {
                let pane = panes.mounted.iter_mut().find(|pane| pane.workspace.key() == workspace);
                pane.into_iter().for_each(|pane| pane.seek = Some(Seek::to(step as u64)));
            }
            Order::Notice(notice) => panes.notice = notice,
            Order::Address(()) => {}
        }
        Rc::new(panes)
    }
}

#[hook]
pub fn use_panes(desk: &Desk) -> UseReducerHandle<Panes> {
    let panes = use_reducer(Panes::default);
    let dispatcher = panes.dispatcher();
    use_effect_with(desk.clone(), move |desk| {
        let obey =
            move |order: String| serde_json::from_str(&order).into_iter().for_each(|order| dispatcher.dispatch(order));
        // The desk lasts as long as the page, so JavaScript may own its listener.
        desk.attach(&Closure::<dyn Fn(String)>::new(obey).into_js_value());
    });
    panes
}
