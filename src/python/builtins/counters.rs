//! The module `collections`: dicts with a way to answer for a missing key.

use crate::Library;
use crate::arguments::Arguments;
use crate::builtin::{Builtin, Module, function, method};
use crate::class::NativeClass;
use crate::error::Result;
use crate::interpreter::{Interpreter, Operator};
use crate::value::Value;

pub static COLLECTIONS: Module = Module {
    name: "collections",
    library: Library::NumPy,
    tables: &[&[function("OrderedDict(*sources, **entries)", "", super::functions::dict)]],
    classes: &[&DEFAULT_DICT, &COUNTER],
    modules: &[],
};

/// The dict that an instance holds.
fn entries(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    py.attribute(&args[0], "_entries")
}

const fn class(name: &'static str, members: &'static [Builtin]) -> NativeClass {
    NativeClass { name, base: Some(&MAPPING), library: Library::NumPy, members }
}

static MAPPING: NativeClass = NativeClass {
    name: "mapping",
    base: None,
    library: Library::NumPy,
    members: &[
        method("keys|values|items|get|pop|clear(self, *arguments)", "", |py, args| {
            let dict = entries(py, args)?;
            py.call_method(&dict, args.name, args[1].as_sequence().unwrap_or_default())
        }),
        method("__iter__(self)", "", entries),
        method("__len__(self)", "", |py, args| {
            entries(py, args).and_then(|dict| py.len(&dict)).map(|len| Value::Int(len.into()))
        }),
        method("__contains__(self, key)", "", |py, args| {
            entries(py, args).and_then(|dict| py.contains(&dict, &args[1])).map(Value::Bool)
        }),
        method("__setitem__(self, key, value)", "", |py, args| {
            entries(py, args).and_then(|dict| py.set_item(&dict, &args[1], args[2].clone())).map(|()| Value::None)
        }),
        method("__eq__(self, other)", "", |py, args| {
            entries(py, args).and_then(|dict| py.binary(Operator::Equal, &args[1], &dict))
        }),
        method("__repr__(self)", "", |py, args| {
            let dict = entries(py, args)?;
            Ok(format!("{}({})", args[0].type_name(), py.repr(&dict)?).into())
        }),
    ],
};

static DEFAULT_DICT: NativeClass = class(
    "defaultdict",
    &[
        method("__init__(self, default_factory)", "", |_, args| {
            args.instance()?.set("default_factory", args[1].clone());
            args.instance()?.set("_entries", Value::dict([]));
            Ok(Value::None)
        }),
        method("__getitem__(self, key)", "", |py, args| {
            let dict = entries(py, args)?;
            if !py.contains(&dict, &args[1])? {
                let item = py.call_method(&args[0], "default_factory", [])?;
                py.set_item(&dict, &args[1], item)?;
            }
            py.get_item(&dict, &args[1])
        }),
    ],
);

static COUNTER: NativeClass = class(
    "Counter",
    &[
        method("__init__(self, items='')", "", |py, args| {
            args.instance()?.set("_entries", Value::dict([]));
            count(py, args)
        }),
        method("update(self, items)", "", count),
        method("__getitem__(self, key)", "", |py, args| {
            py.call_method(&args[0], "get", [args[1].clone(), Value::Int(0)])
        }),
        method("most_common(self, n=None)", "", |py, args| {
            let mut counted = Vec::new();
            for pair in py.call_method(&args[0], "items", []).and_then(|pairs| py.items(&pairs))? {
                counted.push((py.get_item(&pair, &Value::Int(1)).and_then(|count| py.float(&count))?, pair));
            }
            counted.sort_by(|a, b| b.0.total_cmp(&a.0));
            let most = args.optional_int(py, 1)?.map_or(usize::MAX, |most| most.max(0) as usize);
            Ok(Value::list(counted.into_iter().take(most).map(|(_, pair)| pair)))
        }),
    ],
);

fn count(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let has_counts = matches!(args[1].type_name(), "dict" | "Counter");
    for item in py.items(&args[1])? {
        let more = if has_counts { py.get_item(&args[1], &item)? } else { Value::Int(1) };
        let total = py.get_item(&args[0], &item).and_then(|count| py.binary(Operator::Add, &count, &more))?;
        py.set_item(&args[0], &item, total)?;
    }
    Ok(Value::None)
}
