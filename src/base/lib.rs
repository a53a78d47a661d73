//! What every layer needs: diagnostics, limits and progress.

pub mod diagnostic;
pub mod limits;
pub mod memory;
pub mod progress;
