//! What each op name of a tensor program means.
//!
//! A dialect is a table of [`OpDef`]s. The tf dialect is Reduce's ops under a prefix, and TFLite's are recipes over
//! those. Each op of StableHLO, CHLO and ONNX is a check of its types and a lowering to the primitives.

mod apply;
pub mod arithmetic;
mod attrs;
mod chain;
mod chlo;
mod control;
mod effects;
mod extra_attrs;
mod hlo;
mod in_program;
mod inference;
mod loops;
pub mod onnx;
mod prim;
mod quantized;
mod sdy;
mod table;
mod tf;
mod tf_checks;
mod tf_recipes;
mod tfl;

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub use apply::{Backend, Emitting, expand, is_small};
pub use control::bodies;
pub use effects::has_effect;
pub use hlo::custom_call::stand_in;
pub use hlo::pointwise::map_of;
pub use in_program::InProgram;
pub use loops::{Along, Loop, Scan};
pub use prim::primitive_as_op;
pub use quantized::{QUANTIZATION, Quantization, Quantizations, is_quantized};
pub use stepfold_ops::{Control, EffectKind};

use stepfold_base::diagnostic::{self, Diagnostic};
use stepfold_ops::{Meaning, OpDef};
use stepfold_tensor::{DType, Scalar, Tensor};

#[rustfmt::skip]
static TABLES: &[&[OpDef]] = &[
    control::OPS,
    tf::OPS,
    tf_checks::OPS,
    tf_recipes::OPS,
    tfl::OPS,
    tfl::images::OPS,
    quantized::OPS,
    chlo::OPS,
    sdy::OPS,
    prim::OPS,
    hlo::pointwise::OPS,
    hlo::layout::OPS,
    hlo::dynamic::OPS,
    hlo::reduce::OPS,
    hlo::window::OPS,
    hlo::convolution::OPS,
    hlo::indexing::OPS,
    hlo::dot::OPS,
    hlo::linalg::OPS,
    hlo::lu::OPS,
    hlo::ragged::OPS,
    hlo::fft::OPS,
    hlo::random::OPS,
    hlo::normalization::OPS,
];

static BY_NAME: LazyLock<BTreeMap<&'static str, OpDef>> = LazyLock::new(|| {
    let listed = TABLES.iter().chain(onnx::TABLES).copied().flatten().copied();
    let mut ops: BTreeMap<_, _> = listed.chain(stepfold_ops::all().map(tf::prefixed)).map(|op| (op.name, op)).collect();
    let aliases = tfl::aliases(|name| ops.get(name).copied());
    ops.extend(aliases.into_iter().map(|op| (op.name, op)));
    ops
});

/// The op of this name, such as `tf.Sum` or `stablehlo.reduce`.
pub fn find(name: &str) -> Option<&'static OpDef> {
    BY_NAME.get(name)
}

/// Every op that a library has, in alphabetical order.
pub fn all() -> impl Iterator<Item = &'static OpDef> {
    BY_NAME.values().filter(|op| op.dialect() != "prim")
}

/// The known op that `name` is most likely a misspelling of.
pub fn nearest(name: &str) -> Option<&'static str> {
    if is_opaque_by_nature(name) {
        return None;
    }
    let (dialect, word) = name.rsplit_once('.').unwrap_or(("", name));
    let siblings = || all().filter(move |op| dialect.is_empty() || op.dialect() == dialect);
    match diagnostic::nearest(word, siblings().map(OpDef::short_name)) {
        Some(word) => siblings().find(|op| op.short_name() == word).map(|op| op.name),
        None if siblings().next().is_none() => diagnostic::nearest(name, all().map(|op| op.name)),
        None => None,
    }
}

/// Whether this is an op of StableHLO whose value the program alone does not settle.
pub(crate) fn is_opaque_by_nature(name: &str) -> bool {
    name.strip_prefix("stablehlo.").is_some_and(|name| hlo::OPAQUE.contains(&name))
}

/// Says why the op cannot run, and suggests the nearest name.
pub fn unknown_op(name: &str) -> Diagnostic {
    if is_opaque_by_nature(name) {
        return Diagnostic::new(format!(
            "stepfold cannot run {name}: its value depends on more than the program says."
        ));
    }
    let hint = nearest(name).map(|near| format!(" Did you mean {near}?")).unwrap_or_default();
    Diagnostic::new(format!("stepfold does not know the op {name}.{hint}"))
}

/// Whether the op's one result is its attribute `value`.
pub fn is_constant(name: &str) -> bool {
    find(name).is_some_and(|op| matches!(op.meaning, Meaning::Constant))
}

/// What stands in for an optional operand that is left out, such as a bias.
pub fn absent_operand(dtype: DType) -> Tensor {
    Tensor::scalar(dtype, Scalar::zero(dtype))
}
