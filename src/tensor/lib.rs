//! Dtypes, shapes, layouts and values, and how two values differ.

mod change;
mod dtype;
mod element;
mod layout;
mod random;
mod scalar;
pub mod shape;
mod types;
mod value;

pub use change::{Change, Margin, Tolerance};
pub use dtype::{DType, DTypes};
pub use element::Element;
pub use layout::Layout;
pub use random::Random;
pub use scalar::{Complex, Scalar};
pub use types::{Dim, TensorType};
pub use value::Tensor;
pub use value::TensorBuilder;
