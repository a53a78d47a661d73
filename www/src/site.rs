//! The site, as `www/js/main.js` mounts it.

use std::sync::atomic::{AtomicBool, Ordering};

use wasm_bindgen::prelude::*;
use yew::AppHandle;

use crate::documents::Documents;
use crate::engine::Engine;
use crate::shell::{App, AppProps};

static IS_HANDED_OVER: AtomicBool = AtomicBool::new(false);

/// Whether another module has taken over the site's workspaces, with their sessions and files.
pub fn is_handed_over() -> bool {
    IS_HANDED_OVER.load(Ordering::Relaxed)
}

#[wasm_bindgen]
pub struct Site {
    app: AppHandle<App>,
    documents: Documents,
}

#[wasm_bindgen]
impl Site {
    /// `handed` is what [`Site::hand_over`] gave in the module before this one.
    #[wasm_bindgen(constructor)]
    pub fn new(root: web_sys::Element, engine: Engine, handed: Option<String>, load_whole: js_sys::Function) -> Site {
        let documents = Documents::new(handed, load_whole);
        let props = AppProps { engine, documents: documents.clone() };
        Site { app: yew::Renderer::with_root_and_props(root, props).render(), documents }
    }

    /// Opens a program in Trace, with the files that came with it. Only the module with every workspace can.
    #[wasm_bindgen(js_name = openFiles)]
    pub fn open_files(&self, files: Vec<web_sys::File>) {
        if let Some(whole) = crate::whole() {
            self.documents.when_drawn(|documents| (whole.open_files)(documents, files));
        }
    }

    /// Calls `then` with the documents, once their last edit is in.
    #[wasm_bindgen(js_name = handOver)]
    pub fn hand_over(self, then: js_sys::Function) {
        self.documents.when_drawn(move |documents| {
            IS_HANDED_OVER.store(true, Ordering::Relaxed);
            self.app.destroy();
            then.call1(&then, &documents.hand_over().into()).ok();
        });
    }
}
