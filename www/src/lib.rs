//! The page. It draws what the engine sends from its worker, and computes nothing itself.

pub mod browser;
mod check;
pub mod editor;
pub mod engine;
pub mod field;
pub mod host;
pub mod icon;
mod lessons;
pub mod menu;
pub mod player;
mod reduce;
mod rewrite;
pub mod select;
pub mod shell;
mod widget;

use wasm_bindgen::prelude::wasm_bindgen;

/// Starts the app inside `root`.
#[wasm_bindgen]
pub fn mount(root: web_sys::Element) {
    yew::Renderer::<shell::App>::with_root(root).render();
}
