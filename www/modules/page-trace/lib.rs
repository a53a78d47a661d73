//! The page with Trace and the front page alone, which loads sooner.

use stepfold_allocator as _;
use stepfold_www::shell::Route;

#[wasm_bindgen::prelude::wasm_bindgen(start)]
fn start() {
    stepfold_www::offer(&[Route::Front, Route::Trace], Route::trace_view);
}
