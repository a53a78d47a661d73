//! The engine's face in WebAssembly. A crate in `www/modules` makes a module of it, which `www/js/worker` loads.

mod request;

use std::cell::RefCell;
use std::sync::OnceLock;

use js_sys::Function;
use serde::Serialize;
use serde_wasm_bindgen::Serializer;
use stepfold_base::progress::{self, News};
pub use stepfold_session::Engine as Core;
use stepfold_session::Failure;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console, js_name = error)]
    fn log_error(message: &str);
}

static MAKER: OnceLock<fn() -> Core> = OnceLock::new();

thread_local!(static LISTENER: RefCell<Option<Function>> = const { RefCell::new(None) });

/// Says which engine this module holds. Whatever that does not reach is left out of the module.
pub fn offer(maker: fn() -> Core) {
    MAKER.get_or_init(|| maker);
    // A panic is a bug, and would otherwise show only as "unreachable".
    std::panic::set_hook(Box::new(|panic| log_error(&panic.to_string())));
}

/// `listener` hears the share of the work that is done, or "outgrown".
#[wasm_bindgen]
pub fn listen(listener: Function) {
    LISTENER.set(Some(listener));
    progress::listen(|news| {
        let news = match news {
            News::Done(share) => JsValue::from(share),
            News::Outgrown => JsValue::from("outgrown"),
        };
        LISTENER.with_borrow(|listener| listener.as_ref().map(|listener| listener.call1(&JsValue::NULL, &news)));
    });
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
