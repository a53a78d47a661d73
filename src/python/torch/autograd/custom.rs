//! Gradients that a script writes itself: `torch.autograd.Function`, and hooks. Their code is stepped as any other.

use std::rc::Rc;

use stepfold_base::diagnostic::counted;
use stepfold_trace::ValueId;

use super::{Node, cut, detach, node_of, set_node, untracked};
use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::array::{Array, shape_text, views};
use crate::builtin::method;
use crate::class::NativeClass;
use crate::error::{Result, raise, refuse};
use crate::interpreter::Interpreter;
use crate::torch::class;
use crate::value::Value;

pub static FUNCTION: NativeClass = class("Function", None, &[method("apply(cls, *arguments)", "", apply)]);

static CONTEXT: NativeClass = class(
    "FunctionCtx",
    None,
    &[method("save_for_backward(self, *tensors)", "", |py, args| {
        py.set_attribute(&args[0], "saved_tensors", args[1].clone()).map(|()| Value::None)
    })],
);

/// One call of a `Function`.
pub struct Call {
    class: Value,
    context: Value,
    /// The node of each argument that requires a gradient.
    pub inputs: Vec<Option<ValueId>>,
    /// Each saved tensor, with what its storage then held.
    saved: Vec<(Array, ValueId)>,
}

fn apply(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let arguments = py.items(&args[1])?;
    let mut inputs = Vec::new();
    for argument in &arguments {
        let tensor = argument.as_array().filter(|_| !py.torch.graph.is_off);
        inputs.push(tensor.map(|tensor| node_of(py, tensor)).transpose()?.flatten());
    }
    let context = py.new_instance(&CONTEXT);
    context.set("saved_tensors", Value::tuple([]));
    context.set("needs_input_grad", Value::tuple(inputs.iter().map(|input| input.is_some().into())));
    let context = Value::Instance(context);
    if py.optional_attribute(&args[0], "setup_context")?.is_some() {
        refuse!("stepfold does not read setup_context. Give forward the parameter ctx, and save tensors there.");
    }
    let result = untracked(py, |py| py.call_method(&args[0], "forward", [vec![context.clone()], arguments].concat()))?;
    if inputs.iter().all(Option::is_none) {
        return Ok(result);
    }
    let Some(result) = result.as_array().filter(|result| result.dtype().is_float()).map(|result| detach(py, result))
    else {
        refuse!("stepfold follows a Function whose forward gives one tensor of floats.")
    };
    let saved = py.attribute(&context, "saved_tensors").and_then(|saved| py.items(&saved))?;
    let held = |tensor: &Array| (tensor.clone(), py.recording.contents(tensor.place().storage));
    let saved = saved.iter().filter_map(Value::as_array).map(held).collect();
    let node = cut(py, py.recording.contents(result.place().storage), result.layout())?;
    py.torch.graph.nodes.insert(node, Node::Custom(Rc::new(Call { class: args[0].clone(), context, inputs, saved })));
    set_node(py, &result, node);
    let name = py.attribute(&args[0], "__name__")?;
    result.tracking().borrow_mut().grad_fn = format!("{}Backward", py.str(&name)?);
    Ok(result.into())
}

impl Call {
    /// Each input's node and share.
    pub fn backward(&self, py: &mut Interpreter, upstream: ValueId) -> Result<Vec<(ValueId, ValueId)>> {
        if self.saved.iter().any(|(tensor, held)| py.recording.contents(tensor.place().storage) != *held) {
            raise!(RuntimeError, "A tensor that this Function saved for backward has since been changed in place.");
        }
        let upstream = py.result(PyTorch, upstream)?;
        let answer = py.call_method(&self.class, "backward", [self.context.clone(), upstream])?;
        let shares = answer.as_sequence().unwrap_or_else(|| vec![answer]);
        if shares.len() < self.inputs.len() || shares[self.inputs.len()..].iter().any(|extra| !extra.is_none()) {
            let (wanted, given) = (counted(self.inputs.len(), "gradient"), shares.len());
            raise!(
                RuntimeError,
                "backward must give {wanted}, one for each argument of forward, but gives {given}. None will do."
            );
        }
        let pairs = self.inputs.iter().zip(&shares).filter_map(|(input, share)| input.zip(share.given()));
        pairs.map(|(input, share)| Ok((input, gradient_like(py, input, share)?))).collect()
    }
}

/// A script's tensor as the gradient of a value. It may still be broadcast.
fn gradient_like(py: &mut Interpreter, model: ValueId, gradient: &Value) -> Result<ValueId> {
    let gradient = py.array_for(PyTorch, gradient).and_then(|gradient| py.read(&gradient))?;
    let (wanted, given, dtype) = (py.shape(model), py.shape(gradient), py.dtype(model));
    if wanted.len() > given.len() || views::broadcast_clash(&wanted, &given).is_some() {
        raise!(
            RuntimeError,
            "The gradient has the shape {}, but its tensor has {}.",
            shape_text(&given),
            shape_text(&wanted)
        );
    }
    py.formula(&[gradient], |t| t[0].summed_to(&wanted).cast(dtype))
}

/// A hook that gives a tensor replaces the gradient.
pub fn call_hooks(py: &mut Interpreter, hooks: &Value, mut gradient: ValueId) -> Result<ValueId> {
    for hook in py.items(hooks)? {
        let given = py.result(PyTorch, gradient)?;
        let answer = py.call(&hook, [given.clone()])?;
        gradient = gradient_like(py, gradient, answer.given().unwrap_or(&given))?;
    }
    Ok(gradient)
}
