//! The built-in functions and classes that deal in types and attributes.

use crate::Library;
use crate::arguments::Arguments;
use crate::builtin::{Builtin, function, method, property};
use crate::class::NativeClass;
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::value::Value;

pub static FUNCTIONS: &[Builtin] = &[
    function("type(object)", "", |py, args| py.type_of(&args[0])),
    function("isinstance(object, class)", "", |py, args| py.is_instance(&args[0], &args[1]).map(Value::Bool)),
    function("id(object)", "", |_, args| Ok(args[0].address().unwrap_or(0).into())),
    function("callable(object)", "", |py, args| {
        let is_function = matches!(args[0].type_name(), "function" | "method" | "type");
        Ok(Value::Bool(is_function || py.optional_attribute(&args[0], "__call__")?.is_some()))
    }),
    function("hasattr(object, name)", "", |py, args| {
        Ok(py.optional_attribute(&args[0], args.text(1)?)?.is_some().into())
    }),
    function("getattr(object, name, default=None)", "", |py, args| match args.is_given(2) {
        true => Ok(py.optional_attribute(&args[0], args.text(1)?)?.unwrap_or(args[2].clone())),
        false => py.attribute(&args[0], args.text(1)?),
    }),
    function("setattr(object, name, value)", "", |py, args| {
        py.set_attribute(&args[0], args.text(1)?, args[2].clone()).map(|()| Value::None)
    }),
    function("super(class=None, object=None)", "", |py, args| match (&args[0], &args[1]) {
        (Value::None, _) => py.implied_super(),
        (Value::Class(class), Value::Instance(instance)) if py.is_instance(&args[1], &args[0])? => {
            Ok(Value::Super(class.clone(), instance.clone()))
        }
        _ => raise!(TypeError, "super needs the object's own class. Write super() with no arguments."),
    }),
];

pub static DTYPE: &[Builtin] = &[
    property("name(dtype)", "", |_, args| Ok(dtype(args).name().into())),
    property("itemsize(dtype)", "", |_, args| Ok(dtype(args).bytes().into())),
    property("is_floating_point(dtype)", "", |_, args| Ok(dtype(args).is_float().into())),
];

fn dtype(args: &Arguments) -> stepfold_tensor::DType {
    if let Value::DType(dtype, _) = args[0] { dtype } else { stepfold_tensor::DType::Bool }
}

const fn class(name: &'static str, members: &'static [Builtin]) -> NativeClass {
    NativeClass { name, base: None, library: Library::NumPy, members }
}

const WRAP: Builtin = method("__init__(self, function)", "", |_, args| {
    args.instance()?.set("function", args[1].clone());
    Ok(Value::None)
});

fn wrapped(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    py.attribute(&args[0], "function")
}

pub static OBJECT: NativeClass = class("object", &[]);
pub static STATIC_METHOD: NativeClass =
    class("staticmethod", &[WRAP, method("__get__(self, object, class)", "", wrapped)]);
pub static CLASS_METHOD: NativeClass = class(
    "classmethod",
    &[
        WRAP,
        method("__get__(self, object, class)", "", |py, args| Ok(Value::method(wrapped(py, args)?, args[2].clone()))),
    ],
);
pub static PROPERTY: NativeClass = class(
    "property",
    &[
        WRAP,
        method("__get__(self, object, class)", "", |py, args| {
            wrapped(py, args).and_then(|it| py.call(&it, [args[1].clone()]))
        }),
    ],
);
