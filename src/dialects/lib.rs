//! What each op name of a tensor program means.
//!
//! A dialect is a table. The tf dialect is [`stepfold_ops`] under a prefix, and most of TFLite and CHLO are recipes over
//! it. StableHLO has kernels of its own, since its specification gives its ops another meaning.

mod apply;
mod attrs;
mod chlo;
mod control;
mod def;
mod effects;
mod extra_attrs;
mod hlo;
mod sdy;
mod site;
mod tf;
mod tf_checks;
mod tf_recipes;
mod tfl;
mod tfl_departures;

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub use apply::is_small;
pub use attrs::{AttrSpec, Kind};
pub use control::bodies;
pub use control::{Control, Scan};
pub use def::Meaning;
pub use def::{Arity, DialectOp, EffectKind};
pub use effects::has_effect;
pub use hlo::custom_call::stand_in;
pub use hlo::pointwise::{ScalarFunction, scalar_function};
pub use site::Bodies;
pub use site::Steppable;
pub use site::{NoBodies, Site};

use stepfold_base::diagnostic::{self, Diagnostic};
use stepfold_tensor::{DType, Scalar, Tensor};

type Checked<T> = Result<T, Diagnostic>;

#[rustfmt::skip]
static TABLES: &[&[DialectOp]] = &[
    control::OPS,
    tf::OPS,
    tf_checks::OPS,
    tf_recipes::OPS,
    tfl::OPS,
    chlo::OPS,
    sdy::OPS,
    hlo::pointwise::OPS,
    hlo::layout::OPS,
    hlo::dynamic::OPS,
    hlo::reduce::OPS,
    hlo::window::OPS,
    hlo::convolution::OPS,
    hlo::indexing::OPS,
    hlo::linalg::OPS,
    hlo::ragged::OPS,
    hlo::fft::OPS,
    hlo::random::OPS,
    hlo::normalization::OPS,
];

static BY_NAME: LazyLock<BTreeMap<&'static str, DialectOp>> = LazyLock::new(|| {
    // Of two ops with one name the later stays, so a full definition in `ops` wins over a recipe.
    let listed = TABLES.iter().copied().flatten().copied();
    let mut ops: BTreeMap<_, _> =
        listed.chain(stepfold_ops::all().map(tf::from_op_def)).map(|op| (op.name, op)).collect();
    let aliases = tfl::aliases(|name| ops.get(name).copied());
    ops.extend(aliases.into_iter().map(|op| (op.name, op)));
    ops
});

/// The op of this name, such as `tf.Sum` or `stablehlo.reduce`.
pub fn find(name: &str) -> Option<&'static DialectOp> {
    BY_NAME.get(name)
}

/// Every op, in alphabetical order.
pub fn all() -> impl Iterator<Item = &'static DialectOp> {
    BY_NAME.values()
}

/// The known op that `name` is most likely a misspelling of.
pub fn nearest(name: &str) -> Option<&'static str> {
    if is_opaque_by_nature(name) {
        return None;
    }
    let (dialect, word) = name.split_once('.').unwrap_or(("", name));
    let siblings = || all().filter(move |op| dialect.is_empty() || op.dialect() == dialect);
    match diagnostic::nearest(word, siblings().map(DialectOp::short_name)) {
        Some(word) => siblings().find(|op| op.short_name() == word).map(|op| op.name),
        None if siblings().next().is_none() => diagnostic::nearest(name, all().map(|op| op.name)),
        None => None,
    }
}

/// Whether this is an op of StableHLO whose value the program alone does not settle.
pub fn is_opaque_by_nature(name: &str) -> bool {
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
