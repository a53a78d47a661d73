//! What a name of a script can stand for.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use stepfold_tensor::{DType, Scalar};

use crate::Library;
use crate::array::Array;
use crate::builtin::{Builtin, Module};
use crate::class::{Class, Instance};
use crate::interpreter::{Function, Iteration};

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    None,
    Ellipsis,
    Bool(bool),
    /// Python's integers have no limit. One that outgrows this is refused.
    Int(i128),
    Float(f64),
    Str(Rc<str>),
    Tuple(Rc<Tuple>),
    List(Rc<RefCell<Items>>),
    Dict(Rc<RefCell<Entries>>),
    /// Each entry's value is `None`.
    Set(Rc<RefCell<Entries>>),
    Range(Range),
    Slice(Rc<Slice>),
    /// A NumPy array, a NumPy scalar or a PyTorch tensor.
    Array(Array),
    DType(DType, Library),
    Module(&'static Module),
    /// A function of a library, with the name by which it was found.
    Builtin(&'static Builtin, &'static str, Library),
    /// A function that the script defines.
    Function(Rc<Function>),
    /// A function, and then its first argument.
    Method(Rc<Items>),
    Class(Rc<Class>),
    Instance(Rc<Instance>),
    /// What `super()` gives: the instance, as the classes after this one see it.
    Super(Rc<Class>, Rc<Instance>),
    Iterator(Rc<RefCell<Iteration>>),
}

pub type Items = Nested<Vec<Value>>;
/// Names in the order of their first assignment.
pub type Namespace = Nested<IndexMap<Rc<str>, Value, FxBuildHasher>>;
/// Each key as the script gave it, and its value.
pub type Entries = Nested<IndexMap<Key, (Value, Value), FxBuildHasher>>;

/// What makes two keys of a dict the same.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    None,
    Int(i128),
    Float(u64),
    Str(Rc<str>),
    Tuple(Vec<Key>),
    DType(DType),
    Address(usize),
}

pub struct Tuple {
    pub items: Items,
    pub kind: TupleKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TupleKind {
    Plain,
    /// `torch.Size`.
    Size,
    /// A type's name and its fields, such as `torch.return_types.max` with `values` and `indices`.
    Named(&'static str, &'static [&'static str]),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Range {
    pub start: i64,
    pub stop: i64,
    pub step: i64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Slice {
    pub start: Option<i64>,
    pub stop: Option<i64>,
    /// Never 0.
    pub step: Option<i64>,
}

impl Range {
    pub fn len(self) -> u64 {
        let distance = (i128::from(self.stop) - i128::from(self.start)) * i128::from(self.step.signum());
        (distance.max(0) as u64).div_ceil(self.step.unsigned_abs())
    }

    pub fn at(self, position: u64) -> i64 {
        self.start.wrapping_add(self.step.wrapping_mul(position as i64))
    }
}

impl Slice {
    /// The positions that it picks from a sequence of this length.
    pub fn positions(self, len: usize) -> Range {
        let len = len as i64;
        let step = self.step.unwrap_or(1);
        let (low, high) = if step > 0 { (0, len) } else { (-1, len - 1) };
        let within = |at: i64| (if at < 0 { at + len } else { at }).clamp(low, high);
        let (first, last) = if step > 0 { (low, high) } else { (high, low) };
        Range { start: self.start.map_or(first, within), stop: self.stop.map_or(last, within), step }
    }
}

impl Value {
    pub fn tuple(items: impl IntoIterator<Item = Value>) -> Value {
        Value::tuple_of_kind(TupleKind::Plain, items)
    }

    pub(crate) fn tuple_of_kind(kind: TupleKind, items: impl IntoIterator<Item = Value>) -> Value {
        Value::Tuple(Rc::new(Tuple { items: Nested(items.into_iter().collect()), kind }))
    }

    pub fn list(items: impl IntoIterator<Item = Value>) -> Value {
        Value::List(Rc::new(RefCell::new(Nested(items.into_iter().collect()))))
    }

    /// A dict whose keys are strings.
    pub(crate) fn dict(entries: impl IntoIterator<Item = (Rc<str>, Value)>) -> Value {
        let entries = entries.into_iter().map(|(name, value)| (Key::Str(name.clone()), (Value::Str(name), value)));
        Value::Dict(Rc::new(RefCell::new(Nested(entries.collect()))))
    }

    /// A shape as this library gives it.
    pub fn shape(library: Library, sizes: &[usize]) -> Value {
        let kind = if library == Library::PyTorch { TupleKind::Size } else { TupleKind::Plain };
        Value::tuple_of_kind(kind, sizes.iter().map(|&size| size.into()))
    }

    pub fn method(function: Value, receiver: Value) -> Value {
        Value::Method(Rc::new(Nested(vec![function, receiver])))
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Value::None)
    }

    /// The value, unless it is `None`.
    pub fn given(&self) -> Option<&Value> {
        (!self.is_none()).then_some(self)
    }

    pub fn as_array(&self) -> Option<&Array> {
        if let Value::Array(array) = self { Some(array) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Value::Str(text) = self { Some(text) } else { None }
    }

    pub(crate) fn as_instance(&self) -> Option<&Rc<Instance>> {
        if let Value::Instance(instance) = self { Some(instance) } else { None }
    }

    /// One of Python's own numbers, which have no dtype.
    pub(crate) fn as_number(&self) -> Option<Scalar> {
        match *self {
            Value::Bool(flag) => Some(Scalar::Bool(flag)),
            Value::Int(number) => Some(Scalar::Int(number)),
            Value::Float(number) => Some(Scalar::Float(number)),
            _ => None,
        }
    }

    /// The items of a tuple or a list.
    pub(crate) fn as_sequence(&self) -> Option<Vec<Value>> {
        match self {
            Value::Tuple(tuple) => Some(tuple.items.to_vec()),
            Value::List(items) => Some(items.borrow().to_vec()),
            _ => None,
        }
    }

    pub(crate) fn is_sequence(&self) -> bool {
        matches!(self, Value::Tuple(_) | Value::List(_))
    }

    /// Where an object lies, for those that have an identity.
    pub fn address(&self) -> Option<usize> {
        Some(match self {
            Value::Tuple(it) => Rc::as_ptr(it).addr(),
            Value::List(it) => Rc::as_ptr(it).addr(),
            Value::Dict(it) | Value::Set(it) => Rc::as_ptr(it).addr(),
            Value::Array(it) => it.address(),
            Value::Module(it) => std::ptr::from_ref(*it).addr(),
            Value::Builtin(_, name, _) => name.as_ptr().addr(),
            Value::Function(it) => Rc::as_ptr(it).addr(),
            Value::Method(it) => Rc::as_ptr(it).addr(),
            Value::Class(it) => Rc::as_ptr(it).addr(),
            Value::Instance(it) => Rc::as_ptr(it).addr(),
            Value::Iterator(it) => Rc::as_ptr(it).addr(),
            _ => return None,
        })
    }

    /// Python's `is`.
    pub fn is(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::None, Value::None) | (Value::Ellipsis, Value::Ellipsis) => true,
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Float(a), Value::Float(b)) => a.to_bits() == b.to_bits(),
            (Value::Str(a), Value::Str(b)) => a == b,
            (Value::DType(a, ours), Value::DType(b, theirs)) => a == b && ours == theirs,
            _ => self.address().is_some() && self.address() == other.address(),
        }
    }

    /// The name of its type, as Python gives it.
    pub fn type_name(&self) -> &str {
        match self {
            Value::None => "NoneType",
            Value::Ellipsis => "ellipsis",
            Value::Bool(_) => "bool",
            Value::Int(_) => "int",
            Value::Float(_) => "float",
            Value::Str(_) => "str",
            Value::Tuple(tuple) => match tuple.kind {
                TupleKind::Plain => "tuple",
                TupleKind::Size => "torch.Size",
                TupleKind::Named(name, _) => name,
            },
            Value::List(_) => "list",
            Value::Dict(_) => "dict",
            Value::Set(_) => "set",
            Value::Range(_) => "range",
            Value::Slice(_) => "slice",
            Value::Array(array) if array.is_numpy_scalar() => array.dtype().name(),
            Value::Array(array) if array.library() == Library::NumPy => "ndarray",
            Value::Array(_) => "Tensor",
            Value::DType(..) => "dtype",
            Value::Module(_) => "module",
            Value::Builtin(..) | Value::Function(_) => "function",
            Value::Method(_) => "method",
            Value::Class(_) => "type",
            Value::Instance(instance) => &instance.class.name,
            Value::Super(..) => "super",
            Value::Iterator(_) => "iterator",
        }
    }

    /// `None`, `an int` or `a NumPy array`, for messages.
    pub fn described(&self) -> String {
        match self {
            Value::None => "None".to_owned(),
            Value::Str(_) => "a string".to_owned(),
            Value::Array(array) if array.is_numpy_scalar() => format!("a NumPy {}", array.dtype()),
            Value::Array(array) => format!("a {} {}", array.library().name(), array.library().noun()),
            _ => {
                let name = self.type_name();
                format!(
                    "{} {name}",
                    if name.starts_with(['a', 'e', 'i', 'o', 'A', 'E', 'I', 'O']) { "an" } else { "a" }
                )
            }
        }
    }
}

macro_rules! values_from {
    ($($type:ty: |$it:ident| $value:expr;)*) => {$(
        impl From<$type> for Value {
            fn from($it: $type) -> Value {
                $value
            }
        }
    )*};
}

values_from! {
    bool: |flag| Value::Bool(flag);
    i64: |number| Value::Int(number.into());
    usize: |number| Value::Int(number as i128);
    f64: |number| Value::Float(number);
    &str: |text| Value::Str(text.into());
    String: |text| Value::Str(text.into());
    Array: |array| Value::Array(array);
    &Array: |array| Value::Array(array.clone());
    Scalar: |number| match number {
        Scalar::Bool(flag) => Value::Bool(flag),
        Scalar::Int(number) => Value::Int(number),
        _ => Value::Float(number.as_f64()),
    };
}

/// Holds values that may hold others to any depth, and frees them without recursing that deep.
#[derive(Clone, Default)]
pub struct Nested<T: Default + 'static>(pub T);

thread_local! {
    static DROP_DEPTH: Cell<u32> = const { Cell::new(0) };
    static DROP_LATER: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

impl<T: Default> Drop for Nested<T> {
    fn drop(&mut self) {
        const DEEPEST: u32 = 32;
        let contents = std::mem::take(&mut self.0);
        let depth = DROP_DEPTH.get();
        if depth == DEEPEST {
            return DROP_LATER.with_borrow_mut(|later| later.push(Box::new(contents)));
        }
        DROP_DEPTH.set(depth + 1);
        drop(contents);
        while depth == 0
            && let Some(next) = DROP_LATER.with_borrow_mut(Vec::pop)
        {
            drop(next);
        }
        DROP_DEPTH.set(depth);
    }
}

impl<T: Default> Deref for Nested<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Default> DerefMut for Nested<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
