//! The tf dialect: every op of Reduce, and recipes for the ops that only programs need.

use super::table::{Results, constant};
use stepfold_ops::{Class, Meaning, OpDef, Operand, Site};

/// Called once for each definition, so what it leaks is bounded.
pub(super) fn prefixed(op: &OpDef) -> OpDef {
    OpDef { name: format!("tf.{}", op.name).leak(), ..*op }
}

pub(super) fn unchanged(site: &Site) -> Results {
    Ok(site.operands.to_vec())
}

/// A result that has lost its number has no way back to the operand.
fn prevent_gradient(site: &Site) -> Results {
    Ok(vec![Operand { id: site.operands[0].id.filter(|_| site.is_running), ..site.operands[0].clone() }])
}

const fn identity(name: &'static str, doc: &'static str) -> OpDef {
    OpDef::new(name, 1, doc, Meaning::Recipe(unchanged)).class(Class::Pointwise)
}

pub(super) static OPS: &[OpDef] = &[
    constant("tf.Const"),
    constant("arith.constant"),
    OpDef::new("tf.NoOp", 0, "Does nothing. It gathers control edges.", Meaning::Recipe(unchanged)),
    identity("tf.IdentityN", "Hands on each of its operands.").variadic(),
    identity("tf.Snapshot", "Hands on a copy of its operand."),
    OpDef::new(
        "tf.PreventGradient",
        1,
        "Hands on its operand, and forbids a gradient.",
        Meaning::Recipe(prevent_gradient),
    )
    .class(Class::Pointwise),
    identity("tensor.cast", "Hands on its operand under a more or less exact type."),
];
