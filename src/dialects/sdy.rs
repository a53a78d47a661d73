//! Shardy's annotations, which say how values are spread over devices and leave the values alone.

use super::table::constant;
use super::tf::unchanged;
use stepfold_ops::{AttrDef, AttrKind, EffectKind, Meaning, OpDef};

const SHARDING: &[AttrDef] = &[AttrDef::bare("sharding", AttrKind::Any)];

const fn annotation(name: &'static str, doc: &'static str) -> OpDef {
    OpDef::new(name, 1, doc, Meaning::Recipe(unchanged))
}

#[rustfmt::skip]
pub(super) static OPS: &[OpDef] = &[
    constant("sdy.constant"),
    annotation("sdy.sharding_constraint", "Hands on its operand, and says how it is spread over devices.").attrs(SHARDING),
    annotation("sdy.reshard", "Hands on its operand, spread over devices in another way.").attrs(SHARDING),
    annotation("sdy.propagation_barrier", "Hands on its operand. Shardings pass it in one direction at most.")
        .attrs(&[AttrDef::bare("allowed_direction", AttrKind::Any)]),
    OpDef::new("sdy.sharding_group", 1, "Asks that all values of a group be spread alike.", Meaning::Recipe(|_| Ok(Vec::new())))
        .effect(EffectKind::Hint).attrs(&[AttrDef::bare("group_id", AttrKind::Int(None))]),
];
