//! What every layer needs: diagnostics, limits, the budget, the scanner, and the words that the ops share with the page.

pub mod budget;
pub mod conventions;
pub mod diagnostic;
pub mod dtype;
pub mod float_format;
pub mod limits;
pub mod orders;
pub mod picture;
pub mod random;
pub mod scanner;
pub mod shape;
pub mod signature;
pub mod text;
