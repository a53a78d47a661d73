//! Cumsum and Cumprod: a fold that writes down every partial result.

use super::{ONE_AXIS, gradients};
use crate::fold::ReduceKind;
use crate::primitive::Scan;
use crate::{Args, AttrDef, AttrKind, Computation, Example, Family, Input, OpDef, OpResult, Switch};
use stepfold_tensor::{DType, DTypes};

pub static OPS: &[OpDef] = &[
    OpDef {
        name: "Cumsum",
        doc: "Gives the running sum along one axis.",
        plan: |args| plan(ReduceKind::Sum, args),
        grad: gradients::CUMSUM,
        ..SCAN
    },
    OpDef {
        name: "Cumprod",
        doc: "Gives the running product along one axis.",
        plan: |args| plan(ReduceKind::Prod, args),
        grad: gradients::CUMPROD,
        ..SCAN
    },
];

const SCAN: OpDef = OpDef {
    family: Family::Scan,
    dtypes: DTypes::NUMBER,
    inputs: &[Input::tensor("x", "The elements to accumulate."), Input::axis("axis", ONE_AXIS)],
    attrs: &[
        AttrDef::new("exclusive", AttrKind::Bool(false), "Leave each element out of its own result."),
        AttrDef::new("reverse", AttrKind::Bool(false), "CellRun from the end of the axis to its start."),
    ],
    switches: &[Switch::Accumulator, Switch::FlushToZero],
    example: Example::new(DType::Float32, &["[[1, 2, 3, 4],\n [5, 1, 2, 3]]", "1"]),
    types: |signature| {
        if let (Some(axis), Some(rank)) = (signature.int(1)?, signature.ty(0).rank()) {
            signature.axis(1, axis, rank)?;
        }
        Ok(vec![signature.ty(0).clone()])
    },
    ..OpDef::BASE
};

fn plan(kind: ReduceKind, args: Args) -> OpResult<Box<dyn Computation>> {
    let [exclusive, reverse] = ["exclusive", "reverse"].map(|name| args.attrs.flag(name));
    Scan { kind, axis: args.axes(1)[0], exclusive, reverse }.steps(args)
}
