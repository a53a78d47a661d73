//! The exceptions that a script can raise and catch.

use crate::Library;
use crate::builtin::{Builtin, constant, method};
use crate::class::NativeClass;
use crate::error::Error;
use crate::interpreter::Interpreter;
use crate::value::Value;

pub static BASE_EXCEPTION: NativeClass = NativeClass {
    name: "BaseException",
    base: None,
    library: Library::NumPy,
    members: &[
        method("__init__(self, *arguments)", "", |_, args| {
            args.instance()?.set("args", args[1].clone());
            Ok(Value::None)
        }),
        method("__str__(self)", "", |py, args| {
            let arguments = args.instance()?.get("args").unwrap_or_default();
            match arguments.as_sequence().as_deref() {
                None | Some([]) => Ok("".into()),
                Some([only]) => py.str(only).map(Value::from),
                _ => py.repr(&arguments).map(Value::from),
            }
        }),
    ],
};

macro_rules! exceptions {
    ($($static:ident $name:literal $base:ident;)*) => {
        $(static $static: NativeClass =
            NativeClass { name: $name, base: Some(&$base), library: Library::NumPy, members: &[] };)*
        static ALL: &[&NativeClass] = &[&BASE_EXCEPTION, $(&$static),*];
        pub static NAMES: &[Builtin] = &[constant(concat!("BaseException", $("|", $name),*), |py, args| {
            Ok(Value::Class(py.class(named(args.name))))
        })];
    };
}

exceptions! {
    EXCEPTION "Exception" BASE_EXCEPTION;
    INTERRUPT "KeyboardInterrupt" BASE_EXCEPTION;
    ARITHMETIC "ArithmeticError" EXCEPTION;
    ASSERTION "AssertionError" EXCEPTION;
    ATTRIBUTE "AttributeError" EXCEPTION;
    IMPORT "ImportError" EXCEPTION;
    LOOKUP "LookupError" EXCEPTION;
    INDEX "IndexError" LOOKUP;
    KEY "KeyError" LOOKUP;
    NAME "NameError" EXCEPTION;
    UNBOUND "UnboundLocalError" NAME;
    OVERFLOW "OverflowError" ARITHMETIC;
    RUNTIME "RuntimeError" EXCEPTION;
    NOT_IMPLEMENTED "NotImplementedError" RUNTIME;
    STOP "StopIteration" EXCEPTION;
    TYPE "TypeError" EXCEPTION;
    VALUE "ValueError" EXCEPTION;
    AXIS "AxisError" VALUE;
    LINEAR_ALGEBRA "LinAlgError" VALUE;
    ZERO_DIVISION "ZeroDivisionError" ARITHMETIC;
}

pub fn named(name: &str) -> &'static NativeClass {
    ALL.iter().find(|class| class.name == name).unwrap_or(&&EXCEPTION)
}

/// Whether an error is this exception.
pub fn is(error: &Error, name: &str) -> bool {
    match &error.0.raised {
        Some(raised) => raised.as_instance().is_some_and(|it| it.class.derives_from(named(name))),
        None => error.0.exception == Some(name),
    }
}

/// What `except … as error` gets.
pub fn instance_of(py: &mut Interpreter, error: &Error) -> Value {
    error.0.raised.clone().unwrap_or_else(|| {
        let instance = py.new_instance(named(error.0.exception.unwrap_or_default()));
        instance.set("args", Value::tuple([error.message().into()]));
        Value::Instance(instance)
    })
}
