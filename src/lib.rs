//! The engine of stepfold: tensor ops, programs and compiler rewrites, one step at a time.
//!
//! It touches no DOM, file or clock, so it builds natively, for wasm32 and for wasm64.

pub use stepfold_protocol as protocol;
pub use stepfold_session as api;
pub use stepfold_session::Engine;
