//! Tensor rules need the dialects' tables. Until those exist, every tensor rule is refused.

use super::{Context, Editor, Fault, Helper, Rule, Value};
use crate::diagnostic::Diagnostic;
use crate::ir::{Node, NodeId};

pub struct Facts {
    pub commutative: bool,
    pub operands: Operands,
}

pub struct Operands {
    pub least: usize,
    pub most: usize,
}

pub fn find_op(_: &str) -> Result<Option<&'static Facts>, Diagnostic> {
    Err(Diagnostic::new("Rules on tensor ops are not supported yet."))
}
pub fn check_attribute(op: &str, _: &str) -> Result<(), Diagnostic> {
    find_op(op).map(|_| ())
}
pub fn attribute(_: &Node, _: &str) -> Value {
    Value::Nil
}
pub fn build(_: &mut Context, _: &Rule, _: NodeId) -> Result<(), Fault> {
    Err(Fault::Missing("tensor ops".into()))
}
pub fn drop_uncalled_functions(_: &mut Editor, _: usize) {}
pub fn function(_: &str) -> Option<&'static Helper> {
    None
}
pub fn function_names() -> Vec<&'static str> {
    Vec::new()
}
pub fn member(_: &str) -> Option<&'static Helper> {
    None
}
pub fn constant(_: &str) -> Option<Value> {
    None
}
pub fn is_control_flow(_: &str) -> bool {
    false
}
pub fn is_removable(_: &Node) -> bool {
    false
}
