//! What every layer needs: diagnostics, limits, the budget for work and memory, a scanner and seeded random numbers.

pub mod budget;
pub mod diagnostic;
pub mod limits;
pub mod random;
pub mod scanner;
