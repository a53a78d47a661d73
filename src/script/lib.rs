//! What the interpreter of scripts and the reader of expressions share: Python's syntax, its arithmetic on plain
//! numbers, and the rules by which NumPy and PyTorch promote dtypes.

mod nesting;
pub mod numbers;
mod operator;
mod parse;
mod paste;
pub mod promote;

pub use operator::{Operator, Prefix};
pub use parse::Script;
pub use ruff_python_ast as ast;
pub use ruff_text_size::{Ranged, TextRange};
use stepfold_tensor::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Library {
    NumPy,
    PyTorch,
}

impl Library {
    pub fn name(self) -> &'static str {
        match self {
            Library::NumPy => "NumPy",
            Library::PyTorch => "PyTorch",
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Library::NumPy => "array",
            Library::PyTorch => "tensor",
        }
    }

    pub fn axis_word(self) -> &'static str {
        match self {
            Library::NumPy => "axis",
            Library::PyTorch => "dim",
        }
    }

    /// The dtype that a Python float becomes.
    pub fn default_float(self) -> DType {
        match self {
            Library::NumPy => DType::Float64,
            Library::PyTorch => DType::Float32,
        }
    }
}
