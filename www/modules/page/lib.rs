//! The page, with every workspace.

#[wasm_bindgen::prelude::wasm_bindgen(start)]
fn start() {
    stepfold_www::offer(stepfold_www::shell::Route::view);
}
