//! The whole engine, for wasm32 and wasm64.

use stepfold_allocator as _;

#[wasm_bindgen::prelude::wasm_bindgen(start)]
fn start() {
    stepfold_worker::offer(stepfold_worker::Core::new);
}
