//! The site, as `www/js/main.js` mounts it.

use std::sync::atomic::{AtomicBool, Ordering};

use wasm_bindgen::prelude::*;
use yew::AppHandle;

use crate::engine::Engine;
use crate::shell::{App, AppProps, Desk};

static IS_HANDED_OVER: AtomicBool = AtomicBool::new(false);

/// Whether another module has taken over the site's workspaces, with their sessions and files.
pub fn is_handed_over() -> bool {
    IS_HANDED_OVER.load(Ordering::Relaxed)
}

#[wasm_bindgen]
pub struct Site(AppHandle<App>);

#[wasm_bindgen]
impl Site {
    #[wasm_bindgen(constructor)]
    pub fn new(root: web_sys::Element, engine: Engine, desk: Desk) -> Site {
        Site(yew::Renderer::with_root_and_props(root, AppProps { engine, desk }).render())
    }

    #[wasm_bindgen(js_name = handOver)]
    pub fn hand_over(self) {
        IS_HANDED_OVER.store(true, Ordering::Relaxed);
        self.0.destroy();
    }
}
