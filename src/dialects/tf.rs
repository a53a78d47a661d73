//! The tf dialect: every [`OpDef`], and recipes for the ops that only programs need.

use super::site::Site;
use super::{Arity, AttrSpec, Checked, DialectOp, Kind, Meaning};
use stepfold_ops::{Class, OpDef, Operand};

pub(super) const VALUE: &[AttrSpec] = &[AttrSpec::new("value", Kind::Any)];

/// Called once for each definition, so what it leaks is bounded.
pub(super) fn from_op_def(def: &'static OpDef) -> DialectOp {
    let count = def.inputs.len();
    let has_list = def.inputs.iter().any(|input| input.is_list);
    DialectOp {
        class: Some(def.class),
        commutative: def.commutative,
        saturates: def.saturates,
        divides: def.divides,
        operands: if has_list { Arity::at_least(count) } else { Arity::exactly(count) },
        attrs: def.attrs.iter().map(|attr| AttrSpec::new(attr.name, Kind::Def(attr))).collect::<Vec<_>>().leak(),
        ..DialectOp::new(format!("tf.{}", def.name).leak(), count, def.doc, Meaning::Def(def))
    }
}

pub(super) fn unchanged(site: &Site) -> Checked<Vec<Operand>> {
    Ok(site.operands.to_vec())
}

const fn identity(name: &'static str, help: &'static str) -> DialectOp {
    DialectOp::new(name, 1, help, Meaning::Recipe(unchanged)).class(Class::Pointwise)
}

pub(super) static OPS: &[DialectOp] = &[
    DialectOp::new("tf.Const", 0, "A tensor that the program spells out.", Meaning::Constant).attrs(VALUE),
    DialectOp::new("arith.constant", 0, "A tensor that the program spells out.", Meaning::Constant).attrs(VALUE),
    DialectOp::new("tf.NoOp", 0, "Does nothing. It gathers control edges.", Meaning::Recipe(unchanged)),
    identity("tf.Identity", "Hands on its operand."),
    identity("tf.IdentityN", "Hands on each of its operands.").variadic(),
    identity("tf.Snapshot", "Hands on a copy of its operand."),
    identity("tf.StopGradient", "Hands on its operand, but no gradient."),
    identity("tf.PreventGradient", "Hands on its operand, and forbids a gradient."),
    identity("tensor.cast", "Hands on its operand under a more or less exact type."),
];
