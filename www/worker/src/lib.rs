//! The engine's face in WebAssembly. A crate in `www/modules` makes a module of it, which `www/js/worker` loads.

mod request;

use std::rc::Rc;
use std::sync::OnceLock;

use serde::Serialize;
use serde_wasm_bindgen::Serializer;
use stepfold_base::budget::{self, Host};
use stepfold_protocol::Failure;
pub use stepfold_session::Engine as Core;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console, js_name = error)]
    fn log_error(message: &str);

    /// `Host` in `www/js/worker/module.js`.
    pub type JsHost;

    #[wasm_bindgen(method, js_name = shouldCancel)]
    fn ask_to_cancel(this: &JsHost, done: Option<f64>) -> bool;

    #[wasm_bindgen(method, js_name = outgrown)]
    fn report_outgrown(this: &JsHost);
}

static MAKER: OnceLock<fn() -> Core> = OnceLock::new();

/// Says which engine this module holds. Whatever that does not reach is left out of the module.
pub fn offer(maker: fn() -> Core) {
    MAKER.get_or_init(|| maker);
    // A panic is a bug, and would otherwise show only as "unreachable".
    std::panic::set_hook(Box::new(|panic| log_error(&panic.to_string())));
}

#[wasm_bindgen(js_name = setHost)]
pub fn set_host(host: JsHost) {
    budget::set_host(Rc::new(host));
}

impl Host for JsHost {
    fn should_cancel(&self, done: Option<f64>) -> bool {
        self.ask_to_cancel(done)
    }

    fn outgrown(&self) {
        self.report_outgrown();
    }
}

#[wasm_bindgen]
pub struct Engine(Core);

#[wasm_bindgen]
impl Engine {
    pub fn start() -> Option<Engine> {
        MAKER.get().map(|make| Engine(make()))
    }

    /// Answers a JavaScript object with another.
    pub fn call(&mut self, request: JsValue) -> Result<JsValue, serde_wasm_bindgen::Error> {
        let plain = Serializer::json_compatible();
        match request::to_json(request) {
            Ok(request) => self.0.call(request).serialize(&plain),
            Err(error) => Err(error),
        }
        .or_else(|error| Failure::new(error.to_string().trim_start_matches("Error: ")).serialize(&plain))
    }

    #[wasm_bindgen(js_name = callJson)]
    pub fn call_json(&mut self, request: &str) -> String {
        self.0.call_json(request)
    }

    #[wasm_bindgen(js_name = putUpload)]
    pub fn put_upload(&mut self, id: &str, upload: Upload) -> Result<(), String> {
        self.0.put_upload(id, upload.0).map_err(message)
    }

    #[wasm_bindgen(js_name = takeBlob)]
    pub fn take_blob(&mut self, id: &str) -> Option<Vec<u8>> {
        self.0.take_blob(id)
    }
}

#[wasm_bindgen]
pub struct Upload(stepfold_session::Upload);

#[wasm_bindgen]
impl Upload {
    pub fn start(engine: &Engine, first_piece: &[u8], size: f64) -> Result<Upload, String> {
        stepfold_session::Upload::new(&engine.0, first_piece, size as u64).map(Upload).map_err(message)
    }

    pub fn extend(&mut self, piece: &[u8]) {
        self.0.extend(piece);
    }
}

fn message(failure: Failure) -> String {
    failure.errors.into_iter().map(|problem| problem.message).collect()
}
