//! NumPy's functions, and the methods of its arrays.

mod create;
mod join;
mod linalg;
mod pointwise;
mod print;
mod reduce;
mod search;
mod testing;
mod views;

pub use create::call_dtype;
pub use pointwise::{ACTIVATIONS, UFUNC_METHODS};
pub use print::{PrintOptions, text};
pub use views::set_shape;

use crate::Library;
use crate::builtin::{Builtin, Module};

pub use create::{FLOAT_INFO, INTEGER_INFO};

pub static NUMPY: Module = Module {
    name: "numpy",
    library: Library::NumPy,
    tables: &[
        create::TABLE,
        views::TABLE,
        join::TABLE,
        pointwise::TABLE,
        reduce::TABLE,
        search::TABLE,
        linalg::PRODUCTS,
        print::TABLE,
    ],
    classes: &[
        &create::FLOAT_INFO,
        &create::INTEGER_INFO,
        &print::ERROR_STATE,
        &print::PRINT_OPTIONS,
        &views::VECTORIZE,
    ],
    modules: &[
        &module("numpy.linalg", &[linalg::TABLE]),
        &module("numpy.testing", &[testing::TABLE]),
        &crate::random::NUMPY_RANDOM,
        &Module { modules: &[&module("numpy.lib.stride_tricks", &[views::STRIDE_TRICKS])], ..module("numpy.lib", &[]) },
    ],
};

const fn module(name: &'static str, tables: &'static [&'static [Builtin]]) -> Module {
    Module { name, library: Library::NumPy, tables, classes: &[], modules: &[] }
}
