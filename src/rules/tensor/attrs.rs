//! Attributes as rules read and write them.

use std::rc::Rc;

use crate::{Fault, FloatType, Value};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::InProgram;
use stepfold_ir::Node;
use stepfold_ops::Attr;

/// `nil` if the node has no such attribute.
pub fn attribute(node: &Node, name: &str) -> Value {
    node.attrs.get(name).map_or(Value::Nil, to_value)
}

pub fn check_attribute(op: &str, name: &str) -> Result<(), Diagnostic> {
    match stepfold_dialects::find(op) {
        Some(op) if !op.defines(name) && !op.keeps(name) => Err(op.no_such_attr(name)),
        _ => Ok(()),
    }
}

fn to_value(attr: &Attr) -> Value {
    match attr {
        Attr::Bool(flag) => Value::Bool(*flag),
        Attr::Int(n) => Value::int(*n),
        Attr::Float(x) => FloatType::Untyped.of(*x),
        Attr::Str(text) => Value::Str(text.clone()),
        Attr::DType(dtype) => Value::DType(*dtype),
        Attr::Tensor(tensor) => Value::Tensor(tensor.clone()),
        Attr::List(items) => Value::List(items.iter().map(to_value).collect()),
        Attr::Dict(_) | Attr::Opaque(_) => Value::Attr(Rc::new(attr.clone())),
    }
}

pub fn to_attr(value: &Value) -> Result<Attr, Fault> {
    Ok(match value {
        Value::Bool(flag) => Attr::Bool(*flag),
        Value::Int(n, _) => Attr::Int(i64::try_from(*n).map_err(|_| Fault::Invalid(format!("{n} is too large")))?),
        Value::Float(x, _) => Attr::Float(*x),
        Value::Str(text) => Attr::Str(text.clone()),
        Value::DType(dtype) => Attr::DType(*dtype),
        Value::Tensor(tensor) => Attr::Tensor(tensor.clone()),
        Value::List(items) => Attr::List(items.iter().map(to_attr).collect::<Result<_, _>>()?),
        Value::Attr(attr) => Attr::clone(attr),
        Value::Nil => return Err(super::shapes::unknown_size()),
        _ => return Err(value.is_not("an attribute")),
    })
}
