//! The part of the engine that Trace needs for Python scripts, which loads sooner.

use stepfold_allocator as _;

#[wasm_bindgen::prelude::wasm_bindgen(start)]
fn start() {
    stepfold_worker::offer(stepfold_worker::Core::for_tracing);
}
