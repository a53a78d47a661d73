//! Dtypes, shapes, layouts and values, and how two values differ.

mod change;
mod dtype;
mod element;
mod layout;
mod scalar;
pub mod shape;
mod types;
mod value;

pub use change::{Change, Margin, Tolerance};
pub use dtype::{DType, DTypes};
pub use element::Element;
pub use layout::Layout;
pub use scalar::{Complex, Scalar};
pub use stepfold_base::random::Random;
pub use types::{Dim, TensorType};
pub use value::Tensor;
pub use value::TensorBuilder;
