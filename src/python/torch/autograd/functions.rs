//! What a script calls of autograd.

use stepfold_ops::primitive::{Primitive, functions as f};
use stepfold_trace::ValueId;

use super::backward::{self, Request};
use super::custom;
use super::{detach, grad, grad_fn, is_leaf, node_of, requires_grad, set_data, set_grad, set_requires_grad, with_mode};
use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::array::{Array, shape_text};
use crate::builtin::{Builtin, Module, both, function, method, property};
use crate::class::NativeClass;
use crate::error::{Error, Result, raise, refuse};
use crate::interpreter::Interpreter;
use crate::torch::{add_hook, class, one_or_many, untracked};
use crate::value::Value;

pub static TABLE: &[Builtin] = &[
    method("backward(self, gradient=None, retain_graph=None, create_graph=False, inputs=None)", "", backward),
    both("detach(input)", "Views {0} without its history, so no gradient flows back through it.", |py, args| {
        args.array(py, 0).map(|tensor| detach(py, &tensor).into())
    }),
    property("data(self)", "", |py, args| args.array(py, 0).map(|tensor| detach(py, &tensor).into())),
    property("grad(self)", "", |py, args| Ok(grad(&args.array(py, 0)?).map_or(Value::None, Value::Array))),
    property("requires_grad(self)", "", |py, args| args.array(py, 0).map(|tensor| requires_grad(py, &tensor).into())),
    property("is_leaf(self)", "", |py, args| args.array(py, 0).map(|tensor| is_leaf(py, &tensor).into())),
    property("grad_fn(self)", "", |py, args| {
        let tensor = args.array(py, 0)?;
        let Some(name) = grad_fn(py, &tensor) else { return Ok(Value::None) };
        let function = py.new_instance(&BACKWARD_FUNCTION);
        function.set("__name__", name);
        Ok(Value::Instance(function))
    }),
    method("requires_grad_(self, requires_grad=True)", "", |py, args| {
        let (tensor, requires) = (args.array(py, 0)?, args.flag(py, 1)?);
        set_requires_grad(py, &tensor, requires).map(|()| tensor.into())
    }),
    method("retain_grad(self)", "", |py, args| {
        let tensor = args.array(py, 0)?;
        let node = tracked_node(py, &tensor)?;
        py.torch.graph.keepers.insert(node, tensor);
        Ok(Value::None)
    }),
    method("register_hook(self, hook)", "", |py, args| {
        let node = args.array(py, 0).and_then(|tensor| tracked_node(py, &tensor))?;
        let hooks = py.torch.graph.gradient_hooks.entry(node).or_insert_with(|| Value::list([])).clone();
        add_hook(py, hooks, &args[1])
    }),
    method("__deepcopy__(self)", "", deep_copy),
    function("is_grad_enabled()", "", |py, _| Ok((!py.torch.graph.is_off).into())),
];

pub static AUTOGRAD: Module = Module {
    name: "torch.autograd",
    library: PyTorch,
    tables: &[&[
        function(
            "backward(tensors, grad_tensors=None, retain_graph=None, create_graph=False, *, inputs=None)",
            "",
            backward,
        ),
        function(
            "grad(outputs, inputs, grad_outputs=None, retain_graph=None, create_graph=False, [only_inputs=True], \
             allow_unused=False)",
            "",
            gradients,
        ),
        function("Variable(data, requires_grad=False)", "", |py, args| {
            let (data, requires) = (args.array(py, 0)?, args.flag(py, 1)?);
            let tensor = detach(py, &data);
            set_requires_grad(py, &tensor, requires).map(|()| tensor.into())
        }),
        function("set_detect_anomaly([mode=False])", "", |_, _| Ok(Value::None)),
    ]],
    classes: &[&custom::FUNCTION],
    modules: &[],
};

static BACKWARD_FUNCTION: NativeClass = class(
    "Node",
    None,
    &[
        method("name(self)", "", |py, args| py.attribute(&args[0], "__name__")),
        method("__repr__(self)", "", |py, args| {
            let name = py.attribute(&args[0], "__name__")?;
            Ok(format!("<{} object>", py.str(&name)?).into())
        }),
    ],
);

/// `tensor.name = value`.
pub fn set_attribute(py: &mut Interpreter, tensor: &Array, name: &str, value: Value) -> Result<()> {
    match name {
        "requires_grad" => py.truth(&value).and_then(|requires| set_requires_grad(py, tensor, requires))?,
        "data" => py.array_for(PyTorch, &value).and_then(|data| set_data(py, tensor, &data))?,
        "grad" => {
            let grad = value.given().map(|grad| py.array_for(PyTorch, grad)).transpose()?;
            if grad.as_ref().is_some_and(|grad| grad.shape() != tensor.shape() || grad.dtype() != tensor.dtype()) {
                let shape = shape_text(&tensor.shape());
                raise!(RuntimeError, "A gradient needs its tensor's shape and dtype: {shape} and {}.", tensor.dtype());
            }
            set_grad(tensor, grad);
        }
        _ => refuse!("stepfold can set only data, grad and requires_grad of a tensor, and not {name:.40}."),
    }
    Ok(())
}

fn deep_copy(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let original = args.array(py, 0)?;
    if !is_leaf(py, &original) {
        raise!(RuntimeError, "Only a leaf can be deep-copied, and this tensor was computed. Use detach().clone().");
    }
    let copy = untracked(py, |py| py.copy_of(&original))?;
    let is_parameter = original.tracking().borrow().is_parameter;
    copy.tracking().borrow_mut().is_parameter = is_parameter;
    let gradient = grad(&original).filter(|_| !is_parameter);
    set_grad(&copy, gradient.map(|gradient| untracked(py, |py| py.copy_of(&gradient))).transpose()?);
    set_requires_grad(py, &copy, requires_grad(py, &original)).map(|()| copy.into())
}

fn tracked_node(py: &mut Interpreter, tensor: &Array) -> Result<ValueId> {
    let Some(node) = node_of(py, tensor)? else {
        raise!(
            RuntimeError,
            "This tensor has no history to go back through: nothing that it came from requires a gradient, or it was \
             made under no_grad. Give a leaf requires_grad=True."
        )
    };
    Ok(node)
}

fn seed(py: &mut Interpreter, output: &Array, given: &Value) -> Result<ValueId> {
    let shape = output.shape();
    if given.is_none() {
        if output.size() != 1 {
            raise!(
                RuntimeError,
                "A backward pass starts from one number, and this tensor has the shape {}. Reduce it first, as with \
                 .sum(), or pass a gradient of that shape.",
                shape_text(&shape)
            );
        }
        return py.generate(output.dtype(), &shape, |_| stepfold_tensor::Scalar::Int(1));
    }
    let given = py.array_for(PyTorch, given)?;
    if given.shape() != shape {
        let (own, wanted) = (shape_text(&given.shape()), shape_text(&shape));
        let message = format!("The gradient has the shape {own}, but its tensor has {wanted}.");
        let sides = [("the tensor", &shape[..], None), ("the gradient", &given.shape(), None)];
        return Err(Error::clash(message, sides).raised_as("RuntimeError"));
    }
    py.read(&given).and_then(|value| py.cast(value, output.dtype()))
}

/// From the first argument, `retain_graph`, `create_graph` and `inputs`. `given` holds the outputs' gradients.
fn request(py: &mut Interpreter, args: &Arguments, given: &Value) -> Result<Request> {
    let outputs = one_or_many(py, &args[0])?;
    let given =
        given.as_sequence().unwrap_or_else(|| vec![given.clone(); if given.is_none() { outputs.len() } else { 1 }]);
    if outputs.is_empty() || given.len() != outputs.len() {
        raise!(
            RuntimeError,
            "There are {} tensors to start from, and {} gradients for them.",
            outputs.len(),
            given.len()
        );
    }
    let creates_graph = args.flag(py, "create_graph")?;
    let mut seeds = Vec::new();
    for (output, given) in outputs.iter().zip(&given) {
        seeds.push((tracked_node(py, output)?, with_mode(py, creates_graph, |py| seed(py, output, given))?));
    }
    let inputs = args["inputs"].given().map(|inputs| one_or_many(py, inputs)).transpose()?;
    let targets = inputs.map(|inputs| inputs.iter().map(|input| tracked_node(py, input)).collect()).transpose()?;
    let retains_graph = if args["retain_graph"].is_none() { creates_graph } else { args.flag(py, "retain_graph")? };
    Ok(Request { seeds, loss: py.recording.snapshot(&outputs[0].place()), targets, retains_graph, creates_graph })
}

fn backward(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let request = request(py, args, &args[1])?;
    if let Some(targets) = &request.targets {
        let inputs = one_or_many(py, &args["inputs"])?;
        py.torch.graph.keepers.extend(targets.iter().copied().zip(inputs));
    }
    let gradients = backward::run(py, &request)?;
    let is_wanted = |node: &ValueId| request.targets.as_ref().is_none_or(|targets| targets.contains(node));
    let kept =
        |(node, &gradient)| Some((py.torch.graph.keepers.get(node).filter(|_| is_wanted(node))?.clone(), gradient));
    let mut kept: Vec<(Array, ValueId)> = gradients.iter().filter_map(kept).collect();
    kept.sort_by_key(|(tensor, _)| tensor.number());
    for (tensor, gradient) in kept {
        with_mode(py, request.creates_graph, |py| keep(py, &tensor, gradient))?;
    }
    Ok(Value::None)
}

/// Puts a gradient into `.grad`, or adds it to what is there.
fn keep(py: &mut Interpreter, tensor: &Array, gradient: ValueId) -> Result<()> {
    // A value of its own, so that it is not named after the last op that handed it on.
    let gradient = py.apply(Primitive::reshape(&py.shape(gradient)), &[gradient])?;
    let new = py.new_array(PyTorch, gradient)?;
    let Some(old) = grad(tensor) else {
        set_grad(tensor, Some(new));
        return Ok(());
    };
    let sentence =
        "Adds this pass's gradient to what .grad already held. That is why a loop clears it with zero_grad().";
    py.op("accumulate", sentence, &[], |py| {
        py.note_operand(".grad before", &old);
        py.note_operand("this pass", &new);
        let terms = [py.read(&old)?, py.read(&new)?];
        let total = py.map(&f::ADD, &terms)?;
        if py.torch.graph.is_off && is_leaf(py, tensor) {
            return py.write(&old, total).map(|()| old.clone().into());
        }
        let total = py.new_array(PyTorch, total)?;
        set_grad(tensor, Some(total.clone()));
        Ok(total.into())
    })?;
    Ok(())
}

fn gradients(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let request = request(py, args, &args["grad_outputs"])?;
    let gradients = backward::run(py, &request)?;
    let mut results = Vec::new();
    for target in request.targets.iter().flatten() {
        results.push(match gradients.get(target) {
            Some(&gradient) => with_mode(py, request.creates_graph, |py| py.result(PyTorch, gradient))?,
            None if args.flag(py, "allow_unused")? => Value::None,
            None => raise!(
                RuntimeError,
                "The output does not depend on input {}. For None, pass allow_unused=True.",
                results.len()
            ),
        });
    }
    Ok(Value::tuple(results))
}

/// A context manager that is also a decorator. Its attribute `mode` says whether autograd records inside.
static GRAD_MODE: NativeClass = class(
    "_GradMode",
    None,
    &[
        method("__enter__(self)", "", |py, args| switch_mode(py, &args[0])),
        method("__exit__(self, *details)", "", |py, args| {
            let previous = py.attribute(&args[0], "prev")?;
            py.torch.graph.is_off = !py.truth(&previous)?;
            Ok(Value::None)
        }),
        method("__call__(self, *arguments, **options)", "", call_in_mode),
        method("__get__(self, object, class)", "", |_, args| {
            Ok(if args[1].as_instance().is_some() {
                Value::method(args[0].clone(), args[1].clone())
            } else {
                args[0].clone()
            })
        }),
    ],
);

pub static NO_GRAD: NativeClass =
    class("no_grad", Some(&GRAD_MODE), &[method("__init__(self, function=None)", "", |_, args| new_mode(args, false))]);

pub static ENABLE_GRAD: NativeClass = class(
    "enable_grad",
    Some(&GRAD_MODE),
    &[method("__init__(self, function=None)", "", |_, args| new_mode(args, true))],
);

pub static INFERENCE_MODE: NativeClass = class(
    "inference_mode",
    Some(&GRAD_MODE),
    &[method("__init__(self, [mode=True])", "", |_, args| new_mode(args, false))],
);

/// It takes effect as it is made.
pub static SET_GRAD_ENABLED: NativeClass = class(
    "set_grad_enabled",
    Some(&GRAD_MODE),
    &[
        method("__init__(self, mode)", "", |py, args| {
            new_mode(args, args.flag(py, 1)?)?;
            switch_mode(py, &args[0])
        }),
        method("__enter__(self)", "", |_, _| Ok(Value::None)),
        method("__call__(self, function)", "", |_, _| {
            refuse!("As a decorator, stepfold reads no_grad and enable_grad.")
        }),
    ],
);

fn new_mode(args: &Arguments, tracks: bool) -> Result<Value> {
    args.instance()?.set("mode", tracks);
    args.instance()?.set("function", args["function"].clone());
    Ok(Value::None)
}

fn switch_mode(py: &mut Interpreter, manager: &Value) -> Result<Value> {
    let mode = py.attribute(manager, "mode")?;
    py.set_attribute(manager, "prev", (!py.torch.graph.is_off).into())?;
    py.torch.graph.is_off = !py.truth(&mode)?;
    Ok(Value::None)
}

/// The first call takes the function to decorate, and later ones call it.
fn call_in_mode(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let arguments = py.items(&args[1])?;
    let (mode, function) = (py.attribute(&args[0], "mode")?, py.attribute(&args[0], "function")?);
    let tracks = py.truth(&mode)?;
    match (function.given(), &arguments[..]) {
        (Some(function), _) => with_mode(py, tracks, |py| py.call_with(function, arguments, args.options.clone())),
        (None, [function]) => {
            let decorated = py.new_instance(&GRAD_MODE);
            decorated.set("mode", tracks);
            decorated.set("function", function.clone());
            Ok(Value::Instance(decorated))
        }
        _ => raise!(TypeError, "As a decorator, {} takes one function.", args.name),
    }
}
