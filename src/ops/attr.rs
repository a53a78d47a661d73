//! The named constants that configure an op.

use std::fmt;
use std::rc::Rc;

use stepfold_tensor::{DType, Tensor, shape};

#[derive(Clone, Debug, PartialEq)]
pub enum Attr {
    Bool(bool),
    Int(i64),
    Float(f64),
    /// A string, a symbol or a case of an enumeration.
    Str(Rc<str>),
    DType(DType),
    Tensor(Tensor),
    List(Vec<Attr>),
    Dict(Attrs),
    /// Text that is kept as it was written and means nothing to the engine.
    Opaque(Rc<str>),
}

impl Attr {
    pub fn ints(values: impl IntoIterator<Item = i64>) -> Attr {
        Attr::List(values.into_iter().map(Attr::Int).collect())
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Attr::Bool(value) = *self { Some(value) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Attr::Int(value) = *self { Some(value) } else { None }
    }

    pub fn as_float(&self) -> Option<f64> {
        if let Attr::Float(value) = *self { Some(value) } else { self.as_int().map(|value| value as f64) }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Attr::Str(value) = self { Some(value) } else { None }
    }

    /// A dtype, or the name of one.
    pub(crate) fn as_dtype(&self) -> Option<DType> {
        if let Attr::DType(value) = *self { Some(value) } else { self.as_str()?.parse().ok() }
    }

    pub fn as_tensor(&self) -> Option<&Tensor> {
        if let Attr::Tensor(value) = self { Some(value) } else { None }
    }

    /// The integers or flags in a number, a tensor or nested lists, in order.
    pub fn leaves(&self) -> Option<Vec<i64>> {
        match self {
            Attr::Int(value) => Some(vec![*value]),
            Attr::Bool(flag) => Some(vec![i64::from(*flag)]),
            Attr::Tensor(tensor) if !tensor.dtype().is_inexact() => Some(tensor.ints()),
            Attr::List(items) => Some(items.iter().map(Attr::leaves).collect::<Option<Vec<_>>>()?.concat()),
            _ => None,
        }
    }

    /// A list of integers, or the elements of an integer tensor.
    pub fn as_ints(&self) -> Option<Vec<i64>> {
        match self {
            Attr::List(items) => items.iter().map(Attr::as_int).collect(),
            Attr::Tensor(tensor) if tensor.dtype().is_integer() => Some(tensor.ints()),
            _ => None,
        }
    }
}

/// As a user would type it.
impl fmt::Display for Attr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Attr::Bool(value) => value.fmt(f),
            Attr::Int(value) => value.fmt(f),
            Attr::Float(value) => value.fmt(f),
            Attr::Str(text) | Attr::Opaque(text) => f.write_str(text),
            Attr::DType(dtype) => dtype.fmt(f),
            Attr::Tensor(tensor) => write!(f, "{tensor:.16}"),
            Attr::List(items) => f.write_str(&shape::bracketed(items)),
            Attr::Dict(attrs) => {
                let entries: Vec<String> = attrs.iter().map(|(name, value)| format!("{name}: {value}")).collect();
                write!(f, "{{{}}}", entries.join(", "))
            }
        }
    }
}

/// Attributes by name, in alphabetical order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attrs(Vec<(Rc<str>, Attr)>);

impl Attrs {
    pub fn new() -> Self {
        Attrs::default()
    }

    pub fn with(mut self, name: &str, value: Attr) -> Self {
        self.set(name, value);
        self
    }

    pub fn get(&self, name: &str) -> Option<&Attr> {
        self.search(name).ok().map(|at| &self.0[at].1)
    }

    pub fn set(&mut self, name: &str, value: Attr) {
        match self.search(name) {
            Ok(at) => self.0[at].1 = value,
            Err(at) => self.0.insert(at, (name.into(), value)),
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<Attr> {
        self.search(name).ok().map(|at| self.0.remove(at).1)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Attr)> {
        self.0.iter().map(|(name, value)| (&**name, value))
    }

    /// Whether the attribute is there and true.
    pub fn flag(&self, name: &str) -> bool {
        self.get(name).and_then(Attr::as_bool).unwrap_or(false)
    }

    /// Zero when there is no such integer. An op's checked attributes have all that it defines.
    pub fn int(&self, name: &str) -> i64 {
        self.get(name).and_then(Attr::as_int).unwrap_or(0)
    }

    /// Empty when there is no such list.
    pub fn ints(&self, name: &str) -> Vec<i64> {
        self.get(name).and_then(Attr::as_ints).unwrap_or_default()
    }

    /// Empty when there is no such string.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).and_then(Attr::as_str).unwrap_or_default()
    }

    pub fn dtype(&self, name: &str) -> Option<DType> {
        self.get(name)?.as_dtype()
    }

    fn search(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(other, _)| (**other).cmp(name))
    }
}

impl<N: AsRef<str>> FromIterator<(N, Attr)> for Attrs {
    fn from_iter<I: IntoIterator<Item = (N, Attr)>>(pairs: I) -> Self {
        pairs.into_iter().fold(Attrs::new(), |attrs, (name, value)| attrs.with(name.as_ref(), value))
    }
}
