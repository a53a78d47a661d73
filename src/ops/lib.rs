//! One definition per op: its signature, shape, kernel, steps and gradient.

mod algorithm;
mod all_reduce;
mod args;
mod attr;
mod attr_def;
pub mod bits;
mod cellwise;
mod checkpoints;
mod constraints;
mod def;
pub mod elimination;
mod error;
mod fast;
pub mod fold;
pub mod grad;
mod layout;
mod lowering;
pub mod math;
mod matrix;
mod meaning;
pub mod orders;
mod pipeline;
mod pointwise;
pub mod presets;
pub mod primitive;
mod reductions;
mod settle;
mod signature;
mod softmax;
mod steppable;
mod steps;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod window;

pub use algorithm::{Algorithm, Call, Kernel};
pub use args::Args;
pub use attr::{Attr, Attrs};
pub use attr_def::{AttrDef, AttrKind};
pub(crate) use checkpoints::Checkpoints;
use checkpoints::LONG_RUN;
pub(crate) use def::Notation;
pub use def::{Class, Example, Family, Input, Noted, OpDef, Typing};
pub use error::{Blame, OpError, OpResult};
pub use fast::link_typed_kernels;
pub use grad::{Grad, Gradient, Value, backward, backward_from, backward_with};
pub use lowering::{Bodies, Lowered, Lowering, NoBodies, results};
pub use meaning::{Arity, Control, EffectKind, Expander, Meaning, Site};
pub use pointwise::broadcast_dims;
pub use settle::Settle;
pub use signature::{Operand, Signature};
pub use softmax::Exponentials;
pub use stepfold_base::conventions::{Conventions, NanInArgMax, NanInMax, Switch, Tie};
pub use steppable::Steppable;
pub use steps::{
    Axis, Cell, Computation, Event, Figure, HeapNode, Message, Panel, Register, Stage, Step, Topology, Window,
};
pub use window::with_all_axes;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use stepfold_base::diagnostic::{Diagnostic, did_you_mean};

#[rustfmt::skip]
static GROUPS: &[&[OpDef]] = &[
    reductions::axes::OPS,
    reductions::l2_loss::OPS,
    reductions::scan::OPS,
    reductions::top_k::OPS,
    reductions::segment::OPS,
    window::pool::OPS,
    window::convolution::OPS,
    softmax::OPS,
    matrix::OPS,
    all_reduce::OPS,
    layout::strided_slice::OPS,
    layout::views::OPS,
    layout::reshape::OPS,
    layout::join::OPS,
    layout::pad::OPS,
    layout::gather::OPS,
    layout::make::OPS,
    pointwise::unary::OPS,
    pointwise::elementary::OPS,
    pointwise::activation::OPS,
    pointwise::logic::UNARY_OPS,
    pointwise::arithmetic::OPS,
    pointwise::logic::OPS,
    pointwise::activation::GRADIENT_OPS,
    window::pool_gradients::OPS,
    window::convolution::GRADIENT_OPS,
    layout::strided_slice::GRADIENT_OPS,
    layout::pad::GRADIENT_OPS,
    layout::make::GRADIENT_OPS,
    layout::index_lists::OPS,
];

/// Every op, in the order that lists show them.
pub fn all() -> impl Iterator<Item = &'static OpDef> {
    GROUPS.iter().copied().flatten()
}

/// The op that `tf.raw_ops` calls `name`.
pub fn find(name: &str) -> Option<&'static OpDef> {
    static BY_NAME: LazyLock<BTreeMap<&str, &OpDef>> = LazyLock::new(|| all().map(|op| (op.name, op)).collect());
    BY_NAME.get(name).copied()
}

/// [`find`], with the nearest name when there is no such op.
pub fn lookup(name: &str) -> Result<&'static OpDef, Diagnostic> {
    find(name).ok_or_else(|| {
        Diagnostic::new(format!("stepfold has no op named {name:?}.{}", did_you_mean(name, all().map(|op| op.name))))
    })
}
