//! Modules that hold others. Each item is an attribute, named by its position or its key.

use super::module::{MODULE, children};
use crate::arguments::Arguments;
use crate::builtin::method;
use crate::class::{Instance, NativeClass};
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::torch::class;
use crate::value::Value;

static LIST: NativeClass = class(
    "_List",
    Some(&MODULE),
    &[
        method("__init__(self, modules|values=None)", "", |py, args| {
            args.instance()?.set("training", true);
            args[1].given().map_or(Ok(()), |items| extend(py, args, items)).map(|()| Value::None)
        }),
        method("append(self, module)", "", |py, args| {
            extend(py, args, &Value::list([args[1].clone()])).map(|()| args[0].clone())
        }),
        method("extend|__iadd__(self, modules)", "", |py, args| extend(py, args, &args[1]).map(|()| args[0].clone())),
        method("__len__(self)", "", |_, args| Ok(entries(args.instance()?).len().into())),
        method("__iter__(self)", "", |_, args| {
            Ok(Value::list(entries(args.instance()?).into_iter().map(|entry| entry.1)))
        }),
        method("__getitem__(self, index)", "", pick),
        method("__setitem__(self, index, module)", "", |py, args| {
            let names = Value::list(entries(args.instance()?).into_iter().map(|entry| entry.0.into()));
            let name = py.get_item(&names, &args[1])?;
            py.set_attribute(&args[0], name.as_str().unwrap_or_default(), args[2].clone()).map(|()| Value::None)
        }),
    ],
);

pub static MODULE_LIST: NativeClass = class("ModuleList", Some(&LIST), &[]);

pub static PARAMETER_LIST: NativeClass = class("ParameterList", Some(&LIST), &[]);

pub static SEQUENTIAL: NativeClass = class(
    "Sequential",
    Some(&LIST),
    &[
        method("__init__(self, *modules)", "", |py, args| {
            args.instance()?.set("training", true);
            match &py.items(&args[1])?[..] {
                [named @ Value::Dict(_)] => update(py, args, named),
                _ => extend(py, args, &args[1]).map(|()| Value::None),
            }
        }),
        method("forward(self, input)", "", |py, args| {
            let layers = entries(args.instance()?);
            let Some(((_, last), inner)) = layers.split_last() else { return Ok(args[1].clone()) };
            let through = |x, (position, (_, layer)): (usize, &(String, Value))| {
                py.as_part(&format!("[{position}]"), |py| py.call(layer, [x]))
            };
            inner.iter().enumerate().try_fold(args[1].clone(), through).and_then(|x| py.call(last, [x]))
        }),
    ],
);

pub static MODULE_DICT: NativeClass = class(
    "ModuleDict",
    Some(&MODULE),
    &[
        method("__init__(self, modules=None)", "", |py, args| {
            args.instance()?.set("training", true);
            args[1].given().map_or(Ok(Value::None), |named| update(py, args, named))
        }),
        method("update(self, modules)", "", |py, args| update(py, args, &args[1])),
        method("__getitem__(self, key)", "", |py, args| as_dict(args).and_then(|dict| py.get_item(&dict, &args[1]))),
        method("__setitem__(self, key, module)", "", |py, args| {
            py.set_attribute(&args[0], args.text(1)?, args[2].clone()).map(|()| Value::None)
        }),
        method("__len__(self)", "", |_, args| Ok(children(args.instance()?).len().into())),
        method("__iter__(self)", "", |py, args| as_dict(args).and_then(|dict| py.items(&dict)).map(Value::list)),
        method("keys|values|items(self)", "", |py, args| {
            as_dict(args).and_then(|dict| py.call_method(&dict, args.name, []))
        }),
    ],
);

fn entries(list: &Instance) -> Vec<(String, Value)> {
    if !list.class.derives_from(&PARAMETER_LIST) {
        return children(list);
    }
    (0..)
        .map(|position: usize| position.to_string())
        .map_while(|name| list.get(&name).map(|item| (name, item)))
        .collect()
}

fn extend(py: &mut Interpreter, args: &Arguments, items: &Value) -> Result<()> {
    let list = args.instance()?;
    let holds_tensors = list.class.derives_from(&PARAMETER_LIST);
    let count = entries(list).len();
    py.spend(10 * count as u64)?;
    for (position, item) in (count..).zip(py.items(items)?) {
        let item = match &item {
            Value::Array(tensor) if holds_tensors && tensor.tracking().borrow().is_parameter => item,
            Value::Array(tensor) if holds_tensors => super::as_parameter(py, tensor, true)?.into(),
            Value::Instance(module) if !holds_tensors && module.class.derives_from(&MODULE) => item,
            _ => raise!(
                TypeError,
                "{} cannot hold {}. Give it layers one by one, as in nn.ReLU().",
                list.class.name,
                item.described()
            ),
        };
        list.set(&position.to_string(), item);
    }
    Ok(())
}

/// A slice gives a container of the same class.
fn pick(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let list = args.instance()?;
    let pairs = Value::list(entries(list).into_iter().map(|(name, item)| Value::tuple([name.into(), item])));
    let picked = py.get_item(&pairs, &args[1])?;
    if !matches!(args[1], Value::Slice(_)) {
        return py.get_item(&picked, &Value::Int(1));
    }
    let part = Instance::new(list.class.clone());
    part.set("training", true);
    for (position, pair) in py.items(&picked)?.iter().filter_map(Value::as_sequence).enumerate() {
        let name = if list.class.derives_from(&SEQUENTIAL) { py.str(&pair[0])? } else { position.to_string() };
        part.set(&name, pair[1].clone());
    }
    Ok(Value::Instance(part))
}

fn as_dict(args: &Arguments) -> Result<Value> {
    Ok(Value::dict(children(args.instance()?).into_iter().map(|(name, module)| (name.into(), module))))
}

fn update(py: &mut Interpreter, args: &Arguments, named: &Value) -> Result<Value> {
    for key in py.items(named)? {
        let Some(name) = key.as_str() else { raise!(TypeError, "A dict with strings for keys is needed here.") };
        args.instance()?.set(name, py.get_item(named, &key)?);
    }
    Ok(Value::None)
}
