//! The page with the Reduce workspace alone, which loads sooner.

use stepfold_allocator as _;

#[wasm_bindgen::prelude::wasm_bindgen(start)]
fn start() {
    stepfold_www::offer(|_| stepfold_www::shell::Route::reduce_view());
}
