//! The short forms in which the dialects' tables are written.

use stepfold_ops::{AttrDef, AttrKind, Class, Lowered, Lowering, Meaning, OpDef, OpResult, Operand, Signature, Site};
use stepfold_tensor::TensorType;

pub type Types = OpResult<Vec<TensorType>>;
pub type Results = OpResult<Vec<Operand>>;
pub type Functions = (fn(&Signature) -> Types, fn(&mut Lowering) -> Lowered);

pub const fn lowered(
    name: &'static str,
    operands: usize,
    class: Class,
    doc: &'static str,
    (types, lower): Functions,
) -> OpDef {
    OpDef { types, lower, ..OpDef::new(name, operands, doc, Meaning::Lowered).class(class) }
}

pub const fn recipe(
    name: &'static str,
    operands: usize,
    class: Class,
    doc: &'static str,
    steps: fn(&Site) -> Results,
) -> OpDef {
    OpDef::new(name, operands, doc, Meaning::Recipe(steps)).class(class)
}

pub const fn constant(name: &'static str) -> OpDef {
    OpDef::new(name, 0, "A tensor that the program spells out.", Meaning::Constant).attrs(VALUE)
}

pub const VALUE: &[AttrDef] = &[AttrDef::bare("value", AttrKind::Any)];

pub const fn ints(name: &'static str) -> AttrDef {
    AttrDef::bare(name, AttrKind::List)
}

pub const fn int(name: &'static str) -> AttrDef {
    AttrDef::bare(name, AttrKind::Int(None))
}

pub const fn flag(name: &'static str) -> AttrDef {
    AttrDef::bare(name, AttrKind::Bool(false))
}
