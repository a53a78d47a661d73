//! The SIMD loops behind the primitives. Each gives the very bits that its primitive's steps give, on every platform,
//! so none fuses a multiplication with an addition.
//!
//! They are a crate of their own so that they are optimised for speed in every build. No public function is generic,
//! since it would then be compiled with its caller.
//!
//! Arithmetic is done in one of four *working formats*: float32, float64, int32 and int64. Narrower elements are
//! widened a block at a time on their way in, and narrowed on their way out.
#![cfg_attr(target_arch = "wasm64", feature(simd_wasm64))]

mod buffer;
mod copy;
mod format;
pub mod functions;
mod lines;
mod marks;
mod meter;
mod number;
mod pointwise;
mod product;
mod reduce;
mod scan;
mod simd;
mod softmax;
mod strided;
mod tally;
mod top_k;
mod windows;

pub use buffer::Buffer;
pub use copy::{copy, gather, paste, spread};
pub use format::Format;
pub use marks::{add_marks, all_marked, count_marks};
pub use meter::Meter;
pub use pointwise::{Operation, pointwise};
pub use product::product;
pub use reduce::{BLOCK, Combiner, End, LANES, Reduction, combine_rows};
pub use scan::running_sums;
pub use softmax::softmax;
pub use strided::Strided;
pub use tally::Tally;
pub use top_k::top_k;
