//! The page, with every workspace.

use stepfold_allocator as _;

#[wasm_bindgen::prelude::wasm_bindgen(start)]
fn start() {
    stepfold_www::offer_all();
}
