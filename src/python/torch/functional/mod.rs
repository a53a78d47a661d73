//! `torch.nn.functional`. A composite op names its stages, which Step into shows.

pub mod activation;
pub mod attention;
mod convolution;
mod layers;
mod loss;
mod normalization;
mod pooling;

pub use layers::{affine, dropped};

use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::builtin::{Builtin, Module, both, function};
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;

pub static FUNCTIONAL: Module = Module {
    name: "torch.nn.functional",
    library: PyTorch,
    tables: &[
        activation::TABLE,
        layers::TABLE,
        loss::TABLE,
        normalization::TABLE,
        convolution::TABLE,
        pooling::TABLE,
        attention::TABLE,
    ],
    classes: &[],
    modules: &[],
};

/// Those that `torch` and its tensors have too.
pub static IN_TORCH: &[Builtin] = &[
    both("softmax(input, dim|axis, dtype=None)", activation::SOFTMAX, activation::softmax),
    both("log_softmax(input, dim|axis, dtype=None)", activation::LOG_SOFTMAX, activation::softmax),
    function("dropout(input, p, train|training)", layers::DROPOUT, layers::dropout),
    normalization::COSINE_SIMILARITY,
];

/// The number of spatial axes, from a name such as `conv2d`.
fn spatial_rank(args: &Arguments) -> usize {
    args.name.bytes().find(u8::is_ascii_digit).map_or(2, |digit| usize::from(digit - b'0'))
}

/// An argument with a number for each spatial axis, or one for all. None may be below `least`.
pub fn per_axis(py: &mut Interpreter, args: &Arguments, name: &str, least: i64) -> Result<Vec<i64>> {
    /// Products of two such numbers stay within 64 bits.
    const MOST: i64 = 1 << 30;
    let (numbers, rank) = (args.ints(py, name)?, spatial_rank(args));
    if ![1, rank].contains(&numbers.len()) || numbers.iter().any(|number| !(least..MOST).contains(number)) {
        raise!(RuntimeError, "The {name} of {} needs one number or {rank}, each at least {least}.", args.name);
    }
    Ok(numbers.into_iter().cycle().take(rank).collect())
}
