//! Python's own functions and types, and the few modules of its library that scripts lean on.

mod collections;
mod counters;
pub mod exceptions;
pub mod format;
mod functions;
mod math;
mod objects;
mod strings;
mod text;
mod tools;

pub use counters::COLLECTIONS;
pub use math::MATH;
pub use tools::{COPY, DATACLASSES, FUNCTOOLS, ITERTOOLS, TQDM, WARNINGS};

use crate::Library;
use crate::builtin::{Builtin, Module, function};
use crate::value::Value;

pub static BUILTINS: Module = Module {
    name: "builtins",
    library: Library::NumPy,
    tables: &[functions::FUNCTIONS, objects::FUNCTIONS, exceptions::NAMES],
    classes: &[&objects::OBJECT, &objects::PROPERTY, &objects::STATIC_METHOD, &objects::CLASS_METHOD],
    modules: &[],
};

/// Built-in names that are taken for inputs, unless the script calls them.
pub const LIKELY_VARIABLES: [&str; 4] = ["filter", "id", "map", "next"];
/// Built-in functions that stepfold lacks.
pub const MISSING: [&str; 12] =
    ["input", "open", "eval", "exec", "complex", "bytes", "dir", "vars", "help", "hash", "globals", "frozenset"];

/// The `__init__` of `object`.
pub static NOTHING: Builtin = function("__init__()", "", |_, _| Ok(Value::None));

/// The methods and properties of one of Python's own values.
pub fn methods_of(value: &Value) -> &'static [Builtin] {
    match value {
        Value::Str(_) => strings::METHODS,
        Value::List(_) => collections::LIST,
        Value::Tuple(_) => collections::TUPLE,
        Value::Dict(_) => collections::DICT,
        Value::Set(_) => collections::SET,
        Value::Float(_) => functions::FLOAT,
        Value::DType(..) => objects::DTYPE,
        Value::Builtin(_, _, Library::NumPy) => crate::numpy::UFUNC_METHODS,
        _ => &[],
    }
}

/// Whether a name after a dot may belong to one of Python's own values.
pub fn is_method_name(name: &str) -> bool {
    let tables = [strings::METHODS, collections::LIST, collections::DICT, collections::SET];
    tables.into_iter().flatten().flat_map(Builtin::names).any(|known| known == name)
}
