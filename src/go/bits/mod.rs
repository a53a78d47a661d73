//! Formulas over 64-bit words, and deciding whether one can be true.

mod blast;
mod circuit;
mod merge;
mod polynomial;
mod sat;
mod words;

pub use sat::{Answer, Method, Problem};
pub use words::{Word, WordPool, low_mask};
