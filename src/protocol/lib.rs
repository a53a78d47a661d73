//! The types of requests and replies: all that the page knows of the engine.

mod problem;

pub use problem::{Failure, Problem, utf16_offset};
