//! The page with the Reduce workspace alone, which loads sooner.

use stepfold_allocator as _;
use stepfold_www::shell::Route;

#[wasm_bindgen::prelude::wasm_bindgen(start)]
fn start() {
    stepfold_www::offer(&[Route::Reduce], |_| Route::reduce_view());
}
