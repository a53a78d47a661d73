//! Running a tensor program, inferring its shapes and differentiating it.

pub mod autodiff;
mod cost;
pub mod eval;
pub mod random;
mod regions;
pub mod shapes;
mod stepper;
#[cfg(test)]
mod tests;

pub use cost::cost;
pub use regions::single_op;
pub use stepper::as_op_def;
