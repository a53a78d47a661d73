//! One definition per op: its signature, shape, kernel, steps and gradient.

mod args;
mod attr;
mod checkpoints;
mod conventions;
mod def;
mod error;
pub mod fold;
mod reductions;
mod signature;
mod steps;
#[cfg(test)]
mod testing;

pub use args::Args;
pub use attr::{Attr, Attrs};
pub use checkpoints::Checkpoints;
pub use conventions::{Conventions, NanInArgMax, NanInMax, Switch, Tie};
pub use def::{AttrDef, AttrKind, Class, Example, Family, Input, Notation, Noted, OpDef, Typing};
pub use error::{Blame, OpError, OpResult};
pub use signature::{Operand, Signature};
pub use steps::{
    Axis, Cell, Computation, Event, Figure, HeapNode, Message, Panel, Register, Stage, Step, Topology, Window,
};

use crate::diagnostic::{Diagnostic, did_you_mean};

#[rustfmt::skip]
static GROUPS: &[&[OpDef]] = &[
    reductions::axes::OPS,
    reductions::scan::OPS,
    reductions::top_k::OPS,
    reductions::segment::OPS,
];

/// Every op, in the order that lists show them.
pub fn all() -> impl Iterator<Item = &'static OpDef> {
    GROUPS.iter().copied().flatten()
}

/// The op that `tf.raw_ops` calls `name`.
pub fn find(name: &str) -> Option<&'static OpDef> {
    all().find(|op| op.name == name)
}

/// [`find`], with the nearest name when there is no such op.
pub fn lookup(name: &str) -> Result<&'static OpDef, Diagnostic> {
    find(name).ok_or_else(|| {
        Diagnostic::new(format!("stepfold has no op named {name:?}.{}", did_you_mean(name, all().map(|op| op.name))))
    })
}
