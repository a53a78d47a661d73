//! What every layer needs: diagnostics, limits, progress, a scanner and seeded random numbers.

pub mod diagnostic;
pub mod limits;
pub mod memory;
pub mod progress;
pub mod random;
pub mod scanner;
