//! The functions of single elements that libraries share. Their derivatives follow PyTorch at corners and ties.

mod activation;
mod arithmetic;
mod elementary;
mod logic;
mod unary;

pub use activation::*;
pub use arithmetic::*;
pub use elementary::*;
pub use logic::*;
pub use unary::*;

/// A remark that is made only when `applies`.
pub fn when(applies: bool, sentence: &str) -> Option<String> {
    applies.then(|| sentence.to_owned())
}
