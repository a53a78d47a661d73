//! Searches for counterexamples.

pub mod compare;
