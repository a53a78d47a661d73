//! The engine of stepfold: tensor ops and compiler rewrites, one step at a time.
//!
//! It touches no DOM, file or clock, so it builds natively, for wasm32 and for wasm64.
//! Most programs need only [`api::Engine`].

pub mod api;
pub mod check;
pub mod diagnostic;
pub mod formats;
pub mod ir;
pub mod lessons;
pub mod limits;
mod memory;
pub mod ops;
pub mod progress;
pub mod rules;
pub mod snippets;
pub mod tensor;
