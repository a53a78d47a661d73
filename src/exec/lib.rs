//! Running a tensor program, inferring its shapes and differentiating it.

pub mod autodiff;
pub mod eval;
pub mod random;
mod regions;
pub mod shapes;
mod stepper;
#[cfg(test)]
mod tests;

pub use regions::single_op;
pub use stepper::as_op_def;
