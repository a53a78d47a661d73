//! The SIMD loops behind the quick float32 kernels. Each gives the very bits that its op's steps give.
//!
//! They are a crate of their own so that they are optimised for speed in every build, even the one that is made small.
//! A *run* is a stretch of neighbouring elements that gives one result. A *row* is combined with other rows, column by column.
#![cfg_attr(target_arch = "wasm64", feature(simd_wasm64))]

mod buffer;
mod copy;
mod exp;
mod extremes;
mod places;
mod simd;
mod softmax;
mod streams;
mod strided;
mod sums;
mod tally;
mod top_k;

pub use buffer::Buffer;
pub use copy::copy;
pub use extremes::{End, extremes_of_rows, extremes_of_runs, maxima_of_windows};
pub use places::{places_in_columns, places_in_runs};
pub use softmax::{softmax, softmax_exps};
pub use strided::Strided;
pub use sums::{BLOCK, LANES, add_rows, running_sums, sums_of_columns, sums_of_runs};
pub use tally::Tally;
pub use top_k::top_k;
