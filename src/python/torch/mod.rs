//! PyTorch's functions, and the methods of its tensors.

pub mod hooks;

use crate::Library;
use crate::array::Array;
use crate::builtin::Module;
use crate::error::{Result, refuse};
use crate::interpreter::Interpreter;
use crate::value::Value;

pub static TORCH: Module = Module { name: "torch", library: Library::PyTorch, tables: &[], classes: &[], modules: &[] };

#[derive(Default)]
pub struct State {}

#[derive(Default)]
pub struct Tracking {}

pub fn text(py: &mut Interpreter, tensor: &Array) -> Result<String> {
    Ok(format!("tensor({:.1000})", py.cells(tensor)?))
}

pub fn set_attribute(_: &mut Interpreter, _: &Array, name: &str, _: Value) -> Result<()> {
    refuse!("stepfold cannot set {name:.40} of a tensor.")
}
