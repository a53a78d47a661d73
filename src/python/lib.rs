//! Runs NumPy and PyTorch scripts as people type them, and writes each run into a [`Recording`].
//!
//! - `interpreter` walks the syntax tree. `builtins` has Python's own functions and types.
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
mod narrow;
mod numpy;
mod random;
#[cfg(test)]
mod tests;
mod torch;
mod value;

pub(crate) use interpreter::Extent;
pub use interpreter::{StraightLine, Use, Watched, callable_names};
use stepfold_base::diagnostic::Diagnostic;
pub use stepfold_script::Library;
use stepfold_script::Script;
use stepfold_tensor::Tensor;
use stepfold_trace::Recording;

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
    interpreter::Interpreter::new(&Script::parse(text), options).run()
}

/// Runs a script, and gives its tensor code as an expression over inputs. It refuses, at its place, the first
/// statement that is more than an assignment or an expression.
pub fn straight_line(text: &str, options: &Options) -> Result<StraightLine, Diagnostic> {
    interpreter::Interpreter::new(&Script::parse(text), options).straight_line()
}

/// [`run`] within `most_work`, which also tells what the script used and what the `wanted` variables end as.
pub fn run_watched(text: &str, options: &Options, wanted: &[&str], most_work: u64) -> Watched {
    interpreter::Interpreter::new(&Script::parse(text), options).run_watched(wanted, most_work)
}

/// The library that a script's spelling settles, or else `usual`.
pub fn library_of(text: &str, usual: Library) -> Library {
    interpreter::Interpreter::new(&Script::parse(text), &Options { library: Some(usual), ..Options::default() }).library
}

pub fn extent_of(text: &str) -> Extent {
    Extent::of(&Script::parse(text))
}

fn module_of(library: Library) -> &'static builtin::Module {
    match library {
        Library::NumPy => &numpy::NUMPY,
        Library::PyTorch => &torch::TORCH,
    }
}
