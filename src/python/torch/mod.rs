//! PyTorch. Its tensors are the arrays of [`crate::array`], which also has the lowerings that NumPy shares.

mod autograd;
mod create;
mod data;
mod functional;
mod indexing;
mod nn;
mod optim;
mod order;
mod pointwise;
mod products;
mod reduce;
mod shapes;
mod tensor;
#[cfg(test)]
mod tests;
mod text;

pub use nn::MODULE;

use std::borrow::Cow;

use indexmap::IndexSet;
use stepfold_ops::primitive::Term;
use stepfold_tensor::DType;
use stepfold_trace::{StorageId, ValueId};

pub use autograd::{Tracking, hooks, set_attribute, untracked};
pub use create::finish_new;
pub use text::text;

use crate::Library::PyTorch;
use crate::arguments::{Arguments, Which};
use crate::array::Array;
use crate::builtin::{Builtin, Module, method};
use crate::class::NativeClass;
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::random;
use crate::value::{TupleKind, Value};

pub static TORCH: Module = Module {
    name: "torch",
    library: PyTorch,
    tables: &[
        tensor::TABLE,
        create::TABLE,
        shapes::TABLE,
        pointwise::TABLE,
        reduce::TABLE,
        order::TABLE,
        indexing::TABLE,
        products::TABLE,
        functional::IN_TORCH,
        autograd::TABLE,
        text::TABLE,
        random::torch::TABLE,
    ],
    classes: &[
        &tensor::DEVICE,
        &random::torch::GENERATOR,
        &autograd::NO_GRAD,
        &autograd::ENABLE_GRAD,
        &autograd::INFERENCE_MODE,
        &autograd::SET_GRAD_ENABLED,
    ],
    modules: &[
        &nn::NN,
        &optim::OPTIM,
        &products::LINALG,
        &autograd::AUTOGRAD,
        &tensor::CUDA,
        &tensor::BACKENDS,
        &data::UTILS,
        &random::torch::MODULE,
    ],
};

/// What PyTorch keeps for a whole run.
#[derive(Default)]
pub struct State {
    graph: autograd::Graph,
    print_options: text::PrintOptions,
    /// The storages that `data_ptr` has been asked about.
    addressed: IndexSet<StorageId>,
}

pub const fn class(name: &'static str, base: Option<&'static NativeClass>, members: &'static [Builtin]) -> NativeClass {
    NativeClass { name, base, library: PyTorch, members }
}

/// A new tensor that holds a value.
fn tensor(py: &mut Interpreter, value: ValueId) -> Result<Value> {
    py.result(PyTorch, value)
}

/// What `max` and `sort` give.
fn values_and_indices(py: &mut Interpreter, name: &'static str, values: ValueId, indices: ValueId) -> Result<Value> {
    Ok(named_pair(name, [tensor(py, values)?, tensor(py, indices)?]))
}

fn named_pair(name: &'static str, fields: [Value; 2]) -> Value {
    Value::tuple_of_kind(TupleKind::Named(name, &["values", "indices"]), fields)
}

/// A tensor, or the tensors that a value holds.
fn one_or_many(py: &mut Interpreter, value: &Value) -> Result<Vec<Array>> {
    let items = if value.as_array().is_some() { vec![value.clone()] } else { py.items(value)? };
    items.iter().map(|item| py.array_for(PyTorch, item)).collect()
}

fn optional_tensor(py: &mut Interpreter, args: &Arguments, which: impl Which) -> Result<Option<ValueId>> {
    args[which].given().map(|_| args.tensor(py, which)).transpose()
}

/// A tensor of floats.
fn floats(py: &mut Interpreter, args: &Arguments, which: impl Which) -> Result<ValueId> {
    let value = args.tensor(py, which)?;
    let dtype = py.dtype(value);
    if !dtype.is_float() {
        raise!(
            RuntimeError,
            "{} needs floats, and this tensor is {dtype}. Convert it first, with .float().",
            args.name
        );
    }
    Ok(value)
}

fn check_same_dtype(py: &Interpreter, args: &Arguments, first: ValueId, second: ValueId) -> Result<()> {
    let (first, second) = (py.dtype(first), py.dtype(second));
    if first != second {
        raise!(
            RuntimeError,
            "{} needs one dtype, but has {first} and {second}. Convert one, as with .float().",
            args.name
        );
    }
    Ok(())
}

/// PyTorch works on 16-bit floats in float32, and rounds once at the end.
fn widened(py: &mut Interpreter, value: ValueId) -> Result<ValueId> {
    let dtype = py.dtype(value);
    if dtype.is_float() && dtype.bytes() == 2 { py.cast(value, DType::Float32) } else { Ok(value) }
}

/// A formula whose value is a stage of the running op.
fn stage(
    py: &mut Interpreter,
    name: &'static str,
    sentence: impl Into<Cow<'static, str>>,
    values: &[ValueId],
    write: impl for<'b> FnOnce(&[Term<'b>]) -> Term<'b>,
) -> Result<ValueId> {
    let value = py.formula(values, write)?;
    Ok(py.stage(value, name, sentence))
}

/// A value and the axis that the argument `dim` names. A single number counts as a vector of one.
struct Along {
    value: ValueId,
    axis: usize,
    is_scalar: bool,
}

impl Along {
    fn of(py: &mut Interpreter, args: &Arguments, value: ValueId) -> Result<Along> {
        let is_scalar = py.rank(value) == 0;
        let value = if is_scalar { py.flatten(value)? } else { value };
        Ok(Along { value, axis: args.axis(py, "dim", py.rank(value))?, is_scalar })
    }

    fn length(&self, py: &Interpreter) -> usize {
        py.shape(self.value)[self.axis]
    }

    /// A result in the rank of the original, or without the axis if it has the size 1 there and is not to be kept.
    fn restore(&self, py: &mut Interpreter, result: ValueId, keeps_axis: bool) -> Result<ValueId> {
        let mut shape = py.shape(result);
        if (self.is_scalar || !keeps_axis) && shape[self.axis] == 1 {
            shape.remove(self.axis);
        }
        py.reshape(result, &shape)
    }
}

static HOOK_HANDLE: NativeClass = class(
    "RemovableHandle",
    None,
    &[method("remove(self)", "", |py, args| {
        if let (Value::List(hooks), hook) = (py.attribute(&args[0], "hooks")?, py.attribute(&args[0], "hook")?) {
            hooks.borrow_mut().retain(|other| !other.is(&hook));
        }
        Ok(Value::None)
    })],
);

/// Adds a function to a list of hooks, and gives the handle that removes it.
fn add_hook(py: &mut Interpreter, hooks: Value, hook: &Value) -> Result<Value> {
    py.call_method(&hooks, "append", [hook.clone()])?;
    let handle = py.new_instance(&HOOK_HANDLE);
    handle.set("hooks", hooks);
    handle.set("hook", hook.clone());
    Ok(Value::Instance(handle))
}
