//! The functions of NumPy and PyTorch that stepfold reads, each spelt out in TensorFlow's ops.

mod creation;
mod layout;
mod pointwise;
mod products;
mod reductions;

use super::arguments::{Call, Form};
use super::builder::{Builder, Built};
use super::spelling::Library;
use super::tensorflow;
use super::term::Term;

type Build = fn(&mut Builder, &Call) -> Built<Term>;

/// A library's names for a function, with spaces between them, and its parameters as
/// [`super::arguments::Parameters::parse`] reads them. After `... `, the last positional one may be spread out.
type Entry = (&'static str, &'static str);

pub struct Function {
    numpy: Entry,
    pytorch: Entry,
    /// For a `build` that serves several functions.
    pub op: &'static str,
    pub build: Build,
}

const ABSENT: Entry = ("", "");

const fn function(numpy: Entry, pytorch: Entry, op: &'static str, build: Build) -> Function {
    Function { numpy, pytorch, op, build }
}

/// A function with the same names and parameters in both libraries.
const fn shared(entry: Entry, op: &'static str, build: Build) -> Function {
    function(entry, entry, op, build)
}

/// The methods of NumPy's arrays. Any other method is PyTorch's spelling.
#[rustfmt::skip]
const NUMPY_METHODS: [&str; 27] = [
    "all", "any", "argmax", "argmin", "astype", "clip", "conj", "conjugate", "copy", "cumprod", "cumsum", "dot",
    "flatten", "max", "mean", "min", "prod", "ravel", "reshape", "round", "squeeze", "std", "sum", "swapaxes", "take",
    "transpose", "var",
];

fn all() -> impl Iterator<Item = &'static Function> {
    [pointwise::FUNCTIONS, reductions::FUNCTIONS, products::FUNCTIONS, layout::FUNCTIONS, creation::FUNCTIONS]
        .into_iter()
        .flatten()
}

/// The function and its parameters. A name that starts with a dot in an entry is only a method's, and comes first.
pub fn find(name: &str, library: Library, form: Form) -> Option<(&'static Function, &'static str)> {
    let name = if library == Library::TensorFlow { name.trim_start_matches("reduce_") } else { name };
    let is_pytorch = library == Library::PyTorch;
    if form == Form::Method && !is_pytorch && !NUMPY_METHODS.contains(&name) {
        return None;
    }
    all().find_map(|function| {
        let (names, signature) = if is_pytorch { function.pytorch } else { function.numpy };
        let is_named = |own: &str| own == name || (form == Form::Method && own.strip_prefix('.') == Some(name));
        names.split(' ').any(is_named).then_some((function, signature))
    })
}

/// Whether a method, or else a bare function, of this name is PyTorch's and no other library's.
pub fn is_only_pytorchs(name: &str, is_method: bool) -> bool {
    let form = if is_method { Form::Method } else { Form::Bare };
    find(name, Library::NumPy, form).is_none()
        && find(name, Library::PyTorch, form).is_some()
        && (is_method || tensorflow::in_other_letters(name).is_none())
}

pub fn names<'n>() -> impl Iterator<Item = &'n str> {
    let names = all().flat_map(|function| [function.numpy.0, function.pytorch.0]).flat_map(str::split_whitespace);
    names.map(|name| name.trim_start_matches('.'))
}
