//! The libraries' random streams.

use crate::Library;
use crate::builtin::Module;

pub static NUMPY_RANDOM: Module =
    Module { name: "numpy.random", library: Library::NumPy, tables: &[], classes: &[], modules: &[] };

#[derive(Default)]
pub struct Streams {}
