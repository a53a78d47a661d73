//! The calls behind the Lessons workspace, and a lesson as it is shown.

mod exercise;
mod page;
mod prose;
mod requests;

pub use exercise::*;
pub use page::*;
pub use prose::*;
pub use requests::*;
