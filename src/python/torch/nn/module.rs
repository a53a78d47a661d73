//! `nn.Module`. A module's parameters, buffers and children are those of its attributes, in their order.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use stepfold_base::diagnostic::listed;
use stepfold_tensor::DType;

use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::array::{Array, shape_text};
use crate::builtin::method;
use crate::class::{Instance, NativeClass};
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::torch::autograd::{clear_grad, detach, grad, set_data, set_grad, set_requires_grad};
use crate::torch::tensor::{converted, dtype_named, requested_dtype};
use crate::torch::{add_hook, class, untracked};
use crate::value::Value;

/// The attribute that maps each buffer's name to whether `state_dict` holds it.
const BUFFERS: &str = "_buffers";
const HOOKS: &str = "_forward_hooks";

pub static MODULE: NativeClass = class(
    "Module",
    None,
    &[
        method("__init__(self)", "", |py, args| {
            py.set_attribute(&args[0], "training", true.into()).map(|()| Value::None)
        }),
        method("__call__(self, *arguments, **options)", "", call),
        method("forward(self, *arguments, **options)", "", |_, args| {
            raise!(NotImplementedError, "{} has no method forward, which a call of a module runs.", args[0].type_name())
        }),
        method("__repr__(self)", "", |py, args| text(py, &args[0]).map(Value::from)),
        method("extra_repr(self)", "", |_, _| Ok("".into())),
        method("parameters|named_parameters(self, *, recurse=True)", "", |py, args| {
            list_tensors(py, args, Kept::Parameters)
        }),
        method("buffers|named_buffers(self, *, recurse=True)", "", |py, args| list_tensors(py, args, Kept::Buffers)),
        method("children|named_children(self)", "", |py, args| iterator(py, args, children(args.instance()?))),
        method("modules|named_modules(self)", "", |py, args| {
            descendants(py, &args[0]).and_then(|all| iterator(py, args, all))
        }),
        method("register_buffer(self, name, tensor, persistent=True)", "", |py, args| {
            let is_persistent = args.flag(py, 3)?;
            register_buffer(py, args.instance()?, args.text(1)?, args[2].clone(), is_persistent).map(|()| Value::None)
        }),
        method("register_parameter|add_module|register_module(self, name, param|module)", "", |py, args| {
            py.set_attribute(&args[0], args.text(1)?, args[2].clone()).map(|()| Value::None)
        }),
        method("register_forward_hook(self, hook)", "", |py, args| {
            let hooks = args.instance()?.get(HOOKS).unwrap_or_else(|| Value::list([]));
            args.instance()?.set(HOOKS, hooks.clone());
            add_hook(py, hooks, &args[1])
        }),
        method("train(self, mode=True)", "", |py, args| args.flag(py, 1).and_then(|mode| set_training(py, args, mode))),
        method("eval(self)", "", |py, args| set_training(py, args, false)),
        method("apply(self, fn)", "", |py, args| apply(py, &args[0], &args[1]).map(|()| args[0].clone())),
        method("zero_grad(self, set_to_none=True)", "", |py, args| {
            let sets_to_none = args.flag(py, 1)?;
            tensors(py, &args[0], Kept::Parameters)?
                .iter()
                .try_for_each(|(_, it)| clear_grad(py, it, sets_to_none))
                .map(|()| Value::None)
        }),
        method("requires_grad_(self, requires_grad=True)", "", |py, args| {
            let requires = args.flag(py, 1)?;
            tensors(py, &args[0], Kept::Parameters)?
                .iter()
                .try_for_each(|(_, it)| set_requires_grad(py, it, requires))
                .map(|()| args[0].clone())
        }),
        method("to|cpu(self, *arguments, dtype=None, device=None, non_blocking=False)", "", |py, args| {
            requested_dtype(py, args)?.map_or(Ok(args[0].clone()), |dtype| convert(py, args, dtype))
        }),
        method("float|double|half|bfloat16(self)", "", |py, args| convert(py, args, dtype_named(args.name))),
        method("state_dict(self)", "", |py, args| {
            let state = tensors(py, &args[0], Kept::State)?;
            Ok(Value::dict(state.into_iter().map(|(name, tensor)| (name.into(), detach(py, &tensor).into()))))
        }),
        method("load_state_dict(self, state_dict, strict=True)", "", load_state),
    ],
);

fn is_module(value: &Value) -> bool {
    value.as_instance().is_some_and(|instance| instance.class.derives_from(&MODULE))
}

fn check_initialised(module: &Instance) -> Result<()> {
    if module.get("training").is_none() {
        raise!(AttributeError, "The __init__ of {} must first call super().__init__().", module.class.name);
    }
    Ok(())
}

fn call(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let module = args.instance()?;
    check_initialised(module)?;
    let (forward, inputs) = (py.attribute(&args[0], "forward")?, py.items(&args[1])?);
    let mut result = py.call_with(&forward, inputs, args.options.clone())?;
    for hook in module.get(HOOKS).and_then(|hooks| hooks.as_sequence()).unwrap_or_default() {
        let replacement = py.call(&hook, [args[0].clone(), args[1].clone(), result.clone()])?;
        result = replacement.given().cloned().unwrap_or(result);
    }
    Ok(result)
}

pub(super) fn register_buffer(
    py: &mut Interpreter,
    module: &Instance,
    name: &str,
    tensor: Value,
    is_persistent: bool,
) -> Result<()> {
    tensor.given().map(|tensor| py.array_for(PyTorch, tensor)).transpose()?;
    let buffers = module.get(BUFFERS).unwrap_or_else(|| Value::dict([]));
    py.set_item(&buffers, &name.into(), is_persistent.into())?;
    module.set(BUFFERS, buffers);
    module.set(name, tensor);
    Ok(())
}

pub(super) fn children(module: &Instance) -> Vec<(String, Value)> {
    let attributes = module.attributes.borrow();
    attributes
        .iter()
        .filter(|(_, value)| is_module(value))
        .map(|(name, value)| (name.to_string(), value.clone()))
        .collect()
}

fn path(prefix: &str, name: &str) -> String {
    if prefix.is_empty() { name.to_owned() } else { format!("{prefix}.{name}") }
}

/// The module and all that are inside it, each once, under their dotted names.
fn descendants(py: &mut Interpreter, module: &Value) -> Result<Vec<(String, Value)>> {
    let mut found = Vec::new();
    let mut seen = FxHashSet::default();
    let mut pending = vec![(String::new(), module.clone())];
    while let Some((name, module)) = pending.pop() {
        py.spend(50 + name.len() as u64)?;
        let Some(instance) = module.as_instance().filter(|_| seen.insert(module.address())) else { continue };
        check_initialised(instance)?;
        pending.extend(children(instance).into_iter().rev().map(|(child, value)| (path(&name, &child), value)));
        found.push((name, module));
    }
    Ok(found)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kept {
    Parameters,
    Buffers,
    /// What `state_dict` holds: the parameters, and then the persistent buffers.
    State,
}

fn own_tensors(module: &Instance, kept: Kept) -> Vec<(Rc<str>, Array)> {
    let is_parameter = |(_, tensor): &(Rc<str>, Array)| tensor.tracking().borrow().is_parameter;
    let attributes = module.attributes.borrow();
    let arrays = attributes.iter().filter_map(|(name, value)| Some((name.clone(), value.as_array()?.clone())));
    let mut tensors: Vec<_> = arrays.filter(|it| kept != Kept::Buffers && is_parameter(it)).collect();
    if let (Some(Value::Dict(buffers)), true) = (attributes.get(BUFFERS), kept != Kept::Parameters) {
        let buffers = buffers.borrow();
        let names =
            buffers.values().filter(|(_, is_persistent)| kept == Kept::Buffers || is_persistent.is(&true.into()));
        tensors.extend(names.filter_map(|(name, _)| {
            Some((name.as_str()?.into(), attributes.get(name.as_str()?)?.as_array()?.clone()))
        }));
    }
    tensors
}

/// A tensor that two layers share comes once, except in the state.
fn tensors(py: &mut Interpreter, module: &Value, kept: Kept) -> Result<Vec<(String, Array)>> {
    let mut seen = FxHashSet::default();
    let mut found = Vec::new();
    for (prefix, module) in descendants(py, module)? {
        let own = module.as_instance().into_iter().flat_map(|module| own_tensors(module, kept));
        let own = own.filter(|(_, tensor)| seen.insert(tensor.address()) || kept == Kept::State);
        found.extend(own.map(|(name, tensor)| (path(&prefix, &name), tensor)));
    }
    Ok(found)
}

fn list_tensors(py: &mut Interpreter, args: &Arguments, kept: Kept) -> Result<Value> {
    let recurses = args.flag(py, "recurse")?;
    let tensors = tensors(py, &args[0], kept)?.into_iter().filter(|(name, _)| recurses || !name.contains('.'));
    iterator(py, args, tensors.map(|(name, tensor)| (name, tensor.into())).collect())
}

/// With the names, if the method's own name asks for them.
fn iterator(py: &mut Interpreter, args: &Arguments, items: Vec<(String, Value)>) -> Result<Value> {
    let is_named = args.name.starts_with("named_");
    let items = Value::list(
        items.into_iter().map(|(name, item)| if is_named { Value::tuple([name.into(), item]) } else { item }),
    );
    let iter = py.attribute(&Value::Module(&crate::builtins::BUILTINS), "iter")?;
    py.call(&iter, [items])
}

fn set_training(py: &mut Interpreter, args: &Arguments, is_training: bool) -> Result<Value> {
    for (_, module) in descendants(py, &args[0])? {
        py.set_attribute(&module, "training", is_training.into())?;
    }
    Ok(args[0].clone())
}

/// Children come first.
fn apply(py: &mut Interpreter, module: &Value, function: &Value) -> Result<()> {
    for (_, child) in module.as_instance().map(|module| children(module)).unwrap_or_default() {
        py.nested(|py| apply(py, &child, function))?;
    }
    py.call(function, [module.clone()]).map(drop)
}

fn convert(py: &mut Interpreter, args: &Arguments, dtype: DType) -> Result<Value> {
    if !dtype.is_float() {
        raise!(TypeError, "A module converts only to a float dtype, and this is {dtype}.");
    }
    let all = [tensors(py, &args[0], Kept::Parameters)?, tensors(py, &args[0], Kept::Buffers)?].concat();
    for (_, tensor) in all.iter().filter(|(_, tensor)| tensor.dtype().is_float() && tensor.dtype() != dtype) {
        let mut in_dtype =
            |old: &Array| untracked(py, |py| converted(py, old, dtype).and_then(|new| py.array_for(PyTorch, &new)));
        let data = in_dtype(tensor)?;
        set_grad(tensor, grad(tensor).map(|grad| in_dtype(&grad)).transpose()?);
        set_data(py, tensor, &data)?;
    }
    Ok(args[0].clone())
}

fn load_state(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let own = tensors(py, &args[0], Kept::State)?;
    let given: Vec<String> = py.items(&args[1])?.iter().filter_map(Value::as_str).map(str::to_owned).collect();
    let missing = own.iter().map(|(name, _)| name).filter(|name| !given.contains(name));
    let odd: Vec<&String> = missing.chain(given.iter().filter(|name| own.iter().all(|own| own.0 != **name))).collect();
    let is_matched = odd.is_empty();
    if !is_matched && args.flag(py, "strict")? {
        raise!(RuntimeError, "The module and the state differ in {}.", listed(odd.into_iter().take(8), "and"));
    }
    let loads = |py: &mut Interpreter| {
        for (name, target) in own.iter().filter(|(name, _)| given.contains(name)) {
            let source =
                py.get_item(&args[1], &name.as_str().into()).and_then(|source| py.array_for(PyTorch, &source))?;
            if source.shape() != target.shape() {
                let (own, theirs) = (shape_text(&target.shape()), shape_text(&source.shape()));
                raise!(RuntimeError, "{name} has the shape {own} in the module, but {theirs} in the state.");
            }
            py.note_operand(name.clone(), &source);
            py.read(&source)
                .and_then(|value| py.cast(value, target.dtype()))
                .and_then(|value| py.write(target, value))?;
        }
        Ok(Value::None)
    };
    py.op("load_state_dict", "Copies each saved tensor into the module's own.", &[], |py| untracked(py, loads))?;
    Ok(if is_matched { "<All keys matched successfully>".into() } else { Value::None })
}

fn text(py: &mut Interpreter, module: &Value) -> Result<String> {
    let settings = py.call_method(module, "extra_repr", [])?;
    let mut lines: Vec<String> = py.str(&settings)?.lines().map(str::to_owned).collect();
    let mut children_texts = Vec::new();
    for (name, child) in module.as_instance().map(|module| children(module)).unwrap_or_default() {
        children_texts.push((name, py.nested(|py| py.repr(&child))?));
    }
    let is_flat = children_texts.is_empty() && lines.len() < 2;
    let merges = module.type_name() == "ModuleList";
    for run in children_texts.chunk_by(|a, b| merges && a.1 == b.1) {
        lines.push(match run {
            [(first, text), .., (last, _)] => format!("({first}-{last}): {} x {text}", run.len()),
            _ => format!("({}): {}", run[0].0, run[0].1),
        });
    }
    let body = lines.join("\n");
    py.make_room(body.len())?;
    Ok(match is_flat {
        true => format!("{}({body})", module.type_name()),
        false => format!("{}(\n  {}\n)", module.type_name(), body.replace('\n', "\n  ")),
    })
}
