//! An op's call as a Python script for TensorFlow, NumPy, PyTorch and JAX.

mod fields;
mod notes;
mod python;
pub mod request;
mod template;
#[cfg(test)]
mod tests;

use stepfold_ops::Args;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snippet {
    pub library: &'static str,
    /// A whole script that prints `result`, or `None` where the library has no equivalent call.
    /// It loads a large input from the file of its name, such as `x.npy`.
    pub code: Option<String>,
    /// Why the library's answer differs for these inputs, or may.
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Library {
    TensorFlow,
    NumPy,
    PyTorch,
    Jax,
}

/// One for each library, in a fixed order.
pub fn for_call(args: &Args) -> Vec<Snippet> {
    let libraries = [Library::TensorFlow, Library::NumPy, Library::PyTorch, Library::Jax];
    let facts = notes::Facts::of(args);
    let snippet = |library: Library| {
        let code = template::call(library, args).map(|call| python::script(library, args, &call));
        let note = code.as_ref().and_then(|_| notes::for_library(library, &facts));
        Snippet { library: library.name(), code, note }
    };
    libraries.map(snippet).into()
}

impl Library {
    fn name(self) -> &'static str {
        match self {
            Library::TensorFlow => "TensorFlow",
            Library::NumPy => "NumPy",
            Library::PyTorch => "PyTorch",
            Library::Jax => "JAX",
        }
    }

    /// What scripts call the module that has the dtypes.
    fn module(self) -> &'static str {
        match self {
            Library::TensorFlow => "tf",
            Library::NumPy => "np",
            Library::PyTorch => "torch",
            Library::Jax => "jnp",
        }
    }
}
