//! One definition per op: its signature, shape, kernel, steps and gradient.

mod attr;

pub use attr::{Attr, Attrs};
