//! Shardy's annotations, which say how values are spread over devices and leave the values alone.

use super::tf::{VALUE, unchanged};
use super::{AttrSpec, DialectOp, EffectKind, Kind, Meaning};

const SHARDING: &[AttrSpec] = &[AttrSpec::new("sharding", Kind::Any)];

const fn annotation(name: &'static str, help: &'static str) -> DialectOp {
    DialectOp::new(name, 1, help, Meaning::Recipe(unchanged))
}

#[rustfmt::skip]
pub(super) static OPS: &[DialectOp] = &[
    DialectOp::new("sdy.constant", 0, "A tensor that the program spells out.", Meaning::Constant).attrs(VALUE),
    annotation("sdy.sharding_constraint", "Hands on its operand, and says how it is spread over devices.").attrs(SHARDING),
    annotation("sdy.reshard", "Hands on its operand, spread over devices in another way.").attrs(SHARDING),
    annotation("sdy.propagation_barrier", "Hands on its operand. Shardings pass it in one direction at most.")
        .attrs(&[AttrSpec::new("allowed_direction", Kind::Any)]),
    DialectOp::new("sdy.sharding_group", 1, "Asks that all values of a group be spread alike.", Meaning::Recipe(|_| Ok(Vec::new())))
        .effect(EffectKind::Hint).attrs(&[AttrSpec::new("group_id", Kind::Int(None))]),
];
