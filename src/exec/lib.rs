//! Running a tensor program, inferring its shapes and differentiating it.

pub mod autodiff;
pub mod eval;
pub mod random;
pub mod shapes;
mod stepper;

pub use stepper::as_op_def;
