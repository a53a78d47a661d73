//! The engine as a WebAssembly module, for wasm32 and wasm64. `www/js/worker/serve.js` loads it.

mod request;

use serde::Serialize;
use serde_wasm_bindgen::Serializer;
use stepfold::api::{self, Failure};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console, js_name = error)]
    fn log_error(message: &str);
}

#[wasm_bindgen]
pub struct Engine(api::Engine);

#[wasm_bindgen]
impl Engine {
    pub fn start() -> Engine {
        // A panic is a bug, and would otherwise show only as "unreachable".
        std::panic::set_hook(Box::new(|panic| log_error(&panic.to_string())));
        Engine(api::Engine::new())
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

    #[wasm_bindgen(js_name = putBlob)]
    pub fn put_blob(&mut self, id: &str, bytes: Vec<u8>) {
        self.0.put_blob(id, bytes);
    }
}
