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

use super::Function;

#[rustfmt::skip]
pub static ALL: &[&Function] = &[
    &RELU, &RELU6, &LEAKY_RELU, &ELU, &SELU, &SIGMOID, &SOFTPLUS, &SOFTSIGN, &ADD, &SUB, &MUL, &DIV, &TRUNC_DIV,
    &FLOOR_DIV, &FLOOR_MOD, &REM, &POW, &MAXIMUM, &MINIMUM, &ATAN2, &COMPLEX, &CLIP, &SQRT, &RSQRT, &EXP, &EXPM1, &LOG,
    &LOG1P, &SIN, &COS, &TAN, &ASIN, &ACOS, &ATAN, &SINH, &COSH, &TANH, &ASINH, &ACOSH, &ATANH, &ERF, &ERFC, &ERFINV,
    &NDTRI, &LGAMMA, &DIGAMMA, &POLYGAMMA, &ZETA, &SELECT, &IS_FINITE, &IS_INF, &IS_NAN, &NOT, &BIT_NOT, &EQUAL,
    &NOT_EQUAL, &LESS, &LESS_EQUAL, &GREATER, &GREATER_EQUAL, &AND, &OR, &BIT_AND, &BIT_OR, &XOR, &COPY, &CAST, &TRUNC,
    &ABS, &NEG, &SIGN, &SQUARE, &RECIPROCAL, &FLOOR, &CEIL, &ROUND, &CONJ, &REAL, &IMAG, &ANGLE,
];

/// A remark that is made only when `applies`.
pub fn when(applies: bool, sentence: &str) -> Option<String> {
    applies.then(|| sentence.to_owned())
}
