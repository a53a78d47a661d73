//! The calls behind the Rewrite workspace. [`Open`] runs the rules once, and the others look at any step.

mod compare;
mod inputs;
mod picture;
mod replies;
mod requests;
mod targets;

pub use compare::*;
pub use inputs::*;
pub use picture::*;
pub use replies::*;
pub use requests::*;
pub use targets::*;
