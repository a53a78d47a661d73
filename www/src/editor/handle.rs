//! The editor that www/js/editor.js keeps.

use wasm_bindgen::prelude::*;
use web_sys::HtmlElement;

type Listener = Closure<dyn Fn(String, JsValue)>;

#[wasm_bindgen(raw_module = "../js/editor.js")]
extern "C" {
    type Editor;

    #[wasm_bindgen(constructor)]
    fn new(parent: &HtmlElement, listener: &Listener) -> Editor;

    #[wasm_bindgen(method)]
    fn update(this: &Editor, text: &str, settings: &str);

    #[wasm_bindgen(method)]
    fn destroy(this: &Editor);
}

pub enum Event {
    Input(String),
    Cursor(usize),
    Click(usize),
    Note(usize),
}

/// Dropping it removes the editor.
pub struct Handle {
    editor: Editor,
    _listener: Listener,
}

impl Handle {
    pub fn new(parent: &HtmlElement, hear: impl Fn(Event) + 'static) -> Self {
        let listener = Listener::new(move |kind: String, value: JsValue| {
            let number = value.as_f64().unwrap_or_default() as usize;
            hear(match kind.as_str() {
                "input" => Event::Input(value.as_string().unwrap_or_default()),
                "cursor" => Event::Cursor(number),
                "click" => Event::Click(number),
                _ => Event::Note(number),
            });
        });
        Handle { editor: Editor::new(parent, &listener), _listener: listener }
    }

    pub fn update(&self, text: &str, settings: &str) {
        self.editor.update(text, settings);
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.editor.destroy();
    }
}
