//! Dtypes, shapes, layouts and values, and how two values differ.

mod builder;
mod change;
mod element;
mod layout;
mod packed;
mod scalar;
mod storage;
mod types;
mod value;
mod views;

pub use builder::TensorBuilder;
pub use change::{Change, Margin, Tolerance};
pub use element::{Element, format_of};
pub use layout::Layout;
pub use scalar::{Complex, Scalar};
pub use stepfold_base::dtype::{DType, DTypes, NumberKind};
pub use stepfold_base::float_format::FloatFormat;
pub use stepfold_base::shape;
pub(crate) use storage::Allocation;
pub use storage::SharedBytes;
pub use types::{Dim, TensorType};
pub use value::Tensor;
