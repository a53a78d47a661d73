//! The parts of `itertools`, `functools`, `copy`, `dataclasses`, `warnings` and `tqdm` that short scripts use.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::Library;
use crate::arguments::Arguments;
use crate::builtin::{Builtin, Module, function, method};
use crate::class::{Instance, NativeClass};
use crate::error::{Result, raise, refuse};
use crate::interpreter::{Interpreter, Iteration, Way};
use crate::value::Value;

const fn module(name: &'static str, tables: &'static [&'static [Builtin]]) -> Module {
    Module { name, library: Library::NumPy, tables, classes: &[], modules: &[] }
}

pub static ITERTOOLS: Module = module(
    "itertools",
    &[&[
        function("product(*sequences, repeat=1)", "", product),
        function("chain(*sequences)", "", |py, args| {
            let mut items = Vec::new();
            for sequence in py.items(&args[0])? {
                items.extend(py.items(&sequence)?);
                py.make_room(items.len())?;
            }
            Ok(Iteration::of(Way::Listed, items))
        }),
    ]],
);

pub static FUNCTOOLS: Module = Module {
    classes: &[&PARTIAL],
    ..module(
        "functools",
        &[&[function("reduce(function, items, initial=None)", "", |py, args| {
            py.note(crate::Use::Loop);
            let mut items = args.is_given(2).then(|| args[2].clone()).into_iter().chain(py.items(&args[1])?);
            let Some(first) = items.next() else { raise!(TypeError, "reduce needs at least one item.") };
            items.try_fold(first, |total, item| py.call(&args[0], [total, item]))
        })]],
    )
};

static PARTIAL: NativeClass = NativeClass {
    name: "partial",
    base: None,
    library: Library::NumPy,
    members: &[
        method("__init__(self, function, *arguments, **options)", "", |_, args| {
            let own = args.instance()?;
            own.set("func", args[1].clone());
            own.set("args", args[2].clone());
            own.set("keywords", Value::dict(args.options.clone()));
            Ok(Value::None)
        }),
        method("__call__(self, *arguments, **options)", "", |py, args| {
            let own = |name| args.instance().map(|it| it.get(name).unwrap_or_default());
            let mut options = args.options.clone();
            for key in py.items(&own("keywords")?)? {
                if let Some(name) = key.as_str().filter(|name| options.iter().all(|option| *option.0 != **name)) {
                    options.push((name.into(), py.get_item(&own("keywords")?, &key)?));
                }
            }
            let positional = [py.items(&own("args")?)?, py.items(&args[1])?].concat();
            py.call_with(&own("func")?, positional, options)
        }),
    ],
};

pub static COPY: Module = module(
    "copy",
    &[&[function("deepcopy(object)", "", |py, args| deep_copy(py, &args[0], &mut FxHashMap::default()))]],
);

/// stepfold prints no warnings, so there is nothing to silence.
pub static WARNINGS: Module = module(
    "warnings",
    &[&[function("filterwarnings|simplefilter(action, *details, **options)", "", |_, args| {
        args.choice(0, &["ignore", "default", "once", "always"]).map(|_| Value::None)
    })]],
);

/// A progress bar that shows nothing.
static BARS: &[Builtin] = &[
    function("tqdm|__call__(items, **options)", "", |_, args| Ok(args[0].clone())),
    function("trange(*bounds, **options)", "", |py, args| {
        let range = py.attribute(&Value::Module(&super::BUILTINS), "range")?;
        py.call(&range, args[0].as_sequence().unwrap_or_default())
    }),
];
pub static TQDM: Module =
    Module { modules: &[&module("tqdm.auto", &[BARS]), &module("tqdm.notebook", &[BARS])], ..module("tqdm", &[BARS]) };

pub static DATACLASSES: Module = module(
    "dataclasses",
    &[&[function("dataclass(class)", "", |py, args| {
        let Value::Class(class) = &args[0] else { raise!(TypeError, "dataclass needs a class.") };
        let members = Value::Instance(py.new_instance(&FIELDS));
        class.attributes.borrow_mut().insert("__init__".into(), members);
        Ok(args[0].clone())
    })]],
);

/// The `__init__` of a dataclass.
static FIELDS: NativeClass = NativeClass {
    name: "dataclass",
    base: None,
    library: Library::NumPy,
    members: &[method("__get__(self, object, class)", "", |_, args| {
        static SET_FIELDS: Builtin = method("__init__(self, *values, **fields)", "", set_fields);
        Ok(Value::method(Value::Builtin(&SET_FIELDS, "__init__", Library::NumPy), args[1].clone()))
    })],
};

fn set_fields(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let instance = args.instance()?;
    let mut names: Vec<Rc<str>> = Vec::new();
    for class in instance.class.lineage().collect::<Vec<_>>().into_iter().rev() {
        let fields = class.attributes.borrow().get("__annotations__").cloned();
        for name in fields.map(|fields| py.items(&fields)).transpose()?.iter().flatten().filter_map(Value::as_str) {
            names.extend((!names.iter().any(|known| **known == *name)).then(|| name.into()));
        }
    }
    let values = py.items(&args[1])?;
    if values.len() > names.len() || args.options.iter().any(|option| !names[values.len()..].contains(&option.0)) {
        raise!(TypeError, "{} takes one value each for {}.", instance.class.name, names.join(", "));
    }
    names.iter().cloned().zip(values).chain(args.options.clone()).for_each(|(name, value)| instance.set(&name, value));
    for name in &names {
        if py.optional_attribute(&args[0], name)?.is_none() {
            raise!(TypeError, "{} needs a value for {name}.", instance.class.name);
        }
    }
    py.call_special(&args[0], "__post_init__", []).map(|_| Value::None)
}

fn product(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let sequences = py.items(&args[0])?.iter().map(|items| py.items(items)).collect::<Result<Vec<_>>>()?;
    let count = sequences.len().saturating_mul(args.size(py, "repeat")?);
    py.make_room(count)?;
    let mut rows: Vec<Vec<Value>> = vec![Vec::new()];
    for (length, items) in sequences.iter().cycle().take(count).enumerate() {
        py.make_room(rows.len().saturating_mul(items.len()).saturating_mul(length + 1))?;
        rows = rows
            .iter()
            .flat_map(|row| items.iter().map(move |item| [&row[..], std::slice::from_ref(item)].concat()))
            .collect();
    }
    Ok(Iteration::of(Way::Listed, rows.into_iter().map(Value::tuple).collect::<Vec<_>>()))
}

/// `copies` has the copy of each object that has been met, by its address.
fn deep_copy(py: &mut Interpreter, value: &Value, copies: &mut FxHashMap<usize, Value>) -> Result<Value> {
    let Some(address) = value.address() else { return Ok(value.clone()) };
    if let Some(copy) = copies.get(&address) {
        return Ok(copy.clone());
    }
    let mut copy_of = |py: &mut Interpreter, item: &Value| py.nested(|py| deep_copy(py, item, copies));
    let copy = match value {
        Value::Array(array) if array.is_numpy_scalar() => value.clone(),
        Value::Array(array) if array.library() == Library::NumPy => py.copy_of(array)?.into(),
        Value::Array(_) => py.call_method(value, "__deepcopy__", [])?,
        Value::List(_) | Value::Tuple(_) => {
            let items = py.items(value)?.iter().map(|item| copy_of(py, item)).collect::<Result<Vec<_>>>()?;
            if let Value::Tuple(tuple) = value { Value::tuple_of_kind(tuple.kind, items) } else { Value::list(items) }
        }
        Value::Set(_) => py.items(value).and_then(|members| py.new_set(members))?,
        Value::Dict(_) => {
            let copy = Value::dict([]);
            for key in py.items(value)? {
                let item = py.get_item(value, &key).and_then(|item| copy_of(py, &item))?;
                py.set_item(&copy, &key, item)?;
            }
            copy
        }
        Value::Instance(instance) if !instance.has_state() => {
            let copy = Instance::new(instance.class.clone());
            let attributes = instance.attributes.borrow().clone();
            for (name, item) in attributes.iter() {
                copy.set(name, copy_of(py, item)?);
            }
            Value::Instance(copy)
        }
        Value::Instance(_) | Value::Iterator(_) | Value::Method(_) => {
            refuse!("stepfold cannot copy {}.", value.described())
        }
        _ => value.clone(),
    };
    copies.insert(address, copy.clone());
    Ok(copy)
}
