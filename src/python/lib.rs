//! Runs NumPy and PyTorch scripts as people type them, and writes each run into a [`Recording`].
//!
//! - [`syntax`] cleans up a pasted text and parses it.
//! - `interpreter` walks the tree. `builtins` has Python's own functions and types.
//! - `array` is what both libraries share: views of a storage, indexing, promotion, and lowerings to the primitives.
//! - `numpy`, `torch`, `random` and `einops` are tables of functions, which `builtin` says how to declare.

mod arguments;
mod array;
mod builtin;
mod builtins;
mod class;
mod einops;
mod error;
mod interpreter;
mod numpy;
mod random;
pub mod syntax;
mod torch;
mod value;

use stepfold_tensor::{DType, Tensor};
use stepfold_trace::Recording;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Library {
    NumPy,
    PyTorch,
}

#[derive(Clone, Default)]
pub struct Options {
    /// The library of the inputs and of bare function names, where the script's spelling does not settle it.
    pub library: Option<Library>,
    /// Values for names that the script reads and never defines.
    pub named_inputs: Vec<(String, Tensor)>,
    /// Values for the other such names, in the order of their first use.
    pub inputs: Vec<Tensor>,
    /// Whether a small sample stands in for an input that has no value. Otherwise that is a fault.
    pub uses_samples: bool,
}

/// Runs a script to its end, or to its first fault, which the recording then holds.
pub fn run(text: &str, options: &Options) -> Recording {
    interpreter::Interpreter::new(&syntax::Script::parse(text), options).run()
}

impl Library {
    pub fn name(self) -> &'static str {
        match self {
            Library::NumPy => "NumPy",
            Library::PyTorch => "PyTorch",
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Library::NumPy => "array",
            Library::PyTorch => "tensor",
        }
    }

    fn axis_word(self) -> &'static str {
        match self {
            Library::NumPy => "axis",
            Library::PyTorch => "dim",
        }
    }

    /// The dtype that a Python float becomes.
    fn default_float(self) -> DType {
        match self {
            Library::NumPy => DType::Float64,
            Library::PyTorch => DType::Float32,
        }
    }

    fn module(self) -> &'static builtin::Module {
        match self {
            Library::NumPy => &numpy::NUMPY,
            Library::PyTorch => &torch::TORCH,
        }
    }
}
